"""A session: one design after another, solved with what earlier ones left."""

import pickle
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from functools import cache, partial
from typing import Any

from designer.editing.patches import with_failed
from designer.fabric.expand import expand
from designer.fabric.fabric import Fabric
from designer.installed import installed_plugins
from designer.metrics.metric import METRICS
from designer.model.cache import caching, current_cache
from designer.model.design import Design
from designer.model.progress import report_progress
from designer.model.registry import PluginError
from designer.rules.checking import find, plugin_issues
from designer.solver.analyses import ANALYSES
from designer.solver.analysis import Analysis, input_key
from designer.solver.failures.racks import failed_ids
from designer.solver.limits import check_meshes, expand_to_solve
from designer.solver.solution import Solution

# Told each analysis's name and result as soon as that is known.
ResultListener = Callable[[str, Any], None]


def with_failures(design: Design, ids: Iterable[str]) -> Design:
    """Return the design with these parts, blocks, links, cables, lanes, racks or feeds failed."""
    targets = (ids,) if isinstance(ids, str) else tuple(map(str, ids))
    if not targets:
        return design
    fabric = expand(design)
    return with_failed(fabric, failed_ids(fabric, targets))


class SolverSession:
    """Solves one design after another, reusing every result that the change cannot affect.

    `designer.Session` is this, giving the API's record in place of a bare Solution.
    """

    def __init__(self) -> None:
        # One that is made in the course of a study or a command shares the cache of that.
        self.cache = current_cache()
        self._last: dict[str, tuple[Hashable, Any]] = {}
        self._inputs: dict[str, tuple[Hashable, int]] = {}
        self.recomputed: list[str] = []
        """The analyses that the last solve could not reuse."""

    def solve(
        self, design: Design, fail: Iterable[str] = (), *, listener: ResultListener | None = None
    ) -> Solution:
        """Return results and findings. `listener` gets each result as soon as it is known."""
        with caching(self.cache):
            return self._solve(expand_to_solve(with_failures(design, fail)), listener)

    def solve_fabric(self, fabric: Fabric, listener: ResultListener | None = None) -> Solution:
        """Solve a design that is already expanded."""
        check_meshes(fabric.design)
        with caching(self.cache):
            return self._solve(fabric, listener)

    def _solve(self, fabric: Fabric, listener: ResultListener | None) -> Solution:
        results, errors = self._analyse(fabric, listener)
        solution = Solution.of(fabric.design.name, results)
        errors += [e for metric in METRICS.values() for e in metric.plugin_errors(solution)]
        findings, not_checked = find(fabric, solution, plugin_issues(installed_plugins(), errors))
        return replace(solution, findings=findings, not_checked=not_checked)

    def _analyse(
        self, fabric: Fabric, listener: ResultListener | None
    ) -> tuple[dict[str, Any], list[PluginError]]:
        """Return each analysis's result by name, and the errors of plugins' analyses."""
        self.recomputed = []
        version_of = cache(partial(self._version, fabric))
        keys: dict[str, Hashable] = {}
        results: dict[str, Any] = {}
        errors = []
        for name, analysis in ANALYSES.items():
            try:
                with ANALYSES.blaming(name):
                    keys[name], results[name] = None, None
                    if analysis.applies(fabric):
                        used_keys = (keys[used] for used in analysis.uses)
                        keys[name] = (*map(version_of, analysis.inputs), *used_keys)
                        results[name] = self._result(analysis, keys[name], fabric, results)
            except PluginError as error:
                errors.append(PluginError(*error.args))
            if listener is not None:
                listener(name, results[name])
        return results, errors

    def _version(self, fabric: Fabric, name: str) -> int:
        """Count the changes of an input. Only its last content, which is large, is kept."""
        key = input_key(fabric, name)
        last_key, version = self._inputs.get(name, (key, 0))
        self._inputs[name] = key, version + (key != last_key)
        return self._inputs[name][1]

    def _result(
        self, analysis: Analysis, key: Hashable, fabric: Fabric, results: dict[str, Any]
    ) -> Any:
        name = analysis.name
        if name not in self._last or self._last[name][0] != key:
            report_progress(name.replace("_", " "))
            result = analysis.compute(fabric, *(results[used] for used in analysis.uses))
            if ANALYSES.plugin_of(name):
                pickle.dumps(result)  # What cannot reach the window must fail in a command too.
            self._last[name] = key, result
            self.recomputed.append(name)
        return self._last[name][1]
