"""The collective algorithms. A module here, or a plugin, adds one by holding an `Algorithm`."""

from designer.model.registry import Registry
from designer.model.tuning import Constant
from designer.solver.collectives.algorithm import Algorithm
from designer.solver.collectives.constants import shared_constants
from designer.solver.collectives.kinds import known_name

ALGORITHMS = Registry("algorithms", Algorithm, __name__)


def find_algorithm(text: str) -> Algorithm:
    """Return the algorithm that a name or an alias spells."""
    aliases = {alias: own.name for own in ALGORITHMS.values() for alias in own.aliases}
    return ALGORITHMS[known_name(text, ALGORITHMS, "algorithm", aliases)]


def collective_constants() -> dict[str, Constant]:
    """Return the shared constants and every algorithm's. A name keeps its first meaning."""
    constants = dict(shared_constants())
    for algorithm in ALGORITHMS.values():
        constants = {**algorithm.constants, **constants}
    return constants
