import pytest

import designer
from designer.formats.exporting import export
from designer.model.errors import InputError
from designer.studies.as_built import compare_as_built
from tests.formats import dumps
from tests.formats.dumps import assumed, ibnetdiscover, imported, smi, solved

HEAD = "from,from port,to,to port"
PLAIN = f"{HEAD}\ngpu1,ib0,leaf1,1\ngpu1,ib1,leaf1,2\ngpu2,ib0,leaf1,3\ngpu2,ib1,leaf1,4\n"


def as_table(cables, role=lambda cable: ""):
    rows = (f"{c[0].replace(' ', ',')},{c[2]},{c[3]},NDR,{role(c)}" for c in cables if " " in c[0])
    ups = (f"{c[0]},{c[1]},{c[2]},{c[3]},NDR," for c in cables if " " not in c[0])
    return "\n".join([f"{HEAD},speed,role", *rows, *ups])


def as_dot(cables):
    rows = (line.split(",") for line in as_table(cables).splitlines()[1:])
    return "graph {\n" + "".join(f'"{r[0]}":"{r[1]}" -- "{r[2]}":"{r[3]}"\n' for r in rows) + "}"


def with_roles(cables):
    return as_table(cables, lambda cable: "storage" if cable[2] == "sw9" else "compute")


def shared_storage(adapters, uplinks):
    cables = [
        (f"n{host} mlx5_{n}", 1, f"leaf{host // 2}", 1 + host % 2 * 4 + n, "4xNDR")
        for host in range(4)
        for n in range(adapters)
    ]
    cables += [(f"n{host} mlx5_9", 1, "sw9", host + 1, "4xNDR") for host in range(4)]
    return cables + [(a, 20 + n, b, 30 + n, "4xNDR") for n, (a, b) in enumerate(uplinks)]


SPINE = [("leaf0", "spine"), ("leaf1", "spine")]


@pytest.mark.parametrize("written", [ibnetdiscover, as_table, as_dot, with_roles])
@pytest.mark.parametrize("adapters", [1, 2])
@pytest.mark.parametrize(
    "uplinks", [SPINE, [*SPINE, ("sw9", "spine")], [*SPINE, ("sw9", "leaf0"), ("sw9", "leaf1")]]
)
def test_a_shared_storage_switch_adds_no_gpus_and_merges_no_leaves(written, adapters, uplinks):
    text = written(shared_storage(adapters, uplinks))
    assert solved(text).counts.gpu == 4 * adapters
    for settings in ({}, {"compute": "*"}, {"storage": "sw9"}, {"storage": "mlx5_9"}):
        lines = export(imported(text, **settings), "slurm").text.splitlines()
        assert [line for line in lines if "Nodes=" in line] == [
            "SwitchName=leaf0 Nodes=n[0-1]",
            "SwitchName=leaf1 Nodes=n[2-3]",
        ]


def test_two_swapped_cables_make_no_storage_network():
    cables = dumps.fat_tree(hosts=8, rails=2, leaves=4)
    first, last = (
        next(n for n, c in enumerate(cables) if c[0].startswith(h)) for h in ("n01", "n08")
    )
    cables[first], cables[last] = (
        (*cables[first][:2], *cables[last][2:]),
        (*cables[last][:2], *cables[first][2:]),
    )
    assert "storage" not in assumed(imported(ibnetdiscover(cables)))


@pytest.mark.parametrize(
    "text",
    [
        "side_a_device,side_a_type,side_a_name,side_b_device,side_b_type,side_b_name,length\n"
        "gpu1,dcim.interface,ib0,x,dcim.frontport,1,1\ngpu2,dcim.interface,ib0,x,dcim.frontport,2,2\n"
        "x,dcim.rearport,1,y,dcim.rearport,1,20\nx,dcim.rearport,2,y,dcim.rearport,2,20\n"
        "y,dcim.frontport,1,leaf1,dcim.interface,1,3\nleaf1,dcim.interface,2,y,dcim.frontport,2,4\n"
        "gpu1,dcim.powerport,1,strip,dcim.poweroutlet,1,\n"
        "leaf1,dcim.consoleport,c,ts,dcim.consoleserverport,1,",
        f"{HEAD},length\ngpu1,ib0,x,Front 1,1\ngpu2,ib0,x,Front 2,2\nx,Rear,y,Rear,20\n"
        "y,Front 01,leaf1,1,3\ny,Front 02,leaf1,2,4\ngpu1,PSU1,strip,1,",
        f"{HEAD},length\ngpu1,ib0,PP-1,1,1\ngpu2,ib0,PP-1,2,2\npp-1,1,odf2,7,5\npp-1,2,odf2,8,5\n"
        "odf2,7,patch3,1,15\nodf2,8,patch3,2,15\npatch3,1,leaf1,1,3\npatch3,2,leaf1,2,4",
        'graph { x [role="patch panel"]; gpu1:ib0 -- x:F1 [length=4]; gpu2:ib0 -- x:F2 [length=6];'
        " x:R1 -- leaf1:1 [length=20]; x:R2 -- leaf1:2 [length=20]; gpu1 -- strip [type=power] }",
    ],
    ids=["types", "cassettes", "names", "dot"],
)
def test_cables_pass_through_panels_and_their_lengths_add_up(text):
    design = imported(text)
    assert [c.id for c in design.components if c.part] == ["leaf1"]
    assert sorted(
        (link.ports, link.length_m) for link in design.links if link.ports[0] is None
    ) == [
        ((None, 1), 24),
        ((None, 2), 26),
    ]
    assert designer.solve(design).counts.hosts == 2


def test_a_row_of_data_is_not_taken_for_the_header():
    with pytest.raises(InputError, match="no known format"):
        imported("gpu1,1,leaf1,2\ngpu2,1,leaf1,3\ngpu3,1,leaf1,4")


def test_a_cable_that_ends_in_a_panel_is_reported():
    design = imported(f"{PLAIN}leaf1,9,patch1,1")
    assert len(design.links) == 4
    assert "left out: line 6" in assumed(design)


@pytest.mark.parametrize("heading", ["Protocol", "Network", "Link type", "Fabric"])
def test_a_column_gives_the_protocol(heading):
    design = imported(
        f"{HEAD},{heading}\nn1,p1,leaf1,1,IB\nn2,p1,leaf1,2,InfiniBand\nn1,a,nv,1,NVLink"
    )
    assert [link.type for link in design.links] == ["ib-ndr", "ib-ndr"]
    assert designer.solve(design).counts.nic == 2


def test_what_is_not_understood_is_named():
    text = f"{HEAD},protocol,to type,status\ngpu1,ib0,leaf1,1,myrinet,PowerSwitch Z,planned"
    design = imported(text + "\ngpu2,ib0,leaf1,2,,blue,")
    assert len(design.links) == 2
    for words in ("protocol, not read: myrinet", "to type, not read: blue", "not read: status"):
        assert words in assumed(design)
    assert "not read: vlan" in assumed(imported("graph { gpu1 -- leaf1 [vlan=3, color=red] }"))


@pytest.mark.parametrize(
    "saved",
    [
        PLAIN.replace(",1\n", ",1.0\n").replace(",2\n", ",02\n"),
        PLAIN.replace("gpu1,ib1,leaf1", "GPU1,ib1,Leaf1").replace("gpu2,ib1", "gpu2,IB1"),
        PLAIN + "LEAF1,1.0,gpu1,ib0\n",
        'graph { gpu1:ib0 -- leaf1:"1.0"; Gpu1:ib1 -- Leaf1:2; gpu2:ib0 -- leaf1:3;'
        " gpu2:ib1 -- LEAF1:4 }",
    ],
)
def test_letter_case_and_decimal_ports_change_nothing(saved, tmp_path):
    clean, design = imported(PLAIN), imported(saved)
    assert (design.components, design.links) == (clean.components, clean.links)
    (tmp_path / "built").write_text(saved)
    assert {own.severity for own in compare_as_built(clean, [tmp_path / "built"])} == {"info"}


def test_ibnetdiscover_takes_a_host_in_either_case():
    cables = [("n1 mlx5_0", 1, "leaf", 1, "4xNDR"), ("N1 mlx5_1", 1, "leaf", 2, "4xNDR")]
    assert solved(ibnetdiscover(cables)).counts.hosts == 1


@pytest.mark.parametrize(
    ("text", "key", "value", "words"),
    [
        (smi(), "oversubscription", 2, "has no effect"),
        (smi(), "slurm_blocks", "nvlink", "has no effect"),
        (smi(), "node", "dgx-b200", "has no effect"),
        (smi(), "gpu_switches", 6, None),
        (dumps.CABLING, "link_gbps", 100, "has no effect"),
        (dumps.CABLING, "rate_unit", "mbps", "has no effect"),
        (dumps.CABLING, "storage", "nothing*", "has no effect"),
        ("from,to,speed\ngpu1,leaf1,1000", "rate_unit", "gbps", None),
        (PLAIN, "link_gbps", 100, None),
        (PLAIN, "network", "roce", "changes nothing"),
    ],
    ids=range(10),
)
def test_an_option_with_no_effect_says_so(text, key, value, words):
    said = [own.text for own in imported(text, **{key: value}).assumptions if f"{key}=" in own.text]
    assert [own.partition(":")[0] for own in said] == ([f"{key}={value} {words}"] if words else [])
