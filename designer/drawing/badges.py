"""Which findings concern each box and wire of a level."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from designer.drawing.level import LevelGraph
from designer.fabric.netlist import NONE
from designer.model.base import SEVERITIES
from designer.model.block_index import join_path
from designer.model.finding import Finding

# Looking a link up by its id is slow, and a level with more badges than this says nothing more.
_MAX_PLACES, _MAX_LINKS = 20_000, 300


@dataclass(frozen=True)
class Badges:
    """Findings by box and by wire, the most severe first."""

    boxes: dict[int, list[Finding]] = field(default_factory=dict)
    wires: dict[int, list[Finding]] = field(default_factory=dict)


def badges_of(level: LevelGraph, findings: Iterable[Finding]) -> Badges:
    """Put each finding on what it names, or on the block instance that holds that."""
    badges, places_left, links_left = Badges(), _MAX_PLACES, _MAX_LINKS
    standing = (finding for finding in findings if finding.waived is None)
    for finding in sorted(standing, key=lambda finding: SEVERITIES.index(finding.severity)):
        boxes, wires = set(), set()
        for place in finding.where[:places_left]:
            box = _box_holding(level, place)
            if box is not None and (level.box_with_id(place) is not None or "--" not in place):
                boxes.add(box)
            elif links_left > 0:
                links_left -= 1
                links = level.fabric.find_links(place)
                wires.update(level.wires_showing(links).tolist())
                boxes.update(level.boxes_hiding(links).tolist())
        places_left = max(0, places_left - len(finding.where))
        for own, rows in ((badges.boxes, boxes), (badges.wires, wires)):
            for row in rows - {NONE}:
                own.setdefault(row, []).append(finding)
    return badges


def _box_holding(level: LevelGraph, place: str) -> int | None:
    while len(place) > len(join_path(level.path, "")):
        box = level.box_with_id(place)
        if box is not None:
            return box
        place = place.rpartition("/")[0]
    return None
