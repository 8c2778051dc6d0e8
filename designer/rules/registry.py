"""How a rule is written and registered."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from designer.fabric.fabric import Fabric
from designer.fabric.tables import Ids
from designer.graph.arrays import Bools, Ints
from designer.model.base import SEVERITIES, Severity
from designer.model.edits import Edit, KeyPath
from designer.model.errors import InputError, suggest
from designer.model.registry import Registry
from designer.model.units import counted
from designer.solver.solution import Solution

# A finding about thousands of like parts names this many, and counts the rest.
MAX_LISTED_PLACES = 64


@dataclass(frozen=True)
class Issue:
    """What a rule yields; the registry adds the rule's id and severity to make a Finding."""

    where: Sequence[str]
    message: str
    fix: str
    path: KeyPath = ()
    edit: Edit | None = None


@dataclass(frozen=True)
class Unchecked:
    """What a rule yields for what it could not judge: why, and how to make it checkable."""

    where: Sequence[str]
    reason: str
    fix: str
    edit: Edit | None = None
    path: KeyPath = ()

    @classmethod
    def of(cls, issue: Issue) -> "Unchecked":
        """Take the wording of an issue, such as `component_issue` and `link_issue` give."""
        return cls(issue.where, issue.message, issue.fix, issue.edit, issue.path)


Check = Callable[[Fabric, Solution], Iterable[Issue | Unchecked]]


@dataclass(frozen=True)
class Rule:
    """A check with a stable id. Its docstring is its entry in the manual."""

    id: str
    severity: Severity
    description: str
    check: Check
    runs_in_every_solve: bool = True
    ignores_failed_cables: bool = False

    @property
    def name(self) -> str:
        return self.id


RULES = Registry("rules", Rule, "designer.rules")


def rule(rule_id: str, severity: Severity) -> Callable[[Check], Rule]:
    """Make a rule of a function of the fabric and its solution. Any module-level rule is run."""
    if severity not in SEVERITIES:
        raise InputError(f'"{severity}" is no severity.', suggest(severity, SEVERITIES))
    return lambda check: Rule(rule_id, severity, " ".join((check.__doc__ or "").split()), check)


def as_drawn(own: Rule) -> Rule:
    """Mark a rule that a design passes, or not, whichever of its cables have failed.

    Once passed, it is not run again until something else changes.
    """
    return replace(own, ignores_failed_cables=True)


def declare(rule_id: str, severity: Severity, description: str) -> Rule:
    """Make a rule whose findings are made elsewhere, so that it can be waived like any other."""
    return Rule(rule_id, severity, description, lambda *_: (), runs_in_every_solve=False)


def alike(rows: Ints, *keys: NDArray[Any]) -> Iterator[Ints]:
    """Split offending rows into groups that share every key, so that one cause is told once.

    Each key is a column of the whole table, such as `fabric.components.spec`.
    """
    if len(rows):
        yield from _groups(rows, [key[rows] for key in keys])


class Classed(Protocol):
    """A table whose rows are in classes, such as the links or their runs."""

    @property
    def like(self) -> Ints: ...


def rows_in(table: Classed, marked: Bools) -> Ints:
    """Return the rows of the marked classes. With none marked, no row is read."""
    return np.flatnonzero(marked.take(table.like)) if marked.any() else np.empty(0, np.intp)


def alike_by_class(table: Classed, marked: Bools, *keys: Ints | Bools) -> Iterator[Ints]:
    """As `alike`, for the rows of the marked classes. Each key has a value for each class."""
    if len(rows := rows_in(table, marked)):
        like = table.like.take(rows)
        yield from _groups(rows, [key.take(like) for key in keys if _varies(key[marked])])


def _varies(values: NDArray[Any]) -> bool:
    return bool((values != values[0]).any())


def _groups(rows: Ints, keys: list[NDArray[Any]]) -> list[Ints]:
    keys = list(filter(_varies, keys))
    if not keys:
        return [rows]
    order = np.lexsort(keys)
    differs = np.logical_or.reduce([np.diff(key[order]) != 0 for key in keys])
    return sorted(np.split(rows[order], np.flatnonzero(differs) + 1), key=lambda own: int(own[0]))


def component_issue(
    fabric: Fabric, components: Ints, predicate: str, fix: str, edit: Edit | None = None
) -> Issue:
    """Word an issue about like components: the first one's id, `predicate`, and how many more."""
    where = fabric.component_ids(components)
    message = f"{where[0]} {predicate}.{_and_more(len(components) - 1, 'part')}"
    path = fabric.component_origin(components[0]).path
    return Issue(where, message, fix, path, edit)


def link_issue(
    fabric: Fabric, links: Ints, predicate: str, fix: str, edit: Edit | None = None
) -> Issue:
    """Word an issue about like links."""
    where = Ids(fabric.link_id, links)
    message = f"Link {fabric.link_name(links[0])} {predicate}.{_and_more(len(links) - 1, 'link')}"
    path = fabric.link_origin(links[0]).path
    return Issue(where, message, fix, path, edit)


def _and_more(others: int, noun: str) -> str:
    return f" The same goes for {counted(others, f'more {noun}')}." if others else ""
