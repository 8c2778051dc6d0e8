"""Carries a placement in racks over to regenerated hardware."""

from designer.fabric.expand import expand
from designer.model.design import Design
from designer.model.edits import apply_unchecked
from designer.model.placement import Placement
from designer.model.structure import check_structure
from designer.solver.placement.carrying import carry_placement
from designer.solver.placement.frames import mount_frames
from designer.solver.placement.inventory import last_phase
from designer.studies.regeneration.matching import match_designs
from designer.studies.regeneration.merging import Dropped


def carry_floor(ours: Design, design: Design, dropped: list[Dropped]) -> Design:
    """Leave the boxes that remain where ours has them, and place the new ones."""
    merged = design.placement or Placement()
    if _is_one_rack(ours) or _is_one_rack(design):
        return design.model_copy(update={"placement": _pruned(design, merged, dropped)})
    before = expand(last_phase(ours))
    after = expand(last_phase(design.model_copy(update={"placement": None})))
    same = match_designs(before, after)
    placement, losses = carry_placement(before, after, same.slot, same.instance)
    dropped += (Dropped(*loss) for loss in losses)
    placement = placement.model_copy(update={"board_mm": merged.board_mm})
    design = design.model_copy(update={"placement": placement})
    # A kind of frame that is new is mounted as `place` would mount it.
    has_new_frames = any(_is_bare_frame(ours, design, name) for name in design.blocks)
    return apply_unchecked(design, mount_frames(after)) if has_new_frames else design


def _is_one_rack(design: Design) -> bool:
    return design.enclosure is not None and design.enclosure.kind == "rack"


def _is_bare_frame(ours: Design, design: Design, name: str) -> bool:
    enclosure = design.blocks[name].enclosure
    return name not in ours.blocks and enclosure is not None and enclosure.kind == "rack"


def _pruned(design: Design, placement: Placement, dropped: list[Dropped]) -> Placement:
    """Return a rack's elevation, which was merged as drawn, less the boxes that are gone."""
    shape = check_structure(design)[None]
    mounts = {name: mount for name, mount in placement.mounts.items() if shape.select(name)}
    floor: dict[str, object] = {"racks": (), "floor_m": {}} if _is_one_rack(design) else {}
    lost = [name for name in placement.mounts if name not in mounts]
    for name in (*lost, *(placement.floor_m if floor else ())):
        dropped.append(Dropped("placement", f"the place of {name}", "It is not at this level."))
    return placement.model_copy(update={"mounts": mounts} | floor)
