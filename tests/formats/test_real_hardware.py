import pytest

import designer
from designer.fabric.expand import expand
from designer.model.errors import InputError
from tests.formats.dumps import HWLOC, assumed, imported, nccl, smi, solved

GEN5 = 'link_speed="32.0 GT/s PCIe" link_width="16"'


def amd_mesh(labels):
    rows = [" ".join([a, *("0" if a == b else "XGMI" for b in labels)]) for a in labels]
    return "\n".join(["=== Link Type between two GPUs ===", " ".join(labels), *rows, ""])


def numbered(count):
    return amd_mesh([f"GPU{n}" for n in range(count)])


def addresses(gpus, each):
    return [f"0000:{gpu + 1}0:00.{part}" for gpu in range(gpus) for part in range(each)]


def rccl(gpus, each):
    own = addresses(gpus, each)
    devices = [
        f'<pci busid="{a}" class="0x120000" vendor="0x1002" device="0x74a1" {GEN5}>'
        f'<gpu dev="{n}" gcn="gfx942">'
        + "".join(f'<xgmi target="{b}" count="1" tclass="0x120000"/>' for b in own if b != a)
        + "</gpu></pci>"
        for n, a in enumerate(own)
    ]
    return f'<system version="2"><cpu numaid="0">{"".join(devices)}</cpu></system>'


@pytest.mark.parametrize(
    ("text", "gpus"),
    [
        (numbered(16), 8),
        (numbered(64), 8),
        (numbered(24), 4),
        (numbered(16) + "GPU[0]\t: Compute Partition: QPX\n", 4),
        (
            numbered(8)
            + "".join(f"GPU[{n}]\t: PCI Bus: {a}\n" for n, a in enumerate(addresses(4, 2))),
            4,
        ),
        (amd_mesh(addresses(4, 8)), 4),
        (rccl(4, 4), 4),
    ],
    ids=["dpx", "cpx", "apu", "mode", "showbus", "amd-smi", "rccl"],
)
def test_partitions_give_the_figures_of_whole_gpus(text, gpus):
    design = imported(text, gpu="mi300x")
    solution = designer.solve(design)
    assert solution.counts.gpu == gpus
    assert solution.bisection.GBps == 64 * (gpus // 2) ** 2
    assert "partitions" in assumed(design)


def test_partitions_that_fit_no_mode_are_refused():
    with pytest.raises(InputError, match="partitions"):
        imported(numbered(10))


def test_hwloc_partitions_share_their_gpus_links():
    one = '<object type="OSDev" gp_index="20" name="nvml0" osdev_type="1"/>'
    text = (
        HWLOC.replace(one, one + one.replace('"20"', '"30"'))
        .replace("20 21 ", "20 30 21")
        .replace(">0 100000 <", ">0 0 100000 0 0 100000 <")
        .replace(">100000 0 <", ">100000 100000 0<")
    )
    assert solved(text).bisection.GBps == 100


def test_mig_instances_are_not_gpus():
    listing = "GPU 0: NVIDIA H200 (UUID: GPU-0)\n  MIG 1g.18gb   Device  0: (UUID: MIG-0)\n"
    design = imported(listing + smi())
    assert (designer.solve(design).counts.gpu, design.components[0].part) == (8, "h200-sxm")
    again = '<pci busid="0000:02:00.0" class="0x030200"><gpu dev="2" sm="90"/></pci>'
    nic = '<pci busid="0000:03:00.0"'
    assert solved(nccl(gpus=2).replace(nic, again + nic)).counts.gpu == 2


def functions_matrix(each):
    names = ["GPU0", "GPU1", *(f"NIC{n}" for n in range(2 * each))]

    def cell(a, b):
        near = "PIX" if a[0] == b[0] else "PXB"
        return "X" if a == b else near if int(a[3:]) % 2 == int(b[3:]) % 2 else "NODE"

    return "\n".join(
        ["\t".join(["", *names]), *("\t".join([a, *(cell(a, b) for b in names)]) for a in names)]
    )


@pytest.mark.parametrize(
    ("each", "ports"), [(1, "NIC0"), (2, "NIC0,NIC2"), (3, "NIC0"), (9, "NIC0")]
)
def test_a_matrix_shows_one_card_beside_each_gpu(each, ports):
    design = imported(functions_matrix(each))
    assert designer.solve(design).counts.nic == 2
    assert next(c for c in design.components if c.id == "nic0").tags["devices"] == ports


def hwloc_nics(*functions):
    objects = "".join(
        f'<object type="PCIDev" pci_busid="0000:{address}" pci_type="0207 [15b3:{device}]">'
        f'<object type="OSDev" name="ib{n}"/></object>'
        for n, (address, device) in enumerate(functions)
    )
    return HWLOC.replace('EPYC 7763"/>', f'EPYC 7763"/>{objects}')


@pytest.mark.parametrize(
    ("functions", "ports"),
    [
        ([("40:00.0", "1021"), ("40:00.1", "1021")], ["ib0,ib1"]),
        ([("40:00.0", "1021"), ("40:00.2", "101e"), ("40:01.0", "101e")], ["ib0"]),
        ([("40:00.2", "101e"), ("40:01.3", "101e")], ["ib0"]),
        ([("40:00.0", "101e"), ("41:00.0", "101e")], ["ib0", "ib1"]),
        ([("00:05.0", "101e"), ("00:06.0", "101e")], ["ib0", "ib1"]),
    ],
)
def test_bus_ids_tell_cards_from_functions(functions, ports):
    design = imported(hwloc_nics(*functions))
    assert [c.tags["devices"] for c in design.components if c.id.startswith("nic")] == ports


def test_virtual_functions_listed_as_ports_add_no_bandwidth():
    more = "".join(f'<net name="mlx5_1{n}" speed="400000"/>' for n in range(4))
    design = imported(nccl(gpus=2).replace("</nic>", f"{more}</nic>", 1))
    assert next(c for c in design.components if c.id == "nic0").tags["devices"] == "mlx5_0"


def slowest_pcie_GBps(text):
    fabric = expand(imported(text))
    is_pcie = [fabric.link_type_ids[t].startswith("pcie") for t in fabric.links.type]
    return fabric.links.bandwidth_GBps[is_pcie].min()


def with_bridges(vendor, device):
    slow = f'vendor="0x{vendor}" device="0x{device}" link_speed="2.5 GT/s PCIe" link_width="1"'
    return nccl(gpus=2).replace(f'"0x060400" {GEN5}', f'"0x060400" {slow}')


@pytest.mark.parametrize("bridge", ["104c:8232", "1b36:000c", "8086:3420", "15ad:07a0"])
def test_an_emulated_bridges_rate_is_not_used(bridge):
    text = with_bridges(*bridge.split(":"))
    assert slowest_pcie_GBps(text) == 63
    assert "virtual machine" in assumed(imported(text))


def test_a_degraded_link_is_believed():
    assert slowest_pcie_GBps(with_bridges("1000", "c030")) == 0.25
    narrow = with_bridges("104c", "8232").replace('link_width="16"', 'link_width="8"', 1)
    assert slowest_pcie_GBps(narrow) == 31.5


def test_hwloc_below_an_emulated_root_port():
    slow = HWLOC.replace("31.507692", "0.250000")
    assert slowest_pcie_GBps(slow) == 0.25
    emulated = slow.replace('"1-1"', '"1-1" pci_type="0604 [1b36:000c]"')
    assert slowest_pcie_GBps(emulated) == 31.5
