"""Carries edits of generated components, wiring rules and links, by the group that each was for."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from designer.model.design import Block, Scope
from designer.model.errors import InputError
from designer.model.wiring import Component, Link, WiringRule, texts_of
from designer.studies.regeneration.identity import role_of
from designer.studies.regeneration.merging import Dropped

Declared = Component | WiringRule | Link
# What says which things a declaration is about, and what is carried by other means.
_NOT_SETTINGS = ("id", "pattern", "sources", "targets", "between", "hostnames")
# A change of these to all that had one value also goes to a tier that is new.
_SPREADING = ("part", "type", "medium")
_COUNTED_ROLES = ("node", "gpu", "su", "pod", "group", "tray")
_NETWORK_ROLE = re.compile(r"(last-)?(su|pod|zone|leaf|spine|core|supercore)(-[b-z])?(\[.*\])?")
_SIZES = ("count", "groups", "block")


def ends_of(item: Declared) -> tuple[tuple[str, ...], ...]:
    """Return the paths at each end of a link or a rule, or a component's id."""
    if isinstance(item, WiringRule):
        return tuple(texts_of(end) for end in (item.sources, item.targets) if end)
    return tuple((end,) for end in item.between) if isinstance(item, Link) else ((item.id,),)


def describe(item: Declared) -> str:
    """Name a declaration for a person."""
    if isinstance(item, Component):
        return f'the component "{item.id}"'
    ends = " to ".join(", ".join(end) for end in ends_of(item))
    return f"the {'link' if isinstance(item, Link) else 'wiring'} {ends}"


def place_of(scope: Scope) -> str:
    """Name a block for a person."""
    return "top level" if scope is None else f"block {scope}"


@dataclass(frozen=True)
class _Line:
    """A declaration in its block, with ever narrower names for the groups that it is in."""

    scope: Scope
    item: Declared

    @cached_property
    def rail(self) -> tuple[object, ...]:
        """Such as `nic[3]` to `leaf[3]`, in whichever unit."""
        ends = (sorted({role_of(t.rpartition("/")[2]) for t in end}) for end in ends_of(self.item))
        return isinstance(self.item, Component), *map(tuple, ends)

    @cached_property
    def kind(self) -> str:
        """Such as `nic` to `leaf`."""
        return re.sub(r"\[[^\]]*\]", "", str(self.rail))

    @cached_property
    def key(self) -> tuple[object, ...]:
        return self.scope, ends_of(self.item), getattr(self.item, "pattern", type(self.item))

    def groups(self, setting: str) -> list[object]:
        return [*([None] if setting in _SPREADING else []), self.kind, self.rail, self.key]


@dataclass(frozen=True)
class Drift:
    """Where base is laid out otherwise than ours was generated, through no edit of the network."""

    everywhere: bool = False
    """As after a NIC was added to the node."""
    chosen: tuple[str, ...] = ()
    """The switches and link types that the generator had chosen."""
    in_last_units: bool = False
    """A recipe that names no node may be from a release that wired part-filled units otherwise."""

    def covers(self, line: _Line) -> bool:
        return self.everywhere or (self.in_last_units and "last-" in str(line.key))

    def made(self, line: _Line) -> bool:
        """Say whether a line is of a generated tier, which base and theirs may both be without."""
        last_steps = (text.rpartition("/")[2] for end in ends_of(line.item) for text in end)
        return self.everywhere and all(map(_NETWORK_ROLE.fullmatch, last_steps))


def declarations_in(block: Block) -> list[Declared]:
    """Return a block's components, wiring rules and links."""
    return [*block.components, *block.wiring, *block.links]


def _lines(blocks: Mapping[Scope, Block]) -> list[_Line]:
    return [
        _Line(scope, item) for scope, block in blocks.items() for item in declarations_in(block)
    ]


class DeclarationMerge:
    """Sorts our declarations into generated and added ones, and edits theirs as ours were."""

    def __init__(
        self,
        base: Mapping[Scope, Block],
        ours: Mapping[Scope, Block],
        theirs: Mapping[Scope, Block],
        drift: Drift,
    ) -> None:
        self.added: dict[Scope, list[Declared]] = defaultdict(list)
        self.dropped: list[Dropped] = []
        self._base, self._drift = _lines(base), drift
        self._theirs = _lines(theirs)
        self._pairs: list[tuple[_Line, _Line]] = []
        self._match(_lines(ours))
        self._updates: dict[int, dict[str, Any]] = defaultdict(dict)
        self._carry_settings()

    def generated(self, scope: Scope) -> list[Declared]:
        """Return their declarations in a block, with our edits."""
        return [
            line.item.model_copy(update=self._updates[index])
            for index, line in enumerate(self._theirs)
            if line.scope == scope
        ]

    def _match(self, ours: list[_Line]) -> None:
        missing, extra = defaultdict(list), []
        for line in self._base:
            missing[line.key].append(line)
        for line in ours:
            if missing[line.key]:
                self._pairs.append((missing[line.key].pop(0), line))
            else:
                extra.append(line)
        deleted = [line for lines in missing.values() for line in lines]
        deleted = [line for line in deleted if not self._drift.covers(line)]
        by_kind = {line.kind: line for line in (*self._theirs, *self._base)}
        drifted = [own for own in extra if own.kind in by_kind and self._drift.covers(own)]
        self._pairs += [(by_kind[own.kind], own) for own in drifted]
        extra = [own for own in extra if own not in drifted and not self._drift.made(own)]
        kinds = {line.kind for line in ours}
        for scope, kind in dict.fromkeys((line.scope, line.kind) for line in deleted):
            gone, instead = (_of_kind(lines, scope, kind) for lines in (deleted, extra))
            old, new = (_of_kind(lines, scope, kind) for lines in (self._base, self._theirs))
            if kind not in kinds:
                _check_deletion(gone[0])
                self._theirs = [line for line in self._theirs if line.kind != kind]
            elif old == new:
                self._theirs = [line for line in self._theirs if line not in gone]
            else:
                extra = [line for line in extra if line not in instead]
                what = f"the {'redrawing' if instead else 'deletion'} of {describe(gone[0].item)}"
                self.dropped.append(Dropped(place_of(scope), what, "It is laid out afresh."))
        for line in extra:
            self.added[line.scope].append(line.item)

    def _edits(self) -> Iterator[tuple[_Line, str, Any, Any]]:
        for base, ours in self._pairs:
            for setting, new in ours.item:
                old = getattr(base.item, setting, None)
                is_chosen = self._drift.covers(ours) and (
                    setting in _SIZES or new in self._drift.chosen
                )
                if new != old and setting not in _NOT_SETTINGS and not is_chosen:
                    yield ours, setting, old, new

    def _carry_settings(self) -> None:
        edits: dict[tuple[str, str, str], list[tuple[_Line, Any, Any]]] = defaultdict(list)
        for line, setting, old, new in self._edits():
            edits[setting, repr(old), repr(new)].append((line, old, new))
        for (setting, *_), edited in edits.items():
            _, old, new = edited[0]
            # A group was edited as one if it has no member that kept the value or got another.
            mixed = {
                group
                for base, ours in self._pairs
                if getattr(base.item, setting, None) == old
                and getattr(ours.item, setting, None) != new
                for group in ours.groups(setting)
            }
            groups = {
                next((g for g in line.groups(setting) if g not in mixed), line.key): line
                for line, *_ in edited
            }
            for group, line in groups.items():
                if not self._apply(line, group, setting, old, new):
                    what = f"{setting} = {new} on {describe(line.item)}"
                    reason = "The new parameters change or remove what this was set on."
                    self.dropped.append(Dropped(place_of(line.scope), what, reason))

    def _apply(self, edited: _Line, group: object, setting: str, old: Any, new: Any) -> bool:
        """Make an edit wherever the generator still gives the old value. Say whether it holds."""
        if setting == "count" and getattr(edited.item, "block", None):
            base, theirs = (
                [(own.key, own.item.count) for own in lines if getattr(own.item, "block", None)]
                for lines in (self._base, self._theirs)
            )
            if base != theirs:
                return False  # The size that is asked for comes before one that was set by hand.
        holds = False
        for index, line in enumerate(self._theirs):
            values = dict(line.item)
            if (
                setting in values
                and values[setting] in (old, new)
                and group in line.groups(setting)
            ):
                self._updates[index][setting], holds = new, True
        return holds


def _of_kind(lines: list[_Line], scope: Scope, kind: str) -> list[_Line]:
    return [line for line in lines if (line.scope, line.kind) == (scope, kind)]


def _check_deletion(line: _Line) -> None:
    """With its nodes or its GPUs elsewhere, a design's size would not follow its recipe."""
    item = line.item
    if isinstance(item, Component) and item.id in _COUNTED_ROLES:
        cause = f"{describe(item)}, which the recipe sizes, was deleted or moved to another block."
        fix = "Undo that change, or dissolve the block that it is in."
        raise InputError(cause, fix, place_of(line.scope))
