"""Joins the dumps that different tools made of one host."""

import re
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

from designer.formats.assembly.host_nics import guessed_roles
from designer.formats.description import HostDump, some_of
from designer.formats.host_matching import short_name
from designer.formats.sources import READERS, ParsedSource

# What people put in a file's name to tell its tool, rather than its host.
_TOOL_WORDS = re.compile(
    r"nvidia|rocm|amd|smi|(?:ls|show)?topo(?:logy)?|matrix|(?:ls)?pci|nvlinks?|status|[nr]ccl|hwloc"
    r"|tree|info|debug|graph|dump|out(?:put)?|txt|xml|log|[ms]|tv+n*"
)

_Dumped = tuple[ParsedSource, HostDump]


def dumps_by_host(readings: Sequence[ParsedSource]) -> list[list[_Dumped]]:
    """Group the host dumps among some readings, with at most one of each format in a group."""
    dumped = [(r, r.description) for r in readings if isinstance(r.description, HostDump)]
    by_host: dict[object, list[list[_Dumped]]] = {}
    for reading, dump in dumped:
        # One tool's two dumps are two hosts, whatever they are called.
        groups = by_host.setdefault(_host_key(reading, dump), [[]])
        if any(other.format == reading.format for other, _ in groups[-1]):
            groups.append([])
        groups[-1].append((reading, dump))
    hosts = _joined_by_name([group for groups in by_host.values() for group in groups])
    return [dumped] if len(hosts) > 1 and _are_one_host(hosts) else hosts


def merged_hosts(readings: Sequence[ParsedSource]) -> tuple[list[ParsedSource], list[str]]:
    """Return the readings with one dump for each host, and what was assumed to get there."""
    hosts = dumps_by_host(readings)
    notes = []
    if joined := next((group for group in hosts if len(group) > 1), None):
        names = some_of(f"{Path(reading.name).name} ({reading.format})" for reading, _ in joined)
        notes.append(f"Taken as dumps of one host: {names}.")
    if len({frozenset(reading.format for reading, _ in group) for group in hosts}) > 1:
        names = some_of(Path(group[0][0].name).name for group in hosts)
        notes.append(
            f"Taken as different hosts: {names}. To join dumps of one host, put them in one file,"
            " or name them alike, as n01-topo.txt and n01-lspci.txt."
        )

    others = [reading for reading in readings if not isinstance(reading.description, HostDump)]
    return [*others, *map(_join_dumps, hosts)], notes


def _name_words(reading: ParsedSource) -> tuple[str, ...]:
    # The window numbers what is pasted into it, and those numbers are not hosts'.
    name = re.sub(r"^pasted-[0-9]+$", "", Path(reading.name).name.lower())
    return tuple(
        word for word in re.split(r"[_.\- ]+", name) if word and not _TOOL_WORDS.fullmatch(word)
    )


def _host_key(reading: ParsedSource, dump: HostDump) -> object:
    if dump.hostname:
        return short_name(dump.hostname)
    return Path(reading.name).parent, _name_words(reading)


def _joined_by_name(hosts: list[list[_Dumped]]) -> list[list[_Dumped]]:
    """Add each dump that states no host to one that does, if their files' names say so."""
    named = {short_name(name): group for group in hosts if (name := group[0][1].hostname)}
    by_file: dict[object, list[list[_Dumped]]] = {}
    for group in named.values():
        by_file.setdefault(_host_key(group[0][0], HostDump()), []).append(group)
    kept = []
    for group in hosts:
        reading, dump = group[0]
        beside = by_file.get(_host_key(reading, dump), [])
        found = [named[name] for name in reading.host_names() if name in named]
        found += beside if len(beside) == 1 else []
        formats = {own.format for own, _ in group}
        if dump.hostname or not found or formats & {own.format for own, _ in found[0]}:
            kept.append(group)
        else:
            found[0] += group
    return kept


def _are_one_host(hosts: list[list[_Dumped]]) -> bool:
    """Say whether files of unlike names complete each other, and are not numbered as hosts are."""
    dumped = [own for group in hosts for own in group]
    partial = {reader.name for reader in READERS.values() if reader.is_partial}
    formats = [reading.format for reading, _ in dumped]
    paths = [Path(group[0][0].name) for group in hosts]
    stems = [
        re.sub("[0-9]+", "0", "-".join(_name_words(group[0][0])) or path.parent.name)
        for group, path in zip(hosts, paths, strict=True)
    ]
    return (
        len(set(formats)) == len(formats)
        and len(set(formats) - partial) <= 1
        and len(set(stems)) == len(stems)
        and len({len(dump.gpus()) for _, dump in dumped}) == 1
        and len({short_name(dump.hostname) for _, dump in dumped if dump.hostname}) <= 1
    )


def _join_dumps(group: list[_Dumped]) -> ParsedSource:
    """Keep the fullest dump's tree, and complete it from the others."""
    titles = list(READERS)

    def fullness(own: _Dumped) -> tuple[int, bool, int]:
        return len(own[1].gpus()), own[1].shows_nics, -titles.index(own[0].format)

    if len(group) == 1:
        return group[0][0]
    (reading, fullest), *others = sorted(group, key=fullness, reverse=True)
    dump = completed(fullest, [other for _, other in others])
    for other_reading, other in others:
        dump.hostname = dump.hostname or other.hostname
        if len(other.gpus()) != len(dump.gpus()) and not is_excerpt(other, dump):
            name = f"{Path(other_reading.name).name} ({other_reading.format})"
            text = f"{name} shows {len(other.gpus())} of the {len(dump.gpus())} GPUs: not used."
            dump.assume(text)
    return replace(reading, description=dump)


def is_excerpt(dump: HostDump, fuller: HostDump) -> bool:
    """Say whether a dump gives the link states of only the first of another's GPUs."""
    gpus = dump.gpus()
    return 0 < len(gpus) < len(fuller.gpus()) and gpus[0].nvlink_GBps is not None


def completed(dump: HostDump, others: Sequence[HostDump]) -> HostDump:
    """Return a dump with what it leaves unsaid taken from others. GPUs are paired in order."""
    dump = deepcopy(dump)
    for other in others:
        is_whole = len(other.gpus()) == len(dump.gpus())
        if not is_whole and not is_excerpt(other, dump):
            continue
        pairs = list(zip(dump.gpus(), other.gpus(), strict=False))
        for gpu, same in pairs:
            gpu.model = gpu.product or same.model or gpu.model
            gpu.memory_GB = gpu.memory_GB or same.memory_GB
            gpu.power_cap_w = gpu.power_cap_w or same.power_cap_w
            gpu.pci_id = gpu.pci_id or same.pci_id
            gpu.nvlink_GBps = same.nvlink_GBps if gpu.nvlink_GBps is None else gpu.nvlink_GBps
        keys = {same.key: gpu.key for gpu, same in pairs}
        links = other.gpu_links if is_whole else None
        if dump.gpu_links is None and links is not None and all(k.peer in keys for k in links):
            dump.gpu_links = [replace(k, gpu=keys[k.gpu], peer=keys[k.peer]) for k in links]
            dump.counts_may_be_shared = other.counts_may_be_shared
        dump.is_coherent |= other.is_coherent
        _name_nics(dump, other)
    return dump


def _name_nics(dump: HostDump, other: HostDump) -> None:
    """NICs cannot be paired, so a model is taken over only if all compute NICs share it."""
    own_roles, roles = guessed_roles(dump), guessed_roles(other)
    models = {(n.pci_id, n.model) for n in other.of_kind("nic") if roles[n.key] == "compute"}
    for nic in dump.of_kind("nic") if len(models) == 1 else ():
        if own_roles[nic.key] == "compute" and not (nic.pci_id or nic.model):
            [(nic.pci_id, nic.model)] = models
