"""How sure a projection is: the measured error of systems like it, and where it leaves them."""

from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass

import numpy as np

from designer.fabric.tiers import SCALE_OUT, SCALE_UP
from designer.graph.arrays import Floats, Ints
from designer.model.base import KINDS
from designer.model.tuning import LinkTuning, PartTuning
from designer.model.units import size_text
from designer.solver.collectives.communicator import Communicator
from designer.solver.collectives.constants import CALIBRATION_FILE, load_resource
from designer.solver.collectives.contention import Contention
from designer.solver.collectives.flows import Flows
from designer.solver.stand_ins import stand_in_notes
from designer.solver.unmeasured import WIDENING, at_least_wide

SYSTEM_KINDS = {
    "switched": "one switched node",
    "mesh": "one node of directly linked GPUs",
    "pcie": "PCIe servers",
    "network": "several nodes",
    "staged": "several nodes whose NICs are reached through a CPU",
    "experts": "expert-exchange kernels",
    "shots": "serving engines' all-reduce kernels",
}
BAND_STARTS_BYTES = (0, 2**20, 2**28)

# On measured hardware used in a new way, the range is this much wider in logarithms, by judgement.
_BEYOND_RUNS = 1.5
_NEW_GPU, _NEW_NETWORK = "this GPU", "this kind of network"
# The most links that carry traffic at one CPU in any published run across nodes.
MAX_MEASURED_CPU_LINKS = 4
_CPU = KINDS.index("cpu")


@dataclass(frozen=True)
class Coverage:
    """The published runs that are most like a plan."""

    kind: str
    departures: tuple[str, ...]
    """What the plan has that none of them had."""

    def beyond(self, size_bytes: float) -> tuple[str, ...]:
        """Return what is outside anything measured, at one size."""
        largest = load_resource(*CALIBRATION_FILE)["ranges"][self.kind]["largest_bytes"]
        too_large = (f"sizes above {size_text(largest)}",) if size_bytes > largest else ()
        return self.departures + too_large

    def mean_error(self, size_bytes: float) -> float:
        """Return the error on those runs in a size's band, each publisher left out of its fit."""
        errors = load_resource(*CALIBRATION_FILE)["ranges"][self.kind]["mean_error"]
        return float(errors[bisect_right(BAND_STARTS_BYTES, size_bytes) - 1])

    def factors(self, sizes_bytes: float | Floats) -> tuple[Floats, Floats]:
        """Return the low and high ends of the range, as multiples of the projected time."""
        row = load_resource(*CALIBRATION_FILE)["ranges"][self.kind]
        # Each band's value stands at its middle, so that the range has no steps.
        middles, where = (15, 24, 30), np.log2(np.maximum(sizes_bytes, 1))
        is_new_hardware = _NEW_GPU in self.departures or _NEW_NETWORK in self.departures
        power = WIDENING if is_new_hardware else _BEYOND_RUNS if self.departures else 1
        low, high = (np.interp(where, middles, row[end]) ** power for end in ("low", "high"))
        return at_least_wide(low, high) if is_new_hardware else (low, high)


def band_of(sizes_bytes: Floats) -> Ints:
    """Return the band of sizes in which each is judged."""
    return np.searchsorted(BAND_STARTS_BYTES, sizes_bytes, side="right") - 1


def coverage_of(
    comm: Communicator,
    across: Flows | None,
    found: Contention,
    gpus: list[PartTuning],
    networks: list[LinkTuning],
    runs: str = "",
) -> Coverage:
    """Compare a plan with the runs that the constants were fitted to. See `Algorithm.runs`."""
    fabric, kind = comm.fabric, _system_kind(comm, across, bool(networks))
    row, traffic = load_resource(*CALIBRATION_FILE)["ranges"][runs or kind], fabric.design.traffic
    like = SYSTEM_KINDS[runs or kind]

    def is_measured(tuning: PartTuning | LinkTuning) -> bool:
        return bool(tuning.measured) and (not runs or tuning.generation in row["generations"])

    at_cpu = _busy_links_at_a_cpu(found) if networks else 0
    is_staged = traffic.through_root_complex or not (traffic.peer_dma and traffic.gpudirect_rdma)
    departures = {
        _NEW_GPU: not all(map(is_measured, gpus)),
        "GPUs whose model is not known": bool(stand_in_notes(fabric, fabric.gpus)),
        "mixed GPUs": len({tuning.generation for tuning in gpus}) > 1,
        _NEW_NETWORK: not all(map(is_measured, networks)),
        f"more than {row['most_ranks']:,} ranks on {like}": (comm.ranks > row["most_ranks"]),
        f"{comm.collective} on {like}": (comm.collective not in row["collectives"]),
        "a network that limits between its switches": found.is_limited_by_trunks(1.1),
        "nodes that relay for each other": comm.inner_step_shares[1] > 0,
        f"more than {MAX_MEASURED_CPU_LINKS} devices that send through one CPU": (
            at_cpu > MAX_MEASURED_CPU_LINKS
        ),
        "a network between GPUs that are joined only by PCIe": kind == "pcie" and bool(networks),
        "several groups at once": len(comm.groups.sizes) > 1,
        "traffic forced through the CPUs": is_staged and (kind == "pcie" or bool(networks)),
    }
    return Coverage(runs or kind, tuple(text for text, applies in departures.items() if applies))


def _busy_links_at_a_cpu(found: Contention) -> int:
    sample, graph = found.sample, found.sample.fabric.graph
    kind, examples = sample.fabric.components.kind, graph.examples
    edges, busy_us = sample.inner, found.inner_us
    if ((kind[examples.a] == _CPU) | (kind[examples.b] == _CPU))[examples.tier == SCALE_OUT].any():
        edges, busy_us = graph, found.by_edge()
    ends = np.concatenate([edges.a[busy_us > 0], edges.b[busy_us > 0]])
    return max(Counter(ends[kind[ends] == _CPU].tolist()).values(), default=0)


def _system_kind(comm: Communicator, across: Flows | None, uses_network: bool) -> str:
    """Return a key of SYSTEM_KINDS."""
    off_scale_up, on_network = comm.inner_step_shares
    if uses_network and off_scale_up <= on_network:
        is_staged = across and across.sampled.inner[:, across.sampled.sample.staging.rows].any()
        return "staged" if is_staged else "network"
    if off_scale_up:
        return "pcie"
    local = comm.local_groups[0]
    interior = local.interior
    between_gpus = (interior.a < interior.gpus) & (interior.b < interior.gpus)
    is_mesh = (between_gpus & (interior.tier == SCALE_UP)).any() and not local.is_switched
    return "mesh" if is_mesh else "switched"
