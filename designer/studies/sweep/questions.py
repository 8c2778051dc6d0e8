"""The four questions that a sweep answers, behind one call."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

from designer.studies.sweep.axes import Axis
from designer.studies.sweep.grids import find_limit, sweep
from designer.studies.sweep.outcome import Outcome
from designer.studies.sweep.points import Study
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
) -> Outcome:
    """Run a study. After an interrupt, the same call goes on from where it stopped."""
    with Runner(
        as_cluster_study(study) if question == "propose" else study, workers, scheduler
    ) as runner:
        outcome = _ANSWERS[question](runner, axes)
    return replace(outcome, resumed=runner.resumed)
