"""The Design: everything that a design file says."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from designer.model.base import (
    BuiltWhenUsed,
    Count,
    Flag,
    Fraction,
    Id,
    NetworkName,
    NonNegative,
    Number,
    Record,
    Severity,
    Tier,
)
from designer.model.economics import Economics
from designer.model.layout import Layout
from designer.model.parts import Entries, LinkType, Medium, Part
from designer.model.placement import Enclosure, Placement, Site
from designer.model.traffic import Traffic
from designer.model.wiring import Component, Link, Patch, WiringRule

if TYPE_CHECKING:
    from designer.model.workload import Workloads
else:
    Workloads = Annotated[dict, BuiltWhenUsed("designer.model.workload:Workloads")]

FORMAT = 1

# A block's name, or None for the top level of the design.
Scope = str | None


class BlockBudgets(Record):
    """Limits on each instance of a block, such as a chassis or a rack."""

    max_lane_power_w: NonNegative | None = None
    max_power_w: NonNegative | None = Field(None, description="At the wall.")
    max_temperature_c: Number | None = None
    max_cost_usd: NonNegative | None = Field(None, description="Capital cost.")


class Budgets(BlockBudgets):
    """Limits on the whole design."""

    min_bisection_GBps: NonNegative | dict[Tier, NonNegative] | None = None
    max_latency_ns: NonNegative | dict[Tier, NonNegative] | None = None
    min_GBps_per_node: NonNegative | dict[NetworkName, NonNegative] | None = Field(
        None, description="By network; one number is for compute."
    )
    max_oversubscription: NonNegative | dict[NetworkName, NonNegative] | None = Field(
        None, description="By network; one number is for all."
    )
    min_storage_read_GBps: NonNegative | None = Field(None, description="By all nodes together.")
    min_storage_write_GBps: NonNegative | None = Field(None, description="By all nodes together.")
    min_storage_capacity_TB: NonNegative | None = None
    min_gpu_to_cpu_GBps: NonNegative | None = Field(None, description="While all GPUs send.")
    min_gpu_to_nic_GBps: NonNegative | None = Field(None, description="While all GPUs send.")
    min_signal_margin_dB: NonNegative | None = Field(None, description="Of any electrical channel.")
    max_single_failure_loss: Fraction | None = Field(
        None,
        description="The share of the GPUs, or of a tier's bisection per GPU, that one may take.",
    )


class Block(Record):
    """A board, server, rack or pod: defined once and used any number of times."""

    description: str = ""
    host: Flag = Field(False, description="Each instance is one operating system.")
    part_number: Id | None = Field(None, description="It is ordered whole, by this.")
    price_usd: NonNegative | None = Field(None, description="A quote that replaces its parts' sum.")
    enclosure: Enclosure | None = None
    components: tuple[Component, ...] = ()
    wiring: tuple[WiringRule, ...] = ()
    links: tuple[Link, ...] = ()
    patches: tuple[Patch, ...] = ()
    budgets: BlockBudgets = Field(default_factory=BlockBudgets)
    placement: Placement | None = None
    layout: Layout = Field(default_factory=Layout)


class Waiver(Record):
    """Accepts a finding, for a reason that reports show."""

    rule: Id
    where: tuple[Id, ...] = Field((), description="Ids or block instances; empty for everywhere.")
    reason: str = Field(min_length=1)


class Assumption(Record):
    """Something that the design's source did not say, and what was taken for it."""

    text: str
    where: tuple[str, ...] = ()
    option: str | None = Field(None, description="The import option that sets it.")


class Effort(Record):
    """How hard the solver tries, in steps and never seconds, so that every machine agrees."""

    bisection_steps: Count = 100


class NodeUse(Record):
    """The block that a cluster repeats, and what the generator did to fit it to the network."""

    block: Id
    name: str = ""
    gpu: Id | None = Field(None, description="The part that its name was written for.")
    ports: Count | None = Field(None, description="How many network ports were cabled.")
    network: tuple[Id, ...] = Field((), description="The switches and link types chosen for it.")
    defined: tuple[Id, ...] = Field((), description="The catalog entries that were made up.")
    levels: tuple[Id, ...] = Field((), description="The blocks that were built around it.")
    own_nics: dict[Id, Id] = Field(default={}, description="By the part that replaced each.")
    components: tuple[Id, ...] = Field((), description="Those added to it or to its blocks.")
    links: tuple[Link, ...] = Field((), description="Those added to it.")
    patches: tuple[Patch, ...] = Field((), description="Those added to it.")


class TemplateUse(Record):
    """The recipe of generated hardware, from which it is regenerated."""

    name: str
    parameters: dict[str, Flag | int | Number | str] = Field(default={})
    node: NodeUse | None = None
    entries: Entries | None = Field(
        None, description="The design's own entries that shaped the hardware, as they were then."
    )


class Design(Block):
    """A whole system: the outermost block, with the definitions and settings that it uses."""

    format: Literal[1] = 1
    name: str = ""
    template: TemplateUse | None = None
    parts: dict[Id, Part] = Field(default={})
    link_types: dict[Id, LinkType] = Field(default={})
    media: dict[Id, Medium] = Field(default={})
    blocks: dict[Id, Block] = Field(default={})
    hostname: str | None = Field(None, description="Its name, when the design is one host.")
    budgets: Budgets = Field(default_factory=Budgets)
    traffic: Traffic = Field(default_factory=Traffic)
    site: Site = Field(default_factory=Site)
    economics: Economics = Field(default_factory=Economics)
    effort: Effort = Field(default_factory=Effort)
    workloads: Workloads = Field(default={})
    severities: dict[Id, Severity] = Field(default={}, description="By rule id.")
    waivers: tuple[Waiver, ...] = ()
    assumptions: tuple[Assumption, ...] = ()
    catalog: Entries = Field(default_factory=Entries, description="The entries in use, as saved.")

    def __repr__(self) -> str:
        # The default lists every catalog entry, which fills pages of a notebook.
        return f"<Design: {self.name or 'unnamed'}>"

    def block(self, scope: Scope) -> Block:
        """Return a block by name, or the top level for None."""
        return self if scope is None else self.blocks[scope]

    def scopes(self) -> Iterator[tuple[Scope, Block]]:
        """Yield the top level, then every block."""
        yield None, self
        yield from self.blocks.items()

    def only(self, name: str) -> "Design":
        """Return the design cut down to one block and those in it, which is quicker to expand."""
        used, waiting = {}, [name]
        while waiting:
            if (name := waiting.pop()) not in used:
                used[name] = self.blocks[name]
                waiting += [own.block for own in used[name].components if own.block]
        top = dict.fromkeys(("components", "links", "wiring", "patches"), ())
        return self.model_copy(update=top | {"blocks": used})

    def as_block(self) -> Block:
        """Return the top level as a block, to be used inside a larger design."""
        fields = {key: getattr(self, key) for key in Block.model_fields}
        limits = {key: getattr(self.budgets, key) for key in BlockBudgets.model_fields}
        return Block(**fields | {"budgets": BlockBudgets(**limits)})


def scope_path(scope: Scope) -> tuple[str, ...]:
    """Return where a scope's keys are in the design file."""
    return () if scope is None else ("blocks", scope)
