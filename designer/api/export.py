"""`export`: a design in another tool's format."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from designer.api.arguments import Settings
from designer.api.files import DesignSource, FilePath, as_design
from designer.api.result import Result
from designer.api.site import with_naming
from designer.fabric.expand import expand
from designer.formats import exporting
from designer.formats.writers.exported import Exported
from designer.formats.writers.graphs import build_multigraph
from designer.model.inputs import guarding_inputs
from designer.model.results import NOT_IN_JSON
from designer.model.units import counted
from designer.present import prose
from designer.present.document import Block
from designer.report.exports import save_export

if TYPE_CHECKING:
    import networkx


@dataclass(frozen=True, eq=False, repr=False)
class ExportedFile(Result):
    """A file's `text`, with a row for each thing that its format cannot express."""

    file: str | None
    format: str
    not_expressed: tuple[str, ...]
    text: str = field(metadata=NOT_IN_JSON)
    tables: dict[str, str] = field(default_factory=dict, metadata=NOT_IN_JSON)
    """As CSV, by name: the sheets or files of a format that has several."""

    @classmethod
    def _of(cls, exported: Exported, **values: object) -> "ExportedFile":
        """Leave `text` and `tables` until they are read: a command streams them to a file."""
        result = cls.__new__(cls)
        vars(result).update(values, _exported=exported)
        return result

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            if name == "text":
                return vars(self).setdefault(name, self._exported.whole().text)
            if name == "tables":
                tables = {own.name: own.to_csv() for own in self._exported.tables}
                return vars(self).setdefault(name, tables)
            return super().__getattribute__(name)

    @cached_property
    def _exported(self) -> Exported:
        return Exported(self.text, self.not_expressed)

    def _records(self) -> Iterable[object]:
        return ({"format": self.format, "not_expressed": loss} for loss in self.not_expressed)

    def _summary(self) -> str:
        return f"{counted(self._exported.lines, 'line')} for {self.format}"

    def _blocks(self) -> Iterable[Block]:
        yield prose.written(self.file, self._summary())

    def _notes(self) -> Iterable[str]:
        return (f"Not expressed: {loss}" for loss in self.not_expressed)


@guarding_inputs()
def export(
    design: DesignSource, to: str, *, output: FilePath | None = None, naming: Settings = None
) -> ExportedFile:
    """Return a design in the format `to`, such as "nccl", "slurm" or "netbox".

    `naming` has patterns that replace the design's own.
    """
    exported = exporting.prepare_export(with_naming(as_design(design), naming), str(to))
    is_whole = output is not None and save_export(exported, Path(output))
    losses = exported.losses if is_whole else (*exported.losses, exported.text_lacks)
    file = None if output is None else str(output)
    return ExportedFile._of(
        exported, file=file, format=to, not_expressed=tuple(filter(None, losses))
    )


def to_networkx(design: DesignSource) -> "networkx.MultiGraph":
    """Return a design as a graph of component ids, with one edge for each single link.

    Nodes have `kind`, `part` and `role`; edges have `type`, `tier`, `lanes` and `bandwidth_GBps`
    (one direction), and are keyed by the cable's id.
    """
    return build_multigraph(expand(as_design(design)))
