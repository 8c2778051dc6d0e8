"""The shapes that belong to editing and not to the design: selection, handles and hints."""

from collections.abc import Iterator

import numpy as np

from designer.drawing.boxes import RADIUS
from designer.drawing.palette import Palette, text_on
from designer.drawing.scene import Scene, grown, overlapping
from designer.drawing.shapes import (
    Bounds,
    Circle,
    Polyline,
    Rect,
    Rects,
    Shape,
    Strokes,
    Text,
    corner_and_size,
)
from designer.drawing.text_metrics import text_width, wrap_text
from designer.graph.arrays import Floats, Ints
from designer.gui.canvas.picking import HANDLE_RADIUS, Grip

_MAX_ROUNDED = 200
_MAX_DIRECT_LINES = 128
_FIRST_STEPS = (
    ("Drag", "a GPU here from the Parts list"),
    ("Type", "“8 h100” and press Enter to add eight at once"),
    ("Wire", "by dragging from one part to another"),
)


def outlines(rows: Floats, colour: str, area: Bounds, zoom: float) -> Iterator[Shape]:
    """Yield a ring round each of some rectangles."""
    rows = rows[overlapping(rows, grown(area, 8 / zoom))]
    if len(rows) > _MAX_ROUNDED or zoom < 0.2:
        yield Rects(rows, None, colour, 1 / zoom)
        return
    for row in rows.tolist():
        yield Rect(
            *corner_and_size(grown(row, 3 / max(zoom, 0.5))), None, colour, 2 / zoom, RADIUS + 3
        )


def wire_glow(scene: Scene, wires: Ints, colour: str, zoom: float, halo: bool) -> Iterator[Shape]:
    """Yield some wires again in one colour. A few of a bus are also drawn from box to box."""
    routes = scene.routes
    lines = np.unique(routes.wire_lines[wires[routes.is_drawn[wires]]])
    halo_px = 7 if len(lines) < 12 else 3.5
    width, opacity = (halo_px / min(zoom, 1), 0.28) if halo else (2 / min(zoom, 1), 1.0)
    width = width if len(lines) <= _MAX_ROUNDED else 1.5 / zoom
    bent, plain = lines[routes.is_bent[lines]], lines[~routes.is_bent[lines]]
    yield Strokes(routes.curves[bent], colour, width, opacity=opacity)
    yield Strokes(routes.curves[plain][:, ::3], colour, width, opacity=opacity)
    on_bus = wires[routes.is_on_bus[wires]]
    if len(on_bus) <= _MAX_DIRECT_LINES:
        yield Strokes(scene.direct_lines(on_bus), colour, 1 / zoom, opacity=0.5)


def grip_shapes(grip: Grip, palette: Palette, zoom: float) -> Iterator[Shape]:
    (x, y), radius = grip.at.tolist(), HANDLE_RADIUS / zoom
    if grip.action == "link":
        arm, ink = radius / 2, text_on(palette.accent)
        yield Circle(x, y, radius, palette.accent)
        yield Polyline(((x - arm, y), (x + arm, y)), ink, 1.4 / zoom)
        yield Polyline(((x, y - arm), (x, y + arm)), ink, 1.4 / zoom)
    elif grip.action in ("open", "close"):
        arm, side = radius / 2, 2 * radius
        yield Rect(
            x - radius, y - radius, side, side, palette.surface, palette.accent, 1.2 / zoom, arm
        )
        yield Polyline(((x - arm, y), (x + arm, y)), palette.accent, 1.4 / zoom)
        if grip.action == "open":
            yield Polyline(((x, y - arm), (x, y + arm)), palette.accent, 1.4 / zoom)
    elif grip.action in ("bend", "new_bend"):
        corners = (x - radius, y), (x, y - radius), (x + radius, y), (x, y + radius)
        fill = palette.accent if grip.action == "bend" else palette.surface
        yield Polyline(corners, palette.accent, 1.2 / zoom, fill)
    elif grip.action == "reconnect":
        yield Circle(x, y, radius * 0.8, palette.surface, palette.accent, 2 / zoom)
    else:
        corner = x - radius * 0.6, y - radius * 0.6
        yield Rect(*corner, radius * 1.2, radius * 1.2, palette.surface, palette.accent, 1.5 / zoom)


def band(area: Bounds, palette: Palette, zoom: float) -> list[Shape]:
    box = corner_and_size(area)
    return [Rect(*box, palette.accent, opacity=0.08), Rect(*box, None, palette.accent, 1 / zoom)]


def hint(text: str, near: Floats, colour: str, view: Bounds, zoom: float) -> Iterator[Shape]:
    """Yield a few words on a coloured card beside a point, kept inside the view."""
    lines = wrap_text(text, 12, 300)[:6]
    size = np.array([max(text_width(line, 12) for line in lines) + 18, len(lines) * 16 + 10]) / zoom
    corner = np.minimum(near + np.array([16, 22]) / zoom, np.array(view[2:]) - size - 6 / zoom)
    x, y = np.maximum(corner, view[:2]).tolist()
    yield Rect(x, y, float(size[0]), float(size[1]), colour, radius=6 / zoom)
    for row, line in enumerate(lines):
        yield Text(x + 9 / zoom, y + (13 + 16 * row) / zoom, line, text_on(colour), 12 / zoom)


def first_steps(x: float, y: float, palette: Palette) -> Iterator[Shape]:
    """Yield what an empty canvas says, about a centre."""
    for offset, kind, name in ((-76, "gpu", "GPU"), (76, "switch", "Switch")):
        colour = palette.kind(kind)
        yield Rect(x + offset - 42, y - 122, 84, 44, palette.tint(colour), colour, 1.25, RADIUS)
        yield Text(x + offset, y - 100, name, palette.muted, 12, "middle", bold=True)
    yield Polyline(((x - 30, y - 100), (x + 30, y - 100)), palette.muted, 1.5, dashed=True)
    yield Text(x, y - 40, "Start with a GPU", palette.text, 20, "middle", bold=True)
    for row, (verb, rest) in enumerate(_FIRST_STEPS):
        yield Text(x - 118, y + 24 * row, verb, palette.text, 13, "end", bold=True)
        yield Text(x - 112, y + 24 * row, rest, palette.muted, 13)
