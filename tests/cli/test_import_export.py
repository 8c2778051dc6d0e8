import json

from tests.formats.dumps import nccl, smi


def test_import_then_solve_check_and_export(cli, tmp_path):
    source, design = tmp_path / "topo.txt", tmp_path / "host.json"
    source.write_text(smi())
    outcome = cli("import", source, "-o", design)
    assert outcome.status == 0 and "8 GPUs" in outcome.out and "--set gpu=" in outcome.out
    assert "gpu0" in json.loads(design.read_text())["layout"]["positions"]
    assert json.loads(cli("solve", design, "--json").out)["bisection"]["GBps"] == 1800
    assert cli("check", design, "--built", source).status == 0
    source.write_text(nccl(widths={0: 8}))
    assert cli("check", design, "--built", source).status == 1
    outcome = cli("export", design, "--to", "nccl", "-o", tmp_path / "out.xml")
    assert outcome.status == 0 and "Bus ids" in outcome.err


def test_bad_usage_writes_nothing(cli, tmp_path):
    source, output = tmp_path / "topo.txt", tmp_path / "out"
    source.write_text(smi())
    assert 'Use "gpu"' in cli("import", source, "--set", "gpuu=b200", "-o", output).err
    assert cli("import", source, "-o", source).status == 2
    assert 'Use "slurm"' in cli("export", "dgx-h100", "--to", "slrum", "-o", output).err
    assert not output.exists() and source.read_text() == smi()
