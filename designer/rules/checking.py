"""Runs every rule, then applies the design's severities and waivers."""

import re
from collections.abc import Iterable, Iterator, Sequence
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

# A finding about thousands of like parts names this many, and counts the rest.
MAX_LISTED_PLACES = 64
# A flat design can repeat one mistake on each of 100,000 lines.
MAX_FINDINGS_OF_A_RULE = 200


@cache
def all_rules() -> dict[str, Rule]:
    """Return every rule by id. Each module of this folder registers its own."""
    for module in iter_modules(designer.rules.__path__):
        import_module(f"designer.rules.{module.name}")
    return dict(sorted(RULES.items()))


def find(fabric: Fabric, figures: Solution) -> tuple[Finding, ...]:
    """Return a design's findings, gravest first."""
    report_progress("rules")
    return in_order(f for rule in all_rules().values() for f in _found_by(rule, fabric, figures))


def _found_by(rule: Rule, fabric: Fabric, figures: Solution) -> list[Finding]:
    """Run one rule, and stop it once more findings could not change the verdict."""
    design, counted = fabric.design, 0
    is_all_waived = any(w.rule == rule.id and not w.where for w in design.waivers)
    findings: list[Finding] = []
    for issue in rule.check(fabric, figures):
        if counted == MAX_FINDINGS_OF_A_RULE:
            message = f"{findings[-1].message} Further findings of this rule are left out."
            return [*findings[:-1], replace(findings[-1], message=message)]
        findings.append(finding_of(design, rule, issue))
        counted += is_all_waived or findings[-1].waived is None
    return findings


def finding_of(design: Design, rule: Rule, issue: Issue) -> Finding:
    """Make a finding of an issue, with the severity and any waiver that the design gives it."""
    severity = design.severities.get(rule.id, rule.severity)
    return Finding(
        rule.id,
        severity,
        where=tuple(filter(None, issue.where[:MAX_LISTED_PLACES])),
        message=issue.message,
        fix=issue.fix,
        waived=_reason_waived([w for w in design.waivers if w.rule == rule.id], issue.where),
        edit=issue.edit,
        path=issue.path,
        more_places=max(0, len(issue.where) - MAX_LISTED_PLACES),
    )


def _reason_waived(waivers: list[Waiver], places: Sequence[str]) -> str | None:
    """Return the reasons of the waivers that between them cover every place, if they do."""
    reasons = dict.fromkeys(waiver.reason for waiver in waivers if not waiver.where)
    if waivers and not reasons:
        reason_at = {name: waiver.reason for waiver in reversed(waivers) for name in waiver.where}
        for place in filter(None, places):
            name = next((name for name in _holders(place) if name in reason_at), None)
            if name is None:
                return None
            reasons[reason_at[name]] = None
    return "; ".join(reasons) or None


def in_order(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Sort findings: errors first, waived ones last."""
    return tuple(
        sorted(findings, key=lambda f: (f.waived is not None, SEVERITIES.index(f.severity)))
    )


def covers(waiver: Waiver, place: str) -> bool:
    """Say whether a waiver names a place, or a block instance or bundle that holds it."""
    return any(name in waiver.where for name in _holders(place))


def _holders(place: str) -> Iterator[str]:
    """Yield a place, then what holds it: `node[3]/gpu`, `node[3]`, `node` and `node[*]`."""
    yield place
    for mark in reversed(list(re.finditer(r"[/\[#]", place))):
        yield place[: mark.start()]
        if mark[0] == "[":
            yield f"{place[: mark.start()]}[*]"
