"""Slurm's topology.conf, so that the scheduler places jobs by this fabric."""

import re
from collections.abc import Iterator

from designer.fabric.fabric import Fabric
from designer.fabric.hostnames import hostnames
from designer.formats.description import some_of
from designer.formats.grouping import joined_groups
from designer.formats.host_ranges import host_ranges
from designer.formats.writers.exported import Exported, require_gpus, switch_levels
from designer.model.naming import free_name

_LONGEST_NAME = 56  # Slurm takes 63 characters; a repeat gets a number.
_NO_RATES = (
    "Slurm takes only what is near what: rates, cable counts and hosts' insides are left out."
)


def write(fabric: Fabric) -> Exported:
    """Write blocks where scale-up links join several hosts, and else a tree."""
    return (write_block if fabric.tiers.hosts > fabric.tiers.islands else write_tree)(fabric)


def write_tree(fabric: Fabric) -> Exported:
    """Write a tree in which switches that serve the same hosts, such as rails, are one."""
    names, losses = _host_names(fabric)
    lines, taken = [], set(names.values())
    tops: dict[str, None] = {}
    for level, name, switches, below in _groups(fabric, names, taken):
        key = "Nodes" if level == 1 else "Switches"
        lines.append(f"SwitchName={name} {key}={host_ranges(below)}")
        tops[name] = None
        for lower in below:
            tops.pop(lower, None)
        if switches > 1:
            losses.append("Switches that serve the same hosts or switches are written as one.")
    if len(tops) > 1 and fabric.tiers.groups == 1:
        lines.append(f"SwitchName={_claimed('top', taken)} Switches={host_ranges(tops)}")
        losses.append("Links within a level, as in a dragonfly, are written as one top switch.")
    if fabric.tiers.hosts > fabric.tiers.islands:
        losses.append("A tree does not show NVLink domains that span hosts: use slurm-block.")
    return _file("tree", lines, losses)


def write_block(fabric: Fabric) -> Exported:
    """Write a block for each island of several hosts, or else for each group of leaves."""
    names, losses = _host_names(fabric)
    tiers, taken = fabric.tiers, set(names.values())
    if tiers.hosts > tiers.islands:
        island_of = dict(
            zip(tiers.host[fabric.gpus].tolist(), tiers.island[fabric.gpus].tolist(), strict=True)
        )
        blocks: dict[int, list[str]] = {}
        for host, island in island_of.items():
            blocks.setdefault(island, []).append(names[host])
        members = list(blocks.values())
    else:
        members = [below for level, _, _, below in _groups(fabric, names, taken) if level == 1]
    lines = [
        f"BlockName={_claimed(f'block{number}', taken)} Nodes={host_ranges(hosts)}"
        for number, hosts in enumerate(members, 1)
    ]
    sizes = (min(map(len, members)) << power for power in range(len(members).bit_length()))
    lines.append(f"BlockSizes={','.join(map(str, sizes))}")
    losses.append("Blocks do not show the network between them: use slurm-tree for that.")
    return _file("block", lines, losses)


def _file(plugin: str, lines: list[str], losses: list[str]) -> Exported:
    head = f"# For TopologyPlugin=topology/{plugin}. A topology.yaml beside it overrides this file."
    return Exported("\n".join([head, *lines, ""]), tuple(dict.fromkeys([_NO_RATES, *losses])))


def _claimed(name: str, taken: set[str]) -> str:
    plain = re.sub(r"[^A-Za-z0-9_.-]+", "-", re.sub(r"[\[\]]", "", name)).strip("-")
    taken.add(claimed := free_name(plain[:_LONGEST_NAME] or "node", taken))
    return claimed


def _host_names(fabric: Fabric) -> tuple[dict[int, str], list[str]]:
    """Name each host with a working GPU, by its number."""
    require_gpus(fabric, 1, "a Slurm topology")
    tiers, stated = fabric.tiers, hostnames(fabric)
    instances = dict(
        zip(
            tiers.host[fabric.gpus].tolist(), tiers.host_instance[fabric.gpus].tolist(), strict=True
        )
    )
    names, made_up = {}, []
    taken: set[str] = set()
    for host, instance in instances.items():
        own = stated.get(instance if len(instances) > 1 else max(instance, 0))
        path = fabric.instance_id(instance) if instance > 0 else f"node{host}"
        names[host] = _claimed(own or path, taken)
        made_up += [names[host]] * (names[host] != own)
    text = f"These host names are made up, so set hostnames in the design: {some_of(made_up)}."
    return names, [text] if made_up else []


def _groups(
    fabric: Fabric, names: dict[int, str], taken: set[str]
) -> Iterator[tuple[int, str, int, list[str]]]:
    """Yield, from the leaves up, each group's level, name and size, and what is below it."""
    levels, neighbours = switch_levels(fabric)
    host_of = fabric.tiers.host
    owner = {
        row: names[host_of[row]] for row, n in levels.items() if n == 0 and host_of[row] in names
    }
    order, served = list(names.values()), set[str]()
    for level in range(1, max(levels.values(), default=0) + 1):
        switches = {f"[{row}]": row for row, own in levels.items() if own == level}
        pairs = [
            (key, owner[near])
            for key, row in switches.items()
            for near in neighbours[row]
            if levels.get(near) == level - 1 and near in owner
        ]
        groups, order = joined_groups([*order, *switches], pairs), []
        for group in groups:
            rows = [switches[key] for key in group if key in switches]
            below = [key for key in group if key not in switches]
            if rows and below:
                order.append(_claimed(fabric.component_id(rows[0]), taken))
                owner |= dict.fromkeys(rows, order[-1])
                served.update(below)
                yield level, order[-1], len(rows), below
    if loose := [name for name in names.values() if name not in served]:
        yield 1, _claimed("unswitched", taken), 0, loose
