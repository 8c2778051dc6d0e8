"""Unrolls blocks into netlists. Each block is unrolled once, then copied by array arithmetic."""

import numpy as np

from designer.fabric.netlist import NONE, InstanceRows, LinkRows, Netlist, Origin, SlotRows, Specs
from designer.fabric.patching import apply_patches
from designer.fabric.patterns import wire
from designer.graph.arrays import Content, Ints
from designer.model.block_index import BlockIndex, Member, join_path
from designer.model.design import Block, Design, Scope
from designer.model.finding import Finding
from designer.model.structure import Shapes, is_one_instance, selections
from designer.model.wiring import Selector, WiringRule


def unroll_unpatched(design: Design, shapes: Shapes, scope: Scope) -> Netlist:
    """Return the netlist of a block before its own patches, but with the parts that they add."""
    return _Unroller(design, shapes).unpatched(scope)


def unpatched_key(design: Design, scope: Scope) -> Content:
    """Return all that `unroll_unpatched` reads."""
    blocks = [
        (name, block.components, block.wiring, block.links, name == scope or block.patches)
        for name, block in design.scopes()
    ]
    patches = enumerate(design.block(scope).patches)
    return Content(blocks, [(index, patch) for index, patch in patches if patch.add_components])


def _slots_of(shape: BlockIndex, selector: Selector | None) -> Ints:
    found = (selection.slots() for selection in selections(shape, selector or ()))
    return np.concatenate([np.empty(0, np.int64), *found])


class _Unroller:
    def __init__(self, design: Design, shapes: Shapes) -> None:
        self._design, self._shapes = design, shapes
        self._specs = Specs()
        self._netlists: dict[Scope, Netlist] = {}

    def netlist(self, scope: Scope) -> Netlist:
        if scope not in self._netlists:
            netlist = self._netlists[scope] = self.unpatched(scope)
            apply_patches(netlist, self._design.block(scope).patches)
        return self._netlists[scope]

    def unpatched(self, scope: Scope) -> Netlist:
        block, shape = self._design.block(scope), self._shapes[scope]
        specs = self._specs
        specs.scopes.append(shape.scope)
        itself = np.array([[NONE], [len(specs.scopes) - 1], [NONE], [0]], np.int32)
        instances, links = [InstanceRows(*itself)], []
        spec, instance, state = np.zeros((3, shape.slots), np.int32)
        slots = SlotRows(spec, instance, state, np.arange(shape.slots, dtype=float))
        for index, component in enumerate(block.components):
            member = shape.members[component.id]
            declared = specs.add_component(component, Origin(shape.scope, ("components", index)))
            if component.block is None:
                slots.spec[member.first_slot : member.first_slot + (member.count or 1)] = declared
            else:
                inner = self.netlist(component.block)
                _copy_slots(slots, inner, member)
                instances.append(_copy_instances(inner, member, declared))
                links.append(_copy_links(inner, member))
        self._place_patch_additions(block, shape, slots)
        links += (self._rule_links(rule, shape, index) for index, rule in enumerate(block.wiring))
        links.append(self._written_links(block, shape))
        return Netlist(shape, specs, slots, InstanceRows.stack(instances), LinkRows.stack(links))

    def _place_patch_additions(self, block: Block, shape: BlockIndex, slots: SlotRows) -> None:
        for number, patch in enumerate(block.patches):
            target = shape.select(patch.target) if patch.add_components else None
            if target is None or not is_one_instance(target):
                continue
            end = target.first_slot() + target.steps[-1][0].slots_each
            for index, component in enumerate(patch.add_components):
                slot = shape.members[join_path(patch.target, component.id)].first_slot
                origin = Origin(shape.scope, ("patches", number, "add_components", index))
                slots.spec[slot] = self._specs.add_component(component, origin)
                slots.instance[slot] = target.instances()[0]
                # A deeper instance ends before the one around it does.
                slots.order[slot] = end - 1 + 1 / (1 + len(target.steps))

    def _rule_links(self, rule: WiringRule, shape: BlockIndex, index: int) -> LinkRows:
        origin = Origin(shape.scope, ("wiring", index))
        sources, targets = _slots_of(shape, rule.sources), _slots_of(shape, rule.targets)
        a, b, count = wire(rule.pattern, sources, targets, rule.count, rule.groups)
        if len(a) == 0 or (rule.pattern == "one-to-one" and len(sources) != len(targets)):
            message = (
                f"The {rule.pattern} rule from {rule.sources} has {len(sources)} sources and "
                f"{len(targets)} targets, so it makes {len(a)} bundles and leaves the rest unwired."
            )
            fix = "Make the two ranges match, or choose another pattern."
            finding = Finding("uneven-rule", "warning", (), message, fix, path=origin.path)
            self._specs.problems.append(finding)
        if rule.pattern in ("each-to-each", "spread", "grouped") and _repeats(sources, targets):
            a, b, count = _merge_parallel(a, b, count)
        return LinkRows.new(a, b, count, self._specs.add_link(rule, origin))

    def _written_links(self, block: Block, shape: BlockIndex) -> LinkRows:
        rows = [
            (
                *map(shape.slot_of, link.between),
                link.count,
                self._specs.add_link(link, Origin(shape.scope, ("links", index))),
            )
            for index, link in enumerate(block.links)
        ]
        a, b, count, spec = np.array(rows, np.int32).reshape(-1, 4).T
        return LinkRows.new(a, b, count, spec)


def _repeats(sources: Ints, targets: Ints) -> bool:
    return any(
        len(slots) and np.bincount(slots - slots.min()).max() > 1 for slots in (sources, targets)
    )


def _merge_parallel(a: Ints, b: Ints, count: Ints) -> tuple[Ints, Ints, Ints]:
    """Make one bundle of each pair that a rule joins twice, since its ranges repeat a part."""
    pairs, inverse = np.unique(a.astype(np.int64) << 32 | b, return_inverse=True)
    return pairs >> 32, pairs & 0xFFFFFFFF, np.bincount(inverse, count).astype(np.int64)


def _offsets(member: Member, first: int, stride: int, rows: int) -> Ints:
    return np.repeat(first + stride * np.arange(member.count or 1, dtype=np.int32), rows)


def _copy_slots(slots: SlotRows, inner: Netlist, member: Member) -> None:
    size, copies = member.slots_each, inner.slots.tile(member.count or 1)
    span = slice(member.first_slot, member.first_slot + len(copies.spec))
    slots.spec[span], slots.state[span] = copies.spec, copies.state
    slots.instance[span] = copies.instance + _offsets(
        member, member.first_instance, member.instances_each, size
    )
    slots.order[span] = copies.order + _offsets(member, member.first_slot, size, size)


def _copy_instances(inner: Netlist, member: Member, spec: int) -> InstanceRows:
    size, copies = member.instances_each, inner.instances.tile(member.count or 1)
    copies.parent += _offsets(member, member.first_instance, size, size)
    copies.parent[::size], copies.spec[::size] = 0, spec
    return copies


def _copy_links(inner: Netlist, member: Member) -> LinkRows:
    rows, copies = len(inner.links.a), inner.links.tile(member.count or 1)
    first_slots = _offsets(member, member.first_slot, member.slots_each, rows)
    copies.a += first_slots
    copies.b += first_slots
    copies.owner += _offsets(member, member.first_instance, member.instances_each, rows)
    return copies
