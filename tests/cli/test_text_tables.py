import sys

import pytest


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


def test_a_pipe_gets_every_column(cli):
    out = cli("faults", "dgx-h100", "--samples", "1").out
    assert "switch, nvswitch3" in out
    assert "7 of 8" in out
    assert "wider terminal" not in out
