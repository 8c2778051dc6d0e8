"""`import`: makes a design of other tools' descriptions of a machine."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from designer.cli.console import JsonOption, print_json, progress, show
from designer.cli.new import parse_settings
from designer.drawing.stored_layout import with_stored_layout
from designer.fabric.expand import expand
from designer.formats.importing import design_of, summary_of
from designer.formats.options import ImportOptions, parse_options
from designer.formats.sources import Source, collector_paused, read_paths, read_source
from designer.model.files import MAX_FILE_BYTES
from designer.model.inputs import note_input
from designer.model.storage import write_design
from designer.solver.counts import count

_STANDARD_INPUT = Path("-")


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
    options = parse_options(parse_settings(settings or []))
    with progress(), collector_paused():
        readings, unread = read_paths([s for s in sources if s != _STANDARD_INPUT], options)
        if _STANDARD_INPUT in sources:
            note_input(Path("/dev/stdin"))
            piped = Source("standard input", sys.stdin.buffer.read(MAX_FILE_BYTES))
            readings += read_source(piped, options)
        design = with_stored_layout(design_of(readings, options, unread))
        counts = count(expand(design))
        write_design(design, output)
    if as_json:
        read = [{"file": reading.name, "format": reading.format} for reading in readings]
        assumed = [assumption.model_dump() for assumption in design.assumptions]
        print_json({"file": str(output), "sources": read, "counts": counts, "assumptions": assumed})
        return
    lines = (
        f"Assumed: {own.text}" + (f" (--set {own.option}=...)" if own.option else "")
        for own in design.assumptions
    )
    show(f"Wrote {output}: {summary_of(counts)}.", design.description, *lines)
