"""A level of the canvas as a WiredSheet, in which every wire runs from box to box."""

from dataclasses import replace

import numpy as np

from designer.drawing.annotations import frame_bounds, note_bounds
from designer.drawing.boxes import RADIUS, box_colours, box_kind, box_subject, box_summary
from designer.drawing.opening import OpenScene
from designer.drawing.painting import Painting
from designer.drawing.palette import text_on
from designer.drawing.shapes import Bounds, Point, Rect, corner_and_size
from designer.drawing.sheet import Box, Wire, WiredSheet, arch
from designer.drawing.wires.pieces import bent_wires
from designer.drawing.wires.routes import HIDDEN
from designer.graph.arrays import Floats
from designer.model.errors import InputError

# An editor keeps an element of the page for each, and stalls on more.
MAX_CELLS = 20_000
_MAX_LABELLED, _OVER_A_ROW = 200, 24.0


def level_sheet(painting: Painting) -> WiredSheet:
    """Return what shows of a painting. An opened block is a frame, and a bus its single wires."""
    scene, palette, level = painting.scene, painting.palette, painting.scene.level
    boxes = np.flatnonzero(~scene.is_hidden).tolist()
    wires = np.flatnonzero(scene.routes.role[scene.routes.wire_lines[:, 0]] != HIDDEN).tolist()
    if (cells := len(boxes) + len(wires)) > MAX_CELLS:
        cause = f"{cells:,} boxes and wires are on show, and the most for draw.io is {MAX_CELLS:,}."
        raise InputError(cause, "Export the fabric diagram, or the inside of a block.")
    sheet = WiredSheet(level.path or level.fabric.design.name, bounds=scene.bounds)
    number = {box: sheet.add(_box(painting, box)) for box in boxes}
    bends = scene.bends if isinstance(scene, OpenScene) else bent_wires(level, scene.layout.bends)
    for wire in wires:
        a, b = number[level.wires.a[wire]], number.get(level.wires.b[wire])
        drawn = _wire(painting, wire, a, b)
        if wire in bends and b is not None:
            ends = sheet.boxes[a].at(0.5, 0.5), sheet.boxes[b].at(0.5, 0.5)
            drawn = replace(drawn, points=ends, bends=_points(bends[wire]))
        elif scene.routes.is_on_bus[wire] and b is not None:
            rise = sheet.boxes[b].rect.y - sheet.boxes[a].rect.y
            ends = sheet.boxes[a].at(0.5, rise > 0), sheet.boxes[b].at(0.5, rise < 0)
            drawn = replace(drawn, points=ends if rise else arch(*ends, _OVER_A_ROW))
        sheet.wires.append(drawn)
    for frame in scene.layout.frames:
        rect = _rect(frame_bounds(frame), None, palette.border)
        sheet.add(Box(rect, frame.label, palette.muted, is_frame=True))
    for note in scene.layout.notes:
        sheet.add(
            Box(_rect(note_bounds(note), palette.note, palette.border), "", palette.text, note.text)
        )
    return sheet


def _rect(bounds: Bounds, fill: str | None, edge: str, dashed: bool = False) -> Rect:
    return Rect(*corner_and_size(bounds), fill, edge, 1.25, RADIUS, dashed)


def _box(painting: Painting, box: int) -> Box:
    level, palette = painting.scene.level, painting.palette
    step, is_failed = int(painting.colouring.box_step[box]), bool(level.boxes.failed[box])
    fill, edge = box_colours(box_kind(level, box), step, painting.colouring, palette)
    bounds = painting.scene.box_bounds[box].tolist()
    rect = _rect(bounds, fill, palette.error if is_failed else edge, is_failed)
    if level.is_open[box]:
        sheet = _rect(bounds, palette.surface, palette.muted)
        return Box(sheet, level.boxes.names[box], palette.text, is_frame=True)
    summary, ink = box_summary(level, box), palette.text if step < 0 else text_on(fill)
    detail = "\n".join(filter(None, (box_subject(level, box), summary)))
    return Box(rect, level.boxes.names[box], ink, detail, 11.0, is_stack=bool(summary))


def _wire(painting: Painting, wire: int, a: int, b: int | None) -> Wire:
    routes, wires = painting.scene.routes, painting.scene.level.wires
    count, line, is_failed = wires.count[wire], routes.wire_lines[wire, 0], bool(wires.failed[wire])
    points = _points(routes.curves[line, :: 1 if routes.is_bent[line] else 3])
    colour = painting.wire_colour(int(painting.colouring.wire_step[wire]))
    colour = painting.palette.error if is_failed else colour
    label = f"×{count:,}" if count > 1 and len(wires.a) <= _MAX_LABELLED else ""
    return Wire(a, b, points, colour, 1.3 if count == 1 else 2.0, is_failed, label=label)


def _points(rows: Floats) -> tuple[Point, ...]:
    return tuple((x, y) for x, y in rows.tolist())
