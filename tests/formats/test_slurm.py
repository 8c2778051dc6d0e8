import re

import pytest
import yaml

import designer
from designer.fabric.expand import expand
from designer.formats.exporting import export
from designer.formats.importing import design_of
from designer.formats.options import ImportOptions
from designer.formats.sources import read_paths
from designer.model.errors import InputError
from designer.solver.counts import count
from tests.formats import dumps
from tests.formats.dumps import assumed, errors, fat_tree, ibnetdiscover, imported, smi, solved

RACKS = "BlockName=a Nodes=n[01-03]\nBlockName=b Nodes=n[04-06]\n"
TRAY = smi(gpus=4, nics=4)
NAMED_TRAY = "".join(f"GPU {n}: NVIDIA GB200 (UUID: GPU-{n})\n" for n in range(4)) + TRAY
TWO_TOPOLOGIES = dumps.SLURM_YAML + (
    "- topology: racks\n  block:\n    block_sizes: [2]\n    blocks:\n"
    "    - {block: a, nodes: 't[1-2]'}\n    - block: empty\n"
)


def from_folder(folder, files, *given):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    readings, unread = read_paths([folder / name for name in given], ImportOptions())
    return design_of(readings, ImportOptions(), unread)


@pytest.mark.parametrize(
    ("dump", "settings"),
    [
        (TRAY, {}),
        (NAMED_TRAY, {}),
        (NAMED_TRAY, {"slurm_blocks": "nvlink"}),
        (dumps.nccl(gpus=4), {"gpu": "gb200"}),
        (dumps.nccl(gpus=4), {"slurm_blocks": "nvlink"}),
    ],
)
@pytest.mark.parametrize("cables", [[], [ibnetdiscover(fat_tree(hosts=6, rails=4, leaves=4))]])
def test_a_trays_dump_keeps_the_rack_whole(dump, settings, cables):
    solution = solved(RACKS, dump, *cables, **settings)
    assert (solution.counts.gpu, solution.counts.hosts, solution.counts.domains) == (24, 6, 2)
    assert not errors(solution)


def test_a_rack_of_dumped_trays_has_the_bisection_of_the_real_one():
    rack = "BlockName=a Nodes=t[01-18]"
    assert solved(rack, NAMED_TRAY).bisection.tiers["scale-up"].GBps == 36 * 900
    worn = NAMED_TRAY.replace(TRAY, smi(lambda a, b: 16 if a == 0 else 18, gpus=4, nics=4))
    solution = solved(rack, NAMED_TRAY, ("t07.txt", worn))
    assert solution.counts.domains == 1
    assert solution.counts.links == solved(rack, NAMED_TRAY).counts.links - 2


def test_a_dump_of_two_trays_keeps_a_larger_rack_whole():
    tray = export(imported(NAMED_TRAY), "nccl").text
    cpus = tray[tray.index("<cpu ") : tray.rindex("</cpu>") + len("</cpu>")]
    both = "".join(
        re.sub(r'<cpu (host_hash="\w*")?', f'<cpu host_hash="0x{n}" ', cpus) for n in "12"
    )
    job = f'<system version="1">{both}</system>'
    assert solved(job).counts.hosts == 2
    counts = solved(RACKS, job).counts
    assert (counts.gpu, counts.domains) == (24, 2)


def test_hosts_that_are_no_trays_stay_apart_and_say_so():
    design = imported(RACKS, smi())
    assert designer.solve(design).counts.domains == 6
    assert "they share no NVLink" in assumed(design)
    assert solved(RACKS, NAMED_TRAY, slurm_blocks="leaf").counts.domains == 6
    assert "The node is one host" in assumed(imported(RACKS, node="dgx-h100"))
    assert "which trays share" in assumed(imported(dumps.SLURM_TREE, NAMED_TRAY))


@pytest.mark.parametrize("given", [["main.conf"], ["in/top.conf", "main.conf", "in/a.conf"], ["."]])
def test_includes_are_followed_once_from_where_they_stand(tmp_path, given):
    files = {
        "main.conf": "Include in/a.conf\nSwitchName=s0 Nodes=n[0-3]\ninclude /far/away/b.conf # x",
        "in/a.conf": "SwitchName=s1 Nodes=n[4-7]\nINCLUDE top.conf",
        "in/top.conf": "SwitchName=top Switches=s[0-2]",
        "b.conf": "SwitchName=s2 Nodes=n8",
    }
    design = from_folder(tmp_path, files, *given)
    counts = designer.solve(design).counts
    assert (counts.hosts, counts.switch) == (9, 4)
    assert design.description == "Imported from main.conf (Slurm topology.conf)."


@pytest.mark.parametrize(
    ("inner", "message"),
    [
        ("Include a.conf", r"b.conf: line 1: .*cycle: a.conf, b.conf, a.conf"),
        ("\nInclude c.conf", r'b.conf: line 2: the included file "c.conf" is not there'),
        ("SwitchName=s Nodez=n1", r'b.conf: line 1: "Nodez"'),
        ("SwitchName=s Switches=t\nSwitchName=u Nodes=n", r"b.conf: line 1: no SwitchName"),
    ],
)
def test_a_fault_in_an_included_file_is_told_there(tmp_path, inner, message):
    with pytest.raises(InputError, match=message):
        from_folder(tmp_path, {"a.conf": "Include b.conf", "b.conf": inner}, "a.conf")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Include b.conf\nSwitchName=s Nodes=n1", "line 1: pasted or piped"),
        ("SwitchName=s Nodes=n[1-800000]", "line 1: .*limit"),
        ("BlockName=s Nodes=r[1-900]n[1-900]", "line 1: .*limit"),
        ("SwitchName=s Nodes=" + "n" * 2000 + "[1-9]", "line 1: .*limit"),
        ("SwitchName=s Nodes=n" + "[1-9]" * 6000, "line 1: .*limit"),
        (dumps.SLURM_YAML.replace("08-10", "1-800000"), "line 10: .*limit"),
        (dumps.SLURM_YAML.replace("nodes: n11", "node: n11"), 'line 13: "node"'),
        (dumps.SLURM_YAML.replace("  tree", "\ttree"), "line 6: .*not valid YAML"),
        ("SwichName=a Nodes=n1\nSwitchName=b Nodes=n2", 'line 1: .*\nUse "SwitchName"'),
        ('SwitchName="a Nodes=n1"\nSwitchName=b Nodes=n2', "line 1: .*another key"),
        ("".join(f"BlockName=b{n} Nodes=r{n}n[1-{n}]\n" for n in range(120, 144)), "unlike racks"),
        ("- topology: a\n  flat: true", "names no hosts"),
    ],
    ids=range(12),
)
def test_errors_name_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        imported(text)


def test_a_list_that_needs_too_many_cables_is_refused():
    with pytest.raises(InputError, match="cables, past the limit"):
        imported("SwitchName=s Nodes=n[1-19000]", smi())


@pytest.mark.parametrize(
    "text",
    [
        "SwitchName=a Nodes=n[1-4]\nSwitchName=b\nSwitchName=top Switches=A,b",
        "BlockName=a Nodes=n[1-4]\nBlockName=b",
        "SwitchName=a Nodes=n[1-4],N1\nSwitchName=b Nodes=(null)",
    ],
)
def test_empty_switches_and_blocks_and_other_cases_add_no_hosts(text):
    design = imported(text)
    assert designer.solve(design).counts.hosts == 4
    assert "nothing below them, so with no cables: b." in assumed(design)


def test_yaml_reads_as_the_same_conf_does():
    ours, conf = imported(dumps.SLURM_YAML), imported(dumps.SLURM_TREE)
    assert export(ours, "slurm").text == export(conf, "slurm").text


def test_yaml_takes_the_default_topology_or_the_one_asked_for():
    assert "Not read: spare (flat), racks (block)" in assumed(imported(TWO_TOPOLOGIES))
    assert solved(TWO_TOPOLOGIES).counts.hosts == 6
    assert solved(TWO_TOPOLOGIES, slurm_topology="racks").counts.hosts == 2
    with pytest.raises(InputError, match='Use "racks"'):
        imported(TWO_TOPOLOGIES, slurm_topology="rack")


def test_yaml_keeps_racks_and_their_tree_both_ways():
    tree = "SwitchName=x Nodes=n[01-02]\nSwitchName=y Nodes=n[03-06]\nSwitchName=z Switches=x,y"
    text = export(imported(RACKS, tree), "slurm-yaml").text
    blocks, switches = yaml.safe_load(text)
    assert next(iter(blocks)) == "topology"  # Slurm wants it first.
    assert (blocks["cluster_default"], switches["cluster_default"]) == (True, False)
    assert blocks["block"]["block_sizes"] == [3, 6]
    assert switches["tree"]["switches"][-1] == {"switch": "z", "children": "x,y"}
    assert export(imported(text), "slurm-yaml").text == text


def test_a_short_block_does_not_set_the_block_sizes():
    tree = "SwitchName=a Nodes=n[1-32]\nSwitchName=b Nodes=n[33-64]\nSwitchName=c Nodes=n65"
    exported = export(imported(tree), "slurm-block")
    assert exported.text.endswith("BlockSizes=32,64\n")
    assert any("block3 (1)" in loss for loss in exported.losses)


def test_racks_with_any_number_of_trays_missing_are_each_one_domain():
    sizes = [*range(2, 37), 18, 17]
    design = imported("".join(f"BlockName=b{i} Nodes=r{i}n[1-{n}]\n" for i, n in enumerate(sizes)))
    counts = count(expand(design))
    assert (counts.gpu, counts.domains) == (4 * sum(sizes), len(sizes))


def test_an_included_file_is_not_written_over(tmp_path, cli):
    (tmp_path / "a.conf").write_text("Include b.conf")
    (tmp_path / "b.conf").write_text(RACKS)
    assert cli("import", str(tmp_path / "a.conf"), "-o", str(tmp_path / "b.conf")).status == 2
    assert (tmp_path / "b.conf").read_text() == RACKS


def test_a_folder_tells_a_recognised_file_from_a_foreign_one(tmp_path):
    files = {
        "d/a.conf": RACKS,
        "d/b.txt": "available: 1 nodes\nnode 0 cpus: 0",
        "d/c.txt": "Dear all",
    }
    said = assumed(from_folder(tmp_path, files, "d"))
    assert "b.txt (this is the output of numactl -H. " in said
    assert "c.txt (in no known format)" in said
