"""The places that a finding does not list, as rows of the fabric, so that all can be marked."""

from collections.abc import Iterable, Sequence

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.fabric.tables import Ids
from designer.graph.arrays import Ints, concatenate_rows
from designer.model.finding import Rows

_NO_ROWS = np.empty(0, np.int64)


def rows_of(fabric: Fabric, groups: Iterable[Sequence[str]], known: Rows | None = None) -> Rows:
    """Return the rows of some groups of places, after those that are known."""
    found = [_rows(fabric, (own,) if isinstance(own, str) else own) for own in groups]
    found += [tuple(np.array(rows, np.int64) for rows in known or Rows())]
    joined = (concatenate_rows(column) for column in zip(*found, strict=True))
    return Rows(*(rows[rows != NONE].tolist() for rows in joined))


def _rows(fabric: Fabric, places: Sequence[str]) -> tuple[Ints, ...]:
    """Return components, instances and links. Ids that are made on demand know their rows."""
    if isinstance(places, Ids):
        rows = places.rows
        if places.name == fabric.box_id:
            return fabric.enclosures.component[rows], fabric.enclosures.instance[rows], _NO_ROWS
        if places.name == fabric.netlist.shape.slot_name:
            return fabric.component_at_slot[rows], _NO_ROWS, _NO_ROWS
        if places.name == fabric.instance_id:
            return _NO_ROWS, rows[rows > 0], _NO_ROWS
        if places.name == fabric.rack_id and (fabric.floor.frame[rows] > 0).all():
            return _NO_ROWS, fabric.floor.frame[rows], _NO_ROWS
        if places.name == fabric.link_id:
            return _NO_ROWS, _NO_ROWS, rows
    components, instances, links = [], [], []
    for place in places:
        found = fabric.netlist.shape.select(place)
        if found is None:
            links.append(fabric.find_links(place))
        elif found.inner is None:
            components.append(fabric.find_components(place))
        else:
            instances.append(found.instances())
    return concatenate_rows(components), concatenate_rows(instances), concatenate_rows(links)
