import json
import pickle

import pytest

from designer.model import units
from designer.model.edits import Drop, Edit, Extend, Put, apply_edit, difference
from designer.model.errors import InputError
from designer.model.hostlist import expand_hosts
from designer.model.locations import LineIndex
from designer.model.storage import design_from_data
from tests.designs import link, pair, servers


def test_an_edit_is_data_and_leaves_the_old_design_alone():
    before = design_from_data(servers())
    steps = (
        Put(("blocks", "server", "wiring", 0, "count"), 2),
        Drop(("links", 0)),
        Extend(("links",), (link("leaf[1]", "leaf[0]", "net"),)),
        Put(("budgets", "min_bisection_GBps", "host"), 5),
    )
    after = apply_edit(before, pickle.loads(pickle.dumps(Edit("Change", steps))))
    assert before == design_from_data(servers())
    assert after.blocks["server"].wiring[0].count == 2
    assert [k.between for k in after.links] == [("leaf[1]", "leaf[0]")]
    assert after.budgets.min_bisection_GBps == {"host": 5}
    assert apply_edit(before, difference(before, after, "Same")) == after


@pytest.mark.parametrize(
    ("step", "place"),
    [
        (Put(("links", 0, "count"), -1), "links[0].count"),
        (Put(("links", 5, "count"), 1), "links[5]"),
        (Drop(("components", 2)), "links[0].between[1]"),
    ],
)
def test_an_edit_that_would_not_open_is_refused(step, place):
    with pytest.raises(InputError) as raised:
        apply_edit(design_from_data(pair()), Edit("Bad", (step,)))
    assert raised.value.place == place


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("n[08-10]", "n08 n09 n10"),
        ("n[8-10],login", "n8 n9 n10 login"),
        ("r[1-2]n[1,3]", "r1n1 r1n3 r2n1 r2n3"),
    ],
)
def test_host_patterns(pattern, names):
    assert expand_hosts(pattern) == names.split()


@pytest.mark.parametrize("pattern", ["n[3-1]", "n[1-", "n[a]", "n[0-999999999]"])
def test_bad_host_patterns_are_refused(pattern):
    with pytest.raises(InputError):
        expand_hosts(pattern)


@pytest.mark.parametrize(
    ("text", "size"),
    [("4096", 4096), ("1GiB", 2**30), ("1G", 2**30), ("1 GB", 10**9), ("1.5kib", 1536)],
)
def test_sizes(text, size):
    assert units.parse_size_bytes(text) == size


def test_quantities_keep_the_digits_that_matter():
    assert units.bandwidth_text(1228.8) == "1,228.8 GB/s"
    assert units.power_text(10_240) == "10.2 kW"
    assert units.money_text(12_500) == "$12,500"
    assert units.time_text(None) == units.MISSING


def test_a_path_is_found_on_its_line():
    text = json.dumps(pair(name='tricky "links": [{'), indent=1)
    lines = text.splitlines()
    assert lines[LineIndex(text).of(("links", 1, "length_m")) - 1].strip() == '"length_m": 2,'
    assert lines[LineIndex(text).of(("links", 7)) - 1].strip() == '"links": ['
