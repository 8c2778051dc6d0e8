"""`workload`: how fast a model trains or serves on a design."""

from pathlib import Path
from typing import Annotated, Any

import typer

import designer
from designer.cli import console
from designer.cli.text_tables import fitted
from designer.fabric.fabric import Fabric
from designer.formats.workload_file import find_workload_data, workload_from_data
from designer.model.edits import Edit, Put, apply_edit
from designer.model.errors import InputError
from designer.model.results import to_json_data
from designer.model.text_table import TextTable
from designer.model.workload import Inference, Training, Workload
from designer.solver.limits import expand_to_solve
from designer.solver.workloads import estimate_workload
from designer.solver.workloads.result import Estimate
from designer.studies.workloads import tables
from designer.studies.workloads.gpu_choice import choose_gpus
from designer.studies.workloads.layout_search import search_layouts
from designer.studies.workloads.scaling import scaling_curve
from designer.studies.workloads.serving_search import search_serving

# A study's key in the JSON, its result, and the result as a table.
_Study = tuple[str, object, TextTable]


def command(
    file: console.DesignArgument,
    workload: Annotated[
        str,
        typer.Argument(
            metavar="WORKLOAD",
            help="A workload file, a Hugging Face config.json, a saved workload or a preset.",
        ),
    ],
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a key, such as tp=8."),
    ] = None,
    per_node: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Use the first N GPUs of each island.")
    ] = None,
    search: Annotated[
        bool, typer.Option("--search", help="Find the best layout, or way to serve, and use it.")
    ] = False,
    scaling: Annotated[
        bool, typer.Option("--scaling", help="Show training efficiency as GPUs are added.")
    ] = False,
    place: Annotated[
        bool, typer.Option("--place", help="Choose the best GPUs; show what careless ones cost.")
    ] = False,
    busy: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="GPUs, blocks or hosts that are in use. Sets --place."),
    ] = None,
    partition: Annotated[
        list[str] | None,
        typer.Option(metavar="IDS", help="Ids, with spaces, that a job stays in. Sets --place."),
    ] = None,
    save: Annotated[
        str | None, typer.Option(metavar="NAME", help="Keep the workload in FILE by this name.")
    ] = None,
    as_json: console.JsonOption = False,
) -> None:
    """Estimate a training or inference job: its speed, memory, energy and cost."""
    design = designer.load(file)
    if save is not None and not Path(file).is_file():
        raise InputError(
            "a template cannot keep a workload.", "Make a file of it with `new`.", file=file
        )
    try:
        fabric = expand_to_solve(design)
    except InputError as error:
        raise error.in_file(file) from None
    data = find_workload_data(design, workload) | ({"per_node": per_node} if per_node else {})
    studies: list[_Study] = []
    try:
        with console.progress():
            job = workload_from_data(_with_settings(data, settings or []))
            if search:
                job = _searched(fabric, job, studies)
            estimate = estimate_workload(fabric, job)
            if scaling:
                studies.append(_scaling(fabric, job))
            if place or busy or partition:
                choice = choose_gpus(
                    fabric, job, busy or (), [ids.split() for ids in partition or ()]
                )
                studies.append(("placement", choice, tables.gpu_sets(choice)))
    except InputError as error:
        raise error.in_file(workload) from None
    if save is not None:
        designer.save(
            apply_edit(design, Edit("Save workload", (Put(("workloads", save), job),))), file
        )
        console.note(f'Saved as "{save}" in {file}.')
    (_print_json if as_json else _show)(job, estimate, studies)


def _with_settings(data: dict[str, Any], settings: list[str]) -> dict[str, Any]:
    for setting in settings:
        path, equals, text = setting.partition("=")
        if not equals:
            raise InputError(f'"--set {setting}" has no value.', "Write it as KEY=VALUE.")
        key, _, inner = path.strip().partition(".")
        if not inner:
            data = data | {key: text}
        else:
            section = data.get(key)
            kept = section if isinstance(section, dict) else {}
            data = data | {key: kept | {inner: text}}
    return data


def _searched(fabric: Fabric, job: Workload, studies: list[_Study]) -> Workload:
    """Add the search to `studies`, and return the job with the best settings, if any fit."""
    if isinstance(job, Training):
        found = search_layouts(fabric, job)
        studies.append(("search", found, tables.layouts(found)))
        return job.model_copy(update=found.layouts[0].settings) if found.layouts else job
    if isinstance(job, Inference):
        options = search_serving(fabric, job)
        studies.append(("search", options, tables.serving(options)))
        return job.model_copy(update=options.best.settings) if options.best else job
    raise InputError("a list of collectives has no layout to search.", "Leave out --search.")


def _scaling(fabric: Fabric, job: Workload) -> _Study:
    if not isinstance(job, Training):
        raise InputError("only a training job has a scaling curve.", "Leave out --scaling.")
    points = scaling_curve(fabric, job)
    return "scaling", points, tables.scaling(points)


def _print_json(job: Workload, estimate: Estimate, studies: list[_Study]) -> None:
    broken = [key for key, _, _ in job.budgets.broken_by(estimate)]
    results = {key: result for key, result, _ in studies}
    console.print_json(to_json_data(estimate) | {"broken_budgets": broken} | results)


def _show(job: Workload, estimate: Estimate, studies: list[_Study]) -> None:
    console.show(console.styled(tables.title_of(estimate), "bold"))
    for table in (*tables.estimate_tables(estimate), *(table for _, _, table in studies)):
        if table.title:
            console.show("", console.styled(table.title, "bold"))
        if table.rows:
            console.show(*fitted(table))
    broken = tables.broken_budgets(job.budgets, estimate)
    console.show("", *(console.styled(line, "red") for line in broken), *estimate.explanation)
