"""Rules about ports: enough of them, of the right family, and none used twice."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.fabric.ports import port_of_cable
from designer.fabric.tiers import SCALE_OUT
from designer.graph.arrays import Content, Floats, Ints
from designer.model.cache import remember
from designer.model.defaults import lanes_of
from designer.model.edits import Drop, Edit, Put
from designer.model.pools import LanePool
from designer.model.units import number_text
from designer.model.wiring import Link, PortName
from designer.rules.examples import examples_of, split_cables, sum_at_ends
from designer.rules.registry import (
    Issue,
    alike,
    alike_by_class,
    as_drawn,
    component_issue,
    link_issue,
    rule,
)
from designer.solver.solution import Solution


@as_drawn
@rule("ports-exceeded", "error")
def ports_exceeded(fabric: Fabric, _: Solution) -> Iterator[Issue]:
    """A part has more links than it has ports or lanes. The metrics count the links as drawn."""
    overdrawn = dict(_overdrawn(fabric))
    for part, pools in enumerate(fabric.pools if overdrawn else ()):
        for family in dict.fromkeys(pool.types[0].family for pool in pools):
            if family in overdrawn:
                own = [pool for pool in pools if pool.types[0].family == family]
                (rows, taken), lanes = overdrawn[family], sum(pool.lanes for pool in own)
                for group in alike(np.flatnonzero(fabric.components.part[rows] == part), taken):
                    shortage, excess = _shortage(own[0], int(taken[group[0]]), lanes)
                    fix = f"Free {excess} there, add another such part, or use one with more."
                    yield component_issue(fabric, rows[group], shortage, fix)


class _Pools(NamedTuple):
    """The parts' pools. A bundle may straddle two of one family, so those are judged together."""

    families: list[str | None]
    family: Ints
    """By part and pool. The last pool, which NONE indexes, is of no family."""
    min_lanes: Ints
    lanes: Floats
    """By part and family; inf where it has none."""


def _tabulate(by_part: Sequence[Sequence[LanePool]]) -> _Pools:
    families = list(dict.fromkeys(pool.types[0].family for pools in by_part for pool in pools))
    shape = len(by_part), max(map(len, by_part), default=0) + 1
    family, min_lanes = np.full(shape, len(families)), np.ones(shape, np.int64)
    lanes: Floats = np.full((len(by_part), len(families) + 1), np.nan)
    for part, pools in enumerate(by_part):
        for column, pool in enumerate(pools):
            own = family[part, column] = families.index(pool.types[0].family)
            min_lanes[part, column] = pool.min_lanes
            lanes[part, own] = np.nan_to_num(lanes[part, own]) + pool.lanes
    return _Pools(families, family, min_lanes, np.where(np.isnan(lanes), np.inf, lanes))


def _overdrawn(fabric: Fabric) -> Iterator[tuple[str | None, tuple[Ints, Floats]]]:
    """Yield each family of which some components take too many lanes, with those and the lanes."""
    pools = remember("pools by family", Content(fabric.pools), lambda: _tabulate(fabric.pools))
    examples, (inside, others) = examples_of(fabric), split_cables(fabric)
    part, links, classes = fabric.components.part, fabric.links, fabric.links.classes
    at = part[[links.examples.a, links.examples.b]], np.array([classes.pool_a, classes.pool_b])
    family, step, width = pools.family[at], pools.min_lanes[at], len(pools.families) + 1
    claim = -(-classes.lanes // step) * step * classes.count
    cells = np.array([inside.a, inside.b], np.int64) * width + family[:, inside.like]
    used = np.bincount(cells.ravel(), claim[:, inside.like].ravel(), examples.size * width)
    used = used.reshape(-1, width)
    is_over = used > pools.lanes[part[examples.components]]
    is_other = (classes.tier == SCALE_OUT) | (others is links)
    for own in {*np.nonzero(is_over)[1].tolist(), *family[:, is_other].ravel().tolist()}:
        if own == len(pools.families):
            continue
        taken = sum_at_ends(others, fabric.size, *(claim * (family == own) * is_other))
        if used[:, own].any():
            taken += used[:, own].take(examples.row_of(np.arange(fabric.size)))
        rows = np.flatnonzero(taken > pools.lanes[:, own].min())
        if len(rows := rows[taken[rows] > pools.lanes[part[rows], own]]):
            yield pools.families[own], (rows, taken[rows])


def _shortage(pool: LanePool, taken: int, lanes: int) -> tuple[str, str]:
    top, width = pool.types[0], lanes_of(pool.types[0])
    in_ports = taken % width == 0 and lanes % width == 0
    each, unit = (width, "port") if in_ports else (1, "lane")
    needs, has, over = (number_text(n / each) for n in (taken, lanes, taken - lanes))
    name = (top.name or pool.type_ids[0]) if in_ports else top.family
    excess = f"1 {unit}" if over == "1" else f"{over} {unit}s"
    return f"needs {needs} {name} {unit}s and has {has}", excess


@as_drawn
@rule("family-mismatch", "error")
def family_mismatch(fabric: Fabric, _: Solution) -> Iterator[Issue]:
    """A link ends at a part with no port of its family. The metrics count the link as drawn."""
    links, part = fabric.links.examples, fabric.components.part
    is_wrong = (links.classes.pool_a == NONE) | (links.classes.pool_b == NONE)
    keys = links.classes.spec, part[links.a], part[links.b]
    for group in alike_by_class(fabric.links, is_wrong, *keys):
        link = fabric.links.like[group[0]]
        end = (links.a if links.pool_a[link] == NONE else links.b)[link]
        families = {
            top.family or "" for pool in fabric.pools[part[end]] if pool.lanes for top in pool.types
        }
        predicate = (
            f"is of the family {fabric.link_types[links.type[link]].family}, but "
            f"{fabric.component_id(end)} has {', '.join(sorted(families)) or 'no'} ports"
        )
        yield link_issue(fabric, group, predicate, *_retyping(fabric, group))


def _retyping(fabric: Fabric, group: Ints) -> tuple[str, Edit | None]:
    from designer.editing.link_choice import shared_types

    links, link = fabric.links, group[0]
    a, b = fabric.components.part[[links.a[link], links.b[link]]]
    shared = shared_types(fabric.parts[a], fabric.pools[a], fabric.parts[b], fabric.pools[b])
    tier = fabric.link_types[links.classes.type[links.like[link]]].tier
    type_id = next((i for i, other in shared.items() if other.tier == tier), None)
    if type_id is None:
        return "Swap one end for a part of the same family, or delete the link.", None
    edit = Edit(f"Make it {type_id}", (Put((*fabric.link_origin(link).path, "type"), type_id),))
    fix = f"Make it {type_id}, which both ends have."
    return fix, edit if _is_all_written(fabric, group) else None


def _is_all_written(fabric: Fabric, group: Ints) -> bool:
    """Say whether some links are all that their declaration makes, and are unpatched."""
    declared = fabric.netlist.links.declared[fabric.links.row]
    spec = fabric.links.classes.spec[fabric.links.like[group[0]]]
    return bool(declared[group[0]] == spec and (declared == spec).sum() == len(group))


@as_drawn
@rule("self-link", "error")
def self_link(fabric: Fabric, _: Solution) -> Iterator[Issue]:
    """A link joins a component to itself. It carries nothing."""
    links = fabric.links
    loops = np.flatnonzero(links.a == links.b)
    for own in alike(np.arange(len(loops)), links.classes.spec[links.like[loops]]):
        group = loops[own]
        written = isinstance(fabric.link_spec(group[0]), Link)
        edit = Edit("Delete the link", (Drop(fabric.link_origin(group[0]).path),))
        predicate = f"joins {fabric.component_id(links.a[group[0]])} to itself and carries nothing"
        yield link_issue(
            fabric, group, predicate, "Move one end, or delete it.", edit if written else None
        )


@rule("port-used-twice", "error")
def port_used_twice(fabric: Fabric, _: Solution) -> Iterator[Issue]:
    """Two cables name the same port of one part."""
    links, specs = fabric.links, fabric.netlist.specs.links
    naming = np.array([spec.__dict__.get("ports") is not None for spec in specs], bool)
    if not naming.any():
        return
    # The instances of a block repeat each other, so its first stands for all.
    rows = np.sort(links.example[naming[links.classes.spec]])
    rows = np.sort(rows[np.unique(links.take(rows).spec, return_index=True)[1]])
    first = links.take(rows)
    users: dict[tuple[int, str | None, PortName], int] = {}
    columns = (own.tolist() for own in (first.spec, first.type, links.row[rows], first.a, first.b))
    for link, spec, link_type, row, *ends in zip(rows.tolist(), *columns, strict=True):
        cables, family = fabric.netlist.cable_numbers(row), fabric.link_types[link_type].family
        for end, named in zip(ends, specs[spec].__dict__["ports"], strict=True):
            ports = [p for cable in cables if (p := port_of_cable(named, cable)) is not None]
            clash = next(
                (p for p in ports if users.setdefault((end, family, p), link) != link), None
            )
            if clash is not None:
                other = fabric.link_name(users[end, family, clash])
                predicate = f"names port {clash} of {fabric.component_id(end)}, which {other} uses"
                yield link_issue(
                    fabric, np.array([link]), predicate, "Give one of them another port."
                )
                break
