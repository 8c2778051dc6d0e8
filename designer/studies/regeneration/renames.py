"""Takes the user's names off generated components and blocks, and puts them back afterwards."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from designer.editing.level import with_block
from designer.editing.references import renaming, respelt
from designer.model.design import Design, Scope


@dataclass(frozen=True)
class Renames:
    """New ids of components and new names of blocks, by the old ones."""

    components: Mapping[str, str]
    blocks: Mapping[str, str]

    def reverse(self) -> "Renames":
        """Return the renames that undo these."""
        tables = (self.components, self.blocks)
        return Renames(*({new: old for old, new in table.items()} for table in tables))

    def apply(self, design: Design, levels: Iterable[Scope]) -> Design:
        """Rename within some levels, and respell all that refers to them."""
        for scope in levels:
            taken = {item.id for item in design.block(scope).components}
            ids = {old: new for old, new in self.components.items() if new not in taken}
            design = respelt(design, scope, renaming(ids))
            items = design.block(scope).components
            renamed = (own.model_copy(update={"id": ids.get(own.id, own.id)}) for own in items)
            design = with_block(design, scope, components=tuple(renamed))
        names = {old: new for old, new in self.blocks.items() if new not in design.blocks}
        for scope, block in list(design.scopes()):
            used = (
                own.model_copy(update={"block": names[own.block]}) if own.block in names else own
                for own in block.components
            )
            design = with_block(design, scope, components=tuple(used))
        blocks = {names.get(name, name): block for name, block in design.blocks.items()}
        return design.model_copy(update={"blocks": blocks})


def find_renames(base: Design, ours: Design, levels: Iterable[Scope]) -> Renames:
    """A component was renamed if one that is otherwise the same stands in its place in the list."""
    components: dict[str, str] = {}
    blocks: dict[str, str] = {}
    generated = set(levels)

    def compare(old_scope: Scope, new_scope: Scope) -> None:
        old_items, new_items = base.block(old_scope).components, ours.block(new_scope).components
        old_ids, new_ids = ({item.id for item in items} for items in (old_items, new_items))
        for old, new in zip(old_items, new_items, strict=False):
            is_same_block = old.block == new.block or bool(
                old.block
                and new.block
                and old.block not in ours.blocks
                and new.block not in generated
            )
            if not is_same_block or (old.part, old.count) != (new.part, new.count):
                continue
            if old.id not in new_ids and new.id not in old_ids:
                components[old.id] = new.id
            if old.block and new.block and old.block in generated:
                if old.block != new.block:
                    blocks[old.block] = new.block
                compare(old.block, new.block)

    compare(None, None)
    return Renames(components, blocks)
