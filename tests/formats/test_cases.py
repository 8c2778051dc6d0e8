"""Files written after public reports, each with the result that its report calls for."""

from collections import Counter

import pytest

import designer
from designer.fabric.expand import expand


@pytest.fixture
def reports(shared):
    return shared / "cases" / "reports"


@pytest.fixture
def import_report(reports, cli, tmp_path):
    def run(name):
        assert cli("import", reports / name, "-o", tmp_path / "design.json").status == 0
        return designer.load(tmp_path / "design.json")

    return run


def test_iblinkinfo(import_report):
    design = import_report("iblinkinfo-edr.txt")
    counts = designer.solve(design).counts
    assert (counts.hosts, counts.nic, counts.switch) == (4, 4, 1)
    assert [link.type for link in design.links] == ["ib-edr"] * 4


def test_nvlink_status(reports, cli):
    outcome = cli("check", "dgx-1-v100", "--built", reports / "nvlink-status-v100.txt")
    said = " ".join(outcome.out.split())
    assert outcome.status == 1
    assert said.count("built-missing") == 1
    assert "gpu[3] reports 2 of its 6 NVLinks inactive: 3 and 5" in said
    assert "gpu[2] reports 2 of its 6 NVLinks inactive: 0 and 1" in said


def test_lspci_tree(import_report):
    design = import_report("lspci-tree-h200.txt")
    parts = Counter(own.part.removesuffix("-fitted") for own in design.components)
    assert (parts["h200-sxm"], parts["connectx-7"]) == (4, 4)
    ends = {link.between for link in design.links}
    assert {(f"{kind}{n}", f"pcie{n}") for kind in ("gpu", "nic") for n in range(4)} <= ends


def test_nccl_log(import_report):
    design = import_report("nccl-info-graph.log")
    fabric = expand(design)
    assert (len(fabric.gpus), designer.solve(design).counts.domains) == (4, 1)
    nics = fabric.components.part[fabric.is_kind("nic")]
    rates = [
        max(
            top.bandwidth_GBps
            for pool in fabric.pools[nic]
            for top in pool.types
            if top.tier == "scale-out"
        )
        for nic in nics
    ]
    assert rates == [400 / 8] * 4


def test_containerlab(import_report):
    design = import_report("lab.clab.yml")
    counts = designer.solve(design).counts
    assert (counts.hosts, counts.switch, len(design.links)) == (2, 3, 4)


def test_lstopo_text(reports, cli, tmp_path):
    outcome = cli("import", reports / "lstopo-text.txt", "-o", tmp_path / "design.json")
    assert outcome.status == 2
    assert "lstopo --of xml" in outcome.err
