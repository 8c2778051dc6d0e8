"""Host name patterns in Slurm's notation, such as `r[1-2]n[01-18],login`."""

import re
from itertools import product
from math import prod

from designer.model.errors import InputError

MAX_HOSTS = 1_048_576
MAX_NAME_CHARACTERS = 1_000

_ITEM = re.compile(r"(?:[^,\[\]\s]|\[[^\[\]]*\])+")
_RANGE = re.compile(r"\s*([0-9]{1,18})(?:-([0-9]{1,18}))?\s*")

_Run = tuple[range, int]


def count_hosts(pattern: str) -> int:
    """Return how many names a pattern stands for, without making them."""
    total = 0
    for pieces in _items(pattern):
        ranges = [_runs(inside, pattern) for inside in pieces[1::2]]
        digits = sum(max(max(width, len(str(own[-1]))) for own, width in runs) for runs in ranges)
        if ranges and digits + sum(map(len, pieces[::2])) > MAX_NAME_CHARACTERS:
            cause = (
                f'"{pattern[:60]}" makes names past the limit of {MAX_NAME_CHARACTERS:,} letters.'
            )
            raise InputError(cause, "Use shorter names.")
        total += prod(sum(len(numbers) for numbers, _ in runs) for runs in ranges)
    if total > MAX_HOSTS:
        cause = f'"{pattern[:60]}" names {total:,} hosts, past the limit of {MAX_HOSTS:,}.'
        raise InputError(cause, "Use a smaller range.")
    return total


def expand_hosts(pattern: str) -> list[str]:
    """Return a pattern's names. The low bound of a range sets its zero padding."""
    count_hosts(pattern)
    names: list[str] = []
    for pieces in _items(pattern):
        choices = [
            [f"{n:0{digits}}" for numbers, digits in _runs(piece, pattern) for n in numbers]
            if position % 2
            else [piece]
            for position, piece in enumerate(pieces)
        ]
        names += map("".join, product(*choices))
    return names


def _items(pattern: str) -> list[list[str]]:
    if _ITEM.sub("", pattern).replace(",", "").strip():
        raise InputError(f'the brackets of "{pattern[:60]}" do not pair up.', "Write n[01-32].")
    return [re.split(r"\[([^\]]*)\]", item) for item in _ITEM.findall(pattern)]


def _runs(inside: str, pattern: str) -> list[_Run]:
    runs = []
    for text in inside.split(","):
        match = _RANGE.fullmatch(text)
        if match is None or int(match[2] or match[1]) < int(match[1]):
            cause = f'"{text}" in "{pattern[:60]}" is not a number or a rising range.'
            raise InputError(cause, "Write it as in n[01-08,12].")
        runs.append((range(int(match[1]), int(match[2] or match[1]) + 1), len(match[1])))
    return runs
