"""The wiring patterns: which pairs a rule joins."""

import numpy as np

from designer.graph.arrays import Ints
from designer.model.wiring import Pattern

Pairs = tuple[Ints, Ints, Ints]


def wire(pattern: Pattern, sources: Ints, targets: Ints, count: int, groups: int = 1) -> Pairs:
    """Return each bundle's source, target and number of links.

    Ranges that `groups` does not divide are cut as evenly as can be.
    """
    if len(sources) % groups == 0 and len(targets) % groups == 0:
        runs = [(sources.reshape(groups, -1), targets.reshape(groups, -1))] if len(sources) else []
    else:
        groups = min(groups, max(len(sources), len(targets)))
        split = zip(np.array_split(sources, groups), np.array_split(targets, groups), strict=True)
        runs = [(source[None, :], target[None, :]) for source, target in split]
    pieces: list[Pairs] = [(sources[:0], sources[:0], sources[:0])]
    for source, target in runs:
        other = source if pattern in ("ring", "mesh") else target
        if source.size and other.size:
            i, j, counts = _positions(pattern, source.shape[1], other.shape[1], count)
            pieces.append((source[:, i].ravel(), other[:, j].ravel(), np.tile(counts, len(source))))
    a, b, counts = (np.concatenate(column) for column in zip(*pieces, strict=True))
    return a, b, counts


def _positions(pattern: Pattern, sources: int, targets: int, count: int) -> Pairs:
    i: Ints
    j: Ints
    if pattern == "spread":
        # Each source carries on round the targets from where the last one stopped.
        i, turn = np.divmod(np.arange(sources * min(count, targets)), min(count, targets))
        return i, (i * count + turn) % targets, count // targets + (turn < count % targets)
    if pattern == "each-to-each":
        i, j = np.divmod(np.arange(sources * targets), targets)
    elif pattern == "one-to-one":
        i = j = np.arange(min(sources, targets))
    elif pattern == "grouped":
        bundles = max(sources, targets)
        i, j = np.arange(bundles) * sources // bundles, np.arange(bundles) * targets // bundles
    elif pattern == "ring":
        i = np.arange(sources if sources > 2 else sources - 1)
        j = (i + 1) % sources
    else:
        i, j = np.triu_indices(sources, 1)
    return i, j, np.full(len(i), count)
