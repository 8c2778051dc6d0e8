"""Single failures by their harm, and what failure rates cost."""

from designer.model import quantities
from designer.model.quantities import SHARE, Cell
from designer.model.units import listed
from designer.present.document import Heading, Paragraph, Row, Section, Table
from designer.report.failure_study import Depth, FailureStudy
from designer.report.subject import Subject
from designer.solver.failures import wording
from designer.solver.failures.ranking import Failure
from designer.solver.failures.reliability import Reliability

_METHODS: dict[Depth, str] = {
    "full": "One of each class of part, cable, lane and block was failed, and the rest solved.",
    "parts": (
        "One of each class of part was failed, and the rest solved. Cables, lanes, whole blocks "
        "and the effect on collectives take longer for this design; the faults command has them."
    ),
    "examples": (
        "The design is too large or too irregular to try every failure here. Only the best-linked "
        "parts below were failed, so a worse failure may exist. The faults command tries them all."
    ),
}
_HEADINGS = ("Failure", "Alike", "Loss", "GPUs lost", "All-reduce lost", "Note")
_MAX_FAILURES = 12


def failures_section(subject: Subject) -> Section:
    if not subject.solution.counts.gpu:
        return Section("Failures", [Paragraph("There is no working GPU to lose.")])
    study = subject.failures
    return Section(
        "Failures",
        [
            Paragraph(f"{_METHODS[study.depth]} {_single_points(study)}"),
            _ranking(study),
            Paragraph(wording.LOSS_MEANING, is_note=True),
            Heading("A job on all GPUs, from failure rates"),
            _reliability(study.reliability),
        ],
    )


def _single_points(study: FailureStudy) -> str:
    points = [failure for failure in study.ranking.failures if failure.single_point]
    if not points:
        return "No part or cable that was tried strands a working GPU."
    kinds = list(dict.fromkeys(f"{failure.what} ({failure.kind})" for failure in points))
    return f"Single points of failure, which strand working GPUs: {listed(kinds)}."


def _ranking(study: FailureStudy) -> Table:
    untried = {"full": (), "parts": ("All-reduce lost",), "examples": ("Alike", "All-reduce lost")}
    kept = [n for n, heading in enumerate(_HEADINGS) if heading not in untried[study.depth]]
    rows = [[row[n] for n in kept] for row in map(_row, study.ranking.failures)]
    headings = [_HEADINGS[n] for n in kept]
    return Table("Single failures, worst first", headings, rows, _MAX_FAILURES)


def _row(failure: Failure) -> Row:
    harm, notes = failure.harm, wording.failure_note(failure)
    return (
        Cell(failure.id, note=wording.kind_text(failure)),
        quantities.number(failure.alike),
        quantities.share(harm.loss, note=wording.loss_text(harm)),
        quantities.number(harm.gpus_lost),
        quantities.share(harm.all_reduce_loss, estimated=True),
        notes,
    )


def _reliability(result: Reliability) -> Table:
    numbers = (
        (result.hours_between_interruptions, "h"),
        (result.useful_share, SHARE),
        (result.expected.parts_down, ""),
    )
    # The rows that follow these are means over random faults, which a report does not solve.
    pairs = zip(wording.reliability_rows(result), numbers, strict=False)
    rows = [
        (title, Cell(text, value, unit, estimated=value is not None), basis)
        for (title, text, basis), (value, unit) in pairs
    ]
    return Table("", ("Figure", "Estimate", "Basis"), rows)
