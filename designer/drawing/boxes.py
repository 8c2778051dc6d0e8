"""The look of one box: a part with its port gauges, or a block instance with its summary."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from designer.drawing.level import LevelGraph
from designer.drawing.overlays import FADED, Colouring
from designer.drawing.palette import Palette, mix, text_on
from designer.drawing.scene import Scene
from designer.drawing.shapes import Circle, Polyline, Rect, Shape, Strokes, Text
from designer.drawing.text_metrics import fit_text, text_width
from designer.fabric.netlist import NONE, SPARE
from designer.model.base import KINDS, Kind, Severity
from designer.model.units import counted

# Below these zooms, a box drops its port gauges, then all but its name, and then that too.
DETAIL_ZOOM, PART_ZOOM, NAME_ZOOM = 0.72, 0.38, 0.17
RADIUS = 7.0

_SMALLEST_LETTERED, _MARGINS = 16.0, 12.0
_NAME_PX, _PART_PX, _SMALLEST_PX = 9.5, 8.0, 6.5
# The side of a sign, and the room that it takes, as shares of the name's size.
_GLYPH_SIDE, _GLYPH_ROOM = 0.95, 1.25
# On a level with more boxes, signs would double the time of a frame and tell little.
_MAX_SIGNED = 200
_NUMBER = re.compile(r"[0-9]+(?=\]?$)")
_BREAK = re.compile(r"(?<=[-_ /])|(?=\[)")
# A glyph tells a kind of box without its colour: lines as x1, y1, x2, y2, and rectangles as left,
# top, side, side and whether filled. All lie in a square of 12 about the origin.
_PINS = [
    line
    for at in (-2, 2)
    for near, far in ((4, 6), (-4, -6))
    for line in ((at, near, at, far), (near, at, far, at))
]
_ARROW = [(-5, -2.5, 5, -2.5), (5, -2.5, 2.5, -5)]
_GLYPH_LINES: dict[str, Sequence[tuple[float, float, float, float]]] = {
    "gpu": _PINS,
    "cpu": [(0, -5, 0, 5), (-5, 0, 5, 0)],
    "switch": [*_ARROW, *((-a, -b, -c, -d) for a, b, c, d in _ARROW)],
    "nic": [(-5, -6, -5, 6), (-1, 3, -1, 5), (3, 3, 3, 5)],
    "memory": [(-2, -1, -2, 1), (2, -1, 2, 1), (-4, 3, -4, 5), (0, 3, 0, 5), (4, 3, 4, 5)],
    "block": [(-2, -5, 5, -5), (5, -5, 5, 2)],
}
_GLYPH_RECTANGLES: dict[str, Sequence[tuple[float, float, float, float, bool]]] = {
    "gpu": [(-4, -4, 8, 8, False), (-1.2, -1.2, 2.4, 2.4, True)],
    "cpu": [(-5, -5, 10, 10, False)],
    "nic": [(-5, -4, 10.5, 7, False)],
    "memory": [(-5.5, -3, 11, 6, False)],
    "block": [(-5, -2, 7, 7, False)],
}


class _Inks(NamedTuple):
    name: str
    faint: str
    glyph: str


def box_kind(level: LevelGraph, box: int) -> Kind:
    kind: Kind = KINDS[level.boxes.kind[box]]
    return kind


def box_subject(level: LevelGraph, box: int) -> str:
    """Return the name of the part or the block that a box is."""
    spec = level.fabric.netlist.specs.components[int(level.boxes.spec[box])]
    component = level.boxes.component[box]
    return spec.block or level.fabric.part_of(component).name or spec.part or ""


def box_summary(level: LevelGraph, box: int) -> str:
    """Return what a box holds, if it stands for more than one part."""
    gpus, parts = int(level.boxes.gpus[box]), int(level.boxes.parts[box])
    if level.boxes.component[box] != NONE and parts == 1:
        return ""
    held = counted(gpus, "GPU") if gpus else counted(parts, "part")
    if level.failures[box]:
        return f"{held}, {level.failures[box]:,} failed"
    is_spare = level.fabric.netlist.instances.state[max(level.boxes.instance[box], 0)] == SPARE
    return "spare" if is_spare else held


def shows_only_number(scene: Scene, box: int, zoom: float) -> bool:
    """Say whether a box is too small for its name at a zoom."""
    width, height = scene.sizes[box].tolist()
    lines, _, _ = _readable(_names(scene.level, box), "", width - 10, height, zoom)
    return lines[0].isdigit()


def box_colours(kind: str, step: int, colouring: Colouring, palette: Palette) -> tuple[str, str]:
    """Return a box's fill and outline."""
    if step == FADED:
        return mix(palette.background, palette.surface, 0.6), palette.border
    if step >= 0:
        colour = colouring.colours[step]
        return mix(palette.surface, colour, 0.3 if colouring.is_bold else 0.9), colour
    if not colouring.shows_kinds:
        return palette.surface, mix(palette.border, palette.muted, 0.5)
    return palette.tint(palette.kind(kind)), palette.kind(kind)


def box_shapes(
    scene: Scene, box: int, colouring: Colouring, palette: Palette, zoom: float
) -> Iterator[Shape]:
    """Yield the shapes of a box, with as much detail as can be read at a zoom."""
    level = scene.level
    left, top, right, bottom = scene.box_bounds[box].tolist()
    is_failed, step = bool(level.boxes.failed[box]), int(colouring.box_step[box])
    step = FADED if is_failed else step
    fill, edge = box_colours(box_kind(level, box), step, colouring, palette)
    size, weight = (right - left, bottom - top), max(1.25, 1 / zoom)
    if box_summary(level, box):
        yield Rect(left + 4, top + 4, *size, fill, mix(fill, edge, 0.6), weight, RADIUS)
    yield Rect(
        left, top, *size, fill, palette.error if is_failed else edge, weight, RADIUS, is_failed
    )
    if level.failures[box] and not is_failed:
        yield Rect(left, top, *size, None, palette.error, weight * 1.4, RADIUS, dashed=True)
    if is_failed:
        for corners in (((left, top), (right, bottom)), ((left, bottom), (right, top))):
            yield Polyline(corners, palette.error, weight, opacity=0.35)
    ink = palette.muted if step == FADED else palette.text if step < 0 else text_on(fill)
    if min(size) < _SMALLEST_LETTERED:
        return
    note = "failed" if is_failed else colouring.box_note(box)
    inks = _Inks(ink, palette.muted if step < 0 else ink, edge if colouring.shows_kinds else ink)
    if zoom < DETAIL_ZOOM:
        has_room = zoom >= PART_ZOOM and not note
        both = list(_name_and_part(scene, box, inks, zoom)) if has_room else []
        yield from both or _name_alone(scene, box, note, inks, zoom)
        return
    yield from _lines(scene, box, note, inks)
    if not (box_summary(level, box) or note) and step != FADED and size[1] >= 44:
        yield from _gauges(scene, box, palette, fill)


def badge_shapes(
    x: float, y: float, severity: Severity, count: int, palette: Palette, zoom: float
) -> list[Shape]:
    """Mark findings: a disc for errors, a triangle for warnings, a square for information."""
    colour, r = palette.severity(severity), 9 / min(max(zoom, 0.35), 1.0)
    text = str(count) if 1 < count < 10 else "i" if severity == "info" else "!"
    corners = ((x, y - 1.25 * r), (x + 1.25 * r, y + 0.85 * r), (x - 1.25 * r, y + 0.85 * r))
    marks: dict[Severity, Shape] = {
        "error": Circle(x, y, r, colour, palette.background, r / 6),
        "warning": Polyline(corners, palette.background, r / 6, colour),
        "info": Rect(x - r, y - r, 2 * r, 2 * r, colour, palette.background, r / 6, r / 2),
    }
    middle = y + 0.1 * r * (severity == "warning")
    return [marks[severity], Text(x, middle, text, text_on(colour), r * 1.2, "middle", bold=True)]


def _name_alone(scene: Scene, box: int, note: str, inks: _Inks, zoom: float) -> Iterator[Shape]:
    """Yield the fullest form of a name that can be read, the same for all copies."""
    (x, y), (width, height) = scene.centres[box].tolist(), scene.sizes[box].tolist()
    lines, longest, size = _readable(_names(scene.level, box), note, width - 10, height, zoom)
    if len(lines) == 1 and not note:
        yield from _signed(scene, box, (lines[0], longest), y, size, inks)
        return
    for row, line in enumerate(lines):
        middle = y + (row - (len(lines) - 1) / 2) * size * 1.1
        yield Text(x, middle, line, inks.name, size, "middle", bold=True)


def _readable(
    names: tuple[str, str], note: str, room: float, height: float, zoom: float
) -> tuple[tuple[str, ...], str, float]:
    """Return the lines to show, the first line of the longest copy, and their size."""
    for form, model in zip(*(_forms(name, note) for name in names), strict=False):
        widest = max(text_width(line, 1, bold=True) for line in (*form, *model)) or 1
        size = min(_NAME_PX / zoom, height * 0.74 / len(form), room / widest)
        if size * zoom >= _SMALLEST_PX:
            return form, model[0], size
    text, size = fit_text(names[0], min(_SMALLEST_PX * 1.25 / zoom, height * 0.74), room, True)
    return (text,), names[1], size


def _forms(name: str, note: str) -> list[tuple[str, ...]]:
    """Return ever shorter ways to show a box: with an overlay's note, on two lines, by number."""
    forms: list[tuple[str, ...]] = [(name, note), (note,), (name,)] if note else [(name,)]
    if breaks := [found.start() for found in _BREAK.finditer(name, 1)]:
        cut = min(breaks, key=lambda place: abs(place - len(name) / 2))
        forms.append((name[:cut], name[cut:]))
    if number := _NUMBER.search(name):
        forms.append((number[0],))
    return forms


def _subjects(level: LevelGraph, box: int) -> list[str]:
    """Return the name of what a box is, then its id, which is usually shorter."""
    subject = box_subject(level, box)
    part_id = level.fabric.netlist.specs.components[int(level.boxes.spec[box])].part or subject
    return [subject, part_id]


def _name_and_part(scene: Scene, box: int, inks: _Inks, zoom: float) -> Iterator[Shape]:
    """Yield a name over what the box is, or nothing if the two could not both be read."""
    level = scene.level
    (x, y), (width, height) = scene.centres[box].tolist(), scene.sizes[box].tolist()
    room, least = width - _MARGINS, _SMALLEST_PX / zoom
    longest = text_width(_names(level, box)[1], 1, bold=True) or 1
    size = min(_NAME_PX / zoom, height * 0.4, room / longest)
    small = min(_PART_PX / zoom, size * 0.88)
    texts = [summary] if (summary := box_summary(level, box)) else _subjects(level, box)
    text = next((text for text in texts if text_width(text, least) <= room), None)
    if text is not None and size >= least and height >= 2.4 * least:
        small = max(least, min(small, room / (text_width(text, 1) or 1)))
        yield from _signed(scene, box, _names(level, box), y - small * 0.58, size, inks)
        yield Text(x, y + size * 0.6, text, inks.faint, small, "middle")


def _names(level: LevelGraph, box: int) -> tuple[str, str]:
    """Return a box's name, and the longest among those of its copies."""
    return level.boxes.names[box], level.boxes.names[level.last_copy[box]]


def _signed(
    scene: Scene, box: int, names: tuple[str, str], y: float, size: float, inks: _Inks
) -> Iterator[Shape]:
    """Yield a name, after the sign of its box's kind if the longest has room for that."""
    (name, longest), level = names, scene.level
    x, room = float(scene.centres[box, 0]), float(scene.sizes[box, 0]) - 10
    kind = "block" if level.boxes.component[box] == NONE else box_kind(level, box)
    needed = text_width(longest, size, bold=True) + size * _GLYPH_ROOM
    if kind in _GLYPH_LINES and needed <= room and level.size <= _MAX_SIGNED:
        x += size * _GLYPH_ROOM / 2
        before = x - text_width(name, size, bold=True) / 2 - size * (_GLYPH_ROOM - _GLYPH_SIDE / 2)
        yield from _glyph_shapes(kind, before, y, size * _GLYPH_SIDE, inks.glyph)
    name, size = fit_text(name, size, room, bold=True)
    yield Text(x, y, name, inks.name, size, "middle", bold=True)


def _lines(scene: Scene, box: int, note: str, inks: _Inks) -> Iterator[Shape]:
    level = scene.level
    (x, y), (width, height) = scene.centres[box].tolist(), scene.sizes[box].tolist()
    last, subjects = note or box_summary(level, box), _subjects(level, box)
    subject = next((s for s in subjects if text_width(s, 9) <= width - 10), subjects[-1])
    lines = [(subject, inks.faint, False)]
    if last:
        lines.append((last, inks.name if note else inks.faint, bool(note)))
    if height < 50:
        lines = [] if height < 34 else lines[-1:]
    top = y - 7 * len(lines) - (3 if not last and height >= 44 else 0)
    yield from _signed(scene, box, _names(level, box), top, 13.0, inks)
    for row, (text, colour, bold) in enumerate(lines, 1):
        text, size = fit_text(text, 10.5, width - 10, bold)
        yield Text(x, top + 14.5 * row, text, colour, size, "middle", bold)


def _gauges(scene: Scene, box: int, palette: Palette, fill: str) -> Iterator[Rect]:
    """Yield a bar for each pool of ports, filled as far as it is used; red past its end."""
    fabric, component = scene.level.fabric, scene.level.boxes.component[box]
    pools = [
        (i, p) for i, p in enumerate(fabric.pools[fabric.components.part[component]]) if p.lanes
    ]
    x, bottom = float(scene.centres[box, 0]), float(scene.box_bounds[box, 3])
    pitch = min(44.0, (float(scene.sizes[box, 0]) - 20) / max(len(pools), 1))
    for place, (number, pool) in enumerate(pools if pitch > 8 else ()):
        share = float(scene.level.fabric.lanes_used[component, number]) / pool.lanes
        colour = palette.error if share > 1 else palette.family(pool.types[0].family or "")
        left, width = x + (place - len(pools) / 2) * pitch + 2, pitch - 4
        yield Rect(left, bottom - 9, width, 3, mix(fill, colour, 0.22), radius=1.5)
        if share:
            yield Rect(left, bottom - 9, max(3, width * min(share, 1)), 3, colour, radius=1.5)


def _glyph_shapes(kind: str, x: float, y: float, side: float, colour: str) -> Iterator[Shape]:
    """Yield the sign of a kind of part, or of a block, by its centre."""
    unit = side / 12
    pen = 1.25 * unit
    for left, top, width, height, is_filled in _GLYPH_RECTANGLES.get(kind, ()):
        area = x + left * unit, y + top * unit, width * unit, height * unit
        yield Rect(*area, colour if is_filled else None, colour, pen, unit)
    yield Strokes(np.reshape(_GLYPH_LINES[kind], (-1, 2, 2)) * unit + [x, y], colour, pen)
