"""The flow and the heat balance of each lane of air and each loop of coolant."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.fabric.physical.samples import BoxSample
from designer.graph.arrays import Content, Floats, Ints, first_rows, greatest_by
from designer.model.cache import remember
from designer.model.results import NOT_IN_JSON
from designer.solver.power import Power
from designer.solver.thermal.courses import Course, Passage
from designer.solver.thermal.streams import Stream

_WHOLE_BOX = Passage(0, "", 1.0)


@dataclass(frozen=True, eq=False)
class Balance:
    """One lane or loop of one box, at peak power."""

    box: str
    name: str
    """Of its deck or loop; empty where the enclosure states none."""
    across_mm: tuple[float, float] | None
    """Its two sides, across the flow; None for a stated loop or a whole box."""
    stages: tuple[tuple[str, ...], ...]
    """The parts in it, from the inlet on. Those of one stage are abreast."""
    flow: float
    flow_unit: str
    heat_w: float
    """With its share, by flow, of the heat of all that has no place in a lane or loop."""
    inlet_c: float
    outlet_c: float
    estimated: bool
    passage: Passage = field(metadata=NOT_IN_JSON)
    components: tuple[Ints, ...] = field(metadata=NOT_IN_JSON)
    stage_outlet_c: tuple[float, ...] = field(metadata=NOT_IN_JSON)


def tightest_boxes(fabric: Fabric, sample: BoxSample, excess_K: Floats) -> list[int]:
    """Return, of each block that is a box, the first instance with the least margin."""
    enclosures, boxes = fabric.enclosures, first_rows(sample.box_like)
    box_excess_K = greatest_by(sample.owner, excess_K, len(boxes))
    boxes = boxes[np.argsort(-box_excess_K.round(6), kind="stable")]
    boxes = boxes[enclosures.instance[boxes] != NONE][::-1]
    return sorted(dict(zip(enclosures.own[boxes].tolist(), boxes.tolist(), strict=True)).values())


def all_balances(
    fabric: Fabric, power: Power, stream: Stream, boxes: list[int]
) -> tuple[Balance, ...]:
    """Return the lanes or loops of some boxes. An edit seldom changes those of the tightest."""
    sample = power.sample
    part_w = [power.classes.w[sample.owner == sample.box_like[box]] for box in boxes]
    flows = stream.heat_w[boxes], stream.flow[boxes], stream.W_per_K_per_flow, stream.inlet_c
    return remember(
        f"balances in {stream.unit}",
        Content(fabric.enclosures, stream.courses, boxes, power.estimated, *flows, *part_w),
        lambda: tuple(own for box in boxes for own in balances(fabric, power, stream, box)),
    )


def balances(fabric: Fabric, power: Power, stream: Stream, box: int) -> list[Balance]:
    """Return the lanes or loops of one box, whose flows and heat add up to the box's."""
    if stream.heat_w[box] <= 0:
        return []
    found = [
        passage
        for course in stream.courses
        for parts in course.components[course.box == box]
        for passage in _passages(
            course, parts, power.classes.w[power.sample.like_of(parts)] * (parts != NONE)
        )
    ] or [(_WHOLE_BOX, 1.0, [], [])]
    rest_w = stream.heat_w[box] - sum(sum(stage_w) for *_, stage_w in found)
    box_id, result = fabric.box_id(box), []
    for passage, course_share, stages, stage_w in found:
        share = course_share / max(stream.course_count[box], 1)
        heat_w, W_per_K = sum(stage_w) + rest_w * share, max(stream.W_per_K[box] * share, 1e-30)
        names = (fabric.component_ids(stage) for stage in stages)
        result.append(
            Balance(
                box=box_id,
                name=passage.name,
                across_mm=passage.across_mm,
                stages=tuple(tuple(n.removeprefix(f"{box_id}/") for n in ids) for ids in names),
                flow=float(stream.flow[box] * share),
                flow_unit=stream.unit,
                heat_w=float(heat_w),
                inlet_c=stream.inlet_c,
                outlet_c=float(stream.inlet_c + heat_w / W_per_K),
                estimated=power.estimated or not stream.is_stated[box],
                passage=passage,
                components=tuple(stages),
                stage_outlet_c=tuple((stream.inlet_c + np.cumsum(stage_w) / W_per_K).tolist()),
            )
        )
    return result


def _passages(
    course: Course, parts: Ints, heat_w: Floats
) -> Iterator[tuple[Passage, float, list[Ints], list[float]]]:
    """Yield each passage of one instance with its share of the flow, its stages and their heat."""
    shares = course.flow_shares(heat_w[None])[0].tolist()
    for passage, share, cover in zip(course.passages, shares, course.cover.T, strict=True):
        inside = np.flatnonzero((cover > 0) & (parts != NONE))
        order = course.order[inside]
        stages = [inside[order == place] for place in sorted(set(order.tolist()))]
        yield (
            passage,
            share,
            [parts[stage] for stage in stages],
            [float(heat_w[stage] @ cover[stage]) for stage in stages],
        )
