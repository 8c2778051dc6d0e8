"""Recognises one host or port under the different names that files give it."""

import re

from designer.formats.description import some_of
from designer.model.design import Assumption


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

    def notes(self) -> list[Assumption]:
        pairs = some_of(f"{other} is {first}" for other, first in self._others.items())
        text = f"Names that differ only in case are taken as one: {pairs}."
        return [Assumption(text=text)] if self._others else []
