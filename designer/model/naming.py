"""Names for what the program makes: blocks, parts, racks and exported nodes."""

from collections.abc import Container


def free_name(name: str, taken: Container[str]) -> str:
    """Return `name`, or the first of `name-2`, `name-3` and so on that is not taken."""
    number, candidate = 1, name
    while candidate in taken:
        number += 1
        candidate = f"{name}-{number}"
    return candidate
