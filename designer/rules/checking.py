"""Runs every rule, then applies the design's severities and waivers."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from importlib import import_module
from pkgutil import iter_modules

import designer.rules
from designer.fabric.fabric import Fabric
from designer.model.base import SEVERITIES
from designer.model.design import Design, Waiver
from designer.model.finding import Finding
from designer.model.progress import report_progress
from designer.rules.registry import RULES, Issue, Rule
from designer.solver.solution import Solution


@cache
def all_rules() -> dict[str, Rule]:
    """Return every rule by id. Each module of this folder registers its own."""
    for module in iter_modules(designer.rules.__path__):
        import_module(f"designer.rules.{module.name}")
    return dict(sorted(RULES.items()))


def find(fabric: Fabric, figures: Solution) -> tuple[Finding, ...]:
    """Return a design's findings, gravest first."""
    report_progress("rules")
    findings = [
        finding_of(fabric.design, rule, issue)
        for rule in all_rules().values()
        for issue in rule.check(fabric, figures)
    ]
    return in_order(findings)


def finding_of(design: Design, rule: Rule, issue: Issue) -> Finding:
    """Make a finding of an issue, with the severity and any waiver that the design gives it."""
    severity = design.severities.get(rule.id, rule.severity)
    finding = Finding(
        rule.id, severity, issue.where, issue.message, issue.fix, None, issue.edit, issue.path
    )
    waivers = [waiver for waiver in design.waivers if waiver.rule == rule.id]
    reasons = [waiver.reason for waiver in waivers if not waiver.where]
    if not reasons and issue.where and issue.complete:
        covering = [next((w for w in waivers if covers(w, place)), None) for place in issue.where]
        reasons = [] if None in covering else [waiver.reason for waiver in covering if waiver]
    return replace(finding, waived="; ".join(dict.fromkeys(reasons))) if reasons else finding


def in_order(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Sort findings: errors first, waived ones last."""
    return tuple(
        sorted(findings, key=lambda f: (f.waived is not None, SEVERITIES.index(f.severity)))
    )


def covers(waiver: Waiver, place: str) -> bool:
    """Say whether a waiver names a place, or a block instance or bundle that holds it."""
    return any(
        place == name or place.startswith((f"{name}/", f"{name}[", f"{name}#"))
        for name in waiver.where
    )
