"""Finds what other tools' output, pasted with a topology, says about each GPU."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from designer.formats.description import Device, HostDump, some_of

ValueT = TypeVar("ValueT")

_FLAGS = re.MULTILINE | re.IGNORECASE
# nvidia-smi -L, and the environment reports of PyTorch, vLLM and SGLang.
_LISTED = re.compile(
    r"(?:^|:)[ \t>|\"]*GPU ([0-9]{1,4}(?:, ?[0-9]{1,4}){0,99}) ?:[ \t]+"
    r"((?:NVIDIA|Tesla|GeForce|Quadro|GRID|TITAN|AMD|Instinct|Radeon|RTX|[A-Z]{1,2}[0-9])"
    r"[\w .()\[\]/:+-]{0,99}?)[ \t\",;|]*(?:\(UUID.*)?$",
    _FLAGS,
)
# The two lines of a GPU in the table of plain nvidia-smi.
_TABLE_ROW = re.compile(
    r"\|\s{1,9}([0-9]{1,4})\s{1,9}([^|\n]{1,60}?)\s+(?:On|Off|TCC|WDDM|MCDM)\s*\|\s*[0-9a-f]+:.*"
    r"\s+(.*)",
    _FLAGS,
)
# nvidia-smi -q, rocm-smi and amd-smi static give each fact once for each GPU, in order.
_NAME = re.compile(
    r"(?:Product Name|Card Series|MARKET_NAME|GPU models and configuration)[ \t]*:[ \t]*"
    r"(?!N/A|0x|Could not|GPU )(\w.{0,99}?)[ \t]*$",
    _FLAGS,
)
_NVIDIA_ID = re.compile(r"(?<!Sub System )Device Id\s*: 0x([0-9a-f]{4})10de", _FLAGS)
_AMD_ID = re.compile(r"(?:Card Model|\bDEVICE_ID):\s*0x([0-9a-f]{4})\b", _FLAGS)
_MEMORY = re.compile(r"^.{0,8}?FB Memory Usage\s+Total\s*: ([0-9]{1,7}) MiB", _FLAGS)
_POWER_CAP = re.compile(r"(?:^\s{0,20}|Current )Power Limit\s*: ([0-9]{1,5})[.0-9]* W", _FLAGS)
# A product's name among other words, as in lspci, a log or --query-gpu.
_ANYWHERE = re.compile(
    r"NVIDIA Corporation \w+ \[(?![^]]*NVSwitch)[^]\n]{1,60}\]"
    r"|\b(?i:NVIDIA|Tesla|Quadro|GeForce|Instinct) (?:GeForce )?(?!P2P)"
    r"(?:[RG]TX (?:PRO )?A?|G?[BH]|[ALPTV]|MI)[0-9]{1,4}[A-Z]?\b"
    r"(?:-\w+| (?:[0-9]+GB?|HBM\w*|PCIe|SXM\w?|NVL\w*|Ti|SUPER|D|Ada|Laptop|Blackwell|Server"
    r"|Max-Q)\b)*"
)
_MIG = re.compile(r"\bMIG [0-9]+[cg]\.")
_MIB_PER_GB = 1024


def add_gpu_facts(dump: HostDump, text: str) -> None:
    """Give the GPUs the names, ids, memory and power caps that stand anywhere in the text."""
    gpus = dump.gpus()
    by_number = {gpu.number: gpu for gpu in gpus}
    for numbers, name in _LISTED.findall(text):
        for number in map(int, numbers.split(",")):
            if number in by_number:
                by_number[number].model = name
    for gpu, name in _each(gpus, _NAME, text, str):
        gpu.model = gpu.product or name
    for vendor, pattern in (("10de", _NVIDIA_ID), ("1002", _AMD_ID)):
        for gpu, device in _each(gpus, pattern, text, str.lower):
            gpu.pci_id = gpu.pci_id or f"{vendor}:{device}"
    for gpu, MiB in _each(gpus, _MEMORY, text, int):
        gpu.memory_GB = round(MiB / _MIB_PER_GB)
    for gpu, cap_w in _each(gpus, _POWER_CAP, text, int):
        gpu.power_cap_w = cap_w
    for number, name, usage in _TABLE_ROW.findall(text):
        if int(number) in by_number:
            _add_table_row(by_number[int(number)], name, usage)
    _name_the_rest(dump, text)
    if _MIG.search(text):
        dump.assume("MIG instances are not counted: each GPU is whole.")


def _each(
    gpus: Sequence[Device], pattern: re.Pattern[str], text: str, convert: Callable[[str], ValueT]
) -> Iterator[tuple[Device, ValueT]]:
    """Pair GPUs with what a pattern finds: a value for each, or one for all."""
    values = [convert(found) for found in pattern.findall(text)]
    if len(set(values)) == 1:
        values = values[:1] * len(gpus)
    return zip(gpus, values if len(values) == len(gpus) else (), strict=False)


def _add_table_row(gpu: Device, name: str, usage: str) -> None:
    gpu.model = gpu.product or name
    if cap := re.search(r"/\s*([0-9]{1,5})W", usage):
        gpu.power_cap_w = int(cap[1])
    if memory := re.search(r"/\s*([0-9]{1,7})MiB", usage):
        gpu.memory_GB = round(int(memory[1]) / _MIB_PER_GB)


def _name_the_rest(dump: HostDump, text: str) -> None:
    """A list that is cut short names the other GPUs too, if it names only one model."""
    gpus = dump.gpus()
    names = {gpu.product for gpu in gpus if gpu.product}
    if all(gpu.product or gpu.pci_id for gpu in gpus):
        return
    if not names:
        for gpu, name in _each(gpus, _ANYWHERE, text, str):
            gpu.model = name
        names = {*_NAME.findall(text), *_ANYWHERE.findall(text)}
    if unnamed := [gpu for gpu in gpus if not (gpu.product or gpu.pci_id)]:
        if len(names) > 1:
            cause = f"The file names {some_of(sorted(names))}, but not which GPU is which."
            dump.assume(cause, "gpu")
        for gpu in unnamed:
            gpu.model = min(names) if len(names) == 1 else gpu.model
