"""The export formats."""

from designer.fabric.expand import expand
from designer.formats.writers import (
    astra_sim,
    cable_schedule,
    drawings,
    field_schedule,
    graphml,
    graphs,
    infragraph,
    nccl_xml,
    netbox,
    point_to_point,
    simai,
    slurm,
)
from designer.formats.writers.exported import Exported, Writer
from designer.model.design import Design
from designer.model.errors import InputError, suggest
from designer.model.registry import Registry

_BUILT_IN = (
    Writer("nccl", "NCCL topology XML", ".xml", nccl_xml.write),
    Writer("slurm", "Slurm topology.conf", ".conf", slurm.write),
    Writer("slurm-tree", "Slurm topology.conf, as a tree", ".conf", slurm.write_tree),
    Writer("slurm-block", "Slurm topology.conf, as blocks", ".conf", slurm.write_block),
    Writer("slurm-yaml", "Slurm topology.yaml", ".yaml", slurm.write_yaml),
    Writer("astra-sim", "ASTRA-sim network", ".yml", astra_sim.write),
    Writer("simai", "SimAI topology", ".txt", simai.write),
    Writer("infragraph", "InfraGraph JSON", ".json", infragraph.write),
    Writer("graphml", "GraphML", ".graphml", graphml.write),
    Writer("dot", "Graphviz DOT", ".dot", graphs.write_dot),
    Writer("drawio", "draw.io diagrams", ".drawio", drawings.write_drawio),
    Writer("svg", "Fabric diagram, SVG", ".svg", drawings.write_svg),
    Writer("csv", "Cable schedule CSV", ".csv", cable_schedule.write),
    Writer("field", "Installer's schedule", ".xlsx", field_schedule.write),
    Writer("p2p", "NVIDIA point-to-point sheet", ".xlsx", point_to_point.write),
    Writer("p2p-1.6", "NVIDIA point-to-point sheet, to 1.6", ".xlsx", point_to_point.write_old),
    Writer("netbox", "NetBox import files", "", netbox.write),
)
WRITERS = Registry("writers", Writer, lambda: _BUILT_IN)
_OTHER_NAMES = {
    "rccl": "nccl",
    "cables": "csv",
    "astrasim": "astra-sim",
    "graphviz": "dot",
    "draw.io": "drawio",
}


def export(design: Design, format_name: str) -> Exported:
    """Return a design in another tool's format, with what that format cannot express."""
    return prepare_export(design, format_name).whole()


def prepare_export(design: Design, format_name: str) -> Exported:
    """As `export`, but a long text is made only as it is read, through `pieces`."""
    names = _OTHER_NAMES | {name.lower(): name for name in WRITERS}
    name = names.get(format_name.lower(), format_name)
    if name not in WRITERS:
        raise InputError(f'there is no format "{format_name}".', suggest(format_name, WRITERS))
    fabric = expand(design)
    with WRITERS.blaming(name, expected=(InputError,)):
        exported = WRITERS[name].write(fabric)
        if not isinstance(exported, Exported):
            raise TypeError("it returned no Exported")
    return exported
