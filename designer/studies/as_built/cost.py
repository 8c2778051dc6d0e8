"""What the differences cost: the design is changed to be as built, and solved again."""

from collections.abc import Iterator, Sequence

from designer.fabric.expand import expand
from designer.fabric.fabric import Fabric
from designer.model.progress import report_progress
from designer.model.units import bandwidth_text, counted, time_text
from designer.rules.as_built import COST
from designer.rules.registry import Issue
from designer.solver.bisection import bisection_GBps
from designer.solver.collectives import plan_collective
from designer.studies.as_built.index import AsBuiltIndex, Discrepancy

_COLLECTIVES = {"all_reduce": "all-reduce", "all_to_all": "all-to-all"}
_SIZE_BYTES = 2**30
# Each difference is also costed alone while that takes no longer than a solve of this many links.
_MAX_LINKS_SOLVED = 100_000
_MAX_COSTED_ALONE = 8

# A figure's value (None where there is none) by its name, and whether it is a time.
_Figures = dict[tuple[str, bool], float | None]


def cost_of(survey: AsBuiltIndex) -> Iterator[Discrepancy]:
    """Yield the cost of all the differences together and, where they are few, of each alone."""
    changing = [own for own in survey.differences.values() if own.patches or own.links]
    if not changing:
        return
    designed = _figures(survey.fabric)
    cases: list[tuple[list[Discrepancy], str, Sequence[str]]] = [
        (changing, f"As built, with {counted(len(changing), 'difference')}", ())
    ]
    is_quick = len(changing) * len(survey.fabric.links.a) <= _MAX_LINKS_SOLVED
    if 1 < len(changing) <= _MAX_COSTED_ALONE and is_quick:
        cases += [([own], f"{own.issue.where[0]} alone", own.issue.where) for own in changing]
    for done, (differences, subject, where) in enumerate(cases):
        report_progress("cost of the differences", done / len(cases))
        built = _figures(_as_built(survey, differences))
        # The first case gives every figure; the others only what they change.
        changes = "; ".join(
            _change(key, old, built.get(key))
            for key, old in designed.items()
            if done == 0 or not _is_same(old, built.get(key))
        )
        message = f"{subject}: {changes or 'no change in bisection or collective time'}."
        yield Discrepancy(COST, Issue(where, message, "Repair the costliest first."))


def _as_built(survey: AsBuiltIndex, differences: Sequence[Discrepancy]) -> Fabric:
    design = survey.fabric.design
    update = {
        "patches": (*design.patches, *(patch for own in differences for patch in own.patches)),
        "links": (*design.links, *(link for own in differences for link in own.links)),
        "link_types": design.link_types | survey.link_types,
    }
    return expand(design.model_copy(update=update))


def _figures(fabric: Fabric) -> _Figures:
    if len(fabric.gpus) < 2:
        return {}
    cuts = bisection_GBps(fabric)
    figures: _Figures = {(f"{tier} bisection", False): cut[0] for tier, cut in cuts.items()}
    for kind, name in _COLLECTIVES.items():
        plan = plan_collective(fabric, kind)
        time_us = plan.time_us(_SIZE_BYTES) if plan.reachable else None
        figures[f"estimated 1 GiB {name}", True] = time_us
    return figures


def _is_same(old: float | None, new: float | None) -> bool:
    return old == new or bool(old and new and abs(new / old - 1) < 5e-4)


def _change(key: tuple[str, bool], old: float | None, new: float | None) -> str:
    name, text = key[0], time_text if key[1] else bandwidth_text
    if new is None:
        return f"no {name}" + (", since some GPUs are cut off" if key[1] else "")
    if not old or _is_same(old, new):
        return f"{name} {'unchanged at' if old or not new else 'is'} {text(new)}"
    return f"{name} {text(new)}, from {text(old)} ({new / old - 1:+.1%})"
