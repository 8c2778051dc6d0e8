"""The names of collectives, algorithms and protocols, and nccl-tests' conventions."""

from typing import TypeVar

from designer.fabric.arrays import Floats
from designer.model.errors import InputError, suggest

COLLECTIVES = (
    *("all_reduce", "all_gather", "reduce_scatter", "all_to_all"),
    *("broadcast", "reduce", "sendrecv"),
)
ALGORITHMS = ("ring", "tree", "nvls", "nvls_tree", "sharp", "pat", "direct")
PROTOCOLS = ("ll", "ll128", "simple")

GATHERS = ("all_gather", "reduce_scatter")
CHAINS = ("broadcast", "reduce")
SENDS = ("all_to_all", "sendrecv")

# As NCCL_ALGO has them.
_OTHER_SPELLINGS = {"sharp": ("collnet", "collnetchain", "collnetdirect")}

RanksT = TypeVar("RanksT", float, Floats)


def bus_factor(collective: str, ranks: RanksT) -> RanksT:
    """Return bus bandwidth over algorithm bandwidth; also what each rank of a ring sends."""
    if collective in (*CHAINS, "sendrecv"):
        return ranks / ranks
    return (2 if collective == "all_reduce" else 1) * (ranks - 1) / ranks


def size_ladder() -> tuple[int, ...]:
    """Return the sizes of a usual sweep, in bytes: 1 KiB to 16 GiB, doubling."""
    return tuple(2**power for power in range(10, 35))


def known_name(text: str, names: tuple[str, ...], noun: str) -> str:
    """Return the name that `text` spells, in any case and with or without its separators."""
    wanted = "".join(filter(str.isalnum, text.casefold()))
    for name in names:
        if wanted == name.replace("_", "") or wanted in _OTHER_SPELLINGS.get(name, ()):
            return name
    raise InputError(f'no {noun} is named "{text}".', suggest(text, names))
