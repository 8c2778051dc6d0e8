"""`check`: the gate for CI."""

from pathlib import Path
from typing import Annotated, Any

import typer

import designer
from designer.cli.console import JsonOption, note, progress, write
from designer.cli.terminal import print_result
from designer.model.defaults import DEFAULT_TOLERANCE_PERCENT


def _output(flag: str, what: str) -> Any:
    return typer.Option(flag, metavar="OUT", help=f"Write {what}.")


def command(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Design files or templates.")
    ],
    baseline: Annotated[
        str | None,
        typer.Option("--baseline", metavar="OLD", help="Fail if a metric is worse than here."),
    ] = None,
    tolerance: Annotated[
        float,
        typer.Option("--tolerance", metavar="PERCENT", help="How much worse a metric may be."),
    ] = DEFAULT_TOLERANCE_PERCENT,
    built: Annotated[
        list[Path] | None,
        typer.Option(
            "--built", metavar="SOURCE", help="A dump of the real machine, or a folder of them."
        ),
    ] = None,
    warnings_as_errors: Annotated[
        bool, typer.Option("--warnings-as-errors", help="Fail on warnings too.")
    ] = False,
    junit: Annotated[Path | None, _output("--junit", "JUnit XML")] = None,
    sarif: Annotated[Path | None, _output("--sarif", "SARIF")] = None,
    summary: Annotated[Path | None, _output("--summary", "Markdown for a pull request")] = None,
    github: Annotated[bool, typer.Option("--github", help="Print GitHub annotations too.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Check designs against the rules and their budgets. Exit 1 on an error, 2 on bad input."""
    with progress():
        result = designer.check(
            files,
            baseline=baseline,
            tolerance=tolerance,
            built=built or (),
            warnings_as_errors=warnings_as_errors,
            junit=junit,
            sarif=sarif,
            summary=summary,
            github=github,
        )
    print_result(result, as_json)
    if github:
        # The runner reads both streams, and standard output must stay one JSON object.
        (note if as_json else write)(result.annotations)
    if not result.passed:
        raise typer.Exit(2 if any(checked.error for checked in result.files) else 1)
