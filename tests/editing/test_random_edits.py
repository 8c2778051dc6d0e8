"""Whatever is done in whatever order, each gesture does what it says and no more."""

import random

import networkx as nx
import pytest

from designer.editing.block_inlining import dissolve
from designer.editing.blocks import make_block
from designer.editing.clipboard import duplicate
from designer.editing.components import add_part, rename, set_count
from designer.editing.deleting import delete
from designer.editing.level import EditScope
from designer.editing.links import connect, set_links
from designer.editing.patches import set_failed
from designer.fabric.expand import expand
from designer.fabric.ports import Ports
from designer.model.edits import apply_edit
from designer.model.errors import InputError
from designer.model.storage import design_from_text, design_to_text
from tests.designs import cables, fabric_of, servers


def hardware(fabric):
    """A hash of the graph that ignores names."""
    graph = nx.Graph()
    for component in range(fabric.size):
        graph.add_node(
            component,
            part=f"{fabric.component_spec(component).part} {fabric.components.failed[component]}",
        )
    for a, b, count, GBps in zip(
        fabric.links.a, fabric.links.b, fabric.links.count, fabric.links.capacity_GBps, strict=True
    ):
        graph.add_edge(
            a, b, size=graph.get_edge_data(a, b, {"size": 0})["size"] + count + 1000 * GBps
        )
    return nx.weisfeiler_lehman_graph_hash(graph, "size", "part")


def ports(fabric):
    table = Ports(fabric)
    return {
        (fabric.link_ids.bundle_id(fabric.links.row[use.link]), use.end, use.cable): use.port
        for component in range(fabric.size)
        for use in table.of(component)
    }


def boxes(level):
    members = level.viewed.members.values()
    names = (level.full(m.name(i)) for m in members for i in range(m.count or 1) if "/" not in m.id)
    return [name for name in names if len(level.fabric.find_components(name))]


def gesture(level, rng, step):
    fabric, names = level.fabric, boxes(level)
    some = rng.sample(names, rng.randint(1, min(3, len(names))))
    link_id = fabric.link_id(rng.randrange(len(fabric.links.a)))
    ends = [fabric.component_id(c) for c in rng.sample(range(fabric.size), 2)]
    return rng.choice(
        [
            ("renames", lambda: rename(level, some[0], f"name{step}")),
            ("renames", lambda: make_block(level, some, f"block{step}")),
            ("renames", lambda: dissolve(level, some)),
            ("removes", lambda: delete(level, some[:1])),
            ("removes", lambda: delete(level, [link_id])),
            ("adds", lambda: duplicate(level, some)),
            ("adds", lambda: add_part(level, "hub")),
            ("adds", lambda: connect(level, *ends)),
            ("changes", lambda: set_links(level, [link_id], count=rng.randint(1, 3))),
            ("changes", lambda: set_failed(level, [rng.choice([link_id, some[0]])])),
            ("counts", lambda: set_count(level, some[0], rng.randint(1, 3))),
        ]
    )


@pytest.mark.filterwarnings("ignore:The hashes produced")
@pytest.mark.parametrize("seed", range(12))
def test_random_gestures_keep_their_promises(seed):
    rng, fabric = random.Random(seed), fabric_of(servers())
    for step in range(14):
        instance = fabric.instance_id(rng.choice([0, rng.choice(fabric.components.instance)]))
        level = EditScope(fabric, instance, alone=bool(instance) and rng.random() < 0.3)
        if not boxes(level) or not len(fabric.links.a):
            continue
        effect, act = gesture(level, rng, step)
        try:
            change = act()
        except InputError:
            continue
        after = expand(apply_edit(fabric.design, getattr(change, "edit", change)))
        assert not [p for p in after.netlist.specs.problems if p.rule == "stale-patch"]
        if effect == "renames":
            assert hardware(after) == hardware(fabric)
        elif effect != "counts":
            old, new = ports(fabric), ports(after)
            assert all(new[key] == old[key] for key in old.keys() & new.keys())
            smaller, larger = (after, fabric) if effect == "removes" else (fabric, after)
            assert cables(smaller).keys() <= cables(larger).keys()
        fabric = after
    assert cables(expand(design_from_text(design_to_text(fabric.design)))) == cables(fabric)
