"""`new`: writes a design file from a template."""

from pathlib import Path
from typing import Annotated

import typer

from designer.cli.console import JsonOption, print_json, show
from designer.model.errors import InputError
from designer.model.storage import write_design
from designer.topologies.registry import build_template


def command(
    template: Annotated[
        str, typer.Argument(metavar="TEMPLATE", help="`catalog templates` lists them.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="OUT", help="The new file.")],
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Set a parameter of the template."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Write a design file from a template."""
    design = build_template(template, parse_settings(settings or []))
    write_design(design, output)
    notes = [assumption.text for assumption in design.assumptions]
    if as_json:
        about = {"name": design.name, "description": design.description, "assumptions": notes}
        print_json({"file": str(output), "template": design.template} | about)
    else:
        lines = [design.description, *(f"Assumed: {text}" for text in notes)]
        show(f"Wrote {output}: {design.name}", *filter(None, lines))


def parse_settings(settings: list[str]) -> dict[str, str]:
    """Return the values of `--set` options. The last of a repeated key wins."""
    values = {}
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f'"{setting}" has no value.', f"Write {setting}=VALUE.", "--set")
        values[key.strip().replace("-", "_")] = value
    return values
