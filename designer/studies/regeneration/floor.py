"""Carries a placement in racks over to regenerated hardware."""

from designer.fabric.expand import expand
from designer.model.design import Design
from designer.model.edits import Put, apply_unchecked
from designer.model.placement import Placement
from designer.model.structure import check_structure
from designer.solver.placement.carrying import carry_placement
from designer.solver.placement.frames import mount_frames
from designer.solver.placement.inventory import last_phase
from designer.studies.regeneration.matching import match_designs
from designer.studies.regeneration.merging import Dropped


def carry_floor(ours: Design, design: Design, theirs: Design, dropped: list[Dropped]) -> Design:
    """Leave the boxes that remain where ours has them, and place the new ones."""
    merged = design.placement or Placement()
    if _is_one_rack(ours) or _is_one_rack(design):
        return _carry_elevation(ours, design, theirs, dropped)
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


def _carry_elevation(
    ours: Design, design: Design, theirs: Design, dropped: list[Dropped]
) -> Design:
    """Keep the moves in a rack, which were merged as written, unless they clash with its boxes."""
    assert ours.placement is not None and design.placement is not None
    generated = design.model_copy(update={"placement": theirs.placement})
    if not (_is_one_rack(ours) and _is_one_rack(design)):
        dropped.append(Dropped("placement", "the placement", "The number of racks has changed."))
        return generated
    if apply_unchecked(ours, mount_frames(expand(ours))).placement == ours.placement:
        return apply_unchecked(generated, mount_frames(expand(generated)))
    shape, written = check_structure(design)[None], design.placement.mounts
    mounts = {name: mount for name, mount in written.items() if shape.select(name)}
    for name in sorted(written.keys() - mounts.keys()):
        dropped.append(Dropped(f"placement.mounts.{name}", "a move by hand", "The box is gone."))
    design = apply_unchecked(design, [Put(("placement", "mounts"), mounts)])
    if len(expand(design).floor.overlaps()[0]):
        dropped.append(Dropped("placement.mounts", "the moves by hand", "Boxes would overlap."))
        return generated
    return design
