"""Files that are recognised but not read, each with the way to get one that is."""

import re

_HOST = "Give the output of nvidia-smi topo -m, lspci -tvnn or lstopo --of xml."
_MATRIX = "Give the output of nvidia-smi topo -m, with this pasted below it for the GPU's model."
_FABRIC = "Give the output of ibnetdiscover or iblinkinfo."
_SLURM = "Give topology.conf or topology.yaml, or the output of scontrol show topology."
_AMD = "Give the output of rocm-smi --showtopo or amd-smi topology."
_TABLE = "Gather every device's neighbours in a table: Source, Source port, Target, Target port."

# A sign, what the file is, and what to do. The first whose sign is found wins.
_UNREAD = (
    (r"<graphs[\s>]", "an NCCL graph search result", "Dump NCCL_TOPO_DUMP_FILE instead."),
    (r'"model_type"\s*:', "a model's configuration", "Give it to the workload command."),
    (r'\A\s*\{[^\0]*"components"', "a design already", "Open it; there is nothing to import."),
    (r"<!ENTITY", "XML with entities, which are never expanded", "Write the text out in place."),
    (
        r"[NR]CCL (?:INFO|WARN)",
        "an NCCL log without the system graph",
        "Add NCCL_DEBUG_SUBSYS=GRAPH to NCCL_DEBUG=INFO, and run the job again. The timings of"
        " nccl-tests go to the calibrate command.",
    ),
    (r"busbw", "an nccl-tests log", "Give it to the calibrate command."),
    (
        r"^[ \t]*(?:Machine (?:[LP]#0 )?\(|(?:Package|NUMANode) L#[0-9]|HostBridge\b)",
        "the text of lstopo",
        "Give the output of lstopo --of xml.",
    ),
    (
        r"^[ \t]*-[-+]*\[[0-9a-f]{4}:[0-9a-f]{2}\]-",
        "the tree of lspci -t, which names no device",
        "Give the output of lspci -tvnn.",
    ),
    (
        r"^[ \t]*(?:Slot:\s+)?(?:[0-9a-f]{4}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7](?:\s|$)",
        "the list of lspci, which does not show what hangs from what",
        "Give the output of lspci -tvnn.",
    ),
    (r"^[ \t]*CA '|Infiniband device '", "the output of ibstat or ibstatus", _FABRIC),
    (r"^[ \t]*hca_id:|device\s+node GUID", "the output of ibv_devinfo or ibv_devices", _FABRIC),
    (r" port [0-9]+ ==> |^link \w+/[0-9]+ state", "a list of one host's RDMA devices", _FABRIC),
    (r"^[ \t]*(?:Switch|Ca)\s+: 0x", "the list of ibswitches, ibhosts or ibnodes", _FABRIC),
    (
        r"(?i:ibdiagnet)|^START_NODES|^\{ (?:SW|CA)\S* Ports:",
        "a report of ibdiagnet",
        f"{_FABRIC} The file ibdiagnet2.ibnetdiscover is read too.",
    ),
    (
        r"^[ \t]*GPU [0-9]+: .*\n[ \t]*Link [0-9]",
        "a report of nvidia-smi nvlink without the links' states",
        "Give the output of nvidia-smi nvlink -s.",
    ),
    (r"^[ \t]*GPU [0-9]+: .*\(UUID", "the list of nvidia-smi -L, which shows no links", _MATRIX),
    (r"NVSMI LOG|<nvidia_smi_log", "the report of nvidia-smi -q, which shows no links", _MATRIX),
    (r"NVIDIA-SMI [0-9]", "the summary of nvidia-smi, which shows no links", _MATRIX),
    (
        r"\bname, .{0,200}(?:pci\.|memory\.|uuid)",
        "a query of nvidia-smi, which shows no links",
        _MATRIX,
    ),
    (r"ROCm System Management|AMD-SMI|^[ \t]*BDF: |HSA Agents", "a report on AMD GPUs", _AMD),
    (r"P2P Connectivity Matrix", "the output of p2pBandwidthLatencyTest", _HOST),
    (r"GPUs? found\.|NvLink Link Status", "the output of dcgmi", _HOST),
    (r"^[ \t]*(?:Architecture:\s|vendor_id\s+:)", "the output of lscpu, or /proc/cpuinfo", _HOST),
    (r"^[ \t]*available: [0-9]+ nodes", "the output of numactl -H", _HOST),
    (r"^[ \t]*(?:# dmidecode|H/W path|\*-core)", "the output of dmidecode or lshw", _HOST),
    (r"^[ \t]*DEVICE_TYPE\s+MST|^MST modules", "the output of mst status", _HOST),
    (r"^[ \t]*(?:PARTITION\s+AVAIL|NODELIST\s+NODES)", "the output of sinfo", _SLURM),
    (
        r"(?i)^[ \t]*(?:ClusterName|SlurmctldHost|NodeName|PartitionName) *=",
        "Slurm's list of nodes or settings, which shows no switches",
        _SLURM,
    ),
    (r"LLDP neighbors|(?i:Neighbor Device ID|RemoteDevice)", "one device's LLDP table", _TABLE),
    (r"^[0-9]+: lo: <LOOPBACK", "the output of ip link or ip address", _HOST),
)
# These would be taken for a damaged file of a format that is read.
_LOOKALIKES = (
    (
        r"\A(?![^\0]*\b(?:PIX|PXB|PHB|NODE|SYS|SOC|NV[0-9]+)\b)"
        r"[^\0]*?^[ \t]*GPU0\s+X\s+(?:OK|[CGT]?NS|DR|U)\b",
        "the matrix of nvidia-smi topo -p2p, which shows access and not links",
        "Give the output of nvidia-smi topo -m.",
    ),
)


def recognise(text: str, only_lookalikes: bool = False) -> tuple[str, str] | None:
    """Return what a text is and what to give instead, if it is known."""
    for sign, what, fix in _LOOKALIKES if only_lookalikes else _UNREAD:
        if re.search(sign, text, re.MULTILINE):
            return what, fix
    return None
