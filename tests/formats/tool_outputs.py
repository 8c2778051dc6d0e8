"""Small outputs of our own, spelt as iblinkinfo, nvidia-smi nvlink, lspci and NCCL spell them."""

from zlib import crc32

SIGNALLING = {
    "SDR": "2.5 Gbps",
    "DDR": "5.0 Gbps",
    "QDR": "10.0 Gbps",
    "FDR10": "10.0 Gbps (FDR10)",
    "FDR": "14.0625 Gbps",
    "EDR": "25.78125 Gbps",
    "HDR": "53.125 Gbps",
    "NDR": "106.25 Gbps",
    "XDR": "212.5 Gbps",
}


def iblinkinfo(cables, by_line=False, only=""):
    """Print cables of (name, port, name, port, "4xNDR"). An adapter's name has two words."""
    ports = {}
    for a, a_port, b, b_port, rate in cables:
        ports.setdefault(a, {})[a_port] = b, b_port, rate
        ports.setdefault(b, {})[b_port] = a, a_port, rate
    lids = {name: number for number, name in enumerate(ports, 1)}

    def guid(name, port):
        return f"0x{crc32(name.encode()) * 16 + (port if ' ' in name else 0):016x} "

    lines = []
    for name, own in ports.items():
        is_switch = " " not in name
        if only and (only == "switches") != is_switch:
            continue
        if not by_line:
            lines.append(f"Switch: {guid(name, 0)}{name}:" if is_switch else f"CA: {name}:")
        for port in sorted([*own, 63] if is_switch else own):
            start = "      " if is_switch else f"      {guid(name, port)}"
            start = f'{guid(name, port)}"{name:>30}" ' if by_line else start
            link = '(                Down/ Polling)==>             [  ] "" ( )'
            if port in own:
                far, far_port, rate = own[port]
                lanes, speed = rate.split("x")
                peer = f"{guid(far, far_port) if by_line else ''}{lids[far]:6} {far_port:4}[  ]"
                link = (
                    f'({lanes:>2}X {SIGNALLING[speed]:>18} Active/  LinkUp)==>  {peer} "{far}" ( )'
                )
            lines.append(f"{start}{lids[name]:6} {port:4}[  ] =={link}")
    return "\n".join(lines) + "\n"


def nvlink_status(model="NVIDIA H100 80GB HBM3", gpus=8, links=18, rate=26.562, odd=None):
    """`odd` holds what some links say instead, by GPU and link."""
    lines = []
    for gpu in range(gpus):
        lines.append(f"GPU {gpu}: {model} (UUID: GPU-{gpu:08x})")
        lines += [f"\t Link {n}: {(odd or {}).get((gpu, n), f'{rate} GB/s')}" for n in range(links)]
    return "\n".join(lines) + "\n"


LSPCI = r"""-+-[0000:00]-+-00.0  Intel Corporation Device 09a2
 |           +-0e.0-[01-02]----00.0-[02]----00.0  ASPEED Technology, Inc. ASPEED Graphics Family
 |           \-1f.0  Intel Corporation Device 1b81
 +-[0000:15]-+-00.0  Intel Corporation Device 09a2
 |           \-01.0-[16-1b]----00.0-[17-1b]--+-00.0-[18]--+-00.0  NVIDIA Corporation GH100 [H200 SXM 141GB]
 |                                           |            \-00.1  NVIDIA Corporation Device 22ba
 |                                           +-01.0-[19]--+-00.0  Mellanox Technologies MT2910 Family [ConnectX-7]
 |                                           |            +-00.1  Mellanox Technologies MT2910 Family [ConnectX-7]
 |                                           |            \-01.2  Mellanox Technologies ConnectX Family mlx5Gen Virtual Function
 |                                           +-02.0-[1a]----00.0  Samsung Electronics Co Ltd NVMe SSD Controller PM174X
 |                                           \-03.0-[1b]--
 \-[0000:97]---01.0-[98-9b]----00.0-[99-9b]--+-00.0-[9a]----00.0  NVIDIA Corporation Device 2335
                                             \-01.0-[9b]----00.0  Mellanox Technologies Device 1021
"""  # noqa: E501


def nccl_graph(host="n1", thread=7, gpus=2, link="NVL[370.8] - NVS/{}0", system="0-"):
    """A GPU and a 400 Gb/s NIC on each PCIe switch. `system` is empty before NCCL 2.21."""
    lines = ["=== System : maxBw 48.0 totalBw 370.8 ===", f"CPU/{system}0 (1/1/2)"]
    for n in range(gpus):
        lines += [
            f"+ PCI[48.0] - PCI/{system}{n + 1}0000 (1000c0301000100b)",
            f"{'':14}+ PCI[48.0] - GPU/{system}{n + 1}a000 ({n})",
            f"{'':28}+ {link.format(system, other=(1 - n) + 1)}",
            f"{'':14}+ PCI[48.0] - NIC/{system}{n + 1}b000",
            f"{'':28}+ NET[50.0] - NET/{system}{n} (0/c0ffee{n}/1/50.000000)",
        ]
    return "".join(f"{host}:5:{thread} [0] NCCL INFO {line}\n" for line in [*lines, "=" * 42])


CONTAINERLAB = """name: pod
topology:
  defaults:
    kind: nokia_srlinux
  kinds:
    linux: {image: alpine}
  groups:
    servers: {kind: linux}
  nodes:
    a:
    b: {kind: linux, image: "frrouting/frr:v8"}
    x: &server {group: servers}
    y: {<<: *server}
    grafana: {kind: linux}
  links:
    - endpoints: ["x:eth1", "a:e1-1"]
    - type: veth
      endpoints:
        - {node: y, interface: eth1}
        - {node: b, interface: eth1}
      labels: {speed: 200G}
    - endpoints: [a:e1-2, b:eth2]
    - endpoints: ["a:e1-3", "host:a-e1-3"]
    - type: dummy
      endpoint: {node: b, interface: eth9}
"""
