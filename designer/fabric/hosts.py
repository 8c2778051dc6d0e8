"""A design's hosts: their names, and which parts their CPUs can drive."""

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.tiers import HOST
from designer.graph.arrays import Bools, Content
from designer.graph.components import connected_labels
from designer.model.cache import remember
from designer.model.hostlist import expand_hosts


def hostnames(fabric: Fabric) -> dict[int, str]:
    """Return the stated name of each block instance that is a host, by instance number.

    A component's names go to the hosts inside it in expansion order, counting removed ones so
    that the others keep theirs. An empty name skips a host. The outermost statement wins.
    """
    instances, specs = fabric.netlist.instances, fabric.netlist.specs
    is_host = np.array([block.host for block in fabric.blocks])[instances.scope]
    names: dict[int, str] = {}
    stating = [
        (i, spec) for i, spec in enumerate(specs.components) if spec.block and spec.hostnames
    ]
    # An outer component is declared before those of its block, so it is applied last.
    for index, spec in sorted(stating, key=lambda pair: -np.argmax(instances.spec == pair[0])):
        stated = spec.hostnames or ()
        listed = expand_hosts(stated) if isinstance(stated, str) else stated
        used_here = instances.spec == index
        hosts = np.flatnonzero(is_host & (fabric.enclosing(used_here) >= 0))
        chosen = hosts if len(hosts) else np.flatnonzero(used_here)
        names.update(pair for pair in zip(chosen.tolist(), listed, strict=False) if pair[1])
    if fabric.design.hostname is not None:
        names[0] = fabric.design.hostname
    return names


def plain_name(path: str) -> str:
    """Return an id as a host may be named: su[0]/node[3] is su0-node3."""
    return path.translate(str.maketrans("/", "-", "[]"))


def mark_hosted(fabric: Fabric) -> Bools:
    """Mark the components that reach a working CPU over working host links."""
    pieces = fabric.pieces

    def mark() -> Bools:
        examples = pieces.examples
        nodes, edges = examples.nodes, fabric.graph.inner.take(examples.edges)
        usable = (edges.tier == HOST) & ~edges.failed
        wiring = len(nodes), examples.a[usable], examples.b[usable]
        labels = remember("host groups", Content(*wiring), lambda: connected_labels(*wiring))
        has_cpu, marked = np.zeros(len(nodes), bool), np.zeros(fabric.size, bool)
        has_cpu[labels[(fabric.is_kind("cpu") & ~fabric.components.failed)[nodes]]] = True
        marked[nodes] = has_cpu[labels]
        return marked.take(pieces.counterparts)

    return remember("hosted components", pieces, mark)
