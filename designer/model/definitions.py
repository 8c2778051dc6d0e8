"""Carries parts, link types, media and blocks from one design to another."""

from collections.abc import Iterator
from typing import Any

from designer.model.catalog import NOUNS, SECTIONS, Catalog
from designer.model.design import Block, Design
from designer.model.errors import InputError
from designer.model.naming import free_name
from designer.model.parts import Entries
from designer.model.snapshot import entries_in_use, with_catalog
from designer.model.storage import design_from_data, design_to_data

_REFERRING_KEY = {"parts": "part", "media": "medium", "blocks": "block"}


def standalone(design: Design, block: Block, name: str = "") -> Design:
    """Return a block as a design of its own, with just the definitions that it uses."""
    keys = {key: getattr(block, key) for key in Block.model_fields if key != "budgets"}
    blocks = {used: design.blocks[used] for used in _blocks_used(design, block)}
    bare = Design(name=name, blocks=blocks, **keys)
    catalog = Catalog(design)
    used = entries_in_use(bare, catalog)
    own = {
        s: {i: catalog.entry(s, i) for i in used[s] if i in getattr(design, s)} for s in SECTIONS
    }
    return with_catalog(bare.model_copy(update=own | {"catalog": design.catalog}))


def _blocks_used(design: Design, block: Block) -> Iterator[str]:
    for name in dict.fromkeys(item.block for item in block.components if item.block):
        yield from _blocks_used(design, design.blocks[name])
        yield name


def merge_definitions(target: Design, source: Design) -> tuple[Design, Design]:
    """Add a design's definitions to another. Return both, the source renamed where they clash.

    Where both only saved a catalog entry, the target's specs stand.
    """
    source = with_catalog(source)
    theirs, ours, in_use = Catalog(source), Catalog(target), entries_in_use(target)
    for section in SECTIONS:
        own = {*getattr(source, section), *getattr(target, section)}
        for entry_id in sorted(own & {*entries_in_use(source)[section]} & {*in_use[section]}):
            entry = theirs.entry(section, entry_id)
            if entry == ours.entry(section, entry_id):
                continue
            if section == "link_types":
                cause = f'the two designs define the {NOUNS[section]} "{entry_id}" differently.'
                raise InputError(cause, "Rename it in one of them, or give both the same specs.")
            new_id = free_name(entry_id, {*ours.ids(section), *theirs.ids(section)})
            entries = {i: e for i, e in getattr(source, section).items() if i != entry_id}
            source = source.model_copy(update={section: entries | {new_id: entry}})
            source = _rename(source, section, entry_id, new_id)
    for name in dict.fromkeys(_blocks_used(source, source)):
        if target.blocks.get(name, source.blocks[name]) != source.blocks[name]:
            new_name = free_name(name, {*target.blocks, *source.blocks})
            blocks = {new_name if old == name else old: b for old, b in source.blocks.items()}
            source = _rename(source.model_copy(update={"blocks": blocks}), "blocks", name, new_name)
    changes: dict[str, Any] = {"blocks": target.blocks | source.blocks}
    saved = {}
    for section in SECTIONS:
        new = {i: e for i, e in getattr(source, section).items() if i not in in_use[section]}
        changes[section] = getattr(target, section) | new
        brought = {
            i: e for i, e in getattr(source.catalog, section).items() if i not in in_use[section]
        }
        saved[section] = brought | getattr(target.catalog, section)
    return target.model_copy(update=changes | {"catalog": Entries(**saved)}), source


def _rename(design: Design, section: str, old: str, new: str) -> Design:
    key = _REFERRING_KEY[section]

    def rewritten(value: Any) -> Any:
        if isinstance(value, dict):
            return {k: new if (k, v) == (key, old) else rewritten(v) for k, v in value.items()}
        return list(map(rewritten, value)) if isinstance(value, list) else value

    return design_from_data(rewritten(design_to_data(design)))
