"""Reads Slurm's topology.conf, as a tree of switches or as blocks."""

import re
import shlex
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from designer.formats.description import Cable, End, Network, Node, some_of
from designer.model.design import Assumption
from designer.model.errors import InputError, suggest
from designer.model.hostlist import MAX_HOSTS, count_hosts, expand_hosts

SIGN = re.compile(r"^[ \t]*(?:Switch|Block|Ring)Name[ \t]*=", re.IGNORECASE | re.MULTILINE)

_KEYS = {
    # `scontrol show topology` adds Level and BlockIndex.
    "switchname": ("Nodes", "Switches", "LinkSpeed", "Level"),
    "blockname": ("Nodes", "BlockIndex", "BlockSize"),
    "ringname": ("Nodes", "RingIndex", "RingSize"),
    "blocksizes": (),
}

_Entry = tuple[str, dict[str, str]]


def read(text: str) -> Network:
    """Read what lies below each switch, or the hosts of each block."""
    network = Network(is_outline=True)
    entries = list(_entries(text))
    _check_size(entries)
    below: dict[str, tuple[str, list[str]]] = {}
    for place, keys in entries:
        kind, name = next(iter(keys.items()))
        if kind == "blocksizes":
            network.notes.append(Assumption(text=f"BlockSizes={name} guides only the scheduler."))
            continue
        if name in below or name in network.groups:
            raise InputError(f'"{name}" is defined twice.', "Rename or remove one.", place)
        hosts = list(dict.fromkeys(expand_hosts(keys.get("nodes", ""))))
        network.nodes |= {f"host {host}": Node(host, "host") for host in hosts}
        if kind == "switchname":
            below[name] = place, _children(keys, place)
            network.nodes[name] = Node(name, "switch")
            lower = below[name][1] or [f"host {host}" for host in hosts]
            network.cables += [Cable(End(key), End(name), place) for key in lower]
        else:
            network.groups[name] = [f"host {host}" for host in hosts]
    _check_tree(below)
    if not any(node.kind == "host" for node in network.nodes.values()):
        cause, place = "the file names no hosts.", entries[-1][0] if entries else "line 1"
        raise InputError(cause, "List them with Nodes=.", place)
    if any("linkspeed" in keys for _, keys in entries):
        text = "LinkSpeed has no unit and Slurm ignores it, so it is not used."
        network.notes.append(Assumption(text=text, option="link_gbps"))
    return network


def _entries(text: str) -> Iterator[_Entry]:
    pending, first, started = "", 0, False
    for number, raw in enumerate(text.split("\n"), 1):
        first = first if pending else number
        line = pending + raw.partition("#")[0].rstrip()
        pending = line[:-1] if line.endswith("\\") else ""
        started = started or line.strip().lower().startswith(tuple(_KEYS))
        # `scontrol show topology` also lists the blocks that it makes of ours.
        is_derived = line.lstrip().startswith("AggregatedBlock=")
        if started and line.strip() and not pending and not is_derived:
            yield f"line {first}", _keys(line, f"line {first}")
    if pending:
        raise InputError("the file is cut short after a \\.", "Copy all of it.", f"line {first}")


def _keys(line: str, place: str) -> dict[str, str]:
    line = re.sub(r"\s*([=,])\s*", r"\1", line)
    try:
        words = shlex.split(line) if '"' in line else line.split()
    except ValueError:
        raise InputError("a quote is not closed.", "Close it.", place) from None
    keys: dict[str, str] = {}
    for word in words:
        key, equals, value = word.partition("=")
        valid = (
            _KEYS[next(iter(keys))]
            if keys
            else ("SwitchName", "BlockName", "RingName", "BlockSizes")
        )
        if key.lower() not in map(str.lower, valid):
            raise InputError(f'"{key[:40]}" is not a key here.', suggest(key, valid), place)
        if not equals or not value or key.lower() in keys:
            cause = f"{key} is repeated, or its value is missing or cut short."
            raise InputError(cause, f"Write {key}=VALUE once.", place)
        keys[key.lower()] = "" if value == "(null)" else value
    return keys


def _check_size(entries: list[_Entry]) -> None:
    total = 0
    for place, keys in entries:
        try:
            total += count_hosts(keys.get("nodes", "")) + count_hosts(keys.get("switches", ""))
        except InputError as error:
            raise InputError(error.cause, error.fix, place) from None
        if total > MAX_HOSTS:
            cause = f"by here the file names {total:,} hosts, past the limit of {MAX_HOSTS:,}."
            raise InputError(cause, "Use smaller ranges.", place)


def _children(keys: dict[str, str], place: str) -> list[str]:
    if ("nodes" in keys) == ("switches" in keys) and not ("level" in keys and "nodes" in keys):
        cause = f'the switch "{keys["switchname"]}" needs either Nodes= or Switches=.'
        raise InputError(cause, "Give exactly one; the line may be cut short.", place)
    return list(dict.fromkeys(expand_hosts(keys.get("switches", ""))))


def _check_tree(below: dict[str, tuple[str, list[str]]]) -> None:
    for place, children in below.values():
        if undefined := [child for child in children if child not in below]:
            cause = f"no SwitchName line defines {some_of(undefined)}."
            raise InputError(cause, "Add it; the file may be cut short.", place)
    try:
        TopologicalSorter({name: children for name, (_, children) in below.items()}).prepare()
    except CycleError as error:
        cycle = error.args[1]
        cause = f"switches lie below each other in a cycle: {some_of(cycle, 8)}."
        raise InputError(cause, "Remove one from a Switches= list.", below[cycle[0]][0]) from None
