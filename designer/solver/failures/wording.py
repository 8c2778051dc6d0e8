"""Failures in words and table cells, for the terminal, the window and reports alike."""

from designer.model import units
from designer.model.text_table import TextTable
from designer.solver.failures.impact import FailureImpact, State
from designer.solver.failures.ranking import Failure, Ranking
from designer.solver.failures.reliability import Reliability

LOSS_MEANING = "Loss is the larger share lost: of usable GPUs, or of a tier's bisection per GPU."

_HEADINGS = (
    *("Failure", "Kind", "Alike", "Loss", "Loss in", "GPUs lost", "Left in domain"),
    *("Single point", "Bisection left", "All-reduce lost (est.)"),
)
_MAX_DOMAINS = 3


def loss_text(harm: FailureImpact) -> str:
    """Return what the loss is a share of."""
    if harm.loss_in is None:
        return ""
    return "GPUs" if harm.loss_in == "gpus" else f"{harm.loss_in} bisection"


def domains_text(harm: FailureImpact) -> str:
    """Return the usable GPUs left in the domains that lost some."""
    if len(harm.domains) > _MAX_DOMAINS:
        emptied = sum(domain.usable == 0 for domain in harm.domains)
        return f"{len(harm.domains):,} domains lose GPUs, {emptied:,} of them all"
    return "; ".join(
        f"{d.usable} of {d.gpus} left in the domain of {d.domain}" for d in harm.domains
    )


def kind_text(failure: Failure) -> str:
    return f"{failure.kind}, {failure.what}"


def failure_note(failure: Failure) -> str:
    """Say whether it is a single point of failure, and what it leaves in each domain."""
    notes = ["single point of failure" * failure.single_point, domains_text(failure.harm)]
    return "; ".join(filter(None, notes))


def failure_table(ranking: Ranking, max_rows: int) -> TextTable:
    """Return a row for each of the worst failures."""
    rows = [
        (
            *(failure.id, kind_text(failure), f"{failure.alike:,}"),
            units.percent_text(failure.harm.loss),
            "GPUs" if failure.harm.loss_in == "gpus" else failure.harm.loss_in or "",
            f"{failure.harm.gpus_lost:,}",
            _least_left_text(failure.harm),
            "yes" * failure.single_point,
            _bisection_text(failure.harm, ranking.healthy),
            units.percent_text(failure.harm.all_reduce_loss),
        )
        for failure in ranking.failures[:max_rows]
    ]
    return TextTable("", _HEADINGS, rows, numeric=(2, 3, 5, 6, 8, 9), spare=(1, 7, 6, 9, 2, 8, 5))


def _least_left_text(harm: FailureImpact) -> str:
    worst = min(harm.domains, key=lambda domain: domain.usable, default=None)
    return f"{worst.usable:,} of {worst.gpus:,}" if worst else ""


def _bisection_text(harm: FailureImpact, healthy: State) -> str:
    """That of the tier hit hardest; where GPUs are, of the healthy design's outermost tier."""
    if not healthy.bisection:
        return units.MISSING
    tier = next((t for t in healthy.bisection if t == harm.loss_in), list(healthy.bisection)[-1])
    left = harm.left.bisection.get(tier)
    if left is None or (harm.loss == 1 and harm.loss_in == tier):
        return "none"
    text = units.bandwidth_text(left.GBps)
    is_proved = left.lower_GBps >= left.GBps
    return text if is_proved else f"{units.number_text(left.lower_GBps, 4)} to {text}"


def ranking_sentences(ranking: Ranking) -> list[str]:
    """Say how many failures were ranked, and name the single points of failure."""
    total = units.counted(sum(failure.alike for failure in ranking.failures), "single failure")
    classes = units.counted(len(ranking.failures), "class", "classes")
    points = [failure for failure in ranking.failures if failure.single_point]
    verdict = "No one part or cable strands a working GPU."
    if points:
        named = units.listed([f.id + f" ({f.alike:,} alike)" * (f.alike > 1) for f in points])
        verdict = f"Single points of failure, which strand working GPUs: {named}."
    return [f"{total} in {classes}.", verdict]


def _duration_text(seconds: float | None) -> str:
    for unit, length in (("years", 31_557_600), ("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds is not None and seconds >= 2 * length:
            return f"{units.number_text(seconds / length)} {unit}"
    return units.MISSING if seconds is None else f"{units.number_text(seconds)} seconds"


def reliability_rows(result: Reliability) -> list[tuple[str, str, str]]:
    """Return each estimate's title, value and basis."""
    run, expected, total = result.operations, result.expected, sum(result.fit_by_cause.values())
    by_share = sorted(result.fit_by_cause.items(), key=lambda item: -item[1])
    causes = ", ".join(f"{cause} {fit / total:.0%}" for cause, fit in by_share if fit > total / 200)
    if result.unrated:
        causes += f"; no failure rate is known for {', '.join(result.unrated)}"
    hours, healthy = result.hours_between_interruptions, units.percent_text(expected.healthy_share)
    interval = _duration_text(result.checkpoint_every_s)
    checkpoints = f"a {run.checkpoint_s:g} s checkpoint every {interval}"
    rows = [
        ("Time between interruptions", _duration_text(hours and hours * 3600), causes),
        (
            "Useful share of time",
            units.percent_text(result.useful_share),
            f"{checkpoints}, {run.restart_s:g} s to restart" if hours else "",
        ),
        (
            "Parts down at any time",
            units.number_text(expected.parts_down),
            f"{run.repair_h:g} h to repair; none is down {healthy} of the time",
        ),
        (
            "Usable GPUs, mean",
            units.number_text(expected.usable_gpus, 5),
            f"{run.samples} samples, seed {run.seed}",
        ),
        (
            "Bisection, mean",
            units.bandwidth_text(expected.bisection_GBps),
            f"standard error {units.number_text(expected.bisection_error_GBps, 2)}",
        ),
        (
            "All-reduce bus bandwidth, mean",
            units.bandwidth_text(expected.all_reduce_busbw_GBps),
            "at 1 GiB",
        ),
    ]
    return [(name, value, "" if value == units.MISSING else basis) for name, value, basis in rows]
