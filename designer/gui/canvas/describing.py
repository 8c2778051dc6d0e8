"""The words of the canvas's tooltips and hints."""

from collections.abc import Iterator

import numpy as np

from designer.drawing.boxes import box_subject
from designer.drawing.overlays import type_name
from designer.drawing.painting import Painting
from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.gui.widgets.labels import sentence
from designer.model.base import KINDS
from designer.model.defaults import lanes_of
from designer.model.errors import InputError
from designer.model.finding import Finding
from designer.model.units import bandwidth_text, counted, number_text
from designer.present.circuits import circuit_facts

_NOUNS = {"gpu": "GPU", "cpu": "CPU", "nic": "NIC", "memory": "memory part", "other": "other part"}
_MAX_FINDINGS = 4


def as_sentence(fabric: Fabric, text: str) -> str:
    """Start a text with a capital, unless it starts with an id, whose case matters."""
    return text if fabric.netlist.shape.select(text.partition(" ")[0]) else sentence(text)


def describe_error(fabric: Fabric, error: InputError) -> str:
    return f"{as_sentence(fabric, error.cause)} {error.fix}".strip()


def describe_box(painting: Painting, box: int) -> str:
    level = painting.scene.level
    lines = [f"{level.box_id(box)}: {box_subject(level, box)}"]
    is_block = level.boxes.component[box] == NONE
    lines += _contents(painting, box) if is_block else _ports(painting, box)
    circuits = circuit_facts(level.fabric, level.components_in([box]))
    lines += [f"{way}: {count}" for way, count in circuits.items()]
    if level.boxes.failed[box]:
        lines.append("Failed")
    lines += [painting.colouring.box_note(box), *_findings(painting.badges.boxes.get(box, []))]
    return "\n".join(filter(None, lines))


def describe_wires(painting: Painting, wires: tuple[int, ...]) -> str:
    level, links = painting.scene.level, painting.scene.level.fabric.links
    rows = level.links_in(list(wires))
    count, first = links.count[rows], rows[0]
    total = bandwidth_text(float((links.bandwidth_GBps[rows] * count * ~links.failed[rows]).sum()))
    lines = [f"{int(count.sum()):,} × {type_name(level, links.type[first])}: {total} one way"]
    if len(rows) == 1:
        lines.append(
            " to ".join(level.fabric.component_ids(np.array([links.a[first], links.b[first]])))
        )
    else:
        lines.append(f"in {counted(len(rows), 'bundle')}")
    if links.runs_as[first] != links.type[first]:
        lines.append(f"Runs as {type_name(level, links.runs_as[first])}")
    if links.failed[rows].all():
        lines.append("Failed")
    if len(wires) == 1:
        lines.append(painting.colouring.wire_note(wires[0]))
    findings = [finding for wire in wires for finding in painting.badges.wires.get(wire, [])]
    return "\n".join(filter(None, [*lines, *_findings(findings)]))


def _contents(painting: Painting, box: int) -> Iterator[str]:
    level = painting.scene.level
    counts = np.bincount(level.fabric.components.kind[level.components_in([box])], minlength=6)
    yield ", ".join(
        counted(count, _NOUNS.get(kind, kind))
        for kind, count in zip(KINDS, counts.tolist(), strict=True)
        if count
    )
    yield "Double-click to go inside, or click the + on its corner to open it here."


def _ports(painting: Painting, box: int) -> Iterator[str]:
    scene = painting.scene
    fabric, component = scene.level.fabric, scene.level.boxes.component[box]
    for number, pool in enumerate(fabric.pools[fabric.components.part[component]]):
        width, name = lanes_of(pool.types[0]), pool.types[0].name or pool.type_ids[0]
        used = number_text(fabric.lanes_used[component, number] / width)
        yield f"{name}: {used} of {number_text(pool.lanes / width)} ports used"


def _findings(findings: list[Finding]) -> Iterator[str]:
    texts = list(dict.fromkeys(f"{f.severity.capitalize()}: {f.message} {f.fix}" for f in findings))
    yield from texts[:_MAX_FINDINGS]
    if len(texts) > _MAX_FINDINGS:
        yield f"and {len(texts) - _MAX_FINDINGS} more"
