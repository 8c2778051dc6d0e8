"""Link ids, made and looked up on demand.

A link's id is its own `id` after the path of its instance, else `A--B:TYPE`, with `~2`, `~3`
for later bundles of the same ends and type. `#0`, `#1` pick one cable of a bundle.
"""

import re
from collections.abc import Iterator

import numpy as np

from designer.fabric.netlist import Netlist
from designer.graph.arrays import Content, Ints
from designer.model.block_index import join_path
from designer.model.cache import remember

_CABLE = re.compile(r"(.+)#([0-9]{1,9})", re.DOTALL)
_REPEAT = re.compile(r"(.+)~([1-9][0-9]{0,8})", re.DOTALL)

# Sorting all rows costs about as much as this many scans.
_SCANS_BEFORE_INDEXING = 80
_SPAN = 1 << 13
_IDS_KEPT = 4096


class LinkIds:
    """Names the rows of a netlist's link table."""

    def __init__(self, netlist: Netlist) -> None:
        self._netlist = netlist
        self._scans = 0
        self._index: tuple[Ints, Ints] | None = None
        self._ranges: tuple[Ints, Ints] | None = None

    def id_of(self, row: int) -> str:
        """Return a row's id: its bundle's, with the cable's suffix if it was split off."""
        links = self._netlist.links
        if links.declared_count[row]:
            return self.bundle_id(row)
        return f"{self.bundle_id(row)}#{self._netlist.cable_numbers(row)[0]}"

    def bundle_id(self, row: int) -> str:
        """Return the id of the bundle that a row is, or was split from."""
        netlist, known = self._netlist, self._netlist.known_ids
        row = netlist.split_from.get(row, row)
        if (name := known.get(row)) is None:
            name = self._spell(row)
            if row < len((netlist.unpatched_links or netlist.links).a) and len(known) < _IDS_KEPT:
                known[row] = name
        return name

    def _spell(self, row: int) -> str:
        netlist, links = self._netlist, self._netlist.links
        own_id = self._own_id(row)
        if own_id is not None:
            return join_path(netlist.shape.instance_name(int(links.owner[row])), own_id)
        a, b = int(links.a[row]), int(links.b[row])
        type_id = netlist.specs.links[links.declared[row]].type
        repeat = self._unnamed_bundles(a, b, type_id).index(self.bundle_of(row)) + 1
        name = f"{netlist.shape.slot_name(a)}--{netlist.shape.slot_name(b)}:{type_id}"
        return name if repeat == 1 else f"{name}~{repeat}"

    def bundle_ids(self, rows: Ints) -> list[str]:
        """As `bundle_id`, for many rows at once."""
        if len(rows) < _SCANS_BEFORE_INDEXING:
            return list(map(self.bundle_id, rows.tolist()))
        netlist, links = self._netlist, self._netlist.links
        if self._index is None or len(self._index[0]) < len(links.a):
            self._index = self._sorted()
        keys, own = self._index[0], _keys(links.a[rows], links.b[rows])
        has_twin = keys.searchsorted(own + 1) - keys.searchsorted(own) > 1
        has_id = np.array([bool(spec.__dict__.get("id")) for spec in netlist.specs.links], bool)
        types = np.array([spec.type for spec in netlist.specs.links], object)[links.declared[rows]]
        names = netlist.shape.slot_names(np.concatenate([links.a[rows], links.b[rows]]))
        columns = names[: len(rows)], names[len(rows) :], types.tolist()
        ids = [f"{a}--{b}:{type_id}" for a, b, type_id in zip(*columns, strict=True)]
        for at in np.flatnonzero(has_twin | has_id[links.declared[rows]]).tolist():
            ids[at] = self.bundle_id(int(rows[at]))
        return ids

    def bundle_of(self, row: int) -> int:
        """Return the row of the bundle that a row is, or was split from."""
        return row if self._netlist.links.declared_count[row] else self.rows_of_bundle(row)[0]

    def rows_of_bundle(self, row: int) -> list[int]:
        """Return the row of a bundle, then those of the cables split from it."""
        links = self._netlist.links
        columns = (links.a, links.declared, links.owner)
        rows = self._between(int(links.a[row]), int(links.b[row]))
        return [other for other in rows if all(c[other] == c[row] for c in columns)]

    def find(self, link_id: str) -> tuple[int, int | None] | None:
        """Return the row of the bundle that an id names, and the cable if it names one."""
        row = next(self._bundles_named(link_id), None)
        if row is not None:
            return row, None
        match = _CABLE.fullmatch(link_id)
        row = next(self._bundles_named(match[1]), None) if match else None
        return (row, int(match[2])) if match and row is not None else None

    def _own_id(self, row: int) -> str | None:
        netlist = self._netlist
        own_id: str | None = netlist.specs.links[netlist.links.declared[row]].__dict__.get("id")
        return own_id

    def _bundles_named(self, text: str) -> Iterator[int]:
        yield from self._bundles_with_own_id(text)
        yield from self._bundles_from_ends(text, 1)
        if match := _REPEAT.fullmatch(text):
            yield from self._bundles_from_ends(match[1], int(match[2]))

    def _bundles_with_own_id(self, text: str) -> Iterator[int]:
        netlist, links = self._netlist, self._netlist.links
        for start in (0, *(slash.end() for slash in re.finditer("/", text))):
            specs = netlist.specs.links_by_id.get(text[start:])
            found = netlist.shape.select(text[: start - 1]) if specs and start else None
            if specs and (start == 0 or (found and found.inner and found.size == 1)):
                owner = found.instances()[0] if found else 0
                matches = np.isin(links.declared, specs) & (links.owner == owner)
                yield from np.flatnonzero(matches)[:1].tolist()

    def _bundles_from_ends(self, text: str, repeat: int) -> Iterator[int]:
        shape = self._netlist.shape
        for dashes in re.finditer("(?=--)", text):
            a, rest = shape.slot_of(text[: dashes.start()]), text[dashes.start() + 2 :]
            for colon in re.finditer(":", rest if a is not None else ""):
                b = shape.slot_of(rest[: colon.start()])
                if a is not None and b is not None:
                    yield from self._unnamed_bundles(a, b, rest[colon.end() :])[repeat - 1 : repeat]

    def _unnamed_bundles(self, a: int, b: int, type_id: str) -> list[int]:
        links, specs = self._netlist.links, self._netlist.specs.links
        return [
            row
            for row in self._between(a, b)
            if links.declared_count[row]
            and specs[links.declared[row]].type == type_id
            and self._own_id(row) is None
        ]

    def _between(self, a: int, b: int) -> list[int]:
        """Return the rows that join two slots, either way round, in order."""
        links = self._netlist.links
        self._scans += 1
        if self._index is None and self._scans > _SCANS_BEFORE_INDEXING:
            self._index = self._sorted()
        rows: list[int] = []
        indexed = 0
        if self._index is not None:
            keys, order = self._index
            key = min(a, b) << 32 | max(a, b)
            rows = order[keys.searchsorted(key) : keys.searchsorted(key + 1)].tolist()
            indexed = len(keys)
        for span in self._spans_near(a, b) if not indexed else [slice(indexed, None)]:
            ends_a, ends_b = links.a[span], links.b[span]
            near = np.flatnonzero((ends_a == a) | (ends_a == b))
            rows += (span.start + near[ends_b[near] == a + b - ends_a[near]]).tolist()
        return rows

    def _spans_near(self, a: int, b: int) -> list[slice]:
        """Return spans that hold all rows that start at either slot. A block's rows lie close."""
        starts = (self._netlist.unpatched_links or self._netlist.links).a
        if len(starts) < 8 * _SPAN:
            return [slice(0, None)]
        if self._ranges is None:
            self._ranges = remember("spans of links", Content(starts), lambda: _ranges(starts))
        low, high = self._ranges
        near = np.flatnonzero((low <= a) & (a <= high) | (low <= b) & (b <= high)) * _SPAN
        return [*(slice(at, at + _SPAN) for at in near.tolist()), slice(len(low) * _SPAN, None)]

    def _sorted(self) -> tuple[Ints, Ints]:
        keys = _keys(self._netlist.links.a, self._netlist.links.b)
        order = np.argsort(keys, kind="stable")
        return keys[order], order


def _ranges(starts: Ints) -> tuple[Ints, Ints]:
    """Return the least and the greatest slot in each whole span."""
    spans = starts[: len(starts) // _SPAN * _SPAN].reshape(-1, _SPAN)
    return spans.min(axis=1), spans.max(axis=1)


def _keys(a: Ints, b: Ints) -> Ints:
    """Return a number for each pair of slots, either way round."""
    keys: Ints = np.minimum(a, b).astype(np.int64) << 32 | np.maximum(a, b)
    return keys
