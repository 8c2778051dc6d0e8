"""Tables with a column for each design, as one sheet under one row of headings."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QPoint, QRect, QSize, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QContextMenuEvent,
    QFont,
    QFontInfo,
    QFontMetrics,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QResizeEvent,
)
from PySide6.QtWidgets import (
    QApplication,
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from designer.gui.theme import current_theme, icon
from designer.gui.widgets.building import Index
from designer.gui.widgets.labels import fitted_apart, plain_tooltip
from designer.metrics.changes import FLAG
from designer.model.quantities import Cell
from designer.present.document import Table
from designer.report.scorecard import SAME, RangedCell

_PAD_PX = 8
_Role = Qt.ItemDataRole


_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_MIN_COLUMN_PX, _MAX_COLUMN_PX = 124, 340
_MAX_TITLES_SHARE = 0.36
_MENU_PX, _STRIPE_PX = 24, 3
_NOTE_SCALE = 0.9
_SHORT_FLAG = "uncertain"
# Words leave the ends of wrapped lines empty.
_WRAPPED_SHARE = 0.8


@dataclass(frozen=True)
class ColumnHeading:
    name: str
    about: str
    """What it is: the baseline, a snapshot, or what sets it apart."""
    tip: str
    is_in_front: bool


class _Sheet(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.headings: Sequence[ColumnHeading] = ()
        self.lines: list[list[Cell]] = []
        """A title and a cell for each design, or only the title of the lines that follow."""

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.lines)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self.headings)

    def cell(self, index: Index) -> Cell | None:
        cells = self.lines[index.row()][1:]
        return cells[index.column()] if cells else None

    def data(self, index: Index, role: int = _Role.DisplayRole) -> Any:
        if (cell := self.cell(index)) is None:
            return None
        if role == _Role.ToolTipRole:
            ends = cell.range_text if isinstance(cell, RangedCell) else ""
            lines = (str(cell), cell.note, ends and f"Its range: {ends}")
            return plain_tooltip("\n".join(filter(None, lines)))
        return _spelt_out(cell) if role == _Role.DisplayRole else None

    def headerData(self, section: int, side: Qt.Orientation, role: int = _Role.DisplayRole) -> Any:
        if side == Qt.Orientation.Horizontal:
            text, tip = self.headings[section].name, self.headings[section].tip
        else:
            text = tip = self.lines[section][0].text
        texts: dict[int, str] = {_Role.DisplayRole: text, _Role.ToolTipRole: plain_tooltip(tip)}
        return texts.get(role)


def _spelt_out(cell: Cell) -> str:
    return f"{cell} ({cell.note})" if cell.note else str(cell)


def _font(base: QFont, is_bold: bool = False, scale: float = 1.0) -> QFont:
    font = QFont(base)
    font.setWeight(QFont.Weight.DemiBold if is_bold else QFont.Weight.Normal)
    font.setPointSizeF(QFontInfo(base).pointSizeF() * scale)
    return font


def _write(painter: QPainter, area: QRect, text: str, colour: str, font: QFont) -> None:
    painter.setFont(font)
    painter.setPen(QColor(colour))
    shown = QFontMetrics(font).elidedText(text, Qt.TextElideMode.ElideRight, area.width())
    painter.drawText(area, _LEFT, shown)


def _paint_line(painter: QPainter, area: QRect, fill: str) -> None:
    painter.fillRect(area, QColor(fill))
    painter.setPen(QColor(current_theme().hover))
    painter.drawLine(area.bottomLeft(), area.bottomRight())


class _Designs(QHeaderView):
    """Each design's name, in the colour of its curves, with the arrow of its menu."""

    picked = Signal(int)
    menu_wanted = Signal(int, QPoint)

    def __init__(self, sheet: _Sheet) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self._sheet = sheet
        self.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self._names: list[str] = []
        self._name_lines = 1
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def sizeHint(self) -> QSize:
        return QSize(0, (1 + self._name_lines) * self.fontMetrics().height() + 2 * _PAD_PX)

    def fit(self, width: int) -> None:
        """Give each column this width, and the names a second line if one needs it."""
        metrics, room = QFontMetrics(_font(self.font(), is_bold=True)), width - _PAD_PX - _MENU_PX
        names = [own.name for own in self._sheet.headings]
        self._name_lines = 1 + any(metrics.horizontalAdvance(name) > room for name in names)
        wrapped = round(2 * room * _WRAPPED_SHARE)
        self._names = fitted_apart(names, metrics, wrapped) if self._name_lines > 1 else names
        self.setDefaultSectionSize(width)

    def paintSection(self, painter: QPainter, rect: QRect, section: int) -> None:
        theme, headings = current_theme(), self._sheet.headings
        heading, line = headings[section], self.fontMetrics().height()
        painter.fillRect(rect, QColor(theme.selected if heading.is_in_front else theme.surface))
        stripe = QRect(rect.x(), rect.bottom() + 1 - _STRIPE_PX, rect.width() - 2, _STRIPE_PX)
        painter.fillRect(stripe, QColor(theme.series[section]))
        area = QRect(rect.x() + _PAD_PX, rect.y() + 6, rect.width() - _PAD_PX - _MENU_PX, line)
        painter.setFont(_font(self.font(), is_bold=True))
        painter.setPen(QColor(theme.text))
        tall = area.adjusted(0, 0, 0, (self._name_lines - 1) * line)
        painter.drawText(tall, Qt.TextFlag.TextWordWrap, self._names[section])
        below = area.adjusted(0, tall.height(), _MENU_PX - 2, tall.height())
        _write(painter, below, heading.about, theme.muted, _font(self.font(), scale=_NOTE_SCALE))
        icon("expanded").paint(painter, QRect(rect.right() - _MENU_PX + 4, area.y(), 14, line))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        x = round(event.position().x())
        if (section := self.logicalIndexAt(x)) < 0:
            return
        left = self.sectionViewportPosition(section)
        is_on_arrow = x > left + self.sectionSize(section) - _MENU_PX
        if is_on_arrow or event.button() == Qt.MouseButton.RightButton:
            self.menu_wanted.emit(section, self.mapToGlobal(QPoint(x, self.height())))
        else:
            self.picked.emit(section)


class _Titles(QHeaderView):
    """The names of the lines, which stay in sight while the designs scroll sideways."""

    def __init__(self, sheet: _Sheet) -> None:
        super().__init__(Qt.Orientation.Vertical)
        self._sheet = sheet
        self.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.setMinimumSectionSize(1)

    def paintSection(self, painter: QPainter, rect: QRect, section: int) -> None:
        theme, (title, *cells) = current_theme(), self._sheet.lines[section]
        _paint_line(painter, rect, theme.surface if cells else theme.background)
        if cells:
            area = rect.adjusted(_PAD_PX, 0, 0, 0)
            mode = Qt.TextElideMode.ElideMiddle
            text = self.fontMetrics().elidedText(title.text, mode, area.width())
            _write(painter, area, text, theme.text, self.font())
        else:
            _write_group(painter, rect, 0, title.text, self.font())


def _write_group(painter: QPainter, line: QRect, left: int, text: str, font: QFont) -> None:
    """The titles and the cells each paint their part of it, so that it runs across both."""
    area = QRect(left + _PAD_PX, line.y(), 2000, line.height())
    _write(painter, area, text, current_theme().text, _font(font, is_bold=True))


class _Cells(QStyledItemDelegate):
    def __init__(self, sheet: _Sheet, table: QTableView) -> None:
        super().__init__(table)
        self._sheet, self._table = sheet, table
        self.notes_at_px = 0
        """Where a note starts that is beside its value, so that the notes line up."""

    def is_beside(self, cell: Cell, width: int) -> bool:
        value = self._table.fontMetrics().horizontalAdvance(str(cell))
        return cell.note in ("", SAME) or value + self._note_px(cell) + 3 * _PAD_PX <= width

    def _note_font(self, cell: Cell) -> QFont:
        font = _font(self._table.font(), cell.tone in ("good", "error"), _NOTE_SCALE)
        font.setItalic(cell.tone == "muted")
        return font

    def _note_px(self, cell: Cell) -> int:
        return QFontMetrics(self._note_font(cell)).horizontalAdvance(cell.note) + 2

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        theme, cell, rect = current_theme(), self._sheet.cell(index), option.rect
        font = self._table.font()
        painter.save()
        painter.setClipRect(rect)
        if cell is None:
            _paint_line(painter, rect, theme.background)
            title, left = self._sheet.lines[index.row()][0].text, self._table.verticalHeader()
            _write_group(painter, rect, -left.width(), title, font)
        else:
            is_selected = option.state & QStyle.StateFlag.State_Selected
            _paint_line(painter, rect, theme.selected if is_selected else theme.surface)
            self._paint_cell(painter, rect, cell, font)
        painter.restore()

    def _paint_cell(self, painter: QPainter, rect: QRect, cell: Cell, font: QFont) -> None:
        theme, area = current_theme(), rect.adjusted(_PAD_PX, 0, 0, 0)
        tone = None if cell.tone == "plain" else getattr(theme, cell.tone)
        ink, note_ink = theme.text if cell.note else tone or theme.text, tone or theme.muted
        if self._table.property("stale"):
            ink = note_ink = theme.faint
        elif cell.note == SAME:
            note_ink = theme.faint
        note, latest = cell.note, area.width() - self._note_px(cell) - _PAD_PX
        if self.is_beside(cell, rect.width()):
            after = QFontMetrics(font).horizontalAdvance(str(cell)) + _PAD_PX
            note_area = area.adjusted(max(after, min(self.notes_at_px, latest)), 0, 0, 0)
            note = "" if note == SAME and after > latest + _PAD_PX else note
        else:
            half = area.height() // 2
            area, note_area = area.adjusted(0, 3, 0, -half), area.adjusted(0, half, 0, -3)
            note = note.replace(FLAG, _SHORT_FLAG) if latest < 0 else note
        _write(painter, area, str(cell), ink, font)
        _write(painter, note_area, note, note_ink, self._note_font(cell))


class ComparisonTable(QTableView):
    """Its cells can be copied, with their headings, into a spreadsheet."""

    def __init__(self) -> None:
        super().__init__()
        self.sheet = _Sheet()
        self.sheet.setParent(self)
        self.designs, self._titles = _Designs(self.sheet), _Titles(self.sheet)
        self._cells = _Cells(self.sheet, self)
        self.setAccessibleName("Comparison")
        self.setHorizontalHeader(self.designs)
        self.setVerticalHeader(self._titles)
        self.setModel(self.sheet)
        self.setItemDelegate(self._cells)
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setCornerButtonEnabled(False)
        self.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)

    def show_tables(
        self, headings: Sequence[ColumnHeading], tables: Sequence[Table], is_stale: bool
    ) -> None:
        """Show tables one under another, each below its first heading."""
        lines: list[list[Cell]] = []
        for table in tables:
            lines += [[Cell(table.headings[0])]] if table.headings[0] and table.rows else []
            lines += table.shown_rows
        self.setProperty("stale", is_stale)
        was_empty = not self.sheet.lines
        if (headings, lines) != (self.sheet.headings, self.sheet.lines):
            self.sheet.beginResetModel()
            self.sheet.headings, self.sheet.lines = headings, lines
            self.sheet.endResetModel()
        self._fit()
        for place, heading in enumerate(headings):
            if heading.is_in_front and was_empty:
                end = self.designs.sectionPosition(place) + self.designs.sectionSize(place)
                self.horizontalScrollBar().setValue(end - self.viewport().width())
        for part in (self, self.designs, self._titles):
            part.viewport().update()

    def _fit(self) -> None:
        metrics, columns = self.fontMetrics(), len(self.sheet.headings)
        lines = [line for line in self.sheet.lines if len(line) > 1]
        room = self.contentsRect().width() - self.verticalScrollBar().sizeHint().width()
        widest = max((metrics.horizontalAdvance(line[0].text) for line in lines), default=0)
        titles = min(max(widest + 2 * _PAD_PX, room // 4), round(room * _MAX_TITLES_SHARE))
        titles = min(titles, max(room - columns * _MIN_COLUMN_PX, room // 4))
        width = min(max((room - titles) // max(columns, 1), _MIN_COLUMN_PX), _MAX_COLUMN_PX)
        self._titles.setFixedWidth(titles)
        self.designs.fit(width)
        self._cells.notes_at_px = metrics.horizontalAdvance("≈ 8,888 PFLOP/s ")
        for place, (_, *cells) in enumerate(self.sheet.lines):
            is_tall = not all(self._cells.is_beside(cell, width) for cell in cells)
            self.setRowHeight(place, (1 + is_tall) * metrics.height() + _PAD_PX)
        self.updateGeometries()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        super().scrollContentsBy(dx, dy)
        self.viewport().update()  # The titles of groups do not move sideways.

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if (section := self.currentIndex().column()) >= 0:
            self.designs.menu_wanted.emit(section, event.globalPos())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not event.matches(QKeySequence.StandardKey.Copy):
            super().keyPressEvent(event)
            return
        chosen = sorted({index.row() for index in self.selectedIndexes()})
        text = io.StringIO()
        writer = csv.writer(text, "excel-tab", lineterminator="\n")
        writer.writerow(["", *(own.name for own in self.sheet.headings)])
        writer.writerows(map(_spelt_out, self.sheet.lines[row]) for row in chosen)
        QApplication.clipboard().setText(text.getvalue())
