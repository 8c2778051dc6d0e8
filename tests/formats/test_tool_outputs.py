"""iblinkinfo, nvidia-smi nvlink -s, lspci, NCCL's log and containerlab, alone and together."""

import re
from itertools import chain

import pytest

import designer
from designer.formats.options import ImportOptions
from designer.formats.sources import Source, read_source
from designer.model.errors import InputError
from tests.formats.dumps import CUBE_MESH, assumed, fat_tree, ibnetdiscover, imported, smi, solved
from tests.formats.tool_outputs import (
    CONTAINERLAB,
    LSPCI,
    iblinkinfo,
    nccl_graph,
    nvlink_status,
)

CABLES = fat_tree(hosts=2)
V100 = {"model": "Tesla V100-SXM2-32GB", "links": 6, "rate": 25.781}


def described(text):
    return [
        reading.description for reading in read_source(Source("f", text.encode()), ImportOptions())
    ]


def cabling(text):
    [network] = described(text)

    def plug(end):
        node = network.nodes[end.node]
        return node.kind, node.name, end.adapter or "", end.port

    return sorted((*sorted([plug(c.a), plug(c.b)]), c.Gbps) for c in network.cables)


def gpu_links(design):
    pairs = (link for link in design.links if "nvlink" in link.type)
    return {link.between: link.count for link in pairs}


@pytest.mark.parametrize("only", ["", "switches"])
@pytest.mark.parametrize("by_line", [False, True])
def test_iblinkinfo_shows_what_ibnetdiscover_does(by_line, only):
    assert cabling(iblinkinfo(CABLES, by_line, only)) == cabling(ibnetdiscover(CABLES))


@pytest.mark.parametrize(
    ("rate", "Gbps"),
    [
        ("1xSDR", 2),
        ("4xDDR", 16),
        ("4xQDR", 32),
        ("4xFDR10", 40),
        ("4xFDR", 54.56),
        ("12xEDR", 300),
        ("2xHDR", 100),
        ("4xNDR", 400),
        ("4xXDR", 800),
    ],
)
def test_a_lanes_signalling_rate_gives_the_payload(rate, Gbps):
    text = iblinkinfo([("n1 mlx5_0", 1, "s", 1, rate)]).replace('" ( )', '" (Could be 4X )', 1)
    assert cabling(text)[0][2] == pytest.approx(Gbps)


@pytest.mark.parametrize("by_line", [False, True])
def test_two_ports_of_an_adapter_are_one_nic(by_line):
    cables = [("n1 mlx4_0", port, "s", port, "4xFDR") for port in (1, 2)]
    assert solved(iblinkinfo(cables, by_line)).counts.nic == 1


def test_a_link_that_is_not_active_counts_only_where_none_is():
    text = iblinkinfo([(f"n{n} mlx5_0", 1, "s", n, "4xHDR") for n in (1, 2)])
    assert len(cabling(text.replace("Active", "Initialize", 2))) == 1
    assert len(cabling(text.replace("Active", "Initialize"))) == 2


def test_inactive_nvlinks_are_dropped_where_both_ends_lack_them():
    down = dict.fromkeys([(2, 0), (2, 1), (3, 3), (3, 5)], "<inactive>")
    whole = {(f"gpu{a}", f"gpu{b}"): count for (a, b), count in CUBE_MESH.items()}
    assert gpu_links(imported(nvlink_status(**V100))) == whole
    del whole["gpu2", "gpu3"]
    assert gpu_links(imported(nvlink_status(**V100, odd=down))) == whole


def test_cards_are_bridged_only_if_their_links_are_active():
    cards = {"model": "NVIDIA GeForce RTX 3090", "gpus": 2, "links": 4, "rate": 14.062}
    assert gpu_links(imported(nvlink_status(**cards))) == {("gpu0", "gpu1"): 4}
    none = "NVML: Unable to retrieve NVLink information as all links are inActive\n"
    assert not gpu_links(imported(re.sub(r"(\t.*\n)+", none, nvlink_status(**cards))))


STATUS = nvlink_status("NVIDIA H200", odd={(5, 17): "<inactive>"})


@pytest.mark.parametrize(
    "sources",
    [
        [smi() + STATUS],
        [STATUS + smi()],
        [("topo.txt", smi()), ("nvlink.txt", STATUS)],
        [("pasted-1", smi()), ("pasted-2", STATUS)],
        [("a.txt", STATUS), ("other.txt", smi())],
    ],
)
def test_a_matrix_and_link_states_are_one_host(sources):
    design = imported(*sources)
    counts = designer.solve(design).counts
    assert (counts.hosts, counts.gpu, counts.nic) == (1, 8, 8)
    assert sum(gpu_links(design).values()) == 8 * 18 - 1
    assert design.components[0].part.startswith("h200")


@pytest.mark.parametrize("name", ["{host}-{tool}.txt", "{host}/{tool}.txt"])
def test_each_hosts_dumps_are_joined_by_their_names(name):
    tools = {"topo": smi(gpus=2, nics=2), "lspci": LSPCI, "nvlink": nvlink_status(gpus=2)}
    files = [(name.format(host=h, tool=t), text) for h in ("n1", "n2") for t, text in tools.items()]
    counts = solved(*files).counts
    assert (counts.hosts, counts.gpu, counts.nic) == (2, 4, 4)


def test_unlike_dumps_that_stay_apart_are_pointed_out():
    design = imported(("n1.txt", smi(gpus=2, nics=2)), ("n2.txt", LSPCI))
    assert designer.solve(design).counts.hosts == 2
    assert "Taken as different hosts: n1.txt, n2.txt" in assumed(design)


def test_a_damaged_report_beside_a_matrix_is_pointed_out():
    assert "nvlink -s part of source-0 is not read" in assumed(imported(smi() + STATUS[:-30]))


def tree(text):
    [dump] = described(text)
    ends = [device for device in dump.devices if device.kind in ("gpu", "nic")]
    return [(d.kind, *(step.bus_id or step.key for step in dump.ancestors(d))) for d in ends]


@pytest.mark.parametrize(
    "respell",
    [
        str,
        lambda text: re.sub(" +", " ", text),
        lambda text: text.replace("\\", ""),
        lambda text: text.replace("Device 2335", "Device [10de:2335]"),
        lambda text: re.sub("NVIDIA.*", "10de:2335", re.sub("Mellanox.*", "15b3:1021", text)),
    ],
)
def test_lspci_gives_a_device_for_each_card_under_its_switch(respell):
    assert tree(respell(LSPCI)) == [
        ("gpu", "0000:18:00.0", "0000:16:00.0", "cpu 0"),
        ("nic", "0000:19:00.0", "0000:16:00.0", "cpu 0"),
        ("gpu", "0000:9a:00.0", "0000:98:00.0", "cpu 1"),
        ("nic", "0000:9b:00.0", "0000:98:00.0", "cpu 1"),
    ]
    parts = {own.part.removesuffix("-fitted") for own in imported(respell(LSPCI)).components}
    assert {"h200-sxm", "connectx-7"} <= parts


def test_a_virtual_machines_flat_tree():
    text = (
        "-+-[0001:00]---00.0  NVIDIA Corporation GA100 [A100 SXM4 80GB]\n"
        " +-[0002:00]-+-04.0  NVIDIA Corporation GA100 [A100 SXM4 80GB]\n"
        " |           +-05.0  NVIDIA Corporation GA100 [A100 SXM4 80GB]\n"
        " |           \\-06.0  NVIDIA Corporation Device 1af1\n"
        " \\-[0101:00]---00.0  Mellanox Technologies MT28908 Family [ConnectX-6 Virtual Function]\n"
    )
    [dump] = described(text)
    assert [d.kind for d in dump.devices] == ["cpu", "gpu", "gpu", "gpu", "gpu-switch", "nic"]


@pytest.mark.parametrize("prefix", ["", "[1,0]<stdout>:", " 3: ", "[2025-01-02 03:04:05] "])
def test_a_log_of_interleaved_ranks_gives_each_host_once(prefix):
    ranks = [nccl_graph(host, thread).splitlines() for host in ("n2", "n1") for thread in (7, 8)]
    using = "n1:5:7 [0] NCCL INFO NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_3:1/IB [RO]; OOB eth0"
    lines = [using, *chain.from_iterable(zip(*ranks, strict=True))]
    dumps = described("\n".join(prefix + line for line in lines))
    assert [(dump.hostname, len(dump.gpus())) for dump in dumps] == [("n1", 2), ("n2", 2)]
    ports = [(port.name, port.Gbps) for nic in dumps[0].of_kind("nic") for port in nic.ports]
    assert ports == [("mlx5_0", 400), ("mlx5_3", 400)]
    assert [(gpu.bus_id, gpu.uplink.generation) for gpu in dumps[0].gpus()] == [
        ("0000:1a:00.0", 5),
        ("0000:2a:00.0", 5),
    ]


@pytest.mark.parametrize("system", ["", "0-"])
@pytest.mark.parametrize(
    ("link", "counts"),
    [
        ("NVL[370.8] - NVS/{}0", [18, 18]),
        ("NVL[360.0] - NVS/{}0", [18, 18]),
        ("NVL[721.8] - NVS/{}0", [18, 18]),
        ("NVL[264.0] - NVS/{}0", [12, 12]),
        ("NVL[42] - GPU/{}{other}A000", [2]),
        ("XGMI[48.0] - GPU/{}{other}A000", [1]),
        ("XGMI[144.0] - GPU/{}{other}A000", [4]),
    ],
)
def test_link_counts_are_worked_back_from_nccls_rates(link, counts, system):
    [dump] = described(nccl_graph(link=link, system=system))
    assert [own.count for own in dump.gpu_links] == counts


def test_the_newest_graphs_and_nccl_tests_name_the_gpu():
    newest = re.sub(r"GPU(/\S+) \(.\)", r"DEV\1 (10de232410de17a6)", nccl_graph())
    assert [gpu.pci_id for gpu in described(newest)[0].gpus()] == ["10de:2324"] * 2
    rank = "#  Rank  0 Group  0 Pid    5 on   n1 device  0 [0x1a] NVIDIA H200\n"
    assert [gpu.model for gpu in described(rank + nccl_graph())[0].gpus()] == ["NVIDIA H200"] * 2


def test_a_domain_that_spans_hosts_is_read_once():
    def both(host):
        second = nccl_graph(host, system="1-").replace("(0)", "(2)").replace("(1)", "(3)")
        return "".join(nccl_graph(host).splitlines(True)[:-1] + second.splitlines(True)[1:])

    counts = solved(both("n1") + both("n2")).counts
    assert (counts.hosts, counts.gpu) == (2, 4)


def test_containerlab_kinds_defaults_and_both_forms_of_link():
    design = imported(CONTAINERLAB)
    counts = designer.solve(design).counts
    assert (design.name, counts.hosts, counts.switch, len(design.links)) == ("pod", 2, 2, 3)
    assert any("200" in link.type for link in design.links)
    assert "a:e1-3, b:eth9" in assumed(design)
    assert "left out: grafana" in assumed(design)


def test_nested_yaml_aliases_do_not_multiply():
    levels = "".join(f"k{n}: &k{n} {{<<: [*k{n - 1}, *k{n - 1}]}}\n" for n in range(1, 60))
    text = f"k0: &k0 {{group: servers}}\n{levels}{CONTAINERLAB.replace('*server', '*k59')}"
    assert imported(text) == imported(CONTAINERLAB)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (iblinkinfo(CABLES)[:-20], "cut short or damaged"),
        (re.sub(r'.*"n01 mlx5_0".*\n', "", iblinkinfo(CABLES)), "cut short or filtered"),
        (nvlink_status(gpus=2).replace("GPU 1", "GPU 3"), "line 20: .*not GPU 1"),
        (nvlink_status(gpus=2) * 2, "line 39: a second list"),
        (nvlink_status(gpus=2).rpartition("\t")[0], "17 of 18 links"),
        ("".join(LSPCI.splitlines(True)[:9]), "line 9: .*cut short"),
        ("".join(re.findall(".*NVIDIA.*\n", LSPCI)), "filtered"),
        (LSPCI * 2, "line 14: a second tree"),
        (nccl_graph().rpartition("n1:")[0], "graph of n1 is cut short"),
        (re.sub(" +", " ", nccl_graph()), "indents are lost"),
        (CONTAINERLAB.replace('"x:eth1"', '"z:eth1"'), 'line 16: no node is named "z"'),
        (CONTAINERLAB.replace("    a:\n", "    b:\n"), "line 11: .*twice"),
        (CONTAINERLAB + "{{- range $i := seq 1 4 }}\n", "line 26: .*template"),
    ],
    ids=lambda value: value[:12],
)
def test_damaged_output_is_refused_with_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        imported(text)


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("Machine (64GB total)\n  Package L#0\n", "lstopo --of xml"),
        ("1a:00.0 3D controller: NVIDIA Corporation Device 2330 (rev a1)\n", "lspci -tvnn"),
        (re.sub(r"  [A-Z].*", "", LSPCI), "lspci -tvnn"),
        ("CA 'mlx5_0'\n\tCA type: MT4129\n", "ibnetdiscover"),
        ("hca_id:\tmlx5_0\n\ttransport:\tInfiniBand (0)\n", "ibnetdiscover"),
        ('Switch\t: 0x0000000000000b00 ports 41 "s" enhanced port 0 lid 1 lmc 0\n', "iblinkinfo"),
        ("Loading IBDIAGNET from: /usr/lib\n", "ibnetdiscover"),
        ("| NVIDIA-SMI 550.54    Driver Version: 550.54 |\n", "topo -m"),
        ("GPU 0: NVIDIA H200 (UUID: GPU-1)\n", "topo -m"),
        ("====NVSMI LOG====\nAttached GPUs : 8\n", "topo -m"),
        ("\tGPU0\tGPU1\n GPU0\tX\tOK\n GPU1\tOK\tX\n", "-p2p.*\n.*topo -m"),
        ("GPU 0: NVIDIA H200 (UUID: GPU-1)\n\t Link 0, P2P is supported: true\n", "nvlink -s"),
        ("Architecture:  x86_64\nCPU(s):  224\n", "lstopo --of xml"),
        ("available: 2 nodes (0-1)\nnode 0 cpus: 0 1\n", "lstopo --of xml"),
        ("PARTITION AVAIL  TIMELIMIT  NODES  STATE NODELIST\n", "scontrol show topology"),
        ("ClusterName=c\nNodeName=n[1-4] Gres=gpu:8\n", "topology.conf"),
        ("n1:5:7 [0] NCCL INFO Using network IB\n", "NCCL_DEBUG_SUBSYS=GRAPH"),
    ],
    ids=lambda value: value[:12],
)
def test_a_file_that_is_not_read_names_a_command(text, command):
    with pytest.raises(InputError, match=command) as raised:
        imported(text)
    assert "no known format" not in raised.value.cause
