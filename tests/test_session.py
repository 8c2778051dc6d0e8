"""A session owns what is cached: it goes with the session, and no other thread sees it."""

import ast
import gc
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pytest

import designer
from designer.fabric.expand import expand
from designer.model.cache import caching, current_cache, remember
from designer.model.edits import Edit, Put, apply_edit
from designer.session import SolverSession
from designer.solver.collectives import local_groups, plan_collective
from tests.solver.test_reuse import with_everything

CACHES = {"cache", "lru_cache", "WeakKeyDictionary", "WeakValueDictionary", "defaultdict"}
CONTAINERS = {"dict", "list", "set", "OrderedDict", "deque"}


def lasting_state(source):
    """Yield the lines of what would keep values for as long as a module is loaded."""

    def outside_functions(node):
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.FunctionDef):
                yield from (inner for own in child.decorator_list for inner in ast.walk(own))
            elif not isinstance(child, ast.Lambda):
                yield child
                yield from outside_functions(child)

    tree = ast.parse(source)
    yield from (node.lineno for node in ast.walk(tree) if isinstance(node, ast.Global))
    for node in outside_functions(tree):
        if getattr(node, "id", getattr(node, "attr", None)) in CACHES:
            yield node.lineno
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value and node in tree.body:
            value = ast.unparse(node.value)
            if value in ("{}", "[]") or value.removesuffix("()") in CONTAINERS - {value}:
                yield node.lineno


@pytest.mark.parametrize(
    "source",
    [
        "@functools.lru_cache(maxsize=2)\ndef f(fabric): ...",
        "class A:\n    @cache\n    def f(self): ...",
        "_f = cache(f)",
        "_last: dict[bytes, int] = {}",
        "_seen = set()",
        "_known = WeakKeyDictionary()",
        "def f():\n    global _last",
    ],
)
def test_each_kind_of_module_level_cache_is_noticed(source):
    assert list(lasting_state(source))


def test_no_module_has_a_cache():
    found = [
        f"{path}:{line}"
        for path in Path(designer.__file__).parent.rglob("*.py")
        if path.name != "bundled.py"  # The home of `load_once`.
        for line in lasting_state(path.read_text(encoding="utf-8"))
    ]
    assert not found


def test_a_fabric_is_freed_when_dropped():
    fabric = expand(with_everything())
    plan_collective(fabric, "all_reduce").project(2**20)
    solution = SolverSession().solve_fabric(fabric)
    dropped = weakref.ref(fabric)
    del fabric, solution
    gc.collect()
    assert dropped() is None


def test_a_session_lets_earlier_fabrics_go():
    session, seen = SolverSession(), []
    for years in range(1, 6):
        edit = Edit("Change", (Put(("economics", "years"), years),))
        fabric = expand(apply_edit(with_everything(), edit))
        session.solve_fabric(fabric)
        seen.append(weakref.ref(fabric))
    gc.collect()
    assert [ref() for ref in seen[:3]] == [None] * 3


def test_an_island_is_routed_once_for_all_designs_that_hold_it(monkeypatch):
    packed, pack = [], local_groups.pack_rings
    monkeypatch.setattr(local_groups, "pack_rings", lambda *own: packed.append(1) or pack(*own))
    session = SolverSession()
    session.solve(designer.load("cluster", nodes=2))
    first = len(packed)
    larger = designer.load("cluster", nodes=4)
    warm = session.solve(larger)
    assert first > 0 and len(packed) == first and "collectives" in session.recomputed
    assert warm == SolverSession().solve(larger)


def test_the_least_recently_used_result_goes_first():
    computed = []
    with caching():
        for key in "abacab":
            remember("letters", key, lambda key=key: computed.append(key), keep=2)
    assert computed == list("abcb") and current_cache() == {}


def test_two_sessions_in_two_threads_do_not_meet():
    designs = [with_everything(), designer.load("cluster", nodes=3)]
    in_step = Barrier(2, timeout=60)

    def solve(design):
        session, caches = designer.Session(), []

        def wait_for_the_other(name, result):
            caches.append(current_cache())
            in_step.wait()

        solution = session.solve(design, listener=wait_for_the_other)
        assert all(cache is caches[0] for cache in caches)
        return solution, [value for kind in caches[0].values() for value in kind.values()]

    with caching(), ThreadPoolExecutor(2) as pool:
        (first, ours), (second, theirs) = pool.map(solve, designs)
    assert [first, second] == [designer.solve(design) for design in designs]
    shared = set(map(id, ours)) & set(map(id, theirs))
    assert ours and theirs and shared <= set(map(id, (None, (), True, False)))


def test_a_session_gives_what_solve_gives():
    session = designer.Session()
    for fail in ((), ["gpu[1]"]):
        ours, plain = session.solve("dgx-h100", fail), designer.solve("dgx-h100", fail)
        assert type(ours) is type(plain) and ours.to_dict() == plain.to_dict()
    assert ours.counts.gpu == 7
