"""Chooses the ranks of a collective. A rank is an index of `Fabric.gpus`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from designer.fabric.fabric import Fabric
from designer.graph.arrays import Ints, digest, numbered_by_first, place_among_like
from designer.model.cache import remember
from designer.model.errors import InputError
from designer.model.units import counted

GroupsLike = Ints | Sequence[int] | Sequence[Ints] | Sequence[Sequence[int]] | None

_SCATTER_SEED = 0


@dataclass(frozen=True, eq=False)
class Groups:
    """Groups of ranks that run one collective together."""

    ranks: Ints
    """One group after another, each in its own order."""
    sizes: Ints

    @cached_property
    def key(self) -> bytes:
        return digest(self.ranks, self.sizes)

    @cached_property
    def group(self) -> Ints:
        """The group of each entry of `ranks`."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def next(self) -> Ints:
        """For each entry of `ranks`, the one after it, going round within its group."""
        following = np.arange(1, len(self.ranks) + 1)
        following[self.starts + self.sizes - 1] = self.starts
        return following


def as_groups(fabric: Fabric, groups: GroupsLike) -> Groups:
    """Check one or several groups. Those of one rank have nothing to send, and are left out."""
    total = len(fabric.gpus)
    if groups is None and total > 1:
        return remember("all ranks", total, lambda: Groups(np.arange(total), np.array([total])))
    listed = np.arange(total) if groups is None else groups
    if not len(listed):
        raise InputError("there are no GPUs to run a collective on.", "Add or choose some GPUs.")
    several = [listed] if np.ndim(listed[0]) == 0 else listed
    if isinstance(several, np.ndarray):
        every, sizes = several.ravel().astype(np.int64), np.full(len(several), several.shape[1])
    else:
        rows = [np.asarray(row, np.int64) for row in several]
        every, sizes = np.concatenate(rows), np.array(list(map(len, rows)))
    if len(outside := every[(every < 0) | (every >= total)]):
        cause = f"there is no rank {outside[0]:,}: the design has {counted(total, 'working GPU')}."
        raise InputError(cause, "Ranks count from 0.")
    found = Groups(every[np.repeat(sizes > 1, sizes)], sizes[sizes > 1])
    keys = np.sort(found.group * total + found.ranks)
    if len(repeated := keys[1:][keys[1:] == keys[:-1]]):
        raise InputError(f"rank {repeated[0] % total:,} is in a group twice.", "List it once.")
    return found


def choose_ranks(fabric: Fabric, gpus: int | None = None, per_node: int | None = None) -> Ints:
    """Return the first `per_node` GPUs of each island, and of those the first `gpus`."""
    ranks: Ints = np.arange(len(fabric.gpus))
    if per_node is not None:
        island = fabric.tiers.island[fabric.gpus]
        largest = int(np.bincount(island).max(initial=0))
        if not 1 <= per_node <= largest:
            has = counted(largest, "GPU")
            cause = f"cannot take {per_node:,} from each node: the largest has {has}."
            raise InputError(cause, f"Ask for 1 to {largest:,}." if largest else "Add some GPUs.")
        ranks = np.flatnonzero(place_among_like(island) < per_node)
    if gpus is not None and not 1 <= gpus <= len(ranks):
        cause = f"cannot take {counted(gpus, 'GPU')} out of {len(ranks):,}."
        raise InputError(cause, f"Ask for 1 to {len(ranks):,}." if len(ranks) else "Add some GPUs.")
    return ranks[:gpus]


def scatter_nodes(fabric: Fabric, ranks: Ints) -> Ints:
    """Return ranks with their islands in a seeded random order, as a busy scheduler gives them.

    An island changes places only with one that has as many of the same GPUs, so that a job which
    takes the first ranks gets the same hardware, elsewhere.
    """
    gpus = fabric.gpus[ranks]
    island = numbered_by_first(fabric.tiers.island[gpus])
    contents = (
        np.bincount(island),
        np.bincount(island, np.sqrt(fabric.components.part[gpus] + np.pi)),
    )
    alike = contents[1].round(6), contents[0]
    place = np.empty(len(alike[0]), np.int64)
    luck = np.random.default_rng(_SCATTER_SEED).random(len(place))
    place[np.lexsort((luck, *alike))] = np.lexsort(alike)
    return ranks[np.argsort(place[island], kind="stable")]


def ranks_of(fabric: Fabric, components: Ints) -> Ints:
    """Return the ranks of the working GPUs among some components, in order."""
    return np.flatnonzero(np.isin(fabric.gpus, components))
