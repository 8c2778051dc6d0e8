"""Reads `nvidia-smi nvlink -s`: the state of each NVLink, but not where it leads."""

import re
from dataclasses import dataclass, field

from designer.formats.description import Device, HostDump
from designer.formats.readers.terminal import damaged
from designer.model.errors import InputError

_NONE_ACTIVE = "all links are inactive|does not have or support nvlink"
SIGN = re.compile(
    rf"^[ \t>]*(?:Link\s+[0-9]+:\s+(?:[0-9.,]+\s*GB/s|<inactive>)|NVML: .*(?:{_NONE_ACTIVE}))",
    re.MULTILINE | re.IGNORECASE,
)

_GPU = re.compile(r"GPU\s+([0-9]{1,2}):\s++(.+?)(?:\(UUID.*)?", re.IGNORECASE)
_LINK = re.compile(
    r"Link\s+([0-9]{1,2}):\s+(?:([0-9]{1,4}(?:[.,][0-9]+)?)\s*GB/s|<inactive>)", re.IGNORECASE
)
# The lines of the subcommand's other reports, such as its counters, which are often pasted along.
_OTHER_REPORT = re.compile(r"Link\s+[0-9]+(?:,|:\s+[A-Za-z].*:|:\s+[0-9A-Fa-f]{8}:)")
_REDO = "Paste the whole output of nvidia-smi nvlink -s, run without -i or -l."


@dataclass
class _Gpu:
    line: int
    number: int
    model: str
    link_GBps: dict[int, float] = field(default_factory=dict)
    has_status: bool = False


def read(text: str) -> HostDump:
    """Read each GPU's model and the rates of its links."""
    gpus = _listing(text)
    dump = HostDump(vendor="nvidia", shows_nics=False)
    # A Grace Hopper module is one GPU with its own CPU.
    dump.shows_sockets = "GH200" in gpus[0].model
    sockets = len(gpus) if dump.shows_sockets else 2 if len(gpus) > 2 else 1
    dump.devices += [Device(f"numa {n}", "cpu", number=n) for n in range(sockets)]
    for gpu in gpus:
        numbers = range(max(gpu.link_GBps, default=-1) + 1)
        device = Device(f"GPU{gpu.number}", "gpu", f"numa {gpu.number * sockets // len(gpus)}")
        device.model, device.number = gpu.model, gpu.number
        device.nvlink_GBps = tuple(gpu.link_GBps.get(number, 0.0) for number in numbers)
        dump.devices.append(device)
    if not any(gpu.active_nvlinks for gpu in dump.gpus()):
        dump.gpu_links = []
    dump.assume(
        "nvidia-smi nvlink -s shows no PCIe tree: the GPUs hang straight from the CPUs, evenly."
        " Add the output of nvidia-smi topo -m."
    )
    return dump


def _listing(text: str) -> list[_Gpu]:
    """Return the one list of GPUs that has link states: other reports list the GPUs too."""
    listings: list[list[_Gpu]] = []
    for number, raw in enumerate(text.split("\n"), 1):
        line = raw.lstrip("> \t").rstrip()
        if gpu := _GPU.fullmatch(line):
            if not listings or int(gpu[1]) <= listings[-1][-1].number:
                listings.append([])
            listings[-1].append(_Gpu(number, int(gpu[1]), " ".join(gpu[2].split())))
        elif (link := _LINK.fullmatch(line)) or re.search(_NONE_ACTIVE, line, re.IGNORECASE):
            if not listings or (link and int(link[1]) in listings[-1][-1].link_GBps):
                raise InputError(
                    "this link has no GPU of its own above it.", _REDO, f"line {number}"
                )
            listings[-1][-1].has_status = True
            if link:
                listings[-1][-1].link_GBps[int(link[1])] = float((link[2] or "0").replace(",", "."))
        elif re.match(r"Link\s+[0-9]", line) and not _OTHER_REPORT.match(line):
            raise damaged(number, line, _REDO)
    shown = [gpus for gpus in listings if any(gpu.has_status for gpu in gpus)]
    if not shown:
        raise InputError("it shows the state of no link.", _REDO, "line 1")
    if len(shown) > 1:
        cause, place = "a second list of link states starts here.", f"line {shown[1][0].line}"
        raise InputError(cause, "Put each host's output in its own file.", place)
    _check_whole(shown[0])
    return shown[0]


def _check_whole(gpus: list[_Gpu]) -> None:
    for position, gpu in enumerate(gpus):
        if gpu.number != position:
            cause = f"it lists GPU {gpu.number}, but not GPU {position}."
            raise InputError(cause, _REDO, f"line {gpu.line}")
    last = gpus[-1]
    like = [len(gpu.link_GBps) for gpu in gpus[:-1] if gpu.model == last.model]
    if (last.link_GBps or not last.has_status) and len(last.link_GBps) < min(like, default=0):
        cause = (
            f"it is cut short: GPU {last.number} lists {len(last.link_GBps)} of {like[0]} links."
        )
        raise InputError(cause, _REDO, f"line {last.line}")
