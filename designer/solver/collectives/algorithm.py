"""What a collective algorithm is: when it runs, what it sends, and what scales its time."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from designer.graph.arrays import Floats
from designer.model.tuning import Constant
from designer.solver.collectives.communicator import Communicator
from designer.solver.collectives.flows import Flows
from designer.solver.collectives.kinds import COLLECTIVES
from designer.solver.collectives.loads import Loads
from designer.solver.collectives.nccl_model import NcclCost, NcclModel
from designer.solver.collectives.timing import FactorsOf, no_factors


@dataclass(frozen=True, eq=False, kw_only=True)
class Schedule:
    """One algorithm on some groups. Bytes are shares of the collective's size; counts, the most."""

    inner: Flows
    """The traffic within nodes."""
    outer: Flows | None = None
    """The traffic between nodes."""
    inner_steps: float = 0
    """One after another, within nodes."""
    network_steps: float = 0
    crossings: int = 1
    """How often, one after another, data must travel between the farthest ranks."""
    sent: float = 1
    """By one GPU."""
    network_sent: float = 0
    """By one channel to the network, for factors that limit it."""
    channels: float = 1
    """That share a tree's data, or what goes to one peer; for factors that limit each."""
    message: float = 1
    """What one step across the network carries."""
    inner_peers: int = 0
    """The GPUs of its node that one GPU sends to at once."""
    remote_peers: int = 0
    reserved: Flows | None = None
    """What takes time on the links as if it were sent, but is not."""
    protocols: tuple[str, ...] = ("simple",)
    factors: FactorsOf = no_factors
    """Gives the terms of the time formula that differ from the usual, from the constants."""

    @cached_property
    def sampled(self) -> Loads:
        return self.inner.sampled if self.outer is None else self.inner.sampled + self.outer.sampled

    @property
    def loads(self) -> Floats:
        """By direction and edge of the graph."""
        return self.sampled.by_edge()


@dataclass(frozen=True, eq=False, kw_only=True)
class Algorithm:
    """One way to run some collectives."""

    name: str
    collectives: tuple[str, ...]
    schedule: Callable[[Communicator], Schedule]
    unsupported_reason: Callable[[Communicator], str | None] = lambda _: None
    """Says why these ranks and this hardware cannot run it; None if they can."""
    is_default: Callable[[Communicator], bool] = lambda _: True
    """Whether it is tried without being asked for."""
    constants: Mapping[str, Constant] = field(default_factory=dict)
    """Those that it adds for its schedules' factors."""
    title: str = ""
    """How a report writes it, if not as its name."""
    aliases: tuple[str, ...] = ()
    nccl_cost: Callable[[NcclModel], list[NcclCost]] | None = None
    """NCCL's own formula for it, against which our error is judged."""
    is_calibrated: bool = False
    """The shipped ranges cover it. If not, its times are outside anything measured."""
    runs: str = ""
    """The kind of published runs that its range comes from, if they are not of nccl-tests."""
    order: int = 100
    """A collective's first algorithm runs on anything, by the shortest paths. Ties go by it too."""

    def __post_init__(self) -> None:
        if unknown := sorted(set(self.collectives) - set(COLLECTIVES)):
            raise ValueError(f"{unknown} is not among the collectives {COLLECTIVES}")
