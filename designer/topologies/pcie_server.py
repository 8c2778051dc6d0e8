"""A server of PCIe cards, with or without bridges between them."""

from designer.model.arithmetic import ceil_div
from designer.model.catalog import Catalog
from designer.model.design import Design
from designer.model.placement import Enclosure
from designer.model.units import counted
from designer.topologies.builder import BlockBuilder, CableSpec, Point, row, share
from designer.topologies.capacity import pools_in, ports_at_full_rate
from designer.topologies.hosts import PCIE, host_cable, scale_up_ports
from designer.topologies.parameters import Parameter, Template, cannot_wire, parts_of_kind

_CPU, _SWITCH, _NIC = "xeon-8480c", "pex89144", "connectx-7"
_SOCKET = CableSpec("upi2-16gt", default_length_m=0.2)
_PITCH = 150


def _cards() -> list[str]:
    catalog = Catalog()
    cables = {gpu: host_cable(catalog, gpu) for gpu in parts_of_kind("gpu")}
    family = catalog.link_type(PCIE.type).family
    return [gpu for gpu, c in cables.items() if c and catalog.link_type(c.type).family == family]


def pcie_server(gpu: str, gpus: int, bridges: int | None, pcie_switches: int | None) -> Design:
    """Return a server whose GPUs and NICs are shared evenly among its switches, or its CPUs."""
    catalog, sketch = Catalog(), BlockBuilder()
    switches = min(2, gpus) if pcie_switches is None else pcie_switches
    cpus = min(2, switches or gpus)
    slots = _free_slots(catalog, gpus, switches)
    parents = "pcie" if switches else "cpu"
    cards = [len(share(gpus, switches or cpus, index)) for index in range(switches or cpus)]
    nics_each = min(2, min(cards), slots - max(cards))
    sketch.add("gpu", gpu, gpus)
    sketch.add("cpu", _CPU, cpus)
    sketch.add("pcie", _SWITCH, switches)
    sketch.add("nic", _NIC, nics_each * len(cards) or cpus)
    sketch.add("memory", "dimms-512gb", cpus)
    sketch.add("drives", "nvme-set-4", None)
    sketch.add("chassis", "server-chassis", None)
    _bridge(sketch, catalog, gpu, gpus, bridges)
    sketch.wire("grouped", "gpu[*]", f"{parents}[*]", host_cable(catalog, gpu) or PCIE)
    sketch.wire("grouped", "nic[*]", f"{parents if nics_each else 'cpu'}[*]", PCIE)
    if switches:
        sketch.wire("grouped", "pcie[*]", "cpu[*]", PCIE)
    if cpus == 2:
        sketch.link("cpu[0]", "cpu[1]", _SOCKET, 4)
    _lay_out(sketch, gpus, switches, cpus, nics_each)
    part = catalog.part(gpu)
    return sketch.design(
        name=f"PCIe server, {gpus} × {part.name or gpu}",
        description=f"{counted(gpus, 'GPU')} on {counted(switches, 'PCIe switch')}.",
        host=True,
        enclosure=Enclosure(rack_units=4 * ceil_div(gpus, 10)),
    )


def _free_slots(catalog: Catalog, gpus: int, switches: int) -> int:
    """Return the x16 slots under each switch, or each CPU, having checked that they are enough."""
    on_cpu = ports_at_full_rate(catalog, _CPU, PCIE.type)
    on_switch = ports_at_full_rate(catalog, _SWITCH, PCIE.type) - 1
    if switches > gpus:
        raise cannot_wire("there are more PCIe switches than GPUs.", pcie_switches=gpus)
    # A CPU keeps one slot for a NIC.
    room = switches * on_switch or 2 * (on_cpu - 1)
    if gpus > room:
        holder = counted(switches, "PCIe switch") if switches else "two CPUs"
        cause = f"there are lanes for {room} GPUs on {holder}."
        raise cannot_wire(cause, pcie_switches=ceil_div(gpus, on_switch))
    return on_switch if switches else on_cpu


def _bridge(sketch: BlockBuilder, catalog: Catalog, gpu: str, gpus: int, size: int | None) -> None:
    link_type, ports = (
        scale_up_ports(catalog, gpu) if pools_in(catalog, gpu, "scale-up") else ("", 0)
    )
    if size is None:
        size = 2 if ports and gpus % 2 == 0 else 0
    if size == 0:
        return
    if ports < size - 1:
        raise cannot_wire(f'"{gpu}" has no ports for such a bridge.', bridges=2 if ports else 0)
    if gpus % size:
        cause = f"{counted(gpus, 'GPU')} cannot be bridged in groups of {size}."
        raise cannot_wire(cause, gpus=ceil_div(gpus, size) * size)
    cable = CableSpec(link_type, length_m=0.1, default_length_m=None)
    sketch.wire("mesh", "gpu[*]", None, cable, ports // (size - 1), gpus // size)


def _lay_out(sketch: BlockBuilder, gpus: int, switches: int, cpus: int, nics_each: int) -> None:
    """CPUs above switches above GPUs. A bridge of four is drawn as a trapezoid, so all six show."""
    parents = switches or cpus
    is_four = any(rule.pattern == "mesh" and gpus == 4 * rule.groups for rule in sketch.wiring)
    width = max(ceil_div(gpus, parents) * (_PITCH + 20), (nics_each + 1) * _PITCH) + 40
    centres = row(parents, 160 if switches else 0, width)
    cards: list[Point] = []
    for index, (x, y) in enumerate(centres):
        cards += row(len(share(gpus, parents, index)), y + 190, _PITCH + 20, x)
    sketch.place(
        "gpu", [(x, y + 130 * (is_four and i % 4 in (0, 3))) for i, (x, y) in enumerate(cards)]
    )
    tops = [
        (sum(centres[i][0] for i in own) / len(own), 0)
        for own in (share(parents, cpus, cpu) for cpu in range(cpus))
    ]
    sketch.place("cpu", tops)
    sketch.place("memory", [(x, -180 if not switches else -90) for x, _ in tops])
    if switches:
        sketch.place("pcie", centres)
    beside = [(-_PITCH, 0), (_PITCH, 0)] if switches and nics_each else [(-130, -90), (130, -90)]
    holders = centres if nics_each else tops
    sketch.place(
        "nic", [(x + dx, y + dy) for x, y in holders for dx, dy in beside[: nics_each or 1]]
    )
    sketch.positions |= {"drives": (-75, -270 if not switches else -180)}
    sketch.positions |= {"chassis": (75, sketch.positions["drives"][1])}


PCIE_SERVER = Template(
    "pcie-server",
    "PCIe server",
    "Any PCIe cards on two CPUs, with or without PCIe switches and NVLink bridges.",
    "Server",
    pcie_server,
    (
        Parameter("gpu", "choice", "h100-pcie", "The card.", _cards),
        Parameter("gpus", "int", 8, "How many cards.", maximum=32),
        Parameter(
            "bridges", "choice", None, "GPUs to a bridge; else pairs, where they can be.", (0, 2, 4)
        ),
        Parameter(
            "pcie_switches",
            "int",
            None,
            "0 puts the cards on the CPUs; else 2.",
            minimum=0,
            maximum=8,
        ),
    ),
)
