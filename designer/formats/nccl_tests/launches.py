"""What one start of a test program reported, whichever form it was written in."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from designer.model.errors import InputError

PROGRAM = re.compile(r"(?<![a-z_])([a-z_]{1,30}?)_perf(?:_mpi)?\b", re.I)

_WIDTH_BYTES = {"half": 2, "float": 4, "double": 8, "char": 1}


class ListedRank(NamedTuple):
    host: str
    group: int
    """Ranks of one group share a communicator; NCCL_TESTS_SPLIT makes several."""


@dataclass(frozen=True)
class TimedRow:
    place: str
    size_bytes: int
    elements_bytes: int
    redop: str
    root: int
    time_us: float
    algbw_GBps: float
    busbw_GBps: float
    checks_out_of_place_only: bool

    def __post_init__(self) -> None:
        if self.size_bytes and not 0 < self.time_us < 1e15:
            raise InputError("this row's time is not above 0.", "Delete the row.", self.place)


@dataclass
class Launch:
    """One start of a test program."""

    line: int | None = None
    """That of its first row, in a printed table."""
    program: str = ""
    gpus_per_thread: int = 1
    ranks: dict[int, ListedRank] = field(default_factory=dict)
    gpu: str = ""
    rows: list[TimedRow] = field(default_factory=list)
    failed: bool = False
    notes: list[str] = field(default_factory=list)

    def is_continued_by(self, later: "Launch") -> bool:
        """Say whether the later one is the same test, started again for larger sizes."""
        last, first = self.rows[-1], later.rows[0]
        same = (self.program, self.ranks, last.redop, last.root, last.checks_out_of_place_only)
        then = (later.program, later.ranks, first.redop, first.root, first.checks_out_of_place_only)
        return same == then and first.size_bytes > last.size_bytes


def width_bytes(type_name: str) -> int:
    """Return the size of one element of a data type."""
    bits = re.search(r"\d{1,3}", type_name)
    return _WIDTH_BYTES.get(type_name.lower(), int(bits[0]) // 8 if bits else 4)


def cpu_time_error(place: str) -> InputError:
    cause = "the run reports the CPU's time to launch (-C), not the collective's."
    return InputError(cause, "Run it again without -C.", place)
