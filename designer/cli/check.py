"""`check`: the gate for CI."""

import math
from pathlib import Path
from typing import Annotated, Any

import typer

import designer
from designer.cli.console import JsonOption, note, print_json, progress, show, styled, write
from designer.cli.findings import budget_table, finding_lines
from designer.model.errors import InputError
from designer.model.files import check_outputs, write_atomically
from designer.model.inputs import note_input
from designer.model.results import to_json_data
from designer.report.ci.github import annotations
from designer.report.ci.junit import junit_xml
from designer.report.ci.sarif import sarif_json
from designer.report.ci.summary import summary_markdown
from designer.report.ci.wording import outcome_text
from designer.studies.gate import DEFAULT_TOLERANCE_PERCENT, Checked, Gate, check_file


def _output(flag: str, what: str) -> Any:
    return typer.Option(flag, metavar="OUT", help=f"Write {what}.")


def command(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Design files or templates.")
    ],
    baseline: Annotated[
        str | None,
        typer.Option("--baseline", metavar="OLD", help="Fail if a figure is worse than here."),
    ] = None,
    tolerance: Annotated[
        float,
        typer.Option("--tolerance", metavar="PERCENT", help="How much worse a figure may be."),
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
    if not 0 <= tolerance < math.inf:
        raise InputError(
            f"{tolerance} is no tolerance.", "Give a percentage of 0 or more.", "--tolerance"
        )
    with progress():
        old = designer.solve(designer.load(baseline)) if baseline is not None else None
        gate = Gate(old, tolerance, built or (), warnings_as_errors)
        results = [check_file(file, gate) for file in files]
    # A design that does not open is never set against the dumps, which are inputs all the same.
    for source in built or ():
        for dump in (source, *source.rglob("*")):
            note_input(dump)
    check_outputs(junit, sarif, summary)
    for checked in results:
        if checked.error is not None:
            note(str(checked.error))
        elif not as_json:
            _show(checked)
    if as_json:
        print_json(_json(results))
    if github:
        # The runner reads both streams, and standard output must stay one JSON object.
        (note if as_json else write)(annotations(results))
    for path, writer in ((junit, junit_xml), (sarif, sarif_json), (summary, summary_markdown)):
        if path is not None:
            write_atomically(path, writer(results))
    if not all(checked.passed for checked in results):
        raise typer.Exit(2 if any(checked.error for checked in results) else 1)


def _show(checked: Checked) -> None:
    lines = [
        text
        for finding, line in checked.located
        for text in finding_lines(
            finding, f"{checked.file}:{line}: " if line > 1 else f"{checked.file}: "
        )
    ]
    if checked.budgets:
        lines.append(budget_table(checked.budgets))
    verdict = styled(outcome_text(checked), "bold green" if checked.passed else "bold red")
    show(*lines, styled(f"{checked.file}: ") + verdict)


def _json(results: list[Checked]) -> dict[str, Any]:
    files = list(map(_file_json, results))
    findings = [finding for file in files for finding in file["findings"]]
    return {"passed": all(file["passed"] for file in files), "findings": findings, "files": files}


def _file_json(checked: Checked) -> dict[str, Any]:
    error = checked.error
    return {
        "file": checked.file,
        "passed": checked.passed,
        "error": error and {key: getattr(error, key) for key in ("file", "place", "cause", "fix")},
        "findings": [
            to_json_data(f) | {"file": checked.file, "line": n} for f, n in checked.located
        ],
        "budgets": checked.budgets,
        "changes": checked.changes,
    }
