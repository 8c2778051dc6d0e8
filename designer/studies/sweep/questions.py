"""The four questions that a sweep answers, behind one call."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Literal

from designer.studies.sweep.axes import Axis
from designer.studies.sweep.grids import find_limit, sweep
from designer.studies.sweep.outcome import Outcome, variant_text
from designer.studies.sweep.points import Study, SweepPoint
from designer.studies.sweep.proposals import as_cluster_study, propose
from designer.studies.sweep.runner import Runner
from designer.studies.sweep.upgrades import rank_upgrades

Question = Literal["sweep", "limit", "propose", "upgrades"]

_ANSWERS: dict[Question, Callable[[Runner, Sequence[Axis]], Outcome]] = {
    "sweep": sweep,
    "limit": find_limit,
    "propose": propose,
    "upgrades": rank_upgrades,
}


def answer(
    question: Question,
    study: Study,
    axes: Sequence[Axis],
    workers: int | None = None,
    scheduler: str | None = None,
    keep: Callable[[Outcome], None] = lambda outcome: None,
) -> Outcome:
    """Run a study. After an interrupt, the same call goes on from where it stopped.

    `keep` saves the outcome while the points are still on disk, so that its failure loses none.
    """
    with Runner(
        as_cluster_study(study) if question == "propose" else study, workers, scheduler
    ) as runner:
        outcome = _ANSWERS[question](runner, axes)
        points = [replace(p, pareto=outcome.fronts_of(n)) for n, p in enumerate(outcome.points)]
        said = [*outcome.conclusions, *_dropped(points)]
        outcome = replace(outcome, points=points, conclusions=said, resumed=runner.resumed)
        keep(outcome)
    return outcome


def _dropped(points: Sequence[SweepPoint]) -> Iterator[str]:
    """Say once which edits some points are without."""
    for text in dict.fromkeys(text for point in points for text in point.dropped):
        first, *others = (point for point in points if text in point.dropped)
        more = f" and {len(others):,} more" if others else ""
        yield f"At {variant_text(first.variant)}{more}: {text}"
