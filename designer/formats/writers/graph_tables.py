"""A design as a table of nodes, one for each part, and a table of edges, one for each cable."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.hosts import hostnames
from designer.fabric.ports import SingleCables, check_listable, split_bundles
from designer.fabric.tiers import SCALE_OUT
from designer.graph.arrays import Ints, joint_labels
from designer.model.base import KINDS, ROLES, TIERS
from designer.model.catalog import SECTIONS
from designer.model.snapshot import with_catalog

T = TypeVar("T")
Attributes = dict[str, str | int | float | bool]

NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


class AttributeColumn(NamedTuple):
    """Some attributes of every row. Rows that have the same share one entry of `values`."""

    values: list[Attributes]
    which: Ints


@dataclass(frozen=True, eq=False)
class GraphTables:
    """A row's attributes are those of each column in turn."""

    about: Attributes
    node_ids: list[str]
    node_columns: tuple[AttributeColumn, ...]
    a: Ints
    b: Ints
    bundle_ids: list[str]
    """By link."""
    link: Ints
    number: Ints
    """Within its bundle."""
    edge_columns: tuple[AttributeColumn, ...]

    def edge_ids(self, edges: Ints) -> list[str]:
        cables = zip(self.link[edges].tolist(), self.number[edges].tolist(), strict=True)
        return [f"{self.bundle_ids[link]}#{number}" for link, number in cables]


def tabulate(fabric: Fabric) -> GraphTables:
    """Return the tables of a fabric. Cost: a sort of the cables, and a name for each link."""
    links = fabric.links
    check_listable(fabric, int(links.count.sum()))
    cables = split_bundles(fabric, np.arange(len(links.a)))
    node_ids = fabric.netlist.shape.slot_names(fabric.components.slot)
    return GraphTables(
        _about(fabric),
        node_ids,
        _node_columns(fabric),
        links.a[cables.link],
        links.b[cables.link],
        fabric.link_ids.bundle_ids(links.row),
        cables.link,
        cables.number,
        (_link_column(fabric, cables), *_port_columns(fabric, cables, node_ids)),
    )


def cells_of(
    columns: tuple[AttributeColumn, ...], spell: Callable[[Attributes], T]
) -> Callable[[Ints], Iterator[tuple[T, ...]]]:
    """Return what gives the cells of some rows. Each distinct cell is spelt once."""
    spelt = [np.fromiter(map(spell, own.values), object) for own in columns]

    def cells(rows: Ints) -> Iterator[tuple[T, ...]]:
        pairs = zip(spelt, columns, strict=True)
        return zip(*(values[own.which[rows]].tolist() for values, own in pairs), strict=True)

    return cells


def _column(labels: Ints, read: Callable[[int], Attributes]) -> AttributeColumn:
    """Read the first row that has each label."""
    _, firsts, which = np.unique(labels, return_index=True, return_inverse=True)
    return AttributeColumn(list(map(read, firsts.tolist())), which)


def _stated(**facts: str | int | float | bool | None) -> Attributes:
    return {
        key: NOT_IN_XML.sub(" ", value) if isinstance(value, str) else value
        for key, value in facts.items()
        if value is not None
    }


def _about(fabric: Fabric) -> Attributes:
    """The catalog entries go along, so that the specs survive the way back."""
    design = with_catalog(fabric.design)
    entries = {
        section: {
            entry_id: fabric.catalog.entry(section, entry_id).model_dump(
                mode="json", exclude_none=True
            )
            for entry_id in (*getattr(design, section), *getattr(design.catalog, section))
        }
        for section in SECTIONS
    }
    is_host = design.host or None
    catalog = json.dumps(entries)
    return _stated(name=design.name, host=is_host, hostname=design.hostname, catalog=catalog)


def _node_columns(fabric: Fabric) -> tuple[AttributeColumn, ...]:
    components, hosts, names = fabric.components, fabric.tiers.host_instance, hostnames(fabric)

    def what(row: int) -> Attributes:
        kind, role = KINDS[components.kind[row]], ROLES[components.role[row]]
        return _stated(kind=kind, part=fabric.component_spec(row).part, role=role)

    def where(row: int) -> Attributes:
        host = int(hosts[row])
        path = fabric.instance_id(host) if host > 0 else None
        return _stated(host=path, hostname=names.get(host))

    def state(row: int) -> Attributes:
        spec = fabric.component_spec(row)
        return _stated(
            forwards=spec.forwards,
            failed=bool(components.failed[row]) or None,
            spare=bool(components.spare[row]) or None,
            circuits=None if spec.circuits is None else json.dumps(spec.circuits),
            **{f"tag_{key}": value for key, value in spec.tags.items()},
        )

    alike = joint_labels(components.spec, components.role, components.failed + 2 * components.spare)
    return _column(alike, what), _column(hosts, where), _column(alike, state)


def _link_column(fabric: Fabric, cables: SingleCables) -> AttributeColumn:
    links, failed = fabric.links, fabric.components.failed
    is_cut = links.failed & ~failed[links.a] & ~failed[links.b]

    def read(link: int) -> Attributes:
        spec = fabric.link_spec(link)
        return _stated(
            type=spec.type,
            tier=TIERS[links.tier[link]],
            lanes=int(links.lanes[link]),
            bandwidth_GBps=float(links.bandwidth_GBps[link]),
            medium=spec.medium,
            length_m=None if spec.length_m is None else float(spec.length_m),
            failed=bool(is_cut[link]) or None,
        )

    rate = np.unique(links.bandwidth_GBps, return_inverse=True)[1]
    alike = joint_labels(links.spec, links.tier, links.lanes, rate, is_cut.astype(np.int8))
    values, which = _column(alike, read)
    return AttributeColumn(values, which[cables.link])


def _port_columns(
    fabric: Fabric, cables: SingleCables, node_ids: list[str]
) -> Iterator[AttributeColumn]:
    links, specs = fabric.links, fabric.netlist.specs.links
    has_ports = np.array([bool(spec.__dict__.get("ports")) for spec in specs], bool)[links.spec]
    has_ports |= links.tier == SCALE_OUT
    has_ports |= fabric.passes_through[links.a] | fabric.passes_through[links.b]
    plugged = np.flatnonzero(has_ports[cables.link])
    # An undirected graph may give an edge's ends back either way round.
    sources = [node_ids[part] for part in links.a[cables.link[plugged]].tolist()]
    columns = sources, *(map(str, ports) for ports in cables.ports[:, plugged].tolist())
    for key, texts in zip(("source_id", "source_port", "target_port"), columns, strict=True):
        numbers: dict[str, int] = {}
        which = np.zeros(len(cables.link), np.int32)
        which[plugged] = [numbers.setdefault(text, len(numbers) + 1) for text in texts]
        values: list[Attributes] = [{key: text} for text in numbers]
        yield AttributeColumn([{}, *values], which)
