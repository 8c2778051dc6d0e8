"""The export formats."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from designer.fabric.expand import expand
from designer.fabric.fabric import Fabric
from designer.formats.writers import (
    astra_sim,
    cable_schedule,
    graphs,
    infragraph,
    nccl_xml,
    simai,
    slurm,
)
from designer.formats.writers.exported import Exported
from designer.model.design import Design
from designer.model.errors import InputError, suggest
from designer.model.files import write_atomically


@dataclass(frozen=True)
class Writer:
    """An export format."""

    title: str
    suffix: str
    write: Callable[[Fabric], Exported]


WRITERS = {
    "nccl": Writer("NCCL topology XML", ".xml", nccl_xml.write),
    "slurm": Writer("Slurm topology.conf", ".conf", slurm.write),
    "slurm-tree": Writer("Slurm topology.conf, as a tree", ".conf", slurm.write_tree),
    "slurm-block": Writer("Slurm topology.conf, as blocks", ".conf", slurm.write_block),
    "slurm-yaml": Writer("Slurm topology.yaml", ".yaml", slurm.write_yaml),
    "astra-sim": Writer("ASTRA-sim network", ".yml", astra_sim.write),
    "simai": Writer("SimAI topology", ".txt", simai.write),
    "infragraph": Writer("InfraGraph JSON", ".json", infragraph.write),
    "graphml": Writer("GraphML", ".graphml", graphs.write_graphml),
    "dot": Writer("Graphviz DOT", ".dot", graphs.write_dot),
    "csv": Writer("Cable schedule CSV", ".csv", cable_schedule.write),
}
_OTHER_NAMES = {"rccl": "nccl", "cables": "csv", "astrasim": "astra-sim", "graphviz": "dot"}


def export(design: Design, format_name: str) -> Exported:
    """Return a design in another tool's format, with what that format cannot express."""
    name = _OTHER_NAMES.get(format_name.lower(), format_name.lower())
    if name not in WRITERS:
        raise InputError(f'there is no format "{format_name}".', suggest(format_name, WRITERS))
    return WRITERS[name].write(expand(design))


def export_to(design: Design, format_name: str, path: Path) -> tuple[str, ...]:
    """Write an export to a file, and return what the format cannot express."""
    exported = export(design, format_name)
    write_atomically(path, exported.text)
    return exported.losses
