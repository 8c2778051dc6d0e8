"""Reads the JSON that nccl-tests writes with `-J`."""

import re
from typing import Annotated

from pydantic import BaseModel, Field

from designer.formats.nccl_tests.sweeps import (
    PROGRAM,
    Launch,
    ListedRank,
    TimedRow,
    cpu_time_error,
    width_bytes,
)
from designer.model.errors import InputError
from designer.model.files import parse_json
from designer.model.validation import validate

SIGN = re.compile(r'"(?:nccl_version|results|config)"\s*:\s*[\d\[{]\s*[\d{\]"]')
MAX_GPUS_PER_PROCESS = 256

_Size = Annotated[int, Field(ge=0, lt=10**18)]
_Count = Annotated[int, Field(ge=1, le=MAX_GPUS_PER_PROCESS)]


class _ReportedRank(BaseModel):
    rank: _Size
    group: int = 0
    hostname: str
    device_info: str = ""


class _ReportedConfig(BaseModel):
    nthreads: _Count = 1
    ngpus: _Count = 1
    devices: list[_ReportedRank] = []


class _ReportedTime(BaseModel):
    time: float | None = None
    cpu_time: float | None = None
    alg_bw: float
    bus_bw: float
    nwrong: float | None = None


class _ReportedSize(BaseModel):
    size: _Size
    count: _Size
    type: str
    redop: str = "none"
    root: int = -1
    out_of_place: _ReportedTime | None = None
    in_place: _ReportedTime | None = None


class _ReportedCheck(BaseModel):
    count: int = 0


class _JsonReport(BaseModel):
    args: list[str] = []
    config: _ReportedConfig = _ReportedConfig()
    results: list[_ReportedSize] = []
    out_of_bounds: _ReportedCheck = _ReportedCheck()


def read(text: str) -> Launch:
    """Return the one start of a test program that a file holds."""
    report = validate(_JsonReport, parse_json(text))
    config, command = report.config, next(iter(report.args), "")
    programs = PROGRAM.findall(command) or [""]
    launch = Launch(program=programs[-1].lower(), gpus_per_thread=config.ngpus)
    # Only the first rank of each process is listed.
    each = min(config.nthreads * config.ngpus, MAX_GPUS_PER_PROCESS)
    for device in config.devices:
        first = device.rank - device.rank % each
        listed = ListedRank(device.hostname, device.group)
        launch.ranks |= dict.fromkeys(range(first, first + each), listed)
        launch.gpu = device.device_info.strip()
    launch.rows = [_row(result, f"results[{n}]") for n, result in enumerate(report.results)]
    times = (time for result in report.results for time in (result.out_of_place, result.in_place))
    launch.failed = bool(report.out_of_bounds.count) or any(t and t.nwrong for t in times)
    return launch


def _row(result: _ReportedSize, place: str) -> TimedRow:
    timed, in_place = result.out_of_place or result.in_place, result.in_place
    if timed is not None and timed.time is None and timed.cpu_time is not None:
        raise cpu_time_error(place)
    if timed is None or timed.time is None:
        raise InputError("this result has no time.", "Delete it, or run the test again.", place)
    return TimedRow(
        place,
        result.size,
        result.count * width_bytes(result.type),
        result.redop.strip().lower() or "none",
        result.root,
        timed.time,
        timed.alg_bw,
        timed.bus_bw,
        timed.nwrong is not None and in_place is not None and in_place.nwrong is None,
    )
