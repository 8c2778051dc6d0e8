"""Reads the output of nccl-tests and rccl-tests."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from designer.model.errors import InputError
from designer.model.files import read_text
from designer.solver.collectives.kinds import COLLECTIVES, GATHERS, known_name

_DECIMAL = r"\d+[.,]\d+(?:e[+-]?\d+)?"
_TYPE = r"(?:u?int\d+|b?float\d*|half|double|f8e\dm\d|fp8\w*|bf16|fp16|char)"
_ROW_START = re.compile(rf"(?<![\w.,-])(\d{{1,18}})\s+(\d{{1,18}})\s+({_TYPE})\b(.*)", re.I)
_ROW_REST = re.compile(
    rf"\s+(?:(?P<redop>[a-z]+)\s+)?(?:(?P<root>-?\d+)\s+)?(?P<time>\d+(?:[.,]\d+)?(?:e\+?\d+)?)"
    rf"\s+(?P<algbw>{_DECIMAL})\s+(?P<busbw>{_DECIMAL})(?P<checks>.*)",
    re.I,
)
_BEFORE_TIME = re.compile(r"\s*[a-z]*\s*(?:-1|0)?\s*", re.I)
# The library's own messages can land in the middle of a row; taking their line ends joins it up.
_CHATTER = re.compile(r"[^\s:]{1,255}:\d+:\d+ \[\d+\] [NR]CCL (?:INFO|WARN|TRACE).*\n?", re.I)
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_LAUNCH = re.compile(r"nThread\s+\d+\s+nGpus\s+(\d{1,9})", re.I)
_RANK = re.compile(
    r"Rank\s+(\d{1,9})\s.{0,40}?Pid\s+\d+\s+on\s+(\S+)\s+device\s+\d+\s+(?:\[\S*\]\s*)?(.*)", re.I
)
_PROGRAM = re.compile(r"(?<![a-z_])([a-z_]{1,30}?)_perf(?:_mpi)?\b", re.I)
_FAILED = re.compile(r"Out of bounds values\s*:\s*\d+\s+FAILED", re.I)
_HEADER = re.compile(r"\bsize\s+count\s+type\b", re.I)
_WIDTH_BYTES = {"half": 2, "float": 4, "double": 8, "char": 1}
_LONGEST_LINE = 2000
_OTHER_PROGRAMS = ("gather", "scatter", "hypercube", "alltoallv")


@dataclass(frozen=True)
class Sweep:
    """One collective on one set of ranks, at several sizes. Times are the out-of-place ones."""

    source: str
    """The file, and the line of its first row."""
    collective: str
    ranks: int | None
    hosts: int | None
    gpu: str
    gpus_per_thread: int
    """Above 1, small sizes show the cost of launching from one thread and not the fabric's."""
    sizes_bytes: tuple[int, ...]
    times_us: tuple[float, ...]
    rows: int
    """Those of size 0 included."""
    wrong_results: bool = False
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Row:
    line: int
    size_bytes: int
    elements_bytes: int
    redop: str
    root: int
    time_us: float
    algbw: float
    busbw: float
    checks_out_of_place_only: bool


@dataclass
class _Test:
    """One start of a test program."""

    program: str = ""
    gpus_per_thread: int = 1
    hosts: dict[int, str] = field(default_factory=dict)
    gpu: str = ""
    rows: list[_Row] = field(default_factory=list)
    failed: bool = False
    notes: list[str] = field(default_factory=list)

    def is_continued_by(self, later: "_Test") -> bool:
        """Say whether the later one is the same test, started again for larger sizes."""
        last, first = self.rows[-1], later.rows[0]
        same = (self.program, self.hosts, last.redop, last.root, last.checks_out_of_place_only)
        then = (later.program, later.hosts, first.redop, first.root, first.checks_out_of_place_only)
        return same == then and first.size_bytes > last.size_bytes


def read_log(path: Path, collective: str | None = None) -> tuple[Sweep, ...]:
    """Return the sweeps in a log. `collective` names those that the log itself does not."""
    try:
        return parse_log(read_text(path), path.name, collective)
    except InputError as error:
        raise error.in_file(path) from None


def parse_log(text: str, name: str = "", collective: str | None = None) -> tuple[Sweep, ...]:
    """Return the sweeps in a log's text; `name` is its file's."""
    given = None if collective is None else known_name(collective, COLLECTIVES, "collective")
    tests: list[_Test] = []
    for test in _tests(text):
        if tests and tests[-1].is_continued_by(test):
            tests[-1].rows += test.rows
            tests[-1].failed |= test.failed
            tests[-1].notes += test.notes
        else:
            tests.append(test)
    modelled = [test for test in tests if test.program not in _OTHER_PROGRAMS]
    usable = [test for test in modelled if any(row.size_bytes for row in test.rows)]
    if not usable:
        others = ", ".join(sorted({test.program for test in tests} & set(_OTHER_PROGRAMS)))
        cause = f"it has only {others}, which is not projected." if others else "it has no results."
        raise InputError(cause, "Give the output of nccl-tests or rccl-tests, with its table.")
    return tuple(_sweep(test, name, given) for test in usable)


def _lines(text: str) -> Iterator[tuple[int, str]]:
    held = ""
    for number, raw in enumerate(_COLOUR.sub("", text).split("\n"), 1):
        line = raw[:_LONGEST_LINE].replace("\xa0", " ")
        chatter = _CHATTER.search(line) if "CCL " in line.upper() else None
        if chatter is None:
            yield number, held + line
            held = ""
        elif held or _ROW_START.search(line[: chatter.start()]):
            held += line[: chatter.start()]
    if held:
        yield number, held


def _tests(text: str) -> Iterator[_Test]:
    test, lines = _Test(), [(number, line) for number, line in _lines(text) if line.strip()]
    for number, line in lines:
        launch, rank = _LAUNCH.search(line), _RANK.search(line)
        program = None if "concluded" in line.lower() else _PROGRAM.search(line)
        if test.rows and (launch or rank or program or _HEADER.search(line)):
            yield test
            test = _Test()
        if program:
            test.program = program[1].lower()
        elif launch:
            test.gpus_per_thread = int(launch[1])
        elif rank:
            test.hosts[int(rank[1])], test.gpu = rank[2], rank[3].strip()
        elif start := _ROW_START.search(line):
            if row := _row(number, start):
                test.rows.append(row)
            elif number == lines[-1][0] or _BEFORE_TIME.fullmatch(start[4]):
                test.notes.append(f"Line {number} stops before its time, and is left out.")
            else:
                fix = "Restore the row as the test printed it, or delete it."
                raise InputError("this row has no time and bandwidths.", fix, f"line {number}")
        test.failed |= bool(_FAILED.search(line))
    if test.rows:
        yield test


def _row(line: int, start: re.Match[str]) -> _Row | None:
    rest = _ROW_REST.match(start[4])
    if rest is None:
        return None
    time_us, algbw, busbw = (float(rest[k].replace(",", ".")) for k in ("time", "algbw", "busbw"))
    if not 0 < time_us < 1e15 and int(start[1]):
        raise InputError("this row's time is not above 0.", "Delete the row.", f"line {line}")
    kind = start[3].lower()
    bits = re.search(r"\d+", kind)
    width = _WIDTH_BYTES.get(kind, int(bits[0]) // 8 if bits else 4)
    checks = rest["checks"].upper().split()
    out_of_place_only = len(checks) >= 5 and checks[0] != "N/A" and checks[4] == "N/A"
    sizes = int(start[1]), int(start[2]) * width
    redop, root = (rest["redop"] or "none").lower(), int(rest["root"] or -1)
    return _Row(line, *sizes, redop, root, time_us, algbw, busbw, out_of_place_only)


def _sweep(test: _Test, name: str, given: str | None) -> Sweep:
    largest = max(test.rows, key=lambda row: row.size_bytes)
    ranks = max(test.hosts) + 1 if test.hosts else _ranks_shown(largest)
    collective = _spelt_in(test.program)
    if collective is None:
        collective = given or _inferred(largest, name)
        if given is None:
            test.notes.append(f"The log does not name its collective; it reads as {collective}.")
    # A list of devices that was cut short says nothing about hosts.
    hosts = len(set(test.hosts.values())) if len(test.hosts) == ranks else None
    rows = [row for row in test.rows if row.size_bytes]
    return Sweep(
        f"{name}:{test.rows[0].line}",
        collective,
        ranks,
        hosts,
        test.gpu,
        test.gpus_per_thread,
        tuple(row.size_bytes for row in rows),
        tuple(row.time_us for row in rows),
        len(test.rows),
        test.failed,
        tuple(test.notes),
    )


def _ranks_shown(row: _Row) -> int | None:
    """Return the ranks that a row's own figures imply, where its rounding leaves no doubt."""
    if row.size_bytes >= 2 * row.elements_bytes > 0:
        return round(row.size_bytes / row.elements_bytes)
    if row.algbw < 1 or row.busbw <= 1.2 * row.algbw:
        return None
    ratios = [(row.busbw + error) / (row.algbw - error) for error in (-0.005, 0.005)]
    fewest, most = (round(2 / max(2 - ratio, 1e-9)) for ratio in ratios)
    return fewest if fewest == most else None


def _spelt_in(text: str) -> str | None:
    letters = re.sub("[^a-z]", "", text.lower())
    longest_first = sorted(COLLECTIVES, key=len, reverse=True)
    return next((name for name in longest_first if name.replace("_", "") in letters), None)


def _inferred(row: _Row, name: str) -> str:
    """Tell the collective from a row's columns; where they allow several, from the file's name."""
    reduces = row.redop != "none"
    if row.size_bytes >= 2 * row.elements_bytes > 0:
        possible = ["reduce_scatter"] if reduces else [GATHERS[0], "all_to_all"]
        if row.checks_out_of_place_only:
            possible = ["all_to_all"]
    elif row.root >= 0:
        possible = ["reduce" if reduces else "broadcast"]
    elif row.checks_out_of_place_only or not reduces:
        possible = ["sendrecv"]
    else:
        possible = ["all_reduce"] if row.busbw > 1.2 * row.algbw else ["all_reduce", "sendrecv"]
    hinted = _spelt_in(name)
    if len(possible) > 1 and hinted not in possible:
        cause = f"the log does not name its collective, which could be {' or '.join(possible)}."
        raise InputError(cause, "Name it with --collective.", f"line {row.line}")
    return hinted if hinted in possible else possible[0]
