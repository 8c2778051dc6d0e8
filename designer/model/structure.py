"""Checks that a design's names resolve and that it is within the limits, before expanding it."""

from dataclasses import dataclass

from designer.model.arithmetic import ceil_div
from designer.model.block_index import BlockIndex, ComponentRange, join_path
from designer.model.catalog import SECTIONS, Catalog
from designer.model.design import Block, Design, Scope, scope_path
from designer.model.errors import InputError, Place, place_text, suggest
from designer.model.hostlist import count_hosts
from designer.model.wiring import AUTO_MEDIUM, Cabling, Changes, Component, Link, Patch, Selector
from designer.model.wiring import WiringRule as Rule

MAX_GPUS = 1_048_576
MAX_BUNDLES = 20_000_000
MAX_COMPONENTS = 20_000_000
MAX_DEPTH = 16

Shapes = dict[Scope, BlockIndex]


@dataclass
class _Totals:
    gpus: int = 0
    bundles: int = 0
    depth: int = 0


def check_structure(design: Design, catalog: Catalog | None = None) -> Shapes:
    """Return the shape of every block, or raise an InputError that names the first fault."""
    checker = _Checker(design, catalog or Catalog(design))
    for section in SECTIONS:
        for entry_id in getattr(design, section):
            checker.catalog.entry(section, entry_id)
    for part_id in design.parts:
        checker.check_part(part_id, ())
    for scope, _ in design.scopes():
        checker.shape(scope, () if scope is None else (scope,))
    return checker.shapes


def is_checked(patch: Patch) -> bool:
    """Say whether a patch bears on `check_structure`."""
    return bool(patch.set is not None or patch.add_components or patch.add_links)


def selections(shape: BlockIndex, selector: Selector, place: Place = ()) -> list[ComponentRange]:
    """Resolve one end of a wiring rule to the parts that it stands for."""
    found = []
    for text in (selector,) if isinstance(selector, str) else selector:
        selection = shape.select(text)
        if selection is None or selection.inner is not None:
            raise _no_component(shape, text, place)
        found.append(selection)
    return found


def _no_component(shape: BlockIndex, text: str, place: Place) -> InputError:
    selection = shape.select(text)
    if selection is None:
        cause = f'no component is named "{text}".'
        fix = suggest(text, shape.nearby_names(text), 'add it under "components"')
    elif selection.inner is not None:
        cause = f'"{text}" is a block, and links join parts.'
        inside = selection.inner.slot_name(0) if selection.inner.slots else "gpu[0]"
        fix = f'Name a part inside it, such as "{text}/{inside}".'
    else:
        cause = f'"{text}" stands for {selection.size} components, and a link\'s end is one.'
        fix = 'Give one index, or write a rule under "wiring".'
    return InputError(cause, fix, place_text(place))


class _Checker:
    def __init__(self, design: Design, catalog: Catalog) -> None:
        self.design, self.catalog = design, catalog
        self.shapes: Shapes = {}
        self._totals: dict[Scope, _Totals] = {}
        self._is_gpu: dict[str, bool] = {}
        self._gpu_members: set[tuple[Scope, str]] = set()

    def check_part(self, part_id: str, place: Place) -> bool:
        """Check that a part and its ports resolve, and say whether it is a GPU."""
        if part_id not in self._is_gpu:
            self._is_gpu[part_id] = self.catalog.part(part_id, place).kind == "gpu"
            self.catalog.pools(part_id)
        return self._is_gpu[part_id]

    def shape(self, scope: Scope, chain: tuple[str, ...]) -> BlockIndex:
        if scope in self.shapes:
            return self.shapes[scope]
        block, here = self.design.block(scope), scope_path(scope)
        shape, totals = BlockIndex(scope), _Totals()
        for index, component in enumerate(block.components):
            self._add_component(shape, totals, component, (*here, "components", index), chain)
        _check_distinct_paths(shape, block, here)
        for index, patch in enumerate(block.patches):
            if is_checked(patch):
                self._check_patch(shape, totals, patch, (*here, "patches", index))
        for index, rule in enumerate(block.wiring):
            totals.bundles += self._check_rule(shape, rule, (*here, "wiring", index))
        link_ids: set[str] = set()
        for index, link in enumerate(block.links):
            self._check_link(shape, link, (*here, "links", index), link_ids)
        totals.bundles += len(block.links)
        _check_limits(shape, totals, here or ("components",))
        self.shapes[scope], self._totals[scope] = shape, totals
        return shape

    def _add_component(
        self,
        shape: BlockIndex,
        totals: _Totals,
        item: Component,
        place: Place,
        chain: tuple[str, ...],
    ) -> None:
        if item.id in shape.members:
            raise _duplicate(item.id, place)
        if (item.part is None) == (item.block is None):
            cause = 'a component takes either "part" or "block".'
            raise InputError(cause, "Give exactly one of them.", place_text(place))
        if item.block is not None and item.circuits is not None:
            cause = "circuits join the ports of a part, and this is a block."
            fix = "Move them to the part inside it."
            raise InputError(cause, fix, place_text([*place, "circuits"]))
        _check_circuits(item, place)
        if isinstance(item.hostnames, str):
            try:
                count_hosts(item.hostnames)
            except InputError as error:
                raise InputError(
                    error.cause, error.fix, place_text([*place, "hostnames"])
                ) from None
        count, inner = item.count or 1, None
        if item.part is not None:
            if self.check_part(item.part, (*place, "part")):
                totals.gpus += count
                self._gpu_members.add((shape.scope, item.id))
        elif item.block is not None:
            inner = self._inner_shape(item.block, (*place, "block"), chain)
            inside = self._totals[item.block]
            totals.gpus += count * inside.gpus
            totals.bundles += count * inside.bundles
            totals.depth = max(totals.depth, inside.depth + 1)
        shape.add(item.id, item.count, inner)

    def _inner_shape(self, name: str, place: Place, chain: tuple[str, ...]) -> BlockIndex:
        if name not in self.design.blocks:
            fix = suggest(name, self.design.blocks, 'define it under "blocks"')
            raise InputError(f'no block is named "{name}".', fix, place_text(place))
        if name in chain:
            cycle = " > ".join((*chain[chain.index(name) :], name))
            cause = f"blocks contain each other in a cycle: {cycle}."
            raise InputError(cause, "Remove one of these uses.", place_text(place))
        if len(chain) >= MAX_DEPTH:
            raise _too_deep(place)
        return self.shape(name, (*chain, name))

    def _check_cabling(self, cabling: Cabling | Changes, place: Place) -> None:
        if cabling.type is not None:
            self.catalog.link_type(cabling.type, (*place, "type"))
        if cabling.medium is not None and cabling.medium != AUTO_MEDIUM:
            self.catalog.medium(cabling.medium, (*place, "medium"))
        for end, medium_id in enumerate(cabling.lead_media or ()):
            here = (*place, "lead_media", end)
            medium = self.catalog.medium(medium_id, here)
            has_loss = medium.loss_dB_per_m is not None or medium.loss_dB_per_m_by_GHz
            if medium.form not in ("trace", "flyover") or not has_loss:
                cause = f'"{medium_id}" is no trace or flyover that states its loss per metre.'
                raise InputError(cause, 'Use one that is, such as "flyover".', place_text(here))

    def _check_link(self, shape: BlockIndex, link: Link, place: Place, link_ids: set[str]) -> None:
        for end, name in enumerate(link.between):
            if shape.slot_of(name) is None:
                raise _no_component(shape, name, (*place, "between", end))
        self._check_cabling(link, place)
        if link.id is not None:
            if link.id in link_ids or shape.select(link.id) is not None:
                raise _duplicate(link.id, place)
            link_ids.add(link.id)

    def _check_rule(self, shape: BlockIndex, rule: Rule, place: Place) -> int:
        """Check a rule, and return how many bundles it makes at most."""
        self._check_cabling(rule, place)
        if (rule.targets is None) != (rule.pattern in ("ring", "mesh")):
            cause = (
                f'the pattern "{rule.pattern}" {"needs" if rule.targets is None else "takes no"}'
            )
            raise InputError(f'{cause} "targets".', "Correct the rule.", place_text(place))
        sources = sum(s.size for s in selections(shape, rule.sources, (*place, "sources")))
        targets = sum(s.size for s in selections(shape, rule.targets or (), (*place, "targets")))
        if max(sources, targets) > MAX_COMPONENTS:
            return max(sources, targets)
        targets_each = ceil_div(targets, rule.groups)
        return {
            "each-to-each": sources * targets_each,
            "spread": sources * min(rule.count, targets_each),
            "mesh": sources * (ceil_div(sources, rule.groups) - 1) // 2,
            "one-to-one": min(sources, targets),
        }.get(rule.pattern, max(sources, targets))

    def _check_patch(self, shape: BlockIndex, totals: _Totals, patch: Patch, place: Place) -> None:
        if patch.set is not None:
            self._check_cabling(patch.set, (*place, "set"))
            _check_circuits(patch.set, (*place, "set"))
            if patch.set.part is not None and self.check_part(
                patch.set.part, (*place, "set", "part")
            ):
                totals.gpus += self._other_parts(shape, shape.select(patch.target))
        for index, link in enumerate(patch.add_links):
            self._check_cabling(link, (*place, "add_links", index))
        totals.bundles += len(patch.add_links)
        for index, item in enumerate(patch.add_components):
            here = (*place, "add_components", index)
            if item.part is None or item.block is not None or item.count is not None:
                cause = 'a patch adds single parts, with no "block" or "count".'
                raise InputError(cause, "List each part.", place_text(here))
            _check_circuits(item, here)
            totals.gpus += self.check_part(item.part, (*here, "part"))
            if is_one_instance(shape.select(patch.target)):
                name = join_path(patch.target, item.id)
                if shape.select(name) is not None:
                    raise _duplicate(name, here)
                shape.add(name, None, None)

    def _other_parts(self, shape: BlockIndex, selection: ComponentRange | None) -> int:
        """Count the selected parts that are not written as GPUs."""
        if selection is None or selection.inner is not None:
            return 0
        *outer, (member, _) = selection.steps
        holder = (outer[-1][0].inner if outer else None) or shape
        return 0 if (holder.scope, member.id) in self._gpu_members else selection.size


def is_one_instance(selection: ComponentRange | None) -> bool:
    """Say whether a selection is a single block instance, which a patch can add to."""
    return selection is not None and selection.inner is not None and selection.size == 1


def _check_circuits(item: Component | Changes, place: Place) -> None:
    used: set[str] = set()
    for index, circuit in enumerate(item.circuits or ()):
        for port in map(str, circuit):
            if port in used:
                cause = f"port {port} is joined twice."
                fix = "Give each circuit two ports of its own."
                raise InputError(cause, fix, place_text([*place, "circuits", index]))
            used.add(port)


def _check_distinct_paths(shape: BlockIndex, block: Block, here: Place) -> None:
    for index, component in enumerate(block.components):
        looks_like_a_path = "/" in component.id or component.id.endswith("]")
        if looks_like_a_path and len(list(shape.readings(component.id))) > 1:
            raise _duplicate(component.id, (*here, "components", index))


def _check_limits(shape: BlockIndex, totals: _Totals, place: Place) -> None:
    if totals.depth > MAX_DEPTH:
        raise _too_deep(place)
    for count, limit, noun in (
        (totals.gpus, MAX_GPUS, "GPUs"),
        (totals.bundles, MAX_BUNDLES, "link bundles"),
        (shape.slots + shape.instances - 1, MAX_COMPONENTS, "components"),
    ):
        if count > limit:
            cause = f"this expands to {count:,} {noun}, past the limit of {limit:,} {noun}."
            raise InputError(cause, "Lower a count, or split the design.", place_text(place))


def _too_deep(place: Place) -> InputError:
    cause = f"blocks are nested past the limit of {MAX_DEPTH} deep."
    return InputError(cause, "Dissolve one level.", place_text(place))


def _duplicate(name: str, place: Place) -> InputError:
    cause = f'duplicate id: "{name}" is already used.'
    return InputError(cause, "Give each its own id.", place_text([*place, "id"]))
