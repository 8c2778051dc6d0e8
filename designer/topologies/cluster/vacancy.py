"""Takes the nodes that are not yet bought out of a cluster that is laid out for more.

They go by patches, since a cable that a patch removes still holds its port numbers. So every phase
of one layout has the same ids, and each of its cables has the same ports.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping

from designer.model.design import Block
from designer.model.wiring import Component, Patch
from designer.topologies.builder import span


def vacate(
    block: Block, blocks: Mapping[str, Block], bought: Mapping[str, int], path: str = ""
) -> list[Patch]:
    """Return patches that keep the first nodes of each id in `bought`, and the units they are in.

    `path` leads from the top level to `block`.
    """
    targets = _vacant(block, blocks, Counter(bought), path)
    return [Patch(target=target, remove=True) for target in targets]


def _vacant(
    block: Block, blocks: Mapping[str, Block], left: Counter[str], path: str
) -> Iterator[str]:
    for item in block.components:
        held = _nodes_in(item, blocks, left.keys())
        if not held or item.block is None:
            continue
        count = item.count or 1
        for index in range(count):
            if not any(left[name] for name in held):
                yield path + (span(item.id, range(index, count), count) if item.count else item.id)
                break
            if all(left[name] >= nodes for name, nodes in held.items()):
                left.subtract(held)
            else:
                instance = f"{item.id}[{index}]" if item.count else item.id
                yield from _vacant(blocks[item.block], blocks, left, f"{path}{instance}/")


def _nodes_in(item: Component, blocks: Mapping[str, Block], ids: Collection[str]) -> Counter[str]:
    """Return how many nodes of each id one instance of a component holds."""
    if item.id in ids:
        return Counter([item.id])
    held: Counter[str] = Counter()
    for inner in blocks[item.block].components if item.block else ():
        for name, nodes in _nodes_in(inner, blocks, ids).items():
            held[name] += nodes * (inner.count or 1)
    return held
