"""Our vector icons, drawn in the theme's colours."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QIcon, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QAbstractButton, QApplication

from designer.bundled import load_once, resource_root
from designer.gui.theme import current_theme

_SIZES_PX = (16, 20, 24, 32, 48)
_NAME, _COLOUR = "icon_name", "icon_colour"


def icon(name: str, colour: str = "muted") -> QIcon:
    """Return an icon by its file's name. `colour` is a field of Theme."""
    theme = current_theme()
    return _draw_icon(name, getattr(theme, colour), theme.faint)


def kind_icon(kind: str) -> QIcon:
    """Return the icon of a kind of part, or of a block, in the colour that the canvas gives it."""
    theme = current_theme()
    return _draw_icon(kind, theme.kind(kind), theme.faint)


def set_icon(target: QAbstractButton | QAction, name: str, colour: str = "muted") -> None:
    """Give a button or an action an icon that follows the theme."""
    target.setProperty(_NAME, name)
    target.setProperty(_COLOUR, colour)
    target.setIcon(icon(name, colour))


def recolour_icons() -> None:
    """Redraw every icon that `set_icon` gave."""
    for widget in QApplication.allWidgets():
        for target in (widget, *widget.actions()):
            if isinstance(target, QAbstractButton | QAction) and target.property(_NAME):
                target.setIcon(icon(target.property(_NAME), target.property(_COLOUR)))


def application_icon() -> QIcon:
    return QIcon(str(resource_root() / "icons" / "app.svg"))


@load_once
def _draw_icon(name: str, colour: str, disabled_colour: str) -> QIcon:
    source = (resource_root() / "icons" / f"{name}.svg").read_bytes()
    drawn = QIcon()
    for mode, ink in ((QIcon.Mode.Normal, colour), (QIcon.Mode.Disabled, disabled_colour)):
        renderer = QSvgRenderer(source.replace(b"currentColor", ink.encode()))
        for size in _SIZES_PX:
            pixmap = QPixmap(size, size)
            pixmap.fill(Qt.GlobalColor.transparent)
            with QPainter(pixmap) as painter:
                renderer.render(painter)
            drawn.addPixmap(pixmap, mode)
            if mode == QIcon.Mode.Normal:
                drawn.addPixmap(pixmap, QIcon.Mode.Selected)
    return drawn
