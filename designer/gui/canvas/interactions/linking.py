"""Drawing a link, and moving one end of a link. Both light up the boxes that can take it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from designer.drawing.boxes import RADIUS
from designer.drawing.scene import grown, overlapping
from designer.drawing.shapes import Bounds, Rect, Shape, Strokes, corner_and_size
from designer.drawing.wires.curves import edge_towards
from designer.editing.link_choice import LinkChooser
from designer.editing.links import connect, reconnect
from designer.fabric.netlist import NONE
from designer.graph.arrays import Floats, Ints
from designer.gui.canvas import marks
from designer.gui.canvas.describing import describe_error
from designer.gui.canvas.interaction import Interaction, Modifiers
from designer.gui.canvas.interactions.wiring_many import WireMany
from designer.gui.canvas.picking import HOVER_MARGIN
from designer.gui.canvas.sides import like_boxes
from designer.gui.canvas.viewport import SchematicViewport
from designer.model.base import TIERS
from designer.model.errors import InputError

_MIN_LIT_ZOOM = 0.25
_MAX_PARTS_TRIED = 256


@dataclass(frozen=True)
class _Verdict:
    """Whether a box can take the link: its free ports and what would happen, or else why not."""

    free: int
    text: str


class _Aiming(Interaction, ABC):
    """A line from a fixed point to the pointer, which looks for a box to land on."""

    changes_scenery = True

    def __init__(
        self, viewport: SchematicViewport, sources: tuple[int, ...], point: Floats
    ) -> None:
        self.viewport = viewport
        self.model = viewport.model
        self.sources = sources
        self.chooser = LinkChooser(self.model.edited_level())
        self.target: int | None = None
        self._point = point
        self._verdicts: dict[int, _Verdict] = {}

    @abstractmethod
    def judge(self, box: int) -> _Verdict:
        """Say whether a box can take the link. An InputError is a reason why not."""

    @abstractmethod
    def land(self, box: int) -> None:
        """Make the edit."""

    def parts_in(self, box: int) -> Ints:
        component = self.model.level.boxes.component[box : box + 1]
        return component if component[0] != NONE else self.model.level.components_in([box])

    def move(self, point: Floats, modifiers: Modifiers) -> None:
        under = self.model.scene.box_at(point, HOVER_MARGIN / 2 / self.viewport.camera.zoom)
        self._point, self.target = point, None if under in self.sources else under

    def release(self, point: Floats, modifiers: Modifiers) -> None:
        self.move(point, modifiers)
        verdict = None if self.target is None else self._verdict(self.target)
        self.viewport.begin(None)
        if self.target is not None and verdict and verdict.free:
            self.land(self.target)
        elif verdict:
            self.model.document.notices.tell(verdict.text)

    def scenery(self, area: Bounds, zoom: float) -> Iterator[Shape]:
        yield from self.viewport.usual_scenery(area, zoom)
        if zoom < _MIN_LIT_ZOOM:
            return
        bounds, palette = self.model.scene.solid_bounds, self.model.palette
        near = np.flatnonzero(overlapping(bounds, grown(area, 60))).tolist()
        free = {box: self._verdict(box).free for box in near if box not in self.sources}
        for box in (box for box, ports in free.items() if not ports):
            yield Rect(
                *corner_and_size(grown(bounds[box].tolist(), 2)), palette.background, opacity=0.65
            )
        lit = [box for box, ports in free.items() if ports]
        yield from marks.outlines(bounds[lit], palette.good, area, zoom)
        for box in lit:
            x, y = float(bounds[box, ::2].mean()), float(bounds[box, 1]) - 4
            scale = max(1.0, 0.85 / zoom)
            yield from self.model.painting.pill(x, y, f"{free[box]:,} free", palette.good, scale)

    def marks(self) -> Iterator[Shape]:
        scene, palette, zoom = self.model.scene, self.model.palette, self.viewport.camera.zoom
        sources = list(self.sources[:64])
        centres, end, colour = scene.centres[sources], self._point, palette.accent
        if self.target is not None:
            verdict = self._verdict(self.target)
            colour = palette.good if verdict.free else palette.error
            end = scene.centres[self.target]
        starts = edge_towards(centres, scene.sizes[sources], end)
        ends = np.tile(end, (len(sources), 1))
        if self.target is not None:
            ends = edge_towards(ends, scene.sizes[self.target], centres)
        yield Strokes(np.stack([starts, ends], axis=1), colour, 2 / zoom, self.target is None)
        if self.target is not None:
            view = self.viewport.visible_area
            yield Rect(
                *corner_and_size(scene.box_bounds[self.target].tolist()),
                colour,
                radius=RADIUS,
                opacity=0.2,
            )
            yield from marks.hint(verdict.text, self._point, colour, view, zoom)

    def _verdict(self, box: int) -> _Verdict:
        if box not in self._verdicts:
            try:
                self._verdicts[box] = self.judge(box)
            except InputError as error:
                self._verdicts[box] = _Verdict(0, describe_error(self.model.level.fabric, error))
        return self._verdicts[box]


class DrawLink(_Aiming):
    """Links two parts at once. With a block or several sources, it opens the wiring bar."""

    def __init__(self, viewport: SchematicViewport, source: int) -> None:
        picked = viewport.model.picked.boxes
        sources = picked if source in picked else (source,)
        super().__init__(viewport, sources, viewport.model.scene.centres[source])
        self._source = source
        rows = self.parts_in(source)
        kinds = np.unique(self.model.level.fabric.components.part[rows], return_index=True)[1]
        self._one_of_each_part: list[int] = rows[kinds].tolist()

    def judge(self, box: int) -> _Verdict:
        level = self.model.level
        if not self._are_parts(box):
            return self._judge_with_block(box)
        ends = level.box_id(self._source), level.box_id(box)
        option = self.chooser.choose(*ends)
        name = level.fabric.catalog.link_type(option.type_id).name or option.type_id
        if len(self.sources) > 1:
            return _Verdict(option.free_at_target, f"Wire {len(self.sources)} parts by {name}…")
        return _Verdict(
            option.free_at_target, f"{self.chooser.usual_count(*ends, option)} × {name}"
        )

    def land(self, box: int) -> None:
        level = self.model.level
        if len(self.sources) == 1 and self._are_parts(box):
            ends = level.box_id(self._source), level.box_id(box)
            self.model.edit(lambda edited: connect(edited, *ends), (self._source, box))
        else:
            alike = tuple(b for b in like_boxes(level, box) if b not in self.sources)
            targets = alike if len(self.sources) > 1 else (box,)
            self.viewport.begin(WireMany(self.viewport, self.sources, targets))

    def _are_parts(self, box: int) -> bool:
        return NONE not in self.model.level.boxes.component[[self._source, box]]

    def _judge_with_block(self, box: int) -> _Verdict:
        """Count the free ports inside a box of the outermost tier that the source can reach."""
        chooser, rows = self.chooser, self.parts_in(box)
        free = [0] * len(TIERS)
        for row in rows[:_MAX_PARTS_TRIED].tolist():
            usable = {
                link_type.tier or "host": type_id
                for source in self._one_of_each_part
                for type_id, link_type in chooser.types(source, row).items()
                if chooser.free(source, type_id)
            }
            for tier, type_id in usable.items():
                free[TIERS.index(tier)] += chooser.free(row, type_id)
        scale_up, host, scale_out = free
        if any(free):
            return _Verdict(scale_out or scale_up or host, "Choose a wiring pattern…")
        names = self.model.level.boxes.names
        return _Verdict(0, f"{names[self._source]} and {names[box]} share no kind of free port.")


class Reconnect(_Aiming):
    """Moves the end of the one selected link that is at a box."""

    def __init__(self, viewport: SchematicViewport, box: int) -> None:
        level, links = viewport.model.level, viewport.model.level.fabric.links
        wire = viewport.model.picked.wires[0]
        self._link = int(level.wires.first_link[wire])
        ends = int(links.a[self._link]), int(links.b[self._link])
        self._loose, self._fixed = ends if level.box_of_component[ends[0]] == box else ends[::-1]
        fixed_box = int(level.box_of_component[self._fixed])
        sources = (box if fixed_box == NONE else fixed_box,)
        super().__init__(viewport, sources, viewport.model.scene.centres[box])
        self._box = box
        self._count = int(level.wires.count[wire])

    def judge(self, box: int) -> _Verdict:
        if box == self._box:
            return _Verdict(0, "The link ends here already.")
        row, free = self._landing(box)
        name = self.model.level.fabric.component_id(row)
        if free >= self._count:
            return _Verdict(free, f"Move this end to {name}")
        type_name = self.model.level.fabric.link_spec(self._link).type
        return _Verdict(
            0, f"{name} has {free} free {type_name} ports; the link needs {self._count}."
        )

    def land(self, box: int) -> None:
        fabric = self.model.level.fabric
        ends = map(fabric.component_id, (self._loose, self._landing(box)[0]))
        link_id, around = fabric.link_id(self._link), (*self.sources, self._box, box)
        self.model.edit(lambda edited: reconnect(edited, link_id, *ends), around)

    def _landing(self, box: int) -> tuple[int, int]:
        """Return the part in a box that has the most room for the link, and that room."""
        type_id = self.model.level.fabric.link_spec(self._link).type
        rows = self.parts_in(box)[:_MAX_PARTS_TRIED].tolist()
        if not rows:
            raise InputError("this block is empty.", "Drag to a part.")
        return max(((row, self.chooser.free(row, type_id)) for row in rows), key=lambda r: r[1])
