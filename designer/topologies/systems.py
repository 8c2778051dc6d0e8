"""The templates that ship as design files."""

import json
from functools import partial

from designer.bundled import resource_root
from designer.model.storage import design_from_data
from designer.topologies.parameters import Category, Template

SYSTEMS: dict[str, Category] = {
    "dgx-h100": "Server",
    "dgx-h200": "Server",
    "dgx-b200": "Server",
    "dgx-b300": "Server",
    "dgx-a100": "Server",
    "hgx-a100-4": "Server",
    "hgx-h800": "Server",
    "gh200-quad": "Server",
    "dgx-2": "Server",
    "dgx-1-v100": "Server",
    "dgx-1-p100": "Server",
    "mi300x": "Server",
    "mi355x": "Server",
    "frontier-node": "Server",
    "gaudi3": "Server",
    "gb200-nvl72": "Rack",
    "gb300-nvl72": "Rack",
    "rubin-nvl72": "Rack",
    "h100-nvl256": "Cluster",
    "cxl-pool": "Example",
    "optical-nvlink": "Example",
    "stacked-dies": "Example",
}


def system_template(name: str) -> Template:
    """Describe a shipped design by its own name and description."""
    data = json.loads((resource_root() / "templates" / f"{name}.json").read_bytes())
    build = partial(design_from_data, data)
    return Template(name, data["name"], data["description"], SYSTEMS[name], build)
