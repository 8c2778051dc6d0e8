"""What a command's process puts off."""

import json
import subprocess
import sys

import pytest

from designer.model.design import Design
from designer.model.errors import InputError
from designer.model.storage import design_from_data

SOLVE = """
import contextlib, dataclasses, inspect, io, json, sys
from designer.__main__ import main

sys.argv[1:] = ["solve", "dgx-h100"]
with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.suppress(SystemExit):
    main()

from designer.fabric.netlist import Origin

@dataclasses.dataclass(frozen=True)
class Port:
    lanes: int = 4

origin, refused = Origin("a", ("links", 0)), False
try:
    origin.scope = "b"
except dataclasses.FrozenInstanceError:
    refused = True
print(json.dumps({
    "printed": printed.getvalue(),
    "loaded": list(sys.modules),
    "ours": [repr(dataclasses.replace(origin, keys=())), refused],
    "distinct": len({origin, Origin("a", ("links", 0)), Origin("b", ())}),
    "theirs": str(inspect.signature(Port)),
}))
"""
UNUSED = [
    *("PySide6", "networkx", "jinja2", "yaml", "multiprocessing", "rich.console", "unittest"),
    *("numpy.f2py", "numpy.testing", "scipy"),
    *(f"designer.{name}" for name in ("gui", "report", "studies", "formats", "drawing")),
    *("designer.editing.blocks", "designer.solver.placement.racks", "designer.solver.channels"),
    *("designer.model.workload", "designer.solver.workloads"),
    *("designer.topologies.cluster", "designer.topologies.rack"),
]


@pytest.fixture(scope="module")
def process():
    done = subprocess.run([sys.executable, "-c", SOLVE], capture_output=True, check=True)
    return json.loads(done.stdout)


def test_our_records_work_when_compiled_late_and_a_plugin_s_are_left_alone(process):
    assert process["ours"] == ["Origin(scope='a', keys=())", True] and process["distinct"] == 2
    assert process["theirs"] == "(lanes: int = 4) -> None"


def test_solving_a_server_loads_nothing_heavy_that_it_does_not_use(process):
    assert "Bisection: 1,800 GB/s" in process["printed"]
    assert [name for name in UNUSED if name in process["loaded"]] == []


def test_workloads_are_checked_and_written_like_any_other_key():
    stated = {"workloads": {"job": {"kind": "collectives", "compute_s": 2.0}}}
    design = design_from_data(stated)
    assert design.model_dump(mode="json", exclude_unset=True) == stated
    assert Design.model_validate_json(design.model_dump_json()) == design
    with pytest.raises(InputError, match=r"workloads\.job\.compute_s: -1 is negative"):
        design_from_data({"workloads": {"job": {"kind": "collectives", "compute_s": -1}}})
    with pytest.raises(InputError, match='Use "compute_s"'):
        design_from_data({"workloads": {"job": {"kind": "collectives", "compute_z": 1}}})
