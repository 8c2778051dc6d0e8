"""CPUs and NICs for the GPUs of a generated scale-up fabric."""

from dataclasses import dataclass
from functools import partial

from designer.model.arithmetic import ceil_div
from designer.model.base import Kind, Tier
from designer.model.catalog import Catalog
from designer.model.defaults import lane_GBps, lanes_of
from designer.model.design import Block
from designer.topologies.builder import BlockBuilder, CableSpec, row
from designer.topologies.capacity import pools_in, ports_at_full_rate
from designer.topologies.parameters import Parameter, parts_of_kind

PCIE = CableSpec("pcie5-x16")
USUAL_CPU, USUAL_NIC = "epyc-9654", "connectx-7"
MAX_GPUS_PER_CPU = 4
_MAX_SOCKET_LINKS = 4

HOSTS = Parameter("hosts", "flag", True, "Add a CPU for every few GPUs, and a NIC for each GPU.")


@dataclass(frozen=True)
class Host:
    """A CPU with its NICs, as a block."""

    block: Block
    gpus: int
    cable: CableSpec

    def serve(self, sketch: BlockBuilder, gpus: int) -> int:
        """Add hosts for a sketch's `gpu[*]`, and return how many."""
        count = ceil_div(gpus, self.gpus)
        sketch.use("host", "host", count)
        sketch.wire("grouped", "gpu[*]", "host[*]/cpu", self.cable)
        return count


def host_cable(catalog: Catalog, gpu: str) -> CableSpec | None:
    """Return the link on a GPU's first host port, at no more than the usual CPUs' PCIe rate."""
    pool = next(iter(pools_in(catalog, gpu, "host")), None)
    if pool is None:
        return None
    own, pcie = pool.types[0], catalog.link_type(PCIE.type)
    if own.family != pcie.family:
        return CableSpec(pool.type_ids[0], length_m=0.05, default_length_m=None)
    return PCIE if lane_GBps(own) > lane_GBps(pcie) else CableSpec(pool.type_ids[0])


def host_link(catalog: Catalog, a: str, b: str) -> str | None:
    """Return the fastest host link type that two parts both run at its full rate."""
    shared = [
        type_id
        for part in (a, b)
        for pool in pools_in(catalog, part, "host")
        for type_id in pool.type_ids
        if all(ports_at_full_rate(catalog, end, type_id) for end in (a, b))
    ]
    return max(shared, key=lambda own: catalog.link_type(own).bandwidth_GBps or 0, default=None)


def socket_links(catalog: Catalog, cpu: str, cpus: int) -> tuple[str, int]:
    """Return the link type that meshes some CPUs, and the links of each pair: 0 if none can."""
    for_gpus = {
        top.family
        for gpu in parts_of_kind("gpu", catalog)
        for pool in catalog.pools(gpu)
        for top in pool.types
    }
    for pool in pools_in(catalog, cpu, "host") if cpus > 1 else ():
        for type_id, top in zip(pool.type_ids, pool.types, strict=True):
            if top.family not in for_gpus:
                # Lanes that can also be slots are split evenly between the two uses.
                ports = pool.lanes // lanes_of(top) // len(pool.types)
                return type_id, min(ports, _MAX_SOCKET_LINKS) // (cpus - 1)
    return PCIE.type, 0


def candidates(catalog: Catalog, kind: Kind, usual: str) -> list[str]:
    """Return the parts that `auto` tries in turn.

    A design's own come last, so that defining a part changes nothing that was chosen before.
    """
    return list(dict.fromkeys((usual, *parts_of_kind(kind), *parts_of_kind(kind, catalog))))


def host_for(catalog: Catalog, gpu: str) -> Host | None:
    """Return a host that suits a GPU, or None where no CPU has its kind of host port."""
    cable = host_cable(catalog, gpu)
    if cable is None:
        return None
    for cpu in (USUAL_CPU, *parts_of_kind("cpu")):
        if gpus := min(MAX_GPUS_PER_CPU, ports_at_full_rate(catalog, cpu, cable.type)):
            nics = 0 if pools_in(catalog, gpu, "scale-out") else gpus
            return Host(_host_block(cpu, nics), gpus, cable)
    return None


def _host_block(cpu: str, nics: int) -> Block:
    sketch = BlockBuilder(positions={"cpu": (0, 150)})
    sketch.add("cpu", cpu, None)
    sketch.add("nic", USUAL_NIC, nics)
    sketch.place("nic", row(nics, 0))
    if nics:
        sketch.wire("each-to-each", "nic[*]", "cpu", PCIE)
    return sketch.block(description="A CPU and its NICs.")


def scale_up_ports(catalog: Catalog, part: str) -> tuple[str, int]:
    """Return a part's scale-up link type, and how many such ports it has."""
    pool = pools_in(catalog, part, "scale-up")[0]
    return pool.type_ids[0], pool.lanes // lanes_of(pool.types[0])


def parts_with(kind: Kind, tier: Tier, catalog: Catalog | None = None) -> list[str]:
    """Return the parts of one kind that have ports of a tier."""
    catalog = catalog or Catalog()
    return [part for part in parts_of_kind(kind, catalog) if pools_in(catalog, part, tier)]


def connects(catalog: Catalog, gpu: str, switch: str) -> bool:
    """Say whether a switch can join GPUs by their scale-up links."""
    return ports_at_full_rate(catalog, switch, scale_up_ports(catalog, gpu)[0]) > 1


scale_up_gpus = partial(parts_with, "gpu", "scale-up")
scale_up_switches = partial(parts_with, "switch", "scale-up")
host_cpus = partial(parts_with, "cpu", "host")
host_nics = partial(parts_with, "nic", "host")
