"""The import as the worker process runs it. Nothing here imports Qt."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from designer.drawing.arranging.placing import MAX_BOXES_PINNED, with_stored_layout
from designer.drawing.palette import PALETTES
from designer.drawing.picture import picture
from designer.drawing.shapes import Drawing
from designer.fabric.expand import expand
from designer.formats.importing import design_of, summary_of
from designer.formats.options import ImportOptions
from designer.formats.sources import Source, read_paths, read_source
from designer.model.design import Design
from designer.solver.counts import count


@dataclass(frozen=True)
class ImportPreview:
    """An imported design, with what the dialog shows of it."""

    design: Design
    summary: str
    drawing: Drawing | None


def preview_of(
    sources: Sequence[Path | Source], options: ImportOptions, theme: str
) -> ImportPreview:
    """Import files, folders and pasted texts together."""
    readings, unread = read_paths([own for own in sources if isinstance(own, Path)], options)
    for pasted in (own for own in sources if isinstance(own, Source)):
        readings += read_source(pasted, options)
    design = with_stored_layout(design_of(readings, options, unread))
    fabric = expand(design)
    is_small = sum(own.count or 1 for own in design.components) <= MAX_BOXES_PINNED
    drawing = picture(fabric, palette=PALETTES[theme], legend=False) if is_small else None
    return ImportPreview(design, summary_of(count(fabric)), drawing)
