import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.conftest import Outcome

ACME = {
    "rules": "acme_fabric.rules",
    "templates": "acme_fabric.templates",
    "catalog": "acme_fabric.catalog",
    "readers": "acme_fabric.formats",
    "writers": "acme_fabric.formats:GPUS",
    "analyses": "acme_fabric.analyses",
    "metrics": "acme_fabric.metrics",
}


@dataclass
class Site:
    """A folder of installed packages, and commands that have it on their path."""

    folder: Path

    def install(self, package, entries):
        """Write a package's metadata as pip does; `entries` are (group, name, object)."""
        metadata = self.folder / f"{package}-1.0.dist-info"
        metadata.mkdir()
        (metadata / "METADATA").write_text(
            f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n"
        )
        lines = (f"[fabric_designer.{group}]\n{name} = {to}\n" for group, name, to in entries)
        (metadata / "entry_points.txt").write_text("".join(lines))

    def add(self, group, name, source):
        """Install a package of one module."""
        (self.folder / f"{name}.py").write_text(f"from designer.plugins import *\n{source}")
        self.install(name, [(group, name, name)])

    def python(self, *arguments):
        path = os.pathsep.join(filter(None, [str(self.folder), os.environ.get("PYTHONPATH")]))
        done = subprocess.run(
            [sys.executable, *map(str, arguments)],
            env=os.environ | {"PYTHONPATH": path},
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        assert "Traceback" not in done.stderr, done.stderr
        return Outcome(done.returncode, done.stdout, done.stderr)

    def run(self, *arguments):
        return self.python("-m", "designer", *arguments)

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json").out)


@pytest.fixture
def site(tmp_path):
    """A site that has the Acme package installed."""
    site = Site(tmp_path / "site")
    shutil.copytree(Path(__file__).parent / "acme_fabric", site.folder / "acme_fabric")
    site.install("acme_fabric", [(group, "acme", to) for group, to in ACME.items()])
    return site
