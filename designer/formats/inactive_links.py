"""Works out which links are down, where a dump says only how many of each GPU's are up."""

from collections import Counter
from collections.abc import Hashable, Mapping
from typing import TypeVar

EndT = TypeVar("EndT", bound=Hashable)


def counts_left(
    counts: Mapping[tuple[EndT, EndT], int], active: Mapping[EndT, int]
) -> dict[tuple[EndT, EndT], int]:
    """Return the link counts between pairs, lowered until no GPU has more than are active.

    A dead link is inactive at both ends, so links between two GPUs that both lack some go first,
    and of those a bundle that accounts for all that they lack. Other losses are spread evenly.
    """
    left, lacking = dict(counts), Counter[EndT]()
    for ends, count in counts.items():
        lacking.update({end: count for end in ends if end in active})
    lacking.subtract(active)

    def rank(ends: tuple[EndT, EndT]) -> tuple[int, bool, int]:
        is_exact = all(lacking[end] == left[ends] for end in ends)
        return sum(lacking[end] > 0 for end in ends), is_exact, left[ends]

    while suspects := [ends for ends in left if left[ends] and rank(ends)[0]]:
        ends = max(suspects, key=rank)
        left[ends] -= 1
        lacking.subtract(ends)
    return left
