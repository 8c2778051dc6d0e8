"""Leaves out the servers that are neither an end of the worst path nor on any quickest one."""

import numpy as np

from designer.fabric.fabric import Fabric
from designer.graph.arrays import Bools, Floats, Ints, first_rows
from designer.graph.hashing import Hashes, hash_rows

# Delays that are closer than this may tie once they are added up.
_SAME_NS = 1e-6


def telling_pieces(fabric: Fabric, marked: Ints | None = None) -> Bools:
    """Mark pieces among which are a worst pair of GPUs, and its quickest paths.

    Pieces are *peers* if they have one shape, the same `marked` components, and the same ports on
    the same switches. A path through one can go through a peer with shorter cables instead, and
    a peer with longer cables is farther from everything. So only the nearest and the two farthest
    count. Of those with equal cables, the ones that a search picks in a tie are kept.
    Cost: a few passes over the ports.
    """
    uplinks, pieces = fabric.uplinks, fabric.timed_pieces
    if marked is not None:
        pieces = pieces.split_by_nodes(marked)
    count, piece, ns = len(pieces.shape), uplinks.piece, fabric.outer_latency_ns.take(uplinks.row)
    # A piece that is cabled to another has no peer.
    far = np.where(uplinks.is_switch.take(uplinks.far), uplinks.far, uplinks.near)
    ports = hash_rows(pieces.place.take(uplinks.near).astype(np.int64) * fabric.size + far)
    peers = _labels(hash_rows(pieces.shape), piece, ports)
    is_kept = _mark_extremes(peers, piece, ns)
    own = is_kept.take(piece)
    twins = _labels(hash_rows(peers), piece[own], hash_rows(ports[own], ns[own]))
    is_kept &= _mark_first_two_and_last(twins)
    is_kept[first_rows(peers)] = True
    return is_kept | uplinks.is_switch.take(pieces.nodes.rows.take(pieces.nodes.starts[:count]))


def _labels(by_piece: Hashes, piece: Ints, by_port: Hashes) -> Ints:
    np.add.at(by_piece, piece, by_port)
    return np.unique(by_piece, return_inverse=True)[1]


def _mark_extremes(peers: Ints, piece: Ints, ns: Floats) -> Bools:
    """Unmark a piece if all its cables are longer than a peer's, and shorter than two others'."""
    shortest_ns, longest_ns = np.full(len(peers), np.inf), np.full(len(peers), -np.inf)
    np.minimum.at(shortest_ns, piece, ns)
    np.maximum.at(longest_ns, piece, ns)

    def greatest(values: Floats) -> Floats:
        found = np.full(len(peers), -np.inf)
        np.maximum.at(found, peers, values)
        return found.take(peers)

    is_farthest = shortest_ns == greatest(shortest_ns)
    is_alone = is_farthest & (np.bincount(peers, is_farthest) == 1).take(peers)
    is_far = longest_ns >= greatest(np.where(is_alone, -np.inf, shortest_ns)) - _SAME_NS
    is_near = shortest_ns <= _SAME_NS - greatest(-longest_ns)
    marked: Bools = is_far | is_near | np.isinf(shortest_ns)
    return marked


def _mark_first_two_and_last(labels: Ints) -> Bools:
    marked = np.zeros(len(labels) + 1, bool)
    marked[first_rows(labels)] = True
    others = np.flatnonzero(~marked[:-1])
    marked[np.append(others, -1)[first_rows(labels[others])]] = True
    marked[len(labels) - 1 - first_rows(labels[::-1])] = True
    return marked[:-1]
