"""Tables of a design's materials, cables and links, which follow its edits."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtWidgets import QDialog, QTableView, QWidget

from designer.formats.price_list import bill_csv, match_price_list
from designer.gui.dialogs.file_choice import choose_csv_path, choose_file
from designer.gui.document import Document
from designer.gui.physical import jobs
from designer.gui.widgets.building import button, column, row
from designer.gui.widgets.labels import label
from designer.gui.widgets.messages import show_error
from designer.gui.widgets.progress import TaskProgress
from designer.gui.work.tasks import Task
from designer.model.design import Design
from designer.model.errors import InputError
from designer.model.files import write_atomically
from designer.model.units import counted
from designer.present.cost import bill_table
from designer.solver.cost.result import Cost
from designer.solver.link_figures import LINK_HEADINGS, LINK_NOTE
from designer.solver.power.rollup import ROLLUP_HEADINGS, ROLLUP_NOTE

_Index = QModelIndex | QPersistentModelIndex
_TOP = QModelIndex()
_CABLE_HEADINGS = (
    *("Cable", "Type", "From", "Port", "Rack", "Unit", "To", "Port", "Rack", "Unit"),
    *("Medium", "Length m", "Length is", "Margin dB"),
)


class _Rows(QAbstractTableModel):
    def __init__(self, headings: Sequence[str], right: Sequence[int]) -> None:
        super().__init__()
        self._headings, self._right = headings, right
        self.rows: Sequence[Sequence[object]] = ()

    def show(self, rows: Sequence[Sequence[object]]) -> None:
        self.beginResetModel()
        self.rows = rows
        self.endResetModel()

    def rowCount(self, parent: _Index = _TOP) -> int:
        return len(self.rows)

    def columnCount(self, parent: _Index = _TOP) -> int:
        return len(self._headings)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        is_heading = (
            orientation == Qt.Orientation.Horizontal and role == Qt.ItemDataRole.DisplayRole
        )
        return self._headings[section] if is_heading else None

    def data(self, index: _Index, role: int = 0) -> Any:
        if role == Qt.ItemDataRole.TextAlignmentRole and index.column() in self._right:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        value = self.rows[index.row()][index.column()]
        if role != Qt.ItemDataRole.DisplayRole or value is None:
            return None
        return f"{value:g}" if isinstance(value, float) else str(value)


class _Sheet(QDialog):
    def __init__(
        self,
        parent: QWidget,
        document: Document,
        title: str,
        headings: Sequence[str],
        right: Sequence[int],
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._document, self._task = document, Task(self)
        self.model, self.table = _Rows(headings, right), QTableView()
        self.table.setModel(self.model)
        self.table.verticalHeader().hide()
        self.table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.table.setWordWrap(False)
        self.table.horizontalHeader().setStretchLastSection(True)
        self.table.horizontalHeader().setResizeContentsPrecision(100)
        self.summary = label(role="muted", wrap=True)
        self.buttons = row(None, button("Close", self.close))
        self.setLayout(
            column(self.table, self.summary, TaskProgress(self._task), self.buttons, margin=12)
        )
        self.resize(1060, 600)
        document.destroyed.connect(self.deleteLater)

    def _fill(self, rows: Sequence[Sequence[object]], summary: str) -> None:
        self.model.show(rows)
        self.table.resizeColumnsToContents()
        self.summary.setText(summary)


class BillDialog(_Sheet):
    def __init__(self, parent: QWidget, document: Document) -> None:
        super().__init__(parent, document, "Bill of Materials", bill_table(()).headings, (3, 4, 5))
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
            self._fill(bill_table(cost.items).text_rows, "\n".join(cost.explanation))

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
        super().__init__(parent, document, "Cable Schedule", _CABLE_HEADINGS, (3, 5, 7, 9, 11, 13))
        self._writing = Task(self)
        self.export_button = button("Export CSV…", self._export)
        self.buttons.insertWidget(0, TaskProgress(self._writing))
        self.buttons.insertWidget(0, self.export_button)
        self._task.finished.connect(self._show_cables)
        self._writing.finished.connect(self._say_written)
        document.fabric_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        self._task.start(jobs.first_cables, self._document.design)

    def _show_cables(self, found: tuple[jobs.Rows, int]) -> None:
        rows, count = found
        shown = f"; the first {len(rows):,} are shown, and the export has all" * (len(rows) < count)
        self._fill(
            rows, f"{counted(count, 'cable')}{shown}. Each leg of a breakout has its own line."
        )

    def _export(self) -> None:
        if (path := choose_csv_path(self, "Export", "cables.csv")) is not None:
            self._writing.start(jobs.write_cables, self._document.design, path)

    def _say_written(self, path: Path) -> None:
        self._document.notices.tell(f"Wrote {path.name}.")


class _WorkedSheet(_Sheet):
    """A table whose rows a job works out anew after each edit."""

    def follow(self, job: Callable[[Design], jobs.Rows], note: str) -> None:
        self._job, self._note = job, note
        self._task.finished.connect(self._show_rows)
        self._document.fabric_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        self._task.start(self._job, self._document.design)

    def _show_rows(self, rows: jobs.Rows) -> None:
        self._fill(rows, self._note)


class LinksDialog(_WorkedSheet):
    def __init__(self, parent: QWidget, document: Document) -> None:
        figures = range(3, len(LINK_HEADINGS) - 1)
        super().__init__(parent, document, "Link Power and Cost", LINK_HEADINGS, figures)
        self.follow(jobs.link_rows, LINK_NOTE)


class PowerDialog(_WorkedSheet):
    def __init__(self, parent: QWidget, document: Document) -> None:
        figures = range(2, len(ROLLUP_HEADINGS))
        super().__init__(parent, document, "Power Roll-up", ROLLUP_HEADINGS, figures)
        self.follow(jobs.power_rows, ROLLUP_NOTE)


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
