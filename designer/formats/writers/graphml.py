"""GraphML, laid out as networkx writes it."""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np

from designer.fabric.fabric import Fabric
from designer.formats.writers.exported import Exported, LongText
from designer.formats.writers.graph_tables import (
    NOT_IN_XML,
    AttributeColumn,
    Attributes,
    GraphTables,
    cells_of,
    tabulate,
)
from designer.formats.writers.graphs import LOSSES, ROWS_AT_ONCE
from designer.graph.arrays import Ints, first_rows
from designer.model.progress import batches

# The id of each key, by what it is for, its name and its type.
_Keys = dict[tuple[str, str, type], str]

_NAMESPACE = "http://graphml.graphdrawing.org/xmlns"
_HEAD = (
    "<?xml version='1.0' encoding='utf-8'?>\n"
    f'<graphml xmlns="{_NAMESPACE}" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"'
    f' xsi:schemaLocation="{_NAMESPACE} {_NAMESPACE}/1.0/graphml.xsd">\n'
)
_TYPES = {str: "string", int: "long", float: "double", bool: "boolean"}
_IN_TEXT = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_IN_QUOTES = _IN_TEXT | str.maketrans({'"': "&quot;", "\r": "&#13;", "\n": "&#10;", "\t": "&#09;"})
_NEEDS_ESCAPING = re.compile(f'[&<>"\n\t]|{NOT_IN_XML.pattern}')


def write(fabric: Fabric) -> Exported:
    """Write a node for each part, and an edge for each cable."""
    tables = tabulate(fabric)
    edges = _by_ends(tables)
    uses = (
        ("graph", [tables.about]),
        ("node", _by_first_use(tables.node_columns, np.arange(fabric.size))),
        ("edge", _by_first_use(tables.edge_columns, edges)),
    )
    keys: _Keys = {}
    for scope, values in uses:
        for facts in values:
            for name, value in facts.items():
                keys.setdefault((scope, name, type(value)), f"d{len(keys)}")
    declared = "".join(
        f'  <key id="{key}" for="{scope}" attr.name="{_escaped([name])[0]}"'
        f' attr.type="{_TYPES[kind]}" />\n'
        for (scope, name, kind), key in reversed(keys.items())
    )
    return Exported(_HEAD + declared, LOSSES, more=LongText(partial(_graph, tables, edges, keys)))


def _by_ends(tables: GraphTables) -> Ints:
    """Return the edges by their earlier node, with those between the same two nodes together."""
    low, high = np.minimum(tables.a, tables.b), np.maximum(tables.a, tables.b)
    ends = low.astype(np.int64) * len(tables.node_ids) + high
    _, first, pair = np.unique(ends, return_index=True, return_inverse=True)
    return np.lexsort((first[pair], low))


def _by_first_use(columns: tuple[AttributeColumn, ...], rows: Ints) -> list[Attributes]:
    uses: list[tuple[int, Attributes]] = []
    for values, which in columns:
        first = first_rows(which[rows], len(values))
        uses += (use for use in zip(first.tolist(), values, strict=True) if use[0] < len(rows))
    return [facts for _, facts in sorted(uses, key=lambda use: use[0])]


def _graph(tables: GraphTables, edges: Ints, keys: _Keys) -> Iterator[str]:
    yield '  <graph edgedefault="undirected">\n'
    ids = _escaped(tables.node_ids)
    cells = cells_of(tables.node_columns, partial(_data, keys, "node"))
    for batch in batches(len(ids), ROWS_AT_ONCE, "parts"):
        nodes = zip(ids[batch], cells(np.arange(batch.start, batch.stop)), strict=True)
        yield "".join(f'    <node id="{name}">\n{"".join(own)}    </node>\n' for name, own in nodes)
    cells = cells_of(tables.edge_columns, partial(_data, keys, "edge"))
    for batch in batches(len(edges), ROWS_AT_ONCE, "links"):
        rows = edges[batch]
        ends = np.sort([tables.a[rows], tables.b[rows]], axis=0).tolist()
        names = _escaped(tables.edge_ids(rows))
        yield "".join(
            f'    <edge source="{ids[a]}" target="{ids[b]}" id="{name}">\n'
            f"{''.join(own)}    </edge>\n"
            for a, b, name, own in zip(*ends, names, cells(rows), strict=True)
        )
    yield f"{_data(keys, 'graph', tables.about)}  </graph>\n</graphml>\n"


def _data(keys: _Keys, scope: str, facts: Attributes) -> str:
    margin = " " * (4 if scope == "graph" else 6)
    return "".join(
        f'{margin}<data key="{keys[scope, name, type(value)]}"'
        + (" />\n" if value == "" else f">{str(value).translate(_IN_TEXT)}</data>\n")
        for name, value in facts.items()
    )


def _escaped(texts: list[str]) -> list[str]:
    """Return texts as they may stand between quotes."""
    if not _NEEDS_ESCAPING.search("".join(texts)):
        return texts
    return [NOT_IN_XML.sub(" ", text.translate(_IN_QUOTES)) for text in texts]
