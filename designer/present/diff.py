"""What differs between two designs."""

from collections.abc import Iterator, Sequence

from designer.metrics.changes import MetricChange
from designer.model.quantities import Cell, Tone, number
from designer.present.document import Block, Heading, Paragraph, Table
from designer.studies.hardware_diff import Difference, QuantityChange

_MARKS: dict[str, tuple[str, Tone]] = {
    "added": ("+", "good"),
    "removed": ("-", "error"),
    "changed": ("~", "warning"),
}
_MAX_LINES = 200


def changes_table(changes: Sequence[MetricChange], old: str = "Old", new: str = "New") -> Table:
    rows = [
        (
            change.title,
            *change.cells,
            Cell(change.change_text, change.change_percent),
            Cell("worse" if change.worse else "", tone="error"),
        )
        for change in changes
    ]
    return Table("", ("Metric", old, new, "Change", ""), rows)


def diff_blocks(
    hardware: Sequence[Difference],
    quantities: Sequence[QuantityChange],
    changes: Sequence[MetricChange],
) -> Iterator[Block]:
    changes = [change for change in changes if change.changed]
    if not (hardware or quantities or changes):
        yield Paragraph("No difference in the hardware or the metrics.")
        return
    yield Heading("Design")
    for difference in hardware[:_MAX_LINES]:
        mark, tone = _MARKS[difference.change]
        yield Paragraph(f"{mark} {difference.place}: {difference.text}", tone=tone)
    if len(hardware) > _MAX_LINES:
        yield Paragraph(f"And {len(hardware) - _MAX_LINES:,} more; --json lists them all.")
    if quantities:
        rows = [
            (q.item, number(q.old), number(q.new), Cell(f"{q.new - q.old:+,}", q.new - q.old))
            for q in quantities
        ]
        yield Table("", ("Quantity", "Old", "New", "Change"), rows)
    yield changes_table(changes) if changes else Heading("No metric changed.")
