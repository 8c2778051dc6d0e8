"""Tables of a design's materials, cables and links, which follow its edits."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QTableView, QWidget

from designer.formats.price_list import bill_csv, match_price_list
from designer.gui.dialogs.file_choice import choose_csv_path, choose_file
from designer.gui.document import Document
from designer.gui.physical import jobs
from designer.gui.theme import current_theme
from designer.gui.widgets.building import Dialog, Index, button, column, row
from designer.gui.widgets.labels import label
from designer.gui.widgets.messages import show_error
from designer.gui.widgets.progress import TaskProgress
from designer.gui.work.tasks import Task
from designer.model.design import Design
from designer.model.errors import InputError
from designer.model.files import write_atomically
from designer.model.units import counted
from designer.present.cost import bill_table
from designer.present.document import Row, Table, as_cell
from designer.solver.cost import Cost

_TOP = QModelIndex()


class _TableModel(QAbstractTableModel):
    """Serves a Table's cells as they come into view, since a schedule has thousands."""

    def __init__(self) -> None:
        super().__init__()
        self._headings: Sequence[str] = ()
        self.rows: Sequence[Row] = ()

    def show(self, table: Table) -> None:
        self.beginResetModel()
        self._headings, self.rows = table.headings, table.rows
        self.endResetModel()

    def rowCount(self, parent: Index = _TOP) -> int:
        return len(self.rows)

    def columnCount(self, parent: Index = _TOP) -> int:
        return len(self._headings)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        is_heading = (
            orientation == Qt.Orientation.Horizontal and role == Qt.ItemDataRole.DisplayRole
        )
        return self._headings[section] if is_heading else None

    def data(self, index: Index, role: int = 0) -> Any:
        cell = as_cell(self.rows[index.row()][index.column()])
        if role == Qt.ItemDataRole.TextAlignmentRole and (cell.unit or cell.value is not None):
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        if role == Qt.ItemDataRole.ForegroundRole and cell.tone != "plain":
            return QColor(getattr(current_theme(), cell.tone))
        return cell.marked_text if role == Qt.ItemDataRole.DisplayRole else None


class _Sheet(Dialog):
    def __init__(self, parent: QWidget, document: Document, title: str) -> None:
        super().__init__(parent, title, document)
        self._document, self._task = document, Task(self)
        self.model, self.table = _TableModel(), QTableView()
        self.table.setModel(self.model)
        self.table.verticalHeader().hide()
        self.table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.table.setWordWrap(False)
        self.table.horizontalHeader().setResizeContentsPrecision(100)
        self.summary = label(role="muted", wrap=True)
        self.buttons = row(None, button("Close", self.close))
        self.setLayout(
            column(self.table, self.summary, TaskProgress(self._task), self.buttons, margin=12)
        )
        self.resize(1200, 600)

    def _fill(self, sheet: jobs.Sheet) -> None:
        table, note = sheet
        self.model.show(table)
        self.table.resizeColumnsToContents()
        self.summary.setText(note)

    def _follow(self, job: Callable[[Design], jobs.Sheet]) -> None:
        """Have the worker make the table, and again after each edit."""
        self._job = job
        self._task.finished.connect(self._fill)
        self._document.fabric_changed.connect(self._start_job)
        self._start_job()

    def _start_job(self) -> None:
        self._task.start(self._job, self._document.design)


class BillDialog(_Sheet):
    def __init__(self, parent: QWidget, document: Document) -> None:
        super().__init__(parent, document, "Bill of Materials")
        self.export_button = button("Export CSV…", self._export)
        self.buttons.insertWidget(0, self.export_button)
        self.buttons.insertWidget(
            0, button("Apply a Price List…", lambda: choose_price_list(self, document))
        )
        document.results.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        cost: Cost | None = self._document.results.fresh("cost")
        self.table.setEnabled(cost is not None)
        self.export_button.setEnabled(cost is not None)
        if cost is not None:
            self._fill((bill_table(cost.items), "\n".join(cost.explanation)))

    def _export(self) -> None:
        text = bill_csv(self._document.results.fresh("cost"))
        if (path := choose_csv_path(self, "Export", "bill-of-materials.csv")) is not None:
            try:
                write_atomically(path, text)
            except InputError as error:
                show_error(self, error)
            else:
                self._document.notices.tell(f"Wrote {path.name}.")


class CablesDialog(_Sheet):
    def __init__(self, parent: QWidget, document: Document) -> None:
        super().__init__(parent, document, "Cable Schedule")
        self._writing = Task(self)
        self.export_button = button("Export CSV…", self._export)
        self.buttons.insertWidget(0, TaskProgress(self._writing))
        self.buttons.insertWidget(0, self.export_button)
        self._writing.finished.connect(self._say_written)
        self._follow(jobs.cable_sheet)

    def _export(self) -> None:
        if (path := choose_csv_path(self, "Export", "cables.csv")) is not None:
            self._writing.start(jobs.write_cables, self._document.design, path)

    def _say_written(self, path: Path) -> None:
        self._document.notices.tell(f"Wrote {path.name}.")


class LinksDialog(_Sheet):
    def __init__(self, parent: QWidget, document: Document) -> None:
        super().__init__(parent, document, "Link Power and Cost")
        self._follow(jobs.link_sheet)


class PowerDialog(_Sheet):
    def __init__(self, parent: QWidget, document: Document) -> None:
        super().__init__(parent, document, "Power Roll-up")
        self._follow(jobs.power_sheet)


def choose_price_list(parent: QWidget, document: Document) -> None:
    """Ask for a price list and store it in the design, saying which lines were left out."""
    kinds = "Price lists (*.csv *.tsv *.txt *.xlsx);;All files (*)"
    path = choose_file(parent, "Apply a Price List", kinds)
    if path is None:
        return
    try:
        match = match_price_list(document.design, path)
        document.apply_or_raise(match.edit())
    except InputError as error:
        show_error(parent, error)
        return
    applied = f"Applied {counted(len(match.prices), 'line')} of {path.name}."
    document.notices.tell(applied)
    if remarks := match.remarks():
        show_error(parent, InputError(applied, "\n" + "\n".join(remarks)))
