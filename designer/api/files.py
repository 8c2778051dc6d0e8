"""Designs from files and templates, and back to files."""

from os import PathLike
from pathlib import Path

from designer.model.design import Design
from designer.model.errors import InputError
from designer.model.storage import write_design
from designer.topologies.registry import load_design as load

__all__ = ["DesignSource", "FilePath", "as_design", "load", "save"]

FilePath = str | PathLike[str]
DesignSource = Design | FilePath


def as_design(source: DesignSource) -> Design:
    """Return a design as it is, or load it from a file or a template."""
    if not isinstance(source, Design | str | PathLike):
        fix = "Give a Design, the path of a design file or the name of a template."
        raise InputError(f"a {type(source).__name__} is not a design.", fix)
    return source if isinstance(source, Design) else load(source)


def save(design: Design, path: FilePath) -> None:
    """Write a design with the catalog entries that it uses. A failure leaves the old file whole."""
    write_design(design, Path(path))
