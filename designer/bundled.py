"""Where the files that ship with the program are."""

from pathlib import Path


def resource_root() -> Path:
    """Return the resources folder: inside the package when installed, beside it in a checkout."""
    packed = Path(__file__).parent / "resources"
    return packed if packed.is_dir() else Path(__file__).parents[1] / "resources"


def manual_root() -> Path:
    """Return the folder that holds the manual's Markdown pages."""
    packed = resource_root() / "docs"
    return packed if packed.is_dir() else Path(__file__).parents[1] / "docs"
