"""The fabric diagram, which follows the design, with a switch for each network and plane."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QPoint, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QCheckBox, QMenu, QPushButton

from designer.drawing.diagram.panels import Diagram, fabric_diagram
from designer.drawing.shapes import Drawing
from designer.drawing.sheet import WiredSheet
from designer.gui.canvas.commands.exporting import Picture, export_commands
from designer.gui.document import Document
from designer.gui.panels.base import DocumentPanel
from designer.gui.theme import current_theme
from designer.gui.widgets.building import clear_layout, column, row
from designer.gui.widgets.commands import Actions, Menu
from designer.gui.widgets.painter import paint_shapes
from designer.gui.widgets.progress import TaskProgress
from designer.gui.widgets.viewport import ZOOMING, Camera, Viewport
from designer.gui.work.tasks import Task

_MAX_ZOOM, _STALE_VEIL = 1.4, 170


class SheetViewport(Viewport):
    """Shows a sheet as a page: as wide as the view, and scrolled by the wheel if it is taller."""

    def __init__(self) -> None:
        super().__init__()
        self.sheet, self.is_stale = WiredSheet(), False
        self.drawing: Drawing = self.sheet.drawing()
        self._top_px = 0.0
        self.setAccessibleName("Fabric diagram")

    def show_sheet(self, sheet: WiredSheet) -> None:
        self.sheet, self.drawing = sheet, sheet.drawing(current_theme().surface)
        self.is_stale = False
        self._scroll_by(0)

    def fitted_camera(self) -> Camera:
        width, height = max(self.drawing.width, 1), max(self.drawing.height, 1)
        zoom = min(self.width() / width, _MAX_ZOOM)
        # A page that nearly fits is better seen whole.
        if height * zoom * 0.85 < self.height():
            zoom = min(zoom, self.height() / height)
        return Camera(
            (self.width() - width * zoom) / 2, self._on_the_page(self._top_px, zoom), zoom
        )

    def fit(self) -> None:
        self._top_px = 0.0
        super().fit()

    def tooltip_at(self, point: QPoint) -> str:
        box = self.sheet.box_at(*self.camera.to_scene(point))
        return box.tip if box else ""

    def on_press(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.start_pan(event.position())

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() or event.angleDelta().x():
            super().wheelEvent(event)
        else:
            self._scroll_by(event.pixelDelta().y() or event.angleDelta().y())

    def _scroll_by(self, dy: float) -> None:
        camera = self.camera
        self._top_px = self._on_the_page(camera.y + dy, camera.zoom)
        self.look(self.own_camera and replace(camera, y=self._top_px))

    def _on_the_page(self, top_px: float, zoom: float) -> float:
        return min(max(top_px, self.height() - self.drawing.height * zoom), 0)

    def paintEvent(self, event: QPaintEvent) -> None:
        palette, camera = current_theme(), self.camera
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(palette.surface))
            painter.setTransform(camera.transform)
            paint_shapes(painter, self.drawing.shapes)
            painter.resetTransform()
            if (share := self.height() / max(self.drawing.height * camera.zoom, 1)) < 0.99:
                thumb = QRectF(self.width() - 6, -camera.y * share, 4, self.height() * share)
                painter.fillRect(thumb, QColor(palette.border))
            if self.is_stale:
                veil = QColor(palette.surface)
                veil.setAlpha(_STALE_VEIL)
                painter.fillRect(self.rect(), veil)


class DiagramView(DocumentPanel):
    def __init__(self, document: Document) -> None:
        super().__init__(document, document.fabric_changed)
        self.hidden: set[str | tuple[str, int]] = set()
        self.viewport, self.task = SheetViewport(), Task(self)
        self.networks: dict[str, QCheckBox] = {}
        self._boxes, self._planes = row(spacing=10), QMenu(self)
        self.planes_button = QPushButton("Planes")
        self.planes_button.setMenu(self._planes)
        self.planes_button.hide()
        self.commands = Actions(self.viewport, self, COMMANDS)
        export = self.commands.menu_button(Menu("Export", _EXPORTS), self)
        bar = row(self._boxes, None, self.planes_button, export, margin=6)
        self.setLayout(
            column(bar, TaskProgress(self.task), self.viewport, spacing=0, tall=self.viewport)
        )
        self.setFocusProxy(self.viewport)
        self.task.finished.connect(self._show)

    def refresh(self) -> None:
        options = current_theme(), frozenset(self.hidden)
        self.viewport.is_stale = True
        self.viewport.update()
        self.task.start_on(self.document.fabric, fabric_diagram, *options)
        self.commands.refresh()

    def _show(self, diagram: Diagram) -> None:
        self.viewport.show_sheet(diagram.sheet)
        names = [panel.name for panel in diagram.panels]
        if names != list(self.networks):
            clear_layout(self._boxes)
            self.networks = {name: self._add_check_box(name) for name in names}
        self._planes.clear()
        for panel in diagram.panels:
            for plane in range(panel.planes):
                action = self._planes.addAction(f"{panel.name.capitalize()} plane {plane}")
                action.setCheckable(True)
                action.setChecked((panel.name, plane) not in self.hidden)
                action.toggled.connect(partial(self._set_shown, (panel.name, plane)))
        self.planes_button.setVisible(not self._planes.isEmpty())
        self.commands.refresh()

    def _add_check_box(self, name: str) -> QCheckBox:
        box = QCheckBox(name.capitalize())
        box.setChecked(name not in self.hidden)
        box.toggled.connect(partial(self._set_shown, name))
        self._boxes.addWidget(box)
        return box

    def _set_shown(self, what: str | tuple[str, int], is_shown: bool) -> None:
        (self.hidden.discard if is_shown else self.hidden.add)(what)
        self.refresh_soon()


def _picture(view: DiagramView) -> Picture | None:
    """Return what is on show, unless it is from before the last edit."""
    shown = view.viewport
    picture = Picture(view, view.document, "diagram", lambda: shown.drawing, lambda: shown.sheet)
    return None if shown.is_stale else picture


def _viewport(view: DiagramView) -> Viewport:
    return view.viewport


_EXPORTS = [command.on(_picture) for command in export_commands("Diagram")]
COMMANDS: tuple[Menu[DiagramView], ...] = (
    Menu("File", _EXPORTS),
    Menu("View", [command.on(_viewport) for command in ZOOMING]),
)
