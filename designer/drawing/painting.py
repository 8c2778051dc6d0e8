"""Turns a scene into shapes: only those in view, in batches, with as much detail as can be seen."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np

from designer.drawing.annotations import frame_label_shapes, frame_shapes, note_shapes
from designer.drawing.badges import Badges
from designer.drawing.boxes import (
    NAME_ZOOM,
    PART_ZOOM,
    badge_shapes,
    box_colours,
    box_kind,
    box_shapes,
    box_subject,
    shows_only_number,
)
from designer.drawing.circuits import arcs, joined_boxes
from designer.drawing.opened_blocks import sheet_shapes, title_shapes
from designer.drawing.overlays import FADED, Colouring
from designer.drawing.palette import Palette, mix
from designer.drawing.scene import Scene, bounds_round, grown, overlapping
from designer.drawing.shapes import Bounds, Rect, Rects, Shape, Strokes, Text
from designer.drawing.text_metrics import text_width
from designer.drawing.wires.curves import points_along
from designer.drawing.wires.labels import LABEL_HEIGHT, LABEL_PADDING, LABEL_SIZE, Label
from designer.drawing.wires.routes import BAR, DROP, WIRE
from designer.fabric.netlist import NONE
from designer.graph.arrays import Bools, Floats, Ints, distinct, joint_labels, rows_by_label
from designer.model.base import SEVERITIES
from designer.model.finding import Finding

# More boxes than this in view are drawn as plain rectangles at any zoom that hides their detail.
_CROWD, _CROWD_OF_LINES, _CROWD_OF_FRAMES = 200, 2000, 32
_MAX_CAPTIONS, _MIN_CAPTIONED = 12, 8
_MAX_SINGLED_OUT, _MAX_SINGLED_OUT_OPENED = 12, 256
_MAX_CLEAR_CIRCUITS = 60
_MAX_WIDE_WIRES = 1000
_CROWD_OF_BADGES, _BADGE_CELL_PX = 300, 38
_BADGE_DOT = np.array([-24, -24, 24, 24])


@dataclass(frozen=True, eq=False)
class Painting:
    """A scene in one theme and overlay."""

    scene: Scene
    palette: Palette
    colouring: Colouring
    badges: Badges = field(default_factory=Badges)

    def shapes(self, area: Bounds, zoom: float) -> Iterator[Shape]:
        """Yield everything that shows in an area, from the back to the front."""
        scene, layout = self.scene, self.scene.layout
        frames = [layout.frames[row] for row in self.frames_in(area, zoom)]
        yield from self.sheet_shapes(area, zoom)
        for frame in frames:
            yield from frame_shapes(frame, self.palette)
        yield from self.line_shapes(area, zoom, self.is_over_sheets)
        yield from self.circuit_shapes(area, zoom)
        for frame in frames:
            yield from frame_label_shapes(frame, self.palette, zoom)
        yield from self.box_shapes(area, zoom)
        if len(self._singled_out):
            colour = self.wire_colour(self.colouring.wire_step[self._singled_out[0]])
            width = max(2.8, 2 / zoom) / (1 if len(self._singled_out) <= _MAX_SINGLED_OUT else 2)
            yield Strokes(self.scene.direct_lines(self._singled_out), colour, width)
        yield from self.label_shapes(area, zoom)
        yield from title_shapes(scene, self.palette, area, zoom)
        for row in np.flatnonzero(overlapping(scene.note_rows, grown(area, 2))).tolist():
            yield from note_shapes(layout.notes[row], self.palette)
        yield from self.badge_shapes(area, zoom)

    def prepare(self) -> None:
        """Work out ahead all that takes a pass over the fabric, so that no frame has to."""
        scene = self.scene
        for zoom in (NAME_ZOOM / 2, 1.0):
            list(self.shapes(scene.bounds[:2] * 2, zoom))
        _ = scene.level.fabric.lanes_used, scene.level.failures, scene.level.box_named

    def sheet_shapes(
        self, area: Bounds, zoom: float, boxes: Bools | bool = True, lines: Bools | bool = True
    ) -> Iterator[Shape]:
        """Yield the opened blocks, each over the wires that only pass it by."""
        for depth in range(self.scene.level.depth.max(initial=0)):
            yield from self.line_shapes(area, zoom, (self._line_depth == depth) & lines)
            yield from sheet_shapes(self.scene, self.palette, area, zoom, depth, boxes)

    @cached_property
    def is_over_sheets(self) -> Bools:
        """Mark the lines that `sheet_shapes` leaves out."""
        marked: Bools = self._line_depth == self.scene.level.depth.max(initial=0)
        return marked

    @cached_property
    def _line_depth(self) -> Ints:
        """That of the deeper end of its wires; for a drop or a bar, that of its own boxes."""
        scene, level, routes = self.scene, self.scene.level, self.scene.routes
        if not level.is_open.any():
            return np.zeros(len(routes.curves), np.int64)
        a, b = level.wires.a, np.where(level.wires.b == NONE, level.wires.a, level.wires.b)
        depth = routes.highest(np.maximum(level.depth[a], level.depth[b]))
        for drop, bar in ((0, 1), (4, 3)):
            lines, a_on, b_on = (rows[routes.is_on_bus] for rows in (routes.wire_lines, a, b))
            outside = (
                np.abs(routes.curves[lines[:, drop], 0] - scene.centres[a_on])
                - scene.sizes[a_on] / 2
            )
            own = np.where(outside.max(axis=1) < 1, a_on, b_on)
            depth[lines[:, drop]] = depth[lines[:, bar]] = level.depth[own]
        return depth

    def frames_in(self, area: Bounds, zoom: float) -> list[int]:
        """Return the frames to draw. From far away, those of many opened blocks would be specks."""
        rows = self.scene.frame_rows
        if zoom < NAME_ZOOM and len(rows) > _CROWD_OF_FRAMES:
            return []
        shown: list[int] = np.flatnonzero(overlapping(rows, grown(area, 2))).tolist()
        return shown

    def line_shapes(self, area: Bounds, zoom: float, among: Bools | None = None) -> Iterator[Shape]:
        """Yield the lines of the routes, one batch for each style, the faded ones first."""
        routes = self.scene.routes
        shown = overlapping(routes.bounds, grown(area, 4 / min(zoom, 1)))
        lines = np.flatnonzero(shown if among is None else shown & among)
        styles, style = distinct(self._line_style[lines])
        for code, rows in zip(styles.tolist(), rows_by_label(style, len(styles)), strict=True):
            step, weight, is_failed, is_bent = code // 16 + FADED, code // 4 % 4, code & 2, code & 1
            curves = routes.curves[lines[rows]]
            width = (1.3, 2.0, 2.8, 3.6)[weight]
            least_px = 1.0 if weight < 2 or self._is_crowded else 2.0
            yield Strokes(
                curves if is_bent else curves[:, ::3],
                self.palette.error if is_failed else self.wire_colour(step),
                max(width, least_px / zoom),
                dashed=bool(is_failed),
                opacity=self._opacity if weight < 2 else 1.0,
                hairline=weight < 2 and self._singles > _MAX_WIDE_WIRES,
            )

    def circuit_shapes(self, area: Bounds, zoom: float, at: Sequence[int] = ()) -> Iterator[Shape]:
        """Yield a dashed arc between each two boxes that circuits join; or bold ones `at` some."""
        scene, pairs, is_failed = self.scene, self._joined[:, :2], self._joined[:, 2] > 0
        curves = arcs(scene.centres[pairs], scene.sizes[pairs])
        shown = overlapping(np.hstack([curves.min(axis=1), curves.max(axis=1)]), area)
        shown &= np.isin(pairs, at).any(axis=1) if at else True
        opacity = 0.8 if at or len(pairs) <= _MAX_CLEAR_CIRCUITS else 0.3
        for rows, colour in ((~is_failed, self.palette.accent), (is_failed, self.palette.error)):
            if len(own := curves[rows & shown]):
                width = max(1.6, 1 / zoom) * (2 if at else 1)
                yield Strokes(own, colour, width, dashed=not at, opacity=opacity)

    @cached_property
    def _joined(self) -> Ints:
        """Circuits show while a cable at each of their ends does."""
        scene, pairs = self.scene, joined_boxes(self.scene.level)
        is_drawn = scene.routes.is_drawn
        is_wired = np.isin(
            pairs[:, :2], [scene.level.wires.a[is_drawn], scene.level.wires.b[is_drawn]]
        )
        return pairs[is_wired.all(axis=1)]

    def box_shapes(self, area: Bounds, zoom: float, among: Bools | None = None) -> Iterator[Shape]:
        scene = self.scene
        shown = overlapping(scene.solid_bounds, grown(area, 8))
        boxes = np.flatnonzero(shown if among is None else shown & among)
        if not self.is_far(zoom):
            for box in boxes.tolist():
                yield from self._shapes_of_box(box, zoom)
            return
        colours, colour_of = self._far_colours
        for colour, rows in zip(
            colours, rows_by_label(colour_of[boxes], len(colours)), strict=True
        ):
            if len(rows):
                yield Rects(scene.box_bounds[boxes[rows]], colour)

    def label_shapes(
        self, area: Bounds, zoom: float, among: Bools | None = None
    ) -> Iterator[Shape]:
        """Yield the labels of the lines; from far away, captions for the runs of boxes instead."""
        if self.is_far(zoom):
            yield from self._caption_shapes(zoom)
            return
        if zoom < PART_ZOOM and among is None:
            yield from self._caption_shapes(zoom)
        labels = self.scene.labels(zoom)
        for row in np.flatnonzero(overlapping(labels.bounds, grown(area, 4))).tolist():
            label = labels.items[row]
            step = int(self._line_step[label.line])
            if step != FADED and (among is None or among[label.line]):
                colour = self.wire_colour(step)
                yield from self.pill(label.x, label.y, label.text, colour, label.scale)

    def badge_shapes(self, area: Bounds, zoom: float) -> Iterator[Shape]:
        findings, spots = self._badged, self.badge_spots
        shown = overlapping(np.tile(spots, 2), grown(area, 36))
        shown[: len(self.badges.boxes)] &= ~self.scene.is_hidden[list(self.badges.boxes)]
        shown[len(self.badges.boxes) :] &= self._wires_badged(min(max(zoom, 0.35), 1.0))
        if len(findings) > _CROWD_OF_BADGES and self.is_far(zoom):
            for number, severity in reversed(list(enumerate(SEVERITIES))):
                dots = np.tile(spots[shown & (self._severities == number)], 2) + _BADGE_DOT
                yield Rects(dots, self.palette.severity(severity))
            return
        for row in np.flatnonzero(shown).tolist():
            (x, y), own = spots[row].tolist(), findings[row]
            yield from badge_shapes(x, y, own[0].severity, len(own), self.palette, zoom)

    @cached_property
    def _badged(self) -> list[list[Finding]]:
        return [*self.badges.boxes.values(), *self.badges.wires.values()]

    @cached_property
    def _severities(self) -> Ints:
        return np.array([SEVERITIES.index(own[0].severity) for own in self._badged], np.int64)

    @cached_property
    def _wires_badged(self) -> Callable[[float], Bools]:
        """A fan of faulty wires would pile its badges up, so each cell of a grid gets one."""
        spots = self.badge_spots[len(self.badges.boxes) :]
        drawn = np.flatnonzero(self.scene.routes.is_drawn[list(self.badges.wires)])

        def mark_firsts(scale: float) -> Bools:
            cells = spots[drawn] * scale // _BADGE_CELL_PX
            return np.isin(np.arange(len(spots)), drawn[np.unique(cells, True, axis=0)[1]])

        return lru_cache(maxsize=1)(mark_firsts)

    def pill(self, x: float, y: float, text: str, colour: str, scale: float = 1) -> list[Shape]:
        """Return a short text on a rounded label, by its centre."""
        label, palette = Label(x, y, text, 0, scale), self.palette
        width, height = label.width, label.height
        area = x - width / 2, y - height / 2, width, height
        return [
            Rect(*area, palette.surface, colour, scale * 0.8, radius=height / 2),
            Text(x, y, text, palette.text, LABEL_SIZE * scale, "middle"),
        ]

    def wire_colour(self, step: int) -> str:
        faded = mix(self.palette.background, self.palette.muted, 0.3)
        return faded if step < 0 else self.colouring.colours[step]

    @cached_property
    def badge_spots(self) -> Floats:
        """Where each badge is: those of the boxes, then those of the wires."""
        routes = self.scene.routes
        corners = self.scene.box_bounds[list(self.badges.boxes)][:, [2, 1]] + [-2, 2]
        lines = routes.curves[routes.wire_lines[list(self.badges.wires), 0]]
        return np.concatenate([corners, points_along(lines, np.array([0.35]))[:, 0]])

    @cached_property
    def _shapes_of_box(self) -> Callable[[int, float], list[Shape]]:
        """Remember a box's shapes, since a pan paints it again for each strip that it is in."""
        scene, colouring, palette = self.scene, self.colouring, self.palette
        remembered = lru_cache(maxsize=4096)
        return remembered(lambda box, zoom: list(box_shapes(scene, box, colouring, palette, zoom)))

    def _caption_shapes(self, zoom: float) -> Iterator[Shape]:
        """Name runs of boxes: across a deep run of blank ones, and above any other."""
        scale, taken, is_far = 1.1 / zoom, np.empty((0, 4)), self.is_far(zoom)
        for (left, top, right, bottom), text, boxes in self._captions:
            reach = text_width(text, LABEL_SIZE) / 2 * scale
            x, y = (left + right) / 2, (top + bottom) / 2
            if not (is_far or self._shows_numbers(boxes, zoom)):
                continue
            if not is_far or bottom - top < 2 * LABEL_HEIGHT * scale:
                x = min(x, left + reach + LABEL_PADDING * scale)
                y = top - LABEL_HEIGHT * 0.7 * scale
            area = grown((x - reach, y, x + reach, y), LABEL_HEIGHT / 2 * scale)
            if not overlapping(taken, area).any():
                taken = np.vstack([taken, area])
                yield from self.pill(x, y, text, self.palette.muted, scale)

    def _shows_numbers(self, run: Ints, zoom: float) -> bool:
        return len(run) >= _MIN_CAPTIONED and shows_only_number(self.scene, run[0], zoom)

    def is_far(self, zoom: float) -> bool:
        return zoom < (NAME_ZOOM * 1.75 if self.scene.level.size > _CROWD else NAME_ZOOM)

    @cached_property
    def _is_crowded(self) -> bool:
        return len(self.scene.routes.curves) > _CROWD_OF_LINES

    @cached_property
    def _singles(self) -> int:
        return int((self.scene.routes.role == WIRE).sum())

    @property
    def _opacity(self) -> float:
        return 0.9 if self._singles < 100 else 0.65

    @cached_property
    def _line_step(self) -> Ints:
        steps = self.colouring.wire_step.copy()
        steps[self._singled_out] = FADED
        return self.scene.routes.highest(steps)

    @cached_property
    def _singled_out(self) -> Ints:
        """The few wires of buses that an overlay is about, which are clearer from box to box."""
        wires = np.flatnonzero((self.colouring.wire_step >= 0) & self.scene.routes.is_on_bus)
        most = _MAX_SINGLED_OUT_OPENED if self.scene.level.is_open.any() else _MAX_SINGLED_OUT
        return wires if self.colouring.is_bold and len(wires) <= most else wires[:0]

    @cached_property
    def _line_style(self) -> Ints:
        """A number for each line: its step, its weight, whether it has failed, whether it bends."""
        routes, wires, step = self.scene.routes, self.scene.level.wires, self._line_step
        is_bundle = (routes.highest(wires.count) > 1) & (routes.role != DROP)
        weight = np.where(routes.role == BAR, 2, is_bundle)
        if self.colouring.is_bold:
            weight = np.where(step < 0, 0, np.maximum(weight, 1) + 1)
        is_failed = routes.highest((~wires.failed).astype(np.int64)) == 0
        style: Ints = (step - FADED) * 16 + weight * 4 + is_failed * 2 + routes.is_bent
        return style

    @cached_property
    def _far_colours(self) -> tuple[list[str], Ints]:
        """Return the solid colours of boxes seen from far away, and each box's among them."""
        level, steps = self.scene.level, self.colouring.box_step
        keys = (self.scene.graph.group * 256 + steps - FADED) * 2 + level.boxes.failed
        _, firsts, colour_of = np.unique(keys, return_index=True, return_inverse=True)
        colours = []
        for box in firsts.tolist():
            fill, edge = box_colours(box_kind(level, box), steps[box], self.colouring, self.palette)
            colours.append(self.palette.error if level.boxes.failed[box] else mix(edge, fill, 0.25))
        return colours, colour_of

    @cached_property
    def _captions(self) -> list[tuple[Bounds, str, Ints]]:
        """Name the longest runs of like boxes in one tier, such as `leaf × 32`."""
        scene, level = self.scene, self.scene.level
        keys, run = distinct(scene.graph.rank * level.size + scene.graph.group)
        if level.is_open.any():
            keys, run = distinct(joint_labels(level.holder + 1, scene.graph.group))
        run = np.where((level.depth == 0) & ~scene.is_hidden & ~level.is_open, run, NONE)
        captions = []
        for boxes in sorted(rows_by_label(run, len(keys)), key=len)[::-1][:_MAX_CAPTIONS]:
            if not len(boxes):
                break
            first, last = level.member_id(boxes[0]), level.member_id(boxes[-1])
            name = first if first == last else box_subject(level, boxes[0])
            text = f"{name[:40]} × {len(boxes):,}" if len(boxes) > 1 else name[:40]
            captions.append((bounds_round(scene.box_bounds[boxes]), text, boxes))
        return captions
