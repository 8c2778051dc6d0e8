"""The legend of an overlay, and its shapes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from designer.drawing.palette import Palette
from designer.drawing.shapes import Drawing, Rect, Shape, Text
from designer.drawing.text_metrics import fit_text, text_width, wrap_text
from designer.model.quantities import mark_estimate

_SIZE, _ROW, _PADDING, _WIDEST, _SWATCH = 11.0, 18.0, 10.0, 300.0, 24.0
_MAX_ENTRIES = 12
_GAP, _SCALE_LENGTH, _STRIP_HEIGHT = 14.0, 110.0, 30.0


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
    entries = legend.entries[:_MAX_ENTRIES]
    titles = wrap_text(legend.title, _SIZE * 1.1, _WIDEST)[:4]
    remarks = _remarks(legend, _WIDEST)
    widths = [text_width(line, _SIZE, bold=True) for line in (*titles, *remarks)]
    widths += [_SWATCH + text_width(name, _SIZE) for _, name in entries]
    width = min(max(*widths, 170.0 * bool(legend.scale)), _WIDEST)
    shapes: list[Shape] = []
    row = _PADDING + _ROW / 2 - 2

    def write(text: str, colour: str, left: float = 0, bold: bool = False) -> None:
        text, size = fit_text(text, _SIZE, width - left + 1, bold)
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


def legend_strip(legend: Legend, palette: Palette, max_width: float) -> Drawing:
    """Draw a legend along one line, or as few as fit a width, to leave a screen its height."""
    room = max(max_width - 2 * _PADDING, _SCALE_LENGTH)
    shapes: list[Shape] = []
    x, y, width = 0.0, _STRIP_HEIGHT / 2, 0.0
    for length, pieces in _strip_items(legend, palette, room):
        if x and x + length > room:
            x, y = 0.0, y + _ROW
        shapes += [replace(piece, x=piece.x + x + _PADDING, y=piece.y + y) for piece in pieces]
        width, x = max(width, x + length), x + length + _GAP
    size = width + 2 * _PADDING, y + _STRIP_HEIGHT / 2
    card = Rect(0, 0, *size, palette.surface, palette.border, radius=8)
    return Drawing((card, *shapes), (0, 0, *size))


def _strip_items(
    legend: Legend, palette: Palette, room: float
) -> Iterator[tuple[float, list[Rect | Text]]]:
    """Yield the length and the shapes of each piece that stays on one line, from its left."""

    def written(text: str, colour: str, left: float = 0, bold: bool = False) -> tuple[float, Text]:
        text, size = fit_text(text, _SIZE, max(room - left, _SCALE_LENGTH), bold)
        return left + text_width(text, size, bold), Text(left, 0, text, colour, size, bold=bold)

    for line in wrap_text(legend.title, _SIZE * 1.1, room)[:2]:
        end, text = written(line, palette.text, bold=True)
        yield end, [text]
    for colour, name in legend.entries[:_MAX_ENTRIES]:
        end, text = written(name, palette.text, _SWATCH - 5)
        yield end, [Rect(0, -2, _SWATCH - 10, 4, colour, radius=2), text]
    if legend.scale:
        start, low = written(legend.low, palette.text)
        end, high = written(legend.high, palette.text, start + _SCALE_LENGTH + 12)
        lefts = [_SCALE_LENGTH * step / len(legend.scale) for step in range(len(legend.scale))]
        steps = zip(lefts, legend.scale, strict=True)
        swatches = (Rect(start + 6 + x, -5, _SCALE_LENGTH - x, 10, colour) for x, colour in steps)
        yield end, [low, *swatches, high]
    for line in _remarks(legend, room):
        end, text = written(line, palette.muted)
        yield end, [text]


def _remarks(legend: Legend, width: float) -> list[str]:
    left_out = len(legend.entries) - _MAX_ENTRIES
    remarks = wrap_text(legend.remark, _SIZE, width)[:4] if legend.remark else []
    if left_out > 0:
        remarks.append(f"and {left_out} more")
    if legend.is_estimate:
        remarks.append(mark_estimate("Rests on estimates."))
    return remarks
