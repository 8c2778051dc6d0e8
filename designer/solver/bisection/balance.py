"""Splits units of unequal sizes so that the GPU counts are as equal as they can be."""

import numpy as np

from designer.graph.arrays import Bools, Floats, Ints


def smaller_half(gpus: Ints) -> int:
    """Return the most GPUs that whole units can add up to without passing half of all.

    Method: subset sums as the bits of one integer, taking equal units in powers of two.
    """
    if gpus.min() == gpus.max():
        return int(gpus[0]) * (len(gpus) // 2)
    sums, within_half = 1, (2 << int(gpus.sum()) // 2) - 1
    for size, count in zip(*np.unique(gpus, return_counts=True), strict=True):
        left, batch = int(count), 1
        while left:
            batch = min(batch, left)
            sums |= (sums << batch * int(size)) & within_half
            left, batch = left - batch, 2 * batch
    return sums.bit_length() - 1


def lowest_half(scores: Floats, gpus: Ints, half: int) -> Bools:
    """Mark units of low score that hold exactly `half` GPUs, which must be possible."""
    order = np.argsort(scores, kind="stable")
    taken = int(np.searchsorted(np.cumsum(gpus[order]), half, side="right"))
    chosen = np.zeros(len(gpus), bool)
    chosen[order[:taken]] = True
    missing, choices = half - int(gpus[chosen].sum()), 1
    if missing == 0:
        return chosen
    # Change the units nearest the border, looking at more of each size until the sum works out.
    distance = np.abs(np.argsort(order) - taken + 0.5)
    gain = np.where(chosen, -gpus, gpus)
    by_gain = np.lexsort((distance, gain))
    nearness = np.arange(len(gpus)) - np.searchsorted(gain[by_gain], gain[by_gain])
    while True:
        near = by_gain[nearness < choices]
        changed = _cheapest_sum(gain[near], distance[near], missing)
        if changed is not None:
            chosen[near[changed]] ^= True
            return chosen
        choices *= 2


def _cheapest_sum(values: Ints, costs: Floats, total: int) -> Bools | None:
    """Mark the cheapest values that add up to a positive total, if any do."""
    zero = int(-values[values < 0].sum())
    cheapest = np.full(zero + max(total, int(values[values > 0].sum())) + 1, np.inf)
    cheapest[zero] = 0
    used = []
    for value, cost in zip(values.tolist(), costs.tolist(), strict=True):
        with_it = np.roll(cheapest, value) + cost
        used.append(with_it < cheapest)
        cheapest = np.minimum(cheapest, with_it)
    place = zero + total
    if np.isinf(cheapest[place]):
        return None
    marked = np.zeros(len(values), bool)
    for index in reversed(range(len(values))):
        marked[index] = used[index][place]
        place -= int(values[index]) * bool(marked[index])
    return marked
