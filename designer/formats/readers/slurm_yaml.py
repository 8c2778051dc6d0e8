"""Reads Slurm's topology.yaml: named topologies, of which one is the cluster's default."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial

import yaml

from designer.formats.description import Network, some_of
from designer.formats.readers.slurm import SlurmEntry, outline_of
from designer.formats.readers.yaml_tree import (
    error_at,
    is_null,
    items_of,
    pairs_of,
    parse_yaml,
    place_of,
)
from designer.model.errors import suggest

SIGN = re.compile(
    r"""^[ \t]*+(?:-\s+|(?:\[\s*)?\{\s*)["']?(?:topology|cluster_default)["']?[ \t]*:""",
    re.M | re.I,
)

# For each type of topology, the key of its list and the key that names an item.
_LISTS = {"tree": ("switches", "switch"), "block": ("blocks", "block"), "ring": ("rings", "ring")}
_TYPES = (*_LISTS, "flat", "torus3d")


def read(text: str) -> Network:
    """Read the default topology, and offer the others. Flat and torus ones cannot be drawn."""
    root = _compose(text)
    types: dict[str, str] = {}
    choices: dict[str, Callable[[], Network]] = {}
    defaults = []
    for item in items_of(root):
        keys = _keys(item)
        stated = [key for key in _TYPES if key in keys and keys[key].value != "false"]
        if "topology" not in keys or len(stated) != 1:
            fix = f"Give topology: NAME and one of {', '.join(_TYPES)}; the file may be cut short."
            raise error_at(item, "this topology lacks a name, or has not exactly one type.", fix)
        name = _text(keys["topology"])
        if name in types:
            raise error_at(item, f'"{name}" is defined twice.', "Rename or remove one.")
        types[name] = stated[0]
        if "cluster_default" in keys and _is_true(keys["cluster_default"]):
            defaults.append(name)
        if stated[0] in _LISTS:
            choices[name] = partial(_outline, stated[0], keys[stated[0]])
    if not choices:
        cause = "no topology is a tree, blocks or rings: a flat one names no hosts, and a torus is"
        raise error_at(root, f"{cause} not read.", "Give a cabling plan or ibnetdiscover's output.")
    chosen = next((name for name in defaults[:1] if name in choices), next(iter(choices)))
    network = choices[chosen]()
    used = [chosen]
    tree = next((name for name in choices if types[name] == "tree"), None)
    # Blocks show no network, so a tree of the same hosts is better than a made-up one.
    if tree and types[chosen] == "block":
        switched = choices[tree]()
        if _hosts(switched) == _hosts(network):
            switched.groups, switched.notes = network.groups, network.notes + switched.notes
            network, used = switched, [chosen, tree]
    if others := [f"{name} ({kind})" for name, kind in types.items() if name not in used]:
        text = f"Topologies that are read: {some_of(used)}. Not read: {some_of(others)}."
        network.assume(text, "slurm_topology")
    network.choices = choices
    return network


def _hosts(network: Network) -> set[str]:
    return {key for key, node in network.nodes.items() if node.kind == "host"}


def _compose(text: str) -> yaml.Node:
    """Parse to nodes, which keep their lines, and names such as 010 or no as they are written."""
    start = SIGN.search(text)
    above = text[: start.start() if start else 0]
    is_listed = start is None or start[0].lstrip().startswith(("-", "["))
    body = "\n" * above.count("\n") + text[len(above) :] if is_listed else text
    return parse_yaml(
        body, "Indent with spaces, and put quotes round a host list inside { } or [ ]."
    )


def _outline(kind: str, node: yaml.Node) -> Network:
    return outline_of(_entries(kind, node))


def _entries(kind: str, node: yaml.Node) -> Iterator[SlurmEntry]:
    listed, named = _LISTS[kind]
    keys = _keys(node, (listed, "block_sizes") if kind == "block" else (listed,))
    if listed not in keys:
        raise error_at(node, f"{listed} is missing.", "List them; the file may be cut short.")
    for item in items_of(keys[listed]):
        own = _keys(item, (named, "nodes", "children") if kind == "tree" else (named, "nodes"))
        name = _text(own[named]) if named in own else ""
        if not name:
            raise error_at(item, f"this {named} has no name.", f"Add {named}: NAME.")
        lists = {"nodes": own.get("nodes"), "switches": own.get("children")}
        below = {key: text for key, value in lists.items() if value and (text := _text(value))}
        yield SlurmEntry({f"{named}name": name} | below, place_of(item))
    if "block_sizes" in keys:
        yield SlurmEntry({"blocksizes": _text(keys["block_sizes"])}, place_of(node))


def _keys(node: yaml.Node, valid: tuple[str, ...] = ()) -> Mapping[str, yaml.Node]:
    keys = {}
    for key, value in pairs_of(node):
        name = _text(key).lower()
        if name in keys:
            raise error_at(
                key, f"{name} is given twice.", "Remove one, or start an item with a dash."
            )
        if valid and name not in valid:
            raise error_at(key, f'"{name[:40]}" is not a key here.', suggest(name, valid))
        keys[name] = value
    return keys


def _text(node: yaml.Node) -> str:
    """Return a value, or a list of them with commas between."""
    values = node.value if isinstance(node, yaml.SequenceNode) else [node]
    if not all(isinstance(value, yaml.ScalarNode) for value in values):
        raise error_at(node, "a name or a host list is expected here.", "Write it as n[01-32].")
    return ",".join(value.value.strip() for value in values if not is_null(value))


def _is_true(node: yaml.Node) -> bool:
    answer = yaml.SafeLoader.bool_values.get(_text(node).lower())
    if answer is None:
        raise error_at(node, "cluster_default is neither true nor false.", "Write one of them.")
    return answer
