"""One level of a design as a graph: a box for each part or block instance, and wires between."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import FAILED, NONE, REMOVED
from designer.graph.arrays import Bools, Ints, distinct
from designer.model.base import KINDS, NETWORKS
from designer.model.block_index import join_path
from designer.model.design import Scope
from designer.model.errors import InputError
from designer.model.structure import is_one_instance

# Past this many, the longest runs of copies are each drawn as one box, such as `node[*]`.
MAX_BOXES = 40_000
# Blocks are opened in place only while the whole picture has no more boxes than this.
MAX_BOXES_OPENED = 20_000

_TELLING = np.array([KINDS.index(k) for k in ("gpu", "cpu", "switch", "nic", "memory", "other")])


@dataclass(frozen=True, eq=False)
class Boxes:
    """One row for each box, in the order of the design file."""

    names: list[str]
    """Within its own block, such as `gpu[0]`."""
    component: Ints
    """Its row in the fabric; NONE for a block instance."""
    instance: Ints
    """The block instance that it stands for; NONE for a part."""
    spec: Ints
    failed: Bools
    kind: Ints
    """Index of `KINDS`. A block takes that of the most telling part in it."""
    gpus: Ints
    parts: Ints


@dataclass(frozen=True, eq=False)
class Wires:
    """One row for all the links of one type between two boxes, or from a box out of the level."""

    a: Ints
    b: Ints
    """NONE where the links leave the level."""
    type: Ints
    count: Ints
    failed: Bools
    first_link: Ints


@dataclass(frozen=True, eq=False)
class LevelGraph:
    """The top level of a design, or the inside of one block instance."""

    fabric: Fabric
    path: str
    scope: Scope
    boxes: Boxes
    wires: Wires
    box_of_component: Ints
    """For each component of the fabric, the box that is or holds it; else NONE."""
    wire_of_link: Ints
    """For each link of the fabric, the wire that shows it; else NONE."""
    nesting: Ints | None = None
    """See `holder`; None while no block is open."""

    @property
    def size(self) -> int:
        return len(self.boxes.names)

    @cached_property
    def holder(self) -> Ints:
        """For each box, the opened block that it is directly in, which is an earlier box."""
        return np.full(self.size, NONE) if self.nesting is None else self.nesting

    @cached_property
    def depth(self) -> Ints:
        """For each box, how many opened blocks are round it."""
        depth, around = np.zeros(self.size, np.int64), self.holder
        while (is_held := around != NONE).any():
            depth, around = depth + is_held, np.where(is_held, self.holder[around], NONE)
        return depth

    @cached_property
    def is_open(self) -> Bools:
        """Mark the blocks that are opened in place. What they hold has boxes of its own."""
        return np.isin(np.arange(self.size), self.holder)

    @cached_property
    def paths(self) -> list[str]:
        """Each box's path from this level, such as `node[3]/gpu[0]`."""
        paths: list[str] = []
        for name, holder in zip(self.boxes.names, self.holder.tolist(), strict=True):
            paths.append(name if holder == NONE else f"{paths[holder]}/{name}")
        return paths

    @cached_property
    def box_named(self) -> dict[str, int]:
        return {path: box for box, path in enumerate(self.paths)}

    def with_contents(self, boxes: Ints | list[int]) -> Bools:
        """Mark some boxes, and all that is shown inside them."""
        marked = np.zeros(self.size + 1, bool)
        marked[boxes] = True
        while (inside := marked[self.holder] & ~marked[:-1]).any():
            marked[:-1] |= inside
        return marked[:-1]

    def outermost(self, boxes: Ints) -> Ints:
        """Leave out those of some boxes that are inside others of them."""
        is_held = np.append(self.with_contents(boxes), False)[self.holder[boxes]]
        return np.compress(~is_held, boxes)

    def common_holder(self, a: Ints, b: Ints) -> Ints:
        """Return the innermost opened block round each pair of boxes; else NONE."""
        a, b = self.holder[a], np.where(b == NONE, NONE, self.holder[b])
        while (a != b).any():
            a, b = np.where(a > b, self.holder[a], a), np.where(b > a, self.holder[b], b)
        return a

    def among(self, boxes: Ints, wires: Ints) -> "LevelGraph":
        """Return a flat level of only some boxes, and some wires between them."""
        box_row, wire_row = np.full(self.size + 1, NONE), np.full(len(self.wires.a) + 1, NONE)
        box_row[boxes], wire_row[wires] = np.arange(len(boxes)), np.arange(len(wires))
        names, *columns = vars(self.boxes).values()
        kept = Wires(*(column[wires] for column in vars(self.wires).values()))
        return replace(
            self,
            boxes=Boxes([names[box] for box in boxes.tolist()], *(c[boxes] for c in columns)),
            wires=replace(kept, a=box_row[kept.a], b=box_row[kept.b]),
            box_of_component=box_row[self.box_of_component],
            wire_of_link=wire_row[self.wire_of_link],
            nesting=None,
        )

    @cached_property
    def last_copy(self) -> Ints:
        """For each box, the last one of its component, whose name is the longest."""
        last = np.zeros(len(self.fabric.netlist.specs.components), np.int64)
        np.maximum.at(last, self.boxes.spec, np.arange(self.size))
        return last[self.boxes.spec]

    @cached_property
    def failures(self) -> Ints:
        """For each box, how many parts and bundles inside it have failed of themselves."""
        parts, links, box_of = self.fabric.components, self.fabric.links, self.box_of_component
        lost = links.failed & (self.wire_of_link == NONE)
        lost &= ~parts.failed[links.a] & ~parts.failed[links.b]
        boxes = np.concatenate([box_of[parts.failed], box_of[links.a[lost]]])
        return np.bincount(boxes[boxes != NONE], minlength=self.size)

    @cached_property
    def network(self) -> Ints:
        """For each box, the first of `NETWORKS` that anything in it belongs to."""
        first, shown = np.full(self.size, len(NETWORKS), np.int8), self.box_of_component != NONE
        np.minimum.at(first, self.box_of_component[shown], self.fabric.component_network[shown])
        return first

    @cached_property
    def joins_networks(self) -> Bools:
        """Mark the wires of a side network that join boxes of two networks."""
        a, b = self.wires.a, self.wires.b
        is_side = self.fabric.link_network[self.wires.first_link] > 0
        marked: Bools = is_side & (b != NONE) & (self.network[a] != self.network[b])
        return marked

    def box_id(self, box: int) -> str:
        """Return a box's path from the top of the design."""
        return join_path(self.path, self.paths[box])

    def box_with_id(self, path: str) -> int | None:
        """Return the box with exactly this path, if it is on this level."""
        prefix = join_path(self.path, "")
        return self.box_named.get(path[len(prefix) :]) if path.startswith(prefix) else None

    def member_id(self, box: int) -> str:
        """Return the id that a box shares with its copies: `gpu` for `gpu[3]`."""
        return self.fabric.netlist.specs.components[int(self.boxes.spec[box])].id

    def components_in(self, boxes: Ints | list[int]) -> Ints:
        return np.flatnonzero(np.append(self.with_contents(boxes), False)[self.box_of_component])

    def links_in(self, wires: Ints | list[int]) -> Ints:
        if len(wires) <= 1:
            return np.flatnonzero(self.wire_of_link == wires[0] if len(wires) else ())
        is_asked = np.zeros(len(self.wires.a) + 1, bool)
        is_asked[wires] = True
        return np.flatnonzero(is_asked.take(self.wire_of_link))

    def boxes_holding(self, components: Ints) -> Ints:
        return _present(self.box_of_component[components])

    def wires_showing(self, links: Ints) -> Ints:
        return _present(self.wire_of_link[links])

    def boxes_hiding(self, links: Ints) -> Ints:
        """Return the boxes that have any of these links wholly inside them."""
        hidden = links[self.wire_of_link[links] == NONE]
        return self.boxes_holding(self.fabric.links.a[hidden])


def level_of(fabric: Fabric, path: str = "", opened: Iterable[str] = ()) -> LevelGraph:
    """Return the level inside a block instance, by default the top, with some instances in it
    opened in place. Cost: linear, and one sort."""
    is_open = mark_opened(fabric, path, opened)
    if count_boxes(fabric, is_open) > MAX_BOXES_OPENED:
        is_open = mark_opened(fabric, path, ())
    boxes, box_of, holder = _boxes(fabric, is_open)
    wires, wire_of = _wires_of(fabric, boxes, box_of)
    scope = fabric.instance_scope(int(is_open.argmax()))
    return LevelGraph(fabric, path, scope, boxes, wires, box_of, wire_of, holder)


def mark_opened(fabric: Fabric, path: str, opened: Iterable[str]) -> Bools:
    """Mark the instance at a path, and the opened ones that show from there."""
    shape, instances = fabric.netlist.shape, fabric.netlist.instances
    found = shape.select(path) if path else None
    if path and not is_one_instance(found):
        raise InputError(f'no block instance is named "{path}".', "Name one, such as node[0].")
    is_open = np.zeros(len(instances.parent), bool)
    is_open[found.instances()[0] if found else 0] = True
    named = (own for own in map(shape.select, opened) if own and is_one_instance(own))
    for instance in sorted(int(own.instances()[0]) for own in named):
        is_shown = is_open[instances.parent[instance]] and instances.state[instance] != REMOVED
        is_open[instance] |= is_shown
    return is_open


def count_boxes(fabric: Fabric, is_open: Bools) -> int:
    """Return how many boxes there are directly in some instances."""
    parts = np.count_nonzero(is_open.take(fabric.components.instance))
    return int(parts + is_open[fabric.netlist.instances.parent[1:]].sum())


def _present(rows: Ints) -> Ints:
    return np.flatnonzero(np.bincount(rows + 1)[1:])


def _boxes(fabric: Fabric, is_open: Bools) -> tuple[Boxes, Ints, Ints]:
    """Return the boxes, that of each component, and the holder of each."""
    components, instances, shape = fabric.components, fabric.netlist.instances, fabric.netlist.shape
    own = np.flatnonzero(is_open[components.instance])
    is_child = np.append(is_open, False)[instances.parent] & (instances.state != REMOVED)
    children = np.flatnonzero(is_child)
    spec = np.concatenate([components.spec[own], instances.spec[children]])
    owner = np.concatenate([components.instance[own], instances.parent[children]])
    firsts, box_of_row, folded = _one_row_a_box(fabric, spec, owner)
    box_of_instance = np.full(len(is_open) + 1, NONE, np.int32)
    box_of_instance[children] = box_of_row[len(own) :]
    box_of = box_of_instance[fabric.enclosing(is_child)][components.instance]
    box_of[own] = box_of_row[: len(own)]
    holder = box_of_instance[owner[firsts]]
    component = np.concatenate([own, np.full(len(children), NONE)])[firsts]
    inner = np.concatenate([np.full(len(own), NONE), children])[firsts]
    skipped = {
        number: len(join_path(shape.instance_name(number), ""))
        for number in np.flatnonzero(is_open).tolist()
    }
    rows = zip(component.tolist(), inner.tolist(), owner[firsts].tolist(), strict=True)
    names = [
        (fabric.component_id(row) if row != NONE else shape.instance_name(number))[skipped[at] :]
        for row, number, at in rows
    ]
    for box in np.flatnonzero(folded).tolist():
        names[box] = f"{names[box].rpartition('[')[0]}[*]"
    failed = np.concatenate([components.failed[own], instances.state[children] == FAILED])
    shown = box_of != NONE
    cells = box_of[shown].astype(np.int64) * len(KINDS) + components.kind[shown]
    held = np.bincount(cells, minlength=len(names) * len(KINDS)).reshape(-1, len(KINDS))
    for block in _present(holder)[::-1].tolist():
        held[block] = held[holder == block].sum(axis=0)
    kind = np.where(held.any(axis=1), _TELLING[(held[:, _TELLING] > 0).argmax(1)], _TELLING[-1])
    columns = spec[firsts], failed[firsts], kind, held[:, KINDS.index("gpu")], held.sum(axis=1)
    return Boxes(names, component, inner, *columns), box_of, holder


def _one_row_a_box(fabric: Fabric, spec: Ints, owner: Ints) -> tuple[Ints, Ints, Bools]:
    """Return each box's first row, each row's box, and which boxes stand for many rows."""
    origins = fabric.netlist.specs.component_origins
    places = [(len(origin.keys) > 2, origin.keys[1], origin.keys[-1]) for origin in origins]
    rank = {place: number for number, place in enumerate(sorted(set(places)))}
    member = np.array([rank[place] for place in places], np.int64)[spec]
    member = distinct(owner.astype(np.int64) * len(rank) + member)[1].astype(np.int64)
    sizes = np.bincount(member, minlength=1)
    is_folded = np.zeros(len(sizes), bool)
    while np.where(is_folded, 1, sizes).sum() > MAX_BOXES and (sizes * ~is_folded).max() > 1:
        is_folded[(sizes * ~is_folded).argmax()] = True
    keys = member << 32 | np.where(is_folded[member], 0, np.arange(len(spec)))
    _, firsts, box_of_row = np.unique(keys, return_index=True, return_inverse=True)
    return firsts, box_of_row, is_folded[member[firsts]]


def _wires_of(fabric: Fabric, boxes: Boxes, box_of: Ints) -> tuple[Wires, Ints]:
    """Return the wires that show links between boxes, and each link's wire."""
    links = fabric.links
    a, b = box_of[links.a], box_of[links.b]
    loops = (links.a == links.b) & (a != NONE) & np.isin(links.a, boxes.component)
    shown = np.flatnonzero((a != b) | loops)
    low, high = np.minimum(a[shown], b[shown]), np.maximum(a[shown], b[shown])
    pair = (low.astype(np.int64) + 1) * len(boxes.names) + high
    keys = (pair * len(fabric.link_types) + links.type[shown]) * 2 + links.failed[shown]
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    wire_of = np.full(len(a), NONE, np.int32)
    wire_of[shown] = inverse
    leaves = low[first] == NONE
    wires = Wires(
        a=np.where(leaves, high[first], low[first]),
        b=np.where(leaves, NONE, high[first]),
        type=links.type[shown[first]],
        count=np.bincount(inverse, links.count[shown], len(first)).astype(np.int64),
        failed=links.failed[shown[first]],
        first_link=shown[first],
    )
    return wires, wire_of
