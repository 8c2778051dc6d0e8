"""Edits whatever is selected: components, links, or else the recipe and the block in view."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from pydantic import BaseModel
from PySide6.QtWidgets import QCheckBox, QWidget

from designer.editing.components import rename, set_components, set_count, swap_part
from designer.editing.links import set_links
from designer.editing.patches import set_failed
from designer.fabric.fabric import Fabric
from designer.graph.arrays import Ints, concatenate_rows
from designer.gui.dialogs.part_editor import PartEditor
from designer.gui.dialogs.settings import SettingsDialog
from designer.gui.document import Document
from designer.gui.forms.design_form import DesignForm, suggestions_in
from designer.gui.forms.editors import TextEditor
from designer.gui.forms.fields import stated
from designer.gui.forms.record_form import RecordForm
from designer.gui.panels.base import DocumentPanel
from designer.gui.panels.channel import ChannelView
from designer.gui.panels.recipe import RecipeEditor
from designer.gui.widgets.building import (
    Disclosure,
    clear_layout,
    column,
    holder,
    link_button,
    row,
    scrolling,
    single_shot,
)
from designer.gui.widgets.labels import ElidedLabel
from designer.gui.widgets.text_tables import Lines
from designer.gui.work.background import derive, give_way
from designer.model.base import ROLES, TIERS
from designer.model.defaults import lanes_of
from designer.model.design import Block, Scope, scope_path
from designer.model.errors import InputError
from designer.model.quantities import (
    Cell,
    bandwidth,
    celsius,
    dollars,
    latency,
    share,
    watts,
)
from designer.model.units import counted, number_text
from designer.model.validation import validate
from designer.model.wiring import Cabling, Component, Link
from designer.present.circuits import circuit_facts
from designer.present.document import Table
from designer.topologies.registry import template

_BLOCK_KEYS = [key for key in Block.model_fields if key not in ("components", "links", "layout")]


def _ports(fabric: Fabric, component: int) -> dict[str, Cell | str]:
    used = fabric.lanes_used[component]
    facts: dict[str, Cell | str] = {}
    for pool, lanes in zip(fabric.pools[fabric.components.part[component]], used, strict=False):
        width = lanes_of(pool.types[0])
        is_type = pool.name == pool.type_ids[0]
        facts[f"Ports of {(is_type and pool.types[0].name) or pool.name}"] = (
            f"{number_text(lanes / width)} of {number_text(pool.lanes / width)} used"
        )
    return facts


def component_facts(document: Document, rows: Ints) -> Table:
    fabric = document.fabric
    power, thermal, cost = map(document.results.fresh, ("power", "thermal", "cost"))
    if len(rows) == 1:
        facts = _ports(fabric, int(rows[0]))
    else:
        facts = {"Parts": f"{len(rows):,}", "GPUs": f"{fabric.is_kind('gpu')[rows].sum():,}"}
    facts.update(circuit_facts(fabric, rows))
    if power is not None:
        facts["Power"] = watts(power.component_w[rows].sum(), power.estimated)
        facts["Of which lanes"] = watts(power.component_lane_w[rows].sum(), power.estimated)
    if thermal is not None and np.isfinite(thermal.component_c[rows]).any():
        hottest = celsius(np.nanmax(thermal.component_c[rows]), thermal.estimated)
        facts["Temperature" if len(rows) == 1 else "Hottest"] = hottest
    if cost is not None:
        facts["Price"] = dollars(cost.component_usd[rows].sum(), cost.estimated)
    return Table("", ("", ""), list(facts.items()))


def link_facts(document: Document, rows: Ints) -> Table:
    fabric, links = document.fabric, document.fabric.links.take(rows)
    power, cost = map(document.results.fresh, ("power", "cost"))
    GBps = (links.bandwidth_GBps * links.count).sum()
    facts: dict[str, Cell | str] = {"Bandwidth, one way": bandwidth(GBps)}
    if len(rows) == 1:
        runs, run = fabric.runs, fabric.runs.like_of(rows)[0]
        facts["Tier"] = TIERS[links.tier[0]]
        runs_as = links.runs_as[0]
        facts["Runs as"] = fabric.link_types[runs_as].name or fabric.link_type_ids[runs_as]
        facts["Latency"] = latency(fabric.run_latency_ns[run])
        if (medium := runs.classes.medium[run]) >= 0:
            facts["Runs over"] = runs.media[medium].name or runs.medium_ids[medium]
    if power is not None:
        facts["Lane power"] = watts(power.link_lane_w[rows].sum(), power.estimated)
    if cost is not None:
        facts["Price"] = dollars(cost.link_usd[rows].sum(), cost.estimated)
    if document.results.link_load is not None and document.results.link_load.share is not None:
        facts["Load"] = share(document.results.link_load.share[rows].max(), estimated=True)
    return Table("", ("", ""), list(facts.items()))


class Page(QWidget):
    """Holds the ids that it shows, so that a late edit cannot land on a new selection."""

    def __init__(self, document: Document, ids: tuple[str, ...] = ()) -> None:
        super().__init__()
        self.document, self.ids = document, ids
        self.title = ElidedLabel(role="heading")
        self.body = column(self.title, spacing=6)
        self.setLayout(column(self.body, None, margin=10))
        self.forms: list[DesignForm] = []

    def refresh(self) -> None:
        for form in self.forms:
            form.refresh()

    def turn_to(self, ids: tuple[str, ...]) -> None:
        """Show another selection of the same sort, or the same one afresh."""
        if ids != self.ids:
            self.ids = ids
            for editor in self.findChildren(TextEditor):
                editor.revert()
        self.refresh()

    def design_form(self, path: tuple[str, ...], keys: Sequence[str] | None = None) -> DesignForm:
        self.forms.append(DesignForm(self.document, path, keys))
        return self.forms[-1]


class ScopePage(Page):
    """With nothing selected: the budgets of the design, or the block in view."""

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        if document.view.scope is None:
            self.title.setText("Budgets")
            self.form = self.design_form(("budgets",))
            settings = link_button(
                "All design settings…", lambda: SettingsDialog(self.window(), document).show()
            )
            self.body.addWidget(self.form)
            self.body.addLayout(row(settings, None))
        else:
            self.title.setText(f"Block {document.view.scope}, in all of its uses")
            self.form = self.design_form(scope_path(document.view.scope), _BLOCK_KEYS)
            self.body.addWidget(self.form)


class _SelectionPage(Page):
    def __init__(
        self, document: Document, ids: tuple[str, ...], model: type[BaseModel], keys: list[str]
    ) -> None:
        super().__init__(document, ids)
        self.form = RecordForm(model, self._change, keys, suggestions_in(document))
        self.facts = Lines()
        self.failed = QCheckBox("Failed")
        self.failed.setToolTip("Still bought and drawn, but carrying nothing")
        self.failed.clicked.connect(self._fail)
        self.actions_row = row(self.failed, None)
        self.body.addLayout(column(self.form, self.actions_row, self.facts))

    def _change(self, key: str, value: Any) -> None:
        raise NotImplementedError

    def _fail(self, failed: bool) -> None:
        self.document.apply(lambda: set_failed(self.document.view.level, self.ids, failed))

    def show_shared(self, records: Sequence[dict[str, Any]], inherited: dict[str, Any]) -> None:
        """Show the keys on which all agree, and say of the others that they are mixed."""
        keys = {key for record in records for key in record}
        mixed = {k for k in keys if any(r.get(k) != records[0].get(k) for r in records)}
        shared = {key: records[0][key] for key in keys - mixed}
        self.form.show_values(shared, inherited | dict.fromkeys(mixed, "mixed"))


def blocks_of(document: Document, ids: Sequence[str]) -> set[Scope]:
    """Return the blocks that some components are instances of, with None for any part."""
    found = map(document.fabric.netlist.shape.select, ids)
    scopes = (each.inner.scope if each and each.inner else None for each in found)
    return derive(document.fabric, set, scopes) if ids else set()


class ComponentsPage(_SelectionPage):
    def __init__(self, document: Document, ids: tuple[str, ...]) -> None:
        self._blocks = blocks_of(document, ids)
        keys = ["id", "count"] if len(ids) == 1 else []
        keys += ["part", "role", "forwards"] if self._blocks == {None} else []
        keys += ["hostnames"] if None not in self._blocks else []
        known = ("id", "count", "part", "block", "role", "forwards", "hostnames", "circuits")
        keys += [key for key in Component.model_fields if key not in known]
        super().__init__(document, ids, Component, keys)
        if self._blocks == {None}:
            self.actions_row.addWidget(link_button("Edit part…", self._edit_part))
        elif len(self._blocks) == 1:
            (scope,) = self._blocks
            self.actions_row.addWidget(
                link_button("Enter", lambda: document.view.enter(self.ids[0]))
            )
            definition = partial(self.design_form, scope_path(scope), _BLOCK_KEYS)
            self.body.addWidget(Disclosure(f"Block {scope}"[:40], definition))

    def _edit_part(self) -> None:
        fabric = self.document.fabric
        part = fabric.component_spec(int(fabric.find_components(self.ids[0])[0])).part
        PartEditor(self.window(), self.document, part).open()

    def _change(self, key: str, value: Any) -> None:
        document, level = self.document, self.document.view.level
        if value is None and key in ("id", "part"):
            raise InputError("this cannot be empty.", "Type one, or undo.")
        validate(Component, {"id": "any", key: value} if value is not None else {"id": "any"})
        if key in ("id", "count"):
            if key == "id":
                made = derive(level.fabric, rename, level, self.ids[0], value)
            else:
                made = derive(level.fabric, set_count, level, self.ids[0], value or 1)
            document.apply_or_raise(made.edit)
            self.ids = made.ids[:1]
            document.view.select(self.ids)
        elif key == "part":
            document.apply_or_raise(partial(swap_part, level, self.ids, value))
        else:
            document.apply_or_raise(partial(set_components, level, self.ids, **{key: value}))
        self.refresh()

    def _declarations(self, rows: Ints) -> Iterator[Component]:
        fabric = self.document.fabric
        if self._blocks == {None}:
            specs = np.unique(fabric.components.spec[rows]).tolist()
            yield from (fabric.netlist.specs.components[spec] for spec in specs)
            return
        for found in filter(None, map(fabric.netlist.shape.select, self.ids)):
            around = found.steps[-2][0].inner if len(found.steps) > 1 else None
            block = fabric.design.block(around.scope if around else None)
            yield from (item for item in block.components if item.id == found.steps[-1][0].id)

    def refresh(self) -> None:
        super().refresh()
        fabric = self.document.fabric
        rows = derive(fabric, concatenate_rows, map(fabric.find_components, self.ids))
        self.title.setText(
            self.ids[0] if len(self.ids) == 1 else counted(len(self.ids), "component")
        )
        inherited: dict[str, Any] = {"count": 1}
        if len(self.ids) == len(rows) == 1:
            inherited["role"] = ROLES[fabric.components.role[rows[0]]]
            inherited["forwards"] = bool(fabric.components.forwards[rows[0]])
        self.show_shared(derive(fabric, list, map(stated, self._declarations(rows))), inherited)
        self.failed.setChecked(bool(len(rows) and fabric.components.failed[rows].all()))
        self.facts.show_table(derive(fabric, component_facts, self.document, rows))


class LinksPage(_SelectionPage):
    def __init__(self, document: Document, ids: tuple[str, ...]) -> None:
        first = ["type", "count", "medium", "length_m"]
        keys = list(dict.fromkeys([*first, *Cabling.model_fields]))
        keys += ["id", "ports"] if len(ids) == 1 else []
        super().__init__(document, ids, Link, keys)
        self.channel = ChannelView(document)
        self.body.insertWidget(1, self.channel)

    def _change(self, key: str, value: Any) -> None:
        document = self.document
        before = document.fabric
        rows = before.links.row[concatenate_rows(map(before.find_links, self.ids))]
        document.apply_or_raise(partial(set_links, document.view.level, self.ids, **{key: value}))
        fabric = document.fabric
        is_same_size = len(fabric.netlist.links.a) == len(before.netlist.links.a)
        if document.view.selection.links != self.ids and is_same_size:
            # A link's id holds its type and its name, so the same links may now have others.
            self.ids = tuple(map(fabric.link_id, fabric.link_at_row[rows].tolist()))
            document.view.select(links=self.ids)
        self.refresh()

    def refresh(self) -> None:
        fabric = self.document.fabric
        links, rows = (
            fabric.links,
            derive(fabric, concatenate_rows, map(fabric.find_links, self.ids)),
        )
        if not len(rows):
            return
        facts = derive(fabric, link_facts, self.document, rows)
        ends = " to ".join(fabric.component_id(end[rows[0]]) for end in (links.a, links.b))
        self.title.setText(ends if len(self.ids) == 1 else counted(len(self.ids), "bundle"))
        chosen, specs = links.take(rows), fabric.netlist.specs.links
        kinds = np.unique(np.stack([chosen.spec, chosen.count]), axis=1).T.tolist()
        records = [stated(specs[spec]) | {"count": count} for spec, count in kinds]
        inherited: dict[str, Any] = {}
        if len(rows) == 1:
            inherited["lanes"] = int(chosen.lanes[0])
            length_m = fabric.runs.classes.length_m[fabric.runs.like_of(rows)[0]]
            inherited["length_m"] = round(float(length_m), 2)
        self.show_shared(records, inherited)
        self.failed.setChecked(bool(chosen.failed.all()))
        self.facts.show_table(facts)
        self.channel.show_worst(rows)


class InspectorPanel(DocumentPanel):
    def __init__(self, document: Document) -> None:
        changes = (
            document.view.selection_changed,
            document.view.level_changed,
            document.fabric_changed,
        )
        super().__init__(document, *changes, document.results.solved, delay_ms=30)
        self.page: ComponentsPage | LinksPage | ScopePage | None = None
        self._context: object = None
        recipe = self.recipe = RecipeEditor(document)
        self._recipe_section = Disclosure("Recipe", lambda: recipe, is_open=True)
        self._recipe_section.setContentsMargins(6, 4, 10, 0)
        self._was_at_top = True
        self._pages = column()
        self._area = scrolling(holder(column(self._recipe_section, self._pages, None, spacing=0)))
        self.setLayout(column(self._area))
        # A refusal has its size and place only once the layout has taken it in.
        recipe.refused.connect(single_shot(self, 30, self._scroll_to_refusal).start)

    def _scroll_to_refusal(self) -> None:
        if self.recipe.form is not None:
            self._area.ensureWidgetVisible(self.recipe.form.refusal, 0, 4)

    def open_recipe(self) -> None:
        """Bring the recipe into sight, ready for a new value in its first field."""
        self.document.view.select()
        self.refresh()
        self._recipe_section.heading.setChecked(True)
        self._area.verticalScrollBar().setValue(0)
        if self.recipe.form is not None:
            self.recipe.form.start_typing()

    def _refresh_recipe(self) -> None:
        view, section = self.document.view, self._recipe_section
        use = None if view.selection else self.recipe.use
        section.setVisible(use is not None)
        if use is not None:
            section.set_title(f"Recipe: {template(use.name).title}")
            self.recipe.refresh()
        # Inside a block it makes way for that block's form.
        if self._was_at_top != (not view.edited):
            self._was_at_top = not view.edited
            section.heading.setChecked(self._was_at_top)

    def refresh(self) -> None:
        document, selection = self.document, self.document.view.selection
        ids, design = selection.components or selection.links, document.design
        # A form lists the design's own ids, so it is made anew when they or its keys change.
        own = [*design.parts], [*design.link_types], [*design.media], [*design.blocks]
        blocks = blocks_of(document, selection.components)
        context = (min(len(ids), 2), blocks, None if ids else document.view.scope, own)
        if self.page is not None and context == self._context:
            self.page.turn_to(ids)
        elif selection.components:
            self._show(ComponentsPage(document, ids))
        else:
            self._show(LinksPage(document, ids) if ids else ScopePage(document))
        self._context = context
        self._refresh_recipe()
        if self.recipe.isVisibleTo(self):
            self.setFocusProxy(self.recipe)
        elif self.page is not None:
            self.setFocusProxy(next(iter(self.page.form.editors.values()), self.page))

    def _show(self, page: ComponentsPage | LinksPage | ScopePage) -> None:
        page.refresh()
        give_way()
        page.setParent(self._pages.parentWidget())
        give_way()
        page.ensurePolished()
        give_way()
        clear_layout(self._pages)
        if type(page) is not type(self.page):
            self._area.verticalScrollBar().setValue(0)
        self.page = page
        self._pages.addWidget(page)
        page.show()
        give_way()
