"""Budgets and findings as the terminal shows them."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from designer.cli.console import styled, table
from designer.model.finding import Finding
from designer.rules.budgets import Verdict

if TYPE_CHECKING:
    from rich.console import RenderableType

_STYLES = {"error": "bold red", "warning": "yellow", "info": "cyan", "waived": "dim"}


def finding_lines(finding: Finding, place: str = "") -> Iterator["RenderableType"]:
    """Yield a finding as a compiler would print it, then its fix."""
    grade = "waived" if finding.waived else finding.severity
    yield (
        styled(place)
        + styled(grade, _STYLES[grade])
        + styled(f" [{finding.rule}] {finding.message}")
    )
    advice = f"Reason: {finding.waived}" if finding.waived else f"Fix: {finding.fix}"
    yield styled(f"    {advice}", "dim")


def budget_table(verdicts: Sequence[Verdict]) -> "RenderableType":
    """Return each budget beside its figure."""
    colours = {"met": "green", "skipped": "dim"}
    rows = (
        (
            v.title,
            v.limit_text,
            v.text(v.value),
            styled(v.status, colours.get(v.status, "bold red")),
        )
        for v in verdicts
    )
    return table(("Budget", "Limit", "Value", "Verdict"), rows, right=(1, 2))
