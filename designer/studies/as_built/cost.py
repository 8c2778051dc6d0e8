"""What the differences cost: the design is changed to be as built, and solved again."""

from collections.abc import Iterator, Sequence
from functools import partial

from designer.fabric.expand import expand
from designer.fabric.fabric import Fabric
from designer.model import quantities
from designer.model.progress import report_progress
from designer.model.units import counted
from designer.rules.comparisons import COST
from designer.rules.registry import Issue
from designer.solver.bisection import bisection_GBps
from designer.solver.collectives import plan_collective
from designer.studies.as_built.index import AsBuiltIndex, Discrepancy

_COLLECTIVES = {"all_reduce": "all-reduce", "all_to_all": "all-to-all"}
_SIZE_BYTES = 2**30
# Each difference is also costed alone while that takes no longer than a solve of this many links.
_MAX_LINKS_SOLVED = 100_000
_MAX_COSTED_ALONE = 8

# A metric's value (None where there is none) by its name, and whether it is a time.
_Metrics = dict[tuple[str, bool], float | None]


def cost_of(index: AsBuiltIndex) -> Iterator[Discrepancy]:
    """Yield the cost of all the differences together and, where they are few, of each alone."""
    changing = [own for own in index.differences.values() if own.patches or own.links]
    if not changing:
        return
    designed = _measure(index.fabric)
    cases: list[tuple[list[Discrepancy], str, Sequence[str]]] = [
        (changing, f"As built, with {counted(len(changing), 'difference')}", ())
    ]
    is_quick = len(changing) * len(index.fabric.links.a) <= _MAX_LINKS_SOLVED
    if 1 < len(changing) <= _MAX_COSTED_ALONE and is_quick:
        cases += [([own], f"{own.issue.where[0]} alone", own.issue.where) for own in changing]
    for done, (differences, subject, where) in enumerate(cases):
        report_progress("cost of the differences", done / len(cases))
        built = _measure(_as_built(index, differences))
        # The first case gives every metric; the others only what they change.
        changes = "; ".join(
            _change(key, old, built.get(key))
            for key, old in designed.items()
            if done == 0 or not _is_same(old, built.get(key))
        )
        message = f"{subject}: {changes or 'no change in bisection or collective time'}."
        yield Discrepancy(COST, Issue(where, message, "Repair the costliest first."))


def _as_built(index: AsBuiltIndex, differences: Sequence[Discrepancy]) -> Fabric:
    design = index.fabric.design
    update = {
        "patches": (*design.patches, *(patch for own in differences for patch in own.patches)),
        "links": (*design.links, *(link for own in differences for link in own.links)),
        "link_types": design.link_types | index.link_types,
    }
    return expand(design.model_copy(update=update))


def _measure(fabric: Fabric) -> _Metrics:
    if len(fabric.gpus) < 2:
        return {}
    cuts = bisection_GBps(fabric)
    metrics: _Metrics = {(f"{tier} bisection", False): cut[0] for tier, cut in cuts.items()}
    for kind, name in _COLLECTIVES.items():
        plan = plan_collective(fabric, kind)
        time_us = plan.time_us(_SIZE_BYTES) if plan.reachable else None
        metrics[f"1 GiB {name}", True] = time_us
    return metrics


def _is_same(old: float | None, new: float | None) -> bool:
    return old == new or bool(old and new and abs(new / old - 1) < 5e-4)


def _change(key: tuple[str, bool], old: float | None, new: float | None) -> str:
    name, is_time = key
    text = partial(quantities.duration, estimated=True) if is_time else quantities.bandwidth
    if new is None:
        return f"no {name}" + (", since some GPUs are cut off" if is_time else "")
    if not old or _is_same(old, new):
        return f"{name} {'unchanged at' if old or not new else 'is'} {text(new)}"
    return f"{name} {text(new)}, from {text(old)} ({new / old - 1:+.1%})"
