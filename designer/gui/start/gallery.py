"""Every template as a card with a picture."""

from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QRect, QRectF, QSize, Qt, QTimer, Signal
from PySide6.QtGui import (
    QColor,
    QFontMetrics,
    QHideEvent,
    QImage,
    QKeyEvent,
    QPainter,
    QPainterPath,
    QPen,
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
from designer.topologies.parameters import Template
from designer.topologies.registry import templates
from designer.version import __version__

_CARD_PX = QSize(236, 200)
_PICTURE_PX = QSize(440, 232)
_PICTURE_HEIGHT_PX = 116
_GAP_PX = 6


class _Card(QStyledItemDelegate):
    def __init__(self, gallery: "Gallery") -> None:
        super().__init__(gallery)
        self._gallery = gallery

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return self._gallery.gridSize()

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        theme, template = current_theme(), self._gallery.templates[index.row()]
        card = option.rect.adjusted(_GAP_PX, _GAP_PX, -_GAP_PX, -_GAP_PX)
        outline = QPainterPath()
        outline.addRoundedRect(QRectF(card).adjusted(0.5, 0.5, -0.5, -0.5), 8, 8)
        painter.save()
        painter.setRenderHints(
            QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
        )
        painter.fillPath(outline, QColor(theme.surface))
        painter.setClipPath(outline)
        self._paint_picture(
            painter, QRect(card.topLeft(), QSize(card.width(), _PICTURE_HEIGHT_PX)), template
        )
        self._paint_text(painter, card.adjusted(10, _PICTURE_HEIGHT_PX + 7, -10, -6), template)
        painter.setClipping(False)
        is_lit = option.state & (QStyle.StateFlag.State_MouseOver | QStyle.StateFlag.State_HasFocus)
        painter.strokePath(outline, QPen(QColor(theme.accent if is_lit else theme.border)))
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
        font.setBold(True)
        painter.setFont(font)
        painter.setPen(QColor(theme.text))
        title = f"{template.title}…" if template.parameters else template.title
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
        self.pictures: dict[str, QImage] = {}
        self.setAccessibleName("Templates")
        self.setProperty("role", "gallery")
        self.setViewMode(QListWidget.ViewMode.IconMode)
        self.setMovement(QListWidget.Movement.Static)
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setGridSize(_CARD_PX)
        self.setMouseTracking(True)
        self.setItemDelegate(_Card(self))
        for template in self.templates:
            QListWidgetItem(template.title, self).setToolTip(plain_tooltip(template.summary))
        self.itemClicked.connect(lambda item: self.chosen.emit(self.templates[self.row(item)]))
        self.task = Task(self)
        self.task.partial.connect(self._take_drawing)
        themes().changed.connect(self._redraw)

    def show_only(self, category: str | None, query: str) -> None:
        shown = [
            number
            for number, t in enumerate(self.templates)
            if category in (None, t.category) and matches(query, f"{t.name} {t.title} {t.summary}")
        ]
        for number in range(self.count()):
            self.setRowHidden(number, number not in shown)
        self.setCurrentRow(shown[0] if shown else -1)

    def choose_current(self) -> None:
        if self.currentRow() >= 0:
            self.chosen.emit(self.templates[self.currentRow()])

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER_KEYS:
            self.choose_current()
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        room = self.viewport().width() - 12
        height = _PICTURE_HEIGHT_PX + 3 * self.fontMetrics().lineSpacing() + 2 * _GAP_PX + 20
        self.setGridSize(QSize(room // max(1, room // _CARD_PX.width()), height))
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
        if missing := [t.name for t in self.templates if t.name not in self.pictures]:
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
