"""Budgets, findings and waivers."""

from collections.abc import Iterator
from dataclasses import replace

from designer.model import quantities, units
from designer.model.finding import Finding
from designer.model.quantities import Cell, Tone
from designer.present.document import Block, Listing, Paragraph, Row, Section, Table
from designer.report.sections.summary import standing_of
from designer.report.subject import Subject
from designer.rules.budgets import Verdict
from designer.solver.solution import Solution

_MAX_FINDINGS, _MAX_WAIVERS, _MAX_PLACES = 25, 15, 3
_TONES: dict[str, Tone] = {"error": "error", "warning": "warning", "info": "plain"}


def findings_section(subject: Subject) -> Section:
    return Section("Findings", list(_blocks(subject)))


def _blocks(subject: Subject) -> Iterator[Block]:
    design, findings = subject.design, subject.solution.findings
    standing = [finding for finding in findings if finding.waived is None]
    standing.sort(key=lambda finding: list(_TONES).index(finding.severity))
    if standing:
        headings = ("Severity", "Where", "Finding", "Fix")
        yield Table("Open findings", headings, list(map(_row, standing)), _MAX_FINDINGS)
    else:
        yield Paragraph("No rule on wiring, signals, power, heat or budgets has an open finding.")
    if waived := [(*_row(f)[:3], f.waived) for f in findings if f.waived is not None]:
        headings = ("Severity", "Where", "Finding", "Reason for the waiver")
        yield Table("Waived findings", headings, waived, _MAX_WAIVERS)
    if design.severities:
        changes = [f"{rule} to {severity}" for rule, severity in design.severities.items()]
        yield Paragraph(f"The design changes these rules' severity: {units.listed(changes, 40)}.")
    if subject.verdicts:
        headings = ("Figure", "Value", "Limit", "Standing")
        yield Table("Budgets", headings, [_budget_row(subject, v) for v in subject.verdicts])
    if any(len(finding.where) > _MAX_PLACES for finding in findings):
        yield Listing(
            "Places of findings",
            ("Rule", "Where", "Finding"),
            lambda: ((f.rule, place, f.message) for f in findings for place in f.where),
        )


def _row(finding: Finding) -> Row:
    return (
        Cell(finding.severity.capitalize(), note=finding.rule, tone=_TONES[finding.severity]),
        _places(finding),
        finding.message,
        finding.fix,
    )


def _places(finding: Finding) -> str:
    named = finding.where[:_MAX_PLACES]
    rest = len(finding.where) + finding.more_places - len(named)
    return units.listed([*named, *[f"{rest:,} more"] * bool(rest)]) or "The design"


def _budget_row(subject: Subject, verdict: Verdict) -> Row:
    quantity = quantities.quantity_of(verdict.budget)
    value = quantity(verdict.value, _is_estimated(subject.solution, verdict))
    limit = replace(quantity(verdict.limit), text=verdict.limit_text)
    return verdict.title, value, limit, standing_of(subject, verdict)


def _is_estimated(solution: Solution, verdict: Verdict) -> bool:
    cut, path = solution.bisection, solution.latency
    return {
        "min_bisection_GBps": (cut.tiers.get(verdict.tier, cut) if verdict.tier else cut).estimated,
        "max_latency_ns": (path.tiers.get(verdict.tier, path) if verdict.tier else path).estimated,
        "max_temperature_c": solution.thermal.estimated,
        "max_cost_usd": solution.cost.estimated,
    }.get(verdict.budget, solution.power.estimated)
