"""Dresses the application in a theme."""

from string import Template

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

from designer.bundled import resource_root
from designer.gui.icons import recolour_icons
from designer.gui.theme import DARK, LIGHT, Theme, themes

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
