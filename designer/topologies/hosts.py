"""CPUs and NICs for the GPUs of a generated scale-up fabric."""

from dataclasses import dataclass

from designer.model.arithmetic import ceil_div
from designer.model.catalog import Catalog
from designer.model.defaults import lane_GBps, lanes_of
from designer.model.design import Block
from designer.topologies.builder import BlockBuilder, CableSpec, row
from designer.topologies.capacity import pools_in, ports_at_full_rate
from designer.topologies.parameters import Parameter, parts_of_kind

PCIE = CableSpec("pcie5-x16")
_USUAL_CPU, _NIC = "epyc-9654", "connectx-7"
_MAX_GPUS = 4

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


def host_for(catalog: Catalog, gpu: str) -> Host | None:
    """Return a host that suits a GPU, or None where no CPU has its kind of host port."""
    cable = host_cable(catalog, gpu)
    if cable is None:
        return None
    for cpu in (_USUAL_CPU, *parts_of_kind("cpu")):
        if gpus := min(_MAX_GPUS, ports_at_full_rate(catalog, cpu, cable.type)):
            nics = 0 if pools_in(catalog, gpu, "scale-out") else gpus
            return Host(_host_block(cpu, nics), gpus, cable)
    return None


def _host_block(cpu: str, nics: int) -> Block:
    sketch = BlockBuilder(positions={"cpu": (0, 150)})
    sketch.add("cpu", cpu, None)
    sketch.add("nic", _NIC, nics)
    sketch.place("nic", row(nics, 0))
    if nics:
        sketch.wire("each-to-each", "nic[*]", "cpu", PCIE)
    return sketch.block(description="A CPU and its NICs.")


def scale_up_ports(catalog: Catalog, part: str) -> tuple[str, int]:
    """Return a part's scale-up link type, and how many such ports it has."""
    pool = pools_in(catalog, part, "scale-up")[0]
    return pool.type_ids[0], pool.lanes // lanes_of(pool.types[0])


def scale_up_gpus() -> list[str]:
    """Return the GPUs that have scale-up ports."""
    catalog = Catalog()
    return [gpu for gpu in parts_of_kind("gpu") if pools_in(catalog, gpu, "scale-up")]
