"""How many GPUs fit in a hall, network included, and which limit binds."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from math import floor, inf

from designer.fabric.expand import expand
from designer.fabric.physical.floor import USUAL_RACK
from designer.model.design import Design
from designer.model.edits import apply_edit
from designer.model.errors import InputError
from designer.model.progress import report_progress
from designer.model.quantities import Quantity, mark_estimate, number, watts
from designer.model.results import NOT_IN_JSON
from designer.model.structure import MAX_GPUS
from designer.model.units import counted
from designer.solver.placement.hall import HALL_LIMITS, hall_use
from designer.solver.placement.limits import feeds_w, floor_limit, rack_limit, rack_units, top_units
from designer.solver.placement.racks import place_racks
from designer.solver.power import solve_power
from designer.studies.regeneration import Regeneration, parameters_of, recipe_of, regenerate
from designer.studies.search import find_boundary
from designer.topologies.cluster import cluster_of
from designer.topologies.parameters import UnwirableError

NETWORK = "network"
_RACK_LIMITS: dict[str, tuple[str, Quantity]] = {
    "rack.max_power_w": ("power in one rack", watts),
    "rack.feeds": ("feed in one rack", watts),
    "rack.max_air_heat_w": ("air cooling in one rack", watts),
    "rack.max_weight_kg": ("kg in one rack", number),
    "rack.rack_units": ("units in one rack", number),
    "max_floor_kg_per_m2": ("kg on a square metre of floor", number),
}
LIMITS = HALL_LIMITS | _RACK_LIMITS
_FIRST_NODES = 32
_GUESSES = 12


@dataclass(frozen=True)
class Use:
    """What a design needs of one limit."""

    limit: str
    """A key of `LIMITS`."""
    used: float
    available: float

    @property
    def share(self) -> float:
        return self.used / self.available if self.available else inf if self.used else 0.0


@dataclass(frozen=True)
class HallFit:
    """The largest design of its kind that fits."""

    gpus: int
    units: int
    unit: str
    """What was multiplied: `node` of a cluster, or `copy` of a design with no network added."""
    racks: int
    binding: str
    """The limit that one more unit would break: a key of `LIMITS`, or `network`."""
    uses: tuple[Use, ...]
    estimated: bool
    explanation: tuple[str, ...]
    design: Design | None = field(metadata=NOT_IN_JSON)
    """The cluster that fits, placed."""


@dataclass(frozen=True)
class _Trial:
    gpus: int
    racks: int
    uses: tuple[Use, ...]
    broken_rack: Use | None
    design: Design | None = None

    @property
    def tightest(self) -> Use:
        return self.broken_rack or max(self.uses, key=lambda use: use.share)

    @property
    def fits(self) -> bool:
        return self.tightest.share <= 1 + 1e-9

    def times(self, copies: int) -> "_Trial":
        uses = tuple(Use(use.limit, use.used * copies, use.available) for use in self.uses)
        return _Trial(self.gpus * copies, self.racks * copies, uses, self.broken_rack)


def fit_hall(design: Design) -> HallFit:
    """Return the most GPUs that `design.site` has room for.

    Method: a cluster, or a server or rack that can be a cluster's node, is regenerated
    and placed at each size tried, by proportion and then by bisection. Anything else is copied.
    Cost: a few expansions and placements at the size found.
    """
    if all(getattr(design.site.hall, key) is None for key in HALL_LIMITS):
        raise InputError(
            "the hall has no limits.", "Give its power, cooling or rack positions.", "site.hall"
        )
    itself = _tried(design)
    if not itself.gpus:
        raise InputError("the design has no GPUs.", "Add some, or start from a template.")
    if not any(use.used for use in itself.uses):
        fix = "Give the hall's power or rack positions too."
        raise InputError("the design uses nothing that the hall limits.", fix, "site.hall")
    grow = _grower(design)

    def attempt(units: int) -> _Trial | None:
        report_progress(f"trying {units:,}")
        if grow is None:
            return itself.times(units) if itself.gpus * units <= MAX_GPUS else None
        return _tried(grow(units).design)

    units, best, broken = _search(attempt)
    unit = "node" if grow else "copy"
    dropped = grow(units).dropped if grow and best else ()
    return HallFit(
        gpus=best.gpus if best else 0,
        units=units,
        unit=unit,
        racks=best.racks if best else 0,
        binding=broken.tightest.limit if broken else NETWORK,
        uses=(best or itself.times(0)).uses,
        estimated=True,
        explanation=(
            *_explanation(units, unit, best, broken),
            *_assumed(design),
            *map(str, dropped),
        ),
        design=best.design if best else None,
    )


def _search(attempt: Callable[[int], _Trial | None]) -> tuple[int, _Trial | None, _Trial | None]:
    """Return the most units that fit with their trial, and the trial of one more, if it builds."""
    trials: dict[int, _Trial | None] = {}
    advised: dict[int, int] = {}

    def fits(units: int) -> bool:
        try:
            trial = attempt(units)
        except InputError as error:
            trial, nearest = None, error.nearest if isinstance(error, UnwirableError) else {}
            if "nodes" in nearest and int(nearest["nodes"]) < units:
                advised[units] = int(nearest["nodes"])
        trials[units] = trial
        return trial is not None and trial.fits

    def guess(low: int, high: int) -> int | None:
        """Scale the last trial to its tightest limit or its network's; after a few, bisect."""
        units, trial = next(reversed(trials.items()), (0, None))
        middle = (low + high) // 2 if trials else _FIRST_NODES
        if high in advised and low <= advised[high] and len(trials) < _GUESSES:
            middle = advised[high]
        elif trial is not None and len(trials) < _GUESSES:
            scaled = floor(min(units / max(trial.tightest.share, 1e-9), high))
            middle = 1 if trial.broken_rack else scaled
        return min(max(middle, low + 1), high - 1) if high - low > 1 else None

    low, high = find_boundary(0, MAX_GPUS + 1, guess, fits)
    return low, trials.get(low), trials.get(high)


def _grower(design: Design) -> Callable[[int], Regeneration] | None:
    """Return what regenerates the design, or a cluster of it, at a number of nodes."""
    with suppress(InputError):
        if not _has_nodes(design) and expand(design).tiers.islands == 1:
            design = cluster_of(design, {"nodes": 2})
    use = recipe_of(design)
    if use is None or not _has_nodes(design):
        return None

    @cache
    def grow(nodes: int) -> Regeneration:
        is_outgrown = nodes > int(use.parameters.get("build_for", nodes))
        return regenerate(design, {"nodes": nodes} | ({"build_for": None} if is_outgrown else {}))

    with suppress(InputError):
        grow(2)
        return grow
    return None


def _has_nodes(design: Design) -> bool:
    return any(parameter.name == "nodes" for parameter in parameters_of(design))


def _tried(design: Design) -> _Trial:
    with suppress(InputError):  # One server has nothing to put in racks.
        design = apply_edit(design, place_racks(expand(design)))
    fabric = expand(design)
    power, racks = solve_power(fabric), fabric.floor
    used = hall_use(fabric, power) | {"rack_positions": max(racks.size, 1)}
    stated = {key: limit for key, limit in design.site.hall if limit is not None}
    wall_w = racks.totals(power.box_peak_w)
    in_racks = (
        (wall_w, rack_limit(fabric, lambda r: r.max_power_w)),
        (wall_w, rack_limit(fabric, feeds_w)),
        (racks.totals(power.box_air_w), rack_limit(fabric, lambda r: r.max_air_heat_w)),
        (racks.rack_kg, rack_limit(fabric, lambda r: r.max_weight_kg)),
        (top_units(fabric), rack_units(fabric)),
        (racks.kg_per_m2(design.site), floor_limit(fabric)),
    )
    broken = (
        Use(key, float(loads[rack]), float(limits[rack]))
        for key, (loads, limits) in zip(_RACK_LIMITS, in_racks, strict=True)
        for rack in (loads > limits * (1 + 1e-9)).nonzero()[0][:1]
    )
    uses = tuple(Use(key, used[key], limit) for key, limit in stated.items())
    return _Trial(len(fabric.gpus), racks.size, uses, next(broken, None), design)


def _assumed(design: Design) -> tuple[str, ...]:
    if design.site.rack.max_power_w is not None or design.site.rack.feeds is not None:
        return ()
    usual = watts(USUAL_RACK.max_power_w)
    return (f"An ordinary rack is taken to feed {usual}, and a rack-scale system what it needs.",)


def _explanation(
    units: int, unit: str, best: _Trial | None, broken: _Trial | None
) -> tuple[str, ...]:
    many = counted(units, unit, "copies" if unit == "copy" else "")
    how = "with their network" if unit == "node" else "of the design, with no network between them"
    first = (
        f"{mark_estimate(counted(best.gpus, 'GPU'))} fit: {many} {how}, at peak power."
        if best
        else "Nothing fits."
    )
    if broken is None:
        return (
            first,
            "The hall has room for more, but no larger network of these switches can be built.",
        )
    use, (title, quantity) = broken.tightest, LIMITS[broken.tightest.limit]
    excess = quantity(use.used - use.available, estimated=quantity is watts)
    available = quantity(use.available)
    one = f"one more {unit}" if best else f"one {unit}"
    return (
        first,
        f"The limit is {title}: {one} would be {excess} over the {available} there is.",
    )
