"""Adding parts, blocks and templates: by a drop, or by typing a name."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QPoint

from designer.api import load
from designer.drawing.arranging.aligning import on_grid
from designer.drawing.arranging.graph import GAP_Y, extent, in_rows
from designer.drawing.arranging.placing import MOST_BOXES_PINNED, clear_spot
from designer.editing.blocks import add_design_as_block
from designer.editing.clipboard import duplicate
from designer.editing.components import add_block, add_part, rename, set_count, taken_ids
from designer.editing.level import Level, Made, fresh_id
from designer.fabric.arrays import Floats
from designer.gui.canvas.floating.picker import Choice, Picker, closeness
from designer.gui.canvas.surface import Surface
from designer.model.base import KINDS
from designer.model.catalog import Catalog
from designer.model.defaults import kind_of
from designer.model.edits import Edit, Put, apply_edit
from designer.model.layout import BOX_SIZE
from designer.model.structure import MAX_GPUS
from designer.topologies.registry import template_names

# One of {"part": id}, {"block": name} and {"template": name or path}, with an optional "count".
Item = Mapping[str, Any]

_COUNTED = re.compile(r"\s*([0-9]{1,7})\s*[x×]?\s+(.*)|(.*?)\s+[x×]\s*([0-9]{1,7})\s*", re.DOTALL)


def add_item(surface: Surface, item: Item, at: Floats | None = None) -> bool:
    """Add an item, centred on a point of the scene or else below what is there."""
    stage, count = surface.stage, int(item.get("count", 1))
    centres = _free_spots(surface, min(count, MOST_BOXES_PINNED), at)

    def make(level: Level) -> Made:
        made = _one(level, item)
        made = _counted(level, made, item, count) if count > 1 else made
        names = [full_id.removeprefix(level.full("")) for full_id in made.ids]
        places = zip(names, centres.tolist(), strict=False) if count <= MOST_BOXES_PINNED else ()
        steps = (Put(stage.layout_path("positions", name), tuple(xy)) for name, xy in places)
        return Made(made.edit.then(*steps), made.ids)

    surface.hold_still()
    added = stage.edit(make)
    if added:
        is_all_shown = at is not None and count == 1
        surface.bring_into_view(
            stage.bounds_of(stage.picked) if is_all_shown else stage.scene.box_bounds
        )
    surface.setFocus()
    return added


def _one(level: Level, item: Item) -> Made:
    if "part" in item:
        return add_part(level, str(item["part"]))
    if "block" in item:
        return add_block(level, str(item["block"]))
    return add_design_as_block(level, load(item["template"]), item.get("name", item["template"]))


def _counted(level: Level, made: Made, item: Item, count: int) -> Made:
    """Turn a new component into `count` of them, named gpu[0], gpu[1] and so on."""
    steps, label = made.edit.steps, f"Add {count} × {made.edit.label.removeprefix('Add ')}"
    after = level.after(apply_edit(level.design, made.edit))
    if level.alone:
        copies = duplicate(after, made.ids, count - 1)
        return Made(Edit(label, steps + copies.edit.steps), made.ids + copies.ids)
    if "part" in item:
        stem, taken = (
            made.ids[0].removeprefix(level.full("")).rstrip("0123456789"),
            taken_ids(level),
        )
        name = (
            fresh_id(stem, taken) if stem not in taken else _second_name(level, item, stem, taken)
        )
        made = rename(after, made.ids[0], name)
        steps, after = steps + made.edit.steps, after.after(apply_edit(after.design, made.edit))
    made = set_count(after, made.ids[0], count)
    return Made(Edit(label, steps + made.edit.steps), made.ids)


def _second_name(level: Level, item: Item, stem: str, taken: set[str]) -> str:
    """Name a second run of one kind by its part, unless the first run is of that part too."""
    is_repeat = any(c.id == stem and c.part == item["part"] for c in level.block.components)
    return fresh_id(stem if is_repeat else str(item["part"]), taken)


def _free_spots(surface: Surface, count: int, at: Floats | None) -> Floats:
    scene, size = surface.stage.scene, np.array(BOX_SIZE)
    centres, sizes = in_rows(count, size), np.tile(size, (count, 1))
    low, high = extent(centres, sizes)
    if at is None and scene.level.size:
        left, _, right, bottom = scene.bounds
        at = np.array([(left + right) / 2, bottom + 2 * GAP_Y + (high - low)[1] / 2])
    elif at is None:
        at = surface.camera.to_scene(surface.rect().center())
    wanted = centres + on_grid(at - (low + high) / 2)
    return clear_spot(wanted, sizes, scene.centres, scene.sizes)


def quick_add(surface: Surface, text: str = "", at: QPoint | None = None) -> None:
    """Open a search of all that can be added. A number before the name adds that many."""
    point = None if at is None else surface.camera.to_scene(at)
    near = at or QPoint(surface.width() // 2, 72)
    prompt = "Add a part, such as “8 h100”"
    Picker(surface, near, prompt, partial(_choices, surface, point), text)


def _choices(surface: Surface, at: Floats | None, query: str) -> list[Choice]:
    match = _COUNTED.fullmatch(query)
    count = min(max(int(match[1] or match[4]), 1), MAX_GPUS) if match else 1
    words = (match[2] or match[3] or "") if match else query
    ranked = []
    for key, entry_id, text, icon in _addable(surface):
        if (rank := closeness(words, entry_id, f"{text} {icon}")) is not None:
            take = partial(add_item, surface, {key: entry_id, "count": count}, at)
            ranked.append((rank, Choice(f"{count:,} × {text}" if count > 1 else text, icon, take)))
    return [choice for _, choice in sorted(ranked, key=lambda pair: pair[0])]


def _addable(surface: Surface) -> Iterator[tuple[str, str, str, str]]:
    design = surface.document.design
    for name in design.blocks:
        yield "block", name, f"{name} (block)", "block"
    for part_id, text, kind in catalog_parts(surface.document.fabric.catalog):
        yield "part", part_id, text, kind
    for name in template_names():
        yield "template", name, f"{name} (template, as a block)", "block"


def catalog_parts(catalog: Catalog) -> Iterator[tuple[str, str, str]]:
    """Yield each part's id, the text to list it by, and its kind; GPUs first."""
    parts = [(part_id, catalog.part(part_id)) for part_id in catalog.ids("parts")]
    for part_id, part in sorted(parts, key=lambda pair: KINDS.index(kind_of(pair[1]))):
        yield part_id, f"{part.name} ({part_id})" if part.name else part_id, kind_of(part)
