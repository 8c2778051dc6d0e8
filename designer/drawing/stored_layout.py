"""Stores the automatic layout in a design, so that later edits move nothing."""

from designer.drawing.arranging.automatic import arrange
from designer.drawing.arranging.graph import graph_of
from designer.drawing.arranging.placing import MAX_BOXES_PINNED, box_sizes
from designer.drawing.level import level_of
from designer.fabric.expand import expand
from designer.model.design import Design, scope_path
from designer.model.edits import Edit, Put, apply_edit


def with_stored_layout(design: Design) -> Design:
    """Give positions to each level that has none. A very large level stays automatic."""
    steps = []
    for scope, block in design.scopes():
        boxes = sum(component.count or 1 for component in block.components)
        if not block.layout.positions and 0 < boxes <= MAX_BOXES_PINNED:
            level = level_of(expand(design if scope is None else design.only(scope), scope))
            centres = arrange(graph_of(level, box_sizes(level, block.layout))).round().tolist()
            positions = dict(zip(level.boxes.names, map(tuple, centres), strict=True))
            steps.append(Put((*scope_path(scope), "layout", "positions"), positions))
    return apply_edit(design, Edit("Lay out", tuple(steps)))
