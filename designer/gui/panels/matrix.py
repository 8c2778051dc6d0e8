"""Path class, bandwidth and latency between each two GPUs."""

from typing import Any

import numpy as np
from PySide6.QtCore import QModelIndex, QSignalBlocker, Qt
from PySide6.QtGui import QColor, QPainter, QStandardItemModel
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from designer.drawing.palette import text_on
from designer.gui.document import Document
from designer.gui.panels.base import DocumentPanel
from designer.gui.theme import current_theme
from designer.gui.widgets.building import Chooser, Index, column, row
from designer.gui.widgets.labels import label, plain_tooltip
from designer.gui.widgets.progress import TaskProgress
from designer.gui.work.background import derive
from designer.gui.work.collective_jobs import GpuMatrix, gpu_matrix
from designer.gui.work.tasks import Task
from designer.model import quantities
from designer.model.units import MISSING
from designer.solver.latency import path_between

_Role = Qt.ItemDataRole
_CLASSES = {
    "NVL": "scale-up links",
    "NVB": "relayed by a GPU",
    "C2C": "chip to chip",
    "PIX": "one PCIe switch",
    "PXB": "several PCIe switches",
    "PHB": "through a CPU",
    "SYS": "between CPUs",
    "NET": "the network",
}
_SHOWN = (("Path class", "path_class"), ("Bandwidth, GB/s", "GBps"), ("Latency, ns", "latency_ns"))
_NOTES = {
    "GBps": "One-way copy bandwidth from row to column.",
    "latency_ns": "Hardware only, at zero load.",
}


class _MatrixModel(QStandardItemModel):
    """A column for each GPU, then one for copies from the host. Only the headings are items."""

    def __init__(self) -> None:
        super().__init__()
        self.matrix: GpuMatrix | None = None
        self._key = "path_class"
        self._span = (0.0, 1.0)

    def show(self, matrix: GpuMatrix | None, key: str) -> None:
        self.beginResetModel()
        self.matrix, self._key = matrix, key
        if matrix is not None and key != "path_class":
            values = getattr(matrix, key)[~np.eye(len(matrix.ids), dtype=bool)]
            values = values[np.isfinite(values) & (values > 0)]
            self._span = (values.min(), values.max()) if len(values) else (0.0, 1.0)
        ids = matrix.ids if matrix else ()
        columns = [*map(str, range(len(ids))), *["Host"] * (key == "GBps" and bool(ids))]
        with QSignalBlocker(self):  # The reset tells the view once.
            self.setRowCount(len(ids))
            self.setColumnCount(len(columns))
            self.setVerticalHeaderLabels([f"{number}  {own}" for number, own in enumerate(ids)])
            self.setHorizontalHeaderLabels(columns)
        self.endResetModel()

    def data(self, index: Index, role: int = 0) -> Any:
        matrix, a, b = self.matrix, index.row(), index.column()
        if role == _Role.DisplayRole:
            return self.cell(a, b)[0] or None
        if role == _Role.ToolTipRole and matrix is not None and self.cell(a, b)[1]:
            rate = quantities.bandwidth(matrix.GBps[a, b], estimated=True)
            delay = quantities.latency(matrix.latency_ns[a, b], estimated=True)
            pair = f"{matrix.ids[a]} to {matrix.ids[b]}"
            return plain_tooltip(f"{pair}\n{matrix.path_class[a][b]}, {rate}, {delay}")
        return None

    def cell(self, a: int, b: int) -> tuple[str, str | None]:
        """Return a cell's text, and its fill if it is of a path between two GPUs."""
        matrix = self.matrix
        if matrix is None or a == b:
            return "", None
        if b == len(matrix.ids):
            return self._text(matrix.host_GBps[a]), None
        if not matrix.path_class[a][b]:
            return MISSING, None
        value = getattr(matrix, self._key)[a][b]
        return value if self._key == "path_class" else self._text(value), self._fill(matrix, a, b)

    def _text(self, value: float) -> str:
        return str(quantities.number(value, True, error=quantities.quantity_of(self._key).error))

    def _fill(self, matrix: GpuMatrix, a: int, b: int) -> str:
        palette = current_theme()
        if self._key == "path_class":
            number = [*_CLASSES, matrix.path_class[a][b]].index(matrix.path_class[a][b])
            return palette.ramp(number / len(_CLASSES))
        low, high = self._span
        if high <= low * 1.001:
            return palette.tint(palette.accent)
        return palette.ramp(
            float(np.clip((getattr(matrix, self._key)[a, b] - low) / (high - low), 0, 1))
        )


class _Cell(QStyledItemDelegate):
    """Paints a cell in one call, where Qt's own would ask the model for each of seven roles."""

    def __init__(self, model: _MatrixModel) -> None:
        super().__init__(model)
        self._model = model

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        (text, fill), area = self._model.cell(index.row(), index.column()), option.rect
        if option.state & QStyle.StateFlag.State_Selected:
            fill = current_theme().selected
        if fill:
            painter.fillRect(area, QColor(fill))
        painter.setPen(QColor(text_on(fill) if fill else current_theme().text))
        painter.drawText(area, Qt.AlignmentFlag.AlignCenter, text)


class MatrixView(DocumentPanel):
    def __init__(self, document: Document) -> None:
        super().__init__(document, document.fabric_changed)
        self.model = _MatrixModel()
        self.table = QTableView()
        self.table.setModel(self.model)
        self.table.setItemDelegate(_Cell(self.model))
        self.table.setEditTriggers(QTableView.EditTrigger.NoEditTriggers)
        self.table.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.table.horizontalHeader().setDefaultSectionSize(64)
        self.table.verticalHeader().setDefaultSectionSize(26)
        self.table.activated.connect(self._show_path)
        self.shown = Chooser("Shown", _SHOWN)
        self.among = Chooser("GPUs", (("All GPUs", False), ("Selected GPUs", True)))
        self.note = label(role="muted", wrap=True)
        self.task = Task(self)
        controls = row(self.shown, self.among, None)
        self.setLayout(column(controls, self.note, TaskProgress(self.task), self.table, margin=8))
        self.setFocusProxy(self.table)
        self.task.finished.connect(self._show)
        self.task.failed.connect(lambda: self._show(None))
        self.shown.activated.connect(lambda: self._show(self.model.matrix))
        self.among.activated.connect(self.refresh_soon)
        document.view.selection_changed.connect(self._follow_selection)

    def _follow_selection(self) -> None:
        if self.among.currentData():
            self.refresh_soon()

    def refresh(self) -> None:
        among = self.document.view.selection.components if self.among.currentData() else None
        self.note.setText("Working it out; what is shown is stale." if self.model.matrix else "")
        self.task.start(gpu_matrix, self.document.design, among)

    def _show(self, matrix: GpuMatrix | None) -> None:
        key = self.shown.currentData()
        self.model.show(matrix, key)
        self.note.clear()
        if matrix is not None:
            present = {name for line in matrix.path_class for name in line}
            legend = "".join(f"{n}: {text}. " for n, text in _CLASSES.items() if n in present)
            hint = "Double-click a cell to see its path."
            self.note.setText(f"{matrix.note}{_NOTES.get(key, legend).strip()} {hint}")

    def _show_path(self, index: QModelIndex) -> None:
        matrix, fabric = self.model.matrix, self.document.fabric
        if matrix is None or self.task.is_busy or index.column() in (index.row(), len(matrix.ids)):
            return
        names = matrix.ids[index.row()], matrix.ids[index.column()]
        source, target = (int(fabric.find_components(name)[0]) for name in names)
        path = derive(fabric, path_between, fabric, source, target)
        title = f"{names[0]} to {names[1]}: {quantities.latency(path.worst_ns, path.estimated)}"
        self.document.view.show_places([step.id for step in path.steps], title)
        self.document.view.bring_forward()
