import pytest

import designer
from designer.formats.exporting import export
from designer.model.design import Waiver
from designer.studies.as_built import compare_as_built
from tests.formats.dumps import fat_tree, ibnetdiscover, imported, nccl, smi
from tests.formats.tool_outputs import LSPCI, iblinkinfo, nccl_graph, nvlink_status

CABLES = fat_tree(hosts=4, rails=8, leaves=8, spines=2)


@pytest.fixture(scope="module")
def design():
    return imported(ibnetdiscover(CABLES), nccl())


@pytest.fixture
def compare(tmp_path):
    def run(design, **files):
        for name, text in files.items():
            (tmp_path / f"{name}.txt").write_text(text)
        return compare_as_built(design, [tmp_path])

    return run


def differences(findings):
    return [(f.rule, f.message) for f in findings if f.severity != "info"]


def said(findings, rule):
    return "\n".join(f.message for f in findings if f.rule == rule)


def test_a_machine_built_as_designed_has_no_differences(design, compare):
    findings = compare(design, fabric=ibnetdiscover(CABLES), n01=nccl(), n02=smi())
    assert not differences(findings)
    assert "288 of 576 scale-up links" in said(findings, "built-not-checked")
    assert "scale-out" not in said(findings, "built-not-checked")


def test_a_missing_cable_and_its_cost(design, compare):
    findings = compare(design, fabric=ibnetdiscover(CABLES[:9] + CABLES[10:]))
    [(rule, message)] = differences(findings)
    assert rule == "built-missing" and "n02 mlx5_1" in message and "leaf1 port 2" in message
    assert "scale-out bisection 750 GB/s, from 800 GB/s" in said(findings, "built-cost")
    assert "all-reduce" in said(findings, "built-cost")


def test_slow_and_extra_cables(design, compare):
    cables = [(*CABLES[0][:4], "4xHDR"), *CABLES[1:], ("leaf0", 40, "leaf1", 40, "4xNDR")]
    findings = compare(design, fabric=ibnetdiscover(cables))
    assert [rule for rule, _ in differences(findings)] == ["built-slow", "built-extra"]
    assert "200 Gb/s (4xHDR), not 400" in said(findings, "built-slow")
    assert "bisection 775 GB/s" in said(findings, "built-cost")


@pytest.mark.parametrize("other", [1, 8], ids=["rails", "ports"])
def test_two_swapped_cables(design, compare, other):
    cables = list(CABLES)
    cables[0], cables[other] = CABLES[0][:2] + CABLES[other][2:], CABLES[other][:2] + CABLES[0][2:]
    findings = compare(design, fabric=ibnetdiscover(cables))
    assert [rule for rule, _ in differences(findings)] == ["built-swapped"] * 2


def test_host_dumps_show_lost_nvlinks_narrow_slots_and_lost_gpus(design, compare):
    degraded = smi(lambda a, b: 16 if 3 in (a, b) else 18)
    findings = compare(design, n01=degraded, n02=nccl(widths={6: 8}), n03=smi(gpus=7), n99=smi())
    assert "n01 gpu3 has 16 of its 18 links" in said(findings, "built-missing")
    assert "n03 shows 7 GPUs, not 8" in said(findings, "built-missing")
    assert "n02 gpu6 runs generation 5 x8" in said(findings, "built-slow")
    assert "n99.txt" in said(findings, "built-unmatched")
    assert "64 of 64 scale-out links" in said(findings, "built-not-checked")


def test_a_difference_can_be_waived(design, compare):
    dump = ibnetdiscover(CABLES[1:])
    waiver = Waiver(
        rule="built-missing", where=compare(design, ib=dump)[0].where, reason="On order"
    )
    assert not any(
        f.fails for f in compare(design.model_copy(update={"waivers": (waiver,)}), ib=dump)
    )


def test_switches_of_other_names_are_matched_by_their_cables(design, compare):
    dump = ibnetdiscover(CABLES[:-1]).replace("leaf", "edge").replace("spine", "top")
    findings = compare(design, fabric=dump.replace('"S-', '"S-f'))
    assert [rule for rule, _ in differences(findings)] == ["built-missing"]


@pytest.mark.parametrize("target", ["csv", "dot", "graphml"])
def test_a_generated_cluster_matches_its_own_exports(compare, target):
    cluster = designer.load("cluster", node="dgx-h100", nodes=4)
    assert not differences(compare(cluster, plan=export(cluster, target).text))


def test_a_template_is_compared_with_one_dump(compare):
    assert not differences(compare(designer.load("dgx-h100"), any_name=smi()))
    findings = compare(designer.load("dgx-h100"), any_name=nccl(nvlinks={0: 16}))
    assert "1,750 GB/s" in said(findings, "built-cost")


@pytest.mark.parametrize("by_line", [False, True])
def test_iblinkinfo_shows_missing_and_narrow_cables(design, compare, by_line):
    cables = [(*CABLES[0][:4], "2xNDR"), *CABLES[1:9], *CABLES[10:]]
    findings = compare(design, fabric=iblinkinfo(cables, by_line))
    assert sorted(rule for rule, _ in differences(findings)) == ["built-missing", "built-slow"]
    assert "200 Gb/s (2xNDR), not 400" in said(findings, "built-slow")


@pytest.mark.parametrize(
    "files",
    [{"a": "{}"}, {"a": smi() + "{}"}, {"a": smi(), "b": "{}"}],
    ids=["alone", "one", "two"],
)
def test_inactive_and_slow_nvlinks(compare, files):
    def compared(odd):
        status = nvlink_status(odd=odd)
        return compare(designer.load("dgx-h100"), **{n: t.format(status) for n, t in files.items()})

    assert not differences(compared({}))
    findings = compared({(3, 4): "<inactive>", (6, 0): "13.281 GB/s"})
    assert sorted(rule for rule, _ in differences(findings)) == ["built-missing", "built-slow"]
    assert "gpu[3] has 17 of its 18 links" in said(findings, "built-missing")
    assert "gpu[6] runs NVLink 0 at 13.28 GB/s" in said(findings, "built-slow")


def test_the_states_of_one_gpu_beside_a_matrix_do_not_make_the_others_missing(compare):
    status = nvlink_status(gpus=1, odd={(0, 4): "<inactive>"})
    [(_, message)] = differences(compare(designer.load("dgx-h100"), a=smi() + status))
    assert "gpu[0] has 17 of its 18 links" in message


def test_one_hosts_gpus_do_not_stand_in_for_anothers(compare):
    findings = compare(designer.load("dgx-h100"), n1=nvlink_status(), n2=nvlink_status(gpus=7))
    assert "shows 7 GPUs, not 8" in said(findings, "built-missing")


def test_nvlinks_to_a_cpu_are_not_extra(compare):
    design = imported(LSPCI.replace("0000:97", "0000:37"), gpu="v100-sxm2", cpu="power9")
    status = nvlink_status("Tesla V100-SXM2-32GB", gpus=2, links=6, rate=25.781)
    assert any(link.type == "nvlink2-cpu" for link in design.links)
    assert not differences(compare(design, a=status))


@pytest.mark.parametrize("text", [LSPCI, nccl_graph()], ids=["lspci", "log"])
def test_a_tree_or_a_log_shows_missing_devices(compare, text):
    assert not differences(compare(imported(text), dump=text))
    assert "shows 2 GPUs, not 8" in said(
        compare(designer.load("dgx-h100"), dump=text), "built-missing"
    )
