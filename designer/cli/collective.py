"""`collective`: projected times by size, in a table like that of nccl-tests."""

import re
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
import typer

import designer
from designer.cli import console
from designer.fabric.arrays import Ints
from designer.fabric.fabric import Fabric
from designer.model.errors import InputError
from designer.model.units import (
    MISSING,
    counted,
    number_text,
    parse_size_bytes,
    size_text,
    time_text,
)
from designer.session import with_failures
from designer.solver.collectives import (
    ALGORITHMS,
    COLLECTIVES,
    MATRIX_GPUS,
    CollectiveEstimate,
    CollectivePlan,
    CopyMatrix,
    choose_ranks,
    copy_matrix,
    plan_collective,
    project_together,
    size_ladder,
)
from designer.solver.collectives.kinds import known_name
from designer.solver.limits import expand_to_solve

_COPY = "copy"
_BUSIEST_SHOWN = 5
_RUN = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9})(?:/([1-9][0-9]{0,8}))?)?")
_RANKS_HELP = "ranks such as 0-7, 0,8,16 or 0-63/8 (every eighth)"


def command(
    file: console.DesignArgument,
    kind: Annotated[
        str, typer.Argument(metavar="KIND", help=f"{', '.join(COLLECTIVES)}; or {_COPY}.")
    ],
    size: Annotated[
        list[str] | None, typer.Option(help="Such as 1GiB; repeat it. Else 1 KiB to 16 GiB.")
    ] = None,
    gpus: Annotated[int | None, typer.Option(help="Take the first N GPUs.")] = None,
    per_node: Annotated[int | None, typer.Option(help="Take the first N of each node.")] = None,
    algorithm: Annotated[str | None, typer.Option(help=f"Force {', '.join(ALGORITHMS)}.")] = None,
    protocol: Annotated[str | None, typer.Option(help="Force ll, ll128 or simple.")] = None,
    ranks: Annotated[
        list[str] | None, typer.Option(help=f"A group: {_RANKS_HELP}. Several run together.")
    ] = None,
    beside: Annotated[
        list[str] | None,
        typer.Option(metavar="KIND:SIZE:RANKS", help="Another job that runs at the same time."),
    ] = None,
    fail: Annotated[list[str] | None, typer.Option(metavar="ID", help="Fail this first.")] = None,
    links: Annotated[bool, typer.Option("--links", help="List the load on every link.")] = False,
    json: console.JsonOption = False,
) -> None:
    """Project a collective's time at each size. KIND `copy` gives the GPU-to-GPU matrix."""
    sizes = [parse_size_bytes(text) for text in size] if size else list(size_ladder())
    if ranks and (gpus is not None or per_node is not None):
        raise InputError("--ranks chooses the GPUs by itself.", "Leave out --gpus and --per-node.")
    is_free = not algorithm or algorithm.casefold() == "auto"
    forced = None if is_free else known_name(str(algorithm), ALGORITHMS, "algorithm")
    with console.progress():
        fabric = expand_to_solve(with_failures(designer.load(file), fail or ()))
        groups = [_parse_ranks(text) for text in ranks or ()]
        groups = groups or [choose_ranks(fabric, gpus, per_node)]
        if kind.casefold() == _COPY:
            _report_copies(fabric, np.unique(np.concatenate(groups)), json)
            return
        if (most := max(map(len, groups))) < 2:
            _report_nothing(kind, sizes, most, json)
            return
        plan = plan_collective(fabric, kind, groups, forced, protocol)
        others = [_parse_job(fabric, text) for text in beside or ()]
        results = [
            project_together([(plan, each), *others])[0] if others else plan.project(each)
            for each in sizes
        ]
    loads = _link_rows(plan, max(sizes), None if links else _BUSIEST_SHOWN)
    if json:
        console.print_json({"collectives": results} | ({"links": loads} if links else {}))
    else:
        _show(results, loads)


def _parse_ranks(text: str) -> Ints:
    runs = []
    for piece in text.replace(" ", "").split(","):
        match = _RUN.fullmatch(piece)
        if match is None or not 0 <= int(match[2] or match[1]) - int(match[1]) < 2**21:
            raise InputError(f'"{text}" is not a list of ranks.', f"Write {_RANKS_HELP}.")
        runs.append(np.arange(int(match[1]), int(match[2] or match[1]) + 1, int(match[3] or 1)))
    return np.concatenate(runs)


def _parse_job(fabric: Fabric, text: str) -> tuple[CollectivePlan, int]:
    if text.count(":") != 2:
        raise InputError(f'"{text}" is not a job.', "Write it as all_to_all:1GiB:8-15.")
    kind, size, ranks = text.split(":")
    return plan_collective(fabric, kind, _parse_ranks(ranks)), parse_size_bytes(size)


def _link_rows(plan: CollectivePlan, size_bytes: int, most: int | None) -> list[dict[str, Any]]:
    load, carried = plan.link_load(size_bytes), plan.link_bytes(size_bytes)
    busiest = np.argsort(-load.round(9), kind="stable")[: np.count_nonzero(load)][:most]
    return [
        {
            "link": plan.context.fabric.link_id(link),
            "load": load[link],
            "forward_bytes": carried[link, 0],
            "back_bytes": carried[link, 1],
        }
        for link in busiest.tolist()
    ]


def _report_nothing(kind: str, sizes: Sequence[int], ranks: int, json: bool) -> None:
    name, cause = (
        known_name(kind, COLLECTIVES, "collective"),
        "A collective needs two GPUs or more.",
    )
    if json:
        missing = [CollectiveEstimate(name, size, ranks, explanation=(cause,)) for size in sizes]
        console.print_json({"collectives": missing})
    else:
        console.show(cause)


def _fixed(value: float | None) -> str:
    return MISSING if value is None else f"{value:.2f}"


def _show(results: Sequence[CollectiveEstimate], loads: Sequence[dict[str, Any]]) -> None:
    headings = (
        *("size (B)", "time (us)", "algbw (GB/s)", "busbw (GB/s)", "low (us)", "high (us)"),
        *("floor (us)", "algorithm", "protocol", "limit"),
    )
    rows = [
        (
            str(r.size_bytes),
            *map(_fixed, (r.time_us, r.algbw_GBps, r.busbw_GBps, r.low_us, r.high_us, r.bound_us)),
            *(text or MISSING for text in (r.algorithm, r.protocol, r.limit)),
        )
        for r in results
    ]
    largest = max(results, key=lambda result: result.size_bytes)
    title = f"{largest.collective} on {counted(largest.ranks, 'rank')} (estimated)"
    console.show(title, "", console.table(headings, rows, right=range(7)), "")
    console.show(f"At {size_text(largest.size_bytes)}:", *largest.explanation)
    if largest.runners_up:
        choices = (f"{c.algorithm} {c.protocol} {time_text(c.time_us)}" for c in largest.runners_up)
        console.show(f"Runners-up: {', '.join(choices)}.")
    if loads:
        cells = [
            (
                row["link"],
                f"{row['load']:.0%}",
                *map(size_text, (row["forward_bytes"], row["back_bytes"])),
            )
            for row in loads
        ]
        console.show("", console.table(("link", "busy", "forward", "back"), cells, right=(1, 2, 3)))


def _report_copies(fabric: Fabric, ranks: Ints, json: bool) -> None:
    if len(ranks) > MATRIX_GPUS:
        console.note(f"Showing the first {MATRIX_GPUS} GPUs; choose others with --ranks.")
    matrix = copy_matrix(fabric, ranks[:MATRIX_GPUS])
    if json:
        console.print_json({"copies": matrix})
    else:
        _show_copies(matrix, ranks[:MATRIX_GPUS].tolist())


def _show_copies(matrix: CopyMatrix, ranks: list[int]) -> None:
    rows = [
        (
            f"{rank} {gpu}",
            number_text(float(host)),
            *(
                f"{path} {rate:.0f}" if rate > 0 else path or MISSING
                for path, rate in zip(paths, rates, strict=True)
            ),
        )
        for rank, gpu, host, paths, rates in zip(
            ranks, matrix.gpus, matrix.host_GBps, matrix.path_class, matrix.GBps, strict=True
        )
    ]
    grid = console.table(("GPU", "host", *map(str, ranks)), rows, right=range(1, len(ranks) + 2))
    console.show("Path and copy rate in GB/s, one way (estimated)", "", grid, *matrix.explanation)
