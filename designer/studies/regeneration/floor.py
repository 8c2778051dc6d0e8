"""Carries a placement in racks over to regenerated hardware."""

from designer.fabric.expand import expand
from designer.model.design import Design
from designer.model.edits import apply_edit
from designer.model.errors import InputError
from designer.solver.placement.limits import strictest
from designer.solver.placement.racks import place_racks
from designer.studies.regeneration.identity import Renaming
from designer.studies.regeneration.merging import Dropped


def carry_floor(ours: Design, design: Design, renaming: Renaming, dropped: list[Dropped]) -> Design:
    """Place the regenerated boxes by the limits that ours were placed by."""
    assert ours.placement is not None and design.placement is not None
    limits = strictest(group.limits for group in ours.placement.racks)
    empty = design.placement.model_copy(update={"racks": (), "mounts": {}, "floor_m": {}})
    design = design.model_copy(update={"placement": empty})
    for name in (*ours.placement.mounts, *ours.placement.floor_m):
        dropped.append(Dropped("placement", f"the place of {name}", "The floor is placed afresh."))
    try:
        return apply_edit(design, place_racks(expand(design), limits=limits))
    except InputError as error:
        dropped.append(Dropped("placement", "the racks", error.cause))
        return design
