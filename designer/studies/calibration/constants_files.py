"""How fitted constants go into the built-in files."""

from pathlib import Path

from designer.bundled import resource_root
from designer.model.files import write_atomically


def rounded(value: float) -> float:
    """Keep the digits that the runs can settle, so that a fit moves few lines."""
    return float(f"{value:.4g}")


def write_resource(shipped: Path, resources: Path, text: str) -> None:
    """Write a built-in file's new text to its place under another folder of resources."""
    path = resources / shipped.relative_to(resource_root())
    path.parent.mkdir(exist_ok=True)
    write_atomically(path, text)
