"""Recognises one host under the different names that files give it."""

import re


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
