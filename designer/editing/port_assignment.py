"""Chooses ports for new links, and keeps those of old links where they are."""

from collections.abc import Callable, Iterable, Sequence
from itertools import count, islice

from designer.editing.level import EditScope
from designer.editing.patches import with_patches
from designer.fabric.expand import expand
from designer.fabric.fabric import Fabric
from designer.fabric.ports import Ports
from designer.graph.arrays import concatenate_rows
from designer.model.design import Design
from designer.model.edits import Edit, Put, apply_edit
from designer.model.wiring import EndPorts, Link, PortName

# By link id and end, then by cable.
_PortMap = dict[tuple[str, int], dict[int, PortName]]

# Naming one port can renumber unnamed ones after it, so pinning is repeated until nothing moves.
_MAX_ROUNDS = 4


def end_ports(ports: Sequence[PortName]) -> EndPorts:
    """Write the ports of a bundle's cables as briefly as the file format allows."""
    first = ports[0]
    if isinstance(first, int) and list(ports) == list(range(first, first + len(ports))):
        return first
    return first if len(ports) == 1 else tuple(ports)


class PortPicker:
    """Hands out the lowest free ports."""

    def __init__(self, fabric: Fabric) -> None:
        self._ports = Ports(fabric)
        self._taken: dict[tuple[int, str], set[PortName]] = {}

    def in_use(self, component: int, link: int) -> list[PortName]:
        """Return the ports that a link has at a component."""
        return [use.port for use in self._ports.of(component) if use.link == link]

    def take(self, component: int, family: str, cables: int) -> list[PortName]:
        if (component, family) not in self._taken:
            uses = self._ports.of(component)
            self._taken[component, family] = {use.port for use in uses if use.family == family}
        taken = self._taken[component, family]
        ports: list[PortName] = list(islice((n for n in count(1) if n not in taken), cables))
        taken.update(ports)
        return ports


def with_ports_kept(
    before: Fabric, design: Design, touched: Iterable[str], renamed: Callable[[str], str] = str
) -> Design:
    """Name the ports that an edit would renumber at the `touched` components, so that they stay.

    `renamed` gives the new id of a component or link that the edit renames.
    """
    touched = list(dict.fromkeys(touched))
    old = {(renamed(i), end): ports for (i, end), ports in _port_map(before, touched).items()}
    for _ in range(_MAX_ROUNDS if old else 0):
        after = expand(design)
        now = _port_map(after, map(renamed, touched))
        moved = {
            key: ports | {cable: old[key][cable] for cable in ports.keys() & old[key].keys()}
            for key, ports in now.items()
            if any(old.get(key, {}).get(cable, port) != port for cable, port in ports.items())
        }
        if not moved:
            break
        design = _pin(after, moved)
    return design


def _port_map(fabric: Fabric, components: Iterable[str]) -> _PortMap:
    rows = concatenate_rows(fabric.find_components(name)[:1] for name in components)
    ports, found, ids = Ports(fabric, rows), _PortMap(), dict[int, str]()
    for component in rows.tolist():
        for use in ports.of(component):
            if use.link not in ids:
                ids[use.link] = fabric.link_ids.bundle_id(int(fabric.links.row[use.link]))
            found.setdefault((ids[use.link], use.end), {})[use.cable] = use.port
    return found


def _pin(fabric: Fabric, moved: _PortMap) -> Design:
    design = fabric.design
    pairs: dict[str, list[EndPorts]] = {}
    for (link_id, end), ports in moved.items():
        spec = fabric.link_spec(fabric.find_links(link_id)[0])
        pair = pairs.setdefault(link_id, list(spec.__dict__.get("ports") or (None, None)))
        # A cable that a patch removed leaves a gap, which port 0 fills.
        pair[end] = end_ports([ports.get(cable, 0) for cable in range(max(ports) + 1)])
    steps = []
    for link_id, pair in pairs.items():
        link = fabric.find_links(link_id)[0]
        origin, spec = fabric.link_origin(link), fabric.link_spec(link)
        if isinstance(spec, Link) and _is_unpatched(fabric, link):
            steps.append(Put((*origin.path, "ports"), tuple(pair)))
        else:
            owner = EditScope(fabric, fabric.instance_id(fabric.links.owner[link]))
            change = {owner.local(link_id): {"set": {"ports": tuple(pair)}}}
            design = with_patches(design, owner.scope, change)
    return apply_edit(design, Edit("", tuple(steps)))


def _is_unpatched(fabric: Fabric, link: int) -> bool:
    return bool(fabric.netlist.links.declared[fabric.links.row[link]] == fabric.links.spec[link])
