"""What a set of failures takes from a design."""

import weakref
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from designer.editing.patches import with_failed
from designer.fabric.expand import expand
from designer.fabric.fabric import Fabric, largest_group_alone
from designer.fabric.hosts import mark_hosted
from designer.graph.arrays import Content, Ints, distinct
from designer.model.base import NetworkName, Tier
from designer.model.cache import remember
from designer.solver.bisection import solve_bisection
from designer.solver.collectives import plan_collective
from designer.solver.failures.racks import failed_ids
from designer.solver.failures.side_networks import NetworkLoss, network_losses, services, share_lost

ALL_REDUCE_BYTES = 2**30


@dataclass(frozen=True)
class ResidualBisection:
    """One tier's bisection after a failure, in the largest connected group."""

    GBps: float
    lower_GBps: float
    per_gpu_GBps: float


@dataclass(frozen=True)
class ResidualDomain:
    """The usable GPUs of one scale-up domain, which is named by its first GPU."""

    domain: str
    gpus: int
    usable: int


@dataclass(frozen=True)
class State:
    """What still works. A usable GPU is in the largest connected group, and has kept its host."""

    usable_gpus: int
    bisection: dict[Tier, ResidualBisection]
    all_reduce_busbw_GBps: float | None
    """An estimate, at 1 GiB over the usable GPUs."""

    @property
    def headline(self) -> ResidualBisection | None:
        return next(reversed(self.bisection.values()), None)


@dataclass(frozen=True)
class FailureImpact:
    """A failure's state, against the healthy one."""

    loss: float
    """The larger of the share of GPUs lost, and of any tier's bisection per GPU."""
    loss_in: str | None
    """`gpus`, or the tier."""
    gpus_lost: int
    gpus_stranded: int
    """Those of the lost that work, but are cut off or have no host left."""
    all_reduce_loss: float | None
    left: State
    domains: tuple[ResidualDomain, ...]
    """Only those that lost a usable GPU."""
    networks: dict[NetworkName, NetworkLoss] = field(default_factory=dict)
    """Only the side networks that lost something. They are no part of `loss`."""

    @property
    def loss_of(self) -> str:
        """What `loss` is a share of, such as `scale-up bisection`."""
        if self.loss_in is None:
            return ""
        return "GPUs" if self.loss_in == "gpus" else f"{self.loss_in} bisection"


class FailureAnalyzer:
    """Measures failures of one fabric. Each is an edit, expanded and solved like any design."""

    def __init__(
        self, fabric: Fabric, with_collectives: bool = True, with_side_networks: bool = True
    ) -> None:
        self.fabric = fabric
        self._with_collectives = with_collectives
        self._services = services(fabric) if with_side_networks else {}
        self._needs_host = mark_hosted(fabric)
        self._whole = _connected(fabric)
        self._usable = self._whole.gpus
        self._traffic = _seen_by_traffic(self._whole, self._usable)
        self.healthy = remember(
            "healthy state",
            (weakref.ref(fabric), with_collectives),
            lambda: self._state(self._whole, self._usable),
        )

    def measure(self, ids: Sequence[str]) -> FailureImpact:
        """Return the impact of failing these together."""
        # A failure keeps every component's row, so the arrays of both fabrics line up.
        broken = expand(with_failed(self.fabric, failed_ids(self.fabric, ids)))
        after = _connected(broken)
        usable = after.gpus[(mark_hosted(broken) | ~self._needs_host)[after.gpus]]
        has_all = len(usable) == len(self._usable)
        is_unharmed = has_all and _seen_by_traffic(after, usable) == self._traffic
        left = self.healthy if is_unharmed else self._state(after, usable)
        lost = self._usable[np.isin(self._usable, usable, invert=True, kind="table")]
        gpus_lost = max(0, len(self._usable) - len(usable))
        losses = {"gpus": gpus_lost / max(1, len(self._usable))} | self._tier_losses(after, left)
        worst = max(losses, key=losses.__getitem__)
        before, now = self.healthy.all_reduce_busbw_GBps, left.all_reduce_busbw_GBps
        return FailureImpact(
            loss=losses[worst],
            loss_in=worst if losses[worst] else None,
            gpus_lost=gpus_lost,
            gpus_stranded=min(gpus_lost, int((~broken.components.failed[lost]).sum())),
            all_reduce_loss=share_lost(before, now) if before and now else None,
            left=left,
            domains=self._domains_left(lost),
            networks=network_losses(self.fabric, self._services, broken),
        )

    def _state(self, fabric: Fabric, usable: Ints) -> State:
        tiers = {
            tier: ResidualBisection(cut.GBps or 0.0, cut.lower_GBps or 0.0, cut.per_gpu_GBps or 0.0)
            for tier, cut in solve_bisection(fabric).tiers.items()
        }
        busbw = None
        if self._with_collectives and len(usable) > 1:
            plan = plan_collective(fabric, "all_reduce", np.searchsorted(fabric.gpus, usable))
            busbw = plan.busbw_GBps(ALL_REDUCE_BYTES)
        return State(len(usable), tiers, busbw)

    def _tier_losses(self, after: Fabric, left: State) -> dict[str, float]:
        old, new = self._whole.tiers, after.tiers
        units = {"scale-up": (old.domain, new.domain), "host": (old.island, new.island)}
        losses: dict[str, float] = {}
        for tier, before in self.healthy.bisection.items():
            # A domain in two pieces has no bisection left, however well each piece is joined.
            if tier in units and _splits(*(unit[after.gpus] for unit in units[tier])):
                losses[tier] = 1.0
            elif tier in left.bisection and before.per_gpu_GBps:
                losses[tier] = share_lost(before.per_gpu_GBps, left.bisection[tier].per_gpu_GBps)
        return losses

    def _domains_left(self, lost: Ints) -> tuple[ResidualDomain, ...]:
        domain = self._whole.tiers.domain
        _, first, sizes = np.unique(domain[self._usable], return_index=True, return_counts=True)
        gone = np.bincount(domain[lost], minlength=len(sizes))
        hit = np.flatnonzero(gone)
        names = self.fabric.component_ids(self._usable[first[hit]])
        return tuple(map(ResidualDomain, names, sizes[hit].tolist(), (sizes - gone)[hit].tolist()))


def _connected(fabric: Fabric) -> Fabric:
    return largest_group_alone(fabric) if fabric.tiers.groups > 1 else fabric


def _seen_by_traffic(fabric: Fabric, usable: Ints) -> Content:
    """Return a key that the failure of a side network, or of a spare, leaves as it is."""
    graph = fabric.graph
    live = graph.take(graph.carries)
    edges = live.a, live.b, live.count, live.bandwidth_GBps
    return Content(usable, fabric.components.carries, *edges, graph.circuits)


def _splits(before: Ints, after: Ints) -> bool:
    return len(distinct(after)[0]) > len(distinct(before)[0])
