"""Making, counting, dissolving and reusing blocks."""

from dataclasses import replace

import numpy as np

from designer.drawing.arranging.placing import MAX_BOXES_PINNED
from designer.drawing.scene import bounds_round, overlapping, scene_of
from designer.editing.block_inlining import dissolve
from designer.editing.blocks import block_as_design, make_block
from designer.editing.components import set_count
from designer.editing.level import EditScope, Made, fresh_id
from designer.fabric.expand import expand
from designer.fabric.netlist import NONE
from designer.gui.canvas.adding import add_item
from designer.gui.canvas.commands.arranging import afresh
from designer.gui.canvas.commands.changing import picked_ids, prompt
from designer.gui.canvas.floating.card import whole_number
from designer.gui.canvas.scene_model import SceneModel
from designer.gui.canvas.viewport import SchematicViewport
from designer.gui.dialogs.file_choice import choose_file, choose_save_path, file_stem
from designer.gui.settings import last_folder
from designer.model.design import Scope
from designer.model.edits import apply_edit
from designer.model.storage import write_design
from designer.model.structure import MAX_COMPONENTS
from designer.model.wiring import Component


def picked_blocks(model: SceneModel) -> list[int]:
    instance = model.level.boxes.instance
    return [box for box in model.picked.boxes if instance[box] != NONE]


def _spec(model: SceneModel, box: int) -> Component:
    return model.level.fabric.netlist.specs.components[int(model.level.boxes.spec[box])]


def is_one_component(model: SceneModel) -> bool:
    """Say whether the selected boxes are all copies of one component."""
    boxes = model.picked.boxes
    level, some = model.level, (*boxes[:64], *boxes[-1:])
    return len({(level.holder[box], level.member_id(box)) for box in some}) == 1


def ask_block_name(viewport: SchematicViewport) -> None:
    model, ids = viewport.model, picked_ids(viewport.model)
    model.picked_in_pane()
    holds_blocks = bool(picked_blocks(model))

    def accept(name: str) -> None:
        model.edit_or_raise(lambda level: make_block(level, ids, name), model.picked.boxes)
        viewport.fit()

    usual = fresh_id("pod" if holds_blocks else "node", model.document.design.blocks)
    prompt(viewport, "Name of the new block", usual, accept)


def ask_count(viewport: SchematicViewport) -> None:
    model, box = viewport.model, viewport.model.picked.boxes[0]
    full_id, spec = model.level.box_id(box), _spec(model, box)

    def make(level: EditScope, count: int) -> Made:
        made = set_count(level, full_id, count)
        # So many are better laid out afresh than in rows after the first.
        steps = afresh(model) if count > MAX_BOXES_PINNED else ()
        return Made(made.edit.then(*steps), made.ids[: MAX_BOXES_PINNED * 10])

    def accept(text: str) -> None:
        count = whole_number(text, MAX_COMPONENTS)
        model.edit_or_raise(lambda level: make(level, count))
        viewport.bring_into_view(model.picked_bounds)

    prompt(viewport, f"How many of {spec.id}?", str(spec.count or 1), accept)


def dissolve_blocks(viewport: SchematicViewport) -> None:
    """Dissolve the selected instances. If their parts would cover others, lay all out afresh."""
    model, ids = viewport.model, picked_ids(viewport.model)
    model.picked_in_pane()

    def make(level: EditScope) -> Made:
        made = dissolve(level, ids)
        scene = scene_of(expand(apply_edit(level.design, made.edit)), level.instance)
        new = np.isin(scene.level.boxes.names, [i.removeprefix(level.full("")) for i in made.ids])
        covers = overlapping(scene.box_bounds[~new], bounds_round(scene.box_bounds[new])).any()
        steps = afresh(model) if covers or len(ids) > 1 else ()
        return replace(made, edit=made.edit.then(*steps))

    if model.edit(make):
        viewport.fit()


def block_to_save(model: SceneModel) -> Scope:
    """Return the block of the first selected instance, or else the one in view."""
    chosen = picked_blocks(model)
    return _spec(model, chosen[0]).block if chosen else model.document.view.scope


def save_block(viewport: SchematicViewport) -> None:
    name = block_to_save(viewport.model) or ""
    path = choose_save_path(viewport, "Save Block", last_folder() / f"{file_stem(name)}.json")
    if path is not None:
        write_design(block_as_design(viewport.document.design, name), path)
        viewport.document.notices.tell(f"Saved {name} as {path}.")


def insert_design(viewport: SchematicViewport) -> None:
    if path := choose_file(viewport, "Add a Design as a Block"):
        add_item(viewport, {"template": str(path), "name": file_stem(path.stem)})
