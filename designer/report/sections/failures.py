"""Single failures by their harm, and what failure rates cost."""

from designer.report import cells
from designer.report.document import SHARE, Block, Cell, Heading, Paragraph, Row, Section, Table
from designer.report.failure_study import Depth, FailureStudy
from designer.report.subject import Subject
from designer.solver.failures import wording
from designer.solver.failures.ranking import Failure

_METHODS: dict[Depth, str] = {
    "full": "One of each class of part, cable, lane and block was failed, and the rest solved.",
    "parts": (
        "One of each class of part, cable and lane was failed, and the rest solved. At this size, "
        "whole blocks and the effect on collectives are left to the faults command."
    ),
    "examples": (
        "The design is too large or too irregular to try every failure here. Only the best-linked "
        "parts below were failed, so a worse failure may exist. The faults command tries them all."
    ),
}
_HEADINGS = ("Failure", "Alike", "Loss", "GPUs lost", "All-reduce lost", "Note")
_MOST_FAILURES = 12
_ROWS_WITHOUT_SAMPLES = 3


def failures_section(subject: Subject) -> Section:
    if not subject.solution.counts.gpu:
        return Section("Failures", [Paragraph("There is no working GPU to lose.")])
    study = subject.failures
    sentences = [] if study.depth == "examples" else wording.ranking_sentences(study.ranking)
    blocks: list[Block] = [cells.explained([_METHODS[study.depth], *sentences]), _ranking(study)]
    note = "Loss is the larger of the share of GPUs lost and of any tier's bisection per GPU."
    blocks += [Paragraph(note, is_note=True), Heading("A job on all GPUs, from failure rates")]
    return Section("Failures", [*blocks, *_reliability(study)])


def _ranking(study: FailureStudy) -> Table:
    untried = {"full": (), "parts": ("All-reduce lost",), "examples": ("Alike", "All-reduce lost")}
    kept = [n for n, heading in enumerate(_HEADINGS) if heading not in untried[study.depth]]
    rows = [[row[n] for n in kept] for row in map(_row, study.ranking.failures)]
    headings = [_HEADINGS[n] for n in kept]
    return Table("Single failures, worst first", headings, rows, _MOST_FAILURES)


def _row(failure: Failure) -> Row:
    harm, (name, what, *_, notes) = failure.harm, wording.failure_cells(failure)
    return (
        Cell(name, note=what),
        cells.number(failure.alike),
        cells.share(harm.loss, note=wording.loss_text(harm)),
        cells.number(harm.gpus_lost),
        cells.share(harm.all_reduce_loss, estimated=True),
        notes,
    )


def _reliability(study: FailureStudy) -> list[Block]:
    result, expected = study.reliability, study.reliability.expected
    numbers = (
        *((result.hours_between_interruptions, "h"), (result.useful_share, SHARE)),
        *((expected.parts_down, ""), (expected.usable_gpus, "")),
        *((expected.bisection_GBps, "GB/s"), (expected.all_reduce_busbw_GBps, "GB/s")),
    )
    rows = [
        (title, Cell(text, value, unit, estimated=value is not None), basis)
        for (title, text, basis), (value, unit) in zip(
            wording.reliability_rows(result), numbers, strict=True
        )
    ]
    headings = ("Figure", "Estimate", "Basis")
    if study.is_sampled:
        return [Table("", headings, rows)]
    note = "Means over random sets of faults take longer at this size; the faults command has them."
    return [Table("", headings, rows[:_ROWS_WITHOUT_SAMPLES]), Paragraph(note, is_note=True)]
