"""`new`: a design from a template."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from designer.api.arguments import Settings, as_settings
from designer.api.files import FilePath, save_if_asked
from designer.api.result import Result
from designer.model.design import Design, TemplateUse
from designer.model.inputs import guarding_inputs
from designer.model.results import NOT_IN_JSON
from designer.present import prose
from designer.present.document import Block, Paragraph
from designer.topologies.registry import build_template


@dataclass(frozen=True, eq=False, repr=False)
class NewDesign(Result):
    """A template's design, with one row that describes it."""

    file: str | None
    template: TemplateUse | None
    name: str
    description: str
    assumptions: tuple[str, ...]
    design: Design = field(metadata=NOT_IN_JSON)

    def _records(self) -> Iterable[object]:
        return [self]

    def _summary(self) -> str:
        return self.name

    def _blocks(self) -> Iterable[Block]:
        yield prose.written(self.file, self.name)
        lines = [self.description, *(f"Assumed: {text}" for text in self.assumptions)]
        yield from map(Paragraph, filter(None, lines))


@guarding_inputs()
def new(
    template: str, /, *, output: FilePath | None = None, set: Settings = None, **parameters: object
) -> NewDesign:
    """Make a design from a template. Its `node`, if it takes one, may be a Design."""
    design = build_template(str(template), as_settings(set, parameters))
    return NewDesign(
        file=save_if_asked(design, output),
        template=design.template,
        name=design.name,
        description=design.description,
        assumptions=tuple(assumption.text for assumption in design.assumptions),
        design=design,
    )
