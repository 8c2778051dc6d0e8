"""A design as a networkx graph or DOT: a node for each part, an edge for each cable."""

import json
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from designer.fabric.fabric import Fabric
from designer.formats.writers.exported import Exported, LongText
from designer.formats.writers.graph_tables import Attributes, GraphTables, cells_of, tabulate
from designer.model.progress import batches

if TYPE_CHECKING:
    import networkx

LOSSES = (
    "Only hosts stay blocks: other blocks and wiring rules are written out part by part.",
    "Placement, cooling, quotes, layout, budgets, workloads and waivers are left out.",
)
ROWS_AT_ONCE = 5000
# Graphviz refuses a longer quoted string, but joins several.
_LONGEST_DOT_STRING = 3000


def write_dot(fabric: Fabric) -> Exported:
    tables = tabulate(fabric)
    name, about = _quoted(fabric.design.name or "design"), _pairs(tables.about)
    head = f"graph {name} {{\n  graph {_listed((about,))};\n"
    return Exported(head, LOSSES, more=LongText(partial(_statements, tables)))


def _statements(tables: GraphTables) -> Iterator[str]:
    ids, cells = list(map(_quoted, tables.node_ids)), cells_of(tables.node_columns, _pairs)
    for batch in batches(len(ids), ROWS_AT_ONCE, "parts"):
        nodes = zip(ids[batch], cells(np.arange(batch.start, batch.stop)), strict=True)
        yield "".join(f"  {name} {_listed(own)};\n" for name, own in nodes)
    cells = cells_of(tables.edge_columns, _pairs)
    for batch in batches(len(tables.a), ROWS_AT_ONCE, "links"):
        ends = tables.a[batch].tolist(), tables.b[batch].tolist()
        edges = zip(*ends, cells(np.arange(batch.start, batch.stop)), strict=True)
        yield "".join(f"  {ids[a]} -- {ids[b]} {_listed(own)};\n" for a, b, own in edges)
    yield "}\n"


def _quoted(text: str) -> str:
    pieces = (
        text[i : i + _LONGEST_DOT_STRING] for i in range(0, len(text) or 1, _LONGEST_DOT_STRING)
    )
    return " + ".join(
        '"' + piece.replace("\\", "\\\\").replace('"', '\\"') + '"' for piece in pieces
    )


def _pairs(facts: Attributes) -> str:
    """Return attributes, each after a comma."""
    texts = {key: own if isinstance(own, str) else json.dumps(own) for key, own in facts.items()}
    # Ports stay attributes: in "node":"port", Graphviz looks for a field of the node's shape.
    texts.pop("source_id", None)
    return "".join(
        f", {k if k.isidentifier() else _quoted(k)}={_quoted(v)}" for k, v in texts.items()
    )


def _listed(pairs: tuple[str, ...]) -> str:
    return f"[{''.join(pairs)[2:]}]"


def build_multigraph(fabric: Fabric) -> "networkx.MultiGraph":
    import networkx

    tables, graph = tabulate(fabric), networkx.MultiGraph()
    ids, edges = np.array(tables.node_ids, object), np.arange(len(tables.a))
    graph.graph.update(tables.about)
    facts = map(_joined, cells_of(tables.node_columns, dict)(np.arange(len(ids))))
    graph.add_nodes_from(zip(ids, facts, strict=True))
    facts = map(_joined, cells_of(tables.edge_columns, dict)(edges))
    ends = ids[tables.a], ids[tables.b]
    graph.add_edges_from(zip(*ends, tables.edge_ids(edges), facts, strict=True))
    return graph


def _joined(cells: tuple[Attributes, ...]) -> Attributes:
    return {key: value for facts in cells for key, value in facts.items()}
