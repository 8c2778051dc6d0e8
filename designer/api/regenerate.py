"""`regenerate`: a generated design with other parameters, and with its edits."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from designer.api.arguments import Settings, as_settings
from designer.api.files import DesignSource, FilePath, as_design, save_if_asked
from designer.api.result import Result
from designer.model.design import Design, TemplateUse
from designer.model.inputs import guarding_inputs
from designer.model.results import NOT_IN_JSON
from designer.present import prose
from designer.present.document import Block, Paragraph
from designer.studies import regeneration
from designer.studies.regeneration import Dropped


@dataclass(frozen=True, eq=False, repr=False)
class RegeneratedDesign(Result):
    """A regenerated design, with a row for each edit that does not apply to it."""

    file: str | None
    template: TemplateUse | None
    name: str
    description: str
    assumptions: tuple[str, ...]
    dropped: tuple[Dropped, ...]
    design: Design = field(metadata=NOT_IN_JSON)

    def _records(self) -> Iterable[object]:
        return self.dropped

    def _summary(self) -> str:
        return f"{self.name}, {len(self.dropped):,} dropped"

    def _blocks(self) -> Iterable[Block]:
        yield prose.written(self.file, self.name)
        lines = [self.description, *(f"Assumed: {text}" for text in self.assumptions)]
        yield from map(Paragraph, filter(None, lines))
        for item in self.dropped:
            yield Paragraph(str(item), tone="warning")
        if not self.dropped:
            yield Paragraph("Nothing is dropped.")


@guarding_inputs()
def regenerate(
    design: DesignSource,
    /,
    *,
    output: FilePath | None = None,
    set: Settings = None,
    **parameters: object,
) -> RegeneratedDesign:
    """Change parameters of a generated design, keeping its edits. `dropped` lists any that go."""
    made = regeneration.regenerate(as_design(design), as_settings(set, parameters))
    return RegeneratedDesign(
        file=save_if_asked(made.design, output),
        template=made.design.template,
        name=made.design.name,
        description=made.design.description,
        assumptions=tuple(assumption.text for assumption in made.design.assumptions),
        dropped=made.dropped,
        design=made.design,
    )
