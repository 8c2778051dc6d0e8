"""The sentences that every form of a check's outcome shares."""

from collections import Counter
from contextlib import suppress
from pathlib import Path

from designer.model.finding import Finding
from designer.model.units import counted
from designer.studies.gate import Checked

BAD_INPUT = "bad-input"


def finding_text(finding: Finding) -> str:
    """Return a finding's cause, then its fix or the reason that it is waived."""
    return f"{finding.message} " + (
        f"Waived: {finding.waived}" if finding.waived else f"Fix: {finding.fix}"
    )


def outcome_text(checked: Checked) -> str:
    """Return `passed`, `FAILED, 2 errors, 1 warning` or `unreadable`."""
    if checked.error is not None:
        return "unreadable"
    tally = Counter("waived finding" if f.waived else f.severity for f in checked.findings)
    counts = [counted(number, noun) for noun, number in tally.items() if noun != "info"]
    return ", ".join(["passed" if checked.passed else "FAILED", *counts])


def repository_path(file: str) -> Path:
    """Return a path from the working folder where it is inside it, as code hosts want it."""
    with suppress(ValueError):
        return Path(file).absolute().relative_to(Path.cwd())
    return Path(file)
