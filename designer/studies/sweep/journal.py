"""Remembers each solved point on disk, so that an interrupted sweep resumes."""

import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from platformdirs import user_cache_path

from designer.graph.arrays import digest
from designer.installed import installed_plugins
from designer.model.storage import design_to_text
from designer.studies.sweep.axes import Variant
from designer.studies.sweep.points import Study, SweepPoint
from designer.version import __version__


class Journal:
    """A line for each point, in a file named for all that the points depend on."""

    def __init__(self, study: Study) -> None:
        settings = repr((__version__, study.workload, study.collective, study.size_bytes))
        name = digest(design_to_text(study.design), settings, repr(installed_plugins())).hex()
        self._path = user_cache_path("fabric-designer") / "sweeps" / f"{name}.jsonl"
        parameters = study.design.template.parameters if study.design.template else {}
        self._parameters = list(parameters.values())
        self._points: dict[str, SweepPoint] = {}
        with suppress(OSError):
            for line in self._path.read_bytes().splitlines():
                # A kill can leave half of a line.
                with suppress(ValueError, TypeError):
                    key, fields = json.loads(line)
                    self._points[key] = SweepPoint(**fields)

    def get(self, variant: Variant) -> SweepPoint | None:
        return self._points.get(self._key(variant))

    def add(self, point: SweepPoint) -> None:
        key = self._key(point.variant)
        self._points[key] = point
        # Without a place to write, a sweep still runs; it just cannot resume.
        with suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a", encoding="utf-8") as stream:
                stream.write("\n" + json.dumps([key, asdict(point)]))

    def discard(self) -> None:
        self._points.clear()
        with suppress(OSError):
            self._path.unlink()

    def _key(self, variant: Variant) -> str:
        """A value may name a design file, and a point is stale once that changes."""
        stamps = []
        for value in (*self._parameters, *variant.values()):
            with suppress(OSError, ValueError):
                stamps.append(Path(str(value)).stat().st_mtime_ns)
        return json.dumps([variant, stamps])
