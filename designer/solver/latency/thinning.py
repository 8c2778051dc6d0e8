"""Leaves out the servers, racks and pods that the worst path can do without."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from designer.fabric.fabric import Fabric
from designer.graph.arrays import Bools, Floats, Ints, first_rows, place_among_like
from designer.graph.components import connected_labels
from designer.graph.hashing import Hashes, alike_rows, factors_for, hash_rows
from designer.graph.subgraphs import Subgraphs

# Delays that are closer than this may tie once they are added up.
_SAME_NS = 1e-6
# With fewer, searching takes less time than leaving anything out.
_MIN_PORTS = 1000
_MIN_TRUNKS = 8000
_MAX_LEVELS = 4


class Thinned(NamedTuple):
    """What is left."""

    pieces: Ints
    network: Ints
    """Rows of `graph.outer`."""
    levels: int
    """The highest level that lost a cluster; that of the pieces is 1."""


@dataclass(frozen=True, eq=False)
class _Ports:
    """The edges that leave the clusters. One between two of them is listed twice."""

    row: Ints
    """Of `graph.outer`."""
    member: Ints
    cluster: Ints
    place: Ints
    """Where in its cluster it starts."""
    far: Ints
    """A switch outside every cluster; for any other end, `member` itself."""
    ns: Floats

    def take(self, chosen: Bools) -> "_Ports":
        rows = np.flatnonzero(chosen)
        return _Ports(*(column.take(rows) for column in vars(self).values()))


def thin_network(fabric: Fabric, pieces: Subgraphs, anchor: int) -> Thinned:
    """Return a part of the design that holds a worst pair of GPUs and its paths.

    It includes the GPU `anchor`, and the one of each shape and place that is farthest from it.
    Method: clusters are *peers* if they have one shape, and the same ports on the same switches.
    A path through one can go through a peer with shorter cables instead, and a peer with longer
    cables is farther from everything. So only the nearest and the two farthest count. The first
    clusters are the pieces. Those that are kept then take in their switches, and so on upwards.
    Cost: a few passes over the network's edges.
    """
    uplinks, all_ns = fabric.uplinks, fabric.outer_latency_ns
    members, count = uplinks.members, len(uplinks.members.piece)
    if len(uplinks.row) < _MIN_PORTS:
        return Thinned(members.piece, np.flatnonzero(fabric.graph.outer.carries), 0)
    is_above, kind = members.is_switch, pieces.shape.take(members.piece)
    row, near, place, far = uplinks.row, uplinks.member, uplinks.place, uplinks.far_member
    trunks, a, b = np.arange(len(all_ns)), uplinks.a, uplinks.b
    is_left, cluster, shape = uplinks.is_trunk, np.arange(count), hash_rows(kind)
    is_kept, rows, levels = np.ones(count, bool), [], 0
    for level in range(1, _MAX_LEVELS + 1):
        if not (is_outside := is_above.take(far)).all():
            far = np.where(is_outside, far, near)
        ports = _Ports(row, near, cluster.take(near), place, far, all_ns.take(row))
        is_telling = _mark_telling(shape, ports)
        is_telling[cluster[members.of_component[anchor]]] = True
        is_kept &= is_telling.take(cluster) | is_above
        ports = ports.take(is_telling.take(ports.cluster))
        rows.append(ports.row)
        levels = level if len(ports.row) < len(row) else levels
        trunks, a, b = trunks[is_left], a[is_left], b[is_left]
        if level == _MAX_LEVELS or len(trunks) < (_MIN_TRUNKS if level == 1 else _MIN_PORTS):
            break
        is_new = is_above & (np.bincount(ports.far, minlength=count) > 0)
        is_above = is_above & ~is_new
        cluster, shape, places = _take_in(cluster, shape, ports, np.flatnonzero(is_new), kind)
        at_a, at_b = is_new.take(a), is_new.take(b)
        row, is_left = np.append(trunks[at_a], trunks[at_b]), ~(at_a | at_b)
        near, far = np.append(a[at_a], b[at_b]), np.append(b[at_a], a[at_b])
        place = places.take(near)
    is_used, used = np.zeros(len(all_ns), bool), np.concatenate([*rows, trunks])
    is_used[used[is_kept[uplinks.a[used]] & is_kept[uplinks.b[used]]]] = True
    return Thinned(members.piece[is_kept], np.flatnonzero(is_used), levels)


def _take_in(
    cluster: Ints, shape: Hashes, ports: _Ports, switches: Ints, kind: Ints
) -> tuple[Ints, Hashes, Ints]:
    """Join the clusters to their switches. Return the new ones, their shapes and the places."""
    count = len(cluster)
    joined = connected_labels(count, ports.cluster, cluster.take(ports.far))
    merged, place = joined.take(cluster), np.zeros(count, np.intp)
    place[switches] = place_among_like(merged[switches])
    # A cluster with an edge to another gets a shape of its own.
    far = np.where(ports.far == ports.member, -1 - ports.member, place.take(ports.far))
    wired = shape.copy()
    np.add.at(wired, ports.cluster, hash_rows(ports.place, far, ports.ns))
    old, shapes = np.flatnonzero(np.bincount(ports.cluster)), np.zeros(count, np.uint64)
    np.add.at(shapes, joined[old], hash_rows(wired[old]))
    np.add.at(shapes, merged[switches], hash_rows(kind[switches], place[switches]))
    return merged, shapes, place


def _mark_telling(shape: Hashes, ports: _Ports) -> Bools:
    """Mark the clusters that count among their peers, and any that has no port.

    Of those with equal cables, these are the ones that a search picks in a tie.
    """
    wiring, wired = hash_rows(-1 - np.arange(len(shape))).take(ports.far), shape.copy()
    wiring *= factors_for(ports.place)
    np.add.at(wired, ports.cluster, wiring)
    is_telling: Bools = wired == shape
    rivals = np.flatnonzero(~is_telling)
    if (ports.ns != ports.ns[:1]).any():
        shortest_ns, longest_ns = np.full(len(shape), np.inf), np.full(len(shape), -np.inf)
        np.minimum.at(shortest_ns, ports.cluster, ports.ns)
        np.maximum.at(longest_ns, ports.cluster, ports.ns)
        peers = alike_rows(wired[rivals])[0]
        rivals = rivals[_mark_extremes(peers, shortest_ns[rivals], longest_ns[rivals])]
        wiring *= hash_rows(ports.ns) | np.uint64(1)
        np.add.at(wired, ports.cluster, wiring)
    is_telling[rivals[_mark_first_two_and_last(alike_rows(wired[rivals])[0])]] = True
    return is_telling


def _mark_extremes(peers: Ints, shortest_ns: Floats, longest_ns: Floats) -> Bools:
    """Unmark a cluster if all its cables are longer than a peer's, and shorter than two others'."""

    def greatest(values: Floats) -> Floats:
        found = np.full(len(peers), -np.inf)
        np.maximum.at(found, peers, values)
        return found.take(peers)

    is_farthest = shortest_ns == greatest(shortest_ns)
    is_alone = is_farthest & (np.bincount(peers, is_farthest) == 1).take(peers)
    is_far = longest_ns >= greatest(np.where(is_alone, -np.inf, shortest_ns)) - _SAME_NS
    is_near = shortest_ns <= _SAME_NS - greatest(-longest_ns)
    marked: Bools = is_far | is_near
    return marked


def _mark_first_two_and_last(labels: Ints) -> Bools:
    marked = np.zeros(len(labels) + 1, bool)
    marked[first_rows(labels)] = True
    others = np.flatnonzero(~marked[:-1])
    marked[np.append(others, -1)[first_rows(labels[others])]] = True
    marked[len(labels) - 1 - first_rows(labels[::-1])] = True
    return marked[:-1]
