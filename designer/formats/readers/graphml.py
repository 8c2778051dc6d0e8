"""Reads GraphML."""

import re

from designer.formats.description import Edge, End, Graph
from designer.formats.readers.xml_tree import Tag, parse_xml

SIGN = re.compile(r"<graphml[\s>]")


def read(text: str) -> Graph:
    """Read the nodes and edges of every graph in the file, nested ones too."""
    root = parse_xml(text, "graphml")
    keys = {key.get("id", ""): key for key in root.tags("key")}
    if hyperedges := root.below("hyperedge"):
        raise hyperedges[0].error("a hyperedge is not a cable.", "Write it as edges of two ends.")
    if not root.below("node"):
        raise root.error("the graph has no nodes.", "Check that it is the right file.")
    defaults = {
        scope: {
            key.get("attr.name") or key_id: (default.text or "")
            for key_id, key in keys.items()
            for default in key.tags("default")
            if key.get("for", "all") in (scope, "all")
        }
        for scope in ("graph", "node", "edge")
    }

    def data(tag: Tag) -> dict[str, str]:
        stated = dict(defaults[tag.tag])
        for item in tag.tags("data"):
            key = item.get("key", "")
            if labels := item.below("NodeLabel"):  # yEd keeps a node's name in its drawing.
                stated["label"] = (labels[0].text or "").strip()
            elif len(item) == 0:
                stated[keys[key].get("attr.name", key) if key in keys else key] = item.text or ""
        return stated

    graph = Graph(data(root.below("graph")[0]) if root.below("graph") else {})
    for node in root.below("node"):
        name = node.get("id")
        if not name or name in graph.nodes:
            raise node.error("this node's id is missing, or used before.", "Give each its own.")
        if not node.tags("graph"):
            graph.nodes[name] = data(node)
    for edge in root.below("edge"):
        ends = [End(edge.get(end, ""), edge.get(f"{end}port")) for end in ("source", "target")]
        for end in ends:
            if end.node not in graph.nodes:
                raise edge.error(
                    f'no node has the id "{end.node}".', "Add it, or correct the edge."
                )
        facts = data(edge)
        if facts.get("source_id") == ends[1].node != ends[0].node:
            ends.reverse()
        graph.edges.append(Edge(ends[0], ends[1], facts, f"line {edge.line}"))
    return graph
