"""Reads a containerlab topology file as a graph of devices and cables."""

import re
from collections import ChainMap
from collections.abc import Mapping

import yaml

from designer.formats.description import Edge, End, Graph
from designer.formats.readers.terminal import line_at
from designer.formats.readers.yaml_tree import (
    error_at,
    is_null,
    items_of,
    pairs_of,
    parse_yaml,
    place_of,
)
from designer.model.errors import InputError, suggest

SIGN = re.compile(
    r"^[ \t]*topology:[ \t]*(?:#.*)?\r?\n(?:[ \t]*(?:#.*)?\r?\n)*+"
    r"[ \t]*(?:nodes|kinds|defaults|links|groups):",
    re.MULTILINE,
)

# Ends on the machine that runs the lab.
_OUTSIDE = ("host", "mgmt-net", "macvlan")
# Kinds that may be anything. Every other is a network operating system or a bridge.
_GENERAL_KINDS = ("", "linux", "ext-container", "generic_vm", "k8s-kind", "freebsd", "openbsd")
_SWITCH_IMAGE = re.compile(r"frr|cumulus|networkop/cx|sonic|vyos|bird|openvswitch", re.IGNORECASE)
_ROLE_LABELS = ("role", "function", "graph-icon", "topoViewer-role")
MAX_MERGED_KEYS = 1_000_000

_Keys = Mapping[str, yaml.Node]


class _Mappings:
    """Resolves merge keys once for each mapping, so that nested aliases cannot multiply."""

    def __init__(self) -> None:
        self._resolved: dict[int, dict[str, yaml.Node]] = {}
        self._merged_keys = 0

    def of(self, node: yaml.Node | None) -> _Keys:
        if node is None or is_null(node):
            return {}
        if id(node) not in self._resolved:
            keys = self._resolved[id(node)] = {}
            for key, value in sorted(pairs_of(node), key=lambda pair: pair[0].value == "<<"):
                if key.value == "<<":
                    self._merge(keys, value)
                elif keys.setdefault(_text(key), value) is not value:
                    raise error_at(key, f'"{_text(key)[:40]}" is given twice.', "Remove one.")
        return self._resolved[id(node)]

    def _merge(self, keys: dict[str, yaml.Node], bases: yaml.Node) -> None:
        for base in items_of(bases) if isinstance(bases, yaml.SequenceNode) else [bases]:
            inherited = self.of(base)
            self._merged_keys += len(inherited) + 1
            if self._merged_keys > MAX_MERGED_KEYS:
                cause = f"its aliases copy more keys than the limit of {MAX_MERGED_KEYS:,}."
                raise error_at(bases, cause, "Use kinds, groups and defaults instead.")
            keys |= {name: value for name, value in inherited.items() if name not in keys}


def _text(node: yaml.Node | None) -> str:
    return node.value.strip() if isinstance(node, yaml.ScalarNode) and not is_null(node) else ""


def read(text: str) -> Graph:
    """Read the nodes, and each link between two of them."""
    if template := re.search(r"^[ \t]*(?:- )?\{\{", text, re.MULTILINE):
        cause = "this is a template, which only containerlab can fill in."
        raise InputError(cause, "Give the topology that it renders.", line_at(text, template.end()))
    root = parse_yaml(text, "Indent with spaces, and close each bracket and quote.")
    try:
        return _graph(root, _Mappings())
    except RecursionError:
        raise error_at(root, "its aliases nest too deeply.", "Write the keys out.") from None


def _graph(root: yaml.Node, mappings: _Mappings) -> Graph:
    top = mappings.of(root)
    topology = mappings.of(top.get("topology"))
    nodes, links = mappings.of(topology.get("nodes")), topology.get("links")
    if not nodes or links is None or is_null(links):
        cause = "the topology has no nodes or no links, or is cut short."
        raise error_at(top.get("topology", root), cause, "List both under topology.")
    graph = Graph({"name": name} if (name := _text(top.get("name"))) else {})
    outside = []
    for link in items_of(links):
        keys = mappings.of(link)
        ends = _ends(link, keys, mappings)
        for end in ends:
            if end.node not in nodes and end.node not in _OUTSIDE:
                fix = suggest(end.node, nodes, "add it under nodes")
                raise error_at(link, f'no node is named "{end.node[:40]}".', fix)
        if len(inside := [end for end in ends if end.node in nodes]) < 2:
            outside += [f"{end.node}:{end.port}" for end in inside]
        else:
            facts = ChainMap(*(dict(mappings.of(keys.get(key))) for key in ("labels", "vars")))
            said = {name: _text(value) for name, value in facts.items()}
            graph.edges.append(Edge(inside[0], inside[1], said, place_of(link)))
    linked = {end.node for edge in graph.edges for end in (edge.a, edge.b)}
    if not linked:
        raise error_at(links, "no link joins two of its nodes.", "Add the links.")
    graph.nodes = {n: _facts(nodes[n], topology, mappings) for n in nodes if n in linked}
    graph.assume_of(outside, "Links that leave the lab are left out: those at {}.")
    graph.assume_of([n for n in nodes if n not in linked], "With no link, and left out: {}.")
    return graph


def _ends(link: yaml.Node, keys: _Keys, mappings: _Mappings) -> list[End]:
    """Return a link's ends in either form. A tunnel or a dummy link has only one."""
    listed = items_of(keys["endpoints"]) if "endpoints" in keys else []
    fix = 'Write endpoints: ["node:interface", "node:interface"].'
    if len(listed) != 2 and "endpoint" not in keys:
        raise error_at(link, "this link has not two ends, or is cut short.", fix)
    ends = []
    for end in listed[:2] or [keys["endpoint"]]:
        if isinstance(end, yaml.MappingNode):
            node, port = (_text(mappings.of(end).get(key)) for key in ("node", "interface"))
        else:
            node, _, port = _text(end).partition(":")
        if not node or not port:
            raise error_at(end, "this end lacks its node or its interface.", fix)
        ends.append(End(node.strip(), port.strip()))
    return ends


def _facts(node: yaml.Node, topology: _Keys, mappings: _Mappings) -> dict[str, str]:
    """A node takes what it does not state from its group, its kind, then the defaults."""
    own, defaults = mappings.of(node), mappings.of(topology.get("defaults"))

    def stated(key: str, *layers: _Keys) -> str:
        return next(filter(None, (_text(layer.get(key)) for layer in layers)), "")

    def section(key: str, name: str) -> _Keys:
        return mappings.of(mappings.of(topology.get(key)).get(name))

    group_name = stated("group", own, defaults)
    group = section("groups", group_name)
    kind = stated("kind", own, group, defaults)
    layers = own, group, section("kinds", kind), defaults
    labels = [mappings.of(layer.get("labels")) for layer in layers]
    is_switch = kind not in _GENERAL_KINDS or _SWITCH_IMAGE.search(stated("image", *layers))
    words = ["switch" if is_switch else "", group_name, *(stated(k, *labels) for k in _ROLE_LABELS)]
    return {"function": " ".join(filter(None, words))}
