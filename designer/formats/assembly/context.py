"""What one import collects as it goes: assumptions, and the parts and link types it defines."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from math import isclose
from typing import Any

from designer.formats.description import PCIE_LANE_GBPS
from designer.formats.devices import devices
from designer.formats.options import ImportOptions
from designer.model.base import Kind, Tier
from designer.model.catalog import SECTIONS, Catalog
from designer.model.defaults import lane_GBps, lanes_of
from designer.model.design import Assumption, Block, Design
from designer.model.errors import InputError, suggest
from designer.model.naming import free_name
from designer.model.parts import LinkType, Medium, Part, Pool
from designer.model.pools import LanePool, pools_for
from designer.model.wiring import Link
from designer.topologies.capacity import scaled_figures

# How many links a component takes, by link type and the lanes it is narrowed to, if any.
Needs = Counter[tuple[str, int | None]]

_MAX_PLACES = 64


def needs_of(links: Iterable[Link]) -> dict[str, Needs]:
    """Return what the links ask of each component."""
    needs: dict[str, Needs] = defaultdict(Counter)
    for link in links:
        for end in link.between:
            needs[end][link.type, link.lanes] += link.count
    return dict(needs)


class ImportContext:
    """The definitions and assumptions of the design being made."""

    def __init__(self, options: ImportOptions) -> None:
        self.options = options
        self.parts: dict[str, Part] = {}
        self.link_types: dict[str, LinkType] = {}
        self.media: dict[str, Medium] = {}
        self.blocks: dict[str, Block] = {}
        self.unused_pairs = options.adapter_pairs()
        self._assumptions: dict[str, Assumption] = {}
        self._fitted: dict[str, str] = {}
        self._stand_ins: dict[str, str] = {}
        self._with_guessed_links: set[str | None] = set()
        # The catalog sees the three dictionaries above as they grow.
        self._definitions = Design.model_construct(
            parts=self.parts, link_types=self.link_types, media=self.media
        )
        self.catalog = Catalog(self._definitions)

    def assume(self, text: str, option: str | None = None, where: Iterable[str] = ()) -> None:
        """Record an assumption once, unless the user has settled it by its option."""
        if option is None or getattr(self.options, option) is None:
            places = tuple(where)[:_MAX_PLACES]
            self._assumptions.setdefault(text, Assumption(text=text, where=places, option=option))

    def stand_in(self, part_id: str, reason: str, guesses_links: bool = False) -> str:
        """Flag a part as taken in place of one that no file identifies, and return its id."""
        self._stand_ins.setdefault(part_id, reason)
        if guesses_links:
            self._with_guessed_links.add(part_id)
        return part_id

    def guess_links(self, type_id: str) -> None:
        """Flag a link type whose links, or their rate, no file shows."""
        own = self.link_types.get(type_id) or LinkType(like=type_id)
        estimates = tuple(dict.fromkeys((*(own.estimates or ()), "bandwidth_GBps")))
        source = "No imported file shows these links, or their rate."
        self.link_types[type_id] = own.model_copy(update={"estimates": estimates, "source": source})

    def _flagged_parts(self) -> dict[str, Part]:
        parts = dict(self.parts)
        for part_id, reason in self._stand_ins.items():
            part = parts.get(part_id) or Part(like=part_id)
            parts[part_id] = part.model_copy(update={"stand_in": reason})
        for part_id, part in parts.items():
            if {part_id, part.like} & self._with_guessed_links:
                estimates = (*(part.estimates or ()), "ports")
                parts[part_id] = part.model_copy(update={"estimates": estimates})
        return parts

    def note(self, notes: Iterable[Assumption]) -> None:
        for note in notes:
            self.assume(note.text, note.option, note.where)

    def adopt(self, design: Design) -> None:
        """Take over another design's definitions, with the specs that it was saved with."""
        theirs, ours = Catalog(design), Catalog()
        for section in SECTIONS:
            for entry_id in (*getattr(design.catalog, section), *getattr(design, section)):
                entry = theirs.entry(section, entry_id)
                if entry_id not in ours.ids(section) or entry != ours.entry(section, entry_id):
                    getattr(self, section)[entry_id] = entry
        self.blocks |= design.blocks
        self.catalog = Catalog(self._definitions)

    def finish(self, top: Block, **settings: Any) -> Design:
        """Return the design whose top level is `top`."""
        keys = {key: getattr(top, key) for key in top.model_fields_set - {"budgets"}}
        return Design(
            **keys | settings,
            parts=self._flagged_parts(),
            link_types=self.link_types,
            media=self.media,
            blocks=self.blocks,
            assumptions=tuple(self._assumptions.values()),
        )

    def add_block(self, name: str, block: Block) -> str:
        """Define a block under a free name, unless an equal one is defined; return its name."""
        equal = next((key for key, other in self.blocks.items() if other == block), None)
        name = equal or free_name(name, self.blocks)
        self.blocks[name] = block
        return name

    def add_part(self, name: str, part: Part) -> str:
        """Define a part under a free id, unless an equal one is defined; return its id."""
        equal = next((key for key, other in self.parts.items() if other == part), None)
        name = equal or free_name(name, {*self.catalog.ids("parts"), *devices().parts})
        self.parts[name] = part
        return name

    def part(self, part_id: str) -> Part:
        """Return a part, first copying in one that only the table of devices defines."""
        extra = devices().parts.get(part_id)
        if extra is not None and part_id not in self.catalog.ids("parts"):
            self.parts[part_id] = extra
        return self.catalog.part(part_id)

    def name_of(self, part_id: str) -> str:
        return self.part(part_id).name or part_id

    def chosen(self, option: str, kind: Kind) -> str | None:
        """Return the part that an option names, if it is set."""
        part_id: str | None = getattr(self.options, option)
        if part_id is None:
            return None
        known = [i for i in self.catalog.ids("parts") if self.catalog.part(i).kind == kind]
        part_id = part_id if part_id in known else part_id.lower()
        if part_id not in (*known, *devices().parts) or self.part(part_id).kind != kind:
            cause = f'the catalog has no {kind} named "{part_id}".'
            raise InputError(cause, suggest(part_id, known), option)
        return part_id

    def pools(self, part_id: str) -> tuple[LanePool, ...]:
        self.part(part_id)
        return self.catalog.pools(part_id)

    def ports(self, part_id: str, tier: Tier) -> list[tuple[str, int]]:
        """Return the link types that a part runs in a tier, each with its number of ports."""
        return [
            (type_id, max(1, pool.lanes // lanes_of(link_type)))
            for pool in self.pools(part_id)
            for type_id, link_type in zip(pool.type_ids, pool.types, strict=True)
            if link_type.tier == tier
        ]

    def family(self, type_id: str) -> str:
        return self.catalog.link_type(type_id).family or type_id

    def GBps(self, type_id: str) -> float:
        return self.catalog.link_type(type_id).bandwidth_GBps or 0.0

    def link_type(self, new_id: str, like: str, GBps: float, lanes: int, **keys: Any) -> str:
        """Return `new_id`, defining it as a link type of another rate if the catalog lacks it."""
        if new_id not in self.link_types and new_id not in self.catalog.ids("link_types"):
            base = self.catalog.link_type(like)
            # Signal specs belong to the base's lane rate, and follow from the new one if unset.
            self.link_types[new_id] = LinkType(
                **{"tier": base.tier, "family": base.family} | keys,
                bandwidth_GBps=GBps,
                lanes=lanes,
                latency_ns=base.latency_ns,
                pJ_per_bit=base.pJ_per_bit,
                software_latency_ns=base.software_latency_ns,
                tuning=base.tuning,
                estimates=("latency_ns", "pJ_per_bit"),
            )
        return new_id

    def pcie_type(self, generation: int) -> str:
        GBps = 16 * PCIE_LANE_GBPS[generation]
        name = f"PCIe {generation} x16"
        return self.link_type(f"pcie{generation}-x16", "pcie3-x16", GBps, 16, name=name)

    def network_type(self, technology: str, Gbps: float) -> str:
        """Return the usual link type of this rate, or one made for it."""
        usual = devices().link_types_by_technology[technology]
        exact = next((t for t in usual if isclose(8 * self.GBps(t), Gbps, rel_tol=0.005)), None)
        lanes = 8 if Gbps > 800 else 4 if Gbps >= 100 or Gbps == 40 else 2 if Gbps > 25 else 1
        new_id, lanes = f"{usual[0].split('-')[0]}-{Gbps:g}g", 4 if technology != "roce" else lanes
        return exact or self.link_type(new_id, usual[0], Gbps / 8, lanes)

    def switch_for(self, type_ids: Sequence[str]) -> str:
        """Return as a stand-in the slowest usual switch that runs the fastest of these types."""
        fastest = max(map(self.catalog.link_type, type_ids), key=lane_GBps)
        usual = devices().switches_by_family
        known = usual.get(fastest.family or "") or [
            part_id
            for part_id in Catalog().ids("parts")
            if self.part(part_id).kind == "switch" and pools_for(self.pools(part_id), fastest)
        ]
        choices = known or usual["ethernet"]
        fast_enough = (
            part_id
            for part_id in choices
            if any(_runs_at_full_rate(pool, fastest, None) for pool in self.pools(part_id))
        )
        return self.stand_in(next(fast_enough, choices[-1]), "no file identifies the switch")

    def fits(self, part_id: str, needs: Needs) -> bool:
        """Say whether a part can take these links at full rate."""
        return not self._short_families(self.pools(part_id), needs)

    def fitted(self, part_id: str, *cases: Needs) -> str:
        """Return the part if it can take each set of links at full rate; else a variant that can.

        So a guessed part never slows a link that a file states, nor runs out of ports.
        """
        pools = self.pools(part_id)
        short = {family for needs in cases for family in self._short_families(pools, needs)}
        return self.with_ports(part_id, short, *cases) if short else part_id

    def _short_families(self, pools: Sequence[LanePool], needs: Needs) -> set[str]:
        free, short = [pool.lanes for pool in pools], set()
        for (type_id, lanes), count in needs.items():
            link_type = self.catalog.link_type(type_id)
            index = next(iter(pools_for(pools, link_type)), None)
            if index is not None and _runs_at_full_rate(pools[index], link_type, lanes):
                free[index] -= count * pools[index].lanes_taken(lanes or lanes_of(link_type))
                if free[index] >= 0:
                    continue
            short.add(self.family(type_id))
        return short

    def with_ports(self, part_id: str, families: set[str], *cases: Needs) -> str:
        """Return a variant of a part whose ports in some families are those that are needed."""
        part, counts = self.part(part_id), Counter[str]()
        for needs in cases:
            own: Counter[str] = Counter()
            for (type_id, _), count in needs.items():
                own[type_id] += count * (self.family(type_id) in families)
            counts |= own
        ports: dict[str, int | Pool] = {}
        for pool in self.pools(part_id):
            kept = [t for t in pool.type_ids if self.family(t) not in families]
            is_network = all(link_type.tier == "scale-out" for link_type in pool.types)
            if kept and (len(kept) == len(pool.type_ids) or not is_network):
                ports[kept[0]] = Pool(
                    lanes=pool.lanes, min_lanes=pool.min_lanes, also=tuple(kept[1:])
                )
        ports |= counts
        key = repr((part_id, ports))
        if key not in self._fitted:
            self._fitted[key] = new_id = free_name(f"{part_id}-fitted", self.parts)
            wanted = ", ".join(f"{count} × {type_id}" for type_id, count in counts.items())
            variant = Part(like=part_id, name=f"{self.name_of(part_id)} ({wanted})", ports=ports)
            specs = self._grown(part_id, counts) if part.kind == "switch" else {}
            self.parts[new_id] = variant.model_copy(update=specs)
            others = "power and price grow with them" if specs else "its other specs are kept"
            self.assume(f"{new_id} is {self.name_of(part_id)} with ports for {wanted}; {others}.")
        return self._fitted[key]

    def _grown(self, part_id: str, counts: Counter[str]) -> dict[str, Any]:
        had = sum(pool.lanes * lane_GBps(pool.types[0]) for pool in self.pools(part_id))
        factor = sum(count * self.GBps(type_id) for type_id, count in counts.items()) / (had or 1.0)
        specs = scaled_figures(self.part(part_id), max(1.0, factor), also=("rack_units",))
        return specs | {"estimates": tuple(specs)} if specs else {}


def _runs_at_full_rate(pool: LanePool, link_type: LinkType, lanes: int | None) -> bool:
    top = pool.top_type(link_type.family)
    is_fast = top is not None and lane_GBps(top) >= 0.999 * lane_GBps(link_type)
    return is_fast and pool.width(link_type) >= (lanes or lanes_of(link_type))
