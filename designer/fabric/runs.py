"""The physical run of each link: its length and its medium."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from designer.fabric.arrays import Bools, Floats, Ints
from designer.fabric.netlist import NONE
from designer.model import defaults
from designer.model.parts import Medium

if TYPE_CHECKING:
    from designer.fabric.fabric import Fabric


@dataclass(frozen=True, eq=False)
class Runs:
    """One row for each link."""

    medium_ids: tuple[str, ...]
    media: tuple[Medium, ...]
    medium: Ints
    """Index of `media`, or NONE."""
    length_m: Floats
    length_is_default: Bools
    delay_ns: Floats
    """The medium's own latency plus the time of flight."""


def lay_runs(fabric: "Fabric") -> Runs:
    """Give each link its length and medium. With neither stated, it adds nothing."""
    specs = fabric.netlist.specs.links
    ids = tuple(dict.fromkeys(spec.medium for spec in specs if spec.medium))
    media = tuple(map(fabric.catalog.medium, ids))
    rows = []
    for spec in specs:
        number = ids.index(spec.medium) if spec.medium else NONE
        medium = media[number] if spec.medium else Medium(default_length_m=0)
        usual_m = min(defaults.LENGTH_M, defaults.stated_or(medium.reach_m, np.inf))
        length_m = defaults.stated_or(
            spec.length_m, defaults.stated_or(medium.default_length_m, usual_m)
        )
        flight_ns = length_m * defaults.stated_or(medium.ns_per_m, defaults.NS_PER_M)
        rows.append((number, length_m, spec.length_m is None, (medium.latency_ns or 0) + flight_ns))
    table = np.array(rows, float).reshape(-1, 4).T[:, fabric.links.spec]
    return Runs(ids, media, table[0].astype(np.int32), table[1], table[2] > 0, table[3])
