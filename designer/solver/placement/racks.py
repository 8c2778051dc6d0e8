"""Puts boxes in racks and racks on the floor."""

from collections.abc import Container
from dataclasses import dataclass, replace
from itertools import groupby
from math import ceil, sqrt

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.fabric.physical.weights import CABINET_KG
from designer.graph.arrays import Floats, Ints
from designer.model.edits import Edit, Put
from designer.model.errors import InputError
from designer.model.naming import free_name
from designer.model.placement import Filling, Placement, RackGroup, RackLimits, Site
from designer.solver.placement.frames import mount_frames
from designer.solver.placement.inventory import (
    RackInventory,
    Series,
    expand_unracked,
    is_phased,
    pods,
)
from designer.solver.placement.limits import feeds_w, first_stated, strictest, usual_for
from designer.solver.placement.stock import Stock
from designer.solver.placement.strips import with_strips
from designer.solver.placement.twins import twins_apart
from designer.solver.power import Power

# Fewer than this in a rack of leaves would spend floor on almost nothing.
_MIN_LEAVES = 8
_MIN_TO_QUARTER = 16
_SHORTEST_ROW = 16
_STRIPS_IN_A_RACK = 4
_MAX_PER_RACK = 1_000_000


@dataclass(frozen=True)
class RackPattern:
    """How some racks are filled alike: each series with its number to a rack."""

    fillings: list[tuple[Series, int]]

    @property
    def racks(self) -> int:
        return max(ceil(len(series.things) / per_rack) for series, per_rack in self.fillings)

    @property
    def has_gpus(self) -> bool:
        return self.fillings[0][0].level == 0

    def group(self, found: RackInventory, units: float, taken: Container[str]) -> RackGroup:
        """Return its racks, of `units` each, under a name that is not taken."""
        *lower, last = self.fillings
        holds = [
            # The gaps keep what is above a part-filled rack's boxes clear of those to come.
            _filling(series, each, gaps=tuple(range(len(series.things), self.racks * each)))
            for series, each in lower
        ]
        # Switches go at the top, near the cable tray.
        unit = None if self.has_gpus else _top_start(found, self.fillings, units)
        first, *rest = (*holds, _filling(*last))
        name = free_name(f"{self.fillings[0][0].label[:100]}-rack", taken)
        return RackGroup(id=name, holds=(first.model_copy(update={"unit": unit}), *rest))


def place_racks(
    fabric: Fabric, power: Power | None = None, limits: RackLimits | None = None
) -> Edit:
    """Return the edit that places every box, in place of any racks that the design has.

    Method: like boxes fill racks up to the first limit of units, power, air cooling or weight. A
    leaf switch shares a rack with its hosts where they all fit in one. Every other switch rack
    stands in the middle of the racks that it is cabled to, tier by tier. Spines and cores are
    spread, so that no rack takes a whole tier with it. A frame is never split.
    A design that is built in phases is placed as its last, and the racks to come are reserved.
    Cost: linear in the links; the result has a line for each kind of box and each switch rack.
    """
    whole = expand_unracked(fabric)
    stock = Stock(whole, power if whole is fabric else None)
    found, frames = stock.found, mount_frames(whole)
    if not found.series and not frames:
        fix = 'Make a cluster of it, or make each server a block with an "enclosure".'
        raise InputError("there is nothing to put in racks.", fix)
    edit = Edit("Place in racks", frames)
    if not found.series:
        return edit
    kept = strictest([*(group.limits for group in fabric.floor.groups), *filter(None, [limits])])
    board_mm = (fabric.design.placement or Placement()).board_mm
    new = arrange(stock, kept).model_copy(update={"board_mm": board_mm})
    return edit.then(Put(("placement",), new))


def arrange(stock: Stock, limits: RackLimits) -> Placement:
    """Return the racks that hold an inventory, in their positions."""
    fabric, found, site = stock.fabric, stock.found, stock.fabric.design.site
    room = rack_room(limits, site)
    everything = [(series, len(series.things)) for series in found.series]
    is_one_rack = len(_by_building(found)) == 1 and fits(found, everything, room)
    patterns = [RackPattern(everything)] if is_one_rack else fill(found, room)
    patterns = [
        own if own.has_gpus else RackPattern([twins_apart(stock, *each) for each in own.fillings])
        for own in patterns
    ]
    counts = [pattern.racks for pattern in patterns]
    racks = [_rack_of_things(found, pattern.fillings) for pattern in patterns]
    positions = choose_positions(
        found,
        racks,
        [np.full(count, NONE) for count in counts],
        np.arange(sum(counts)),
    )
    buildings = [pattern.fillings[0][0].building for pattern in patterns]
    per_row, positions = _in_halls(site, buildings, positions)
    taken, groups = set(fabric.netlist.shape.members), []
    for pattern, own in zip(patterns, positions, strict=True):
        group = pattern.group(found, room[0], taken)
        taken.add(group.id)
        # In one hall, racks with GPUs state no positions, and fill those that the others leave.
        stated = () if pattern.has_gpus and len(set(buildings)) == 1 else tuple(own.tolist())
        keys = {"positions": stated, "limits": limits, "reserved": is_phased(fabric.design)}
        groups.append(group.model_copy(update=keys))
    return Placement(racks_per_row=per_row, racks=with_strips(stock, groups, racks))


def _in_halls(site: Site, buildings: list[int], positions: list[Ints]) -> tuple[int, list[Ints]]:
    """Return the racks in a row, and each group's positions with each building on rows of its own.

    Rows are as long as the largest building's, and at least one stays empty between two buildings.
    """
    position = np.concatenate(positions)
    counts = [len(own) for own in positions]
    building = np.unique(np.repeat(buildings, counts), return_inverse=True)[1]
    sizes = np.bincount(building)
    per_row, start = racks_per_row(site, int(sizes.max())), 0
    for number, size in enumerate(sizes.tolist()):
        own = np.flatnonzero(building == number)
        position[own[np.argsort(position[own])]] = start + np.arange(size)
        # Rows run to and fro, so an even number of them lays each building out the same way.
        start += 2 * per_row * ceil((size + per_row) / (2 * per_row))
    return per_row, np.split(position, np.cumsum(counts)[:-1])


def rack_room(limits: RackLimits, site: Site) -> Floats:
    """Return what a rack takes, in the order of `RackInventory.loads`."""
    layers = (limits, site.rack, usual_for(limits, site.rack))
    borne_kg = (site.max_floor_kg_per_m2 or np.inf) * site.rack_area_m2 - CABINET_KG
    return np.array(
        [
            first_stated(lambda r: r.rack_units, *layers),
            min(first_stated(lambda r: r.max_power_w, *layers), first_stated(feeds_w, *layers)),
            first_stated(lambda r: r.max_air_heat_w, *layers),
            min(first_stated(lambda r: r.max_weight_kg, *layers), borne_kg),
        ]
    )


def _load(found: RackInventory, series: Series) -> Floats:
    """Return the loads of the heaviest in a series, so that any of them fit."""
    heaviest: Floats = found.loads[:, series.present].max(axis=1)
    return heaviest


def fits(found: RackInventory, fillings: list[tuple[Series, int]], room: Floats) -> bool:
    if any(series.are_frames for series, _ in fillings):
        return False
    load = sum(_load(found, series) * count for series, count in fillings)
    return bool((load <= _beside_strips(found, room)).all())


def _beside_strips(found: RackInventory, room: Floats) -> Floats:
    """Return the room that is left once a rack has its power strips."""
    return room - _STRIPS_IN_A_RACK * _load(found, found.strips[0]) if found.strips else room


def _most(found: RackInventory, series: Series, room: Floats, is_growing: bool) -> int:
    fitting = (_beside_strips(found, room) / np.maximum(_load(found, series), 1e-9)).min() + 1e-9
    most = _MAX_PER_RACK if is_growing else min(len(series.things), _MAX_PER_RACK)
    return 1 if series.are_frames else int(np.clip(fitting, 1, most))


def fill(found: RackInventory, room: Floats, is_growing: bool = False) -> list[RackPattern]:
    """Return how each series is racked. In a design that is growing, a rack has room for more."""
    return [p for own in _by_building(found) for p in _fill_building(own, room, is_growing)]


def _by_building(found: RackInventory) -> list[RackInventory]:
    buildings = groupby(found.series, lambda series: series.building)
    return [replace(found, series=tuple(own)) for _, own in buildings]


def _fill_building(found: RackInventory, room: Floats, is_growing: bool) -> list[RackPattern]:
    """The side networks go where the compute switches leave room, and the rest of them together.

    Their switches choose first, since twins among them need racks apart.
    """

    def priority(series: Series) -> tuple[bool, float]:
        return series.are_switches, (_load(found, series) / room).max() * len(series.things)

    compute = replace(found, series=tuple(own for own in found.series if not own.is_side))
    patterns, left = _fill_compute(compute, room, is_growing), []
    side = (own for own in found.series if own.is_side)
    for series in sorted(side, key=priority, reverse=True):
        for index, pattern in enumerate(patterns):
            wider = [*pattern.fillings, (series, ceil(len(series.things) / pattern.racks))]
            if not pattern.has_gpus and fits(found, wider, room):
                patterns[index] = RackPattern(wider)
                break
        else:
            left.append(series)
    left.sort(key=lambda own: own.are_switches)  # Heavy equipment goes lowest.
    return [*patterns, *_together(found, left, room)]


def _together(found: RackInventory, series: list[Series], room: Floats) -> list[RackPattern]:
    """Return the fewest like racks that hold all these; failing that, racks for each."""

    def dealt(racks: int) -> list[tuple[Series, int]]:
        return [(own, ceil(len(own.things) / racks)) for own in series]

    apart = [RackPattern([(own, _most(found, own, room, False))]) for own in series]
    counts = range(1, sum(pattern.racks for pattern in apart))
    fewest = next((count for count in counts if fits(found, dealt(count), room)), None)
    return [RackPattern(dealt(fewest))] if fewest else apart


def _fill_compute(found: RackInventory, room: Floats, is_growing: bool) -> list[RackPattern]:
    most = [_most(found, series, room, is_growing) for series in found.series]
    most = [min(each, _spread(found, own)) for own, each in zip(found.series, most, strict=True)]
    patterns = [RackPattern([filling]) for filling in zip(found.series, most, strict=True)]
    levels = [series.level for series in found.series]
    if levels[:2] != [0, 1] or levels.count(1) > 1:
        return patterns
    hosts, leaves = found.series[:2]
    units = pods(found, hosts, leaves)
    shared = [(series, ceil(len(series.things) / units)) for series in (hosts, leaves)]
    if fits(found, shared, room) and _stay_together(found, shared):
        return [RackPattern(shared), *patterns[2:]]
    each = shared[1][1]
    wanted = each * max(1, _MIN_LEAVES // each)
    patterns[1] = RackPattern([(leaves, ceil(wanted / ceil(wanted / most[1])))])
    for place, spines in enumerate(found.series):
        if spines.level == 2 and spines.are_switches:
            # Spines that stand above the leaves are spread, and take no floor of their own.
            racks = max(patterns[1].racks, min(len(spines.things), 2))
            per_rack = patterns[1].fillings[0][1] if racks == patterns[1].racks else None
            both = [
                (leaves, per_rack or ceil(len(leaves.things) / racks)),
                (spines, ceil(len(spines.things) / racks)),
            ]
            if fits(found, both, room):
                return [patterns[0], RackPattern(both), *patterns[2:place], *patterns[place + 1 :]]
    return patterns


def _spread(found: RackInventory, series: Series) -> int:
    """Return how many may share a rack: half of a pod's spines or of the cores, or a quarter."""
    if series.level < 2 or not series.are_switches:
        return _MAX_PER_RACK
    leaves = [own for own in found.series if own.level == 1 and own.are_switches]
    groups = pods(found, leaves[0], series) if series.level == 2 and len(leaves) == 1 else 1
    together = len(series.things) / groups
    return ceil(together / (4 if together >= _MIN_TO_QUARTER else 2))


def _rack_of_things(found: RackInventory, fillings: list[tuple[Series, int]]) -> Ints:
    rack = np.full(len(found.level), NONE)
    for series, per_rack in fillings:
        rack[series.present] = np.flatnonzero(series.things != NONE) // per_rack
    return rack


def _stay_together(found: RackInventory, fillings: list[tuple[Series, int]]) -> bool:
    """Say whether every cable from a host to a leaf would stay in its rack."""
    rack = _rack_of_things(found, fillings)
    upward = (found.level == 0)[found.a] & (found.level == 1)[found.b]
    return bool((rack[found.a[upward]] == rack[found.b[upward]]).all())


def choose_positions(
    found: RackInventory, racks: list[Ints], positions: list[Ints], free: Ints
) -> list[Ints]:
    """Return the positions of each group's racks, with one of `free` in place of each NONE.

    `racks` has, for each group, the rack of each thing. Racks with GPUs are lined up, and each
    other rack goes at the mean of its cables' far ends.
    """
    where, lined_up = np.full(len(found.level), np.nan), 0
    line = np.append(free, free.max(initial=0) + 1)
    orders = [own.astype(float) for own in positions]
    levels = [found.level[rack != NONE].min(initial=len(found.level)) for rack in racks]
    for group in np.argsort(levels, kind="stable").tolist():
        rack, order, is_new = racks[group], orders[group], positions[group] == NONE
        if levels[group] == 0:
            order[is_new] = line[lined_up : lined_up + is_new.sum()]
            lined_up += int(is_new.sum())
        else:
            known = np.flatnonzero((rack != NONE)[found.a] & ~np.isnan(where)[found.b])
            own, cables = rack[found.a[known]], found.cables[known]
            pull = np.bincount(own, where[found.b[known]] * cables, len(order))
            weight = np.bincount(own, cables, len(order))
            mean = np.where(weight > 0, pull / np.maximum(weight, 1), line[lined_up])
            order[is_new] = mean[is_new]
        where[rack != NONE] = order[rack[rack != NONE]]
    position = np.concatenate(positions)
    new = np.flatnonzero(position == NONE)
    position[new[np.argsort(np.concatenate(orders)[new], kind="stable")]] = free[: len(new)]
    return np.split(position, np.cumsum([len(own) for own in positions])[:-1])


def racks_per_row(site: Site, racks: int) -> int:
    """Return the length of row that makes the floor about square."""
    square = sqrt(racks * site.row_pitch_m / site.rack_pitch_m)
    return int(np.clip(square, _SHORTEST_ROW, max(racks, _SHORTEST_ROW)))


def _filling(series: Series, per_rack: int, gaps: tuple[int, ...] = ()) -> Filling:
    boxes = series.names[0] if len(series.names) == 1 else series.names
    return Filling(boxes=boxes, per_rack=per_rack, gaps=gaps)


def _top_start(
    found: RackInventory, fillings: list[tuple[Series, int]], units: float
) -> float | None:
    start = int(units - sum(_load(found, series)[0] * each for series, each in fillings)) + 1
    return float(start) if start > 1 and not fillings[0][0].are_frames else None
