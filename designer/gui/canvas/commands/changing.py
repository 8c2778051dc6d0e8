"""Changing the selected parts and links."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QLineEdit

from designer.drawing.scene import bounds_round
from designer.editing.components import rename, swap_part
from designer.editing.deleting import delete
from designer.editing.level import EditScope
from designer.editing.links import set_links, with_links_set
from designer.editing.patches import LANE_SUFFIX, set_failed
from designer.fabric.netlist import NONE
from designer.graph.arrays import Ints
from designer.gui.canvas.adding import catalog_parts, quick_add
from designer.gui.canvas.floating.card import Picker, PickerItem, Prompt, closeness, whole_number
from designer.gui.canvas.interactions.wiring_many import WireMany
from designer.gui.canvas.scene_model import Picked, SceneModel
from designer.gui.canvas.sides import runs_among
from designer.gui.canvas.viewport import SchematicViewport
from designer.gui.work.background import in_steps
from designer.model.edits import Drop, Edit, difference
from designer.model.units import bandwidth_text

_MAX_LINKS_IN_A_BUNDLE = 1_000_000


def picked_ids(model: SceneModel) -> list[str]:
    return [model.level.box_id(box) for box in model.picked.boxes]


def selection_point(viewport: SchematicViewport) -> QPoint:
    """Return the middle of the selection in the widget, where a question about it is asked."""
    model = viewport.model
    rows = model.picked_bounds
    if not len(rows):
        routes = model.scene.routes
        rows = routes.bounds[routes.wire_lines[list(model.picked.wires), 2]]
    if not len(rows):
        return viewport.rect().center()
    return viewport.camera.to_view(np.reshape(bounds_round(rows), (2, 2)).mean(axis=0))


def prompt(
    viewport: SchematicViewport, caption: str, text: str, accept: Callable[[str], object]
) -> Prompt:
    return Prompt(viewport, selection_point(viewport), caption, text, accept)


def delete_selection(viewport: SchematicViewport) -> None:
    model, picked = viewport.model, viewport.model.picked
    ids = [*picked_ids(model), *model.document.view.selection.links]
    paths = {
        model.annotation_path(key, row)
        for key, rows in (("notes", picked.notes), ("frames", picked.frames))
        for row in rows
    }
    drops = [Drop(path) for path in sorted(paths, key=lambda path: path[-1], reverse=True)]
    viewport.hold_still()
    if model.edit(lambda level: (delete(level, ids) if ids else Edit("Delete")).then(*drops)):
        model.pick(Picked())


def rename_box(viewport: SchematicViewport) -> None:
    model, box = viewport.model, viewport.model.picked.boxes[0]
    full_id, name = model.level.box_id(box), model.level.member_id(box)

    def accept(text: str) -> None:
        model.edit_or_raise(lambda level: rename(level, full_id, text))

    prompt(viewport, "Name", name, accept)


def fail(viewport: SchematicViewport, failed: bool) -> None:
    """Fail or restore the selected boxes; or the selected links, if no box is."""
    model = viewport.model
    ids = picked_ids(model) or list(model.document.view.selection.links)
    model.document.apply(lambda: set_failed(model.edited_level(), ids, failed))


def fail_one(viewport: SchematicViewport, lane: bool) -> None:
    """Fail one cable, or one lane of one, of the first selected bundle that still works."""
    model, fabric = viewport.model, viewport.model.level.fabric
    rows = model.level.links_in(list(model.picked.wires))
    cable = fabric.cable_ids(rows[~fabric.links.failed[rows]][0])[0]
    target = cable + LANE_SUFFIX if lane else cable
    model.document.apply(lambda: set_failed(model.edited_level(), [target]))


def narrowed_links(model: SceneModel) -> Ints:
    """Return the selected links that a patch has made narrower than they were drawn."""
    fabric, rows = model.level.fabric, model.level.links_in(list(model.picked.wires))
    lanes = np.array([spec.lanes or 0 for spec in fabric.netlist.specs.links], np.int64)
    declared = fabric.netlist.links.declared[fabric.links.row[rows]]
    narrowed: Ints = rows[lanes[fabric.links.spec[rows]] != lanes[declared]]
    return narrowed


def restore_lanes(viewport: SchematicViewport) -> None:
    model = viewport.model
    ids = [model.level.fabric.link_id(row) + LANE_SUFFIX for row in narrowed_links(model).tolist()]
    model.document.apply(lambda: set_failed(model.edited_level(), ids, failed=False))


def has_failed(model: SceneModel, failed: bool) -> bool:
    """Say whether anything that `fail` acts on is failed, or is not."""
    picked, level = model.picked, model.level
    states = level.boxes.failed[list(picked.boxes)]
    states = states if picked.boxes else level.wires.failed[list(picked.wires)]
    return bool((states == failed).any())


def wire(viewport: SchematicViewport) -> None:
    """Open the wiring bar. A selection of two kinds is its two sets; else it is the first."""
    model, boxes = viewport.model, viewport.model.picked.boxes
    runs = runs_among(model.level, boxes or tuple(model.pane.boxes.tolist()) or None)
    sources, targets = runs if len(runs) == 2 else (boxes or runs[0], ())
    viewport.hold_still()
    with in_steps(model.level.fabric):
        viewport.begin(WireMany(viewport, sources, targets))


def picked_parts(model: SceneModel) -> list[int]:
    component = model.level.boxes.component
    return [box for box in model.picked.boxes if component[box] != NONE]


def swap_parts(viewport: SchematicViewport) -> None:
    """Ask for a part. It replaces the selected ones of its kind, or all if none is of its kind."""
    model, fabric = viewport.model, viewport.model.level.fabric
    kinds = {
        model.level.box_id(box): fabric.part_of(model.level.boxes.component[box]).kind
        for box in picked_parts(model)
    }

    def take(part_id: str, kind: str) -> None:
        ids = [full_id for full_id, own in kinds.items() if own == kind] or list(kinds)
        model.edit(lambda level: swap_part(level, ids, part_id))

    def choices(query: str) -> list[PickerItem]:
        ranked = [
            (kind not in kinds.values(), rank, PickerItem(text, kind, partial(take, part_id, kind)))
            for part_id, text, kind in catalog_parts(fabric.catalog)
            if (rank := closeness(query, part_id, text)) is not None
        ]
        return [entry[2] for entry in sorted(ranked, key=lambda entry: entry[:2])]

    Picker(viewport, selection_point(viewport), "Swap for…", choices)


def swap_links(viewport: SchematicViewport) -> None:
    """Ask for a link type. It replaces the selected links of its tier, or all if none is."""
    model, fabric = viewport.model, viewport.model.level.fabric
    present = {
        link_id: fabric.link_types[fabric.links.type[fabric.find_links(link_id)[0]]]
        for link_id in model.document.view.selection.links
    }
    families, tiers = {t.family for t in present.values()}, {t.tier for t in present.values()}

    def take(type_id: str) -> None:
        tier = fabric.catalog.link_type(type_id).tier
        ids = [link_id for link_id, own in present.items() if own.tier == tier] or list(present)
        picked, ends = model.picked, model.level.links_in(list(model.picked.wires))
        if model.edit(lambda level: set_links(level, ids, type=type_id)):
            model.pick(Picked(picked.boxes, tuple(model.level.wires_showing(ends).tolist())))

    def choices(query: str) -> list[PickerItem]:
        ranked = []
        for type_id in fabric.catalog.ids("link_types"):
            entry = fabric.catalog.link_type(type_id)
            text = f"{entry.name or type_id}, {bandwidth_text(entry.bandwidth_GBps)}"
            if (rank := closeness(query, type_id, text)) is not None:
                order = rank, entry.family not in families, entry.tier not in tiers
                ranked.append((order, PickerItem(text, "link", partial(take, type_id))))
        return [choice for _, choice in sorted(ranked, key=lambda entry: entry[0])]

    Picker(viewport, selection_point(viewport), "Change the link type to…", choices)


def ask_link_count(viewport: SchematicViewport, typed: str = "") -> None:
    """Ask for the count. A digit typed on the canvas starts it, unless it goes on as "8 h100"."""
    model, ids = viewport.model, viewport.document.view.selection.links

    def accept(text: str) -> None:
        count = whole_number(text, _MAX_LINKS_IN_A_BUNDLE)
        model.edit_or_raise(lambda level: set_links(level, ids, count=count))

    asking = prompt(viewport, "Links in each bundle", str(_count_of(model, ids[0])), accept)

    def turn_to_adding(text: str) -> None:
        if text[:1].isdigit() and text.endswith(" "):
            asking.cancel()
            quick_add(viewport, text)

    if typed and isinstance(asking.field, QLineEdit):
        asking.field.setText(typed)
        asking.field.textEdited.connect(turn_to_adding)


def change_link_count(viewport: SchematicViewport, by: int) -> None:
    model = viewport.model
    ids = model.document.view.selection.links
    changes = {link_id: {"count": max(1, _count_of(model, link_id) + by)} for link_id in ids}

    def make(level: EditScope) -> Edit:
        return difference(level.design, with_links_set(level, changes), "Change link count")

    model.edit(make)


def _count_of(model: SceneModel, link_id: str) -> int:
    fabric = model.level.fabric
    return int(fabric.links.count[fabric.find_links(link_id)].sum())
