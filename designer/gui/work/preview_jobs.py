"""Previews of templates and generated designs, as the workers make them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from designer.drawing.palette import PALETTES
from designer.drawing.picture import picture
from designer.drawing.shapes import Drawing, Text
from designer.fabric.expand import expand
from designer.gui.work.chosen import chosen_values
from designer.gui.work.process import fabric_of, publish
from designer.model.design import Design
from designer.model.errors import InputError
from designer.model.progress import report_progress
from designer.session import SolverSession
from designer.solver.counts import Counts, count
from designer.solver.solution import Solution
from designer.topologies.registry import build_template

Build = Callable[[Mapping[str, object]], Design]

_PREVIEW_PX = 900
_THUMBNAIL_PX = 700


@dataclass(frozen=True)
class Preview:
    description: str
    counts: Counts
    drawing: Drawing
    chosen: Mapping[str, object]


def preview(build: Build, values: Mapping[str, object], theme: str) -> Solution:
    """Publish a Preview of a design, then solve it."""
    report_progress("building")
    fabric = fabric_of(build(values))
    report_progress("drawing")
    drawing = picture(fabric, palette=PALETTES[theme], legend=False, width_px=_PREVIEW_PX)
    publish(Preview(fabric.design.description, count(fabric), drawing, chosen_values(fabric)))
    return SolverSession().solve_fabric(fabric)


def thumbnails(names: Sequence[str], theme: str) -> None:
    """Publish each template's name with its drawing, less the text that would be too small."""
    for name in names:
        report_progress(name)
        try:
            fabric = expand(build_template(name))
        except InputError:  # The user's catalog folder may break one; opening it says how.
            continue
        drawing = picture(fabric, palette=PALETTES[theme], legend=False, width_px=_THUMBNAIL_PX)
        shapes = tuple(shape for shape in drawing.shapes if not isinstance(shape, Text))
        publish((name, replace(drawing, shapes=shapes)))
