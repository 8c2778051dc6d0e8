import sys

import pytest
from rich.cells import cell_len

import designer


@pytest.mark.parametrize(
    ("line", "row"),
    [
        ("faults dgx-h100 --samples 1", ["gpu[0]--nvswitch[0]:nvlink4#0@lane", "0.694%"]),
        ("sweep dgx-h100 --vary site.inlet_air_c=20 --workload llama-3-8b", ["$", " s ", "passed"]),
        ("workload dgx-h100 llama-3-8b --set tp=2", ["Reduce-scatter", "MiB", "ring"]),
    ],
)
def test_a_row_stays_on_one_line_of_a_narrow_terminal(cli, monkeypatch, line, row):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("NO_COLOR", "1")
    lines = cli(*line.split()).out.splitlines()
    assert max(map(len, lines)) <= 80
    assert any(all(cell in text for cell in row) for text in lines)
    assert not any("…" in text for text in lines)


@pytest.mark.parametrize("columns", [50, 60, 80])
def test_no_table_is_wider_than_the_terminal(cli, monkeypatch, tmp_path, columns):
    name = "液冷加速卡" * 7
    designer.save(designer.edit("dgx-h100").set("parts.h100-sxm.name", name).design, tmp_path / "d")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", str(columns))
    monkeypatch.setenv("NO_COLOR", "1")
    lines = cli("bom", str(tmp_path / "d")).out.splitlines()
    assert max(map(cell_len, lines)) <= columns
    # The console would break a longer rule in two.
    assert "─\n─" not in "\n".join(lines)
    assert any(line.count("$350,000") == 2 for line in lines)


def test_a_pipe_gets_every_column(cli):
    out = cli("faults", "dgx-h100", "--samples", "1").out
    assert "switch, nvswitch3" in out
    assert "7 of 8" in out
    assert "wider terminal" not in out
