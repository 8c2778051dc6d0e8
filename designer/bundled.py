"""Where the files that ship with the program are."""

from functools import cache
from pathlib import Path
from typing import Any

# Marks a function that loads what is installed and never changes, such as a shipped resource, or
# that makes one of the window's singletons. Every other cache has an owner, and goes with it.
load_once = cache


def resource_root() -> Path:
    """Return the resources folder: inside the package when installed, beside it in a checkout."""
    packed = Path(__file__).parent / "resources"
    return packed if packed.is_dir() else Path(__file__).parents[1] / "resources"


@load_once
def read_toml(name: str) -> dict[str, Any]:
    """Return a table of facts from the resources folder."""
    import tomllib

    return tomllib.loads((resource_root() / name).read_text(encoding="utf-8"))


def manual_root() -> Path:
    """Return the folder that holds the manual's Markdown pages."""
    packed = resource_root() / "docs"
    return packed if packed.is_dir() else Path(__file__).parents[1] / "docs"
