"""The cable schedule: totals and its first lines, with all of it in the workbook."""

from dataclasses import replace
from itertools import islice

from designer.model.errors import InputError
from designer.present.cables import cable_count_text, cable_table, cable_totals_table
from designer.present.document import Block, Listing, Paragraph, Section
from designer.report.subject import Subject
from designer.solver.cables import CABLE_COLUMNS, Cable, cable_count, cable_schedule, cable_totals

_TITLE = "Cable schedule"
_MAX_KINDS = 15
_MAX_SHOWN_WHOLE = 40
_SAMPLE = 8
_COLUMNS = ("From", "From port", "To", "To port", "Type", "Medium", "Length")


def cables_section(subject: Subject) -> Section:
    fabric = subject.fabric
    if not (total := cable_count(fabric)):
        text = "There are no cables to plug in: any link runs on a board or inside a box."
        return Section(_TITLE, [Paragraph(text)])
    totals = replace(cable_totals_table(cable_totals(fabric)), max_rows=_MAX_KINDS)
    try:
        schedule = cable_schedule(fabric)
    except InputError as error:
        return Section(_TITLE, [Paragraph(error.cause), totals])
    shown = total if total <= _MAX_SHOWN_WHOLE else _SAMPLE
    blocks: list[Block] = [
        Paragraph(cable_count_text(total, shown, "the workbook")),
        totals,
        cable_table(islice(schedule, shown)).select(*_COLUMNS),
        Listing("Every cable", CABLE_COLUMNS, lambda: map(Cable.row, cable_schedule(fabric))),
    ]
    return Section(_TITLE, blocks)
