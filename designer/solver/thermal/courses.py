"""The ways that air and coolant take past the parts of each kind of box: lanes and loops."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.fabric.physical.boards import Board, board_size_mm
from designer.fabric.physical.enclosures import Misplacement, Uses, block_uses
from designer.fabric.tables import EVERY
from designer.graph.arrays import Bools, Content, Floats, Ints
from designer.model.cache import remember
from designer.model.cooling import Deck, Loop
from designer.model.design import Scope, scope_path
from designer.model.edits import KeyPath
from designer.model.placement import Direction, Enclosure
from designer.model.wiring import texts_of
from designer.solver.power.boxes import liquid_choices, mark_on_liquid

# The axis that a stream runs along, and its sense.
HEADINGS: dict[Direction, tuple[int, int]] = {
    "front-to-rear": (1, 1),
    "rear-to-front": (1, -1),
    "left-to-right": (0, 1),
    "right-to-left": (0, -1),
}
# Manifolds are at the back of a rack.
COOLANT_DIRECTION: Direction = "rear-to-front"
_ONE_DECK = (Deck.model_construct(id=""),)

Span = tuple[float, float]


@dataclass(frozen=True)
class Passage:
    """One lane of air or one loop of coolant, in which the fluid is mixed."""

    branch: int
    """The number of its deck, or of the loop that it is."""
    name: str
    """Of its deck or loop; empty where the enclosure states none."""
    share: float
    """Of its branch's flow."""
    across_mm: Span | None = None
    along_mm: Span | None = None


@dataclass(frozen=True, eq=False)
class Course:
    """One block's passages, and the parts in them."""

    scope: Scope
    passages: tuple[Passage, ...]
    stated_shares: Floats
    """For each branch, of the whole flow; NaN where it follows the heat."""
    cover: Floats
    """How much of each part (a row) lies in each passage (a column). A row adds up to 1."""
    order: Floats
    """For each part. One with a lower value is upstream."""
    components: Ints
    """A row for each instance and a column for each part; NONE where it is not cooled here."""
    box: Ints
    """For each instance."""
    is_stated: bool
    """The enclosure gives its decks or loops."""
    preheat_share: float

    def flow_shares(self, heat_w: Floats) -> Floats:
        """Return each passage's share of the flow, for each row of the parts' heat."""
        branch = np.array([passage.branch for passage in self.passages])
        branch_w = heat_w @ self.cover @ np.equal.outer(branch, range(len(self.stated_shares)))
        by_heat = (branch_w + 1e-12) / (branch_w + 1e-12).sum(axis=1, keepdims=True)
        weights = np.where(np.isnan(self.stated_shares), by_heat, self.stated_shares)
        weights /= weights.sum(axis=1, keepdims=True)
        shares: Floats = weights[:, branch] * [passage.share for passage in self.passages]
        return shares


def find_courses(fabric: Fabric) -> tuple[tuple[Course, ...], tuple[Course, ...]]:
    """Return the courses of the air and those of the coolant. They depend on no power."""

    def find() -> tuple[tuple[Course, ...], tuple[Course, ...]]:
        is_wet = mark_on_liquid(fabric, EVERY)
        liquid = (own for own in coolant_courses(fabric, is_wet) if len(own.box))
        return tuple(board_courses(fabric, ~is_wet, is_air=True)), tuple(liquid)

    key = Content(fabric.enclosures, fabric.boards, liquid_choices(fabric))
    return remember("courses", key, find)


def board_courses(fabric: Fabric, cooled: Bools, is_air: bool) -> Iterator[Course]:
    """Yield the lanes over each board. A part is on the outermost board of its own box."""
    left = cooled.copy()
    for board in reversed(fabric.boards.boards if left.any() else ()):
        components, box = _claim(fabric, board.instances, board.components, left)
        if not len(box):
            continue
        own = (components != NONE).any(axis=0)
        enclosure = fabric.design.block(board.scope).enclosure or Enclosure()
        decks = sorted(enclosure.decks if is_air else (), key=lambda deck: deck.from_mm)
        along, sense = HEADINGS[enclosure.airflow if is_air else COOLANT_DIRECTION]
        passages, cover = _lanes(board, own, enclosure, decks or _ONE_DECK, along, is_air)
        yield Course(
            scope=board.scope,
            passages=passages,
            stated_shares=np.array([deck.flow_share for deck in decks or _ONE_DECK], float),
            cover=cover,
            order=sense * board.centre_mm[own, along],
            components=components if own.all() else components[:, own],
            box=box,
            is_stated=bool(decks),
            preheat_share=enclosure.preheat_share,
        )


def _claim(fabric: Fabric, instances: Ints, components: Ints, left: Bools) -> tuple[Ints, Ints]:
    """Take from `left` the parts that lie in their instance's own box; return them and that box."""
    box = fabric.enclosures.box_around[instances]
    own = (components != NONE) & left.take(components)
    own &= fabric.enclosures.box.take(components) == box[:, None]
    left[components[own].astype(np.intp)] = False
    if own.all():
        return components, box
    rows = own.any(axis=1)
    return np.where(own, components, NONE)[rows], box[rows]


def _lanes(
    board: Board, own: Bools, enclosure: Enclosure, decks: Sequence[Deck], along: int, is_air: bool
) -> tuple[tuple[Passage, ...], Floats]:
    """Return the lanes of every deck, and how much of each part lies in each."""
    centre, half = board.centre_mm[own], board.size_mm[own] / 2
    low, high = (centre - half)[:, 1 - along], (centre + half)[:, 1 - along]
    width_mm, depth_mm = board_size_mm(enclosure)
    starts = [0.0, *(deck.from_mm for deck in decks[1:])]
    level = np.searchsorted(starts[1:], centre[:, 1], side="right")
    ends = [*starts[1:], max(depth_mm, starts[-1] + 1)]
    passages: list[Passage] = []
    covers = []
    for number, deck in enumerate(decks):
        here = level == number
        extent = (0.0, width_mm), (starts[number], ends[number])
        edges = _edges(deck, extent[1 - along], low[here], high[here])
        overlap = np.minimum.outer(high, edges[1:]) - np.maximum.outer(low, edges[:-1])
        overlap = np.where(here[:, None] & (overlap > 0), overlap, 0)
        # Air fills the deck; coolant flows only where there are cold plates.
        kept = (overlap.sum(axis=0) > 0) | is_air
        weights = np.array(deck.lane_shares or np.maximum(np.diff(edges), 1e-12))[kept]
        spans = [span for span, is_kept in zip(pairwise(edges), kept, strict=True) if is_kept]
        passages += [
            Passage(number, deck.id, share, span, extent[along])
            for share, span in zip((weights / weights.sum()).tolist(), spans, strict=True)
        ]
        covers.append(overlap[:, kept])
    cover = np.hstack(covers)
    return tuple(passages), cover / np.maximum(cover.sum(axis=1, keepdims=True), 1e-30)


def _edges(deck: Deck, span_mm: Span, low: Floats, high: Floats) -> list[float]:
    """Return the sides of a deck's lanes. The deck is widened for parts that stick out of it."""
    inner = [*map(float, deck.walls_mm)] or [*low.tolist(), *high.tolist()]
    all_mm, width_mm = [*inner, *low.tolist(), *high.tolist()], span_mm[1] - span_mm[0]
    first = min([max(span_mm[0], max(all_mm, default=0) - width_mm), *all_mm])
    last = max([first + width_mm, *all_mm])
    if deck.walls_mm:
        return [first, *sorted(set(inner)), last]
    edges = sorted({first, *inner, last})
    return edges if len(edges) > 1 else [first, last]


def looped_blocks(fabric: Fabric) -> Iterator[tuple[Uses, tuple[Loop, ...]]]:
    """Yield each block in use that states loops, the outer ones first."""
    blocks = zip(fabric.netlist.specs.scopes, fabric.enclosures.specs, strict=False)
    loops = {scope: enclosure.loops for scope, enclosure in blocks if enclosure.loops}
    for uses in reversed(block_uses(fabric, list(loops))):
        yield uses, loops[uses.shape.scope]


def loop_plates(
    uses: Uses, loops: Sequence[Loop]
) -> tuple[dict[int, tuple[int, int]], list[Misplacement]]:
    """Return the loop and stage of each plate by its slot, and the names that cannot be used."""
    plates: dict[int, tuple[int, int]] = {}
    faults, shape = [], uses.shape
    for number, loop in enumerate(loops):
        for stage, selector in enumerate(loop.stages):
            path: KeyPath = (
                *scope_path(shape.scope),
                "enclosure",
                "loops",
                number,
                "stages",
                stage,
            )
            for name in texts_of(selector):
                found = shape.select(name)
                if found is None or found.inner is not None:
                    choices = tuple(shape.nearby_names(name))
                    faults.append(Misplacement(path, name, "is no part", choices))
                    continue
                slots = found.slots().tolist()
                if any(slot in plates for slot in slots):
                    faults.append(Misplacement(path, name, "names a plate that is piped already"))
                plates = dict.fromkeys(slots, (number, stage)) | plates
    return plates, faults


def coolant_courses(fabric: Fabric, cooled: Bools) -> Iterator[Course]:
    """Yield the stated loops. In a box with none, each column of cold plates is one."""
    left, is_piped = cooled.copy(), np.zeros(fabric.enclosures.size, bool)
    for uses, loops in looped_blocks(fabric):
        plates = dict(sorted(loop_plates(uses, loops)[0].items(), key=lambda item: item[::-1]))
        if not plates or not fabric.size:
            continue
        slots = np.add.outer(uses.first_slots, list(plates))
        components, box = _claim(fabric, uses.instances, fabric.component_at_slot[slots], left)
        is_piped[box] = True
        number, stage = np.array(list(plates.values())).T
        yield Course(
            scope=uses.shape.scope,
            passages=tuple(Passage(n, loop.id, 1.0) for n, loop in enumerate(loops)),
            stated_shares=np.array([loop.flow_share for loop in loops], float),
            cover=np.equal.outer(number, range(len(loops))).astype(float),
            order=stage.astype(float),
            components=components,
            box=box,
            is_stated=True,
            preheat_share=1.0,
        )
    yield from board_courses(fabric, left & ~is_piped[fabric.enclosures.box], is_air=False)
