"""Connected components."""

from collections.abc import Iterable

import numpy as np

from designer.graph.arrays import Ints, rows_by_label
from designer.graph.sparse import connected_components, csr_array

# Up to here the nodes stay in the processor's cache, and hooking beats a search.
_MAX_HOOKED_NODES = 1 << 15
_DENSE_EDGES = 1 << 12


def connected_labels(size: int, a: Ints, b: Ints) -> Ints:
    """Return each node's connected component, counted from 0 in the order of their first nodes."""
    if len(a) > 4 * size + _DENSE_EDGES:
        # Two edges at each node join nearly all that will be joined, and few others are left.
        nodes, (onward, back) = np.arange(size), np.tile(np.arange(size), (2, 1))
        onward[a], back[b] = b, a
        early = connected_labels(size, np.tile(nodes, 2), np.concatenate([onward, back]))
        count = int(early.max()) + 1
        if count == 1:
            return early
        a, b = map(early.astype(np.min_scalar_type(-count)).take, (a, b))
        apart = a != b
        return _label(count, a[apart], b[apart]).take(early)
    return _label(size, a, b)


def _label(size: int, a: Ints, b: Ints) -> Ints:
    if size > _MAX_HOOKED_NODES:
        matrix = csr_array((np.ones(len(a)), (a, b)), shape=(size, size))
        labels: Ints = connected_components(matrix, directed=False)[1]
        return labels.astype(np.intp)
    root = np.arange(size)
    while len(a):
        # Hook each root to its lowest neighbour, and then every node to its new root.
        np.minimum.at(root, np.maximum(a, b), np.minimum(a, b, dtype=np.intp))
        while (higher := root.take(root)).tobytes() != root.tobytes():
            root = higher
        a, b = root.take(a), root.take(b)
        apart = a != b
        a, b = a[apart], b[apart]
    numbers: Ints = (root == np.arange(size)).cumsum() - 1
    return numbers.take(root)


def merge_labels(labels: Ints, a: Ints, b: Ints) -> Ints:
    """Return new labels, counted from 0, in which those of each edge's two ends are one."""
    return connected_labels(int(labels.max(initial=0)) + 1, labels.take(a), labels.take(b)).take(
        labels
    )


def find_bridges(a: Ints, b: Ints) -> Ints:
    """Return the edges that are the only path between their ends."""
    import networkx as nx

    pairs = list(zip(a.tolist(), b.tolist(), strict=True))
    bridges = set(map(frozenset, nx.bridges(nx.MultiGraph(pairs))))
    return np.flatnonzero([frozenset(pair) in bridges for pair in pairs])


def connected_groups(keys: Iterable[str], pairs: Iterable[tuple[str, str]]) -> list[list[str]]:
    """Return the connected groups of `keys`, each in their order. Other pairs are left out."""
    names = list(dict.fromkeys(keys))
    node = {name: number for number, name in enumerate(names)}
    edges = [(node[a], node[b]) for a, b in pairs if a in node and b in node]
    labels = connected_labels(len(names), *np.array(edges, np.int64).reshape(-1, 2).T)
    groups = rows_by_label(labels, int(labels.max(initial=-1)) + 1)
    return [[names[number] for number in group] for group in groups]
