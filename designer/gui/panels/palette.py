"""Parts and the design's blocks, to drag onto the canvas."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QMimeData, QPoint, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem

from designer.fabric.fabric import Fabric
from designer.gui.canvas.adding import ITEM_MIME_TYPE
from designer.gui.dialogs.part_editor import PartEditor
from designer.gui.document import Document
from designer.gui.forms.fields import value_text
from designer.gui.panels.base import DocumentPanel
from designer.gui.theme import current_theme, kind_icon
from designer.gui.widgets.building import (
    ENTER_KEYS,
    as_list,
    column,
    icon_button,
    matches,
    row,
    search_field,
)
from designer.gui.widgets.commands import Actions, Command, Menu
from designer.gui.widgets.labels import label, plain_tooltip
from designer.gui.widgets.messages import error_text
from designer.gui.work.background import derive, give_way
from designer.model import quantities
from designer.model.catalog import Catalog
from designer.model.errors import InputError
from designer.model.parts import Part

_ITEM, _WORDS = Qt.ItemDataRole.UserRole, Qt.ItemDataRole.UserRole + 1
_IN_USE = "In this design"
_GROUPS = {
    "gpu": "GPUs",
    "switch": "Switches",
    "cpu": "CPUs",
    "nic": "NICs",
    "memory": "Memory",
    "other": "Other",
}


@dataclass(frozen=True)
class _Offer:
    kind: str
    id: str
    name: str
    tip: str
    is_in_use: bool


def _offers(fabric: Fabric) -> Iterator[_Offer]:
    design, used = fabric.design, {*fabric.part_ids, *fabric.design.parts}
    for name, block in design.blocks.items():
        yield _Offer("block", name, name, block.description, True)
    catalog = Catalog(design)
    for part_id in catalog.ids("parts"):
        part = catalog.part(part_id)
        yield _Offer(
            str(part.kind), part_id, part.name or part_id, _tip(part_id, part), part_id in used
        )


def _tip(part_id: str, part: Part) -> str:
    specs = [
        str(quantity(value, part.is_estimate(key)))
        for key, quantity in (("power_w", quantities.watts), ("price_usd", quantities.dollars))
        if (value := getattr(part, key)) is not None
    ]
    lines = (
        " · ".join(filter(None, (part_id, part.vendor, *specs))),
        part.description,
        part.ports and f"Ports: {value_text(part.ports)}",
    )
    return "\n".join(line for line in lines if line)


class _Tree(QTreeWidget):
    def mimeTypes(self) -> list[str]:
        return [ITEM_MIME_TYPE]

    def mimeData(self, items: Sequence[QTreeWidgetItem]) -> QMimeData:
        data = QMimeData()
        data.setData(ITEM_MIME_TYPE, items[0].data(0, _ITEM).encode())
        return data


class PalettePanel(DocumentPanel):
    chosen = Signal(object)
    """`{"part": id}` or `{"block": name}`, to be put on the canvas."""

    def __init__(self, document: Document) -> None:
        super().__init__(document, document.fabric_changed)
        self._listed: object = None
        self.right_clicked: dict[str, str] = {}
        self.commands = Actions(self, self, [Menu("Right-click", _ON_OFFERS)])
        self._open = {_IN_USE} if document.fabric.size else {_IN_USE, _GROUPS["gpu"]}
        self._heading_font = self.font()
        self._heading_font.setBold(True)
        self.search = search_field("Search parts")
        self.tree = as_list(_Tree(), "Parts")
        self.tree.setDragDropMode(QTreeWidget.DragDropMode.DragOnly)
        self.tree.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.error = label(role="error", wrap=True)
        new = icon_button("add", "New part…", lambda: PartEditor(self, document).open())
        self.setLayout(column(row(self.search, new, spacing=2), self.error, self.tree, margin=6))
        self.setFocusProxy(self.search)
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(lambda: self._add(self.tree.currentItem()))
        self.tree.itemClicked.connect(self._toggle)
        self.tree.itemExpanded.connect(self._remember)
        self.tree.itemCollapsed.connect(self._remember)
        self.tree.itemDoubleClicked.connect(self._add)
        self.tree.customContextMenuRequested.connect(self._show_menu)

    def refresh(self) -> None:
        design, fabric = self.document.design, self.document.fabric
        blocks = {name: block.description for name, block in design.blocks.items()}
        sources = (design.parts, design.catalog, blocks, fabric.part_ids, current_theme())
        if sources == self._listed:
            return
        self._listed = sources
        offers: list[_Offer] = []
        self.error.hide()
        try:
            offers = derive(fabric, lambda: list(_offers(fabric)))
        except InputError as error:
            self.error.setText(error_text(error))
            self.error.show()
        self._fill(offers)

    def _fill(self, offers: list[_Offer]) -> None:
        self.tree.clear()
        members = {title: [o for o in offers if o.kind == kind] for kind, title in _GROUPS.items()}
        members[_IN_USE] = [offer for offer in offers if offer.is_in_use]
        for title, own in members.items():
            group = QTreeWidgetItem(self.tree, [title])
            group.setFlags(Qt.ItemFlag.ItemIsEnabled)
            group.setFont(0, self._heading_font)
            for offer in own:
                item = QTreeWidgetItem(group, [offer.name])
                item.setIcon(0, kind_icon(offer.kind))
                item.setToolTip(0, plain_tooltip(f"{offer.name}\n{offer.tip}".strip()))
                key = "block" if offer.kind == "block" else "part"
                item.setData(0, _ITEM, json.dumps({key: offer.id}))
                item.setData(0, _WORDS, f"{offer.name} {offer.id} {title} {offer.tip}")
            give_way()
        self._filter()

    def _toggle(self, item: QTreeWidgetItem) -> None:
        if item.childCount():
            item.setExpanded(not item.isExpanded())

    def _remember(self, group: QTreeWidgetItem) -> None:
        if not self.search.text():
            (self._open.add if group.isExpanded() else self._open.discard)(group.text(0))

    def _groups(self) -> list[QTreeWidgetItem]:
        return _children(self.tree.invisibleRootItem())

    def visible_items(self) -> list[QTreeWidgetItem]:
        return [
            item for group in self._groups() for item in _children(group) if not item.isHidden()
        ]

    def _filter(self) -> None:
        query, blocks = self.search.text(), self.document.design.blocks
        for group in self._groups():
            for item in _children(group):
                is_repeat = query and group.text(0) == _IN_USE and item.text(0) not in blocks
                item.setHidden(bool(is_repeat) or not matches(query, item.data(0, _WORDS)))
            group.setHidden(all(item.isHidden() for item in _children(group)))
            group.setExpanded(bool(query) or group.text(0) in self._open)
        if query:
            shown = self.visible_items()
            named = [item for item in shown if matches(query, item.text(0) + item.data(0, _ITEM))]
            self.tree.setCurrentItem(next(iter(named or shown), None))  # type: ignore[arg-type]

    def _add(self, item: QTreeWidgetItem | None) -> None:
        if item is not None and item.data(0, _ITEM):
            self.chosen.emit(json.loads(item.data(0, _ITEM)))

    def _show_menu(self, point: QPoint) -> None:
        item = self.tree.itemAt(point)
        if item is None or not item.data(0, _ITEM):
            return
        # Not the item, since the tree may be refilled under the open menu.
        self.right_clicked = json.loads(item.data(0, _ITEM))
        self.commands.popup(_ON_OFFERS, self.tree.viewport(), point)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER_KEYS and self.tree.hasFocus():
            self._add(self.tree.currentItem())
        elif event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down) and self.search.hasFocus():
            self.tree.keyPressEvent(event)
        else:
            super().keyPressEvent(event)


def _part(panel: PalettePanel) -> str | None:
    return panel.right_clicked.get("part")


def _edit_part(panel: PalettePanel) -> None:
    PartEditor(panel, panel.document, _part(panel)).open()


def _copy_part(panel: PalettePanel) -> None:
    PartEditor(panel, panel.document, like=_part(panel)).open()


_ON_OFFERS: tuple[Command[PalettePanel], ...] = (
    Command("add", "Add to the Canvas", lambda panel: panel.chosen.emit(panel.right_clicked)),
    Command("edit_part", "Edit for This Design…", _edit_part, applies=_part),
    Command("copy_part", "New Part Like This…", _copy_part, applies=_part),
)


def _children(item: QTreeWidgetItem) -> list[QTreeWidgetItem]:
    return [child for index in range(item.childCount()) if (child := item.child(index))]
