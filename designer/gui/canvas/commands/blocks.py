"""Making, counting, dissolving and reusing blocks."""

import numpy as np

from designer.drawing.arranging.placing import MAX_BOXES_PINNED
from designer.drawing.scene import bounds_round, overlapping, scene_of
from designer.editing.blocks import block_as_design, make_block
from designer.editing.components import set_count
from designer.editing.dissolving import dissolve
from designer.editing.level import EditScope, Made, fresh_id
from designer.fabric.expand import expand
from designer.fabric.netlist import NONE
from designer.gui.canvas.commands.adding import add_item
from designer.gui.canvas.commands.arranging import afresh
from designer.gui.canvas.commands.changing import picked_ids, prompt
from designer.gui.canvas.floating.prompt import whole_number
from designer.gui.canvas.scene_model import SceneModel
from designer.gui.canvas.surface import Surface
from designer.gui.dialogs.file_choice import choose_file, choose_save_path, file_stem
from designer.gui.settings import last_folder
from designer.model.design import Scope
from designer.model.edits import apply_edit
from designer.model.storage import write_design
from designer.model.structure import MAX_COMPONENTS
from designer.model.wiring import Component


def picked_blocks(stage: SceneModel) -> list[int]:
    return [box for box in stage.picked.boxes if stage.level.boxes.instance[box] != NONE]


def _spec(stage: SceneModel, box: int) -> Component:
    return stage.level.fabric.netlist.specs.components[int(stage.level.boxes.spec[box])]


def is_one_component(stage: SceneModel) -> bool:
    """Say whether the selected boxes are all copies of one component."""
    boxes = stage.picked.boxes
    return (
        bool(boxes) and len({stage.level.member_id(box) for box in (*boxes[:64], boxes[-1])}) == 1
    )


def ask_block_name(surface: Surface) -> None:
    stage, ids = surface.stage, picked_ids(surface.stage)
    holds_blocks = bool(picked_blocks(stage))

    def accept(name: str) -> None:
        stage.edit_or_raise(lambda level: make_block(level, ids, name), stage.picked.boxes)
        surface.fit()

    usual = fresh_id("pod" if holds_blocks else "node", stage.document.design.blocks)
    prompt(surface, "Name of the new block", usual, accept)


def ask_count(surface: Surface) -> None:
    stage, box = surface.stage, surface.stage.picked.boxes[0]
    full_id, spec = stage.level.box_id(box), _spec(stage, box)

    def make(level: EditScope, count: int) -> Made:
        made = set_count(level, full_id, count)
        # So many are better laid out afresh than in rows after the first.
        steps = afresh(stage) if count > MAX_BOXES_PINNED else ()
        return Made(made.edit.then(*steps), made.ids[: MAX_BOXES_PINNED * 10])

    def accept(text: str) -> None:
        count = whole_number(text, MAX_COMPONENTS)
        stage.edit_or_raise(lambda level: make(level, count))
        surface.bring_into_view(stage.picked_bounds)

    prompt(surface, f"How many of {spec.id}?", str(spec.count or 1), accept)


def dissolve_blocks(surface: Surface) -> None:
    """Dissolve the selected instances. If their parts would cover others, lay all out afresh."""
    stage, ids = surface.stage, picked_ids(surface.stage)

    def make(level: EditScope) -> Made:
        made = dissolve(level, ids)
        scene = scene_of(expand(apply_edit(level.design, made.edit)), level.instance)
        new = np.isin(scene.level.boxes.names, [i.removeprefix(level.full("")) for i in made.ids])
        covers = overlapping(scene.box_bounds[~new], bounds_round(scene.box_bounds[new])).any()
        return Made(made.edit.then(*afresh(stage)), made.ids) if covers or len(ids) > 1 else made

    if stage.edit(make):
        surface.fit()


def block_to_save(stage: SceneModel) -> Scope:
    """Return the block of the first selected instance, or else the one in view."""
    chosen = picked_blocks(stage)
    return _spec(stage, chosen[0]).block if chosen else stage.document.view.scope


def save_block(surface: Surface) -> None:
    name = block_to_save(surface.stage) or ""
    path = choose_save_path(surface, "Save Block", last_folder() / f"{file_stem(name)}.json")
    if path is not None:
        write_design(block_as_design(surface.document.design, name), path)
        surface.document.notices.tell(f"Saved {name} as {path}.")


def insert_design(surface: Surface) -> None:
    if path := choose_file(surface, "Add a Design as a Block"):
        add_item(surface, {"template": str(path), "name": file_stem(path.stem)})
