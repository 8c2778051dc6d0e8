"""Designs from files and templates, and back to files."""

from os import PathLike
from pathlib import Path
from typing import Protocol, runtime_checkable

from designer.model.design import Design
from designer.model.errors import InputError
from designer.model.storage import write_design
from designer.topologies.registry import load_design


@runtime_checkable
class HasDesign(Protocol):
    """The result of a command that makes a design."""

    @property
    def design(self) -> Design | None: ...


FilePath = str | PathLike[str]
DesignSource = Design | HasDesign | FilePath


def load(source: FilePath, /, **parameters: object) -> Design:
    """Return the design in a file, or else the template of that name with `parameters` set.

    A template's `node` may be a Design.
    """
    return load_design(source, **parameters)


def as_design(source: DesignSource) -> Design:
    """Return a design as it is, or from a result, a file or a template."""
    given = source.design if isinstance(source, HasDesign) else source
    if not isinstance(given, Design | str | PathLike):
        fix = "Give a Design, the path of a design file or the name of a template."
        raise InputError(f"this {type(source).__name__} is not a design.", fix)
    return given if isinstance(given, Design) else load(given)


def file_name(source: object) -> str:
    """Return the path or name that an argument is given by, if it is."""
    return str(source) if isinstance(source, str | PathLike) else ""


def save(design: DesignSource, path: FilePath) -> None:
    """Write a design with the catalog entries that it uses. A failure leaves the old file whole."""
    write_design(as_design(design), Path(path))


def save_if_asked(design: Design, output: FilePath | None) -> str | None:
    """Write a design if there is an output, and return that as a result's `file`."""
    if output is None:
        return None
    save(design, output)
    return str(output)
