"""A block that a generator is still putting together."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from designer.model.arithmetic import ceil_div
from designer.model.base import Role
from designer.model.design import Block, Design
from designer.model.layout import Layout
from designer.model.wiring import Component, Link, Pattern, Selector, WiringRule

Point = tuple[float, float]

# Beyond this, positions would outweigh the design; the canvas lays it out by itself.
MAX_PLACED = 256


@dataclass(frozen=True)
class CableSpec:
    """How two ends are joined."""

    type: str
    medium: str = "pcb"
    length_m: float | None = None
    default_length_m: float | None = 0.3

    @classmethod
    def unplaced(cls, link_type: str, medium: str, usual_m: float) -> "CableSpec":
        """Return a cable whose usual length gives way to the real one, once its ends are placed."""
        return cls(link_type, medium, None, usual_m)


@dataclass
class BlockBuilder:
    """Collects components, wiring and positions."""

    components: list[Component] = field(default_factory=list)
    wiring: list[WiringRule] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    positions: dict[str, Point] = field(default_factory=dict)

    def add(self, name: str, part: str, count: int | None, role: Role | None = None) -> None:
        """Add a part: once for None, and not at all for 0."""
        if count != 0:
            self.components.append(Component(id=name, part=part, count=count, role=role))

    def use(self, name: str, block: str, count: int | None) -> None:
        """Add a block: once for None, and not at all for 0."""
        if count != 0:
            self.components.append(Component(id=name, block=block, count=count))

    def wire(
        self,
        pattern: Pattern,
        sources: Selector,
        targets: Selector | None,
        cable: CableSpec,
        count: int = 1,
        groups: int = 1,
    ) -> None:
        """Add a wiring rule."""
        ends = {"sources": _shortest(sources), "targets": targets and _shortest(targets)}
        self.wiring.append(
            WiringRule(pattern=pattern, count=count, groups=groups, **ends | vars(cable))
        )

    def link(self, a: str, b: str, cable: CableSpec, count: int = 1) -> None:
        """Add one bundle."""
        self.links.append(Link(between=(a, b), count=count, **vars(cable)))

    def place(self, name: str, points: Iterable[Point]) -> None:
        """Give the members of a counted component their places on the canvas."""
        for index, (x, y) in enumerate(points):
            self.positions[f"{name}[{index}]"] = round(x), round(y)

    def block(self, **settings: Any) -> Block:
        """Return the finished block."""
        return Block(**self.contents() | settings)

    def design(self, **settings: Any) -> Design:
        """Return the finished block as a whole design."""
        return Design(**self.contents() | settings)

    def contents(self) -> dict[str, Any]:
        """Return the keys that a block and a design share."""
        return {
            "components": tuple(self.components),
            "wiring": tuple(self.wiring),
            "links": tuple(self.links),
            "layout": Layout(positions=self.positions),
        }


def _shortest(selector: Selector) -> Selector:
    return selector[0] if isinstance(selector, tuple) and len(selector) == 1 else selector


def span(name: str, indices: Sequence[int], count: int) -> str:
    """Return the shortest range that names these rising indices of `count` components."""
    if len(indices) == count:
        return f"{name}[*]"
    if len(indices) > 2:
        first, last, step = indices[0], indices[-1], indices[1] - indices[0]
        if isinstance(indices, range) or list(indices) == list(range(first, last + 1, step)):
            return f"{name}[{first}:{last + 1}{'' if step == 1 else f':{step}'}]"
    return listed(name, indices)


def listed(name: str, indices: Sequence[int]) -> str:
    """Return the range that names some components one by one, in any order."""
    return f"{name}[{','.join(map(str, indices))}]"


def row(count: int, y: float, pitch: float = 150, x: float = 0) -> list[Point]:
    """Return evenly spaced points, centred on `x`."""
    return [(x + (index - (count - 1) / 2) * pitch, y) for index in range(count)]


def share(total: int, among: int, index: int) -> range:
    """Return one run of `total` things cut as evenly as can be, as the pattern "grouped" does."""
    return range(ceil_div(index * total, among), ceil_div((index + 1) * total, among))
