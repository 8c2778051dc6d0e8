"""The class of path and the copy rate between each two GPUs, and from the host to each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from designer.graph.arrays import Floats, Ints
from designer.solver.collectives.context import RoutingContext
from designer.solver.collectives.placement import RankPlacement
from designer.solver.collectives.ranks import Groups
from designer.solver.collectives.routes.inside import LAYER_DISTANCE, Interior, IslandLayer
from designer.solver.stand_ins import stand_in_notes


@dataclass(frozen=True, eq=False)
class CopyMatrix:
    """One large copy at a time, one way, on an idle system. All rates are estimates."""

    gpus: Sequence[str]
    path_class: list[list[str]]
    """As `nvidia-smi topo -m` and NCCL name them; X is the GPU itself, and no path is empty."""
    GBps: Floats
    """0 where there is no path, and NaN from a GPU to itself."""
    host_GBps: Floats
    """From the nearest CPU's memory; NaN with no CPU."""
    estimated: bool = True
    explanation: tuple[str, ...] = ()


def copies_between(context: RoutingContext, ranks: Ints) -> CopyMatrix:
    """Return the copy matrix of some ranks.

    Definition: a pair's rate is that at which its routes fill their busiest link.
    Cost: O(n² L) for n ranks and L links in an island, once for each shape of island.
    """
    fabric, count = context.fabric, len(ranks)
    gpus = fabric.gpus[ranks]
    if not count:
        return CopyMatrix((), [], np.empty((0, 0)), np.empty(0))
    alone = context.place_in_islands(Groups(ranks, np.ones(count, np.int64)))
    joined = fabric.tiers.group[gpus][:, None] == fabric.tiers.group[gpus]
    classes: NDArray[Any] = np.where(joined, "NET", "").astype(object)
    rates, host_GBps = _network_rates(context, alone) * joined, np.full(count, np.nan)
    for island in np.unique(alone.island):
        here = np.flatnonzero(alone.island == island)
        interior, places = alone.local_group(here[0]).interior, alone.islands.place[gpus[here]]
        rates[np.ix_(here, here)] = interior.pair_rates(places, interior.graph.usable_GBps)
        classes[np.ix_(here, here)] = _path_classes(interior, places)
        copy_GBps = context.copy_GBps[alone.islands.links_of(island).like]
        host_GBps[here] = _host_rates(interior, places, copy_GBps)
    for group in np.unique(fabric.tiers.group[gpus][(joined & (rates == 0)).any(axis=1)]):
        here = np.flatnonzero(fabric.tiers.group[gpus] == group)
        merged = context.place_in_islands(Groups(ranks[here], np.array([len(here)])), merged=True)
        interior, block = merged.local_group(0).interior, np.ix_(here, here)
        places = merged.islands.place[gpus[here]]
        relayed = interior.pair_rates(places, interior.graph.usable_GBps)
        rates[block] = np.where(rates[block] > 0, rates[block], relayed)
    np.fill_diagonal(rates, np.nan)
    ids, notes = fabric.component_ids(gpus), stand_in_notes(fabric)
    return CopyMatrix(ids, classes.tolist(), rates, host_GBps, explanation=notes)


def _network_rates(context: RoutingContext, alone: RankPlacement) -> Floats:
    """Return the rates by each GPU's own ports; 0 for islands that no plane joins."""
    network, count = alone.islands.network, len(alone.island)
    local_groups = list(map(alone.local_group, range(count)))
    own, uses = np.zeros(count), np.zeros((count, network.leaves), bool)
    for node, local in enumerate(local_groups):
        if local.planes:
            interior, nics = local.interior, local.assign_nics(local.planes, (), pooled=True)
            demand = interior.blank()
            np.add.at(demand[local.members[0]], interior.port_terminals[nics.ports], nics.shares)
            inside = (interior.route_shortest(demand) / interior.graph.usable_GBps).max(initial=0)
            outside = nics.shares / interior.graph.port_usable_GBps[nics.ports]
            own[node] = 1 / max(inside, outside.max())
            ports = alone.islands.first_port[alone.island[node]] + nics.ports
            uses[node, network.leaf[ports[network.switched[ports]]]] = True
    leaves = np.flatnonzero(uses.any(axis=0))
    between, uses = network.leaf_rates(leaves, context.usable_GBps), uses[:, leaves]
    # Each of one GPU's leaves sends to the best of the other's. Across planes, PXN changes rail.
    best = np.array([between[its].max(axis=0, initial=0) for its in uses])
    trunks = np.array([best[:, its].sum(axis=1) for its in uses])
    trunks = np.minimum(trunks, trunks.T)
    meet = np.array([[bool(a.planes & b.planes) for b in local_groups] for a in local_groups])
    rates: Floats = np.minimum(np.minimum.outer(own, own), np.where(trunks, trunks, np.inf)) * meet
    return rates


def _path_classes(interior: Interior, places: Ints) -> NDArray[np.str_]:
    layer, hops = np.divmod(interior.distance(places, places), LAYER_DISTANCE)
    apart = np.zeros(layer.shape, bool)
    if len(interior.cpus):
        nearest = interior.nearest_cpus[places]
        apart = nearest @ nearest.T == 0
    types = interior.graph.type
    coherent = np.array([bool(t.coherent) for t in interior.specs.link_types], bool)[types]
    on_c2c = np.isin(places, np.concatenate([interior.a[coherent], interior.b[coherent]]))
    at_cpu = (layer == IslandLayer.THROUGH_CPU) | interior.is_staged(places)
    cases = {
        "X": hops == 0,
        "NVL": (layer == IslandLayer.SCALE_UP)
        | ((layer == IslandLayer.SCALE_UP_RELAYED) & (hops == 1)),
        "NVB": layer == IslandLayer.SCALE_UP_RELAYED,
        "SYS": (layer == IslandLayer.MIXED) | (at_cpu & apart),
        "C2C": at_cpu & on_c2c[:, None] & on_c2c,
        "PHB": at_cpu,
        "PIX": hops <= 2,
    }
    return np.select(list(cases.values()), list(cases), "PXB")


def _host_rates(interior: Interior, places: Ints, copy_GBps: Floats) -> Floats:
    if not len(interior.cpus):
        return np.full(len(places), np.nan)
    nearest = interior.nearest_cpus[places] > 0
    cpus, nearest = interior.cpus[nearest.any(axis=0)], nearest[:, nearest.any(axis=0)]
    rates = interior.pair_rates(np.concatenate([places, cpus]), copy_GBps)
    parts = interior.graph.part[interior.terminals[cpus]].tolist()
    memory_GBps = [interior.specs.parts[part].memory_GBps or np.inf for part in parts]
    from_each = rates[: len(places), len(places) :]
    from_each = np.minimum(from_each, memory_GBps)
    best: Floats = (from_each * nearest).max(axis=1)
    return best
