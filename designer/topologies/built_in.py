"""The templates that ship, with the generators that take another template as their node."""

import os
from collections.abc import Mapping
from pathlib import Path

from designer.model.catalog import Catalog
from designer.model.design import Design
from designer.model.errors import InputError, suggest
from designer.model.storage import read_source_design
from designer.topologies.cluster import CLUSTER_PARAMETERS, cluster_of
from designer.topologies.cluster.dragonfly import DRAGONFLY_PARAMETERS, dragonfly_of
from designer.topologies.cluster.groups import OTHER_NODES, kept_node, read_groups
from designer.topologies.direct import DIRECT
from designer.topologies.parameters import Parameter, Template
from designer.topologies.pcie_server import PCIE_SERVER
from designer.topologies.rack import RACK
from designer.topologies.registry import TEMPLATES, build_node, templates
from designer.topologies.switched_domain import SWITCHED_DOMAIN
from designer.topologies.systems import system_templates


def built_in_templates() -> tuple[Template, ...]:
    """Return the systems, and then the generators."""
    return (*system_templates({own.name: own for own in _GENERATORS}), *_GENERATORS)


def _node_names() -> list[str]:
    return [own.name for own in templates() if not own.is_networked]


def _node(node: str | Design) -> Design:
    if isinstance(node, Design):
        return node
    if os.path.isfile(node):  # noqa: PTH113 - Path raises on a name that is too long.
        return read_source_design(Path(node))
    if node not in TEMPLATES:
        fix = suggest(node, _node_names(), "give the path of a design file")
        raise InputError(f'no template or file is named "{node}".', fix, "node")
    return build_node(node)


def _with_switches(
    source: str | Design, catalog: Catalog | None, values: Mapping[str, object]
) -> Design:
    """Return a node that defines the chosen switches and arrays, where only `catalog` does."""
    node = _node(source)
    if catalog is None:
        return node
    known, parts = Catalog(node).ids("parts"), dict(node.parts)
    for parameter in CLUSTER_PARAMETERS:
        part = values.get(parameter.name) if parameter.from_catalog else None
        while isinstance(part, str) and part not in (*known, *parts):
            parts[part] = catalog.stated_part(part)
            part = parts[part].like
    return node.model_copy(update={"parts": parts})


def _cluster(
    node: str | Design, other_nodes: str | None, catalog: Catalog | None = None, **values: object
) -> Design:
    others = []
    for source, count in read_groups(other_nodes):
        is_gone = source not in TEMPLATES and not os.path.isfile(source)  # noqa: PTH113
        kept = kept_node(catalog.design, source) if is_gone and catalog else None
        others.append((kept or _node(source), count))
    return cluster_of(_with_switches(node, catalog, values), values, others)


_CLUSTER = Template(
    "cluster",
    "Cluster",
    "Any server or rack on a fat tree of up to four tiers; by default non-blocking, on rails.",
    "Cluster",
    _cluster,
    (
        Parameter("node", "design", "dgx-h100", "A template or a design file.", _node_names),
        *CLUSTER_PARAMETERS,
        OTHER_NODES,
    ),
    is_networked=True,
)
_DRAGONFLY = Template(
    "dragonfly",
    "Dragonfly",
    "Servers on fully meshed groups of switches, with every two groups joined directly.",
    "Topology",
    lambda node, catalog=None, **values: dragonfly_of(
        _with_switches(node, catalog, values), **values
    ),
    (
        Parameter("node", "design", "gh200-quad", "A template or a design file.", _node_names),
        *DRAGONFLY_PARAMETERS,
    ),
    is_networked=True,
)
_GENERATORS = (PCIE_SERVER, RACK, _CLUSTER, SWITCHED_DOMAIN, *DIRECT, _DRAGONFLY)
