"""`import`: makes a design of other tools' descriptions of a machine."""

from pathlib import Path
from typing import Annotated

import typer

import designer
from designer.cli.console import (
    JsonOption,
    progress,
)
from designer.cli.terminal import print_result
from designer.formats.options import ImportOptions


def command(
    sources: Annotated[
        list[Path],
        typer.Argument(metavar="SOURCE...", help="Dumps, cabling plans, folders of them, or -."),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="OUT", help="The new design.")],
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help=f"Settle an assumption. Keys: {', '.join(ImportOptions.model_fields)}.",
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Make a design of a real machine. The format is recognised from the content.

    Hosts: nvidia-smi topo -m or nvlink -s, lspci -tv, an NCCL or RCCL log or XML, hwloc XML,
    rocm-smi, amd-smi. Networks: ibnetdiscover, iblinkinfo, Slurm topology.conf or topology.yaml,
    containerlab, DOT, GraphML, a cabling plan in CSV or XLSX. Give both for a whole cluster.
    """
    with progress():
        imported = designer.import_design(sources, output=output, set=settings)
    print_result(imported, as_json)
