"""The canvas's picture: its camera, its painting, and the one interaction under way."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np
from PySide6.QtCore import QPoint, QPointF, QRect, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QPen, QPixmap, QTransform
from PySide6.QtWidgets import QWidget
from shiboken6 import wrapInstance

from designer.drawing.legend import Legend, legend_strip
from designer.drawing.opening import OpenScene
from designer.drawing.palette import Palette
from designer.drawing.scene import Scene, bounds_round, grown, mark_enclosed
from designer.drawing.shapes import Bounds, Shape
from designer.graph.arrays import Floats
from designer.gui.canvas import marks
from designer.gui.canvas.interaction import Interaction
from designer.gui.canvas.picking import grips
from designer.gui.canvas.scene_model import Picked, SceneModel
from designer.gui.document import Document
from designer.gui.widgets.building import single_shot
from designer.gui.widgets.painter import drawing_image, paint_shapes
from designer.gui.widgets.viewport import Camera, Viewport, framing
from designer.gui.work.background import STEERS, derive, give_way, in_steps, is_large
from designer.gui.work.tasks import Task

ShapesIn = Callable[[Bounds, float], Iterable[Shape]]

_DOT_PITCH = 32.0
_MIN_DOT_PITCH_PX = 14.0
MARGIN_PX = 12

_MAX_HOVERED_WIRES = 300
# What the floating bars take: the tools at the top, and the zoom and legend at the bottom.
_TOP_PX, _BOTTOM_PX, _ZOOM_BAR_WIDTH_PX = 48, 48, 176


class PixmapCache:
    """Keeps a pixmap of the view. A pan scrolls it and paints only the strips that come in."""

    def __init__(self, shapes_in: ShapesIn) -> None:
        self._shapes_in = shapes_in
        self._pixmap = QPixmap()
        self._camera: Camera | None = None
        self._is_valid = False

    def invalidate(self) -> None:
        self._is_valid = False

    def paint_as_it_was(self, painter: QPainter, camera: Camera | None) -> None:
        """Paint what was painted last, moved to where another camera would show it."""
        if self._camera is not None:
            if camera is not None:
                painter.setWorldTransform(self._camera.transform.inverted()[0] * camera.transform)
            painter.drawPixmap(0, 0, self._pixmap)
            painter.resetTransform()

    def paint(self, painter: QPainter, camera: Camera, size: QSize, ground: Palette | None) -> None:
        """Paint the pixmap: on a palette's dotted background, or else over what is there."""
        self.bring_up_to_date(camera, size, painter.device().devicePixelRatioF(), ground)
        painter.drawPixmap(0, 0, self._pixmap)

    def bring_up_to_date(
        self, camera: Camera, size: QSize, ratio: float, ground: Palette | None
    ) -> None:
        camera, pixels = camera.on_whole_pixels(ratio), size * ratio
        if self._pixmap.size() != pixels or self._pixmap.devicePixelRatio() != ratio:
            self._pixmap, self._is_valid = QPixmap(pixels), False
            self._pixmap.setDevicePixelRatio(ratio)
            self._pixmap.fill(QColor(ground.background if ground else "transparent"))
        for strip in self._scroll_to(camera, ratio):
            self._paint_strip(strip, camera, ratio, ground)

    def _scroll_to(self, camera: Camera, ratio: float) -> list[QRect]:
        """Shift the pixmap, and return what is left to paint, in device pixels."""
        before, self._camera, whole = self._camera, camera, self._pixmap.rect()
        was_valid, self._is_valid = self._is_valid, True
        if before is None or not was_valid or before.zoom != camera.zoom:
            return [whole]
        dx, dy = round((camera.x - before.x) * ratio), round((camera.y - before.y) * ratio)
        if abs(dx) >= whole.width() or abs(dy) >= whole.height():
            return [whole]
        if dx or dy:
            self._pixmap.scroll(dx, dy, whole)
        width, height = whole.width(), whole.height()
        side = QRect(0 if dx > 0 else width + dx, 0, abs(dx), height)
        end = QRect(max(dx, 0), 0 if dy > 0 else height + dy, width - abs(dx), abs(dy))
        return [strip for strip in (side, end) if not strip.isEmpty()]

    def _paint_strip(
        self, strip: QRect, camera: Camera, ratio: float, ground: Palette | None
    ) -> None:
        with QPainter(self._pixmap) as painter:
            painter.setWorldTransform(QTransform.fromScale(1 / ratio, 1 / ratio))
            painter.setClipRect(strip)
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_Source)
            painter.fillRect(strip, QColor(ground.background if ground else "transparent"))
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_SourceOver)
            area = camera.area(painter.worldTransform().mapRect(QRectF(strip)))
            painter.setWorldTransform(camera.transform)
            if ground and _DOT_PITCH * camera.zoom >= _MIN_DOT_PITCH_PX:
                _paint_dots(painter, area, camera.zoom, ground)
            paint_shapes(painter, self._shapes_in(area, camera.zoom))


def _paint_dots(painter: QPainter, area: Bounds, zoom: float, palette: Palette) -> None:
    first, last = np.floor(np.array(area[:2]) / _DOT_PITCH), np.array(area[2:]) / _DOT_PITCH + 1
    x, y = np.meshgrid(np.arange(first[0], last[0]), np.arange(first[1], last[1]))
    painter.setPen(QPen(QColor(palette.grid), 2 / zoom, c=Qt.PenCapStyle.SquareCap))
    # Qt reads the array in place. drawPointsNp would crash PySide 6.8.0 under numpy 2.
    dots = np.column_stack([x.ravel(), y.ravel()]) * _DOT_PITCH
    painter.drawPoints(wrapInstance(dots.ctypes.data, QPointF), len(dots))  # type: ignore[call-overload]


class SchematicViewport(Viewport):
    """Shows a SceneModel. It edits nothing itself."""

    foreign_text_pasted = Signal(str)
    """Pasted text that is no design, which the window may be able to import."""

    def __init__(self, document: Document, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.document = document
        self.model = SceneModel(document, self)
        self.interaction: Interaction | None = None
        self.hovered = Picked()
        self.pointer_position: QPointF | None = None
        """Where the pointer is, while it is over the canvas."""
        self.menu_point: QPoint | None = None
        """Where the open context menu was called."""
        self.snaps = True
        self.opens_by_zooming = True
        self.zoomed_open: set[str] = set()
        """The blocks that zooming opened, and so may close."""
        self.route_search = Task(self)
        self.route_search.failed.connect(document.notices.refuse)
        document.fabric_changed.connect(self.route_search.cancel)
        self._recipe = self.document.design.template
        self._fabric_size = self.document.fabric.size
        self._fitted: tuple[tuple[Scene, QRect, Legend], Camera] | None = None
        self._path = document.view.instance
        self._shown: OpenScene | None = None
        self._cameras: dict[str, Camera | None] = {}
        self._strip_image = lru_cache(maxsize=1)(_strip_image)
        self._backdrop = PixmapCache(self._scenery)
        self._last_legend: tuple[str, QImage] | None = None
        """The level that was painted last, and its legend."""
        self._is_painting_ahead = False
        self._catching_up = single_shot(self, 0, self._catch_up)
        self.setProperty(STEERS, False)  # Until there is a scene to fit the camera to.
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.model.scene_changed.connect(self._follow_scene)
        self.model.changed.connect(self.repaint_scenery)

    def fitted_camera(self) -> Camera:
        key = self.model.scene, self.rect(), self.model.painting.colouring.legend
        if self._fitted is None or self._fitted[0] != key:
            self._fitted = key, framing(key[0].bounds, self.room)
        return self._fitted[1]

    @property
    def room(self) -> QRect:
        """The part of the widget that a fitted scene fills, clear of the floating bars."""
        legend_px = round(self._legend_image().deviceIndependentSize().height()) + MARGIN_PX + 4
        room = self.rect().adjusted(16, _TOP_PX, -16, -max(_BOTTOM_PX, legend_px))
        return room if room.isValid() else self.rect()

    @property
    def scene_point(self) -> Floats | None:
        at = self.menu_point if self.menu_point is not None else self.pointer_position
        return None if at is None else self.camera.to_scene(at)

    @property
    def spot(self) -> Floats:
        """Where something new goes: at the pointer, else in the middle of the view."""
        point = self.scene_point
        return self.camera.to_scene(self.rect().center()) if point is None else point

    def bring_into_view(self, rows: Floats, min_zoom: float = 0.0) -> None:
        """Pan and zoom as little as shows some rectangles, at `min_zoom` or more if they fit."""
        camera = self.camera
        is_shown = mark_enclosed(rows, camera.area(self.room.adjusted(-16, -8, 16, 8))).all()
        if len(rows) and not (is_shown and camera.zoom >= min_zoom):
            max_zoom = max(camera.zoom, min_zoom)
            self.look(framing(grown(bounds_round(rows), 16), self.room, max_zoom))

    def position_of(self, name: str) -> QPoint:
        """Return where the centre of a box is in the widget, by its name here or its full id."""
        level = self.model.level
        box = level.box_with_id(name)
        return self.camera.to_view(
            self.model.scene.centres[level.box_named[name] if box is None else box]
        )

    def begin(self, interaction: Interaction | None) -> None:
        """End the interaction under way, if any, and start another."""
        ended, self.interaction, self.hovered = self.interaction, interaction, Picked()
        if ended is not None:
            ended.close()
        if any(each is not None and each.changes_scenery for each in (ended, interaction)):
            self._backdrop.invalidate()
        self.update()

    def hover(self, hovered: Picked) -> None:
        if hovered != self.hovered:
            self.hovered = hovered
            self.update()

    def repaint_scenery(self) -> None:
        self._backdrop.invalidate()
        self.view_changed.emit()
        self.update()

    def usual_scenery(self, area: Bounds, zoom: float) -> Iterator[Shape]:
        """Yield the design, with its selection."""
        model, picked = self.model, self.model.picked
        accent, wires = model.palette.accent, np.array(picked.wires, np.int64)
        yield from marks.wire_glow(model.scene, wires, accent, zoom, halo=True)
        yield from model.painting.shapes(area, zoom)
        yield from marks.outlines(model.picked_bounds, accent, area, zoom)
        if picked.boxes:
            yield from model.painting.circuit_shapes(area, zoom, picked.boxes)
            yield from model.painting.label_shapes(area, zoom)
            yield from model.painting.badge_shapes(area, zoom)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._is_painting_ahead:
            self._paint_as_it_was()
            return
        if self.model.is_behind or self._lacks_labels:
            self._paint_as_it_was()
            self._catching_up.start()
            return
        self.setProperty(STEERS, True)
        camera, model = self.camera.on_whole_pixels(self.devicePixelRatioF()), self.model
        self._shown = model.scene
        with QPainter(self) as painter:
            self._backdrop.paint(painter, camera, self.size(), model.palette)
            if self.interaction:
                self.interaction.paint_pixmaps(painter, camera)
            painter.setClipRect(self.rect())
            painter.setWorldTransform(camera.transform)
            paint_shapes(painter, self.interaction.marks() if self.interaction else self._marks())
            painter.resetTransform()
            self._paint_captions(painter)

    def _paint_as_it_was(self) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(self.model.palette.background))
            path, legend = self._last_legend or ("", QImage())
            is_same_level = path == self.document.view.instance
            self._backdrop.paint_as_it_was(painter, self.own_camera if is_same_level else None)
            self._paint_legend(painter, legend)

    def _catch_up(self) -> None:
        if self.isVisible():
            # A painting remembers the labels and boxes that it has made once.
            shapes = self.model.painting.shapes(self.visible_area, self.camera.zoom)
            derive(self.document.fabric, list, shapes)
            _ = self.model.picked
            backdrop = self._paint_ahead()
            self.model.changed.emit()
            self._backdrop = backdrop

    def _paint_ahead(self) -> PixmapCache:
        """Paint the next backdrop in steps, while the last one is still shown."""
        backdrop, ratio = PixmapCache(self._scenery), self.devicePixelRatioF()
        self._is_painting_ahead = True
        try:
            with in_steps(self.document.fabric):
                backdrop.bring_up_to_date(self.camera, self.size(), ratio, self.model.palette)
        finally:
            self._is_painting_ahead = False
        return backdrop

    @property
    def _lacks_labels(self) -> bool:
        """Whether this zoom needs labels that would take too long to place in a frame."""
        painting, zoom = self.model.painting, self.camera.zoom
        is_ready = painting.is_far(zoom) or painting.scene.has_labels(zoom)
        return not is_ready and is_large(self.document.fabric)

    def _scenery(self, area: Bounds, zoom: float) -> Iterable[Shape]:
        if self.interaction and self.interaction.changes_scenery:
            return self.interaction.scenery(area, zoom)
        shapes = self.usual_scenery(area, zoom)
        return _giving_way(shapes) if self._is_painting_ahead else shapes

    def _marks(self) -> Iterator[Shape]:
        model, scene, zoom = self.model, self.model.scene, self.camera.zoom
        box, wires = next(iter(self.hovered.boxes), None), np.array(self.hovered.wires, np.int64)
        if box is not None and not scene.level.is_open[box]:
            wires = np.flatnonzero((scene.level.wires.a == box) | (scene.level.wires.b == box))
        if 0 < len(wires) <= _MAX_HOVERED_WIRES:
            yield from marks.wire_glow(scene, wires, model.palette.accent, zoom, halo=False)
        for grip in grips(model, box, zoom):
            yield from marks.grip_shapes(grip, model.palette, zoom)

    def _paint_captions(self, painter: QPainter) -> None:
        model, layout = self.model, self.model.scene.layout
        legend = self._legend_image() if model.painting.colouring.legend else QImage()
        self._last_legend = model.level.path, legend
        if not (model.level.size or layout.notes or layout.frames):
            paint_shapes(
                painter, marks.first_steps(self.width() / 2, self.height() / 2, model.palette)
            )
        else:
            self._paint_legend(painter, legend)

    def _paint_legend(self, painter: QPainter, image: QImage) -> None:
        top = self.height() - MARGIN_PX - round(image.deviceIndependentSize().height())
        painter.drawImage(MARGIN_PX, top, image)

    def _legend_image(self) -> QImage:
        legend, width = self.model.painting.colouring.legend, self.width() - _ZOOM_BAR_WIDTH_PX
        return self._strip_image(
            legend, self.model.palette, width - MARGIN_PX, self.devicePixelRatioF()
        )

    def _keep_still(self) -> None:
        """Opened blocks push their neighbours about, so pan to keep the edited one in its place."""
        before, view, self._shown = self._shown, self.document.view, None
        if before is None or self.own_camera is None or before.level.path != view.instance:
            return
        if (view.opened or before.opened) and self.isVisible():
            after = self._shown = self.model.scene
            path = view.edited if view.edited in before.opened else view.instance
            spot = self.spot
            moved = after.pane_named(path).shown(before.pane_named(path).local(spot))
            self.pan_by(*((spot - moved) * self.camera.zoom).tolist())

    def _follow_scene(self) -> None:
        self.begin(None)
        self._keep_still()
        if self.document.view.instance != self._path:
            self._cameras[self._path] = self.own_camera
            self._path = self.document.view.instance
            self.look(self._cameras.get(self._path))
        recipe, size = self.document.design.template, self.document.fabric.size
        if recipe != self._recipe and size != self._fabric_size:
            self._cameras.clear()  # They looked at hardware of another size.
            self.fit()
        self._recipe, self._fabric_size = recipe, size


def _giving_way(shapes: Iterable[Shape]) -> Iterator[Shape]:
    for shape in shapes:
        yield shape
        give_way()


def _strip_image(legend: Legend, palette: Palette, max_width: int, ratio: float) -> QImage:
    drawing = legend_strip(legend, palette, max_width)
    image = drawing_image(replace(drawing, bounds=grown(drawing.bounds, 0.5)), ratio)
    image.setDevicePixelRatio(ratio)
    return image
