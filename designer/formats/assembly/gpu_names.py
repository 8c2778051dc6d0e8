"""Matches a GPU's name or PCI id to a part, or makes a part for one that the catalog lacks."""

import re

from designer.formats.assembly.context import ImportContext
from designer.formats.description import Device
from designer.formats.devices import KnownGpu, devices
from designer.model.catalog import Catalog
from designer.model.parts import Part, Pool

_PRODUCT_IN_BRACKETS = re.compile(r"\[([^]:]*[0-9][^]:]*)\]")
_ASIDES = re.compile(r"\(.*?\)|\[.*?\]| MIG .*|\b(?!SXM|PCI)\w*\.\.\.$")
_MEMORY = re.compile(r"\b([0-9]{2,3}) ?GB?\b")
_FILLERS = re.compile(
    r"\b(?:NVIDIA|CORPORATION|TESLA|GEFORCE|AMD|INSTINCT|INTEL|HGX|OAM|VF|ACCELERATOR|GPU"
    r"|TENSOR CORE|BLACKWELL|WORKSTATION|EDITION|HBM\w*|NVL(?:[24]|36|72))\b"
)
# A Grace Hopper is named for the memory of its CPU.
_GRACE_MEMORY_GB = (120, 240, 480)
# Error correction and firmware take up to a tenth of the memory that a card is sold with.
_SAME_MEMORY = 0.12
_RESISTANCES = ("air_resistance_K_per_W", "liquid_resistance_K_per_W")
_KEPT_FROM_LOOKALIKE = ("endpoint_ns", "latency_ns", "max_temperature_c", "failure_rate_fit")


def is_named(gpu: Device) -> bool:
    return bool(gpu.pci_id or gpu.product)


def _words(gpu: Device) -> str:
    """Return a name as the table of devices has it: `NVIDIA A100-SXM4-80GB` is `A100 SXM4`."""
    name = [gpu.model or "", *_PRODUCT_IN_BRACKETS.findall(gpu.model or "")][-1].upper()
    name = re.sub(r"[-_/]", " ", _ASIDES.sub(" ", name)).removesuffix("...")
    return " ".join(_FILLERS.sub(" ", _MEMORY.sub(" ", name)).split())


def _memory_GB(gpu: Device) -> float | None:
    name = _ASIDES.sub(" ", (gpu.model or "").upper().replace("[", " ")).replace("_", " ")
    sizes = (int(size) for size in _MEMORY.findall(name))
    return gpu.memory_GB or next((GB for GB in sizes if GB not in _GRACE_MEMORY_GB), None)


def _has_other_memory(gpu: Device, part_id: str) -> bool:
    own = devices().parts.get(part_id) or Catalog().part(part_id)
    usual_GB = own.memory_GB or Catalog().part(own.like or part_id).memory_GB or 0.0
    return abs((_memory_GB(gpu) or usual_GB) - usual_GB) > _SAME_MEMORY * usual_GB


def known_gpu(gpu: Device) -> KnownGpu | None:
    """Return the entry for just this product: by PCI id, else by its whole name and memory."""
    table, words = devices().gpus, _words(gpu) if gpu.product else ""
    found = [known for known in table if gpu.pci_id in known.pci_ids] or [
        known for known in table if known.names and re.fullmatch(known.names, words)
    ]
    return min(found, key=lambda known: _has_other_memory(gpu, known.part), default=None)


def related_gpu(gpu: Device, is_coherent: bool) -> KnownGpu | None:
    """Return the entry of the same architecture, or whose name this one's begins with."""
    table, words = devices().gpus, _words(gpu)
    superchips = (k for k in table if is_coherent and k.superchip and k.arch == gpu.model)
    by_name = (k for k in table if k.names and re.match(rf"(?:{k.names})\b", words))
    return next(superchips, None) or next(by_name, None)


def exact_part(bench: ImportContext, gpu: Device, known: KnownGpu) -> str:
    """Return a known GPU's part, or a variant with the memory that the file states."""
    name = bench.name_of(known.part)
    if gpu.pci_id not in known.pci_ids:
        bench.assume(f"The GPU {shown(gpu)} is taken as {name}.", "gpu")
        if (gpu.model or "").endswith("..."):
            bench.stand_in(known.part, "the file cuts the GPU's name short", guesses_links=True)
    if not _has_other_memory(gpu, known.part):
        return known.part
    GB = _memory_GB(gpu)
    part_id = f"{known.part}-{GB:g}gb"
    bench.parts[part_id] = Part(like=known.part, name=shown(gpu), memory_GB=GB)
    bench.stand_in(part_id, f"it has {GB:g} GB, and its other figures are those of {name}")
    return part_id


def shown(gpu: Device) -> str:
    return " ".join(filter(None, (gpu.model, gpu.pci_id and f"[{gpu.pci_id}]")))


def new_part(bench: ImportContext, gpu: Device, lookalike: str) -> str:
    """Define a GPU under its own name, with a lookalike's ports and no speed but what is stated.

    Power, heat and price are the highest among GPUs with such links, so that none flatters it.
    """
    name, base = gpu.product or f"GPU {gpu.pci_id}", bench.part(lookalike)
    peers = [base, *_gpus_linked_like(bench, lookalike)]
    power_w = gpu.power_cap_w or max(peer.power_w or 0.0 for peer in peers)
    rises_K = {
        key: max((getattr(peer, key) or 0.0) * (peer.power_w or 0.0) for peer in peers)
        for key in _RESISTANCES
    }
    resistances = {key: float(f"{K / power_w:.3g}") for key, K in rises_K.items() if K}
    part = Part(
        kind="gpu",
        name=name,
        ports=_ports(bench, base, gpu.uplink.generation or bench.options.pcie_generation),
        memory_GB=_memory_GB(gpu),
        power_w=power_w,
        price_usd=max(peer.price_usd or 0.0 for peer in peers),
        peer_dma="geforce" not in name.lower() and base.peer_dma,
        **{key: getattr(base, key) for key in _KEPT_FROM_LOOKALIKE} | resistances,
    )
    stem = "-".join(re.findall("[a-z0-9]+", name.lower())) or "gpu"
    part_id = bench.add_part(stem, part)
    borrowed = "price is" if gpu.power_cap_w else "power and price are"
    reason = (
        f"the catalog lacks it, so its ports are those of {bench.name_of(lookalike)}, and its"
        f" {borrowed} the highest of such GPUs"
    )
    bench.stand_in(part_id, reason, guesses_links=True)
    needed = ", ".join(
        key for key in ("tflops", "memory_GBps", "memory_GB") if not getattr(part, key)
    )
    bench.assume(
        f'{name} is the new part "{part_id}": {reason}. A workload needs its {needed}.', "gpu"
    )
    return part_id


def _gpus_linked_like(bench: ImportContext, part_id: str) -> list[Part]:
    def links(part: Part) -> set[str]:
        return {key for key in part.ports or () if not key.startswith("pcie")}

    catalog, own = Catalog(), links(bench.part(part_id))
    parts = (catalog.part(k.part) for k in devices().gpus if k.part not in devices().parts)
    return [part for part in parts if links(part) == own]


def _ports(bench: ImportContext, base: Part, generation: int | None) -> dict[str, int | Pool]:
    return {
        bench.pcie_type(generation) if generation and key.startswith("pcie") else key: pool
        for key, pool in (base.ports or {}).items()
    }
