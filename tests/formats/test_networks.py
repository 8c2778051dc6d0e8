import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import designer
from designer.formats.host_matching import host_ranges
from designer.formats.readers.rates import rate_Gbps
from designer.model.hostlist import expand_hosts
from tests.formats import dumps
from tests.formats.dumps import assumed, errors, fat_tree, ibnetdiscover, imported, smi, solved

RAILS = fat_tree(hosts=4, rails=8, leaves=8, spines=2)


@pytest.mark.parametrize("inside", [{"texts": [smi()]}, {"node": "dgx-h100"}, {}])
def test_a_host_and_a_network_give_a_cluster_of_one_counted_block(inside):
    design = imported(ibnetdiscover(RAILS), *inside.pop("texts", []), **inside)
    solution = designer.solve(design)
    assert (design.components[0].count, design.components[0].hostnames) == (4, "n[01-04]")
    assert (solution.counts.gpu, solution.counts.hosts) == (32, 4)
    assert {tier: cut.GBps for tier, cut in solution.bisection.tiers.items()} == {
        "scale-up": 1800,
        "scale-out": 800,
    }
    assert not errors(solution)


def test_a_host_that_differs_gets_its_own_block():
    odd = smi(lambda a, b: 16 if a == 0 else 18)
    design = imported(
        ibnetdiscover(RAILS), ("n01.txt", smi()), ("topo_n03.txt", odd), ("n02", smi())
    )
    assert [c.hostnames for c in design.components if c.block] == ["n[01-02,04]", "n03"]


def test_slow_and_missing_cables_are_kept_as_they_are():
    cables = [(*RAILS[0][:4], "2xNDR"), *RAILS[2:]]
    design = imported(ibnetdiscover(cables))
    assert design.components[0].count == 4
    assert "1 cable slower" in assumed(design)
    assert designer.solve(design).bisection.GBps == 800 - 25 - 50


def test_a_lesser_fabric_is_storage_unless_the_user_says_otherwise():
    second = [(f"n{h:02} mlx5_9", 1, "ibsw9", h, "4xNDR") for h in range(1, 5)]
    text = ibnetdiscover(RAILS + second)
    assert [c.id for c in imported(text).components if c.role == "storage"] == ["ibsw9"]
    assert solved(text).bisection.GBps == 800
    assert solved(text, compute="ibsw*").bisection.GBps == 900


def test_a_login_host_is_pointed_out_and_can_be_set_apart():
    text = ibnetdiscover([*RAILS, ("login mlx5_0", 1, "leaf0", 30, "4xNDR")])
    assert "taken as GPU hosts: login" in assumed(imported(text, smi()))
    counts = solved(text, smi(), management="login").counts
    assert (counts.gpu, counts.nic) == (32, 33)


def test_separate_rails_are_all_compute():
    assert solved(ibnetdiscover(RAILS[:32])).bisection.GBps == 800


def test_dot_sets_management_apart():
    design = imported(dumps.DOT)
    assert {c.id: c.role for c in design.components if c.part} == {
        "leaf1": None,
        "oob": "management",
    }
    assert designer.solve(design).bisection.GBps == 25


@pytest.mark.parametrize(("settings", "GBps"), [({}, 150), ({"oversubscription": 3}, 50)])
def test_a_slurm_tree_is_cabled_to_match(settings, GBps):
    design = imported(dumps.SLURM_TREE, **settings)
    assert design.components[0].hostnames == "m[1-2],n[08-11]"
    assert designer.solve(design).bisection.GBps == GBps


def test_slurm_takes_its_rate_and_hosts_from_options():
    assert solved(dumps.SLURM_TREE, link_gbps=200, network="roce").bisection.GBps == 75
    assert solved(dumps.SLURM_TREE, node="dgx-h100").bisection.GBps == 1200
    assert solved(dumps.SLURM_TREE, smi()).bisection.GBps == 1200
    assert solved(dumps.SLURM_TREE, dumps.ROCM).bisection.GBps > 0
    racks = "BlockName=a Nodes=t[01-18]\nBlockName=b Nodes=t[19-36]"
    assert solved(racks, node="gb200-nvl72").counts.gpu == 144


@pytest.mark.parametrize(("settings", "domains"), [({}, 2), ({"slurm_blocks": "leaf"}, 4)])
def test_slurm_blocks(settings, domains):
    solution = solved(dumps.SLURM_BLOCKS, **settings)
    assert (solution.counts.hosts, solution.counts.domains) == (4, domains)
    assert not errors(solution)


def test_a_length_unit_and_a_rate_in_the_cable_type():
    [link] = imported("from,to,length,length unit,type\ngpu1,leaf1,10,ft,100G AOC").links
    assert (link.type, link.medium, link.length_m) == ("ethernet-100g", "aoc", 3.048)


def test_graphml_of_parts():
    assert solved(dumps.GRAPHML).bisection.GBps == 300


def _workbook(text):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    sheet = book.create_sheet("Cables")
    for line in ["Pod 1", "", *text.splitlines()]:
        sheet.append([int(cell) if cell.isdigit() else cell for cell in line.split(",")])
    book.save(stream)
    return stream.getvalue()


@pytest.mark.parametrize(
    "saved",
    [
        dumps.CABLING,
        _workbook(dumps.CABLING),
        "sep=;\nPlan;;\n\n" + dumps.CABLING.replace(",", ";").replace("2.5", "2,5"),
        dumps.CABLING.replace(",", "\t").encode("utf-16"),
        "side_a_device,side_a_name,side_b_device,side_b_name,rate,length,type\n"
        + dumps.CABLING.split("\n", 1)[1],
        "Host,Port,Switch,Port,Rate,Length,Media\n" + dumps.CABLING.split("\n", 1)[1],
    ],
    ids=["csv", "xlsx", "semicolons", "utf-16", "netbox", "no-sides"],
)
def test_cabling_plans(saved):
    design = imported(saved)
    assert [(k.type, k.medium, k.length_m, k.ports) for k in design.links] == [
        ("ib-ndr", "dac", 2.5, (None, 1)),
        ("ib-ndr", "aoc", 20, (None, 2)),
    ]
    assert "listed twice" in assumed(design)


@pytest.mark.parametrize(
    "text",
    ["400", "400G", "400000", "400 Gb/s", "400GbE", "50 GB/s", "0.4T", "2x200G", "400GBASE-DR4"],
)
def test_rates(text):
    assert rate_Gbps(text) == 400


@given(st.lists(st.from_regex(r"[ab][0-9]{0,3}(x[0-9]?)?", fullmatch=True), max_size=12))
def test_host_ranges_expand_to_the_same_names(names):
    assert expand_hosts(host_ranges(names)) == names
