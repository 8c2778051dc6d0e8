"""The legend of an overlay, and its shapes."""

from dataclasses import dataclass

from designer.drawing.lettering import fitted, text_width, wrapped
from designer.drawing.palette import Palette
from designer.drawing.shapes import Drawing, Rect, Shape, Text

_SIZE, _ROW, _PADDING, _WIDEST, _SWATCH = 11.0, 18.0, 10.0, 300.0, 24.0
_MOST_ENTRIES = 12


@dataclass(frozen=True)
class Legend:
    """A title, then colours with their names, or a scale of colours from `low` to `high`."""

    title: str
    entries: tuple[tuple[str, str], ...] = ()
    scale: tuple[str, ...] = ()
    low: str = ""
    high: str = ""
    remark: str = ""
    is_estimate: bool = False

    def __bool__(self) -> bool:
        return bool(self.entries or self.scale or self.remark)


def legend_drawing(
    legend: Legend, palette: Palette, x: float = 0, y: float = 0, zoom: float = 1
) -> Drawing:
    """Draw a legend from its top left corner, at its usual size when seen at `zoom`."""
    entries = legend.entries[:_MOST_ENTRIES]
    titles = wrapped(legend.title, _SIZE * 1.1, _WIDEST)[:4]
    remarks = wrapped(legend.remark, _SIZE, _WIDEST)[:4] if legend.remark else []
    remarks += [f"and {len(legend.entries) - len(entries)} more"] * (entries != legend.entries)
    remarks += ["≈ Rests on estimates."] * legend.is_estimate
    widths = [text_width(line, _SIZE, bold=True) for line in (*titles, *remarks)]
    widths += [_SWATCH + text_width(name, _SIZE) for _, name in entries]
    width = min(max(*widths, 170.0 * bool(legend.scale)), _WIDEST)
    shapes: list[Shape] = []
    row = _PADDING + _ROW / 2 - 2

    def write(text: str, colour: str, left: float = 0, bold: bool = False) -> None:
        text, size = fitted(text, _SIZE, width - left + 1, bold)
        place = x + (_PADDING + left) / zoom, y + row / zoom
        shapes.append(Text(*place, text, colour, size / zoom, bold=bold))

    def swatch(colour: str, left: float, length: float, height: float, radius: float = 0) -> None:
        place = x + (_PADDING + left) / zoom, y + (row - height / 2) / zoom
        shapes.append(Rect(*place, length / zoom, height / zoom, colour, radius=radius / zoom))

    for line in titles:
        write(line, palette.text, bold=True)
        row += _ROW
    for colour, name in entries:
        swatch(colour, 0, _SWATCH - 8, 4, radius=2)
        write(name, palette.text, _SWATCH)
        row += _ROW
    if legend.scale:
        for step, colour in enumerate(legend.scale):
            left = step * width / len(legend.scale)
            swatch(colour, left, width - left, 10)
        row += _ROW
        write(legend.low, palette.text)
        write(legend.high, palette.text, width - text_width(legend.high, _SIZE))
        row += _ROW
    for line in remarks:
        write(line, palette.muted)
        row += _ROW
    size = (width + 2 * _PADDING) / zoom, (row - _ROW / 2 + _PADDING - 2) / zoom
    card = Rect(x, y, *size, palette.surface, palette.border, 1 / zoom, radius=8 / zoom)
    return Drawing((card, *shapes), (x, y, x + size[0], y + size[1]))
