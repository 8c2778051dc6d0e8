"""The window's light and dark colours, and which are in use."""

from dataclasses import dataclass
from functools import cache

from PySide6.QtCore import QObject, Signal


@dataclass(frozen=True)
class Theme:
    """Colours as #rrggbb."""

    name: str
    window: str
    surface: str
    field: str
    hover: str
    border: str
    text: str
    muted: str
    faint: str
    accent: str
    on_accent: str
    selected: str
    good: str
    warning: str
    error: str
    series: tuple[str, ...]
    """For plots: told apart with any common colour blindness."""

    @property
    def is_dark(self) -> bool:
        return self.name == "dark"


LIGHT = Theme(
    name="light",
    window="#f3f4f7",
    surface="#ffffff",
    field="#ffffff",
    hover="#e9ecf1",
    border="#d9dde4",
    text="#1c222b",
    muted="#626c7a",
    faint="#a0a8b4",
    accent="#1f66d6",
    on_accent="#ffffff",
    selected="#dde9fc",
    good="#0b7a5c",
    warning="#9a6200",
    error="#c5301c",
    series=("#0072b2", "#d55e00", "#009e73", "#b0569a", "#b88400", "#3d9fd6"),
)
DARK = Theme(
    name="dark",
    window="#171a20",
    surface="#1f232b",
    field="#15181d",
    hover="#2b313b",
    border="#343b47",
    text="#e3e7ee",
    muted="#98a2b1",
    faint="#626c7b",
    accent="#65a3ff",
    on_accent="#0b1526",
    selected="#24395a",
    good="#43c79c",
    warning="#e9b44c",
    error="#ff7d69",
    series=("#56b4e9", "#f08a3c", "#2fc79b", "#dd8fc0", "#e6c840", "#9ab8ff"),
)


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


@cache
def themes() -> Themes:
    """Return the application's one holder of the theme."""
    return Themes()


def current_theme() -> Theme:
    return themes().current
