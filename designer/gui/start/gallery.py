"""Every template as a card with a picture, under its vendor."""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import get_args

from PySide6.QtCore import QPoint, QRect, QRectF, QSize, Qt, QTimer, Signal
from PySide6.QtGui import (
    QColor,
    QFontMetrics,
    QHideEvent,
    QImage,
    QKeyEvent,
    QPainter,
    QPainterPath,
    QPen,
    QPixmap,
    QPixmapCache,
    QResizeEvent,
    QShowEvent,
)
from PySide6.QtWidgets import (
    QListWidget,
    QListWidgetItem,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
)

from designer.drawing.shapes import Drawing
from designer.gui.settings import cache_folder
from designer.gui.theme import current_theme, themes
from designer.gui.widgets.building import ENTER_KEYS, Index, matches
from designer.gui.widgets.labels import plain_tooltip
from designer.gui.widgets.painter import paint_fitted
from designer.gui.work.preview_jobs import thumbnails
from designer.gui.work.tasks import Task
from designer.model.quantities import bandwidth, dollars, watts
from designer.model.units import counted
from designer.topologies.parameters import Category, Headline, Template
from designer.topologies.registry import templates
from designer.version import __version__

_CARD_WIDTH_PX = 236
_PICTURE_PX = QSize(440, 232)
_PICTURE_HEIGHT_PX = 116
_GAP_PX = 6
_TEXT_LINES = 5
# Vendors with fewer templates share a heading, so that their lines of cards are full.
_MIN_SECTION = 3
_GENERATORS, _EXAMPLES = "Any hardware", "Examples and projections"


def opens_a_dialog(template: Template) -> bool:
    """A system opens as it is sold, and is resized in its recipe."""
    return bool(template.parameters) and not template.is_system


def _sections(every: list[Template]) -> dict[str, list[Template]]:
    """Return the templates under each heading, from servers up to clusters."""
    sizes = Counter(own.vendor for own in every if own.vendor)
    few = ", ".join(vendor for vendor, size in sizes.items() if size < _MIN_SECTION)
    vendors = [vendor for vendor, size in sizes.most_common() if size >= _MIN_SECTION]
    sections: dict[str, list[Template]] = {
        heading: [] for heading in (*vendors, few, _GENERATORS, _EXAMPLES)
    }
    for own in sorted(every, key=lambda own: get_args(Category).index(own.category)):
        heading = own.vendor if own.vendor in vendors else few if own.vendor else _GENERATORS
        sections[_EXAMPLES if own.category == "Example" else heading].append(own)
    return sections


def _figures(headline: Headline) -> str:
    cost = (
        f"{watts(headline.wall_w, estimated=True)} · {dollars(headline.capex_usd, estimated=True)}"
    )
    return (
        f"{counted(headline.gpus, 'GPU')} · {bandwidth(headline.bisection_GBps)} bisection\n{cost}"
    )


class _Card(QStyledItemDelegate):
    def __init__(self, gallery: "Gallery") -> None:
        super().__init__(gallery)
        self._gallery = gallery

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        room = self._gallery.viewport().width() - 12
        line_px = self._gallery.fontMetrics().lineSpacing()
        if isinstance(self._gallery.rows[index.row()], str):
            return QSize(room, 2 * line_px + _GAP_PX)  # As wide as the view, it starts a new line.
        height = _PICTURE_HEIGHT_PX + _TEXT_LINES * line_px + 2 * _GAP_PX + 24
        return QSize(room // max(1, room // _CARD_WIDTH_PX), height)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        theme, template = current_theme(), self._gallery.rows[index.row()]
        card = option.rect.adjusted(_GAP_PX, _GAP_PX, -_GAP_PX, -_GAP_PX)
        if isinstance(template, str):
            self._paint_heading(painter, card.adjusted(2, 0, 0, _GAP_PX), template)
            return
        is_lit = option.state & (QStyle.StateFlag.State_MouseOver | QStyle.StateFlag.State_HasFocus)
        edge, ratio = theme.accent if is_lit else theme.border, painter.device().devicePixelRatioF()
        has_picture = template.name in self._gallery.pictures
        key = str((template.name, has_picture, theme.name, edge, card.size().toTuple(), ratio))
        if not QPixmapCache.find(key, pixmap := QPixmap()):
            pixmap = QPixmap(card.size() * ratio)
            pixmap.setDevicePixelRatio(ratio)
            pixmap.fill(Qt.GlobalColor.transparent)
            with QPainter(pixmap) as own:
                self._paint_card(own, QRect(QPoint(), card.size()), template, edge)
            QPixmapCache.insert(key, pixmap)
        painter.drawPixmap(card.topLeft(), pixmap)

    def _paint_card(self, painter: QPainter, card: QRect, template: Template, edge: str) -> None:
        outline = QPainterPath()
        outline.addRoundedRect(QRectF(card).adjusted(0.5, 0.5, -0.5, -0.5), 8, 8)
        painter.setRenderHints(
            QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
        )
        painter.fillPath(outline, QColor(current_theme().surface))
        painter.setClipPath(outline)
        self._paint_picture(painter, QRect(0, 0, card.width(), _PICTURE_HEIGHT_PX), template)
        self._paint_text(painter, card.adjusted(10, _PICTURE_HEIGHT_PX + 7, -10, -6), template)
        painter.setClipping(False)
        painter.strokePath(outline, QPen(QColor(edge)))

    def _paint_heading(self, painter: QPainter, area: QRect, heading: str) -> None:
        font = self._gallery.font()
        font.setBold(True)
        painter.save()
        painter.setFont(font)
        painter.setPen(QColor(current_theme().text))
        painter.drawText(area, Qt.AlignmentFlag.AlignBottom, heading)
        painter.restore()

    def _paint_picture(self, painter: QPainter, area: QRect, template: Template) -> None:
        painter.fillRect(area, QColor(current_theme().background))
        if (image := self._gallery.pictures.get(template.name)) is not None:
            target = QRect(area.topLeft(), image.size() / 2)
            target.moveCenter(area.center())
            painter.drawImage(target, image)

    def _paint_text(self, painter: QPainter, area: QRect, template: Template) -> None:
        theme, font = current_theme(), self._gallery.font()
        line_px = self._gallery.fontMetrics().lineSpacing()
        painter.setFont(font)
        painter.setPen(QColor(theme.muted))
        below = area.adjusted(0, line_px + 3, 0, 0)
        summary = _two_lines(template.summary, painter.fontMetrics(), area.width())
        painter.drawText(below, Qt.AlignmentFlag.AlignLeft, summary)  # Without flags, it wraps.
        painter.setPen(QColor(theme.text))
        if template.headline:
            painter.drawText(area, Qt.AlignmentFlag.AlignBottom, _figures(template.headline))
        font.setBold(True)
        painter.setFont(font)
        title = f"{template.title}…" if opens_a_dialog(template) else template.title
        painter.drawText(
            area, painter.fontMetrics().elidedText(title, Qt.TextElideMode.ElideRight, area.width())
        )


def _two_lines(text: str, metrics: QFontMetrics, width: int) -> str:
    words = text.split()
    fitting = len(words)
    while fitting > 1 and metrics.horizontalAdvance(" ".join(words[:fitting])) > width:
        fitting -= 1
    rest = metrics.elidedText(" ".join(words[fitting:]), Qt.TextElideMode.ElideRight, width)
    return f"{' '.join(words[:fitting])}\n{rest}"


class Gallery(QListWidget):
    """Pictures are drawn in a worker the first time, and kept in the user's cache."""

    chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.templates = templates()
        self._sections = _sections(self.templates)
        self.rows: list[str | Template] = []
        """A heading or a template, for each item."""
        self.pictures: dict[str, QImage] = {}
        self.setAccessibleName("Templates")
        self.setProperty("role", "gallery")
        self.setViewMode(QListWidget.ViewMode.IconMode)
        self.setMovement(QListWidget.Movement.Static)
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setMouseTracking(True)
        self.setItemDelegate(_Card(self))
        for heading, members in self._sections.items():
            self.rows += (heading, *members)
            QListWidgetItem(heading, self).setFlags(Qt.ItemFlag.NoItemFlags)
            for own in members:
                QListWidgetItem(own.title, self).setToolTip(plain_tooltip(own.summary))
        self.itemClicked.connect(lambda item: self._choose(self.row(item)))
        self.task = Task(self)
        self.task.partial.connect(self._take_drawing)
        themes().changed.connect(self._redraw)

    def show_only(self, category: str | None, query: str) -> None:
        shown = {
            own.name
            for own in self.templates
            if category in (None, own.category)
            and matches(query, f"{own.name} {own.vendor} {own.title} {own.summary}")
        }
        cards = {}
        for number, row in enumerate(self.rows):
            members = self._sections[row] if isinstance(row, str) else [row]
            self.setRowHidden(number, not any(own.name in shown for own in members))
            if isinstance(row, Template) and row.name in shown:
                cards[row.name] = number
        self.setCurrentRow(cards.get(query.strip(), min(cards.values(), default=-1)))

    def choose_current(self) -> None:
        self._choose(self.currentRow())

    def _choose(self, row: int) -> None:
        if row >= 0 and isinstance(self.rows[row], Template):
            self.chosen.emit(self.rows[row])

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER_KEYS:
            self.choose_current()
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.scheduleDelayedItemsLayout()
        self.verticalScrollBar().setSingleStep(24)
        super().resizeEvent(event)

    def _file(self, name: str) -> Path:
        return cache_folder() / "thumbnails" / f"{name}-{current_theme().name}-{__version__}.png"

    def _redraw(self) -> None:
        self.pictures.clear()
        self.load_pictures()

    def load_pictures(self) -> None:
        if not self.isVisible():
            return
        for name in (t.name for t in self.templates if t.name not in self.pictures):
            if not (image := QImage(self._file(name))).isNull():
                self.pictures[name] = image
        self.viewport().update()
        # The largest take seconds to build, so they are drawn last.
        by_size = sorted(self.templates, key=lambda t: t.headline.gpus if t.headline else 0)
        if missing := [t.name for t in by_size if t.name not in self.pictures]:
            self.task.start(thumbnails, missing, current_theme().name)
        else:
            self.task.cancel()

    def showEvent(self, event: QShowEvent) -> None:
        # Later, since a window that was given a file leaves this page at once.
        QTimer.singleShot(50, self, self.load_pictures)

    def hideEvent(self, event: QHideEvent) -> None:
        self.task.cancel()

    def _take_drawing(self, named: tuple[str, Drawing]) -> None:
        name, drawing = named
        image = self.pictures[name] = QImage(_PICTURE_PX, QImage.Format.Format_RGB32)
        with QPainter(image) as painter:
            paint_fitted(painter, drawing, image.size())
        with suppress(OSError):  # Without a cache they are only drawn again.
            self._file(name).parent.mkdir(parents=True, exist_ok=True)
            image.save(str(self._file(name)))
        self.viewport().update()
