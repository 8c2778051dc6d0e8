"""Ports as pools of lanes: which pool a link uses, and how fast it then runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from designer.model.arithmetic import ceil_div
from designer.model.defaults import lane_GBps, lanes_of
from designer.model.errors import InputError, Place, place_text
from designer.model.parts import LinkType, Part, Pool


@dataclass(frozen=True)
class LanePool:
    """One pool of a part, with its link types looked up."""

    name: str
    lanes: int
    min_lanes: int
    type_ids: tuple[str, ...]
    types: tuple[LinkType, ...]

    def top_type(self, family: str | None) -> LinkType | None:
        """Return the fastest link type that the pool runs in a family, if it runs that family."""
        return next((top for top in self.types if top.family == family), None)

    def width(self, link_type: LinkType) -> int:
        """Return the lanes on which a link of this type can run here."""
        top = self.top_type(link_type.family) or link_type
        widest = lanes_of(link_type) if top.lanes is None else top.lanes
        return max(1, min(lanes_of(link_type), widest, self.lanes))

    def lanes_taken(self, width: int) -> int:
        """Return the lanes that a link of this width uses up: whole splits only."""
        return ceil_div(width, self.min_lanes) * self.min_lanes


def resolve_pools(
    part_id: str, part: Part, find_link_type: Callable[[str, Place], LinkType]
) -> tuple[LanePool, ...]:
    """Return a part's pools, in the order written."""
    pools = []
    for name, stated in (part.ports or {}).items():
        pool = stated if isinstance(stated, Pool) else Pool.model_construct(count=stated)
        place = ("parts", part_id, "ports", name)
        if (pool.count is None) == (pool.lanes is None):
            raise InputError('a pool takes "count" or "lanes".', "Give one.", place_text(place))
        type_ids = (pool.type or name, *pool.also)
        types = tuple(find_link_type(type_id, place) for type_id in type_ids)
        lanes = pool.lanes if pool.lanes is not None else (pool.count or 0) * lanes_of(types[0])
        pools.append(LanePool(name, lanes, pool.min_lanes, type_ids, types))
    return tuple(pools)


def pools_for(pools: Sequence[LanePool], link_type: LinkType) -> list[int]:
    """Return the pools that can take a link, best first: the one that slows it least, with the
    least to spare. None at all is a mismatch of families."""

    def preference(index: int) -> tuple[float, bool, float]:
        pool = pools[index]
        top = pool.top_type(link_type.family) or link_type
        rate = pool.width(link_type) * min(lane_GBps(top), lane_GBps(link_type))
        return -rate, top != link_type, top.bandwidth_GBps or 0.0

    usable = (i for i, pool in enumerate(pools) if pool.lanes and pool.top_type(link_type.family))
    return sorted(usable, key=preference)


def running_as(link_type: LinkType, ends: Sequence[LanePool]) -> tuple[LinkType, int]:
    """Return the type whose lane rate a link runs at, and its width: the lower of its ends'."""
    tops = [pool.top_type(link_type.family) or link_type for pool in ends]
    slowest = min([link_type, *tops], key=lane_GBps)
    return slowest, min([lanes_of(link_type), *(pool.width(link_type) for pool in ends)])
