"""Reads Slurm's topology.conf, as a tree of switches or as blocks."""

import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from os.path import isfile
from pathlib import Path

from designer.formats.description import End, Network, NetworkCable, Node, some_of
from designer.formats.host_matching import Spellings
from designer.formats.readers import terminal
from designer.formats.tables import text_of
from designer.model.design import Assumption
from designer.model.errors import InputError, naming_file, suggest
from designer.model.files import read_bytes
from designer.model.hostlist import count_hosts, expand_hosts

_INCLUDE = r"""include[ \t]+("[^"\n]+"|[^\s"#]+)[ \t]*"""
SIGN = re.compile(
    rf"^[ \t]*(?:Switch|Block|Ring)Name[ \t]*=|\A(?:\s|#.*\n)*+{_INCLUDE}(?:#|$)",
    re.IGNORECASE | re.MULTILINE,
)

# Every host and switch becomes objects of its own, at some 100 µs each.
MAX_NAMES = 75_000
MAX_INCLUDE_DEPTH = 16

_FIRST_KEYS = ("SwitchName", "BlockName", "RingName", "BlockSizes")
_KEYS = {
    # `scontrol show topology` adds Level and BlockIndex.
    "switchname": ("Nodes", "Switches", "LinkSpeed", "Level"),
    "blockname": ("Nodes", "BlockIndex", "BlockSize"),
    "ringname": ("Nodes", "RingIndex", "RingSize"),
    "blocksizes": (),
}
# Lines above the first entry are a title, unless they look like an entry that has gone wrong.
_MEANT = re.compile(rf"{'|'.join(_KEYS)}|include\s.*[./]\w|.*\b(?:nodes|switches)\s*=", re.I)


@dataclass(frozen=True)
class SlurmEntry:
    """A switch, block or ring, in topology.conf's keys in lower case. The first names it."""

    keys: dict[str, str]
    place: str
    file: str = ""
    """Set for a line of an included file."""

    def error(self, cause: str, fix: str) -> InputError:
        return InputError(cause, fix, self.place, self.file)


def read(text: str, path: Path | None = None) -> Network:
    """Read a file and those that it includes. Pasted text has no `path`."""
    files = _Files()
    network = outline_of(files.entries(text, (path,) if path else ()))
    network.included, network.notes = files.included, files.notes + network.notes
    return network


def outline_of(entries: Iterable[SlurmEntry]) -> Network:
    """Return what lies below each switch, and the hosts of each block."""
    network, spellings = Network(is_outline=True), Spellings()
    entries = list(_within_limit(entries))
    defined: dict[str, SlurmEntry] = {}
    below: dict[str, list[str]] = {}
    for entry in entries:
        keys = entry.keys
        kind, name = next(iter(keys.items()))
        if kind == "blocksizes":
            network.assume(f"BlockSizes={name} guides only the scheduler.")
            continue
        if defined.setdefault(name, entry) is not entry:
            raise entry.error(f'"{name}" is defined twice.', "Rename or remove one.")
        if "nodes" in keys and "switches" in keys and "level" not in keys:
            raise entry.error(f'the switch "{name}" has both nodes and switches.', "Give only one.")
        hosts = dict.fromkeys(map(spellings.first, expand_hosts(keys.get("nodes", ""))))
        nodes = {f"host {host}": Node(host, "host") for host in hosts}
        network.nodes |= nodes
        if kind == "switchname":
            network.nodes[name] = Node(name, "switch")
            below[name] = expand_hosts(keys.get("switches", ""))
            if not below[name]:
                network.cables += [NetworkCable(End(key), End(name), entry.place) for key in nodes]
        elif nodes:
            network.groups[name] = list(nodes)
    network.cables += _between_switches(below, defined)
    if not any(node.kind == "host" for node in network.nodes.values()):
        last = entries[-1] if entries else SlurmEntry({}, "line 1")
        raise last.error("the file names no hosts.", "List the nodes of a switch or a block.")
    spellings.note_in(network)
    bare = [n for n, e in defined.items() if not (e.keys.get("nodes") or below.get(n))]
    network.assume_of(bare, "With nothing below them, so with no cables: {}.")
    if any("linkspeed" in entry.keys for entry in entries):
        text = "LinkSpeed has no unit and Slurm ignores it, so it is not used."
        network.assume(text, "link_gbps")
    return network


class _Files:
    """Reads entries, with those of each included file in place of its Include line."""

    def __init__(self) -> None:
        self.included: set[Path] = set()
        self.notes: list[Assumption] = []

    def entries(self, text: str, chain: tuple[Path, ...]) -> Iterator[SlurmEntry]:
        """`chain` holds the files being read, from the first to this one."""
        file = str(chain[-1]) if len(chain) > 1 else ""
        started = bool(file)
        for place, line in _lines(text):
            if include := re.fullmatch(_INCLUDE, line, re.IGNORECASE):
                path = self._found(include[1].strip('"'), chain, SlurmEntry({}, place, file))
                with naming_file(path):
                    inner = terminal.cleaned(text_of(read_bytes(path)))
                    yield from self.entries(inner, (*chain, path))
            elif started or _MEANT.match(line):
                started = True
                yield SlurmEntry(_keys(line, place), place, file)

    def _found(self, name: str, chain: tuple[Path, ...], line: SlurmEntry) -> Path:
        if not chain:
            cause = f'pasted or piped text has no folder in which to find "{name}".'
            raise line.error(cause, "Import the file itself, or paste that file's lines here.")
        folder = chain[-1].parent
        # A copy of a cluster's folder still names its files by their paths on the cluster.
        path = next(filter(isfile, (folder / name, folder / Path(name).name)), None)
        if path is None:
            fix = "Copy it beside this file, or correct the Include line."
            raise line.error(f'the included file "{name}" is not there.', fix)
        if path != folder / name:
            self.notes.append(Assumption(text=f"{name} is not there: {path.name} is read for it."))
        if path.resolve() in map(Path.resolve, chain):
            cycle = ", ".join(own.name for own in (*chain, path))
            raise line.error(f"files include each other in a cycle: {cycle}.", "Remove this line.")
        if path.resolve() in self.included:
            raise line.error(f'"{name}" is included twice.', "Remove this line.")
        if len(chain) > MAX_INCLUDE_DEPTH:
            cause = f"includes are nested past the limit of {MAX_INCLUDE_DEPTH}."
            raise line.error(cause, "Include them all from the first file.")
        self.included.add(path.resolve())
        return path


def _lines(text: str) -> Iterator[tuple[str, str]]:
    """Yield each line that says something, joined to those that continue it."""
    pieces: list[str] = []
    for number, raw in enumerate(text.split("\n"), 1):
        pieces.append(raw.partition("#")[0].rstrip())
        place = f"line {number - len(pieces) + 1}"
        if pieces[-1].endswith("\\"):
            continue
        line, pieces = "".join(piece.removesuffix("\\") for piece in pieces).strip(), []
        # `scontrol show topology` also lists the blocks that it makes of ours.
        if line and not line.startswith("AggregatedBlock="):
            yield place, line
    if pieces:
        raise InputError("the file is cut short after a \\.", "Copy all of it.", place)


def _keys(line: str, place: str) -> dict[str, str]:
    line = re.sub(r" ?([=,]) ?", r"\1", " ".join(line.split()))
    try:
        words = shlex.split(line) if '"' in line else line.split()
    except ValueError:
        raise InputError("a quote is not closed.", "Close it.", place) from None
    keys: dict[str, str] = {}
    for word in words:
        key, equals, value = word.partition("=")
        valid = _KEYS[next(iter(keys))] if keys else _FIRST_KEYS
        if key.lower() == "include":
            raise InputError(
                "Include takes one file.", "Write Include FILE, on its own line.", place
            )
        if key.lower() not in map(str.lower, valid):
            raise InputError(f'"{key[:40]}" is not a key here.', suggest(key, valid), place)
        if not equals or not value or key.lower() in keys:
            cause = f"{key} is repeated, or its value is missing or cut short."
            raise InputError(cause, f"Write {key}=VALUE once.", place)
        if "=" in value:
            cause = f"the value of {key} holds another key."
            raise InputError(cause, "Part the keys with spaces, outside any quotes.", place)
        keys[key.lower()] = "" if value == "(null)" else value
    return keys


def _within_limit(entries: Iterable[SlurmEntry]) -> Iterator[SlurmEntry]:
    total = 0
    for entry in entries:
        # `scontrol show topology` repeats every host under each switch above it.
        if entry.keys.get("switches") and "level" in entry.keys:
            entry.keys.pop("nodes", None)
        try:
            total += 1 + sum(count_hosts(entry.keys.get(key, "")) for key in ("nodes", "switches"))
        except InputError as error:
            raise entry.error(error.cause, error.fix) from None
        if total > MAX_NAMES:
            cause = f"by here the file has {total:,} names, past the limit of {MAX_NAMES:,}."
            raise entry.error(cause, "Import a part, or start from the cluster template.")
        yield entry


def _between_switches(
    below: dict[str, list[str]], defined: dict[str, SlurmEntry]
) -> list[NetworkCable]:
    by_case = {name.casefold(): name for name in below}
    children: dict[str, dict[str, None]] = {}
    for name, lower in below.items():
        if undefined := [child for child in lower if child.casefold() not in by_case]:
            cause = f"no SwitchName line defines {some_of(undefined)}."
            raise defined[name].error(cause, "Add that switch; the file may be cut short.")
        children[name] = dict.fromkeys(c if c in below else by_case[c.casefold()] for c in lower)
    try:
        TopologicalSorter(children).prepare()
    except CycleError as error:
        cycle = error.args[1]
        cause = f"switches lie below each other in a cycle: {some_of(cycle, 8)}."
        raise defined[cycle[0]].error(cause, "Remove one from a list of switches.") from None
    return [
        NetworkCable(End(child), End(name), defined[name].place)
        for name, lower in children.items()
        for child in lower
    ]
