"""What sits in the canvas's corners: its tools, zoom and minimap, and the selected links' bar."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence, QMouseEvent, QPainter, QPaintEvent, QPixmap
from PySide6.QtWidgets import QToolButton

from designer.drawing.overlays import type_name
from designer.drawing.painting import Painting
from designer.drawing.scene import grown, mark_enclosed
from designer.gui.canvas import marks
from designer.gui.canvas.floating.card import HoverCard
from designer.gui.canvas.viewport import MARGIN_PX, SchematicViewport
from designer.gui.theme import set_icon
from designer.gui.widgets.building import row, single_shot
from designer.gui.widgets.commands import Actions
from designer.gui.widgets.labels import plain_tooltip, without_mnemonics
from designer.gui.widgets.painter import paint_shapes
from designer.gui.widgets.viewport import Camera, framing

# An action's key, then the button's text and icon.
_TOOLS = (
    ("add", "Add", "add"),
    ("wire", "Wire", "link"),
    ("make_block", "Block", "block"),
    ("arrange", "Tidy", "generate"),
    ("find", "Find", "search"),
    ("layers", "Layers", "layers"),
)
_ZOOM = (
    ("zoom_out", "−", ""),
    ("actual_size", "100%", ""),
    ("zoom_in", "+", ""),
    ("fit", "Fit", ""),
)
_LINKS = (("fewer", "−", ""), ("link_count", "", ""), ("more", "+", ""), ("swap_link", "", ""))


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
        if self._viewport.model.is_behind:
            with QPainter(self) as painter:
                painter.drawPixmap(0, 0, self._picture[1] if self._picture else QPixmap())
            return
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


class ButtonBar(HoverCard):
    """Buttons for some actions. The keyboard reaches the same ones by their shortcuts."""

    def __init__(
        self, viewport: SchematicViewport, actions: Actions, keys: tuple[tuple[str, str, str], ...]
    ) -> None:
        super().__init__(viewport)
        self.buttons = {key: _button(actions[key], text, icon) for key, text, icon in keys}
        self.setLayout(row(*self.buttons.values(), margin=3, spacing=0))


def _button(action: QAction, text: str, icon: str) -> QToolButton:
    made = QToolButton()
    made.setText(text)
    made.setMinimumWidth(26)
    made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    keys = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
    made.setToolTip(plain_tooltip(f"{action.iconText()} ({keys})" if keys else action.iconText()))
    made.setAccessibleName(action.iconText())
    if icon:
        set_icon(made, icon)
        made.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    made.setEnabled(action.isEnabled())
    action.enabledChanged.connect(made.setEnabled)
    made.clicked.connect(action.trigger)
    return made


class Bars:
    """Keeps the bars and the minimap in their corners, and what they say true."""

    def __init__(self, viewport: SchematicViewport, actions: Actions) -> None:
        self._viewport = viewport
        self.tools = ButtonBar(viewport, actions, _TOOLS)
        self.zoom = ButtonBar(viewport, actions, _ZOOM)
        self.links = ButtonBar(viewport, actions, _LINKS)
        self.minimap = Minimap(viewport)
        self.links.hide()
        self.zoom.buttons["actual_size"].setFixedWidth(54)
        # One edit sends several signals, and the scene must not be worked out for each.
        self._soon = single_shot(viewport, 0, self.refresh)
        viewport.view_changed.connect(self._soon.start)

    def refresh(self) -> None:
        viewport = self._viewport
        if not viewport.isVisible():
            return
        zoom = viewport.camera.zoom
        self.zoom.buttons["actual_size"].setText(f"{zoom:.0%}" if zoom >= 0.01 else f"{zoom:.1%}")
        self.place()
        self.minimap.setVisible(self.minimap.is_needed)
        self._refresh_links()

    def place(self) -> None:
        viewport = self._viewport
        right, bottom = viewport.width() - MARGIN_PX, viewport.height() - MARGIN_PX
        for bar in (self.tools, self.zoom):
            bar.adjustSize()
        self.tools.move(MARGIN_PX, 8)
        self.zoom.move(right - self.zoom.width(), bottom - self.zoom.height())
        self.minimap.move(right - self.minimap.width(), self.zoom.y() - self.minimap.height() - 6)

    def _refresh_links(self) -> None:
        viewport = self._viewport
        picked = self._viewport.model.picked
        level = self._viewport.model.level
        self.links.setVisible(bool(picked.wires) and not picked.boxes)
        if self.links.isVisible():
            links = level.fabric.links.take(level.links_in(list(picked.wires)))
            counts, types = set(links.count.tolist()), set(links.type.tolist())
            name = type_name(level, types.pop()) if len(types) == 1 else "Mixed types"
            self.links.buttons["link_count"].setText(
                f"× {counts.pop():,}" if len(counts) == 1 else "× …"
            )
            self.links.buttons["swap_link"].setText(f"{without_mnemonics(name[:40])} ▾")
            self.links.adjustSize()
            is_narrow = self.tools.width() + self.links.width() + 3 * MARGIN_PX > viewport.width()
            self.links.move(
                viewport.width() - MARGIN_PX - self.links.width(), 48 if is_narrow else 8
            )
