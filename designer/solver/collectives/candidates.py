"""Which algorithms and protocols a collective may use on a communicator."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from designer.model.errors import InputError
from designer.solver.collectives.algorithm import Algorithm, Schedule
from designer.solver.collectives.algorithms import ALGORITHMS
from designer.solver.collectives.communicator import Communicator
from designer.solver.collectives.kinds import SENDS

AnswerT = TypeVar("AnswerT")


class Candidate(NamedTuple):
    """An algorithm's schedule with one of its protocols."""

    schedule: Schedule
    protocol: str
    algorithm: Algorithm


def offered_for(collective: str) -> list[Algorithm]:
    """Return the algorithms that do a collective. The first runs on anything."""
    return [own for own in ALGORITHMS.values() if collective in own.collectives]


def schedule_of(comm: Communicator, algorithm: Algorithm) -> Schedule:
    return _ask(comm, algorithm, algorithm.schedule)


def _ask(
    comm: Communicator, algorithm: Algorithm, question: Callable[[Communicator], AnswerT]
) -> AnswerT:
    with ALGORITHMS.blaming(algorithm.name, (InputError,)):
        return comm.once(question)


def find_supported(comm: Communicator) -> list[Algorithm]:
    """Return the algorithms that this hardware can run."""
    return [
        own for own in offered_for(comm.collective) if not _ask(comm, own, own.unsupported_reason)
    ]


def _choose_algorithms(comm: Communicator, names: str | None) -> list[Algorithm]:
    offered = offered_for(comm.collective)
    forced = [ALGORITHMS[name] for name in names.split(",")] if names else []
    # As with NCCL_ALGO, a send ignores an algorithm that is meant for other collectives.
    if not forced or (comm.collective in SENDS and not set(forced) & set(offered)):
        defaults = (own for own in offered if _ask(comm, own, own.is_default))
        return [own for own in defaults if not _ask(comm, own, own.unsupported_reason)]
    reasons = {
        own: _ask(comm, own, own.unsupported_reason)
        if own in offered
        else f"it does not do {comm.collective}"
        for own in forced
    }
    if all(reasons.values()):
        able = " or ".join(own.name for own in find_supported(comm))
        cause = f"{forced[0].name} cannot run here: {reasons[forced[0]]}."
        raise InputError(cause, f"Use {able}.")
    return [own for own, reason in reasons.items() if not reason]


def list_candidates(comm: Communicator, names: str | None, protocol: str | None) -> list[Candidate]:
    """Return those of the algorithms named, with commas between them; else of the default ones."""
    chosen = _choose_algorithms(comm, names)
    schedules = [(schedule_of(comm, algorithm), algorithm) for algorithm in chosen]
    candidates = [
        Candidate(schedule, own, algorithm)
        for schedule, algorithm in schedules
        for own in schedule.protocols
    ]
    able = dict.fromkeys(own.protocol for own in candidates)
    if protocol is not None and protocol not in able:
        names = " or ".join(own.name for own in chosen)
        cause = f"{names} cannot use {protocol} on these links."
        raise InputError(cause, f"Use {' or '.join(able)}.")
    return [own for own in candidates if protocol in (None, own.protocol)]
