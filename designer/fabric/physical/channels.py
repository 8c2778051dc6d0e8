"""A link's channel from chip to chip: the loss of each segment, and of its worst stretch."""

from dataclasses import dataclass
from math import inf

import numpy as np

from designer.fabric.physical.builds import Build
from designer.fabric.physical.leads import Leads
from designer.fabric.physical.lengths import Span
from designer.graph.arrays import Bools, Floats, Ints
from designer.model.physical import ReachClass

# Rounding must not put a channel that loses exactly its budget over it.
ROUNDING_DB = 1e-6


@dataclass(frozen=True, eq=False)
class Route:
    """The way that some links of one build take. A pair has an array for each end."""

    length_m: Floats
    lead_m: tuple[Floats, Floats]
    """NaN where the link type's allowance stands in."""
    lead_is_assumed: tuple[Bools, Bools]
    changes_board: Bools
    """It goes from one board of a box to another, by a connector that the link does not state."""

    @property
    def has_leads(self) -> Bools:
        return ~(np.isnan(self.lead_m[0]) & np.isnan(self.lead_m[1]))

    @property
    def is_assumed(self) -> Bools:
        """Some of its loss rests on a connector that the design does not place."""
        return self.lead_is_assumed[0] | self.lead_is_assumed[1] | self.changes_board


@dataclass(frozen=True, eq=False)
class LinkEnds:
    """Where the ends of some links sit."""

    ends: tuple[Ints, Ints]
    leads: Leads

    def shape(self, build: Build) -> bool:
        """Say whether any link of a build can lose other than its length alone says."""
        lengths_m = self._leads_m(build)
        has_leads = lengths_m is not None and not np.isnan(lengths_m).all()
        return has_leads or self._may_change_board(build)

    def of(self, build: Build, links: Ints, length_m: Floats) -> Route:
        """Return the route of some links, were they built so."""
        a, b = (end[links] for end in self.ends)
        no, unknown_m = np.zeros(len(links), bool), np.full(len(links), np.nan)
        if (lengths_m := self._leads_m(build)) is None:
            card = self.leads.card if self._may_change_board(build) else None
            changes = no if card is None else card[a] != card[b]
            return Route(length_m, (unknown_m, unknown_m), (no, no), changes)
        a, b, is_assumed = (
            self.leads.spot[a],
            self.leads.spot[b],
            self.leads.spot_backplane_is_assumed,
        )
        assumed = (is_assumed[a], is_assumed[b]) if build.is_backplane else (no, no)
        return Route(length_m, (lengths_m[a], lengths_m[b]), assumed, no)

    def _leads_m(self, build: Build) -> Floats | None:
        if not build.has_leads or build.demand.loss_dB is not None:
            return None
        return self.leads.spot_to_backplane_m if build.is_backplane else self.leads.spot_to_cages_m

    def _may_change_board(self, build: Build) -> bool:
        demand = build.demand
        is_judged = build.channel.budget_dB < inf and demand.loss_dB is None
        is_trace = build.medium is not None and build.medium.form == "trace"
        is_open = is_trace and demand.span == Span.BOX and not demand.connectors
        return is_judged and is_open and self.leads.card is not None


def lead_dB(build: Build, route: Route, end: int) -> Floats:
    """Return the loss from one chip to its connector.

    Where the connector's place is only assumed, it is never less than the allowance.
    """
    allowance_dB, length_m = build.channel.leads_dB[end], route.lead_m[end]
    if not build.has_leads or build.demand.is_measured(("lead_a", "lead_b")[end]):
        return np.full(len(length_m), allowance_dB)
    fixed_dB, dB_per_m = build.lead_losses[end]
    loss_dB: Floats = fixed_dB + dB_per_m * length_m
    is_allowance = np.isnan(loss_dB) | (route.lead_is_assumed[end] & (loss_dB < allowance_dB))
    loss_dB[is_allowance] = allowance_dB
    return loss_dB


def stretch_dB(build: Build, route: Route) -> Floats:
    """Return the loss of each link's worst stretch between chips and retimers.

    Definition: every stretch has two packages. With leads of known length, retimers sit on those,
    where they leave the least loss. Otherwise they split the medium evenly, and every stretch
    has all the other segments too.
    """
    channel, demand = build.channel, build.demand
    if demand.loss_dB is not None:
        return np.full(len(route.length_m), demand.loss_dB)
    medium_dB = channel.medium_dB(route.length_m)
    loss_dB: Floats = channel.fixed_dB + medium_dB / (demand.retimers + 1)
    if not build.has_leads:
        return loss_dB + route.changes_board * channel.connector_dB
    leads_dB = lead_dB(build, route, 0), lead_dB(build, route, 1)
    between_dB = medium_dB + sum(channel.connectors_dB) + channel.fittings_dB
    followed_dB = sum(channel.packages_dB) + _retimed_dB(*leads_dB, between_dB, demand.retimers)
    return np.where(route.has_leads, followed_dB, loss_dB)


def _retimed_dB(a_dB: Floats, b_dB: Floats, between_dB: Floats, retimers: int) -> Floats:
    """Return the least that the worst stretch can lose, with retimers only on leads a and b.

    With i on a and j on b, stretches of S are enough if total − min(a, iS) − min(b, jS) ≤ S.
    """
    total_dB: Floats = a_dB + between_dB + b_dB
    if not retimers:
        return total_dB
    best_dB = total_dB
    for i in range(retimers + 1):
        worst_dB = np.maximum((total_dB - a_dB) / (retimers - i + 1), (total_dB - b_dB) / (i + 1))
        best_dB = np.minimum(best_dB, worst_dB)
    return np.maximum(best_dB, np.maximum(total_dB / (retimers + 1), between_dB))


def least_margin_dB(build: Build, own: ReachClass) -> float:
    """Return the margin that a link must have to run in a reach class."""
    return build.budget_dB - own.max_loss_dB - ROUNDING_DB


def reach_class(build: Build, margin_dB: float) -> ReachClass | None:
    """Return the thriftiest class that covers a channel; None where it needs the full reach."""
    covering = (own for own in build.reach_classes if margin_dB >= least_margin_dB(build, own))
    return min(covering, key=lambda own: own.energy_share, default=None)
