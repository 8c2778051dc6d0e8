"""Slurm's topology.conf and topology.yaml, so that the scheduler places jobs by this fabric."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import multimode

import yaml

from designer.fabric.fabric import Fabric
from designer.fabric.hosts import hostnames
from designer.fabric.tiers import SCALE_OUT
from designer.formats.assembly.roles import leaf_groups
from designer.formats.description import some_of
from designer.formats.host_matching import host_ranges
from designer.formats.writers.exported import Exported, require_gpus, switch_levels, working_links
from designer.graph.components import connected_groups
from designer.model.naming import free_name

_LONGEST_NAME = 56  # Slurm takes 63 characters; a repeat gets a number.
_NO_RATES = (
    "Slurm takes only what is near what: rates, cable counts and hosts' insides are left out."
)


@dataclass(frozen=True)
class _Switch:
    name: str
    level: int
    below: list[str]


def write(fabric: Fabric) -> Exported:
    """Write blocks where scale-up links join several hosts, and else a tree."""
    return (write_block if _has_racks(fabric) else write_tree)(fabric)


def write_tree(fabric: Fabric) -> Exported:
    """Write a tree in which switches that serve the same hosts, such as rails, are one."""
    names, losses = _host_names(fabric)
    lines = []
    for own in _tree(fabric, names, losses):
        key = "Nodes" if own.level == 1 else "Switches"
        lines.append(f"SwitchName={own.name} {key}={host_ranges(own.below)}")
    if _has_racks(fabric):
        losses.append("A tree does not show NVLink domains that span hosts: use slurm-block.")
    return _conf("tree", lines, losses)


def write_block(fabric: Fabric) -> Exported:
    """Write a block for each island of several hosts, or else for each group of leaves."""
    names, losses = _host_names(fabric)
    blocks = _blocks(fabric, names, losses)
    lines = [f"BlockName={name} Nodes={host_ranges(hosts)}" for name, hosts in blocks.items()]
    lines.append(f"BlockSizes={','.join(map(str, _block_sizes(blocks, losses)))}")
    losses.append("Blocks do not show the network between them: use slurm-tree for that.")
    return _conf("block", lines, losses)


def write_yaml(fabric: Fabric) -> Exported:
    """Write the tree; and where scale-up links join several hosts, blocks as the default."""
    names, losses = _host_names(fabric)
    switches = [
        {"switch": own.name, "nodes" if own.level == 1 else "children": host_ranges(own.below)}
        for own in _tree(fabric, names, losses)
    ]
    kinds: dict[str, object] = {"tree": {"switches": switches}}
    if _has_racks(fabric):
        blocks = _blocks(fabric, names, losses)
        listed = [{"block": name, "nodes": host_ranges(hosts)} for name, hosts in blocks.items()]
        kinds = {"block": {"block_sizes": _block_sizes(blocks, losses), "blocks": listed}} | kinds
    topologies = [
        {"topology": f"{kind}-topology", "cluster_default": position == 0, kind: content}
        for position, (kind, content) in enumerate(kinds.items())
    ]
    return _file(yaml.safe_dump(topologies, explicit_start=True, sort_keys=False), losses)


def _has_racks(fabric: Fabric) -> bool:
    return fabric.tiers.hosts > fabric.tiers.islands


def _tree(fabric: Fabric, names: dict[int, str], losses: list[str]) -> list[_Switch]:
    taken = set(names.values())
    switches = list(_groups(fabric, names, taken, losses))
    lower = {name for own in switches for name in own.below}
    tops = [own.name for own in switches if own.name not in lower]
    if len(tops) > 1 and fabric.tiers.groups == 1:
        switches.append(_Switch(_claim_name("top", taken), 0, tops))
        losses.append("Links within a level, as in a dragonfly, are written as one top switch.")
    return switches


def _blocks(fabric: Fabric, names: dict[int, str], losses: list[str]) -> dict[str, list[str]]:
    tiers, taken = fabric.tiers, set(names.values())
    if _has_racks(fabric):
        island_of = dict(
            zip(tiers.host[fabric.gpus].tolist(), tiers.island[fabric.gpus].tolist(), strict=True)
        )
        islands: dict[int, list[str]] = {}
        for host, island in island_of.items():
            islands.setdefault(island, []).append(names[host])
        members = list(islands.values())
    else:
        members = [own.below for own in _groups(fabric, names, taken, losses) if own.level == 1]
    return {_claim_name(f"block{number}", taken): hosts for number, hosts in enumerate(members, 1)}


def _block_sizes(blocks: dict[str, list[str]], losses: list[str]) -> list[int]:
    """Return the usual size of a block and its doublings.

    Slurm lets a job larger than the last size span every block, so one short block must not set it.
    """
    usual = max(multimode(map(len, blocks.values())))
    if short := [f"{name} ({len(hosts)})" for name, hosts in blocks.items() if len(hosts) < usual]:
        losses.append(
            f"BlockSizes starts at the usual {usual} hosts. Slurm expects that many in every block,"
            f" so fill or remove those with fewer: {some_of(short)}."
        )
    return [usual << power for power in range(len(blocks).bit_length())]


def _conf(plugin: str, lines: list[str], losses: list[str]) -> Exported:
    head = f"# For TopologyPlugin=topology/{plugin}. A topology.yaml beside it overrides this file."
    return _file("\n".join([head, *lines, ""]), losses)


def _file(text: str, losses: list[str]) -> Exported:
    return Exported(text, tuple(dict.fromkeys([_NO_RATES, *losses])))


def _claim_name(name: str, taken: set[str]) -> str:
    plain = re.sub(r"[^A-Za-z0-9_.-]+", "-", re.sub(r"[\[\]]", "", name)).strip("-")
    taken.add(claimed := free_name(plain[:_LONGEST_NAME] or "node", taken))
    return claimed


def _host_names(fabric: Fabric) -> tuple[dict[int, str], list[str]]:
    """Name each host with a working GPU, by its number."""
    require_gpus(fabric, 1, "a Slurm topology")
    tiers, stated = fabric.tiers, hostnames(fabric)
    hosts = tiers.host[fabric.gpus].tolist()
    instances = dict(zip(hosts, tiers.host_instance[fabric.gpus].tolist(), strict=True))
    names, made_up = {}, []
    taken: set[str] = set()
    for host, instance in instances.items():
        own = stated.get(instance if len(instances) > 1 else max(instance, 0))
        path = fabric.instance_id(instance) if instance > 0 else f"node{host}"
        names[host] = _claim_name(own or path, taken)
        if names[host] != own:
            made_up.append(names[host])
    text = f"These host names are made up, so set hostnames in the design: {some_of(made_up)}."
    return names, [text] if made_up else []


def _groups(
    fabric: Fabric, names: dict[int, str], taken: set[str], losses: list[str]
) -> Iterator[_Switch]:
    """Yield, from the leaves up, one switch for each group that serves the same things."""
    levels, neighbours = switch_levels(fabric)
    host_of = fabric.tiers.host
    owner = {
        row: names[host_of[row]] for row, n in levels.items() if n == 0 and host_of[row] in names
    }
    if spanning := _spanning(fabric, owner, levels):
        levels = {row: level for row, level in levels.items() if row not in spanning}
        ids = some_of(map(fabric.component_id, sorted(spanning)))
        losses.append(f"Left out, since they would make one leaf of several: {ids}.")
    order, served = list(names.values()), set[str]()
    for level in range(1, max(levels.values(), default=0) + 1):
        switches = {f"[{row}]": row for row, own in levels.items() if own == level}
        pairs = [
            (key, owner[near])
            for key, row in switches.items()
            for near in neighbours[row]
            if levels.get(near) == level - 1 and near in owner
        ]
        groups, order = connected_groups([*order, *switches], pairs), []
        for group in groups:
            rows = [switches[key] for key in group if key in switches]
            below = [key for key in group if key not in switches]
            if rows and below:
                order.append(_claim_name(fabric.component_id(rows[0]), taken))
                owner |= dict.fromkeys(rows, order[-1])
                served.update(below)
                if len(rows) > 1:
                    losses.append(
                        "Switches that serve the same hosts or switches are written as one."
                    )
                yield _Switch(order[-1], level, below)
    if loose := [name for name in names.values() if name not in served]:
        yield _Switch(_claim_name("unswitched", taken), 1, loose)


def _spanning(fabric: Fabric, host_of: dict[int, str], levels: dict[int, int]) -> set[int]:
    """Return the switches that serve hosts of several leaves, as a shared storage switch does."""
    served: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    GBps = fabric.graph.capacity_GBps.tolist()
    for link, a, b in working_links(fabric, SCALE_OUT):
        for near, far in ((a, b), (b, a)):
            if near in host_of and levels.get(far) == 1:
                served[str(far)][host_of[near]] += GBps[link]
    return set(map(int, leaf_groups(served)[1]))
