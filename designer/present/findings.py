"""Budgets, findings and the outcome of a check."""

from collections import Counter
from collections.abc import Iterator, Sequence

from designer.metrics.budgets import Status, Verdict
from designer.model.finding import Finding
from designer.model.quantities import Cell, Tone
from designer.model.units import counted
from designer.present.document import Block, Paragraph, Table
from designer.studies.gate import Checked

SEVERITY_TONES: dict[str, Tone] = {"error": "error", "warning": "warning", "info": "plain"}

STANDINGS: dict[Status, Cell] = {
    "met": Cell("Met", tone="good"),
    "broken": Cell("Broken", tone="error"),
    "unproved": Cell("Unproved", tone="error"),
    "skipped": Cell("Not judged", tone="muted"),
}


def is_waived(verdict: Verdict, findings: Sequence[Finding]) -> bool:
    """Say whether a budget is missed, and a waiver excuses it."""
    return any(own.path == verdict.path and own.waived is not None for own in findings)


def standing_cell(verdict: Verdict, findings: Sequence[Finding]) -> Cell:
    """Say in a word how a metric stands against its budget."""
    cell = STANDINGS[verdict.status]
    return Cell(f"{cell}, but waived", tone="warning") if is_waived(verdict, findings) else cell


def budget_table(
    verdicts: Sequence[Verdict], findings: Sequence[Finding], title: str = ""
) -> Table:
    rows = [(v.title, v.limit_cell, v.value_cell, standing_cell(v, findings)) for v in verdicts]
    return Table(title, ("Budget", "Limit", "Value", "Verdict"), rows)


def grade_of(finding: Finding) -> str:
    return "waived" if finding.waived else finding.severity


def advice_text(finding: Finding) -> str:
    return f"Waived: {finding.waived}" if finding.waived else f"Fix: {finding.fix}"


def finding_text(finding: Finding) -> str:
    """Return a finding's cause, then its fix or the reason that it is waived."""
    return f"{finding.message} {advice_text(finding)}"


def finding_blocks(finding: Finding, place: str = "") -> Iterator[Block]:
    """Yield a finding as a compiler would print it, then its fix."""
    grade = grade_of(finding)
    tone = SEVERITY_TONES.get(grade, "muted")
    yield Paragraph(f"{place}{grade} [{finding.rule}] {finding.message}", tone=tone)
    yield Paragraph(f"    {advice_text(finding)}", is_note=True)


def verdict_text(findings: Sequence[Finding]) -> str:
    """Return `Passes check`, or `Fails check: 2 errors, 1 note`."""
    verdict = "Fails check" if any(finding.fails for finding in findings) else "Passes check"
    nouns = Counter("waiver" if f.waived else f.severity.replace("info", "note") for f in findings)
    tally = ", ".join(counted(count, noun) for noun, count in nouns.items())
    return f"{verdict}: {tally}" if tally else verdict


def outcome_text(checked: Checked) -> str:
    """Return `passed`, `FAILED, 2 errors, 1 warning` or `unreadable`."""
    if checked.error is not None:
        return "unreadable"
    tally = Counter("waived finding" if f.waived else f.severity for f in checked.findings)
    counts = [counted(number, noun) for noun, number in tally.items() if noun != "info"]
    return ", ".join(["passed" if checked.passed else "FAILED", *counts])


def checked_blocks(checked: Checked) -> Iterator[Block]:
    if checked.error is not None:
        return
    for finding in checked.findings:
        line = f":{finding.line}" if finding.line > 1 else ""
        yield from finding_blocks(finding, f"{checked.file}{line}: ")
    if checked.budgets:
        yield budget_table(checked.budgets, checked.findings)
    tone: Tone = "good" if checked.passed else "error"
    yield Paragraph(f"{checked.file}: {outcome_text(checked)}", tone=tone)
