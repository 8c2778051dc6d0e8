"""`import`: makes a design of other tools' descriptions of a machine."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from designer.api.arguments import Settings, as_list, as_settings
from designer.api.files import FilePath, save_if_asked
from designer.api.result import Result
from designer.drawing.arranging.placing import with_stored_layout
from designer.fabric.expand import expand
from designer.formats.importing import design_of, summary_of
from designer.formats.options import parse_options
from designer.formats.sources import Source, collector_paused, read_paths, read_source
from designer.model.cache import caching
from designer.model.design import Design
from designer.model.errors import InputError
from designer.model.files import MAX_FILE_BYTES
from designer.model.inputs import guarding_inputs, note_input
from designer.model.results import NOT_IN_JSON
from designer.present import prose
from designer.present.document import Block, Paragraph
from designer.solver.counts import Counts, count

_STANDARD_INPUT = Path("-")


@dataclass(frozen=True, eq=False, repr=False)
class ImportedDesign(Result):
    """A real machine's design, with a row for each file that was read."""

    file: str | None
    sources: tuple[dict[str, str], ...]
    """Each has `file` and `format`."""
    counts: Counts
    assumptions: tuple[dict[str, Any], ...]
    """Each has `text`, `where` and the `option` that settles it."""
    design: Design = field(metadata=NOT_IN_JSON)

    def _records(self) -> Iterable[object]:
        return self.sources

    def _summary(self) -> str:
        return summary_of(self.counts)

    def _blocks(self) -> Iterable[Block]:
        yield prose.written(self.file, self._summary())
        yield Paragraph(self.design.description)
        for own in self.design.assumptions:
            how = f" (--set {own.option}=...)" if own.option else ""
            yield Paragraph(f"Assumed: {own.text}{how}")


@guarding_inputs()
@caching()
def import_design(
    sources: FilePath | Iterable[FilePath],
    /,
    *more: FilePath,
    output: FilePath | None = None,
    set: Settings = None,
    **settings: object,
) -> ImportedDesign:
    """Make a design of dumps, cabling plans or folders of them. "-" is standard input.

    `settings` settle what the files leave unsaid, as in `gpu="h100-sxm"`.
    """
    paths = [Path(source) for source in (*as_list(sources), *more)]
    if not paths:
        raise InputError("there is nothing to import.", "Name a file or a folder.")
    settings = as_settings(set, settings)
    options = parse_options(
        {key: str(own) if isinstance(own, PathLike) else own for key, own in settings.items()}
    )
    with collector_paused():
        readings, unread = read_paths([p for p in paths if p != _STANDARD_INPUT], options)
        if _STANDARD_INPUT in paths:
            note_input(Path("/dev/stdin"))
            piped = Source("standard input", sys.stdin.buffer.read(MAX_FILE_BYTES))
            readings += read_source(piped, options)
        design = with_stored_layout(design_of(readings, options, unread))
        return ImportedDesign(
            counts=count(expand(design)),
            file=save_if_asked(design, output),
            sources=tuple({"file": own.name, "format": own.format} for own in readings),
            assumptions=tuple(assumption.model_dump() for assumption in design.assumptions),
            design=design,
        )
