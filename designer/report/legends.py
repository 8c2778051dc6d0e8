"""Puts a drawing's legend in a line under it, at a size that reads however far it is shrunk."""

from collections.abc import Iterator

from designer.drawing.legend import Legend
from designer.drawing.palette import LIGHT
from designer.drawing.shapes import Drawing, Rect, Text
from designer.drawing.text_metrics import fit_text, text_width
from designer.model.quantities import ESTIMATE_MARK
from designer.present.document import Figure, Figures
from designer.report.plots import WHOLE_PAGE

# Two of this height fit on a page, with their captions.
HALF_PAGE_TALL = 375.0

_SIZE, _ROW, _GAP, _SWATCH, _RAMP = 10.0, 16.0, 16.0, 20.0, 100.0
_MAX_ENTRIES, _MAX_ZOOM = 12, 0.8


def keyed_figure(
    drawing: Drawing, legend: Legend, caption: str, tallest: float = HALF_PAGE_TALL
) -> Figures:
    """Return a figure as wide as the page, with the drawing in the middle of it."""
    zoom = min(_MAX_ZOOM, WHOLE_PAGE / drawing.width, tallest / drawing.height)
    _, top, right, bottom = drawing.bounds
    left = right - drawing.width / 2 - WHOLE_PAGE / zoom / 2
    shapes, key_bottom = list(drawing.shapes), bottom
    for shape in _key(legend) if legend else ():
        x, y = left + shape.x / zoom, bottom + shape.y / zoom
        key_bottom = y + _ROW / 2 / zoom
        if isinstance(shape, Text):
            shapes.append(Text(x, y, shape.text, shape.colour, shape.size / zoom, bold=shape.bold))
        else:
            shapes.append(Rect(x, y, shape.width / zoom, shape.height / zoom, shape.fill))
    bounds = (left, top, left + WHOLE_PAGE / zoom, key_bottom)
    return Figures([Figure(Drawing(tuple(shapes), bounds, title=caption), caption)])


def _key(legend: Legend) -> Iterator[Text | Rect]:
    title = f"{legend.title} ({ESTIMATE_MARK} estimated)" if legend.is_estimate else legend.title
    items: list[tuple[tuple[str, ...], str]] = [((), title)]
    if legend.scale:
        items.append((legend.scale, f"{legend.low} to {legend.high}"))
    items += [((colour,), name) for colour, name in legend.entries[:_MAX_ENTRIES]]
    items += [((), legend.remark)] if legend.remark else []
    x, y = 0.0, 0.8 * _ROW
    for number, (colours, name) in enumerate(items):
        lead = _RAMP if len(colours) > 1 else _SWATCH * len(colours)
        text, size = fit_text(name, _SIZE, WHOLE_PAGE - lead, bold=not number)
        width = lead + text_width(text, size, bold=not number)
        if x and x + width > WHOLE_PAGE:
            x, y = 0.0, y + _ROW
        for place, colour in enumerate(colours):
            step = (lead - 6) / len(colours)
            yield Rect(x + place * step, y - 3, step + 0.3, 6, colour)
        yield Text(x + lead, y, text, LIGHT.text, size, bold=not number)
        x += width + _GAP
