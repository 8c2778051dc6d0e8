"""A sortable table over the fabric's arrays. Only rows in sight are ever turned into text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QAbstractItemModel, QAbstractTableModel, QItemSelection, Qt, Signal
from PySide6.QtWidgets import (
    QComboBox,
    QLineEdit,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from designer.fabric.fabric import Fabric
from designer.graph.arrays import Ints
from designer.gui.document import Document
from designer.gui.forms.editors import Suggestions, suggesting_chooser
from designer.gui.widgets.building import Index
from designer.gui.work.background import derive
from designer.model.base import KINDS, ROLES, TIERS
from designer.model.quantities import mark_estimate, quantity_of, round_to_error
from designer.model.units import number_text

_Role = Qt.ItemDataRole
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_READ_ONLY = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
_EDITABLE = _READ_ONLY | Qt.ItemFlag.ItemIsEditable
# Plain numbers, since `data` is called for every role of every cell that is painted.
_TEXT_ROLES = {_Role.DisplayRole.value, _Role.EditRole.value}
_ALIGNMENT_ROLE = _Role.TextAlignmentRole.value
_MAX_RUNS = 1024


@dataclass(frozen=True, eq=False)
class Column:
    title: str
    values: NDArray[Any]
    """One for each row: a number, or an index of `labels`. Rows sort by it."""
    labels: Sequence[str] | None = None
    name: Callable[[int], str] | None = None
    """Turns a value into an id."""
    key: str | None = None
    """The key that editing a cell sets."""
    error: float = 0
    """Of an estimate, which is shown to the precision that it has."""

    @property
    def is_number(self) -> bool:
        return self.labels is None and self.name is None

    def text(self, row: int) -> str:
        value = self.values[row]
        if self.name is not None:
            return self.name(int(value))
        if self.labels is not None:
            return self.labels[int(value)]
        return number_text(
            round_to_error(float(value), self.error) if np.isfinite(value) else None, 4
        )

    def sort_keys(self) -> NDArray[Any]:
        if self.labels is None:
            return self.values
        return np.argsort(np.argsort(self.labels))[self.values.astype(np.intp)]


def _metric_column(document: Document, name: str, array: str, title: str, size: int) -> Column:
    result = document.results.fresh(name)
    if result is None:
        return Column(title, np.full(size, np.nan))
    error = quantity_of(array).error if result.estimated else 0
    return Column(mark_estimate(title, result.estimated), getattr(result, array), error=error)


def component_columns(document: Document) -> list[Column]:
    fabric, components = document.fabric, document.fabric.components
    return [
        Column("Component", np.arange(fabric.size), name=fabric.component_id),
        Column("Part", components.part, fabric.part_ids, key="part"),
        Column("Kind", components.kind, KINDS),
        Column("Role", components.role, ROLES, key="role"),
        Column("Failed", components.failed, ("no", "yes"), key="fail"),
        _metric_column(document, "power", "component_w", "W", fabric.size),
        _metric_column(document, "thermal", "component_c", "°C", fabric.size),
        _metric_column(document, "cost", "component_usd", "$", fabric.size),
    ]


def link_columns(document: Document) -> list[Column]:
    fabric, links, runs = document.fabric, document.fabric.links, document.fabric.runs
    return [
        Column("From", links.a, name=fabric.component_id),
        Column("To", links.b, name=fabric.component_id),
        Column("Type", links.type, fabric.link_type_ids, key="type"),
        Column("Count", links.count, key="count"),
        Column("Medium", runs.medium, (*runs.medium_ids, ""), key="medium"),
        Column("Length, m", runs.length_m, key="length_m"),
        Column(mark_estimate("Margin, dB"), runs.margin_dB.round(1) + 0.0),
        Column("Failed", links.failed, ("no", "yes"), key="fail"),
        Column("Tier", links.tier, TIERS),
        Column("GB/s", links.bandwidth_GBps * links.count),
        _metric_column(document, "power", "link_lane_w", "Lane W", len(links.a)),
        _metric_column(document, "cost", "link_usd", "$", len(links.a)),
    ]


def matching_rows(document: Document, columns: Sequence[Column], query: str) -> Ints:
    """Return the rows in which each word is a path, a range, or part of a name or a label."""
    fabric = document.fabric
    kept = np.ones(len(columns[0].values), bool)
    for word in query.split():
        folded = word.casefold()
        specs = [folded in spec.id.casefold() for spec in fabric.netlist.specs.components]
        named = np.array(specs, bool)[fabric.components.spec]
        named[fabric.find_components(word)] = True
        found = np.zeros_like(kept)
        for column in columns:
            if column.name is not None:
                found |= named[column.values]
            elif column.labels is not None:
                hits = np.array([folded in text.casefold() for text in column.labels], bool)
                found |= hits[column.values.astype(np.intp)]
        kept &= found
    return np.flatnonzero(kept)


class ArrayModel(QAbstractTableModel):
    edited = Signal(str, str)
    """A key, and what was typed for it."""

    def __init__(self, fabric: Fabric) -> None:
        super().__init__()
        self.fabric = fabric
        """The one that the lines are of, which may be from before an edit."""
        self.columns: Sequence[Column] = ()
        self.rows: Ints = np.empty(0, np.int64)
        """The fabric's row on each line."""
        self._sorted_by = -1
        self._descending = False

    def show(self, fabric: Fabric, columns: Sequence[Column], rows: Ints) -> None:
        """Show new values, keeping the selection if the lines stay the same."""
        if columns:
            rows = derive(fabric, self._in_order, columns, rows)
        self.fabric = fabric
        if self.columns and np.array_equal(rows, self.rows):
            self.columns = columns
            self.headerDataChanged.emit(Qt.Orientation.Horizontal, 0, len(columns) - 1)
        else:
            self.beginResetModel()
            self.columns, self.rows = columns, rows
            self.endResetModel()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self._sorted_by, self._descending = column, order == Qt.SortOrder.DescendingOrder
        self.show(self.fabric, self.columns, self.rows)

    def _in_order(self, columns: Sequence[Column], rows: Ints) -> Ints:
        rows = np.sort(rows)
        if self._sorted_by < 0:
            return rows
        keys = columns[self._sorted_by].sort_keys()[rows].astype(float)
        return rows[np.argsort(-keys if self._descending else keys, kind="stable")]

    def selection_of(self, fabric_rows: Ints) -> QItemSelection:
        """Return the lines that show some rows, or none if they lie in too many separate runs."""
        is_asked = np.isin(self.rows, fabric_rows)
        runs = np.flatnonzero(np.diff(is_asked, prepend=False, append=False))
        found = QItemSelection()
        for top, end in runs.reshape(-1, 2).tolist() if len(runs) <= 2 * _MAX_RUNS else ():
            found.select(self.index(top, 0), self.index(end - 1, len(self.columns) - 1))
        return found

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.rows)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation != Qt.Orientation.Horizontal or section >= len(self.columns):
            return None
        if role == _ALIGNMENT_ROLE:
            return _RIGHT if self.columns[section].is_number else _LEFT
        return self.columns[section].title if role in _TEXT_ROLES else None

    def data(self, index: Index, role: int = 0) -> Any:
        if role in _TEXT_ROLES:
            return self.columns[index.column()].text(self.rows[index.row()])
        if role == _ALIGNMENT_ROLE and self.columns[index.column()].is_number:
            return _RIGHT
        return None

    def flags(self, index: Index) -> Qt.ItemFlag:
        return _EDITABLE if index.isValid() and self.columns[index.column()].key else _READ_ONLY

    def setData(self, index: Index, value: Any, role: int = 0) -> bool:
        self.edited.emit(self.columns[index.column()].key, value)
        return True


class CellEditors(QStyledItemDelegate):
    """Offers the ids that suit a column, and passes on only what the user changed or confirmed."""

    def __init__(self, model: ArrayModel, suggest: Suggestions) -> None:
        super().__init__(model)
        self._model, self._suggest = model, suggest

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: Index) -> QWidget:
        column = self._model.columns[index.column()]
        names = list(self._suggest(column.key or "")) or column.labels
        editor = suggesting_chooser(column.title, names) if names else QLineEdit()
        editor.setParent(parent)
        return editor

    def setEditorData(self, editor: QWidget, index: Index) -> None:
        field = _field(editor)
        field.setText(index.data())
        field.selectAll()

    def setModelData(self, editor: QWidget, model: QAbstractItemModel, index: Index) -> None:
        field = _field(editor)
        if field.isModified() or field.text() != index.data():
            model.setData(index, field.text())


def _field(editor: QWidget) -> QLineEdit:
    field = editor.lineEdit() if isinstance(editor, QComboBox) else editor
    assert isinstance(field, QLineEdit)
    return field
