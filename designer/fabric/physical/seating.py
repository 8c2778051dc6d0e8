"""Which cage each cable goes in, and so how many modules and plugs there are."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from designer.fabric.netlist import NONE
from designer.fabric.physical.builds import Build
from designer.fabric.physical.sockets import Sockets
from designer.fabric.physical.sorting import Sorting
from designer.fabric.ports import SingleCables, is_listable, split_bundles
from designer.fabric.tables import FabricTables
from designer.fabric.tiers import SCALE_OUT
from designer.graph.arrays import (
    Bools,
    Floats,
    Ints,
    distinct,
    joint_labels,
    place_among_like,
    rows_touching,
    runs_by_label,
)
from designer.graph.hashing import label_values
from designer.model.plugging import Cage

_ROUNDING = 1 + 1e-9
# With more places than this for each link, numbering those in use is quicker than a table.
_SPARSEST_TABLE = 32


@dataclass(frozen=True, eq=False)
class Seats:
    """A row for each end, and a column for each cable."""

    cage: Ints
    """From 0, in the row of cages of its part, or of the parts that share it."""
    split: Ints
    """From 0, in its cage."""
    plug: Ints
    """Equal for the ends that share one module, or one plug of a cable."""


def count_modules(
    fabric: FabricTables, sockets: Sockets, builds: tuple[Build, ...], build: Ints, sorting: Sorting
) -> tuple[Sorting, Ints, Floats]:
    """Split the classes, each of one build, by the modules or plugs of their bundles.

    Returns the new sorting, each class's former one, and its modules, with a row for each end.
    Links of one medium and rate fill a part's cages, and share its last. Where ports are named or
    left empty, the cables are seated one by one.
    """
    links, outer, own = fabric.links, sorting.outer, sorting.outer_classes
    count = links.classes.count[links.like[sorting.example]]
    per = _by_end([each.links_per_module for each in builds]).take(build, axis=1)
    has_module = _by_end([[not each.is_bare(end) for end in (0, 1)] for each in builds])
    modules: Floats = has_module.take(build, axis=1) * count.astype(float)
    if not (per > 1).any():
        return sorting, np.arange(len(build)), modules
    full = modules * (1 / per)
    # Few links differ from those in full cages, so only they are listed: by end and outer row.
    end, row, cables = _in_half_used_cages(builds, build[own], count[own], sorting)
    like = outer.like[row] + own.start
    odd = modules[end, like] * (np.ceil(cables / per[end, like]) / cables)
    seated_end, seated_row, seated = _seated_modules(fabric, sockets, builds, build, sorting)
    end, row = np.concatenate([end, seated_end]), np.concatenate([row, seated_row])
    if not len(row):
        return sorting, np.arange(len(build)), full
    rows, column = np.unique(row, return_inverse=True)
    listed = full[:, outer.like[rows] + own.start]
    for at, values in ((slice(len(odd)), odd), (slice(len(odd), None), seated)):
        listed[end[at], column[at]] = values
    differs = (listed != full[:, outer.like[rows] + own.start]).any(axis=0)
    rows, listed = rows[differs], listed.compress(differs, axis=1)
    sorting, former = sorting.split(rows, *map(label_values, listed))
    modules = full.take(former, axis=1)
    modules[:, sorting.outer.like[rows] + own.start] = listed
    return sorting, former, modules


def _in_half_used_cages(
    builds: tuple[Build, ...], build: Ints, count: Ints, sorting: Sorting
) -> tuple[Ints, Ints, Ints]:
    """Return the ends and outer rows whose like cables at their part leave a cage half used.

    Last comes the number of those cables. `build` and `count` are by outer class.
    """
    like, holders, parts = sorting.outer.like, sorting.holders, sorting.holder_count
    per = _by_end([own.links_per_module for own in builds]).take(build, axis=1)
    # Ends with a module each are of one sort, and count for nothing.
    codes = np.where(per > 1, _sort_codes(builds).take(build, axis=1) + 1, 0)
    sort = distinct(codes.ravel())[1].reshape(2, -1)
    group = (sort * parts).take(like, axis=1)
    group += holders
    size = (int(sort.max()) + 1) * parts
    is_straight = np.array([own.joins_two_cages for own in builds], bool)[build]
    if is_straight.any():
        rows = np.flatnonzero(is_straight.take(like))
        routes = group.take(rows, axis=1) * parts + holders[::-1].take(rows, axis=1)
        order, starts = runs_by_label(routes.ravel())
        routes.ravel()[order] = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        group[:, rows], size = size + routes, size + len(starts)
    if size > _SPARSEST_TABLE * len(like):
        used, numbers = distinct(group.ravel())
        group, size = numbers.reshape(2, -1), len(used)
    cables, each = np.zeros(size, np.int64), count.astype(np.int64) * (per > 1)
    for end in (0, 1):
        np.add.at(cables, group[end], each[end].take(like))
    # A mask is much quicker than a remainder, and few groups are not a multiple of the widest.
    widest = int(np.lcm.reduce(np.unique(per)))
    is_doubted = (cables & (widest - 1) if widest.bit_count() == 1 else cables % widest) != 0
    doubted = np.flatnonzero(is_doubted.take(group)) if is_doubted.any() else like[:0]
    ends, rows = np.divmod(doubted, len(like))
    own = cables[group[ends, rows]]
    is_half_used = own % per[ends, like[rows]] != 0
    return ends[is_half_used], rows[is_half_used], own[is_half_used]


def _seated_modules(
    fabric: FabricTables, sockets: Sockets, builds: tuple[Build, ...], build: Ints, sorting: Sorting
) -> tuple[Ints, Ints, Floats]:
    """Return the ends and outer rows in shared cages that keep their ports, and their modules."""
    links, outer, fixed = fabric.links, sorting.outer, _keeping_their_ports(fabric, sockets)
    if not len(fixed):
        return fixed, fixed, np.empty(0)
    rows = rows_touching(outer.a, outer.b, fixed, fabric.size)
    parts = np.stack([outer.a[rows], outer.b[rows]])
    shares = _by_end([[n > 1 and not own.is_trunk for n in own.links_per_module] for own in builds])
    is_seated = shares[:, build[sorting.outer_classes][outer.like[rows]]] & np.isin(parts, fixed)
    end, column = np.nonzero(is_seated)
    if len(end):
        chosen = np.unique(parts[is_seated])
        around = rows_touching(links.a, links.b, chosen, fabric.size)
        if is_listable(fabric, int(links.take(around).count.sum())):
            single = split_bundles(fabric, around, chosen)
            own_build = build[sorting.like_of(single.link)]
            plug = seat_cables(fabric, sockets, builds, own_build, single).plug
            shares, at = (1 / np.bincount(plug.ravel()))[plug], around.searchsorted(single.link)
            seated = np.array([np.bincount(at, own, len(around)) for own in shares], float)
            return (
                end,
                rows[column],
                seated[end, around.searchsorted(sorting.outer_rows[rows[column]])],
            )
    return end[:0], end[:0], np.empty(0)


def overfull_ends(
    fabric: FabricTables,
    sockets: Sockets,
    builds: tuple[Build, ...],
    build: Ints,
    modules: Floats,
    sorting: Sorting,
) -> tuple[Ints, Ints]:
    """Return the ends and outer rows in half-used cages of parts that are thereby short of cages.

    `build` and `modules` are by class.
    """
    outer, own = sorting.outer, sorting.outer_classes
    if not len(outer.a):
        return outer.like, outer.like
    classes, build = fabric.links.take(sorting.example[own]), build[own]
    per = _by_end([each.links_per_module for each in builds]).take(build, axis=1)
    seats, is_network = modules[:, own] * per, classes.tier == SCALE_OUT
    is_half_used = (seats > classes.count * _ROUNDING) & is_network
    is_half_used &= ~np.array([each.is_trunk for each in builds], bool)[build]
    if not is_half_used.any():
        return outer.like[:0], outer.like[:0]
    rows = np.flatnonzero(is_half_used.any(axis=0).take(outer.like))
    asked = np.unique(sorting.holders[:, rows][is_half_used[:, outer.like[rows]]])
    rows = rows_touching(sorting.holders[0], sorting.holders[1], asked, sorting.holder_count)
    rows = rows[is_network[outer.like[rows]]]
    like, parts = outer.like[rows], np.stack([outer.a[rows], outer.b[rows]])
    pool, lanes = np.stack([classes.pool_a[like], classes.pool_b[like]]), classes.lanes[like]
    wired = np.zeros((len(sockets.kinds), pool.max() + 2))
    for kind, socket in enumerate(sockets.kinds):
        stated = socket.pool_lanes[: pool.max() + 1]
        wired[kind, : len(stated)] = np.multiply(stated, socket.parts_per_cage)
    cage_lanes = per[:, like] * lanes
    room = np.ceil(wired[sockets.kind[parts], pool] / cage_lanes) * cage_lanes
    group = joint_labels(sockets.holder[parts].ravel(), pool.ravel() + 1)
    taken, used = (
        np.bincount(group, (each * lanes).ravel())[group].reshape(2, -1)
        for each in (seats[:, like], np.tile(classes.count[like], (2, 1)))
    )
    end, column = np.nonzero(is_half_used[:, like] & (taken > room * _ROUNDING) & (used <= room))
    return end, rows[column]


def seat_cables(
    fabric: FabricTables,
    sockets: Sockets,
    builds: tuple[Build, ...],
    build: Ints,
    cables: SingleCables,
) -> Seats:
    """Put each cable's ends in cages. `cables` holds all those of the parts that matter.

    `build` is for each cable.
    Definition: a cage holds links of one medium and rate, and cages are filled in the order of
    the ports. A part with named or empty ports keeps each cable where its port's number puts it.
    Cost: O(C log C) for C cables.
    """
    links, size = fabric.links, len(cables.link)
    build, end = np.tile(build, 2), np.repeat([0, 1], size)
    ends = np.stack([links.a[cables.link], links.b[cables.link]])
    part, far = ends.ravel(), ends[::-1].ravel()
    kinds = [own for each in builds for own in each.demand.ends]
    kind = 2 * build + end
    per = np.array([own.links for own in kinds], np.int64)[kind]
    row = _codes([own.cage for own in kinds])[kind]
    number, is_named = _numbers(fabric, cables, [own.cage for own in kinds], kind, per)
    order = np.lexsort((number, sockets.ordinal[part]))
    columns = np.stack([build, end, part, far, per, row, number])
    (build, end, part, far, per, row, number), is_named = columns[:, order], is_named[order]
    group = joint_labels(sockets.holder[part], row)
    sort = joint_labels(group, _sorts(builds, build, end, sockets.holder[far]))
    place = place_among_like(sort)
    plug, split = joint_labels(sort, place // per), place % per
    first = np.sort(np.unique(plug, return_index=True)[1])
    cage = np.empty(len(first), np.int64)
    cage[plug[first]] = place_among_like(group[first])
    cage = cage[plug]

    # Unnamed ports are numbered across all of a family's rows of cages.
    family = joint_labels(part, _codes([b.demand.link_type.family for b in builds])[build])
    in_other_rows = place_among_like(family) - place_among_like(joint_labels(family, row))
    position = np.where(is_named, number, number - in_other_rows)
    own_cage = joint_labels(group, np.maximum(position, 0) // per)
    is_mixed = _differs(own_cage, sort) | _differs(group, per)
    clashes = (position < 0) | (place_among_like(joint_labels(own_cage, position % per)) > 0)
    is_packed = _in_any(group, clashes) | (_in_any(group, is_mixed) & ~_in_any(group, is_named))
    stays = np.isin(part, _keeping_their_ports(fabric, sockets)) & ~is_packed
    cage, split = np.where(stays, position // per, cage), np.where(stays, position % per, split)
    plug = joint_labels(sort, cage)

    sharing = np.array([own.parts_per_cage for own in sockets.kinds], np.int64)[sockets.kind[part]]
    each, in_part = np.maximum(per // sharing, 1), place_among_like(joint_labels(part, row))
    is_shared = (sharing > 1) & (per >= sharing) & ~_in_any(group, in_part >= each)
    split = np.where(is_shared, sockets.ordinal[part] % sharing * each + in_part, split)
    cage = np.where(is_shared, 0, cage)
    back = np.argsort(order)
    return Seats(*(own[back].reshape(2, size) for own in (cage, split, plug)))


def _by_end(rows: list[Any]) -> NDArray[Any]:
    return np.array(rows).reshape(-1, 2).T


def _codes(values: list[Any]) -> Ints:
    seen: dict[Any, int] = {}
    return np.array([seen.setdefault(value, len(seen)) for value in values], np.int64)


def _in_any(group: Ints, marks: Bools) -> Bools:
    """Mark the rows of each group that has a marked row."""
    found: Bools = np.bincount(group, marks)[group] > 0
    return found


def _differs(group: Ints, values: Ints) -> Bools:
    """Mark at least one row of each group whose values are not all equal."""
    sample = np.empty(group.max(initial=0) + 1, values.dtype)
    sample[group] = values
    differs: Bools = sample[group] != values
    return differs


def _sorts(builds: tuple[Build, ...], build: Ints, end: Ints, far: Ints) -> Ints:
    """Label ends, so that those with one label can share a cage. `far` is each other end's."""
    sort = _sort_codes(builds)[end, build]
    is_straight = np.array([own.joins_two_cages for own in builds], bool)
    return joint_labels(sort, (far + 1) * is_straight[build]) if is_straight.any() else sort


def _sort_codes(builds: tuple[Build, ...]) -> Ints:
    """Label each end (a row) of each build by what must be equal in one cage."""
    sorts = [
        (b.medium_id, b.demand.Gbps, b.demand.ends[n], b.is_whole and b.links_per_module[1 - n])
        for b in builds
        for n in (0, 1)
    ]
    return _codes(sorts).reshape(-1, 2).T


def _keeping_their_ports(fabric: FabricTables, sockets: Sockets) -> Ints:
    """Return the parts with a named port, or one that a patch emptied, and cages of their own."""
    links, found = fabric.links, [fabric.with_empty_ports]
    names = np.array([bool(s.__dict__.get("ports")) for s in fabric.netlist.specs.links], bool)
    if names.any():
        named = names[links.classes.spec].take(links.like)
        found += [links.a[named], links.b[named]]
    parts = np.unique(np.concatenate(found))
    has_own = np.array([own.parts_per_cage == 1 for own in sockets.kinds], bool)
    return np.compress(has_own[sockets.kind[parts]], parts)


def _numbers(
    fabric: FabricTables, cables: SingleCables, cages: list[Cage | None], kind: Ints, per: Ints
) -> tuple[Ints, Bools]:
    """Return the port of each end from 0, or NONE for an odd name, and whether it is named."""
    stated = (spec.__dict__.get("ports") or (None, None) for spec in fabric.netlist.specs.links)
    names = _by_end([[port is not None for port in ports] for ports in stated])
    is_named = names[:, fabric.links.take(cables.link).spec].ravel().astype(bool)
    ports = cables.ports.ravel()
    number = np.where(is_named, 0, ports).astype(np.int64) - 1
    for at in np.flatnonzero(is_named).tolist():
        found = (cages[kind[at]] or Cage()).find_port(ports[at], int(per[at]))
        number[at] = NONE if found is None else found
    return number, is_named
