"""Which links two parts can share, and how many a person would most likely want."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from designer.editing.level import EditScope
from designer.fabric.ports import free_links
from designer.graph.arrays import Ints
from designer.model.arithmetic import ceil_div
from designer.model.base import TIERS
from designer.model.errors import InputError
from designer.model.parts import LinkType, Part
from designer.model.pools import LanePool


@dataclass(frozen=True)
class LinkOption:
    """One way to join two parts."""

    type_id: str
    free_at_source: int
    free_at_target: int

    @property
    def free(self) -> int:
        return min(self.free_at_source, self.free_at_target)


def shared_types(
    a: Part, a_pools: tuple[LanePool, ...], b: Part, b_pools: tuple[LanePool, ...]
) -> dict[str, LinkType]:
    """Return the link types that two parts can both run at full rate, most natural first."""
    found: dict[str, LinkType] = {}
    for mine, theirs in product(_tops(a_pools), _tops(b_pools)):
        if mine[1].family == theirs[1].family:
            # Between equals, the end that is no GPU knows the tier: a switch's, or a CPU's.
            pair = (theirs, mine) if a.kind == "gpu" else (mine, theirs)
            found.update([min(pair, key=lambda top: top[1].bandwidth_GBps or 0)])

    def preference(item: tuple[str, LinkType]) -> tuple[int, bool, float]:
        tier = TIERS.index(item[1].tier or "scale-out")
        outward = a.kind == b.kind == "nic"
        return -tier if outward else tier, not item[1].coherent, -(item[1].bandwidth_GBps or 0)

    return dict(sorted(found.items(), key=preference))


def _tops(pools: tuple[LanePool, ...]) -> list[tuple[str, LinkType]]:
    return [top for p in pools if p.lanes for top in zip(p.type_ids, p.types, strict=True)]


class LinkChooser:
    """Answers for many pairs of one design, as lighting up the targets of a drag needs."""

    def __init__(self, level: EditScope) -> None:
        self._level, self._fabric = level, level.fabric
        self._shared: dict[tuple[int, int], dict[str, LinkType]] = {}
        self._free: dict[tuple[int, bytes, str], int] = {}

    def free(self, component: int, type_id: str) -> int:
        """Return how many more links of a type a component can take."""
        part, used = (
            int(self._fabric.components.part[component]),
            self._fabric.lanes_used[component],
        )
        key = part, used.tobytes(), type_id
        if key not in self._free:
            link_type = self._fabric.catalog.link_type(type_id)
            self._free[key] = free_links(self._fabric.pools[part], used, link_type)
        return self._free[key]

    def unlike(self, components: Ints) -> list[int]:
        """Return one of some components for each part and each way in which its ports are used."""
        kinds = np.column_stack(
            [self._fabric.components.part[components], self._fabric.lanes_used[components]]
        )
        chosen: list[int] = components[np.unique(kinds, axis=0, return_index=True)[1]].tolist()
        return chosen

    def types(self, a: int, b: int) -> dict[str, LinkType]:
        """Return the link types that two components share, most natural first."""
        fabric = self._fabric
        i, j = key = int(fabric.components.part[a]), int(fabric.components.part[b])
        if key not in self._shared:
            self._shared[key] = shared_types(
                fabric.parts[i], fabric.pools[i], fabric.parts[j], fabric.pools[j]
            )
        return self._shared[key]

    def options(self, source: str, target: str) -> list[LinkOption]:
        """Return every way to join two parts, most natural first, full ones included."""
        a, b = self._level.component(source), self._level.component(target)
        shared = self.types(a, b) if a != b else {}
        return [
            LinkOption(type_id, self.free(a, type_id), self.free(b, type_id)) for type_id in shared
        ]

    def choose(self, source: str, target: str, type_id: str | None = None) -> LinkOption:
        """Return the way to join two parts, or raise an InputError that says why there is none."""
        a, b = self._level.component(source), self._level.component(target)
        if a == b:
            raise InputError("a part cannot be linked to itself.", "Drag to another part.")
        options = self.options(source, target)
        if type_id is not None:
            options = [LinkOption(type_id, self.free(a, type_id), self.free(b, type_id))]
        if not options:
            cause = (
                f"{source} has {self._ports_text(a)} ports, and {target} has {self._ports_text(b)}."
            )
            raise InputError(cause, "Join them through a part that has both kinds, or swap one.")
        # When NVLink is full, quietly falling back to PCIe would surprise.
        family = self._fabric.catalog.link_type(options[0].type_id).family
        for option in options:
            if option.free and self._fabric.catalog.link_type(option.type_id).family == family:
                return option
        full = target if options[0].free_at_source else source
        name = self._fabric.catalog.link_type(options[0].type_id).name or options[0].type_id
        raise InputError(f"{full} has no free {name} port.", "Delete or narrow one of its links.")

    def usual_count(self, source: str, target: str, option: LinkOption) -> int:
        """Share a GPU's free scale-up links among the like parts that it does not reach yet."""
        fabric = self._fabric
        a, b = self._level.component(source), self._level.component(target)
        gpu, other = (a, b) if fabric.is_kind("gpu")[a] else (b, a)
        is_scale_up = fabric.catalog.link_type(option.type_id).tier == "scale-up"
        components, links = fabric.components, fabric.links
        peers = (components.part == components.part[other]) & (
            components.instance == components.instance[other]
        )
        peers[np.concatenate([[gpu], links.b[links.a == gpu], links.a[links.b == gpu]])] = False
        if not (is_scale_up and fabric.is_kind("gpu")[gpu] and peers[other]):
            return 1
        free, others = self.free(gpu, option.type_id), int(peers.sum())
        share = free // others if fabric.is_kind("gpu")[other] else ceil_div(free, others)
        return max(1, min(option.free, share))

    def _ports_text(self, component: int) -> str:
        pools = self._fabric.pools[self._fabric.components.part[component]]
        names = (top.name or type_id for type_id, top in _tops(pools))
        return " and ".join(dict.fromkeys(names)) or "no"
