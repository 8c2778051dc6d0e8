import pytest

import designer
from designer.fabric.expand import expand
from designer.model.errors import InputError
from tests.formats import dumps
from tests.formats.dumps import CUBE_MESH, assumed, errors, imported, nccl, smi, solved


@pytest.mark.parametrize(
    ("links", "gpus", "part", "GBps", "is_switched"),
    [
        (lambda a, b: CUBE_MESH.get((a, b)), 8, "v100-sxm2", 150, False),
        (lambda a, b: 18, 8, "h100-sxm", 1800, True),
        (lambda a, b: 12, 8, "a100-sxm", 1200, True),
        (lambda a, b: 8, 8, "h800-sxm", 800, True),
        (lambda a, b: 6, 16, "v100-sxm3", 1200, True),
        (lambda a, b: 4, 4, "a100-sxm", 400, False),
        (lambda a, b: 6, 4, "h100-sxm", 600, False),
        (lambda a, b: 12 * (a // 2 == b // 2), 4, "a100-pcie", 300, False),
    ],
)
def test_link_counts_give_the_gpu_and_the_shape(links, gpus, part, GBps, is_switched):
    design = imported(smi(links, gpus, nics=gpus // 2))
    solution = designer.solve(design)
    assert design.components[0].part == part
    assert solution.bisection.tiers["scale-up"].GBps == GBps
    assert any(c.id.startswith("nvswitch") for c in design.components) == is_switched
    assert not errors(solution)


def test_an_option_settles_its_assumption():
    assert "gpu" in [own.option for own in imported(smi()).assumptions]
    design = imported(smi(), gpu="B200", gpu_switches=2)
    assert not {"gpu", "gpu_switches"} & {own.option for own in design.assumptions}
    assert designer.solve(design).bisection.GBps == 3600
    with pytest.raises(InputError, match='Use "h200-sxm"'):
        imported(smi(), gpu="h200-sx")
    with pytest.raises(InputError, match="links between GPUs"):
        imported(smi(), gpu="l40s")


@pytest.mark.parametrize(
    "text", [smi(lambda a, b: 16 if 3 in (a, b) else 18), nccl(nvlinks={3: 16})]
)
def test_a_gpu_with_links_down_shows(text):
    design = imported(text)
    assert "gpu3 has 16 of the 18 links" in assumed(design)
    assert designer.solve(design).bisection.GBps == 1750


def test_a_link_trained_down_shows():
    design = imported(nccl(widths={5: 8}))
    narrow = [link for link in design.links if link.lanes]
    assert [(link.between[0], link.lanes) for link in narrow] == [("gpu5", 8)]
    assert "gpu5 runs PCIe 5 x8" in assumed(design)


def test_a_stated_rate_beats_a_guessed_part():
    fabric = expand(imported(nccl(), cpu="xeon-e5-2698v4"))
    is_pcie = [fabric.link_type_ids[t].startswith("pcie") for t in fabric.links.type]
    assert set(fabric.links.bandwidth_GBps[is_pcie]) == {63}


def test_one_dump_can_span_the_hosts_of_an_nvlink_domain():
    first = nccl(gpus=2).replace("<cpu ", '<cpu host_hash="0x1" ')
    second = first.replace("0x1", "0x2", 1).replace('hash="0x1"', 'hash="0x2"')
    counts = solved(first.replace("</system>", second.split("\n", 1)[1])).counts
    assert (counts.gpu, counts.hosts, counts.domains) == (4, 2, 1)


def test_hwloc_gives_links_by_their_rate_and_the_host_name():
    design = imported(dumps.HWLOC)
    assert design.hostname == "box7.example.org"
    assert designer.solve(design).bisection.GBps == 100


def test_an_xgmi_route_is_not_a_cable():
    pairs = {k.between for k in imported(dumps.ROCM).links if k.type.startswith("xgmi-mi")}
    assert pairs == {("gpu0", "gpu1"), ("gpu0", "gpu3"), ("gpu1", "gpu2"), ("gpu2", "gpu3")}


def test_output_gathered_by_pdsh_gives_one_counted_block():
    lines = smi().strip("\n").split("\n")
    design = imported("\n".join(f"{host}: {line}" for line in lines for host in ("n2", "n1")))
    node = design.components[0]
    assert (node.count, sorted(design.blocks)) == (2, ["node"])
    assert designer.solve(design).bisection.GBps == 400
