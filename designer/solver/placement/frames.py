"""Mounts the boxes of a block that is a whole rack."""

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.fabric.tiers import SCALE_UP
from designer.model.design import scope_path
from designer.model.edits import Put


def mount_frames(fabric: Fabric) -> tuple[Put, ...]:
    """Return the steps that mount each kind of frame that has no mounts, or the design's own.

    Boxes without GPUs go in the middle, which keeps the longest cable short.
    """
    enclosures, floor = fabric.enclosures, fabric.floor
    frames = np.flatnonzero(enclosures.is_frame)
    has_gpus = enclosures.totals(fabric.is_kind("gpu")) > 0
    steps = []
    for frame in frames[
        np.unique(fabric.netlist.instances.scope[frames], return_index=True)[1]
    ].tolist():
        scope = fabric.instance_scope(frame)
        placement = fabric.design.block(scope).placement
        boxes = np.flatnonzero((enclosures.frame == frame) & ~enclosures.is_loose)
        if not len(boxes) or (frame and placement and placement.mounts):
            continue
        lower, upper = np.array_split(boxes[has_gpus[boxes]], 2)
        stack = np.concatenate([lower, boxes[~has_gpus[boxes]], upper])
        units = 1 + np.cumsum(floor.box_units[stack]) - floor.box_units[stack]
        prefix = f"{fabric.instance_id(frame)}/" if frame else ""
        mounts = {
            fabric.box_id(box).removeprefix(prefix): {"unit": unit}
            for box, unit in zip(stack.tolist(), units.tolist(), strict=True)
        }
        steps.append(Put((*scope_path(scope), "placement", "mounts"), mounts))
    return tuple(steps)


def is_rack_scale(fabric: Fabric, frame: int) -> bool:
    """Say whether a frame is one machine: scale-up links join its boxes, or it has at most one."""
    enclosures, links = fabric.enclosures, fabric.links
    inside = enclosures.frame == frame
    a, b = enclosures.box[links.a], enclosures.box[links.b]
    is_joined = ((links.tier == SCALE_UP) & (a != b) & inside[a] & inside[b]).any()
    has_loose_gpus = (fabric.is_kind("gpu") & (inside & enclosures.is_loose)[enclosures.box]).any()
    return frame != NONE and bool(
        is_joined or has_loose_gpus or (inside & ~enclosures.is_loose).sum() < 2
    )
