"""Puts boxes in racks and racks on the floor."""

from dataclasses import dataclass, field
from math import ceil, sqrt

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.graph.arrays import Floats, Ints
from designer.model.edits import Edit, Put
from designer.model.errors import InputError
from designer.model.naming import free_name
from designer.model.placement import Filling, Placement, RackGroup, RackLimits
from designer.solver.placement.frames import mount_frames
from designer.solver.placement.inventory import RackInventory, Series, pods, survey
from designer.solver.placement.limits import feeds_w, first_stated, strictest, usual_for
from designer.solver.power import Power, solve_power

# Fewer than this in a rack of leaves would spend floor on almost nothing.
_MIN_LEAVES = 8
_SHORTEST_ROW = 16
_MAX_PER_RACK = 1_000_000


@dataclass
class _Group:
    """Racks that are filled alike: each series with its number to a rack."""

    fillings: list[tuple[Series, int]]
    order: Floats = field(default_factory=lambda: np.empty(0))
    """Sorts its racks among all others along the floor."""

    @property
    def racks(self) -> int:
        return max(ceil(len(series.things) / per_rack) for series, per_rack in self.fillings)

    @property
    def has_gpus(self) -> bool:
        return self.fillings[0][0].level == 0


def place_racks(
    fabric: Fabric, power: Power | None = None, limits: RackLimits | None = None
) -> Edit:
    """Return the edit that places every box, in place of any racks that the design has.

    Method: like boxes fill racks up to the first limit of units, power, air cooling or weight. A
    leaf switch shares a rack with its hosts where they all fit in one. Every other switch rack
    stands in the middle of the racks that it is cabled to, tier by tier. A frame is never split.
    Cost: linear in the links; the result has a line for each kind of box and each switch rack.
    """
    found, frames = survey(fabric, power or solve_power(fabric)), mount_frames(fabric)
    if not found.series and not frames:
        fix = 'Make a cluster of it, or make each server a block with an "enclosure".'
        raise InputError("there is nothing to put in racks.", fix)
    edit = Edit("Place in racks", frames)
    if not found.series:
        return edit
    kept = strictest([*(group.limits for group in fabric.floor.groups), *filter(None, [limits])])
    room = _room(kept, fabric.design.site.rack)
    groups = _groups(found, room)
    _order(found, groups)
    old = fabric.design.placement or Placement()
    new = Placement(
        board_mm=old.board_mm,
        racks_per_row=_racks_per_row(fabric, sum(group.racks for group in groups)),
        racks=_written(fabric, found, groups, kept, room[0]),
    )
    return edit.then(Put(("placement",), new))


def _room(*layers: RackLimits) -> Floats:
    """Return what a rack takes, in the order of `Survey.loads`."""
    layers = (*layers, usual_for(*layers))
    return np.array(
        [
            first_stated(lambda r: r.rack_units, *layers),
            min(first_stated(lambda r: r.max_power_w, *layers), first_stated(feeds_w, *layers)),
            first_stated(lambda r: r.max_air_heat_w, *layers),
            first_stated(lambda r: r.max_weight_kg, *layers),
        ]
    )


def _load(found: RackInventory, series: Series) -> Floats:
    """Return the loads of the heaviest in a series, so that any of them fit."""
    heaviest: Floats = found.loads[:, series.present].max(axis=1)
    return heaviest


def _fit(found: RackInventory, fillings: list[tuple[Series, int]], room: Floats) -> bool:
    if any(series.are_frames for series, _ in fillings):
        return False
    return bool((sum(_load(found, series) * count for series, count in fillings) <= room).all())


def _most(found: RackInventory, series: Series, room: Floats) -> int:
    fitting = (room / np.maximum(_load(found, series), 1e-9)).min() + 1e-9
    return (
        1 if series.are_frames else int(np.clip(fitting, 1, min(len(series.things), _MAX_PER_RACK)))
    )


def _groups(found: RackInventory, room: Floats) -> list[_Group]:
    everything = [(series, len(series.things)) for series in found.series]
    if _fit(found, everything, room):
        return [_Group(everything)]
    groups = [_Group([(series, _most(found, series, room))]) for series in found.series]
    if [series.level for series in found.series[:3]] not in ([0, 1], [0, 1, 2]):
        return groups
    hosts, leaves = found.series[:2]
    units = pods(found, hosts, leaves)
    shared = [(series, ceil(len(series.things) / units)) for series in (hosts, leaves)]
    if _fit(found, shared, room) and _stay_together(found, shared):
        return [_Group(shared), *groups[2:]]
    each = shared[1][1]
    wanted = each * max(1, _MIN_LEAVES // each)
    groups[1] = _Group([(leaves, ceil(wanted / ceil(wanted / _most(found, leaves, room))))])
    return groups


def _rack_of_things(found: RackInventory, fillings: list[tuple[Series, int]]) -> Ints:
    rack = np.full(len(found.level), NONE)
    for series, per_rack in fillings:
        rack[series.present] = np.flatnonzero(series.things != NONE) // per_rack
    return rack


def _stay_together(found: RackInventory, fillings: list[tuple[Series, int]]) -> bool:
    """Say whether every cable from a host to a leaf would stay in its rack."""
    rack = _rack_of_things(found, fillings)
    upward = (found.level[found.a] == 0) & (found.level[found.b] == 1)
    return bool((rack[found.a[upward]] == rack[found.b[upward]]).all())


def _order(found: RackInventory, groups: list[_Group]) -> None:
    """Line up the racks with GPUs, and put each other rack at the mean of its cables' far ends."""
    where, lined_up = np.full(len(found.level), np.nan), 0
    for group in groups:
        rack = _rack_of_things(found, group.fillings)
        if group.has_gpus:
            group.order = lined_up + np.arange(group.racks, dtype=float)
            lined_up += group.racks
        else:
            known = np.flatnonzero((rack[found.a] != NONE) & ~np.isnan(where[found.b]))
            own, cables = rack[found.a[known]], found.cables[known]
            pull = np.bincount(own, where[found.b[known]] * cables, group.racks)
            weight = np.bincount(own, cables, group.racks)
            group.order = np.where(weight > 0, pull / np.maximum(weight, 1), lined_up)
        where[rack != NONE] = group.order[rack[rack != NONE]]


def _racks_per_row(fabric: Fabric, racks: int) -> int:
    """Return the length of row that makes the floor about square."""
    site = fabric.design.site
    square = sqrt(racks * site.row_pitch_m / site.rack_pitch_m)
    return int(np.clip(square, _SHORTEST_ROW, max(racks, _SHORTEST_ROW)))


def _written(
    fabric: Fabric, found: RackInventory, groups: list[_Group], limits: RackLimits, units: float
) -> tuple[RackGroup, ...]:
    # Racks with GPUs state no positions, and so fill those that the others leave free.
    position = np.argsort(np.argsort(np.concatenate([g.order for g in groups]), kind="stable"))
    taken, written, first = set(fabric.netlist.shape.members), [], 0
    for group in groups:
        name = free_name(f"{group.fillings[0][0].label[:100]}-rack", taken)
        taken.add(name)
        holds = tuple(
            Filling(
                boxes=series.names[0] if len(series.names) == 1 else series.names,
                per_rack=per_rack,
                # Switches go at the top, near the cable tray.
                unit=None
                if group.has_gpus or len(group.fillings) > 1
                else _top_start(found, series, per_rack, units),
            )
            for series, per_rack in group.fillings
        )
        own = () if group.has_gpus else tuple(position[first : first + group.racks].tolist())
        written.append(RackGroup(id=name, holds=holds, positions=own, limits=limits))
        first += group.racks
    return tuple(written)


def _top_start(found: RackInventory, series: Series, per_rack: int, units: float) -> float | None:
    start = int(units - _load(found, series)[0] * per_rack) + 1
    return start if start > 1 and not series.are_frames else None
