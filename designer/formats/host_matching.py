"""Host and port names: one under the different spellings that files give it, and as ranges."""

import re
from collections.abc import Iterable
from itertools import groupby

from designer.formats.description import Network

_NUMBERED = re.compile(r"(.*?)([0-9]{1,18})([^0-9]*)", re.DOTALL)


def short_name(name: str) -> str:
    """Return a host's name in lower case and without its domain."""
    return re.sub(r"(?:\.[a-z][\w-]*)+$", "", name.lower())


def names_in(file_name: str) -> list[str]:
    """Return the host names that a file's name may hold, such as n01 in topo_n01.txt."""
    words = re.split(r"([_.\- ])", file_name.lower())[:41]
    spans = (
        (start, end) for start in range(0, len(words), 2) for end in range(start, len(words), 2)
    )
    return sorted(("".join(words[a : b + 1]) for a, b in spans), key=len, reverse=True)


def plain_port(port: str) -> str:
    """Return a port's number as 1, where a spreadsheet has written 1.0 or 01."""
    number = re.fullmatch(r"0*([0-9]{1,9})(?:[.,]0+)?", port.strip())
    return number[1] if number else port


class Spellings:
    """Takes names that differ only in letter case as one, spelt as it first was."""

    def __init__(self) -> None:
        self._first: dict[str, str] = {}
        self._others: dict[str, str] = {}

    def first(self, name: str) -> str:
        first = self._first.setdefault(name.strip().casefold(), name)
        if first != name:
            self._others[name] = first
        return first

    def note_in(self, network: Network) -> None:
        pairs = [f"{other} is {first}" for other, first in self._others.items()]
        network.assume_of(pairs, "Names that differ only in case are taken as one: {}.")


def fits_a_range(name: str) -> bool:
    """Say whether a name can stand in a host list."""
    return re.fullmatch(r"[^,\[\]\s]+", name) is not None


def host_ranges(names: Iterable[str]) -> str:
    """Return a list such as `n[01-04,07],login` that expands to the names, in their order."""
    split = [m.groups() if (m := _NUMBERED.fullmatch(name)) else (name, "", "") for name in names]
    items = []
    for (head, tail, is_numbered), group in groupby(split, lambda s: (s[0], s[2], bool(s[1]))):
        numbers = [digits for _, digits, _ in group]
        if is_numbered and len(numbers) > 1 and not tail:
            items.append(f"{head}[{','.join(_runs(numbers))}]")
        else:
            # Older Slurm releases take a range only at the end of a name.
            items += [f"{head}{digits}{tail}" for digits in numbers]
    return ",".join(items)


def _runs(numbers: list[str]) -> list[str]:
    runs: list[list[str]] = []
    for digits in numbers:
        if runs and digits == f"{int(runs[-1][1]) + 1:0{len(runs[-1][0])}}":
            runs[-1][1] = digits
        else:
            runs.append([digits, digits])
    return [low if low == high else f"{low}-{high}" for low, high in runs]
