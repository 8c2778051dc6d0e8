"""Budgets, findings and the outcome of a check."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from designer.metrics.budgets import Status, Verdict
from designer.model.finding import Finding, NotChecked, unwaived
from designer.model.quantities import LEVELS, Cell, Tone, mark_estimate
from designer.model.units import counted, number_text
from designer.present.document import Block, Paragraph, Table
from designer.solver.solution import Solution

if TYPE_CHECKING:
    from designer.studies.gate import Checked

SEVERITY_TONES: dict[str, Tone] = {"error": "error", "warning": "warning", "info": "plain"}

STANDINGS: dict[Status, Cell] = {
    "met": Cell("Met", tone="good"),
    "broken": Cell("Broken", tone="error"),
    "unproved": Cell("Unproved", tone="error"),
    "skipped": Cell("Not judged", tone="muted"),
}
_NO_HEADROOM = 1e-6


def is_waived(verdict: Verdict, findings: Sequence[Finding]) -> bool:
    """Say whether a budget is missed, and a waiver excuses it."""
    return any(own.path == verdict.path and own.waived is not None for own in findings)


def standing_cell(verdict: Verdict, findings: Sequence[Finding]) -> Cell:
    """Say in a word how a metric stands against its budget."""
    cell = STANDINGS[verdict.status]
    return Cell(f"{cell}, but waived", tone="warning") if is_waived(verdict, findings) else cell


def headroom_cell(verdict: Verdict) -> Cell:
    """Return `✓ 12% under 10 kW`, `✕ 3 °C over 80 °C`, or why the budget is not judged."""
    quantity, tone = verdict.metric.quantity, STANDINGS[verdict.status].tone
    limit, gap = quantity(verdict.limit), abs(verdict.headroom)
    if verdict.status in ("unproved", "skipped"):
        mark = "?" if verdict.fails else "–"
        return Cell(f"{mark} {STANDINGS[verdict.status]}: {verdict.limit_cell}", tone=tone)
    if not verdict.fails and gap <= _NO_HEADROOM * abs(verdict.limit):
        return Cell(f"✓ No headroom at {limit}", tone=tone)
    if quantity in LEVELS or not verdict.limit:
        amount = quantity.write(gap)
    else:
        amount = f"{number_text(100 * gap / abs(verdict.limit), 2)}%"
    side = "over" if (verdict.value or 0) > verdict.limit else "under"
    amount = mark_estimate(amount, verdict.reading.estimated)
    return Cell(f"{'✕' if verdict.fails else '✓'} {amount} {side} {limit}", tone=tone)


def budget_table(
    verdicts: Sequence[Verdict], findings: Sequence[Finding], title: str = ""
) -> Table:
    rows = [(v.title, v.limit_cell, v.value_cell, standing_cell(v, findings)) for v in verdicts]
    return Table(title, ("Budget", "Limit", "Value", "Verdict"), rows)


def grade_of(finding: Finding) -> str:
    return "waived" if finding.waived else finding.severity


def advice_text(finding: Finding | NotChecked) -> str:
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


def not_checked_blocks(own: NotChecked, place: str = "") -> Iterator[Block]:
    tone: Tone = "muted" if own.waived else "warning"
    yield Paragraph(f"{place}not checked [{own.rule}] {own.reason}", tone=tone)
    yield Paragraph(f"    {advice_text(own)}", is_note=True)


def not_checked_text(not_checked: Sequence[NotChecked]) -> str:
    """Return `, with 3 things not checked`, to follow a verdict, or nothing."""
    count = len(unwaived(not_checked))
    return f", with {counted(count, 'thing')} not checked" if count else ""


def verdict_text(solution: Solution) -> str:
    """Return `Passes check, with 3 things not checked`, or `Fails check: 2 errors, 1 note`."""
    findings = solution.findings
    verdict = "Fails check" if any(finding.fails for finding in findings) else "Passes check"
    verdict += not_checked_text(solution.not_checked)
    nouns = Counter("waiver" if f.waived else f.severity.replace("info", "note") for f in findings)
    tally = ", ".join(counted(count, noun) for noun, count in nouns.items())
    return f"{verdict}: {tally}" if tally else verdict


def verdict_mark(solution: Solution) -> tuple[str, Tone]:
    """Return the icon of a verdict, and its tone. Only a design that is checked in full is good."""
    if not solution.passed:
        return "error", "error"
    return ("warning", "warning") if unwaived(solution.not_checked) else ("passed", "good")


def outcome_text(checked: "Checked") -> str:
    """Return `passed`, `FAILED, 2 errors, 1 warning` or `unreadable`."""
    if checked.error is not None:
        return "unreadable"
    tally = Counter("waived finding" if f.waived else f.severity for f in checked.findings)
    counts = [counted(number, noun) for noun, number in tally.items() if noun != "info"]
    outcome = ", ".join(["passed" if checked.passed else "FAILED", *counts])
    return outcome + not_checked_text(checked.not_checked)


def _place(file: str, line: int) -> str:
    return f"{file}:{line}: " if line > 1 else f"{file}: "


def checked_blocks(checked: "Checked") -> Iterator[Block]:
    if checked.error is not None:
        return
    for finding in checked.findings:
        yield from finding_blocks(finding, _place(checked.file, finding.line))
    for own in checked.not_checked:
        yield from not_checked_blocks(own, _place(checked.file, own.line))
    if checked.budgets:
        yield budget_table(checked.budgets, checked.findings)
    tone: Tone = "warning" if unwaived(checked.not_checked) else "good"
    yield Paragraph(
        f"{checked.file}: {outcome_text(checked)}", tone=tone if checked.passed else "error"
    )
