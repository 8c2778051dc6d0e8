"""The look of one box: a part with its port gauges, or a block instance with its summary."""

import re
from collections.abc import Iterator
from functools import lru_cache

from designer.drawing.lettering import fitted, text_width
from designer.drawing.level import Level
from designer.drawing.overlays import FADED, Colouring
from designer.drawing.palette import Palette, mix, text_on
from designer.drawing.scene import Scene
from designer.drawing.shapes import Circle, Polyline, Rect, Shape, Text
from designer.fabric.netlist import NONE
from designer.model.base import KINDS, Kind, Severity
from designer.model.units import counted

# Below these zooms, a box shows only its name, and then nothing.
DETAIL_ZOOM, NAME_ZOOM = 0.62, 0.17
RADIUS = 7.0

_SMALLEST_LETTERED = 16.0
_NAME_PX, _SMALLEST_PX = 9.5, 6.5
_NUMBER = re.compile(r"[0-9]+(?=\]?$)")
_BREAK = re.compile(r"(?<=[-_ /])|(?=\[)")


def box_kind(level: Level, box: int) -> Kind:
    kind: Kind = KINDS[level.boxes.kind[box]]
    return kind


def box_subject(level: Level, box: int) -> str:
    """Return the name of the part or the block that a box is."""
    spec = level.fabric.netlist.specs.components[int(level.boxes.spec[box])]
    component = level.boxes.component[box]
    return spec.block or level.fabric.part_of(component).name or spec.part or ""


def box_summary(level: Level, box: int) -> str:
    """Return what a box holds, if it stands for more than one part."""
    gpus, parts = int(level.boxes.gpus[box]), int(level.boxes.parts[box])
    if level.boxes.component[box] != NONE and parts == 1:
        return ""
    held = counted(gpus, "GPU") if gpus else counted(parts, "part")
    return f"{held}, {level.failures[box]:,} failed" if level.failures[box] else held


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
    if zoom < DETAIL_ZOOM:
        yield from _name_alone(scene, box, note, ink, zoom)
        return
    yield from _lines(scene, box, note, ink, palette.muted if step < 0 else ink)
    if level.boxes.component[box] != NONE and step != FADED and size[1] >= 44 and not note:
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


def _name_alone(scene: Scene, box: int, note: str, ink: str, zoom: float) -> Iterator[Text]:
    """Yield the fullest form of a name that can be read, the same for all copies."""
    (x, y), (width, height) = scene.centres[box].tolist(), scene.sizes[box].tolist()
    names, room = scene.level.boxes.names, width - 10
    forms, longest = (_forms(names[row], note) for row in (box, scene.level.last_copy[box]))
    for form, model in zip(forms, longest, strict=False):
        widest = max(text_width(line, 1, bold=True) for line in (*form, *model)) or 1
        lines, size = form, min(_NAME_PX / zoom, height * 0.74 / len(form), room / widest)
        if size * zoom >= _SMALLEST_PX:
            break
    else:
        text, size = fitted(names[box], min(_SMALLEST_PX * 1.25 / zoom, height * 0.74), room, True)
        lines = (text,)
    for row, line in enumerate(lines):
        yield Text(
            x, y + (row - (len(lines) - 1) / 2) * size * 1.1, line, ink, size, "middle", True
        )


@lru_cache(maxsize=8192)
def _forms(name: str, note: str) -> list[tuple[str, ...]]:
    """Return ever shorter ways to show a box: with an overlay's note, on two lines, by number."""
    forms: list[tuple[str, ...]] = [(name, note), (note,), (name,)] if note else [(name,)]
    if breaks := [found.start() for found in _BREAK.finditer(name, 1)]:
        cut = min(breaks, key=lambda place: abs(place - len(name) / 2))
        forms.append((name[:cut], name[cut:]))
    if number := _NUMBER.search(name):
        forms.append((number[0],))
    return forms


def _lines(scene: Scene, box: int, note: str, ink: str, faint: str) -> Iterator[Text]:
    level = scene.level
    (x, y), (width, height) = scene.centres[box].tolist(), scene.sizes[box].tolist()
    last, subject = note or box_summary(level, box), box_subject(level, box)
    if fitted(subject, 10, width - 10)[0] != subject:
        # A part's id is usually shorter than its name.
        subject = level.fabric.netlist.specs.components[int(level.boxes.spec[box])].part or subject
    lines = [
        (level.boxes.names[box], 13.0, ink, True),
        (subject, 10.0, faint, False),
    ]
    lines += [(last, 10.0, ink if note else faint, bool(note))] * bool(last)
    if height < 50:
        lines = lines[:1] if height < 34 else [lines[0], lines[-1]]
    top = y - 7 * (len(lines) - 1) - (3 if not last and height >= 44 else 0)
    for row, (text, size, colour, bold) in enumerate(lines):
        text, size = fitted(text, size, width - 10, bold)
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
        share = float(scene.lanes_used[component, number]) / pool.lanes
        colour = palette.error if share > 1 else palette.family(pool.types[0].family or "")
        left, width = x + (place - len(pools) / 2) * pitch + 2, pitch - 4
        yield Rect(left, bottom - 9, width, 3, mix(fill, colour, 0.22), radius=1.5)
        if share:
            yield Rect(left, bottom - 9, max(3, width * min(share, 1)), 3, colour, radius=1.5)
