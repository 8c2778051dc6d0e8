"""The canvas's rows of buttons: its tools, its zoom, and the count and type of selected links."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QToolButton

from designer.drawing.overlays import type_name
from designer.gui.canvas.floating.card import HoverCard
from designer.gui.canvas.floating.minimap import Minimap
from designer.gui.canvas.viewport import MARGIN_PX, SchematicViewport
from designer.gui.icons import set_icon
from designer.gui.widgets.building import row
from designer.gui.widgets.commands import Actions
from designer.gui.widgets.labels import plain_tooltip, without_mnemonics

# An action's key, then the button's text and icon.
_TOOLS = (
    ("add", "Add", "add"),
    ("wire", "Wire", "link"),
    ("make_block", "Block", "block"),
    ("arrange", "Tidy", "generate"),
    ("find", "Find", "search"),
)
_ZOOM = (
    ("zoom_out", "−", ""),
    ("actual_size", "100%", ""),
    ("zoom_in", "+", ""),
    ("fit", "Fit", ""),
)
_LINKS = (("fewer", "−", ""), ("link_count", "", ""), ("more", "+", ""), ("swap_link", "", ""))


class ButtonBar(HoverCard):
    """Buttons for some actions. The keyboard reaches the same ones by their shortcuts."""

    def __init__(
        self,
        viewport: SchematicViewport,
        actions: Actions,
        keys: tuple[tuple[str, str, str], ...],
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
        self._soon = QTimer(viewport, singleShot=True, interval=0)
        self._soon.timeout.connect(self.refresh)
        viewport.view_changed.connect(self._soon.start)

    def refresh(self) -> None:
        viewport = self._viewport
        if not viewport.isVisible():
            return
        zoom = viewport.camera.zoom
        self.zoom.buttons["actual_size"].setText(f"{zoom:.0%}" if zoom >= 0.01 else f"{zoom:.1%}")
        right, bottom = viewport.width() - MARGIN_PX, viewport.height() - MARGIN_PX
        for bar in (self.tools, self.zoom):
            bar.adjustSize()
        self.tools.move(MARGIN_PX, 8)
        self.zoom.move(right - self.zoom.width(), bottom - self.zoom.height())
        self.minimap.move(right - self.minimap.width(), self.zoom.y() - self.minimap.height() - 6)
        self.minimap.setVisible(self.minimap.is_needed)
        self._refresh_links()

    def _refresh_links(self) -> None:
        viewport, picked, level = (
            self._viewport,
            self._viewport.model.picked,
            self._viewport.model.level,
        )
        self.links.setVisible(bool(picked.wires) and not picked.boxes)
        if self.links.isVisible():
            links, rows = level.fabric.links, level.links_in(list(picked.wires))
            counts, types = set(links.count[rows].tolist()), set(links.type[rows].tolist())
            name = type_name(level, types.pop()) if len(types) == 1 else "Mixed types"
            self.links.buttons["link_count"].setText(
                f"× {counts.pop()}" if len(counts) == 1 else "× …"
            )
            self.links.buttons["swap_link"].setText(f"{without_mnemonics(name[:40])} ▾")
            self.links.adjustSize()
            is_narrow = self.tools.width() + self.links.width() + 3 * MARGIN_PX > viewport.width()
            self.links.move(
                viewport.width() - MARGIN_PX - self.links.width(), 48 if is_narrow else 8
            )
