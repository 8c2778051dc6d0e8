"""The list of the systems that ship, and those of them that are plain design files."""

import json
from functools import partial
from pathlib import Path

from designer.bundled import load_once, resource_root
from designer.model.base import Record
from designer.model.storage import design_from_data
from designer.topologies.parameters import Category, Template


class SystemEntry(Record):
    """One line of resources/systems.json."""

    vendor: str = ""
    category: Category
    is_sold: bool = True
    is_networked: bool = False


@load_once
def listings() -> dict[str, SystemEntry]:
    """Return every shipped system by name."""
    listed = json.loads((resource_root() / "systems.json").read_bytes())
    return {name: SystemEntry.model_validate(keys) for name, keys in listed.items()}


def system_title(name: str) -> str:
    """Return the title of the shipped system that a block is named after; else the name."""
    if name not in listings():
        return name
    paths = (resource_root() / folder / f"{name}.json" for folder in ("templates", "recipes"))
    data = json.loads(next(filter(Path.is_file, paths)).read_bytes())
    title: str = data.get("node", {}).get("name", data["name"])
    return name if "×" in title else title  # It will follow a count.


def drawn_system(name: str) -> Template | None:
    """Return the template of a shipped system that needs no generator, or else None."""
    path = resource_root() / "templates" / f"{name}.json"
    if name not in listings() or not path.is_file():
        return None
    data = json.loads(path.read_bytes())
    build = partial(design_from_data, data)
    return Template(name, data["name"], data["description"], listings()[name].category, build)
