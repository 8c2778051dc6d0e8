"""A session: one design after another, solved with what earlier ones left."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial
from typing import Any

from designer.editing.patches import with_failed
from designer.fabric.arrays import digest
from designer.fabric.expand import expand
from designer.fabric.fabric import Fabric
from designer.model.design import Design
from designer.model.progress import report_progress
from designer.model.registry import Registry
from designer.rules.checking import find
from designer.solver.analysis import Analysis, input_key
from designer.solver.limits import check_meshes, expand_to_solve
from designer.solver.solution import Solution

ANALYSES = Registry("analyses", Analysis, "designer.solver.analyses", "designer.metrics")

# Told each analysis's name and result as soon as that is known.
ResultListener = Callable[[str, Any], None]


def with_failures(design: Design, ids: Iterable[str]) -> Design:
    """Return the design with these components, block instances, links, cables or lanes failed."""
    targets = (ids,) if isinstance(ids, str) else tuple(ids)
    return with_failed(expand(design), targets) if targets else design


class Session:
    """Solves one design after another, reusing every result that the change cannot affect."""

    def __init__(self) -> None:
        self._last: dict[str, tuple[bytes, Any]] = {}
        self.recomputed: list[str] = []
        """The analyses that the last solve could not reuse."""

    def solve(self, design: Design, listener: ResultListener | None = None) -> Solution:
        """Return results and findings. `listener` gets each result as soon as it is known."""
        return self.solve_fabric(expand_to_solve(design), listener)

    def solve_fabric(self, fabric: Fabric, listener: ResultListener | None = None) -> Solution:
        """Solve a design that is already expanded."""
        solution = self.analyse(fabric, listener)
        return replace(solution, findings=find(fabric, solution))

    def analyse(self, fabric: Fabric, listener: ResultListener | None = None) -> Solution:
        """Run every analysis, and no rule."""
        check_meshes(fabric.design)
        self.recomputed = []
        key_of_input = cache(partial(input_key, fabric))
        keys: dict[str, bytes] = {}
        results: dict[str, Any] = {}
        for name, analysis in ANALYSES.items():
            keys[name], results[name] = b"", None
            if analysis.applies(fabric):
                used_keys = (keys[used] for used in analysis.uses)
                keys[name] = digest(*map(key_of_input, analysis.inputs), *used_keys)
                if name not in self._last or self._last[name][0] != keys[name]:
                    report_progress(name.replace("_", " "))
                    result = analysis.compute(fabric, *(results[used] for used in analysis.uses))
                    self._last[name] = keys[name], result
                    self.recomputed.append(name)
                results[name] = self._last[name][1]
            if listener is not None:
                listener(name, results[name])
        return Solution.of(fabric.design.name, results)
