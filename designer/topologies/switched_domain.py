"""Any number of GPUs on scale-up switches, in one or two tiers."""

from dataclasses import dataclass
from math import ceil

from designer.model.arithmetic import ceil_div
from designer.model.catalog import Catalog
from designer.model.design import Assumption, Block, Design
from designer.model.errors import InputError
from designer.model.parts import Part, Pool
from designer.model.units import counted
from designer.topologies.builder import BlockBuilder, CableSpec
from designer.topologies.capacity import pools_in, ports_at_full_rate
from designer.topologies.hosts import (
    HOSTS,
    Host,
    connects,
    host_for,
    scale_up_gpus,
    scale_up_ports,
    scale_up_switches,
)
from designer.topologies.parameters import MEDIUM, Parameter, Template, cannot_wire

_USUAL_GPU = "b200"
# The most that any one server has held.
_MAX_GPUS_IN_A_BOX = 16
_UNBOXED = Assumption(
    text="Its parts are in no trays or racks, so power, cooling and cable lengths are those of one "
    'box. The template "rack" builds a domain that could stand in a hall.'
)
_TO_LEAF_M, _TO_SPINE_M = 0.75, 10


@dataclass(frozen=True)
class _Hardware:
    gpu: str
    switch: str
    link_type: str
    gpu_ports: int
    radix: int
    host: Host | None
    medium: str

    def group(self, gpus: int, switches: int, name: str) -> BlockBuilder:
        """Return GPUs that share their links equally among some switches."""
        sketch = BlockBuilder()
        sketch.add("gpu", self.gpu, gpus)
        sketch.add(name, self.switch, switches)
        cable = CableSpec.unplaced(self.link_type, self.medium, _TO_LEAF_M)
        sketch.wire("each-to-each", "gpu[*]", f"{name}[*]", cable, self.gpu_ports // switches)
        if self.host is not None:
            self.host.serve(sketch, gpus)
        return sketch


def switched_domain(
    gpus: int,
    gpu: str | None,
    switch: str | None,
    tiers: int | None,
    oversubscription: float,
    hosts: bool,
    medium: str,
) -> Design:
    """Return one domain. Switches of a tier are not joined: each is a plane of its own."""
    gpu, switch, parts = _match_gpu_and_switch(gpu, switch)
    catalog = Catalog(Design(parts=parts))
    link_type, gpu_ports = scale_up_ports(catalog, gpu)
    radix = ports_at_full_rate(catalog, switch, link_type)
    host = host_for(catalog, gpu) if hosts else None
    hardware = _Hardware(gpu, switch, link_type, gpu_ports, radix, host, medium)
    blocks = {"host": host.block} if host else {}
    fits_one_tier = gpus <= radix and oversubscription == 1
    if tiers == 1 and not fits_one_tier:
        cause = f'one tier of "{switch}" holds {counted(radix, "GPU")}, with no taper.'
        raise cannot_wire(cause, tiers=2)
    if fits_one_tier and tiers != 2:
        sketch = hardware.group(gpus, _fewest_switches(gpu_ports, gpus, radix), "switch")
    else:
        sketch = _two_tiers(hardware, gpus, oversubscription, blocks)
    name = f"Switched domain of {gpus:,} × {catalog.part(gpu).name or gpu}"
    remarks = (_UNBOXED,) if gpus > _MAX_GPUS_IN_A_BOX else ()
    return sketch.design(name=name, parts=parts, blocks=blocks, assumptions=remarks)


def _fewest_switches(links: int, senders: int, radix: int) -> int:
    """Return the fewest switches among which every sender's links divide equally, and fit."""
    return next(n for n in range(1, links + 1) if links % n == 0 and senders * links <= n * radix)


def _two_tiers(
    hardware: _Hardware, gpus: int, taper: float, blocks: dict[str, Block]
) -> BlockBuilder:
    radix, planes = hardware.radix, hardware.gpu_ports
    if gpus > radix * (radix // 2):
        cause = f'two tiers of "{hardware.switch}" hold {radix * (radix // 2):,} GPUs.'
        raise cannot_wire(cause, gpus=radix * (radix // 2))
    size = min(radix // 2, ceil_div(gpus, 2))
    full, rest = divmod(gpus, size)
    spines = _fewest_switches(ceil(size / taper), full + bool(rest), radix)
    sketch, cable = (
        BlockBuilder(),
        CableSpec.unplaced(hardware.link_type, hardware.medium, _TO_SPINE_M),
    )
    members = [(f"group[{index}]", size) for index in range(full)]
    blocks["group"] = hardware.group(size, planes, "leaf").block()
    sketch.use("group", "group", full)
    if rest:
        blocks["last-group"] = hardware.group(rest, planes, "leaf").block()
        sketch.use("last-group", "last-group", None)
        members.append(("last-group", rest))
    sketch.add("spine", hardware.switch, planes * spines)
    for member, down in members:
        count = ceil_div(ceil(down / taper), spines)
        sketch.wire("each-to-each", f"{member}/leaf[*]", "spine[*]", cable, count, planes)
    return sketch


def _match_gpu_and_switch(gpu: str | None, switch: str | None) -> tuple[str, str, dict[str, Part]]:
    """Return a GPU and a switch that connect, and the GPU's entry if it had to be made up."""
    catalog = Catalog()
    if switch is None:
        gpu = gpu or _USUAL_GPU
        switch = next((part for part in scale_up_switches() if connects(catalog, gpu, part)), None)
        if switch is None:
            cause = f'no switch in the catalog has the scale-up links of "{gpu}".'
            raise InputError(cause, "Name a switch, and the GPU is given ports to match.", "gpu")
    gpu = gpu or next(
        (part for part in scale_up_gpus() if connects(catalog, part, switch)), _USUAL_GPU
    )
    if connects(catalog, gpu, switch):
        return gpu, switch, {}
    link_type, radix = scale_up_ports(catalog, switch)
    if radix < 2:
        raise InputError(f'"{switch}" has too few ports.', "Choose another switch.", "switch")
    return (
        f"{gpu}-{link_type}",
        switch,
        {f"{gpu}-{link_type}": _with_ports(catalog, gpu, link_type)},
    )


def _with_ports(catalog: Catalog, gpu: str, link_type: str) -> Part:
    """Return a GPU with another kind of scale-up port, at about the same total rate."""
    own_type, ports = scale_up_ports(catalog, gpu)
    old, new, part = catalog.link_type(own_type), catalog.link_type(link_type), catalog.part(gpu)
    count = max(1, round(ports * (old.bandwidth_GBps or 0) / (new.bandwidth_GBps or 1)))
    dropped = {pool.name for pool in pools_in(catalog, gpu, "scale-up")}
    kept: dict[str, int | Pool] = {k: v for k, v in (part.ports or {}).items() if k not in dropped}
    name = f"{part.name or gpu} with {new.name or link_type}"
    return Part(like=gpu, name=name, hypothetical=True, ports={link_type: count} | kept)


SWITCHED_DOMAIN = Template(
    "switched-domain",
    "Switched domain",
    "Any number of GPUs on any scale-up switch, in one or two tiers, without trays or racks.",
    "Topology",
    switched_domain,
    (
        Parameter("gpus", "int", 32, "How many GPUs.", minimum=2),
        Parameter("gpu", "choice", None, "The GPU; else one for the switch.", scale_up_gpus),
        Parameter("switch", "choice", None, "The switch; else the GPU's own.", scale_up_switches),
        Parameter("tiers", "choice", None, "Switch tiers; else the fewest that will do.", (1, 2)),
        Parameter("oversubscription", "float", 1, "A leaf's links down per link up.", maximum=512),
        HOSTS,
        MEDIUM,
    ),
)
