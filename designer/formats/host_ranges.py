"""Writes host names as ranges in Slurm's notation."""

import re
from collections.abc import Iterable
from itertools import groupby

_NUMBERED = re.compile(r"(.*?)([0-9]{1,18})([^0-9]*)", re.DOTALL)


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
