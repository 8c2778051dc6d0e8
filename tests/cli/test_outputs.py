import shlex
from pathlib import Path

import pytest

import designer
from designer.cli.main import run

PLAN = "Source,Target\nnode1,leaf1\nnode2,leaf1\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    designer.save(designer.load("dgx-h100"), "pod.json")
    designer.save(designer.load("dgx-h100"), "point-1.json")
    Path("prices.csv").write_text("Item,Price\nh100-sxm,24500\n")
    Path("job.csv").write_text('{"kind": "training", "preset": "llama-3-8b"}')
    Path("broken.json").write_text("{")
    Path("dumps").mkdir()
    Path("dumps/plan.csv").write_text(PLAN)
    Path("soft.csv").symlink_to("prices.csv")
    Path("hard.csv").hardlink_to("prices.csv")
    Path("pod.md").symlink_to("pod.json")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("cables pod.json -o pod.json", "is a design"),
        ("cables dgx-h100 -o pod.json", "is a design"),
        ("bom pod.json -o ./dumps/../pod.json", "is a design"),
        ("export pod.json --to dot -o pod.md", "is a design"),
        ("report pod.json -o pod.md", "is a design"),
        ("bom pod.json --prices prices.csv -o prices.csv", "one of the inputs"),
        ("bom pod.json --prices prices.csv -o absent/../prices.csv", "one of the inputs"),
        ("bom pod.json --prices soft.csv -o hard.csv", "one of the inputs"),
        ("prices pod.json prices.csv -o soft.csv", "one of the inputs"),
        ("import dumps -o dumps/plan.csv", "one of the inputs"),
        ("import dumps --set node=pod.json -o pod.json", "one of the inputs"),
        ("new cluster --set nodes=2 --set node=pod.json -o pod.json", "one of the inputs"),
        ("check dgx-h100 --baseline pod.json --junit new.xml --sarif pod.json", "is a design"),
        ("check broken.json --summary broken.json", "one of the inputs"),
        ("check broken.json --built dumps --junit dumps/plan.csv", "one of the inputs"),
        ("check pod.json --junit out --sarif dumps/../out", "two outputs"),
        ("check pod.json --junit soft.csv --sarif hard.csv", "two outputs"),
        ("sweep pod.json --workload job.csv -o job.csv", "one of the inputs"),
        ("sweep pod.json -o out.csv --designs out.csv", "two outputs"),
        (
            "sweep point-1.json --vary part:h100-sxm=h200-sxm --workers 1 -o new.csv --designs .",
            "one of the inputs",
        ),
    ],
)
def test_an_output_that_would_lose_a_file_is_refused_before_any_is_written(command, cause, capsys):
    before = contents()
    assert run(shlex.split(command)) == 2
    assert cause in capsys.readouterr().err
    assert contents() == before


@pytest.mark.parametrize(
    "command",
    [
        "prices pod.json prices.csv -o pod.json",
        "place pod.json --board . -o pod.json",
        "catalog update pod.json -o pod.json",
        "import dumps -o dumps/made.json",
        "bom pod.json -o prices.csv",
        "export pod.json --to infragraph -o out.json",
        "check pod.json --sarif out.json --junit /dev/null --summary /dev/null",
    ],
)
def test_a_design_is_rewritten_in_place_and_an_earlier_output_is_replaced(command):
    assert [run(shlex.split(command)) for _ in range(2)] == [0, 0]
