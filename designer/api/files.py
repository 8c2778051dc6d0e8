"""Designs from files and templates, and back to files."""

from os import PathLike
from pathlib import Path

from designer.model.design import Design
from designer.model.storage import write_design
from designer.topologies.registry import load_design as load

__all__ = ["DesignSource", "as_design", "load", "save"]

DesignSource = Design | str | PathLike[str]


def as_design(source: DesignSource) -> Design:
    """Return a design as it is, or load it from a file or a template."""
    return source if isinstance(source, Design) else load(source)


def save(design: Design, path: str | PathLike[str]) -> None:
    """Write a design with the catalog entries that it uses. A failure leaves the old file whole."""
    write_design(design, Path(path))
