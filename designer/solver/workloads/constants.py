"""The fitted constants of the workload models, and the errors measured with them."""

from collections.abc import Mapping
from pathlib import Path

from designer.bundled import load_once, resource_root
from designer.model.base import Record
from designer.model.errors import InputError, suggest
from designer.model.tuning import Constant
from designer.model.workload import PowerCurve, TransformerJob
from designer.solver.workloads.regimes import Regime
from designer.solver.workloads.serving_constants import serving_calibration

Constants = Mapping[str, float]


class Reach(Record):
    """The largest job and the longest sequence among some runs, and their GPUs' 16-bit rates."""

    gpus: int
    seq_len: int
    tflops: tuple[float, ...]


class Calibration(Record):
    """The contents of the constants file."""

    training: dict[str, Constant]
    architectures: dict[str, dict[str, float]]
    """The values that differ on each architecture of GPU."""
    regimes: dict[str, Regime]
    reach: dict[str, Reach]
    power_curve: PowerCurve


def calibration_path() -> Path:
    return resource_root() / "workloads" / "constants.json"


@load_once
def calibration() -> Calibration:
    return Calibration.model_validate_json(calibration_path().read_bytes())


def constants_of(job: TransformerJob, architecture: str = "") -> Constants:
    """Return the shipped constants for a GPU's architecture, with those that the job replaces."""
    shipped = {name: constant.value for name, constant in _known().items()}
    return shipped | calibration().architectures.get(architecture, {}) | stated_constants(job)


def stated_constants(job: TransformerJob) -> dict[str, float]:
    """Return the constants that a job replaces, or refuse a wrong name or value."""
    known = _known()
    for name, value in job.constants.items():
        place = f"constants.{name}"
        if name not in known:
            raise InputError(f'no constant is named "{name}".', suggest(name, known), place)
        low, high = known[name].limits
        if not low <= value <= high:
            raise InputError(f"{value:g} is out of range.", f"Use {low:g} to {high:g}.", place)
    return job.constants


def _known() -> dict[str, Constant]:
    return calibration().training | serving_calibration().constants
