"""Rules that judge classes and example pieces, against plain checks of every row."""

import random
from collections import Counter, defaultdict
from statistics import mean, median_low

import networkx as nx
import numpy as np
import pytest

from designer.fabric.expand import expand
from designer.fabric.netlist import NONE
from designer.fabric.physical.builds import REACH_TOLERANCE
from designer.fabric.ports import lanes_used
from designer.fabric.tables import Ids
from designer.fabric.tiers import HOST, SCALE_OUT, SCALE_UP
from designer.model.cache import caching
from designer.model.edits import Edit, Extend, Put, apply_edit
from designer.model.storage import design_from_data
from designer.model.wiring import Patch
from designer.rules import checking
from designer.rules.places import rows_of
from designer.rules.registry import RULES, Issue, alike, alike_by_class
from designer.session import SolverSession
from tests.designs import data_of, link, servers
from tests.random_edits import random_walk

MEMBERS = {"gpu": ("chip", 3), "sw": ("hub", 2), "cpu": ("host", 1), "nic": ("card", 2)}
JOINS = [
    *[("gpu", "sw", "fast")] * 6,
    *[("gpu", "cpu", "bus")] * 2,
    *[("nic", "cpu", "bus")] * 2,
    ("gpu", "nic", "bus"),
    ("gpu", "gpu", "fast"),
    ("nic", "nic", "net"),
    ("sw", "cpu", "fast"),
]


def scribbled(seed):
    """Copies of two servers wired at random, on leaves, and in some a patch panel."""
    rng = random.Random(seed)

    def cable(a, b, type):
        own = {"count": rng.choice([1, 1, 2, 4]), "medium": rng.choice(["wire", "wire", None])}
        return link(a, b, type, length_m=rng.choice([None, 1, 5]), **own)

    def one(name):
        return f"{name}[{rng.randrange(MEMBERS[name][1])}]"

    def server():
        parts = [{"id": name, "part": part, "count": n} for name, (part, n) in MEMBERS.items()]
        links = [cable(one(a), one(b), type) for a, b, type in rng.choices(JOINS, k=14)]
        return {"components": parts, "links": links, "enclosure": {"kind": "chassis"}}

    nics = [f"{kind}[{n}]/nic[{m}]" for kind in "ab" for n in range(3) for m in range(2)]
    links = [cable(nic, f"leaf[{rng.randrange(3)}]", "net") for nic in rng.choices(nics, k=14)]
    components = [{"id": kind, "block": kind, "count": 3} for kind in "ab"]
    components.append({"id": "leaf", "part": "leaf", "count": 4})
    if seed % 3 == 0:
        components.append({"id": "panel", "part": "panel"})
        links += [link(nics[0], "panel", "net"), link("panel", "leaf[3]", "net")]
    panel = {"kind": "other", "ports": {"net": 2}, "circuits": [[1, 2]]}
    blocks = {kind: server() for kind in "ab"}
    return data_of(parts={"panel": panel}, blocks=blocks, components=components, links=links)


@pytest.fixture(scope="module")
def fabrics():
    walks = (random_walk(design_from_data(scribbled(seed)), seed, 3) for seed in range(6))
    return [expand(design) for walk in walks for design in walk]


def edges(table, tier):
    columns = table.a, table.b, table.count, table.bandwidth_GBps, table.carries, table.failed
    return list(zip(*(column[table.tier == tier].tolist() for column in columns), strict=True))


def of_kind(fabric, kind):
    return set(np.flatnonzero(fabric.is_kind(kind)).tolist())


def exceeding_ports(fabric):
    for component, used in enumerate(lanes_used(fabric).tolist()):
        spare = Counter()
        for pool, lanes in zip(fabric.pools[fabric.components.part[component]], used, strict=False):
            spare[pool.types[0].family] += pool.lanes - lanes
        yield from (component for lanes in spare.values() if lanes < 0)


def unlinked(fabric):
    parts = of_kind(fabric, "switch") | of_kind(fabric, "cpu") | of_kind(fabric, "nic")
    return parts - {*fabric.links.a.tolist(), *fabric.links.b.tolist()}


def without_host(fabric):
    graph = nx.Graph((a, b) for a, b, *_, failed in edges(fabric.graph, HOST) if not failed)
    cpus = of_kind(fabric, "cpu")
    hosted = {part for own in nx.connected_components(graph) if own & cpus for part in own}
    return set(fabric.gpus.tolist()) - hosted


def starved(fabric):
    gpus, direct, host, network = of_kind(fabric, "gpu"), Counter(), Counter(), Counter()
    for tier, total in ((HOST, host), (SCALE_OUT, network)):
        for a, b, count, GBps, *_ in edges(fabric.graph, tier):
            for end in (a, b):
                total[end] += count * GBps
                direct[end] += count * GBps * (tier == HOST and bool({a, b} & gpus))
    nics = of_kind(fabric, "nic")
    return [nic for nic in nics if 0 < (direct[nic] or host[nic]) < (network[nic] or 10)]


def uneven(fabric):
    gpus, switches, counts = of_kind(fabric, "gpu"), of_kind(fabric, "switch"), defaultdict(Counter)
    for a, b, count, *_ in edges(fabric.graph, SCALE_UP):
        for gpu, switch in ((a, b), (b, a)):
            if gpu in gpus and switch in switches:
                counts[gpu][switch] += count
    for board in nx.connected_components(nx.Graph({g: list(own) for g, own in counts.items()})):
        usual = max(len(counts[gpu]) for gpu in board & gpus)
        for gpu in board & gpus:
            own = [*counts[gpu].values(), *[0] * (usual - len(counts[gpu]))]
            if max(own) - min(own) > 1:
                yield gpu


def weak(fabric):
    tiers, gpus = fabric.tiers, fabric.gpus.tolist()
    for tier, unit, among in (
        (SCALE_UP, {gpu: gpu for gpu in gpus}, tiers.island),
        (HOST, {gpu: tiers.domain[gpu] for gpu in gpus}, tiers.island),
        (SCALE_OUT, dict(enumerate(tiers.island)), np.zeros(fabric.size)),
    ):
        total, sizes = Counter(), Counter(unit[gpu] for gpu in gpus)
        for a, b, count, GBps, carries, _ in edges(fabric.graph, tier):
            for end in (a, b):
                total[unit.get(end)] += count * GBps * carries
        own = {gpu: total[unit[gpu]] / sizes[unit[gpu]] for gpu in gpus}
        for gpu in gpus:
            peers = [own[peer] for peer in gpus if among[peer] == among[gpu]]
            if own[gpu] < max(mean(peers), median_low(peers)) / 2 - 1e-9:
                yield gpu


@pytest.mark.parametrize(
    ("rule", "offenders"),
    [
        ("ports-exceeded", exceeding_ports),
        ("unlinked-part", unlinked),
        ("no-host", without_host),
        ("nic-starved", starved),
        ("uneven-links", uneven),
        ("weak-unit", weak),
    ],
)
def test_a_rule_on_example_pieces_names_what_a_check_of_every_part_does(fabrics, rule, offenders):
    expected = [sorted(map(fabric.component_id, offenders(fabric))) for fabric in fabrics]
    issues = [RULES[rule].check(fabric, None) for fabric in fabrics]
    assert [sorted(place for issue in own for place in issue.where) for own in issues] == expected
    assert sum(map(bool, expected)) > 3


def unknown_reach(fabric):
    runs, box = fabric.runs, fabric.enclosures.box
    is_apart = box[fabric.links.a] != box[fabric.links.b]
    return (runs.medium == NONE) | (runs.length_is_default & is_apart)


@pytest.mark.parametrize(
    ("rule", "is_issue", "mark"),
    [
        ("family-mismatch", True, lambda f: (f.links.pool_a == NONE) | (f.links.pool_b == NONE)),
        ("self-link", True, lambda f: f.links.a == f.links.b),
        ("link-beyond-reach", True, lambda f: f.runs.signal_m > f.runs.reach_m * REACH_TOLERANCE),
        ("link-beyond-reach", False, unknown_reach),
    ],
)
def test_a_rule_on_classes_names_what_a_check_of_every_link_does(fabrics, rule, is_issue, mark):
    expected = [np.flatnonzero(mark(fabric)).tolist() for fabric in fabrics]
    for fabric, links in zip(fabrics, expected, strict=True):
        own = [i for i in RULES[rule].check(fabric, None) if isinstance(i, Issue) == is_issue]
        assert sorted(link for issue in own for link in issue.where.rows.tolist()) == links
    assert sum(map(bool, expected)) > 3


def test_rows_are_grouped_alike_by_class_and_by_row(fabrics):
    for links in (fabric.links for fabric in fabrics):
        groups = defaultdict(list)
        for row in np.flatnonzero(links.count > 1).tolist():
            groups[links.type[row], links.failed[row]].append(row)
        own = links.classes
        by_class = alike_by_class(links, own.count > 1, own.type, own.failed)
        by_row = alike(np.flatnonzero(links.count > 1), links.type, links.failed)
        assert [rows.tolist() for rows in by_class] == list(groups.values())
        assert [rows.tolist() for rows in by_row] == list(groups.values())


def test_instances_are_marked_alike_by_row_and_by_name(fabrics):
    names = Ids(fabrics[0].instance_id, np.array([0, 2, 5]))
    assert rows_of(fabrics[0], [names]) == rows_of(fabrics[0], [list(names)])


def patched(design, **patch):
    return apply_edit(design, Edit("Patch", (Extend(("patches",), (Patch(**patch),)),)))


def test_failing_a_cable_changes_no_verdict_of_the_rules_that_are_then_skipped(fabrics):
    rng = random.Random(0)
    rules = [rule for rule in RULES.values() if rule.ignores_failed_cables]
    rules = [rule for rule in rules if rule.id != "stale-loop"]  # It reads only loops and plates.

    def broken(fabric):
        with caching({}):
            return [rule.id for rule in rules if list(rule.check(fabric, None))]

    for fabric in fabrics[::2]:
        cable = rng.choice(fabric.cable_ids(rng.randrange(len(fabric.links.a))))
        assert broken(expand(patched(fabric.design, target=cable, fail=True))) == broken(fabric)


def test_rules_on_what_is_drawn_are_run_again_after_any_edit_but_a_failed_cable(monkeypatch):
    design, session, run, ran = design_from_data(servers()), SolverSession(), checking._run_rule, []
    monkeypatch.setattr(checking, "_run_rule", lambda r, *rest: ran.append(r.id) or run(r, *rest))

    def rules_after(changed):
        session.solve(design)
        ran.clear()
        return {finding.rule for finding in session.solve(changed).findings}

    assert "failed-part" in rules_after(patched(design, target="trunk#1", fail=True))
    assert "no-path" in ran and "ports-exceeded" not in ran
    widened = patched(design, target="trunk", fail=True, set={"count": 20})
    assert "ports-exceeded" in rules_after(widened)
    smaller = Edit("Shrink", (Put(("parts", "leaf", "ports"), {"net": 2}),))
    assert "ports-exceeded" in rules_after(apply_edit(design, smaller))
    # What is found is worded afresh, since a failure renames and reorders links.
    assert "ports-exceeded" in {
        finding.rule for finding in session.solve(apply_edit(design, smaller), ["trunk#1"]).findings
    }
