"""Racks: what is mounted where in them, and where they stand."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from designer.fabric.bundles import Bundles
from designer.fabric.netlist import NONE, REMOVED
from designer.fabric.physical.enclosures import Enclosures, Misplacement, Uses, block_uses
from designer.fabric.physical.weights import CABINET_KG, structure_kg
from designer.fabric.tables import FabricTables
from designer.graph.arrays import Bools, Content, Floats, Ints
from designer.model.arithmetic import ceil_div
from designer.model.block_index import BlockIndex, ComponentRange
from designer.model.cache import remember
from designer.model.design import scope_path
from designer.model.edits import KeyPath
from designer.model.placement import Filling, Mount, Placement, RackGroup, RackLimits, Site

METRES_PER_UNIT = 0.04445
RACK_DEPTH_M = 1.2
# A contained-air rack, planned as its makers do for four 10.2 kW servers.
USUAL_RACK = RackLimits.model_construct(rack_units=48, max_power_w=40_800.0, max_weight_kg=1200.0)
_USUAL_BOX_UNITS, _GPUS_PER_UNIT, _KG_PER_UNIT = 1.0, 2, 15.0
_NO_PLACEMENT = Placement.model_construct()


@dataclass(frozen=True, eq=False)
class Floor:
    """The racks of the placement's groups, then any frames that no group holds.

    A reserved rack that holds nothing is not among them.
    """

    groups: tuple[RackGroup, ...]
    group: Ints
    """For each rack: index of `groups`, or NONE."""
    number: Ints
    """For each rack: its index in its group."""
    frame: Ints
    """For each rack: the block instance that it is, or NONE for an ordinary rack."""
    x_m: Floats
    """For each rack: its centre along the rows; NaN if it is not on the floor."""
    y_m: Floats
    box_rack: Ints
    """For each box: its rack, or NONE."""
    box_unit: Floats
    """For each box in a rack: its lowest unit, from 1."""
    box_is_mounted: Bools
    """Its unit is stated, and not just the next that is free in its frame."""
    box_units: Floats
    box_kg: Floats
    structure_kg: Floats
    """For each block instance: what it weighs beyond its boxes, if it is a frame."""
    misplacements: tuple[Misplacement, ...]

    @property
    def size(self) -> int:
        return len(self.group)

    @property
    def rack_kg(self) -> Floats:
        """What is in each ordinary rack, and the whole of each frame."""
        kg: Floats = self.totals(self.box_kg) + np.append(self.structure_kg, 0)[self.frame]
        return kg

    def kg_per_m2(self, site: Site) -> Floats:
        """Return each rack's load on the floor, cabinet included, over its share of the aisles."""
        kg: Floats = self.rack_kg + CABINET_KG * (self.frame == NONE)
        return kg / site.rack_area_m2

    def totals(self, by_box: Floats) -> Floats:
        """Sum a value of the boxes for each rack."""
        return np.bincount(self.box_rack + 1, by_box, self.size + 1)[1:].astype(float)

    def overlaps(self) -> tuple[Ints, Ints]:
        """Return the mounted boxes that reach into the next one up, and those next ones."""
        boxes = np.flatnonzero(self.box_is_mounted & (self.box_units > 0))
        boxes = boxes[np.lexsort((self.box_unit[boxes], self.box_rack[boxes]))]
        lower, upper = boxes[:-1], boxes[1:]
        reaches = self.box_unit[lower] + self.box_units[lower] > self.box_unit[upper] + 1e-9
        clash = reaches & (self.box_rack[lower] == self.box_rack[upper])
        return lower[clash], upper[clash]


def floor_point(position: Ints, racks_per_row: int, site: Site) -> tuple[Floats, Floats]:
    """Return where numbered positions are. Rows turn back, so neighbours stay near."""
    row, along = np.divmod(position, racks_per_row)
    column = np.where(row % 2, racks_per_row - 1 - along, along)
    return column * float(site.rack_pitch_m), row * float(site.row_pitch_m)


def rack_positions(stated: Sequence[Sequence[int]], counts: Sequence[int]) -> Ints:
    """Return the position of each rack of each group: as stated, or else the next that is free."""
    position, first = np.full(sum(counts), NONE), 0
    for own, count in zip(stated, counts, strict=True):
        position[first : first + len(own[:count])] = own[:count]
        first += count
    free = np.setdiff1d(np.arange(first), position)
    position[position == NONE] = free[: (position == NONE).sum()]
    return position


def with_gaps(dealt: Ints, gaps: Sequence[int]) -> Ints:
    """Return what is in each place of a filling, with NONE in its gaps."""
    places = np.full(len(dealt) + len(gaps), NONE)
    places[np.setdiff1d(np.arange(len(places)), gaps)[: len(dealt)]] = dealt
    return places


def lay_floor(fabric: FabricTables, enclosures: Enclosures, inner: Bundles) -> Floor:
    """Follow the placement. `inner` holds at least the scale-up links.

    Cost: linear in the boxes; Python runs once per line of the placement.
    """
    site, placements = fabric.design.site, [block.placement for block in fabric.blocks]
    # Later lines win, and dictionaries are equal in any order.
    order = [(*own.mounts, *own.floor_m) for own in placements if own]
    sizes = [(part.rack_units, part.weight_kg) for part in fabric.parts]
    key = Content(enclosures, placements, order, sizes, site.rack_pitch_m, site.row_pitch_m)
    floor = remember("floor", key, lambda: _Layer(fabric, enclosures).floor())
    if not enclosures.is_frame.any():
        return floor
    return remember(
        "floor with frames",
        (floor, inner, *map(bool, fabric.pools)),
        lambda: replace(floor, structure_kg=structure_kg(fabric, enclosures, floor.box_kg, inner)),
    )


def _box_sizes(fabric: FabricTables, enclosures: Enclosures) -> tuple[Floats, Floats]:
    """Return each box's height in units and its weight: as stated, or else estimated."""
    is_part = enclosures.component != NONE

    def stated(key: str) -> Floats:
        of_part = np.array([getattr(part, key) for part in fabric.parts], float)
        of_parts = of_part[fabric.components.part[enclosures.component]]
        return np.where(is_part, of_parts, enclosures.read_own_spec(lambda e: getattr(e, key)))

    units, kg = stated("rack_units"), stated("weight_kg")
    if np.isnan(units).any():
        gpus = np.bincount(enclosures.box[fabric.is_kind("gpu")], minlength=enclosures.size)
        usual = np.maximum(_USUAL_BOX_UNITS, np.ceil(gpus / _GPUS_PER_UNIT))
        units = np.where(np.isnan(units), usual, units)
    units[enclosures.is_loose], kg[enclosures.is_loose] = 0, 0
    return units, np.where(np.isnan(kg), units * _KG_PER_UNIT, kg)


class _Layer:
    def __init__(self, fabric: FabricTables, enclosures: Enclosures) -> None:
        self._fabric, self._enclosures = fabric, enclosures
        self._placement = fabric.blocks[0].placement or _NO_PLACEMENT
        self._path: KeyPath = (*scope_path(fabric.netlist.shape.scope), "placement")
        self._units, self._kg = _box_sizes(fabric, enclosures)
        self._rack = np.full(enclosures.size, NONE)
        self._unit = np.full(enclosures.size, np.nan)
        self._frame_rack = np.full(len(enclosures.is_frame), NONE)
        self._box_of_instance = np.full(len(enclosures.is_frame), NONE)
        real = np.flatnonzero((enclosures.instance != NONE) & ~enclosures.is_loose)
        self._box_of_instance[enclosures.instance[real]] = real
        self._names = BlockIndex(None)
        """The groups, numbered as a block's members are, so that `rack[3]` can be looked up."""
        self._faults: list[Misplacement] = []

    def floor(self) -> Floor:
        groups = self._placement.racks
        counts = [self._fill(group, index) for index, group in enumerate(groups)]
        frame = self._stand_frames()
        self._mount_by_hand()
        is_mounted = ~np.isnan(self._unit)
        self._stack_the_rest()
        group, number = np.full((2, len(frame)), NONE)
        group[: sum(counts)] = np.repeat(np.arange(len(groups)), counts)
        number[: sum(counts)] = np.concatenate([np.arange(count) for count in (0, *counts)])
        x_m, y_m = self._points(counts, len(frame))
        is_reserved = np.array([own.reserved for own in groups] + [False])[group]
        stands = ~is_reserved | (frame != NONE) | np.isin(np.arange(len(frame)), self._rack)
        box_rack = np.append(np.cumsum(stands) - 1, NONE)[self._rack]
        racks = group[stands], number[stands], frame[stands], x_m[stands], y_m[stands]
        boxes = box_rack, self._unit, is_mounted, self._units, self._kg
        frames_kg = np.zeros(len(self._frame_rack))
        return Floor(groups, *racks, *boxes, frames_kg, tuple(self._faults))

    def _fault(self, keys: KeyPath, name: str, cause: str, shape: BlockIndex | None = None) -> None:
        choices = tuple(_names_near(shape, name)) if shape else ()
        self._faults.append(Misplacement(keys, name, cause, choices))

    def _fill(self, group: RackGroup, index: int) -> int:
        """Deal a group's boxes into its racks, and return how many racks it has."""
        path: KeyPath = (*self._path, "racks", index)
        dealt = [self._deal(f, (*path, "holds", n)) for n, f in enumerate(group.holds)]
        needed = [ceil_div(len(boxes), per_rack) for boxes, _, per_rack in dealt]
        count, first = group.count or max([1, *needed]), self._names.slots
        if group.id in self._names.members:
            self._fault(path, group.id, "is the id of an earlier group of racks")
        self._names.add(group.id, count, None)
        top = np.ones(count)
        for number, (filling, (boxes, frames, per_rack)) in enumerate(
            zip(group.holds, dealt, strict=True)
        ):
            if len(boxes) > count * per_rack:
                cause = f"has room for {count * per_rack:,} of its {len(boxes):,} boxes"
                self._fault((*path, "holds", number), group.id, cause)
            boxes, frames = boxes[: count * per_rack], frames[: count * per_rack]
            rack, present = np.arange(len(boxes)) // per_rack, boxes != NONE
            self._frame_rack[frames[frames != NONE]] = first + rack[frames != NONE]
            if present.any():
                # A box that a patch removed leaves a gap, so that no other box moves.
                units = np.where(present, self._units[boxes], self._units[boxes[present]].max())
                top[:] = filling.unit or top
                below = np.cumsum(units) - units
                unit = top[rack] + below - below[rack * per_rack]
                self._rack[boxes[present]] = first + rack[present]
                self._unit[boxes[present]] = unit[present]
                top += np.bincount(rack, units, count)
        return count

    def _deal(self, filling: Filling, path: KeyPath) -> tuple[Ints, Ints, int]:
        """Return what a filling names, each as a box or a frame, and how many go in a rack."""
        top = Uses(self._fabric.netlist.shape, np.zeros(1, np.int64), np.zeros(1, np.int64))
        names = (filling.boxes,) if isinstance(filling.boxes, str) else filling.boxes
        found = [self._select(top, name, path) for name in names]
        none = np.empty(0, np.int64)
        boxes, frames = (np.concatenate([none, *(f[n].ravel() for f in found)]) for n in (0, 1))
        boxes, frames = with_gaps(boxes, filling.gaps), with_gaps(frames, filling.gaps)
        return boxes, frames, 1 if (frames != NONE).any() else filling.per_rack

    def _select(self, uses: Uses, name: str, path: KeyPath) -> tuple[Ints, Ints]:
        """Return the box and the frame that each selected thing is, with a row for each use."""
        selection = uses.shape.select(name)
        if selection is None:
            self._fault(path, name, "is no component", uses.shape)
            return np.empty((1, 0), np.int64), np.empty((1, 0), np.int64)
        boxes, frames, exists = self._boxes_of(uses, selection)
        if (exists & (boxes == NONE) & (frames == NONE)).any():
            self._fault(path, name, "is no chassis, host, rack or part with rack units")
        return boxes, frames

    def _boxes_of(self, uses: Uses, selection: ComponentRange) -> tuple[Ints, Ints, Bools]:
        fabric, enclosures = self._fabric, self._enclosures
        if selection.inner is not None:
            instances = np.add.outer(uses.instances, selection.instances())
            exists = fabric.netlist.instances.state[instances] != REMOVED
            frames = np.where(enclosures.is_frame[instances] & exists, instances, NONE)
            return self._box_of_instance[instances], frames, exists
        parts = fabric.component_at_slot[np.add.outer(uses.first_slots, selection.slots())]
        boxes, exists = np.full(parts.shape, NONE), parts != NONE
        around = enclosures.box[parts[exists]]
        boxes[exists] = np.where(enclosures.component[around] == parts[exists], around, NONE)
        return boxes, np.full(parts.shape, NONE), exists

    def _stand_frames(self) -> Ints:
        """Make a rack of each frame that no group holds, and return each rack's frame."""
        enclosures = self._enclosures
        exists = self._fabric.netlist.instances.state != REMOVED
        frames = np.flatnonzero(enclosures.is_frame & exists)
        free = frames[self._frame_rack[frames] == NONE]
        self._frame_rack[free] = self._names.slots + np.arange(len(free))
        frame = np.full(self._names.slots + len(free), NONE)
        frame[self._frame_rack[frames]] = frames
        inside = (enclosures.frame != NONE) & (self._rack == NONE)
        self._rack[inside] = self._frame_rack[enclosures.frame[inside]]
        return frame

    def _mount_by_hand(self) -> None:
        fabric = self._fabric
        mounted = {
            scope: block.placement.mounts
            for scope, block in zip(fabric.netlist.specs.scopes, fabric.blocks, strict=True)
            if block.placement and block.placement.mounts
        }
        for uses in block_uses(fabric, list(mounted)):
            for name, mount in mounted[uses.shape.scope].items():
                self._mount(uses, name, mount)

    def _mount(self, uses: Uses, name: str, mount: Mount) -> None:
        path = (*scope_path(uses.shape.scope), "placement", "mounts", name)
        boxes, frames = self._select(uses, name, path)
        present = boxes != NONE
        if (frames != NONE).any():
            self._fault(path, name, "is a whole rack, and cannot be mounted in one")
        if not present.any():
            return
        if mount.rack is not None:
            rack = self._rack_named(mount.rack, path)
            if rack is None:
                return
            self._rack[boxes[present]] = rack
        elif (self._rack[boxes[present]] == NONE).any():
            self._fault(path, name, 'is in no rack, and its mount names no "rack"')
            return
        units = np.where(present, self._units[boxes], self._units[boxes[present]].max())
        self._unit[boxes[present]] = (mount.unit + np.cumsum(units, axis=1) - units)[present]

    def _rack_named(self, name: str, path: KeyPath) -> int | None:
        rack = self._names.slot_of(name)
        found = self._fabric.netlist.shape.select(name)
        if found is not None and found.inner is not None and found.size == 1:
            of_frame = int(self._frame_rack[found.instances()[0]])
            rack = rack if of_frame == NONE else of_frame
        if rack is None:
            self._fault(path, name, "is no rack", self._names)
        return rack

    def _stack_the_rest(self) -> None:
        """Stack the unmounted boxes of each frame, in order, above those that are mounted."""
        rest = np.flatnonzero((self._rack != NONE) & np.isnan(self._unit))
        if len(rest):
            top, mounted = np.ones(self._rack.max() + 1), ~np.isnan(self._unit)
            np.maximum.at(top, self._rack[mounted], (self._unit + self._units)[mounted])
            rest = rest[np.argsort(self._rack[rest], kind="stable")]
            rack, below = self._rack[rest], np.cumsum(self._units[rest]) - self._units[rest]
            self._unit[rest] = top[rack] + below - below[np.searchsorted(rack, rack)]

    def _points(self, counts: list[int], racks: int) -> tuple[Floats, Floats]:
        placement = self._placement
        x_m, y_m = np.full((2, racks), np.nan)
        if counts:
            position = rack_positions([group.positions for group in placement.racks], counts)
            x_m[: len(position)], y_m[: len(position)] = floor_point(
                position, placement.racks_per_row, self._fabric.design.site
            )
        for name, point in placement.floor_m.items():
            rack = self._rack_named(name, (*self._path, "floor_m", name))
            if rack is not None:
                x_m[rack], y_m[rack] = point
        return x_m, y_m


def _names_near(shape: BlockIndex, name: str) -> list[str]:
    whole = [m.id if m.count is None else f"{m.id}[*]" for m in shape.members.values() if m.inner]
    return [*shape.nearby_names(name), *whole]
