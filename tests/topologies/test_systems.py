from itertools import combinations

import pytest

import designer
from designer.bundled import resource_root
from designer.model.storage import design_from_text, design_to_text
from designer.topologies.listings import listings
from designer.topologies.registry import build_template, template
from tests.topologies.checks import (
    SMALL,
    assert_sound,
    fabric_of,
    graph_of,
    headline_of,
    is_near,
    roles,
)

# GPUs, scale-up links, bisection in GB/s, compute NICs and hosts, from the vendors' documents.
PUBLISHED = {
    "dgx-1-p100": (8, 16, 80, 4, 1),
    "dgx-1-v100": (8, 24, 150, 4, 1),
    "dgx-2": (16, 144, 1200, 8, 1),
    "dgx-a100": (8, 96, 1200, 8, 1),
    "hgx-a100-4": (4, 24, 400, 4, 1),
    "dgx-h100": (8, 144, 1800, 8, 1),
    "dgx-h200": (8, 144, 1800, 8, 1),
    "hgx-h800": (8, 64, 800, 8, 1),
    "dgx-b200": (8, 144, 3600, 8, 1),
    "dgx-b300": (8, 144, 3600, 8, 1),
    "gb200-nvl72": (72, 1296, 32_400, 72, 18),
    "gb300-nvl72": (72, 1296, 32_400, 72, 18),
    "rubin-nvl72": (72, 2592, 54_000, 144, 18),
    "h100-nvl256": (256, 32 * 144 + 2304, 28_800, 256, 32),
    "gh200-quad": (4, 36, 600, 4, 1),
    "mi300x": (8, 28, 1024, 8, 1),
    "mi355x": (8, 28, 1228.8, 8, 1),
    "frontier-node": (8, 26, 300, 4, 1),
    "gaudi3": (8, 84, 1200, 0, 1),
    "hgx-h20": (8, 144, 1800, 8, 1),
    "mi325x": (8, 28, 1024, 8, 1),
    "rtx-pro-server": (8, 0, 200, 4, 1),
    "dgx-spark": (2, 0, 25, 2, 2),
    "helios": (72, 2592, 64_800, 144, 18),
    "gb200-nvl36x2": (72, 1296 + 648, 32_400, 72, 18),
    "cloudmatrix-384": (384, 2 * 5376, 75_264, 0, 48),
    "trn2-ultraserver": (64, 2 * 128 + 64, 2048, 64, 4),
}


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_system_has_its_published_counts(name):
    gpus, links, _, nics, hosts = PUBLISHED[name]
    fabric = fabric_of(name)
    assert len(fabric.gpus) == gpus
    assert graph_of(fabric, "scale-up").size("count") == links
    assert roles(fabric).count("nic") == nics
    assert fabric.tiers.hosts == hosts


@pytest.mark.parametrize("name", SMALL)
def test_a_template_is_sound_proved_and_free_of_warnings(name):
    design = build_template(name)
    assert design.template.name == name
    assert_sound(fabric_of(name))
    solution = designer.solve(design)
    assert [finding.message for finding in solution.findings if finding.severity != "info"] == []
    assert [own.reason for own in solution.not_checked] == []  # So it passes `check --strict`.
    assert solution.bisection.exact
    if name in PUBLISHED:
        assert solution.bisection.GBps == pytest.approx(PUBLISHED[name][2])
    if name in listings():
        # If not: python -m tests.benchmarks.systems --write NAME
        assert is_near(template(name).headline, headline_of(solution))


@pytest.mark.parametrize("name", SMALL)
def test_a_template_saves_and_opens_unchanged(name):
    text = design_to_text(build_template(name))
    assert design_to_text(design_from_text(text)) == text


def test_every_shipped_file_is_listed_and_follows_the_catalog():
    files = [*resource_root().glob("templates/*.json"), *resource_root().glob("recipes/*.json")]
    assert sorted(path.stem for path in files) == sorted(listings())
    assert all(template(name).headline for name in listings())
    assert not any(build_template(name).catalog.parts for name in SMALL)


def test_a_dgx_h100_loads_its_switches_unequally():
    graph = graph_of(fabric_of("dgx-h100"), "scale-up")
    assert [graph.degree(f"nvswitch[{i}]", "count") for i in range(4)] == [32, 40, 40, 32]


def test_a_dgx_1_has_its_double_links_in_the_right_places():
    graph = graph_of(fabric_of("dgx-1-v100"), "scale-up")
    double = {
        "".join(sorted(a[4] + b[4])) for a, b, count in graph.edges.data("count") if count == 2
    }
    assert double == {"03", "04", "12", "15", "23", "47", "56", "67"}


def test_the_cxl_pool_carries_no_gpu_traffic():
    fabric = fabric_of("cxl-pool")
    assert fabric.tiers.islands == 4
    assert fabric.read_part_spec("memory_GB")[fabric.is_kind("memory")].sum() == 2048


@pytest.mark.parametrize(
    "name",
    [name for name in PUBLISHED if not template(name).parameters]
    + ["helios", "cxl-pool", "pcie-server", "ring", "torus", "hypercube"],
)
def test_every_box_has_a_place_of_its_own(name):
    for scope, block in build_template(name).scopes():
        layout, boxes = block.layout, []
        for item in block.components:
            names = [f"{item.id}[{i}]" for i in range(item.count)] if item.count else [item.id]
            size = layout.sizes.get(item.id, (112, 56))
            boxes += [(box, *layout.positions[box], *size) for box in names]
        for (a, ax, ay, aw, ah), (b, bx, by, bw, bh) in combinations(boxes, 2):
            assert abs(ax - bx) > (aw + bw) / 2 or abs(ay - by) > (ah + bh) / 2, (scope, a, b)
