"""A small picture of the whole level, shown while some of it is out of view."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPixmap

from designer.drawing.painting import Painting
from designer.drawing.scene import grown, mark_enclosed
from designer.gui.canvas import marks
from designer.gui.canvas.floating.card import HoverCard
from designer.gui.canvas.viewport import SchematicViewport
from designer.gui.widgets.camera import Camera, framing
from designer.gui.widgets.painter import paint_shapes


class Minimap(HoverCard):
    """A click or a drag on it moves the view there."""

    def __init__(self, viewport: SchematicViewport) -> None:
        super().__init__(viewport)
        self._viewport = viewport
        self._picture: tuple[Painting, QPixmap] | None = None
        self.setAccessibleName("Minimap")
        self.setFixedSize(164, 104)
        self.hide()

    @property
    def is_needed(self) -> bool:
        scene = self._viewport.model.scene
        is_all_shown = mark_enclosed(np.array([scene.bounds]), self._viewport.visible_area)[0]
        return bool(scene.level.size and not is_all_shown)

    @property
    def _camera(self) -> Camera:
        return framing(self._viewport.model.scene.bounds, self.rect().adjusted(8, 8, -8, -8), 0.15)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            viewport = self._viewport
            viewport.look(
                viewport.camera.centred(self._camera.to_scene(event.position()), viewport.rect())
            )

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        camera, model = self._camera, self._viewport.model
        limits = camera.area(self.rect().adjusted(3, 3, -3, -3))
        shown = np.clip(self._viewport.visible_area, limits[:2] * 2, limits[2:] * 2).tolist()
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._boxes(model.painting))
            painter.setWorldTransform(camera.transform)
            paint_shapes(painter, marks.band(grown(shown, 0), model.palette, camera.zoom))

    def _boxes(self, painting: Painting) -> QPixmap:
        if self._picture is None or self._picture[0] is not painting:
            camera, ratio = self._camera, self.devicePixelRatioF()
            pixmap = QPixmap(self.size() * ratio)
            pixmap.setDevicePixelRatio(ratio)
            pixmap.fill(Qt.GlobalColor.transparent)
            with QPainter(pixmap) as painter:
                painter.setWorldTransform(camera.transform)
                paint_shapes(painter, painting.box_shapes(painting.scene.bounds, camera.zoom))
            self._picture = painting, pixmap
        return self._picture[1]
