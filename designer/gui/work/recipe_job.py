"""Regenerates a design for the window, whose canvas saves positions that nobody chose."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from designer.drawing.arranging.placing import MAX_BOXES_PINNED, clear_spot
from designer.drawing.scene import scene_of
from designer.fabric.expand import expand
from designer.model.design import Design
from designer.model.edits import Put, apply_unchecked
from designer.model.errors import InputError
from designer.model.layout import BOX_SIZE
from designer.studies.regeneration import Regeneration, recipe_of, regenerate
from designer.studies.regeneration.recipe import extract_node, find_node, generate

_Positions = dict[str, tuple[float, float]]


def regenerate_drawn(design: Design, changes: Mapping[str, object]) -> Regeneration:
    """Regenerate, and lay the generated boxes out afresh unless one of them was moved."""
    saved = design.layout.positions
    before = _automatic_positions(design) if saved else {}
    if not before or any(saved.get(name, at) != at for name, at in before.items()):
        return regenerate(design, changes)
    own = {name: at for name, at in saved.items() if name not in before}
    made = regenerate(_with_positions(design, own), changes)
    own = made.design.layout.positions
    after = _automatic_positions(made.design) if own else {}
    if not after:
        return made
    wanted, others = np.array([*own.values()], float), np.array([*after.values()])
    sizes, other_sizes = (np.tile(BOX_SIZE, (len(each), 1)) for each in (wanted, others))
    clear = clear_spot(wanted, sizes, others, other_sizes).round(1).tolist()
    own = {name: (x, y) for name, (x, y) in zip(own, clear, strict=True)}
    return replace(made, design=_with_positions(made.design, after | own))


def _automatic_positions(design: Design) -> _Positions:
    """Return what the canvas saves for the recipe's top level, if the generator leaves it free."""
    use = recipe_of(design)
    if use is None:
        return {}
    try:
        node = find_node(design, use)
        fresh = generate(design, use, extract_node(design, use, node) if node else None, {})
    except InputError:
        return {}
    if fresh.layout.positions or sum(c.count or 1 for c in fresh.components) > MAX_BOXES_PINNED:
        return {}
    scene = scene_of(expand(fresh))
    centres = scene.centres.round(1).tolist()
    return {name: (x, y) for name, (x, y) in zip(scene.level.boxes.names, centres, strict=True)}


def _with_positions(design: Design, positions: _Positions) -> Design:
    return apply_unchecked(design, [Put(("layout", "positions"), positions)])
