"""Runs every rule, reports failed plugins, and applies the design's severities and waivers."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from itertools import chain, islice

import numpy as np

from designer.fabric.fabric import Fabric
from designer.graph.arrays import Content, Ints
from designer.model.base import SEVERITIES
from designer.model.cache import remember
from designer.model.design import Design, Waiver
from designer.model.finding import Finding, NotChecked
from designer.model.progress import report_progress
from designer.model.registry import Plugin, PluginError
from designer.rules.places import rows_of
from designer.rules.registry import MAX_LISTED_PLACES, RULES, Issue, Rule, Unchecked, declare
from designer.solver.solution import Solution

# A flat design can repeat one mistake on each of 100,000 lines.
MAX_FINDINGS_OF_A_RULE = 200
# Of the findings past those, so many still have their places marked.
_MAX_LEFT_OUT = 2000
NOT_CHECKED = declare(
    "plugin-not-checked",
    "error",
    "A plugin's rules, analyses or metrics did not load or run, so what they check has not passed.",
)
SKIPPED = declare(
    "plugin-skipped",
    "warning",
    "A plugin's templates, catalog entries, formats or algorithms did not load.",
)
_FAILING = {"target", "fail"}
_GROUPS_THAT_CHECK_NOTHING = ("templates", "catalog", "readers", "writers", "algorithms")


def all_rules() -> dict[str, Rule]:
    """Return every rule, sorted by id."""
    return dict(sorted(RULES.items()))


def find(
    fabric: Fabric, solution: Solution, others: Iterable[tuple[Rule, Issue]] = ()
) -> tuple[tuple[Finding, ...], tuple[NotChecked, ...]]:
    """Return a design's findings, and what could not be judged.

    `others` are issues that no rule's own check finds.
    """
    report_progress("rules")
    design = with_waivers_in_full(fabric)
    findings = [finding_of(design, *other) for other in others]
    not_checked: list[NotChecked] = []
    rules = all_rules().values()
    run = cache(lambda rule_id: _outcome(RULES[rule_id], design, fabric, solution))
    passed = remember(
        "rules passed as drawn",
        _drawn_key(fabric),
        lambda: {own.id for own in rules if own.ignores_failed_cables and not any(run(own.id))},
    )
    for rule in rules:
        if rule.id not in passed:
            found, unjudged = run(rule.id)
            findings += found
            not_checked += unjudged
    return in_order(findings), tuple(not_checked)


def _drawn_key(fabric: Fabric) -> Content:
    """Return a key of a design and its specs, less the canvas and the cables that last failed."""
    design, floor, patches = fabric.design, fabric.floor, list(fabric.design.patches)
    # An earlier failure can change what a later patch finds. A failed part is in `components`.
    while patches and patches[-1].fail and {key for key, value in patches[-1] if value} == _FAILING:
        patches.pop()
    stated = [value for key, value in vars(design).items() if key not in ("patches", "layout")]
    specs = fabric.parts, fabric.link_types, fabric.pools
    # Dictionaries are equal in any order, and the order of a placement's lines counts.
    places = floor.box_rack, floor.box_unit, floor.x_m, floor.y_m
    return Content(fabric.components, patches, *stated, *specs, *places, *_pools_taken(fabric))


def _pools_taken(fabric: Fabric) -> list[Ints]:
    """Sum each declaration's pools. A failed cable is plugged in last, and so may take another."""
    own = fabric.links.classes
    cables = own.count * fabric.links.class_sizes
    return [np.bincount(own.spec, cables * pool).astype(int) for pool in (own.pool_a, own.pool_b)]


def _outcome(
    rule: Rule, design: Design, fabric: Fabric, solution: Solution
) -> tuple[list[Finding], list[NotChecked]]:
    try:
        with RULES.blaming(rule.id) if RULES.plugins else nullcontext():
            return _run_rule(rule, design, fabric, solution)
    except PluginError as error:
        # Whatever its severity, a rule that did not run has not passed.
        finding = finding_of(design, rule, Issue((), error.cause, error.fix))
        return [replace(finding, severity="error")], []


def with_waivers_in_full(fabric: Fabric) -> Design:
    """Findings say `su[1]/node[5]` where a waiver may say `node[37]`, also at a link's end."""
    if not fabric.design.waivers:
        return fabric.design
    full_path = fabric.netlist.shape.full_path
    waivers = tuple(
        waiver.model_copy(
            update={"where": tuple("--".join(map(full_path, w.split("--"))) for w in waiver.where)}
        )
        for waiver in fabric.design.waivers
    )
    return fabric.design.model_copy(update={"waivers": waivers})


def _run_rule(
    rule: Rule, design: Design, fabric: Fabric, solution: Solution
) -> tuple[list[Finding], list[NotChecked]]:
    """Run one rule, and stop it once more findings could not change the verdict."""
    issues = iter(rule.check(fabric, solution))
    if (first := next(issues, None)) is None:
        return [], []
    counted = 0
    is_all_waived = any(w.rule == rule.id and not w.where for w in design.waivers)
    findings: list[Finding] = []
    unjudged: list[Unchecked] = []
    for issue in chain([first], issues):
        if isinstance(issue, Unchecked):
            unjudged.append(issue)
            continue
        if counted == MAX_FINDINGS_OF_A_RULE:
            message = f"{findings[-1].message} Further findings of this rule are left out."
            rest = (issue, *islice(issues, _MAX_LEFT_OUT))
            own = [
                i for i in rest if isinstance(i, Issue) and not finding_of(design, rule, i).waived
            ]
            unlisted = rows_of(fabric, [i.where for i in own], findings[-1].unlisted)
            findings[-1] = replace(findings[-1], message=message, unlisted=unlisted)
            break
        findings.append(finding_of(design, rule, issue))
        if findings[-1].more_places:
            unlisted = rows_of(fabric, [issue.where[MAX_LISTED_PLACES:]])
            findings[-1] = replace(findings[-1], unlisted=unlisted)
        counted += is_all_waived or findings[-1].waived is None
    return findings, [not_checked_of(design, rule, own) for own in _shortened(unjudged)]


def _shortened(unjudged: list[Unchecked]) -> list[Unchecked]:
    """Gather all but the first few into one, so that every place is still counted."""
    rest = unjudged[MAX_FINDINGS_OF_A_RULE:]
    if len(rest) < 2:
        return unjudged
    reason = f"{rest[0].reason} {len(rest) - 1:,} more of this rule are left out."
    where = [place for own in rest for place in own.where[:MAX_LISTED_PLACES]]
    return [*unjudged[:MAX_FINDINGS_OF_A_RULE], replace(rest[0], where=where, reason=reason)]


def not_checked_of(design: Design, rule: Rule, unchecked: Unchecked) -> NotChecked:
    """Record what a rule could not judge, with any waiver of that rule at that place."""
    own = finding_of(design, rule, Issue(unchecked.where, unchecked.reason, unchecked.fix))
    return NotChecked(
        rule.id,
        own.where,
        own.message,
        own.fix,
        own.waived,
        unchecked.edit,
        unchecked.path,
        own.more_places,
    )


def finding_of(design: Design, rule: Rule, issue: Issue) -> Finding:
    """Make a finding of an issue, with the severity and any waiver that the design gives it."""
    places = (issue.where,) if isinstance(issue.where, str) else issue.where
    severity = design.severities.get(rule.id, rule.severity)
    return Finding(
        rule.id,
        severity,
        where=tuple(filter(None, places[:MAX_LISTED_PLACES])),
        message=issue.message,
        fix=issue.fix,
        waived=_reason_waived([w for w in design.waivers if w.rule == rule.id], places),
        edit=issue.edit,
        path=issue.path,
        more_places=max(0, len(places) - MAX_LISTED_PLACES),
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


def plugin_issues(
    plugins: Iterable[Plugin], errors: Iterable[PluginError]
) -> Iterator[tuple[Rule, Issue]]:
    """Yield an issue, with its rule, for each plugin that is skipped and each error of one."""
    for plugin in plugins:
        if plugin.failure:
            rule = SKIPPED if plugin.group in _GROUPS_THAT_CHECK_NOTHING else NOT_CHECKED
            yield rule, Issue((), str(plugin), "Correct the plugin, or uninstall it.")
    for error in errors:
        yield NOT_CHECKED, Issue((), error.cause, error.fix)
