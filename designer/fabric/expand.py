"""Design to Fabric: the working rows of its netlist, by class."""

from collections.abc import Callable
from functools import partial

import numpy as np

from designer.fabric.classing import Labelled, class_links
from designer.fabric.fabric import Fabric
from designer.fabric.netlist import FAILED, NONE, REMOVED, SPARE, WORKING, Netlist, SlotRows
from designer.fabric.patching import patched
from designer.fabric.tables import Components
from designer.fabric.unrolling import unpatched_key, unroll_unpatched
from designer.graph.arrays import Content, Ints
from designer.model import defaults
from designer.model.base import KINDS, ROLES
from designer.model.cache import remember
from designer.model.catalog import Catalog, catalog_of
from designer.model.design import Design, Scope
from designer.model.structure import Shapes, check_structure, is_checked

Vet = Callable[[Design, Shapes], None]


def expand(design: Design, scope: Scope = None, vet: Vet | None = None) -> Fabric:
    """Expand a design, or with `scope` one instance of one of its blocks.

    `vet` can refuse the design first, by the shapes of its blocks.
    The netlist before the block's own patches is remembered with its classes, so a design that
    differs from the last in patches or specs only has the rows that they touch classed again.
    Cost: linear in the expanded size, in numpy; Python runs once per line of the design.
    """
    catalog = catalog_of(design)
    shapes = _checked_shapes(design, catalog, vet)
    unpatched = remember(
        "unpatched design" if scope is None else "unpatched block",
        unpatched_key(design, scope),
        lambda: Labelled.of(unroll_unpatched(design, shapes, scope)),
    )
    netlist = patched(unpatched.netlist, design.block(scope).patches)
    part_ids = tuple(dict.fromkeys(spec.part for spec in netlist.specs.components if spec.part))
    pools = tuple(catalog.pools(part_id) for part_id in part_ids)
    type_ids = [spec.type for spec in netlist.specs.links]
    type_ids += [type_id for own in pools for pool in own for type_id in pool.type_ids]
    types = {type_id: catalog.link_type(type_id) for type_id in dict.fromkeys(type_ids)}
    by_spec = _component_values(netlist, catalog, part_ids)
    components = remember(
        "components",
        Content(by_spec, *netlist.slots.columns()),
        partial(_components, netlist.slots, by_spec),
    )
    return Fabric(
        design=design,
        catalog=catalog,
        netlist=netlist,
        components=components,
        links=class_links(unpatched.repaired(netlist), components, pools, types),
        part_ids=part_ids,
        parts=tuple(map(catalog.part, part_ids)),
        pools=pools,
        link_type_ids=tuple(types),
        link_types=tuple(types.values()),
    )


def _checked_shapes(design: Design, catalog: Catalog, vet: Vet | None) -> Shapes:
    """Check a design, unless the last differed only in what is failed, spare or removed."""

    def check() -> Shapes:
        shapes = check_structure(design, catalog)
        if vet is not None:
            vet(design, shapes)
        return shapes

    written = [
        (name, block.components, block.wiring, block.links, list(filter(is_checked, block.patches)))
        for name, block in design.scopes()
    ]
    return remember("shapes", Content(catalog.version, vet, written), check)


def _component_values(netlist: Netlist, catalog: Catalog, part_ids: tuple[str, ...]) -> Ints:
    """Return the part, kind, role and forwarding (rows) of each declaration."""
    part_numbers = {part_id: number for number, part_id in enumerate(part_ids)}
    by_spec = []
    for spec in netlist.specs.components:
        if spec.part is None:
            by_spec.append((NONE, NONE, NONE, False))
            continue
        stated = catalog.part(spec.part)
        by_spec.append(
            (
                part_numbers[spec.part],
                KINDS.index(defaults.kind_of(stated)),
                ROLES.index(spec.role or stated.role or "compute"),
                defaults.forwards(stated) if spec.forwards is None else spec.forwards,
            )
        )
    return np.array(by_spec, np.int32).reshape(-1, 4).T


def _components(rows: SlotRows, by_spec: Ints) -> Components:
    slot = np.argsort(rows.order, kind="stable")
    slot = slot[rows.state[slot] != REMOVED]
    spec, state = rows.spec[slot], rows.state[slot]
    part, kind, role, forwards = by_spec
    joins = (forwards > 0) & (role == ROLES.index("compute")) | (kind == KINDS.index("gpu"))
    return Components(
        part=part.take(spec),
        kind=kind.astype(np.int8).take(spec),
        role=role.astype(np.int8).take(spec),
        failed=state == FAILED,
        spare=state == SPARE,
        forwards=(forwards > 0).take(spec),
        carries=(state == WORKING) & joins.take(spec),
        instance=rows.instance[slot],
        spec=spec,
        slot=slot.astype(np.int32),
    )
