"""What there is to put in racks: boxes and frames, with their loads, names and cables."""

from collections.abc import Container, Iterator
from dataclasses import dataclass

import numpy as np

from designer.fabric.expand import expand
from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.fabric.physical.builds import Build
from designer.fabric.physical.enclosures import Uses, buildings
from designer.fabric.physical.media_choice import auto_media, ladder
from designer.graph.arrays import Bools, Floats, Ints, distinct
from designer.graph.components import connected_labels
from designer.model.block_index import PREMISES, join_path
from designer.model.design import Design
from designer.model.placement import Placement
from designer.model.wiring import AUTO_MEDIUM
from designer.solver.power import Power

# What fans and supplies add to a watt in a module, at most.
_OVERHEAD = 1.25
_LONGEST_IN_A_HALL_M = 500


@dataclass(frozen=True, eq=False)
class Series:
    """Things of one kind and one level, which are racked alike, in the order of their names."""

    names: tuple[str, ...]
    label: str
    level: int
    things: Ints
    """NONE for one that a patch removed."""
    are_frames: bool
    building: int
    are_switches: bool
    is_side: bool = False
    """A switch or equipment of a side network, which can go in any rack of switches."""

    @property
    def present(self) -> Ints:
        present: Ints = self.things[self.things != NONE]
        return present


@dataclass(frozen=True, eq=False)
class RackInventory:
    """A *thing* is a box outside any frame, with the box's number, or a frame, numbered after."""

    series: tuple[Series, ...]
    level: Ints
    """Compute cables away from the nearest thing with GPUs. What they do not reach is beyond."""
    loads: Floats
    """Rows of units, wall watts, watts to air and kg."""
    a: Ints
    """With `b` and `cables`: the bundles between things in one building, in both directions."""
    b: Ints
    cables: Ints
    strips: tuple[Series, ...] = ()
    """The power strips, which are in no other series."""


def is_phased(design: Design) -> bool:
    """Say whether a design is laid out for more nodes than it need have."""
    recipe = design.template
    return recipe is not None and "build_for" in recipe.parameters


def last_phase(design: Design) -> Design:
    """Return the design with the nodes that it is laid out for, which patches keep out of it."""
    kept = tuple(patch for patch in design.patches if not patch.remove)
    if not is_phased(design) or kept == design.patches:
        return design
    return design.model_copy(update={"patches": kept})


def expand_last_phase(fabric: Fabric) -> Fabric:
    """Return the fabric of the last phase, which may be this one."""
    whole = last_phase(fabric.design)
    return fabric if whole is fabric.design else expand(whole)


def expand_unracked(fabric: Fabric) -> Fabric:
    """Return the last phase out of its racks, so that no placement depends on the one before."""
    whole = last_phase(fabric.design)
    if whole.placement and whole.placement.racks:
        bare = Placement(board_mm=whole.placement.board_mm)
        whole = whole.model_copy(update={"placement": bare})
    return fabric if whole is fabric.design else expand(whole)


def survey(fabric: Fabric, power: Power) -> RackInventory:
    """List what can be racked. Cost: linear in the links, times the tiers of switches."""
    enclosures, floor, links = fabric.enclosures, fabric.floor, fabric.links
    size = enclosures.size + len(enclosures.is_frame)
    of_box = np.where(
        enclosures.frame == NONE, np.arange(enclosures.size), enclosures.size + enclosures.frame
    )
    thing = of_box.astype(np.int32).take(enclosures.box)
    a, b = thing.take(links.a), thing.take(links.b)
    apart = np.flatnonzero(a != b)
    a, b, cables = a[apart], b[apart], links.classes.count.take(links.like[apart])
    building = np.full(size, NONE)
    building[thing] = buildings(fabric)
    indoors = building.take(a) == building.take(b)
    a, b, cables = a[indoors], b[indoors], cables[indoors]
    a, b, cables = (
        np.concatenate([a, b], dtype=int),
        np.concatenate([b, a], dtype=int),
        np.tile(cables, 2),
    )
    is_side = np.bincount(thing, fabric.component_network == 0, size) == 0
    level = np.where(np.bincount(thing, fabric.is_kind("gpu"), size) > 0, 0, NONE)
    # A management cable reaches a core as soon as a leaf, so the compute tiers are found first.
    for usable in (~(is_side[a] | is_side[b]), slice(None)):
        _add_levels(level, a[usable], b[usable])
    level[level == NONE] = level.max(initial=0) + 1
    spare_w = _dearer_media_w(fabric, power, apart)
    by_box = (floor.box_units, power.box_peak_w + spare_w, power.box_air_w + spare_w, floor.box_kg)
    loads = np.array([np.bincount(of_box, load, size) for load in by_box], float)
    loads[-1, enclosures.size :] += floor.structure_kg
    is_strip = np.bincount(thing, fabric.read_part_spec("outlets_w") > 0, size) > 0
    is_strip &= loads[0] == 0
    every = _series(fabric, level, building, is_side)
    series = tuple(own for own in every if not is_strip[own.present[0]])
    strips = tuple(own for own in every if is_strip[own.present[0]])
    return RackInventory(series, level, loads, a, b, cables, strips)


def _add_levels(level: Ints, a: Ints, b: Ints) -> None:
    is_known = level != NONE
    while not is_known.all() and len(reached := b[is_known[a] & ~is_known[b]]):
        level[reached], is_known[reached] = level.max() + 1, True


def _dearer_media_w(fabric: Fabric, power: Power, apart: Ints) -> Floats:
    """Return what each box could draw beyond today, if placement moved `auto` to hungrier media."""
    runs, enclosures = fabric.runs.classes, fabric.enclosures
    on_auto = np.array([spec.medium == AUTO_MEDIUM for spec in fabric.netlist.specs.links], bool)
    like = fabric.runs.like_of(apart)
    may_change = (on_auto[runs.links.spec] & ~runs.length_is_typed)[like]
    links, like = fabric.links.take(apart[may_change]), like[may_change]
    spare_w = np.zeros(enclosures.size)
    if len(like):
        media = auto_media(fabric.design, fabric.catalog)
        ladders = [_indoors(ladder(fabric.design, build.demand, media)) for build in runs.builds]
        for end, parts in enumerate((links.a, links.b)):
            most_w = [
                max(b.module_w(end) / b.links_per_module[end] for b in own) for own in ladders
            ]
            now_w = [build.module_w(end) / build.links_per_module[end] for build in runs.builds]
            more_w = (np.subtract(most_w, now_w)[runs.build] * runs.links.count)[like]
            spare_w += np.bincount(enclosures.box.take(parts), more_w, enclosures.size) * _OVERHEAD
    return spare_w


def _indoors(rungs: list[Build]) -> list[Build]:
    """Return the builds that a run inside one hall may need."""
    return rungs[: 1 + sum(build.reach_m < _LONGEST_IN_A_HALL_M for build in rungs)]


def _series(fabric: Fabric, level: Ints, building: Ints, is_side: Bools) -> tuple[Series, ...]:
    enclosures, start = fabric.enclosures, np.zeros(1, np.int64)
    if enclosures.is_frame[0]:
        return ()
    of_instance = np.where(
        enclosures.is_frame, enclosures.size + np.arange(len(enclosures.is_frame)), NONE
    )
    real = np.flatnonzero((enclosures.instance != NONE) & ~enclosures.is_loose)
    of_instance[enclosures.instance[real]] = real
    of_component = np.full(fabric.size + 1, NONE)
    of_component[enclosures.component] = np.arange(enclosures.size)
    of_component[NONE] = NONE
    of_slot = of_component[fabric.component_at_slot]
    found: dict[tuple[int, int, str, bool], list[tuple[str, str, Ints]]] = {}
    top = Uses(fabric.netlist.shape, start, start)
    premises = PREMISES if (building != NONE).any() else ()
    for name, member_id, things in _named_things(
        top, "", of_instance, of_slot, enclosures.is_frame, premises
    ):
        first = int(things[things != NONE][0])
        key = (
            int(building[first]),
            int(level[things[things != NONE]].min()),
            _sort_of(fabric, first),
            bool(is_side[first]),
        )
        found.setdefault(key, []).append((name, member_id, things))
    is_switch = np.zeros(len(level), bool)
    is_switch[enclosures.box[fabric.is_kind("switch")]] = True
    return tuple(
        Series(
            names=tuple(name for name, _, _ in own),
            label=own[0][1].rstrip("0123456789-_") or own[0][1],
            level=key[1],
            building=key[0],
            things=np.concatenate([things for _, _, things in own]),
            are_frames=bool(own[0][2].max() >= enclosures.size),
            are_switches=bool(is_switch[own[0][2].max()]),
            is_side=key[3],
        )
        for key, own in sorted(found.items(), key=lambda item: item[0][:2])
    )


def _sort_of(fabric: Fabric, thing: int) -> str:
    """Return a key that like things share: a part's id, or a block's height and kind."""
    enclosures = fabric.enclosures
    if thing >= enclosures.size:
        return "frame"
    if enclosures.component[thing] != NONE:
        return f"part {fabric.components.part[enclosures.component[thing]]}"
    return f"block {fabric.floor.box_units[thing]}"


def _named_things(
    uses: Uses,
    path: str,
    of_instance: Ints,
    of_slot: Ints,
    is_frame: Bools,
    premises: Container[str],
) -> Iterator[tuple[str, str, Ints]]:
    """Yield a range for each line of each block that declares things, with those things."""
    for member in uses.shape.members.values():
        name = join_path(path, member.id if member.count is None else f"{member.id}[*]")
        inner = uses.of_member(member)
        things = (
            of_slot[inner.first_slots] if member.inner is None else of_instance[inner.instances]
        )
        if (things != NONE).any():
            yield name, member.id, things
        # A frame's boxes stay in it; a box in any other block, even another box, is racked itself.
        if member.inner is None or is_frame[inner.instances[0]]:
            continue
        groups = [(inner, name)]
        if member.id in premises:
            each = member.count or 1
            groups = [
                (
                    Uses(member.inner, inner.instances[n::each], inner.first_slots[n::each]),
                    join_path(path, member.name(n)),
                )
                for n in range(each)
            ]
        for own, own_path in groups:
            yield from _named_things(own, own_path, of_instance, of_slot, is_frame, premises)


def pods(found: RackInventory, hosts: Series, leaves: Series) -> int:
    """Return into how many separate groups the cables between two series divide the hosts."""
    is_host, is_leaf = np.zeros((2, len(found.level)), bool)
    is_host[hosts.present] = is_leaf[leaves.present] = True
    joins = is_host[found.a] & is_leaf[found.b]
    labels = connected_labels(len(found.level), found.a[joins], found.b[joins])
    return len(distinct(labels[hosts.present])[0])
