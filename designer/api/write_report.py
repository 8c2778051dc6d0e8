"""`report`: a design, or a comparison of several, as a PDF, a web page, Markdown or a workbook."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from designer.api.arguments import as_list
from designer.api.files import DesignSource, FilePath, as_design, file_name
from designer.api.result import Result
from designer.model.cache import caching
from designer.model.errors import InputError
from designer.model.inputs import guarding_inputs
from designer.model.units import counted
from designer.present.document import Block, Paragraph
from designer.report.publishing import check_file_type, publish


@dataclass(frozen=True, eq=False, repr=False)
class WrittenReport(Result):
    """A report on disk, with a row for each design in it."""

    file: str
    designs: tuple[str, ...]
    warnings: tuple[str, ...]

    def _records(self) -> Iterable[object]:
        return ({"file": self.file, "design": label} for label in self.designs)

    def _summary(self) -> str:
        return f"{counted(len(self.designs), 'design')} in {Path(self.file).name}"

    def _blocks(self) -> Iterable[Block]:
        yield Paragraph(f"Wrote {self.file}.")

    def _notes(self) -> Iterable[str]:
        return self.warnings


@guarding_inputs()
@caching()
def write_report(
    designs: DesignSource | Iterable[DesignSource],
    *more: DesignSource,
    output: FilePath | None = None,
) -> WrittenReport:
    """Write a design review, or a comparison of several designs, as .pdf, .html, .md or .xlsx.

    The file is `output`, or else the last argument.
    """
    sources = [*as_list(designs), *more]
    if output is None and more:
        output = file_name(sources.pop())
    if not output:
        raise InputError("no file is named for the report.", 'Add output="review.pdf".')
    check_file_type(Path(output))
    labelled = []
    for number, source in enumerate(sources, 1):
        design = as_design(source)
        labelled.append((Path(file_name(source)).name or design.name or f"design {number}", design))
    if not labelled:
        raise InputError("there is no design to report on.", "Give at least one.")
    warnings = publish(labelled, Path(output))
    return WrittenReport(str(output), tuple(label for label, _ in labelled), warnings)
