"""What a command's process puts off. Each case needs a process of its own."""

import json
import subprocess
import sys

import pytest

from designer.model.design import Design
from designer.model.errors import InputError
from designer.model.storage import design_from_data

SOLVE_AND_GO_ON = """
import contextlib, dataclasses, io, json, sys, types
from designer.__main__ import main

sys.argv[1:] = ["solve", "dgx-h100"]
with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.suppress(SystemExit):
    main()
loaded = [name for name, module in sys.modules.items() if type(module) is types.ModuleType]

import numpy as np
from scipy.sparse.csgraph import laplacian

@dataclasses.dataclass(frozen=True)
class Port:
    name: str
    lanes: int = 4

@dataclasses.dataclass(frozen=True)
class Cage(Port):
    width_mm: float = dataclasses.field(default=18.0, kw_only=True)

cage, refused = Cage("a", width_mm=22.0), False
try:
    cage.lanes = 8
except dataclasses.FrozenInstanceError:
    refused = True
print(json.dumps({
    "printed": printed.getvalue(),
    "loaded": loaded,
    "laplacians": [laplacian(np.array([[0, 2], [2, 0]])).tolist() for _ in range(2)],
    "polynomial": float(np.polynomial.Polynomial([1, 2])(3)),
    "records": [repr(cage), repr(dataclasses.replace(Port("a"), lanes=8)), refused],
    "distinct": len({cage, Cage("a", 4, width_mm=22.0), Port("a"), Port("a", 4), Port("b")}),
}))
"""
UNUSED = [
    *("PySide6", "networkx", "jinja2", "yaml", "multiprocessing", "rich.console", "unittest"),
    *("numpy.f2py", "numpy.testing", "scipy.linalg", "scipy.optimize", "scipy.special"),
    *(f"designer.{name}" for name in ("gui", "report", "studies", "formats", "drawing")),
    *("designer.editing.blocks", "designer.solver.placement.racks", "designer.solver.channels"),
    *("designer.model.workload", "designer.solver.workloads"),
    *("designer.topologies.cluster", "designer.topologies.rack"),
]


@pytest.fixture(scope="module")
def process():
    done = subprocess.run([sys.executable, "-c", SOLVE_AND_GO_ON], capture_output=True, check=True)
    return json.loads(done.stdout)


def test_solving_a_server_loads_nothing_heavy_that_it_does_not_use(process):
    assert "Bisection: 1,800 GB/s" in process["printed"]
    assert [name for name in UNUSED if name in process["loaded"]] == []


def test_what_was_put_off_works_when_it_is_used(process):
    assert process["laplacians"] == 2 * [[[2, -2], [-2, 2]]]
    assert process["polynomial"] == 7
    cage, port = "Cage(name='a', lanes=4, width_mm=22.0)", "Port(name='a', lanes=8)"
    assert process["records"] == [cage, port, True]
    assert process["distinct"] == 3


def test_workloads_are_checked_and_written_like_any_other_key():
    stated = {"workloads": {"job": {"kind": "collectives", "compute_s": 2.0}}}
    design = design_from_data(stated)
    assert design.model_dump(mode="json", exclude_unset=True) == stated
    assert Design.model_validate_json(design.model_dump_json()) == design
    with pytest.raises(InputError, match=r"workloads\.job\.compute_s: -1 is negative"):
        design_from_data({"workloads": {"job": {"kind": "collectives", "compute_s": -1}}})
    with pytest.raises(InputError, match='Use "compute_s"'):
        design_from_data({"workloads": {"job": {"kind": "collectives", "compute_z": 1}}})
