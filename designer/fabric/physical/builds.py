"""A kind of link over one medium: its reach, delay, power, price and the product that it is."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from math import inf, isclose
from string import digits

from designer.fabric.physical import signals
from designer.fabric.physical.lengths import Span
from designer.fabric.physical.signals import Channel
from designer.fabric.physical.sockets import Receptacle
from designer.model import defaults
from designer.model.design import Design
from designer.model.errors import InputError
from designer.model.parts import LinkType, Medium
from designer.model.physical import ReachClass, Segment
from designer.model.plugging import Product

# Rounding must not put a cable of exactly its rated length out of reach.
REACH_TOLERANCE = 1 + 1e-9


@dataclass(frozen=True)
class Demand:
    """All that decides how a link can be built, but its length."""

    link_type: LinkType
    """The type that it runs as."""
    lanes: int
    span: Span = Span.LOOSE
    ends: tuple[Receptacle, Receptacle] = (Receptacle(), Receptacle())
    retimers: int = 0
    connectors: int = 0
    loss_dB: float | None = None
    through_dB: float = 0
    """The loss of the panels on its circuit."""
    fills_cages: bool = True
    """The links between its two parts fill whole cages, as a twin cable between them needs."""
    is_own_family: bool = False
    """The user's own technology, which a medium that states nothing may carry."""
    lead_media: tuple[tuple[str, Medium], ...] = ()
    """With its id, for each end."""
    measured_dB: Mapping[Segment, float] = field(default_factory=dict)
    """What its Touchstone files give."""
    unread: Mapping[str, InputError] = field(default_factory=dict)
    """Those that give nothing, and why."""

    @property
    def has_own_loss(self) -> bool:
        """Say whether its loss is known whatever its length."""
        return self.loss_dB is not None or self.is_measured("medium")

    @property
    def leaves_box(self) -> bool:
        return self.span in (Span.FRAME, Span.NOTHING)

    def is_measured(self, segment: str) -> bool:
        return segment in self.measured_dB

    @property
    def Gbps(self) -> float:
        """Its payload rate in one direction."""
        return 8 * defaults.lane_GBps(self.link_type) * self.lanes


@dataclass(frozen=True, eq=False)
class Build:
    """One kind of link over one medium, or over none."""

    demand: Demand
    medium_id: str | None
    medium: Medium | None
    channel: Channel
    links_per_module: tuple[int, int]
    """At each end: 2 for a twin-port module, or for the wide end of a two-way breakout."""

    @property
    def has_modules(self) -> bool:
        """Say whether it is a fibre between optics, and not sold with its plugs."""
        return self.medium is not None and self.medium.form in ("modules", "co-packaged")

    @property
    def is_whole(self) -> bool:
        """Say whether it is a cable that is sold with its plugs."""
        return self.medium is not None and not self.has_modules

    @property
    def is_backplane(self) -> bool:
        return self.medium is not None and self.medium.form == "backplane"

    @cached_property
    def has_leads(self) -> bool:
        """Say whether it is passive copper between boxes, whose budget the leads share."""
        is_copper = self.medium is not None and signals.is_passive_cable(self.medium)
        return is_copper and self.demand.leaves_box and self.channel.budget_dB < inf

    @property
    def has_unjudged_leads(self) -> bool:
        """Say whether it plugs into cages, and its budget does not cover the way to them."""
        medium = self.medium
        is_plugged = medium is not None and medium.form in (None, "cable", "modules")
        return is_plugged and self.demand.leaves_box and not self.has_leads

    @cached_property
    def leads(self) -> list["Build"]:
        """Each lead as a link of its own, which is how it is bought."""
        demand = Demand(self.demand.link_type, self.demand.lanes, Span.BOX)
        is_chosen = any(name != defaults.LEAD_MEDIUM for name, _ in self.demand.lead_media)
        is_bought = self.has_leads or (is_chosen and self.has_unjudged_leads)
        media = self.demand.lead_media if is_bought else ()
        return [build_of(demand, *named) for named in media]

    @cached_property
    def lead_losses(self) -> list[tuple[float, float]]:
        """For each end: its lead's fixed loss, and that of each metre."""
        return [signals.lead_loss(own, self.demand.link_type) for _, own in self.demand.lead_media]

    @property
    def is_trunk(self) -> bool:
        return self.medium is not None and self.medium.form == "trunk"

    @property
    def joins_two_cages(self) -> bool:
        """Say whether one cable takes several links, all to the same part."""
        is_twin = self.is_whole and min(self.links_per_module) > 1
        is_network = self.demand.link_type.tier == "scale-out"
        return self.is_trunk or (is_twin and is_network and self.demand.fills_cages)

    def is_bare(self, end: int) -> bool:
        """Say whether the fibre plugs straight in at an end, with no module."""
        return self.has_modules and self.demand.ends[end].takes_fibre

    @property
    def rated_reach_m(self) -> float:
        return self.channel.rated_reach_m * (self.demand.retimers + 1)

    @property
    def reach_m(self) -> float:
        """End to end, retimers included. With the user's own loss, only a rated reach is left."""
        if self.demand.has_own_loss:
            return self.rated_reach_m
        return self.channel.reach_m * (self.demand.retimers + 1)

    @cached_property
    def reach_classes(self) -> tuple[ReachClass, ...]:
        """Its link type's, where the chips' own SerDes drive a channel of known loss."""
        medium, demand = self.medium, self.demand
        is_own_budget = medium is not None and (medium.optical or medium.loss_budget_dB is not None)
        is_known = self.budget_dB < inf and not (is_own_budget or demand.unread)
        return (demand.link_type.reach_classes or ()) if is_known else ()

    @property
    def sold_reach_m(self) -> float:
        """Its reach, or less where the vendor's cable for these cages is not made so long."""
        product = product_of(self, "cable", (0, 1)) if self.is_whole else None
        return min(self.reach_m, (product.reach_m if product else None) or inf)

    @property
    def budget_dB(self) -> float:
        """The channel's loss budget; where it has none, the link type's judges the user's loss."""
        if self.channel.budget_dB == inf and self.demand.loss_dB is not None:
            return signals.electrical_budget(self.demand.link_type, on_board=True)[0]
        return self.channel.budget_dB

    @cached_property
    def fixed_ns(self) -> float:
        retiming_ns = self.demand.retimers * signals.retimer_latency_ns(self.demand.link_type)
        own_ns = (self.medium.latency_ns if self.medium else None) or 0.0
        # The delay of optics is in their modules, half at each end.
        passive = sum(end.is_passive for end in self.demand.ends) if self.has_modules else 0
        return retiming_ns + own_ns * (1 - passive / 2)

    @property
    def ns_per_m(self) -> float:
        return defaults.stated_or(self.medium.ns_per_m if self.medium else None, defaults.NS_PER_M)

    @property
    def default_length_m(self) -> float:
        if self.medium is None:
            return 0.0
        usual_m = defaults.stated_or(self.medium.default_length_m, defaults.LENGTH_M)
        return min(usual_m, self.reach_m or inf)

    def module_w(self, end: int) -> float:
        """Return what one module at an end draws when it is full."""
        if self.medium is None or self.is_bare(end):
            return 0.0
        links = self.links_per_module[end]
        if self.medium.power_w is not None:
            return self.medium.power_w * links
        return signals.end_power_w(self.medium, self.demand.Gbps * links)

    @property
    def fibre_usd(self) -> float:
        """The price of the fibre between one link's modules."""
        return (self.medium.fibre_price_usd or 0.0) if self.medium and self.has_modules else 0.0

    @property
    def fibre_usd_per_m(self) -> float:
        """The price of each metre beyond `longest_stock_m`. A plain price covers any length."""
        if self.medium is None or self.medium.price_usd is not None:
            return 0.0
        return (self.medium.fibre_price_usd_per_km or 0.0) / 1000

    @property
    def longest_stock_m(self) -> float:
        return max((self.medium.stock_lengths_m if self.medium else None) or (0.0,))

    def module_usd(self, end: int) -> float:
        """Return the price of one module at an end, or of that half of a whole cable."""
        if self.medium is None:
            return 0.0
        links = self.links_per_module[end]
        if self.medium.price_usd is not None:
            both_usd = self.medium.price_usd * links
        elif self.is_bare(end):
            return 0.0
        else:
            both_usd = signals.link_price_usd(self.medium, self.demand.Gbps * links)
        return max(both_usd - self.fibre_usd * links, 0.0) / 2


def build_of(demand: Demand, medium_id: str | None, medium: Medium | None) -> Build:
    """Return a kind of link as it is over one medium."""
    if medium is None:
        return Build(demand, None, None, Channel(inf), (1, 1))
    a, b = (_links_per_module(medium, end) for end in demand.ends)
    channel = signals.channel_of(medium, demand.link_type, demand.connectors, demand.through_dB)
    if demand.measured_dB and channel.budget_dB < inf:
        channel = channel.with_measured(demand.measured_dB)
    return Build(demand, medium_id, medium, channel, (a, b))


def _links_per_module(medium: Medium, end: Receptacle) -> int:
    if medium.form == "trunk":
        return medium.links_per_trunk or 1
    is_plugged = medium.form in ("cable", "modules") and medium.technology != "twisted-pair"
    return end.links if is_plugged and not end.takes_fibre else 1


def _shape(kind: str | None) -> str:
    """Return a kind of cage without its generation: a QSFP28 plug fits a QSFP112 cage."""
    return (kind or "").rstrip(digits)


def cage_shapes(build: Build, ends: tuple[int, ...]) -> list[str]:
    cages = (build.demand.ends[end].cage for end in ends)
    return sorted(_shape(cage.kind if cage else None) for cage in cages)


def product_of(build: Build, kind: str, ends: tuple[int, ...]) -> Product | None:
    """Return the vendor's product whose plugs fit the cages at these ends."""
    demand = build.demand
    lanes = demand.lanes * max((build.links_per_module[end] for end in ends), default=1)
    for product in (build.medium.products if build.medium else None) or ():
        if (
            product.kind == kind
            and (
                not product.cages or sorted(map(_shape, product.cages)) == cage_shapes(build, ends)
            )
            and (not product.lanes or lanes in product.lanes)
            and product.legs in (None, max(build.links_per_module) // min(build.links_per_module))
            and (product.families is None or demand.link_type.family in product.families)
            and isclose((product.lane_Gbps or 0) * demand.lanes or demand.Gbps, demand.Gbps)
        ):
            return product
    return None


def link_usd(design: Design, build: Build, length_m: float = 0) -> float:
    """Return the price of one link's medium, with every module full."""
    listed = design.economics.prices.get(build.medium_id or "")
    if listed is not None and listed.price_usd is not None:
        return listed.price_usd
    ends_usd = sum(build.module_usd(end) / build.links_per_module[end] for end in (0, 1))
    extra_m = max(length_m - build.longest_stock_m, 0)
    return ends_usd + build.fibre_usd + extra_m * build.fibre_usd_per_m


def margin_line(build: Build) -> tuple[float, float]:
    """Return the margin at no length, and what each metre of the whole link takes from it."""
    channel, demand = build.channel, build.demand
    if demand.loss_dB is not None:
        return build.budget_dB - demand.loss_dB, 0.0
    stretches = demand.retimers + 1
    spare_dB = channel.budget_dB - channel.fixed_dB - channel.measured_medium_dB / stretches
    return spare_dB, channel.dB_per_m / stretches
