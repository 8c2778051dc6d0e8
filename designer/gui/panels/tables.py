"""Every component and every link, as tables in which many rows are edited at once."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from PySide6.QtCore import QItemSelectionModel, QModelIndex, Qt
from PySide6.QtGui import QKeySequence, QShowEvent
from PySide6.QtWidgets import QTableView

from designer.editing.components import set_components, swap_part
from designer.editing.deleting import delete
from designer.editing.links import set_links
from designer.editing.patches import set_failed
from designer.fabric.fabric import Fabric
from designer.graph.arrays import Ints, concatenate_rows
from designer.gui.document import Document
from designer.gui.forms.design_form import suggestions_in
from designer.gui.forms.fields import accepted_by, name_and_unit, parse_value
from designer.gui.panels.base import DocumentPanel
from designer.gui.panels.table_model import (
    ArrayModel,
    CellEditors,
    Column,
    component_columns,
    link_columns,
    matching_rows,
)
from designer.gui.state.view_state import Selection
from designer.gui.widgets.building import column, search_field, single_shot
from designer.gui.widgets.commands import Actions, Command, Menu
from designer.gui.widgets.labels import ElidedLabel
from designer.gui.work.background import derive, in_turn, is_waiting
from designer.model.edits import Edit
from designer.model.errors import InputError
from designer.model.units import counted
from designer.model.wiring import Changes

# Each row that differs from its block becomes a patch in the file.
_MAX_EDITED = 4096
_MAX_SHARED_WITH_CANVAS = 512
_MEASURED_ROWS = 12


@dataclass(frozen=True)
class Listed:
    """What a table lists."""

    name: Literal["components", "links"]
    """Its field of Selection."""
    columns: Callable[[Document], list[Column]]
    id_of: Callable[[Fabric, int], str]
    find: Callable[[Fabric, str], Ints]
    edit: Callable[..., Edit]
    """Takes a level and some ids, then the key to set as a keyword."""


COMPONENTS = Listed(
    "components", component_columns, Fabric.component_id, Fabric.find_components, set_components
)
LINKS = Listed("links", link_columns, Fabric.link_id, Fabric.find_links, set_links)


class FabricTable(DocumentPanel):
    def __init__(self, listed: Listed, document: Document) -> None:
        super().__init__(document, document.fabric_changed, document.results.solved)
        self._listed = listed
        self._is_fitted = False
        self.model = ArrayModel(document.fabric)
        self.search = search_field("Filter: a name, a type or a range such as node[0:4]")
        self.hint = ElidedLabel(role="muted")
        self.table = self._view()
        self.setLayout(column(self.search, self.table, self.hint, margin=8))
        self.setFocusProxy(self.table)
        self._sharing = single_shot(self, 60, self._share_selection)
        self._shared: Selection | None = None
        """The document's selection when the table's last agreed with it."""
        self.search.textChanged.connect(self.refresh_soon)
        self.table.selectionModel().selectionChanged.connect(lambda: self._sharing.start())
        document.view.selection_changed.connect(self._mirror_selection)
        self.model.modelReset.connect(self._forget_shared)
        self.table.horizontalHeader().sortIndicatorChanged.connect(self._mirror_selection)
        self.table.itemDelegate().closeEditor.connect(self.refresh_soon)
        self.table.doubleClicked.connect(self._reveal)
        # Queued, so that the table is not rebuilt beneath an editor that is still closing.
        self.model.edited.connect(self._set, Qt.ConnectionType.QueuedConnection)
        keys = (QKeySequence.StandardKey.Delete,)
        remove = Command("delete_rows", "Delete Rows", FabricTable._delete, keys)
        Actions(self, self, [Menu("Edit", [remove])], Qt.ShortcutContext.WidgetWithChildrenShortcut)

    def _view(self) -> QTableView:
        table = QTableView(showGrid=False, wordWrap=False)
        table.setAlternatingRowColors(True)
        table.setProperty("role", "rows")
        table.setModel(self.model)
        # PySide 6.8 never lets go of a delegate, which must not keep a closed design alive.
        table.setItemDelegate(CellEditors(self.model, suggestions_in(weakref.proxy(self.document))))
        table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        table.setTabKeyNavigation(False)
        table.verticalHeader().hide()
        table.verticalHeader().setDefaultSectionSize(table.fontMetrics().height() + 10)
        header = table.horizontalHeader()
        # Else painting the header asks about every selected row.
        header.setSelectionModel(QItemSelectionModel(self.model, table))
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        table.setSortingEnabled(True)
        return table

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._mirror_selection()

    def refresh(self) -> None:
        is_typing = self.table.state() == QTableView.State.EditingState
        if is_typing and self._is_current:
            return  # New results could sort the rows anew, and drop what is being typed.
        fabric = self.document.fabric
        columns = derive(fabric, self._listed.columns, self.document)
        rows = derive(fabric, matching_rows, self.document, columns, self.search.text())
        self.model.show(fabric, columns, rows)
        self.table.viewport().update()
        shown = counted(len(self.model.rows), "row")
        self.hint.setText(f"{shown}. To change many, select them and type in one of their cells.")
        if not self._is_fitted:
            self._fit_columns()
            self._is_fitted = not self.document.results.is_stale  # Else some are still blank.
        self._mirror_selection()

    @property
    def _is_current(self) -> bool:
        """Whether the lines are those of the present design, not of one before an edit."""
        return self.model.fabric.links is self.document.fabric.links

    def _fit_columns(self) -> None:
        rows = self.model.rows[:: max(1, len(self.model.rows) // _MEASURED_ROWS)]
        for number, each in enumerate(self.model.columns):
            texts = [each.title, *map(each.text, rows)]
            width = max(map(self.fontMetrics().horizontalAdvance, texts))
            self.table.setColumnWidth(number, min(width + 26, 280))

    def selected_ids(self, max_rows: int = _MAX_EDITED) -> list[str]:
        if not self._is_current:
            return []
        spans = self.table.selectionModel().selection()
        lines = [self.model.rows[span.top() : span.bottom() + 1] for span in spans]  # type: ignore[attr-defined]
        rows = np.unique(concatenate_rows(lines))
        if len(rows) > max_rows:
            cause = f"{len(rows):,} rows are more than the {max_rows:,} that can be changed"
            fix = "Enter their block, and change it in all of its uses."
            raise InputError(f"{cause} one by one.", fix)
        return [self._listed.id_of(self.model.fabric, int(fabric_row)) for fabric_row in rows]

    def _share_selection(self) -> None:
        try:
            ids = self.selected_ids(_MAX_SHARED_WITH_CANVAS)
        except InputError:
            ids = []
        self._shared = Selection(**{self._listed.name: tuple(ids)})
        self.document.view.select(self._shared.components, self._shared.links)

    def _forget_shared(self) -> None:
        self._shared = None

    def _mirror_selection(self) -> None:
        """Select the rows of what was selected elsewhere, and scroll to the first."""
        selection = self.document.view.selection
        if selection == self._shared or not (self.isVisible() and self._is_current):
            return
        ids = getattr(selection, self._listed.name)
        rows = concatenate_rows(self._listed.find(self.model.fabric, name) for name in ids)
        lines = self.model.selection_of(rows)
        chooser = self.table.selectionModel()
        chooser.select(lines, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        if not lines.isEmpty() and not chooser.isSelected(chooser.currentIndex()):
            first = self.model.index(lines.first().top(), max(0, chooser.currentIndex().column()))
            chooser.setCurrentIndex(first, QItemSelectionModel.SelectionFlag.NoUpdate)
        self._sharing.stop()
        self._shared = selection

    def _reveal(self, index: QModelIndex) -> None:
        if self.model.columns[index.column()].key is None:
            self.document.view.reveal(
                self._listed.id_of(self.model.fabric, int(self.model.rows[index.row()]))
            )

    def _set(self, key: str, text: str) -> None:
        if is_waiting():
            in_turn(self, partial(self._set, key, text))
            return
        level = self.document.view.level.at_top()

        def edit(ids: list[str]) -> Edit | None:
            if key == "fail":
                failed = text.strip().casefold() in ("y", "yes", "true", "1")
                return set_failed(level, ids, failed)
            value = parse_value(text, accepted_by(Changes, key), name_and_unit(key)[1])
            if ids and key == "part":
                return swap_part(level, ids, value or "")
            return self._listed.edit(level, ids, **{key: value}) if ids else None

        with self.document.notices.refusing():
            self.document.apply(partial(edit, self.selected_ids()))

    def _delete(self) -> None:
        level = self.document.view.level.at_top()
        with self.document.notices.refusing():
            self.document.apply_or_raise(partial(delete, level, self.selected_ids()))
            self.table.clearSelection()
