"""Reads the table that the tests print, however it was captured."""

import re
from collections.abc import Iterator

from designer.formats.nccl_tests.sweeps import (
    PROGRAM,
    Launch,
    ListedRank,
    TimedRow,
    cpu_time_error,
    width_bytes,
)
from designer.model.errors import InputError

_DECIMAL = r"\d+[.,]\d+(?:e[+-]?\d+)?"
_TYPE = r"(?:u?int\d+|b?float\d*|half|double|f8e\dm\d|fp8\w*|bf16|fp16|char)"
_ROW_START = re.compile(rf"(?<![\w.,-])(\d{{1,18}})\s+(\d{{1,18}})\s+({_TYPE})\b(.*)", re.I)
_ROW_REST = re.compile(
    rf"\s+(?:(?P<redop>[a-z]+)\s+)?(?:(?P<root>-?\d+)\s+)?(?P<time>\d+(?:[.,]\d+)?(?:e\+?\d+)?)"
    rf"\s+(?P<algbw>{_DECIMAL})\s+(?P<busbw>{_DECIMAL})(?P<checks>.*)",
    re.I,
)
_BEFORE_TIME = re.compile(r"\s*[a-z]*\s*(?:-1|0)?\s*", re.I)
# NCCL's own messages can land in the middle of a row; taking their line ends joins it up.
_CHATTER = re.compile(r"[^\s:]{1,255}:\d+:\d+ \[\d+\] [NR]CCL (?:INFO|WARN|TRACE).*\n?", re.I)
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_LAUNCH = re.compile(r"nThread\s+\d+\s+nGpus\s+(\d{1,9})", re.I)
_RANK = re.compile(
    r"Rank\s+(?P<rank>\d{1,9})\s+(?:Group\s+(?P<group>-?\d{1,10})\s)?.{0,40}?Pid\s+\d+"
    r"\s+on\s+(?P<host>\S+)\s+device\s+\d+\s*(?:\[\S*\]\s*)?(?P<gpu>.*)",
    re.I,
)
_FAILED = re.compile(r"Out of bounds values\s*:\s*\d+\s+FAILED", re.I)
_HEADER = re.compile(r"\bsize\s+count\s+type\b", re.I)
_LONGEST_LINE = 2000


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


def read(text: str) -> Iterator[Launch]:
    """Yield each start of a test program that printed a row."""
    test, lines = Launch(), [(number, line) for number, line in _lines(text) if line.strip()]
    for number, line in lines:
        launch, rank = _LAUNCH.search(line), _RANK.search(line)
        program = None if "concluded" in line.lower() else PROGRAM.search(line)
        if test.rows and (launch or rank or program or _HEADER.search(line)):
            yield test
            test = Launch()
        if program:
            test.program = program[1].lower()
        elif launch:
            test.gpus_per_thread = int(launch[1])
        elif rank:
            test.ranks[int(rank["rank"])] = ListedRank(rank["host"], int(rank["group"] or 0))
            test.gpu = rank["gpu"].strip()
        elif _HEADER.search(line) and "cputime" in line.lower():
            raise cpu_time_error(f"line {number}")
        elif start := _ROW_START.search(line):
            if row := _row(number, start):
                test.rows.append(row)
                test.line = test.line or number
            elif number == lines[-1][0] or _BEFORE_TIME.fullmatch(start[4]):
                test.notes.append(f"Line {number} stops before its time, and is left out.")
            else:
                fix = "Restore the row as the test printed it, or delete it."
                raise InputError("this row has no time and bandwidths.", fix, f"line {number}")
        test.failed |= bool(_FAILED.search(line))
    if test.rows:
        yield test


def _row(line: int, start: re.Match[str]) -> TimedRow | None:
    rest = _ROW_REST.match(start[4])
    if rest is None:
        return None
    time_us, algbw, busbw = (float(rest[k].replace(",", ".")) for k in ("time", "algbw", "busbw"))
    checks = rest["checks"].upper().split()
    out_of_place_only = len(checks) >= 5 and checks[0] != "N/A" and checks[4] == "N/A"
    sizes = int(start[1]), int(start[2]) * width_bytes(start[3])
    redop, root = (rest["redop"] or "none").lower(), int(rest["root"] or -1)
    return TimedRow(f"line {line}", *sizes, redop, root, time_us, algbw, busbw, out_of_place_only)
