"""Matches the adapters that a network shows to the NICs that a host has, and gives NICs roles."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from designer.formats.assembly.context import ImportContext, Needs
from designer.formats.description import natural_key, some_of
from designer.model.base import Role

KeyT = TypeVar("KeyT", bound=Hashable)
# The names and roles of the adapters that a network shows of one host.
Shape = frozenset[tuple[str, Role]]

_MAX_SHAPES = 64


@dataclass(frozen=True)
class Adapter:
    """A NIC as the network sees it, in a set of like hosts."""

    name: str
    role: Role
    cases: tuple[Needs, ...]
    """The different sets of cables that it has in those hosts."""
    model: str | None = None


def whole_shapes(shapes: Iterable[Shape]) -> dict[Shape, Shape]:
    """Return each shape's whole: a host with a cable or two missing is still like its peers."""
    common = Counter(shapes)
    widest = sorted(common, key=lambda own: (-len(own), -common[own], sorted(own)))[:_MAX_SHAPES]
    return {s: next((w for w in widest if s <= w and 2 * len(s) >= len(w)), s) for s in common}


def assign_adapters(
    bench: ImportContext,
    adapters: Sequence[Adapter],
    nics: Mapping[KeyT, tuple[Sequence[str], Role]],
) -> dict[str, KeyT]:
    """Match adapters for an import: with the user's pairs, and listing those matched in order."""
    pairs = bench.options.adapter_pairs()
    matched, in_order = match_adapters({own.name: own.role for own in adapters}, nics, pairs)
    for name, key in matched.items():
        if pairs.get(name.lower()) in [own.lower() for own in nics[key][0]]:
            bench.unused_pairs.pop(name.lower(), None)
    if in_order:
        guesses = some_of((f"{name}={nics[matched[name]][0][0]}" for name in in_order), 8)
        text = f"Adapters that no NIC is named after are matched in order: {guesses}."
        bench.assume(text, None if pairs else "adapters")
    return matched


def match_adapters(
    adapters: Mapping[str, Role],
    nics: Mapping[KeyT, tuple[Sequence[str], Role]],
    pairs: Mapping[str, str] | None = None,
) -> tuple[dict[str, KeyT], list[str]]:
    """Give adapters NICs: by name, by `pairs` of names, else in order within a role.

    Also return those matched in order. An adapter that is left out has no NIC in the host.
    """
    by_name = {name.lower(): key for key, (names, _) in nics.items() for name in names}
    matched = {
        name: by_name[alias]
        for name in adapters
        if (alias := next((a for a in _aliases(name, pairs or {}) if a in by_name), None))
    }
    named = len(matched)
    for same_role in (True, False):
        for name in sorted(adapters.keys() - matched.keys(), key=natural_key):
            free = (key for key in nics if key not in matched.values())
            fitting = (
                key
                for key in free
                if nics[key][1] == adapters[name]
                or (not same_role and (nics[key][1], adapters[name]) == ("storage", "compute"))
            )
            if (key := next(fitting, None)) is not None:
                matched[name] = key
    return matched, list(matched)[named:]


def _aliases(name: str, pairs: Mapping[str, str]) -> list[str]:
    """The driver names its first adapter HCA-1 to the subnet, and mlx5_0 to the host."""
    number = re.fullmatch(r"hca-([0-9]{1,3})", name.lower())
    by_driver = (f"mlx{version}_{int(number[1]) - 1}" for version in "54" if number)
    return [name.lower(), pairs.get(name.lower(), ""), *by_driver]
