import io
import json
import pickle
import shutil
import subprocess
from collections import Counter
from dataclasses import asdict, replace
from xml.etree import ElementTree

import networkx
import numpy as np
import pytest
import yaml

import designer
from designer import to_networkx
from designer.fabric.expand import expand
from designer.fabric.ports import Ports
from designer.formats.exporting import WRITERS, export
from designer.formats.writers import graphml
from designer.model.design import Design
from designer.model.errors import InputError
from designer.model.progress import Cancelled, watching
from designer.model.storage import design_from_data
from designer.session import with_failures
from tests.formats import dumps
from tests.formats.dumps import imported

ODD = {
    "name": 'a "quoted" <name> \\',
    "parts": {"chip": {"kind": "gpu", "ports": {"wire": 4}}},
    "link_types": {"wire": {"tier": "scale-up", "bandwidth_GBps": 7}},
    "components": [{"id": 'g:"0"\\', "part": "chip"}, {"id": "=<g&1>", "part": "chip"}],
    "links": [{"between": ['g:"0"\\', "=<g&1>"], "type": "wire", "count": 3}],
}


@pytest.fixture(scope="module")
def cluster():
    return designer.load("cluster", node="dgx-h100", nodes=4)


def edges(design, keep=lambda facts: True):
    return Counter(
        (frozenset((a, b)), facts["type"], facts["bandwidth_GBps"])
        for a, b, facts in to_networkx(design).edges(data=True)
        if keep(facts)
    )


@pytest.mark.parametrize("target", ["graphml", "dot"])
def test_graph_formats_keep_the_graph_both_ways(target, cluster):
    failed = with_failures(designer.load("dgx-1-v100"), ["gpu[2]"])
    for design in (cluster, failed, design_from_data(ODD), imported(dumps.SLURM_BLOCKS)):
        back = imported(export(design, target).text)
        assert edges(back) == edges(design)
        assert dict(to_networkx(back).nodes(data=True)) == dict(
            to_networkx(design).nodes(data=True)
        )
        assert designer.solve(back).counts == designer.solve(design).counts


@pytest.mark.parametrize("target", ["graphml", "dot"])
def test_graph_formats_keep_the_ports_both_ways(target):
    def plugs(design):
        return {
            frozenset(
                [
                    (own["source_id"], own["source_port"]),
                    (*{a, b} - {own["source_id"]}, own["target_port"]),
                ]
            )
            for a, b, own in to_networkx(design).edges(data=True)
            if "source_port" in own
        }

    design = imported(dumps.DOT)
    assert plugs(design) and plugs(imported(export(design, target).text)) == plugs(design)


@pytest.mark.parametrize(
    "template", ["dgx-1-v100", "dgx-2", "dgx-a100", "dgx-h100", "dgx-b300", "mi300x", "gh200-quad"]
)
def test_nccl_keeps_the_host_both_ways(template):
    design = designer.load(template)
    text = export(design, "nccl").text
    before, after = designer.solve(design), designer.solve(imported(text))
    assert after.bisection.GBps == before.bisection.GBps
    for kind in ("gpu", "cpu", "nic"):
        assert getattr(after.counts, kind) == getattr(before.counts, kind)
    assert not any(bad in text for bad in ("<?", "\t", " />", "&", 'GT/s"'))


@pytest.mark.parametrize("template", ["dgx-b300", "gb300-nvl72"])
def test_nccl_gives_a_nic_behind_its_own_switch_its_full_rate(template):
    root = ElementTree.fromstring(export(designer.load(template), "nccl").text)
    switch = root.find("cpu/pci/pci/nic/../..")
    assert switch.get("link_speed") == "32.0 GT/s PCIe"
    assert {(pci.get("link_speed"), pci.get("link_width")) for pci in switch} == {
        ("64.0 GT/s PCIe", "16")
    }


def test_nccl_is_told_only_the_port_names_that_are_known():
    exported = export(designer.load("dgx-h100"), "nccl")
    assert not any(guess in exported.text for guess in ("<net", "mlx5", "gdr"))
    assert any("devices tag" in loss for loss in exported.losses)
    dump = dumps.nccl().replace("mlx5_", "ibp")
    exported = export(imported(dump), "nccl")
    ours, theirs = (ElementTree.fromstring(text).iter("net") for text in (exported.text, dump))
    named = {(net.get("name"), net.get("speed")) for net in ours}
    assert named and named == {(net.get("name"), net.get("speed")) for net in theirs}
    assert "gdr" not in exported.text


def test_nccl_keeps_bus_ids_and_narrow_links():
    design = imported(dumps.nccl(widths={1: 8}))
    assert edges(imported(export(design, "nccl").text)) == edges(design)
    assert 'busid="0000:12:00.0"' in export(design, "nccl").text


@pytest.mark.parametrize("text", [dumps.SLURM_TREE, dumps.SLURM_BLOCKS])
def test_slurm_keeps_the_graph_both_ways(text):
    once = export(imported(text), "slurm").text
    assert export(imported(once), "slurm").text == once
    assert ("BlockName" in once) == ("BlockName" in text)
    assert sorted(edges(imported(once)).values()) == sorted(edges(imported(text)).values())


def test_slurm_merges_rails():
    design = imported(dumps.ibnetdiscover(dumps.fat_tree(hosts=4, rails=2, leaves=4)))
    assert export(design, "slurm").text.splitlines()[1:] == [
        "SwitchName=leaf0 Nodes=n[01-02]",
        "SwitchName=leaf2 Nodes=n[03-04]",
        "SwitchName=spine0 Switches=leaf[0,2]",
    ]


def test_the_cable_schedule_keeps_the_network_both_ways(cluster):
    back = imported(export(cluster, "csv").text, node="dgx-h100")
    assert edges(back) == edges(cluster)


def test_astra_sim(cluster):
    data = yaml.safe_load(export(cluster, "astra-sim").text)
    assert (data["topology"], data["npus_count"]) == (["Switch", "Switch"], [8, 4])
    assert [value * 2**30 for value in data["bandwidth"]] == pytest.approx([450e9, 50e9], rel=1e-4)
    mesh = yaml.safe_load(export(designer.load("mi300x"), "astra-sim").text)
    assert (mesh["topology"], mesh["npus_count"]) == (["FullyConnected"], [8])


def test_simai_counts_are_exact(cluster):
    head, switches, *links = map(str.split, export(cluster, "simai").text.splitlines())
    nodes, per_server, nvswitches, others, link_count = map(int, head[:5])
    assert (nodes - nvswitches - others, per_server, nvswitches, head[5]) == (32, 8, 4, "H100")
    assert (len(switches), len(links)) == (nvswitches + others, link_count)
    assert sorted(link[2] for link in links if link[0] == "0") == ["3600Gbps", "400Gbps"]


@pytest.mark.parametrize("keys", [{"node": "dgx-b300", "nodes": 2}, {"nodes": 65}])
def test_simai_is_given_ecn_settings_for_every_switch_port(keys, cluster):
    exported = export(designer.load("cluster", **keys), "simai")
    head, _, *links = map(str.split, exported.text.splitlines())
    first_switch = int(head[0]) - int(head[3])
    rates = {int(link[2][:-4]) * 10**9 for link in links if int(link[1]) >= first_switch}
    assert 800 * 10**9 in rates
    for key in ("KMIN_MAP", "KMAX_MAP", "PMAX_MAP"):
        _, count, *entries = next(loss for loss in exported.losses if loss.startswith(key)).split()
        assert (int(count), set(map(int, entries[::2]))) == (len(entries) / 2, rates)
    assert not any("KMIN_MAP" in loss for loss in export(cluster, "simai").losses)


def test_infragraph_passes_its_own_validation(cluster):
    service = pytest.importorskip("infragraph.infragraph_service").InfraGraphService()
    service.set_graph(export(cluster, "infragraph").text)
    graph, ours = service.get_networkx_graph(), networkx.Graph(to_networkx(cluster))
    assert (len(graph), graph.number_of_edges()) == (len(ours), ours.number_of_edges())


def test_networkx_reads_the_graphml(cluster):
    graph = networkx.parse_graphml(export(cluster, "graphml").text)
    assert graph.number_of_edges() == designer.solve(cluster).counts.links


def test_graphml_is_what_networkx_would_write(cluster, monkeypatch):
    monkeypatch.setattr(graphml, "ROWS_AT_ONCE", 7)
    tagged = {"id": "x", "part": "chip", "tags": {'a"\n<': "<&>\x01", "blank": ""}}
    odd = design_from_data(ODD | {"components": [*ODD["components"], tagged]})
    for design in (cluster, imported(dumps.DOT), with_failures(odd, ['g:"0"\\'])):
        stream = io.BytesIO()
        networkx.write_graphml_xml(to_networkx(design), stream)
        assert export(design, "graphml").text == stream.getvalue().decode()


def test_a_graph_has_the_ids_and_ports_that_each_link_gives(cluster, monkeypatch):
    monkeypatch.setattr("designer.fabric.link_ids._SCANS_BEFORE_INDEXING", 0)
    twice = design_from_data(ODD | {"links": [*ODD["links"] * 2, ODD["links"][0] | {"id": "own"}]})
    for whole in (cluster, twice):
        design = with_failures(whole, expand(whole).cable_ids(0)[1:2])
        fabric, graph = expand(design), to_networkx(design)
        assert list(graph) == list(fabric.component_ids(np.arange(fabric.size)))
        facts = {key: own for *_, key, own in graph.edges(keys=True, data=True)}
        assert facts.keys() == {i for n in range(len(fabric.links.a)) for i in fabric.cable_ids(n)}
        assert sum(own.get("failed", False) for own in facts.values()) == 1
        ports = Ports(fabric)
        for use in (use for part in range(fabric.size) for use in ports.of(part)):
            own = facts[fabric.cable_id(use.link, use.cable)]
            if own["tier"] == "scale-out":
                assert own[("source_port", "target_port")[use.end]] == str(use.port)


@pytest.mark.parametrize("target", ["graphml", "dot"])
def test_a_long_export_that_is_stopped_leaves_the_old_file(target, cluster, tmp_path):
    def stop(stage, _):
        if stage == "links":
            raise Cancelled

    path = tmp_path / "graph"
    written = designer.export(cluster, target, output=path)
    with watching(stop), pytest.raises(Cancelled):
        designer.export(design_from_data(ODD), target, output=path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text(encoding="utf-8") == pickle.loads(pickle.dumps(written)).text
    assert f"{len(written.text.splitlines()):,} lines" in repr(written)


@pytest.mark.skipif(shutil.which("dot") is None, reason="Graphviz is not installed")
@pytest.mark.parametrize("design", [design_from_data(ODD), imported(dumps.DOT)], ids=["odd", "pod"])
def test_graphviz_reads_the_dot(design):
    text = export(design, "dot").text
    run = subprocess.run(
        ["dot", "-Tdot_json"], input=text, capture_output=True, text=True, check=True
    )
    assert run.stderr == ""
    assert len(json.loads(run.stdout)["edges"]) == designer.solve(design).counts.links


@pytest.mark.parametrize("target", WRITERS)
def test_odd_designs_export_or_say_why_not(target):
    lone = design_from_data({"components": [{"id": "g", "part": "h100-sxm"}]})
    apart = design_from_data({"components": [{"id": "g", "part": "h100-sxm", "count": 2}]})
    for design in (Design(), lone, apart, design_from_data(ODD), designer.load("frontier-node")):
        try:
            exported = export(design, target)
        except InputError as error:
            assert error.fix
        else:
            assert exported.text and exported.losses


def test_an_export_that_is_written_when_read_is_a_plain_record():
    lazy = designer.export("dgx-h100", "graphml")
    made = designer.ExportedFile(None, "graphml", lazy.not_expressed, lazy.text)
    assert asdict(made) == asdict(
        pickle.loads(pickle.dumps(designer.export("dgx-h100", "graphml")))
    )
    assert repr(made) == repr(lazy) and replace(lazy, text="a\n").text == "a\n"
