"""The window's look: its light and dark colours, its icons in them, and its style sheet."""

from dataclasses import dataclass
from string import Template

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QAction, QColor, QIcon, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QAbstractButton, QApplication

from designer.bundled import load_once, resource_root
from designer.drawing.palette import PALETTES, Palette, mix, text_on

THEME_CHOICES = ("system", "light", "dark")

_Role = QPalette.ColorRole
_COLOURS = {
    "surface": (_Role.Window, _Role.Base, _Role.Button, _Role.ToolTipBase, _Role.Light),
    "background": (_Role.AlternateBase,),
    "text": (
        _Role.WindowText,
        _Role.Text,
        _Role.ButtonText,
        _Role.ToolTipText,
        _Role.HighlightedText,
    ),
    "muted": (_Role.PlaceholderText,),
    "border": (_Role.Mid, _Role.Midlight, _Role.Dark),
    "selected": (_Role.Highlight,),
    "accent": (_Role.Link, _Role.LinkVisited, _Role.Accent),
}
_SIZES_PX = (16, 20, 24, 32, 48)
_NAME, _COLOUR = "icon_name", "icon_colour"


@dataclass(frozen=True)
class Theme(Palette):
    """A palette, with the shades of it that only controls need."""

    field: str
    hover: str
    faint: str
    """What is disabled."""
    selected: str
    on_accent: str


def _derive_theme(palette: Palette) -> Theme:
    return Theme(
        **vars(palette),
        field=palette.background if palette.is_dark else palette.surface,
        hover=mix(palette.surface, palette.border, 0.5),
        faint=mix(palette.surface, palette.muted, 0.55),
        selected=palette.tint(palette.accent),
        on_accent=text_on(palette.accent),
    )


LIGHT = _derive_theme(PALETTES["light"])
DARK = _derive_theme(PALETTES["dark"])


class Themes(QObject):
    """Holds the theme in use."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.current = LIGHT

    def use(self, theme: Theme) -> None:
        if theme != self.current:
            self.current = theme
            self.changed.emit()


@load_once
def themes() -> Themes:
    """Return the application's one holder of the theme."""
    return Themes()


def current_theme() -> Theme:
    return themes().current


def theme_for(choice: str) -> Theme:
    """Return the theme for one of THEME_CHOICES."""
    if choice == "system":
        return DARK if QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark else LIGHT
    return DARK if choice == "dark" else LIGHT


def apply_theme(theme: Theme) -> None:
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    folder = resource_root() / "icons" / "style"
    template = Template((folder / "window.qss").read_text(encoding="utf-8"))
    sheet = template.substitute(vars(theme), icons=folder.as_posix())
    if sheet == application.styleSheet():
        return
    if not application.styleSheet():
        application.setStyle("Fusion")
    # Qt restyles several times faster from no sheet than from another one.
    application.setStyleSheet("")
    application.setPalette(_palette(theme))
    application.setStyleSheet(sheet)
    themes().use(theme)
    recolour_icons()


def _palette(theme: Theme) -> QPalette:
    palette = QPalette(QColor(theme.surface))
    for name, roles in _COLOURS.items():
        for role in roles:
            palette.setColor(role, QColor(getattr(theme, name)))
    for role in _COLOURS["text"]:
        palette.setColor(QPalette.ColorGroup.Disabled, role, QColor(theme.faint))
    return palette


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
