"""Builds a cluster from a network, with its hosts' insides from dumps, a node design or a guess."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from designer.formats.assembly.adapters import Adapter, Shape, whole_shapes
from designer.formats.assembly.cables import (
    Typed,
    bundled,
    cable_types,
    media_of,
    port_name,
    usable_id,
)
from designer.formats.assembly.devices import devices, identify
from designer.formats.assembly.host import build_host
from designer.formats.assembly.outline import cable_outline
from designer.formats.assembly.roles import classify
from designer.formats.assembly.units import (
    Nic,
    assumed_dump,
    assumed_rack,
    fit_node,
    node_block,
    unit_nics,
)
from designer.formats.assembly.workbench import Needs, Workbench, free_name, needs_of
from designer.formats.description import End, HostDump, Network, natural_key, some_of
from designer.formats.host_ranges import fits_a_range, host_ranges
from designer.model.base import Role
from designer.model.design import Block, Design
from designer.model.errors import InputError
from designer.model.units import counted
from designer.model.wiring import Component, Link

# For each of a host's adapters, its role and its cables.
_Seen = dict[str, tuple[Role, Needs]]

_LARGEST_RACK = 144


@dataclass(frozen=True)
class Insides:
    """What is known of the hosts: their own dumps, a dump for the others, or a node design."""

    own: Mapping[str, HostDump]
    usual: HostDump | None = None
    node: Design | None = None


@dataclass(frozen=True)
class _Unit:
    block: str
    hosts: tuple[str, ...]


def build_cluster(bench: Workbench, network: Network, insides: Insides) -> Block:
    """Return the top level: hosts in counted blocks in the order of their names, then switches."""
    bench.note(network.notes)
    _leave_out_inner_cables(bench, network)
    classify(bench, network)
    name_adapters(network)
    hosts = [key for key, node in network.nodes.items() if node.kind == "host"]
    hosts.sort(key=lambda key: natural_key(network.nodes[key].name))
    builder = _Builder(bench, network, insides)
    if network.is_outline:
        units = builder.outline_units(hosts)
        cable_outline(bench, network, builder.nics_of(units))
        types = cable_types(bench, network)
    else:
        types = cable_types(bench, network)
        units = builder.cabled_units(hosts, _seen(network, hosts, types))
    if not hosts:
        bench.assume("No device is taken as a host, so the design has no GPUs.", "hosts")
    taken: set[str] = set()
    switch_ids = {
        key: _claim(node.name, taken)
        for key, node in network.nodes.items()
        if node.kind == "switch"
    }
    components, paths = _host_components(network, units, taken)
    links = _links(bench, network, types, switch_ids, paths, builder.nics_of(units))
    used = {unit.block for unit in units}
    for name in builder.drafts - used:
        del bench.blocks[name]
    return Block(
        components=(*components, *_switches(bench, network, switch_ids, links)), links=tuple(links)
    )


def _leave_out_inner_cables(bench: Workbench, network: Network) -> None:
    """A cable schedule also lists a rack's scale-up cables, which are no part of its network."""
    labels = {cable.label for cable in network.cables} & set(bench.catalog.ids("link_types"))
    inner = {t for t in labels if t and bench.catalog.link_type(t).tier != "scale-out"}
    if inner:
        network.cables = [cable for cable in network.cables if cable.label not in inner]
        cabled = {end.node for cable in network.cables for end in (cable.a, cable.b)}
        network.nodes = {key: node for key, node in network.nodes.items() if key in cabled}
        text = f"Cables of type {some_of(sorted(inner))} lie inside a node"
        if not cabled:
            raise InputError(f"{text}, and there are no others.", "Import the GraphML export.")
        bench.assume(f"{text}, and are left out.", "node")


def name_adapters(network: Network) -> None:
    """Where a file names only a host's ports, each port is an adapter of its own."""
    unnamed: Counter[str] = Counter()

    def named(end: End) -> End:
        if network.is_outline or end.adapter or network.nodes[end.node].kind != "host":
            return end
        unnamed[end.node] += 1
        return End(end.node, None, end.port or f"port{unnamed[end.node]}")

    singles = []
    for cable in network.cables:
        to_host = any(network.nodes[end.node].kind == "host" for end in (cable.a, cable.b))
        is_split = to_host and 1 < cable.count <= 64 and not (cable.a.port or cable.b.port)
        singles += [replace(cable, count=1) for _ in range(cable.count)] if is_split else [cable]
    for cable in singles:
        cable.a, cable.b = named(cable.a), named(cable.b)
    network.cables = singles


def _seen(network: Network, hosts: list[str], types: list[Typed]) -> dict[str, _Seen]:
    seen: dict[str, _Seen] = {host: {} for host in hosts}
    for cable, typed in zip(network.cables, types, strict=True):
        for end in (cable.a, cable.b):
            if end.node in seen and end.adapter:
                own = seen[end.node].setdefault(
                    _plain(end.adapter), (cable.role or "compute", Counter())
                )
                own[1][typed] += cable.count
    return seen


def _plain(adapter: str) -> str:
    """Names are kept in a comma-separated tag."""
    return adapter.replace(",", " ")


class _Builder:
    def __init__(self, bench: Workbench, network: Network, insides: Insides) -> None:
        self.bench, self.network, self.insides = bench, network, insides
        self._nics: dict[str, list[list[Nic]]] = {}
        self._node = node_block(bench, insides.node) if insides.node else None
        self.drafts = {self._node} if self._node else set()

    def nics_in(self, block: str) -> list[list[Nic]]:
        if block not in self._nics:
            self._nics[block] = unit_nics(self.bench, block)
        return self._nics[block]

    def nics_of(self, units: Sequence[_Unit]) -> dict[str, list[Nic]]:
        return {
            host: nics
            for unit in units
            for host, nics in zip(unit.hosts, self.nics_in(unit.block), strict=True)
        }

    def _dump_of(self, host: str) -> HostDump | None:
        return self.insides.own.get(host) or (None if self._node else self.insides.usual)

    def _units(self, block: str, hosts: Sequence[str]) -> list[_Unit]:
        size = len(self.nics_in(block))
        if len(hosts) % size:
            cause = f"the node holds {size} hosts, and {len(hosts)} do not fill whole nodes."
            raise InputError(cause, "Choose a node of one host, or of another size.", "node")
        return [_Unit(block, tuple(hosts[i : i + size])) for i in range(0, len(hosts), size)]

    def _block(self, dump: HostDump, adapters: Sequence[Adapter] = (), name: str = "node") -> str:
        return self.bench.add_block(name, build_host(self.bench, dump, adapters))

    def _assume_insides(self, hosts: Sequence[str], dump: HostDump) -> None:
        names = some_of((self.network.nodes[host].name for host in hosts), 2)
        gpus = counted(len(dump.gpus()) // len({d.host for d in dump.devices}), "GPU")
        text = f"No file shows the inside of {names}: taken as {gpus} each. Add a host's dump, or"
        self.bench.assume(f"{text} set node or gpus_per_host.", "node")

    def outline_units(self, hosts: list[str]) -> list[_Unit]:
        bench, units = self.bench, []
        is_guessed = self._node is None and self.insides.usual is None
        if is_guessed and self.network.groups and bench.options.slurm_blocks != "leaf":
            units = list(self._racks())
        placed = {host for unit in units for host in unit.hosts}
        order = dict.fromkeys([*(h for g in self.network.groups.values() for h in g), *hosts])
        by_dump: dict[int, list[str]] = {}
        for host in (host for host in order if host not in placed):
            by_dump.setdefault(id(self._dump_of(host)), []).append(host)
        for own in by_dump.values():
            dump = self._dump_of(own[0])
            if dump is None and self._node is None:
                self._assume_insides(own, dump := assumed_dump(bench, ()))
            units += self._units(self._block(dump) if dump else self._node or "", own)
        return units

    def _racks(self) -> Iterator[_Unit]:
        blocks: dict[int, str] = {}
        placed: set[str] = set()
        for name, group in self.network.groups.items():
            own = tuple(host for host in group if host not in placed)
            placed.update(own)
            if len(own) > _LARGEST_RACK:
                cause = (
                    f'the block "{name}" has {len(own):,} hosts, too many for one NVLink domain.'
                )
                raise InputError(cause, "Set slurm_blocks to leaf.")
            if own and len(own) not in blocks:
                dump = assumed_rack(self.bench, len(own))
                self._assume_insides(own, dump)
                blocks[len(own)] = self._block(dump, name="rack")
            yield from [_Unit(blocks[len(own)], own)] if own else []
        self.bench.assume("The GPUs of each block are taken to share NVLink.", "slurm_blocks")

    def cabled_units(self, hosts: list[str], seen: dict[str, _Seen]) -> list[_Unit]:
        def shape(host: str) -> Shape:
            return frozenset((name, role) for name, (role, _) in seen[host].items())

        has_gpus = {host: self.network.nodes[host].role == "compute" for host in hosts}
        whole = whole_shapes(shape(host) for host in hosts if has_gpus[host])
        groups: dict[tuple[object, ...], list[str]] = {}
        for host in hosts:
            like = (
                (id(self._dump_of(host)), whole[shape(host)]) if has_gpus[host] else (shape(host),)
            )
            groups.setdefault(like, []).append(host)
        units = []
        for own in groups.values():
            adapters, dump = self._adapters(own, seen), self._dump_of(own[0])
            if not has_gpus[own[0]]:
                block = self._block(assumed_dump(self.bench, adapters, False), adapters, "server")
            elif dump is None and self._node is not None:
                block = fit_node(self.bench, self._node, adapters)
            else:
                if dump is None:
                    self._assume_insides(own, dump := assumed_dump(self.bench, adapters))
                block = self._block(dump, adapters)
            units += self._units(block, own)
        return units

    def _adapters(self, hosts: list[str], seen: dict[str, _Seen]) -> list[Adapter]:
        cases: dict[tuple[str, Role], list[Needs]] = {}
        for host in hosts:
            for name, (role, needs) in seen[host].items():
                if needs not in cases.setdefault((name, role), []):
                    cases[name, role].append(needs)
        models = Counter(self.network.nodes[host].model or "" for host in hosts)
        model = models.most_common(1)[0][0]
        return [
            Adapter(name, role, tuple(cases[name, role]), model if ":" in model else None)
            for name, role in sorted(cases, key=lambda pair: natural_key(pair[0]))
        ]


def _claim(name: str, taken: set[str]) -> str:
    """Return a free id for a name. Repeats are numbered from the count so far, to stay quick."""
    plain = usable_id(name)
    claimed = plain if plain not in taken else free_name(f"{plain}-{len(taken)}", taken)
    taken.add(claimed)
    return claimed


def _host_components(
    network: Network, units: list[_Unit], taken: set[str]
) -> tuple[list[Component], dict[str, str]]:
    """Return one counted component for each block, and the path of each host's unit."""
    components, paths = [], dict[str, str]()
    first = {block: n for n, block in enumerate(dict.fromkeys(unit.block for unit in units))}
    stems = {name.partition("[")[0] for name in taken}
    for block, group in groupby(sorted(units, key=lambda u: first[u.block]), lambda u: u.block):
        own, name = list(group), free_name(block.removesuffix("-cabled"), stems)
        stems.add(name)
        names = tuple(network.nodes[host].name for unit in own for host in unit.hosts)
        listed = host_ranges(names) if all(map(fits_a_range, names)) else names
        components.append(Component(id=name, block=block, count=len(own), hostnames=listed))
        paths |= {host: f"{name}[{index}]" for index, unit in enumerate(own) for host in unit.hosts}
    return components, paths


def _links(
    bench: Workbench,
    network: Network,
    types: list[Typed],
    switch_ids: dict[str, str],
    paths: dict[str, str],
    nics: dict[str, list[Nic]],
) -> list[Link]:
    def component(end: End) -> str:
        if end.node in switch_ids:
            return switch_ids[end.node]
        name, own = _plain(end.adapter or ""), nics[end.node]
        nic = next((n for n in own if name in n.names[:-1] and not network.is_outline), None)
        return f"{paths[end.node]}/{(nic or next(n for n in own if name in n.names)).id}"

    media = media_of(bench, network.cables)
    return bundled(
        (
            component(cable.a),
            component(cable.b),
            port_name(cable.a.port),
            port_name(cable.b.port),
            cable.count,
            {
                "type": type_id,
                "lanes": lanes,
                "medium": media[cable.medium],
                "length_m": cable.length_m,
            },
        )
        for cable, (type_id, lanes) in zip(network.cables, types, strict=True)
    )


def _switches(
    bench: Workbench, network: Network, ids: dict[str, str], links: list[Link]
) -> Iterator[Component]:
    needs, chosen = needs_of(links), bench.chosen("switch", "switch")
    parts: dict[tuple[object, ...], str] = {}
    for key, name in sorted(ids.items(), key=lambda pair: natural_key(pair[1])):
        node, own = network.nodes[key], needs.get(name, Counter())
        known = identify(devices().switches, None, node.model)
        like = (known and known.part, node.role, *sorted(own.items(), key=str))
        if like not in parts:
            base = (chosen if node.role == "compute" else None) or (known and known.part)
            if not base:
                base = bench.switch_for([type_id for type_id, _ in own] or ["ib-ndr"])
                text = (
                    f"A switch of no known model is taken as {bench.name_of(base)}, by its links."
                )
                bench.assume(text, "switch")
            parts[like] = base if bench.fits(base, own) else bench.fitted(base, _rounded_up(own))
        tags = node.tags | ({"name": node.name} if name != node.name else {})
        role = None if node.role == "compute" else node.role
        yield Component(id=name, part=parts[like], role=role, tags=tags)


def _rounded_up(needs: Needs) -> Needs:
    """Round port counts up to powers of two, so that like switches share one variant."""
    return Counter({typed: 1 << (count - 1).bit_length() for typed, count in needs.items()})
