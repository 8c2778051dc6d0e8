"""Failures in words and table cells, for the terminal, the window and reports alike."""

from designer.model import units
from designer.solver.failures.harm import Harm
from designer.solver.failures.ranking import Failure, Ranking
from designer.solver.failures.reliability import Reliability

FAILURE_HEADINGS = (
    *("Failure", "Kind", "Alike", "Loss", "Of", "GPUs lost"),
    *("Bisection left", "All-reduce lost (estimate)", "Note"),
)
NUMERIC_COLUMNS = (2, 3, 5, 6, 7)

_MOST_DOMAINS = 3


def percent_text(share: float | None) -> str:
    if share is None:
        return units.MISSING
    return "<0.01%" if 0 < share < 1e-4 else f"{units.number_text(100 * share)}%"


def loss_text(harm: Harm) -> str:
    """Return what the loss is a share of."""
    if harm.loss_in is None:
        return ""
    return "GPUs" if harm.loss_in == "gpus" else f"{harm.loss_in} bisection"


def domains_text(harm: Harm) -> str:
    """Return the usable GPUs left in the domains that lost some."""
    if len(harm.domains) > _MOST_DOMAINS:
        emptied = sum(domain.usable == 0 for domain in harm.domains)
        return f"{len(harm.domains):,} domains lose GPUs, {emptied:,} of them all"
    return "; ".join(
        f"{d.usable} of {d.gpus} left in the domain of {d.domain}" for d in harm.domains
    )


def failure_cells(failure: Failure) -> tuple[str, ...]:
    """Return a row under FAILURE_HEADINGS. Its bisection is of the tier hit hardest."""
    harm = failure.harm
    left = next(
        (cut for tier, cut in harm.left.bisection.items() if tier == harm.loss_in),
        harm.left.headline,
    )
    bisection = units.bandwidth_text(left.GBps if left else None)
    if left and left.lower_GBps < left.GBps:
        bisection = f"{units.number_text(left.lower_GBps, 4)} to {bisection}"
    notes = ["single point of failure" * failure.single_point, domains_text(harm)]
    return (
        failure.id,
        f"{failure.kind}, {failure.what}",
        f"{failure.alike:,}",
        percent_text(harm.loss),
        loss_text(harm),
        f"{harm.gpus_lost:,}",
        "split" if harm.loss == 1 and harm.loss_in != "gpus" else bisection,
        percent_text(harm.all_reduce_loss),
        "; ".join(filter(None, notes)),
    )


def ranking_sentences(ranking: Ranking) -> list[str]:
    """Say how many failures were ranked, and name the single points of failure."""
    total = units.counted(sum(failure.alike for failure in ranking.failures), "single failure")
    classes = units.counted(len(ranking.failures), "class", "classes")
    points = [failure for failure in ranking.failures if failure.single_point]
    verdict = "No one part or cable strands a working GPU."
    if points:
        named = units.listed(
            [f.id + f" and {f.alike - 1:,} like it" * (f.alike > 1) for f in points]
        )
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
    causes = ", ".join(f"{cause} {fit / total:.0%}" for cause, fit in by_share)
    if result.unrated:
        causes += f"; no failure rate is known for {', '.join(result.unrated)}"
    hours, healthy = result.hours_between_interruptions, percent_text(expected.healthy_share)
    interval = _duration_text(result.checkpoint_every_s)
    return [
        ("Time between interruptions", _duration_text(hours and hours * 3600), causes),
        (
            "Useful share of time",
            percent_text(result.useful_share),
            f"a {run.checkpoint_s:g} s checkpoint every {interval}, {run.restart_s:g} s to restart",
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
