"""Merges the generated levels of a design: its top level, and blocks such as units and pods."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import Any, TypeVar

from designer.editing.level import with_block
from designer.fabric.expand import expand
from designer.fabric.fabric import Fabric
from designer.model.block_index import NODE, BlockIndex
from designer.model.design import Block, Design, Scope
from designer.model.edits import Drop, apply_unchecked, value_at
from designer.model.placement import Placement
from designer.model.structure import check_structure
from designer.model.wiring import Component, Link, Patch, WiringRule, texts_of
from designer.studies.regeneration.declarations import (
    DeclarationMerge,
    Declared,
    Drift,
    describe,
    ends_of,
    place_of,
)
from designer.studies.regeneration.identity import TRAY, Levels, Renaming, role_of
from designer.studies.regeneration.merging import Dropped, merge_values
from designer.studies.regeneration.naming import is_generated

T = TypeVar("T")

GONE = "It names something that is gone."
_SETTINGS = ("description", "host", "price_usd", "enclosure", "budgets")


class LevelMerge:
    """Builds their levels with our edits: components first, then all that names them."""

    def __init__(
        self,
        base: Mapping[Scope, Block],
        ours: Mapping[Scope, Block],
        theirs: Mapping[Scope, Block],
        drift: Drift,
    ) -> None:
        self._base, self._ours, self._theirs = base, ours, theirs
        self._declarations = DeclarationMerge(base, ours, theirs, drift)
        self.dropped = self._declarations.dropped
        # A new kind of unit takes the edits of the kind that there was.
        by_role = {role_of(scope or ""): scope for scope in reversed(list(ours))}
        self._sources = {
            scope: scope if scope in ours else by_role[role_of(scope or "")]
            for scope in theirs
            if role_of(scope or "") in by_role
        }
        # Where the top level holds the nodes itself, it takes what was added to their unit.
        held = _hosts_in(theirs[None])
        self._dissolved = [s for s in ours if s not in theirs and held & _hosts_in(ours[s])][:1]
        self._before: dict[Scope, BlockIndex] = {}
        self._after: dict[Scope, BlockIndex] = {}
        self._bare = Design()
        self._as_written: dict[str, str] = {}
        self._fabrics: dict[Scope, Fabric] = {}

    def merge(self, ours: Design, design: Design) -> Design:
        """Return `design`, which has the merged definitions, with the merged levels."""
        self._before = check_structure(ours)
        for scope in self._theirs:
            keys = self._settings(scope) | {"components": self._components(scope)}
            design = with_block(design, scope, **keys, wiring=(), links=(), patches=())
        self._bare = design
        self._after = check_structure(design)
        for scope in self._theirs:
            design = self._without_stale_quote(ours, design, scope)
            design = with_block(design, scope, patches=self._patches(scope))
        self._after = check_structure(design)
        for scope in self._theirs:
            design = with_block(design, scope, **self._cabling(scope), **self._drawing(scope))
        self.dropped += self._lost_levels()
        self.dropped += self._unwired_hosts()
        return self._without_stale_patches(ours, design)

    def renaming(self, scope: Scope = None, source: Scope = None) -> Renaming:
        """Return how the names in one of their levels are respelt from ours, or from `source`."""
        return Renaming(
            Levels(self._before[source or self._sources[scope]], self._ours),
            Levels(self._after[scope], self._theirs),
            partial(self._expand_generated, scope),
        )

    def _expand_generated(self, scope: Scope) -> Fabric:
        """Return one of their levels with its generated cables, and no patches."""
        if scope not in self._fabrics:
            design = self._bare
            for own in self._theirs:
                design = with_block(design, own, **_by_kind(self._generated_cabling(own)))
            if scope is not None:
                keys = ("components", "wiring", "links")
                top = {key: getattr(design.blocks[scope], key) for key in keys}
                design = with_block(design.only(scope), None, **top)
            self._fabrics[scope] = expand(design)
        return self._fabrics[scope]

    def _sides(self, scope: Scope) -> tuple[Block, Block, Block]:
        """Return a level in base, ours and theirs. One that is new is alike in all."""
        theirs = self._theirs[scope]
        if scope not in self._sources:
            return theirs, theirs, theirs
        source = self._sources[scope]
        return self._base_of(source), self._ours[source], theirs

    def _base_of(self, scope: Scope) -> Block:
        base, own = self._base.get(scope), self._ours[scope].description
        if base and not is_generated(own, base.description):
            return base
        return (base or Block()).model_copy(update={"description": own})

    def _drop(self, scope: Scope, what: str, reason: str = GONE) -> None:
        # A unit that is new loses nothing, since the one that it copies still has it.
        if scope in self._ours:
            self.dropped.append(Dropped(place_of(scope), what, reason))

    def _added(self, scope: Scope) -> Iterator[tuple[Scope, Declared]]:
        """Yield what the user added that goes to one of their levels, after where it is from."""
        sources = [self._sources[scope]] if scope in self._sources else []
        for source in sources if scope else sources + self._dissolved:
            yield from ((source, item) for item in self._declarations.added[source])

    def _settings(self, scope: Scope) -> dict[str, Any]:
        sides = self._sides(scope)
        merged = {key: merge_values(*(getattr(side, key) for side in sides)) for key in _SETTINGS}
        base, ours, theirs = map(_rack_of, (self._base, self._ours, self._theirs))
        if base and ours and theirs and sides[2] is theirs:
            merged["enclosure"] = merge_values(base.enclosure, ours.enclosure, theirs.enclosure)
        elif ours and theirs and sides[1] is ours:
            merged["enclosure"] = sides[2].enclosure
        return merged

    def _without_stale_quote(self, ours: Design, design: Design, scope: Scope) -> Design:
        """A quote replaces the sum of a level's parts, so it would misprice any other parts."""
        base, own, theirs = self._sides(scope)
        if own.price_usd in (None, base.price_usd):
            return design
        was = _contents(ours, self._sources[scope], self._ours)
        if was == _contents(design, scope, self._theirs) and base.patches == theirs.patches:
            return design
        self._drop(scope, f"the quote of ${own.price_usd:,.0f}", "It was for other hardware.")
        return with_block(design, scope, price_usd=theirs.price_usd)

    def _components(self, scope: Scope) -> tuple[Component, ...]:
        merged = {i.id: i for i in self._declarations.generated(scope) if isinstance(i, Component)}
        for _, item in self._added(scope):
            if not isinstance(item, Component):
                continue
            if item.id in merged:
                self._drop(scope, describe(item), "That name is in use.")
            elif item.block in self._ours and item.block not in self._theirs:
                self._drop(scope, describe(item))
            else:
                merged[item.id] = item
        return tuple(merged.values())

    def _patches(self, scope: Scope) -> tuple[Patch, ...]:
        base, ours, theirs = self._sides(scope)
        merged = [p for p in theirs.patches if p in ours.patches or p not in base.patches]
        added = [patch for patch in ours.patches if patch not in base.patches]
        for change, run in groupby(added, lambda patch: patch.model_copy(update={"target": ""})):
            targets, renaming = [patch.target for patch in run], self.renaming(scope)
            merged += [change.model_copy(update={"target": t}) for t in renaming.ids(targets)]
            for target in targets:
                self._as_written |= dict.fromkeys(renaming.ids([target]), target)
                if not renaming.ids([target]) and not ("*" in target and renaming.ids(targets)):
                    self._drop(scope, _patch_text(change, target))
                elif renaming.loses_some([target]):
                    self._drop(scope, f"some of {_patch_text(change, target)}")
        return tuple(merged)

    def _generated_cabling(self, scope: Scope) -> list[Declared]:
        """Generated cabling goes with a component that the user deleted."""
        return [
            item
            for item in self._declarations.generated(scope)
            if not isinstance(item, Component) and _resolves(self._after[scope], ends_of(item))
        ]

    def _cabling(self, scope: Scope) -> dict[str, Any]:
        shape, merged = self._after[scope], self._generated_cabling(scope)
        renamings: dict[Scope, Renaming] = {}
        for source, item in self._added(scope):
            if isinstance(item, Component):
                continue
            if source not in renamings:
                renamings[source] = self.renaming(scope, source)
            renaming = renamings[source]
            if isinstance(item, Link):
                ends = [renaming.one(end) for end in item.between]
                update: dict[str, Any] = {"between": tuple(text for end in ends for text in end)}
            else:
                ends = [renaming.paths(end) for end in ends_of(item)]
                update = {
                    key: end[0] if len(end) == 1 else tuple(end)
                    for key, end in zip(("sources", "targets"), ends, strict=False)
                    if tuple(end) != texts_of(getattr(item, key))
                }
            if not _resolves(shape, ends):
                self._drop(scope, describe(item))
                continue
            if any(map(renaming.loses_some, ends_of(item))):
                self._drop(scope, f"some of {describe(item)}")
            merged.append(item.model_copy(update=update))
        return _by_kind(merged)

    def _drawing(self, scope: Scope) -> dict[str, Any]:
        """Merge the canvas layout and the placement, but for the racks of the floor."""
        base, ours, theirs = sides = self._sides(scope)
        layout = merge_values(*(side.layout for side in sides))
        tables = {
            key: self._positions(scope, "canvas", *(getattr(s.layout, key) for s in sides))
            for key in ("positions", "sizes")
        }
        for key in ("frames", "notes"):
            old, own, new = (getattr(side.layout, key) for side in sides)
            kept = (item for item in new if item in own or item not in old)
            layout = layout.model_copy(update={key: (*kept, *(i for i in own if i not in old))})
        placement = merge_values(base.placement, ours.placement, theirs.placement)
        if placement is not None:
            placements = [side.placement or Placement() for side in sides]
            board = self._positions(scope, "board", *(own.board_mm for own in placements))
            placement = placement.model_copy(update={"board_mm": board})
        return {"layout": layout.model_copy(update=tables), "placement": placement}

    def _positions(
        self,
        scope: Scope,
        surface: str,
        base: dict[str, T],
        ours: dict[str, T],
        theirs: dict[str, T],
    ) -> dict[str, T]:
        moved = {name: at for name, at in ours.items() if base.get(name) != at}
        lost = [name for name in moved if not self._is_drawn(scope, name)]
        if lost:
            what = f"the {surface} position of {', '.join(lost[:3])}{', …' if lost[3:] else ''}"
            self._drop(scope, what, "That is not drawn at this level.")
        kept = {name: at for name, at in theirs.items() if name in ours or name not in base}
        return kept | {name: at for name, at in moved.items() if name not in lost}

    def _is_drawn(self, scope: Scope, name: str) -> bool:
        """A part that a patch adds is drawn in its block, though no member of it."""
        before, after = self._before[self._sources[scope]], self._after[scope]
        return any(after.readings(name)) or not any(before.readings(name))

    def _lost_levels(self) -> Iterator[Dropped]:
        heirs = {role_of(scope or ""): source for scope, source in self._sources.items()}
        for scope in self._ours:
            if scope not in self._sources.values():
                heir = heirs.get(role_of(scope or ""))
                kept = list(self._edits(heir)) if heir else []
                kept += (own for unit in self._dissolved for own in self._additions(unit))
                if self._ours[scope] is _rack_of(self._ours) and _rack_of(self._theirs):
                    kept.append(("its enclosure", self._ours[scope].enclosure))
                for what, value in self._edits(scope):
                    if (what, value) not in kept:
                        yield Dropped(place_of(scope), what, "There is no such block at this size.")

    def _unwired_hosts(self) -> Iterator[Dropped]:
        """Say where single links reached the same part of every node, and there are more nodes."""
        renaming, wired = self.renaming(), defaultdict(set)
        links = (item for item in self._declarations.added[None] if isinstance(item, Link))
        ends = (renaming.before.read(end) for link in links for end in link.between)
        for own in ends:
            if own and own.rest and own.role in (NODE, TRAY):
                wired[own.role, own.rest].update(renaming.before.ordinals(own))
        for (role, rest), ordinals in wired.items():
            had, has = (len(side.numbers(role)) for side in (renaming.before, renaming.after))
            if 1 < len(ordinals) == had < has:
                reason = f"They are single links. Wire {role}[*]/{rest} as one range instead."
                yield Dropped(place_of(None), f"the links of {rest}, for new {role}s", reason)

    def _additions(self, scope: Scope) -> Iterator[tuple[str, object]]:
        return ((describe(item), item) for item in self._declarations.added[scope])

    def _edits(self, scope: Scope) -> Iterator[tuple[str, object]]:
        base, ours = self._base_of(scope), self._ours[scope]
        yield from self._additions(scope)
        yield from ((_patch_text(p, p.target), p) for p in ours.patches if p not in base.patches)
        for key in (*_SETTINGS, "placement", "layout"):
            if getattr(ours, key) != getattr(base, key):
                yield f"its {key}", ours.layout.notes if key == "layout" else getattr(ours, key)

    def _without_stale_patches(self, ours: Design, design: Design) -> Design:
        if all(design.block(s).patches == block.patches for s, block in self._theirs.items()):
            return design
        known = [value_at(ours, path) for path in _stale_patches(ours)]
        stale = [path for path in _stale_patches(design) if value_at(design, path) not in known]
        for path in stale:
            patch = value_at(design, path)
            what = _patch_text(patch, self._as_written.get(patch.target, patch.target))
            self._drop(str(path[1]) if path[0] == "blocks" else None, what)
        return apply_unchecked(design, [Drop(path) for path in reversed(stale)])


def _by_kind(cabling: list[Declared]) -> dict[str, Any]:
    return {
        "wiring": tuple(item for item in cabling if isinstance(item, WiringRule)),
        "links": tuple(item for item in cabling if isinstance(item, Link)),
    }


def _hosts_in(block: Block) -> set[str]:
    return {item.id for item in block.components} & {NODE, TRAY}


def _rack_of(levels: Mapping[Scope, Block]) -> Block | None:
    """Return the generated rack, which is the top level itself when there is one of it."""
    block = levels.get("rack", levels[None])
    return block if block.enclosure and block.enclosure.kind == "rack" else None


def _contents(design: Design, scope: Scope, levels: Container[Scope]) -> Counter[str | None]:
    """Count the parts and the nodes that a level holds."""
    held: Counter[str | None] = Counter()
    for item in design.block(scope).components:
        is_level = item.block is not None and item.block in levels
        inside = _contents(design, item.block, levels) if is_level else {item.part or item.block: 1}
        held.update({name: each * (item.count or 1) for name, each in inside.items()})
    return held


def _stale_patches(design: Design) -> list[tuple[str | int, ...]]:
    problems = expand(design).netlist.specs.problems
    return [problem.path for problem in problems if problem.rule == "stale-patch"]


def _resolves(shape: BlockIndex, ends: Sequence[Sequence[str]]) -> bool:
    return all(end and all(map(shape.select, end)) for end in ends)


def _patch_text(patch: Patch, target: str) -> str:
    return f"the {'removal' if patch.remove else 'failure' if patch.fail else 'patch'} of {target}"
