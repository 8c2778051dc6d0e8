"""The window's light and dark colours, and which are in use."""

from dataclasses import dataclass

from PySide6.QtCore import QObject, Signal

from designer.bundled import load_once
from designer.drawing.palette import PALETTES, Palette, mix, text_on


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
