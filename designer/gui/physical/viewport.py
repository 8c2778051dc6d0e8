"""Shows a physical scene, and lets the user pick and drag in it."""

from dataclasses import dataclass

from PySide6.QtCore import QMargins, QPoint, QPointF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QApplication, QSizePolicy

from designer.drawing.legend import legend_drawing
from designer.drawing.physical.scene import Landing, PhysicalScene, box_of
from designer.drawing.shapes import Bounds, Rect, Shape, Text, corner_and_size
from designer.drawing.text_metrics import text_width
from designer.gui.widgets.building import ENTER_KEYS
from designer.gui.widgets.painter import paint_shapes
from designer.gui.widgets.viewport import ARROWS, ZOOM_STEP, Camera, Viewport, framing
from designer.gui.work.background import derive

_ZOOM_KEYS = {
    Qt.Key.Key_Plus: ZOOM_STEP,
    Qt.Key.Key_Equal: ZOOM_STEP,
    Qt.Key.Key_Minus: 1 / ZOOM_STEP,
}
_LEGEND_ROOM = 200


@dataclass
class Drag:
    viewport: "PhysicalViewport"
    scene: PhysicalScene
    thing: int
    start: QPointF
    landing: Landing | None = None

    def move(self, point: QPointF) -> None:
        shift, zoom = point - self.start, self.viewport.camera.zoom
        if self.landing or shift.manhattanLength() >= QApplication.startDragDistance() / 2:
            self.landing = self.scene.landing(self.thing, shift.x() / zoom, shift.y() / zoom)
            self.viewport.update()


class PhysicalViewport(Viewport):
    """It changes nothing itself: it says what was picked, opened or dropped."""

    picked = Signal(object)
    """A thing of the scene, or None."""
    opened = Signal(int)
    landed = Signal(object, str)
    """A Landing, and a key under which consecutive ones make one undo step."""

    def __init__(self) -> None:
        super().__init__()
        self.scene: PhysicalScene | None = None
        self.chosen: int | None = None
        self._interaction: Drag | None = None
        self.empty_text = ""
        self._fitted: tuple[QSize, Camera] | None = None
        """Kept through edits, so that nothing jumps while all is still in sight."""
        self.setAccessibleName("Physical view")
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def show_scene(self, scene: PhysicalScene, is_new: bool) -> None:
        """Show a scene, keeping the camera and the choice unless it is of something new."""
        if is_new or (self.scene and len(self.scene.bounds) != len(scene.bounds)):
            self.chosen = None
        if is_new or (self.scene and self.scene.fabric.netlist is not scene.fabric.netlist):
            self._interaction = None
        self.scene = scene
        if is_new or (self.own_camera is None and not self._shows_all(scene)):
            self.fit()
        self.update()

    def _shows_all(self, scene: PhysicalScene) -> bool:
        left, top, right, bottom = self.visible_area
        lows, highs = scene.bounds[:, :2], scene.bounds[:, 2:]
        return bool((lows >= (left, top)).all() and (highs <= (right, bottom)).all())

    def fit(self) -> None:
        self._fitted = None
        super().fit()

    def fitted_camera(self) -> Camera:
        if self.scene is None:
            return Camera()
        if self._fitted is None or self._fitted[0] != self.size():
            room = self.rect() - QMargins(0, 0, min(_LEGEND_ROOM, self.width() // 4), 0)
            self._fitted = self.size(), framing(self.scene.area, room, max_zoom=1.5)
        return self._fitted[1]

    def position_of(self, thing: int) -> QPoint:
        """Return where the middle of a thing is in the widget."""
        assert self.scene is not None
        return self.camera.to_view(self.scene.bounds[thing].reshape(2, 2).mean(axis=0))

    def _thing_at(self, point: QPoint | QPointF) -> int | None:
        return self.scene.thing_at(*self.camera.to_scene(point)) if self.scene else None

    def _choose(self, thing: int | None) -> None:
        self.chosen = thing
        self.picked.emit(thing)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if (scene := self.scene) is None:
            return
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(scene.palette.background))
            painter.setTransform(self.camera.transform)
            paint_shapes(painter, [*scene.shapes, *self._marks(scene)])
            painter.resetTransform()
            if not len(scene.bounds):
                x, y = self.width() / 2, self.height() / 2
                paint_shapes(
                    painter, [Text(x, y, self.empty_text, scene.palette.muted, 15, "middle")]
                )
            if scene.legend:
                legend = legend_drawing(scene.legend, scene.palette)
                painter.translate(self.width() - legend.width - 10, 10)
                paint_shapes(painter, legend.shapes)

    def _marks(self, scene: PhysicalScene) -> list[Shape]:
        palette, pixel = scene.palette, 1 / self.camera.zoom

        def outline(bounds: Bounds, colour: str, fill: str | None = None) -> Rect:
            opacity = 0.7 if fill else 1
            return Rect(*corner_and_size(bounds), fill, colour, 2.5 * pixel, opacity=opacity)

        marks: list[Shape] = []
        if self.chosen is not None:
            marks.append(outline(box_of(scene.bounds[self.chosen]), palette.accent))
        if self._interaction and (landing := self._interaction.landing):
            colour = palette.accent if landing.edit else palette.error
            x, y = (landing.bounds[0] + landing.bounds[2]) / 2, landing.bounds[1] - 16 * pixel
            width = (text_width(landing.text, 12) + 16) * pixel
            card = x - width / 2, y - 11 * pixel, width, 22 * pixel
            marks += [
                outline(landing.bounds, colour, palette.tint(colour)),
                Rect(*card, palette.surface, colour, pixel, 4 * pixel),
                Text(x, y, landing.text, palette.text, 12 * pixel, "middle"),
            ]
        return marks

    def tooltip_at(self, point: QPoint) -> str:
        scene, thing = self.scene, self._thing_at(point)
        return derive(scene.fabric, scene.describe, thing) if scene and thing is not None else ""

    def on_press(self, event: QMouseEvent) -> None:
        thing = self._thing_at(event.position())
        self._choose(thing)
        if event.button() != Qt.MouseButton.LeftButton:
            return  # A context menu takes the release, which would leave a drag running.
        if thing is None or self.scene is None:
            self.start_pan(event.position())
        else:
            self._interaction = Drag(self, self.scene, thing, event.position())

    def on_move(self, event: QMouseEvent) -> None:
        if self._interaction is not None:
            self._interaction.move(event.position())

    def on_release(self, event: QMouseEvent) -> None:
        ended, self._interaction = self._interaction, None
        landing = ended.landing if ended else None
        if ended and landing and landing.bounds != box_of(ended.scene.bounds[ended.thing]):
            self.landed.emit(landing, "")
        self.update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if (thing := self._thing_at(event.position())) is None:
            self.fit()
        else:
            self.opened.emit(thing)

    def on_key(self, event: QKeyEvent) -> bool:
        key, scene, chosen = Qt.Key(event.key()), self.scene, self.chosen
        if key == Qt.Key.Key_Escape:
            self._interaction = None
            self.stop_pan()
            self.update()
        elif key in _ZOOM_KEYS:
            self.zoom_by(_ZOOM_KEYS[key])
        elif key == Qt.Key.Key_0:
            self.fit()
        elif key == Qt.Key.Key_N and scene is not None and len(scene.bounds):
            self._choose(0 if chosen is None else (chosen + 1) % len(scene.bounds))
        elif key in ENTER_KEYS and chosen is not None:
            self.opened.emit(chosen)
        elif key in ARROWS and scene is not None and chosen is not None:
            (across, down), (dx, dy) = ARROWS[key], scene.step(chosen)
            self.landed.emit(
                scene.landing(chosen, across * dx, down * dy), f"nudge {scene.id_of(chosen)}"
            )
        else:
            return False
        return True
