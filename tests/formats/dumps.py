"""Small dumps of our own in every import format, and helpers to import them."""

from zlib import crc32

import designer
from designer.formats.importing import design_of
from designer.formats.options import parse_options
from designer.formats.sources import Source, read_source
from tests.formats.tool_outputs import CONTAINERLAB, LSPCI, iblinkinfo, nccl_graph, nvlink_status

CUBE_MESH = {(0, 1): 1, (0, 2): 1, (0, 3): 2, (1, 2): 2, (1, 3): 1, (2, 3): 2}
CUBE_MESH |= {(a + 4, b + 4): n for (a, b), n in CUBE_MESH.items()}
CUBE_MESH |= {(0, 4): 2, (1, 5): 2, (2, 6): 1, (3, 7): 1}


def imported(*texts, **settings):
    """Import texts, or (name, text) pairs."""
    options = parse_options(settings)
    readings = []
    for number, text in enumerate(texts):
        name, text = text if isinstance(text, tuple) else (f"source-{number}", text)
        content = text if isinstance(text, bytes) else text.encode()
        readings += read_source(Source(name, content), options)
    return design_of(readings, options)


def solved(*texts, **settings):
    return designer.solve(imported(*texts, **settings))


def assumed(design):
    return "\n".join(assumption.text for assumption in design.assumptions)


def errors(solution):
    return [finding.message for finding in solution.findings if finding.fails]


def smi(links=lambda a, b: 18, gpus=8, nics=8):
    """A matrix in which NIC n shares a PCIe switch with GPU n."""
    names = [f"GPU{n}" for n in range(gpus)] + [f"NIC{n}" for n in range(nics)]

    def cell(a, b):
        i, j = sorted((int(a[3:]), int(b[3:])))
        if a == b:
            return " X "
        if a[0] == b[0] == "G" and links(i, j):
            return f"NV{links(i, j)}"
        return "PIX" if i == j else "NODE" if 2 * i // gpus == 2 * j // gpus else "SYS"

    lines = ["\t" + "\t".join([*names, "CPU Affinity", "NUMA Affinity", "GPU NUMA ID"])]
    for name in names:
        node = 2 * int(name[3:]) // gpus
        tail = [f"{node * 56}-{node * 56 + 55}", str(node), "N/A"] if name[0] == "G" else []
        lines.append("\t".join([name, *(cell(name, other) for other in names), *tail]))
    legend = [f"  NIC{n}: mlx5_{n}" for n in range(nics)]
    return "\n".join([*lines, "", "NIC Legend:", "", *legend, ""])


def nccl(widths=None, nvlinks=None, gpus=8):
    """A dump of H100s; `widths` and `nvlinks` change single GPUs."""
    lines = ['<system version="1">']
    link = 'link_speed="32.0 GT/s PCIe" link_width='
    for cpu in range(2):
        lines.append(f'<cpu numaid="{cpu}" vendor="GenuineIntel" familyid="6" modelid="143">')
        for n in range(cpu * gpus // 2, (cpu + 1) * gpus // 2):
            count, width = (nvlinks or {}).get(n, 18), (widths or {}).get(n, 16)
            lines += [
                f'<pci busid="0000:{n}1:00.0" class="0x060400" {link}"16">',
                f'<pci busid="0000:{n}2:00.0" class="0x030200" vendor="0x10de" device="0x2330"'
                f' {link}"{width}">',
                f'<gpu dev="{n}" sm="90" rank="{n}" gdr="1">',
                f'<nvlink target="fffffff:ffff:ff" count="{count}" tclass="0x068000"/></gpu></pci>',
                f'<pci busid="0000:{n}3:00.0" class="0x020700" {link}"16">',
                f'<nic><net name="mlx5_{n}" dev="{n}" speed="400000" port="1"/></nic></pci></pci>',
            ]
        lines.append("</cpu>")
    return "\n".join([*lines, "</system>", ""])


def fat_tree(hosts=4, rails=2, leaves=2, spines=2):
    """Return cables as (name, port, name, port, rate). Each leaf serves one rail."""
    per_leaf = hosts * rails // leaves
    cables = [
        (f"n{h + 1:02} mlx5_{r}", 1, f"leaf{h // per_leaf * rails + r}", h % per_leaf + 1, "4xNDR")
        for h in range(hosts)
        for r in range(rails)
    ]
    each = per_leaf // spines
    return cables + [
        (f"leaf{n}", per_leaf + 1 + s * each + k, f"spine{s}", n * each + k + 1, "4xNDR")
        for n in range(leaves)
        for s in range(spines)
        for k in range(each)
    ]


def ibnetdiscover(cables):
    """Write cables as ibnetdiscover does. A name with a space is an adapter's."""
    ports = {}
    for a, a_port, b, b_port, rate in cables:
        ports.setdefault(a, []).append((a_port, b, b_port, rate))
        ports.setdefault(b, []).append((b_port, a, a_port, rate))
    ids = {n: f"{'H' if ' ' in n else 'S'}-{crc32(n.encode()):08x}{len(n):08x}" for n in ports}
    lines = ["#", "# Topology file", "#"]
    for name in sorted(ports, key=lambda name: " " in name):
        kind = "Ca\t1" if " " in name else "Switch\t65"
        lines += ["", "vendid=0x2c9", f'{kind} "{ids[name]}"\t\t# "{name}"']
        lines += [
            f'[{port}]\t"{ids[far]}"[{far_port}]\t\t# "{far}" lid 7 {rate}'
            for port, far, far_port, rate in sorted(ports[name])
        ]
    return "\n".join([*lines, ""])


def _gpu_object(number):
    return f"""<object type="Bridge" bridge_type="0-1"><object type="Bridge" bridge_type="1-1">
<object type="PCIDev" gp_index="1{number}" pci_busid="0000:0{number}:00.0"
 pci_type="0302 [10de:20b2] [10de:1463] a1" pci_link_speed="31.507692">
<object type="OSDev" gp_index="2{number}" name="nvml{number}" osdev_type="1"/>
</object></object></object>"""


HWLOC = f"""<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
<object type="Machine" gp_index="1"><info name="HostName" value="box7.example.org"/>
<object type="Package" os_index="0" gp_index="2"><info name="CPUModel" value="AMD EPYC 7763"/>
{_gpu_object(0)}
{_gpu_object(1)}
</object></object>
<distances2 type="OSDev" nbobjs="2" name="NVLinkBandwidth" indexing="gp">
<indexes length="6">20 21 </indexes><u64values length="9">0 100000 </u64values>
<u64values length="9">100000 0 </u64values></distances2>
</topology>
"""

ROCM = """======== Weight between two GPUs ========
      GPU0  GPU1  GPU2  GPU3
GPU0  0     15    30    15
GPU1  15    0     15    30
GPU2  30    15    0     15
GPU3  15    30    15    0

======== Link Type between two GPUs ========
      GPU0  GPU1  GPU2  GPU3
GPU0  0     XGMI  XGMI  XGMI
GPU1  XGMI  0     XGMI  XGMI
GPU2  XGMI  XGMI  0     XGMI
GPU3  XGMI  XGMI  XGMI  0
"""

SLURM_TREE = """# Two leaves
SwitchName=top Switches=s[1-2]
switchname=s1 Nodes=n[08-10] LinkSpeed=400
SwitchName=s2 \\
  Nodes=n11,m[1-2]
"""
SLURM_BLOCKS = "BlockName=a Nodes=t[1-2]\nBlockName=b Nodes=t[3-4]\nBlockSizes=2,4\n"
SLURM_YAML = """---
- topology: spare
  flat: true
- topology: fabric
  cluster_default: true
  tree:
    switches:
      - switch: top
        children: s[1-2]
      - switch: s1
        nodes: n[08-10]
      - switch: s2
        nodes: n11,m[1-2]
"""

DOT = """/* graph example { "x" -- "y" } */
strict graph "pod" {
  LLDP=""; node [shape=box]
  "leaf1" [function="leaf"]  "oob" [function="oob-switch"]
  subgraph hosts { node [function="host"] gpu01 gpu02 }
  "gpu01":"eth1" -- "leaf1":"swp1" [speed="200G"]  // the first
  "gpu02:eth1" -- "leaf1:swp2" [speed="200G"]
  gpu01:eth0 -- oob:swp1; gpu02:eth0 -- oob:swp2
}
"""

GRAPHML = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="k" for="node" attr.name="kind" attr.type="string"><default>gpu</default></key>
<key id="b" for="edge" attr.name="bandwidth_GBps" attr.type="double"/>
<graph edgedefault="undirected">
<node id="a"/><node id="b"/><node id="s"><data key="k">switch</data></node>
<edge source="a" target="s"><data key="b">300</data></edge>
<edge source="b" target="s"><data key="b">300</data></edge>
</graph></graphml>
"""

CABLING = """Source Device,Source Port,Destination Device,Destination Port,Speed,Length (m),Media
gpu01,ib0,leaf1,1,NDR,2.5,DAC
gpu02,ib0,leaf1,2,NDR,20,AOC
leaf1,2,gpu02,ib0,NDR,20,AOC
leaf1,3,spare,,,,
"""

EVERY_FORMAT = {
    "nvidia-smi": smi(gpus=4, nics=2),
    "nccl": nccl(gpus=2),
    "hwloc": HWLOC,
    "rocm-smi": ROCM,
    "ibnetdiscover": ibnetdiscover(fat_tree(hosts=2)),
    "slurm-tree": SLURM_TREE,
    "slurm-blocks": SLURM_BLOCKS,
    "slurm-yaml": SLURM_YAML,
    "dot": DOT,
    "graphml": GRAPHML,
    "cabling": CABLING,
    "iblinkinfo": iblinkinfo(fat_tree(hosts=2)),
    "nvlink-status": nvlink_status(gpus=2),
    "lspci": LSPCI,
    "nccl-log": nccl_graph(),
    "containerlab": CONTAINERLAB,
}
