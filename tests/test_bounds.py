"""The declared versions, as far as can be checked offline; packaging/bounds.py does the rest."""

import runpy
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from designer.cli.main import COMMANDS

ROOT = Path(__file__).parents[1]


def by_name(lines):
    texts = filter(None, (line.partition("#")[0].strip() for line in lines))
    return {canonicalize_name(each.name): each.specifier for each in map(Requirement, texts)}


DECLARED = by_name(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
PINNED = by_name((ROOT / "constraints.txt").read_text().splitlines())


@pytest.mark.parametrize("name", DECLARED)
def test_each_dependency_has_a_lower_bound_and_a_pin_within_it(name):
    assert ">=" in {bound.operator for bound in DECLARED[name]}
    (pin,) = PINNED[name]
    assert pin.version in DECLARED[name]


@pytest.mark.parametrize(
    ("name", "version"),
    [
        ("pyside6-essentials", "6.12.0"),
        ("numpy", "2.0.0"),
        ("scipy", "1.14.1"),
        ("typst", "0.14.9"),
    ],
)
def test_releases_that_break_the_program_are_excluded(name, version):
    assert version not in DECLARED[name]


@pytest.mark.parametrize("version", ["6.8.0.2", "6.9.3"], ids=["Arm", "x86"])
def test_the_last_qt_for_an_old_glibc_is_allowed(version):
    assert version in DECLARED["pyside6-essentials"] & PINNED["pyside6-essentials"]
    assert "shiboken6" not in PINNED


def test_the_oldest_versions_are_tried_with_every_command():
    lines = runpy.run_path(str(ROOT / "packaging/bounds.py"))["COMMAND_LINES"]
    assert {line.split()[0] for line in lines} == set(COMMANDS)
