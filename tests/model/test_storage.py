import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import designer
from designer.model.errors import InputError
from designer.model.files import MAX_FILE_BYTES, write_atomically
from designer.model.storage import design_from_data, design_from_text, design_to_text
from tests.designs import data_of, link, pair, servers, written


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_any_unicode_encoding_with_crlf_reads_like_a_clean_file(tmp_path, encoding):
    data = pair(name="Zürich 東京")
    text = json.dumps(data, indent=2, ensure_ascii=False).replace("\n", "\r\n")
    (tmp_path / "a.json").write_bytes(text.encode(encoding))
    assert designer.load(tmp_path / "a.json") == design_from_data(data)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b'{"format": 1, "components": [{"id": "a"', "cut short"),
        (bytes(range(256)), "binary"),
        (b'{"name": "caf\xe9"}', "not UTF-8"),
        (b'{"name": "a",}', "comma"),
        (b'{\n// note\n"name": "a"}', "line 2, column 1: JSON has no comments"),
        (b"{\n<<<<<<< HEAD\n", "merge conflict"),
        (b'{"name": "a", "name": "b"}', '"name" is given twice'),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"format": ' + b"9" * 5000 + b"}", "too many digits"),
        (b"[]", "expected an object"),
        (b'{"format": 2, "novelty": 1}', "format 2, newer"),
        (b'{"format": true}', "format: expected a whole number"),
        (b'{"budgets": {"max_power_w": NaN}}', "budgets.max_power_w: NaN is not a finite"),
        (b'{"budgets": {"max_power_w": 1e999}}', "not a finite"),
        (b'{"name": "\\ud800"}', "name"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(tmp_path, content, cause):
    (tmp_path / "a.json").write_bytes(content)
    with pytest.raises(InputError) as raised:
        designer.load(tmp_path / "a.json")
    assert cause in str(raised.value)
    assert raised.value.file.endswith("a.json")
    assert raised.value.fix


def nested(depth):
    blocks = {
        f"b{n}": {"components": [{"id": "x", "block": f"b{n + 1}"}]} for n in range(depth - 1)
    }
    blocks[f"b{depth - 1}"] = {"components": [{"id": "x", "part": "chip"}]}
    return data_of(blocks=blocks, components=[{"id": "x", "block": "b0"}])


GPUS = [{"id": "gpu", "part": "chip", "count": 10_000}]


@pytest.mark.parametrize(
    ("data", "place", "words"),
    [
        (pair(linkz=[]), "linkz", 'Use "links"'),
        (pair(links=[link("gpu0", "sw", cuont=2)]), "links[0].cuont", 'Use "count"'),
        (pair(links=[link("gpu0", "sw", between=["a"] * 3)]), "links[0].between", "Keep 2"),
        (pair(links=[link("gpu0", "ws0")]), "links[0].between[1]", 'no component is named "ws0"'),
        (pair(links=[link("gpu0", "sw", "fats")]), "links[0].type", 'Use "fast"'),
        (pair(links=[link("gpu0", "sw", medium="wier")]), "links[0].medium", 'Use "wire"'),
        (pair(links=[link("gpu0", "sw", count="4")]), "links[0].count", "whole number"),
        (pair(links=[link("gpu0", "sw", length_m=-1)]), "links[0].length_m", "negative"),
        (pair(links=[link("gpu0", "sw", id="x")] * 2), "links[1].id", "duplicate"),
        (data_of(components=[{"id": "a", "part": "h100-smx"}]), "components[0].part", "h100-sxm"),
        (data_of(components=[{"id": "a", "part": "chip"}] * 2), "components[1].id", "duplicate"),
        (
            data_of(components=[*GPUS, {"id": "gpu[3]", "part": "chip"}]),
            "components[1].id",
            "duplicate",
        ),
        (data_of(components=[{"id": "a"}]), "components[0]", '"part" or "block"'),
        (data_of(parts={"p": {"kind": "GPU", "ports": {}}}), "parts.p.kind", 'Use "gpu"'),
        (data_of(parts={"p": {"kind": "gpu"}}), "parts.p", '"ports" is missing'),
        (
            data_of(parts={"p": {"kind": "gpu", "ports": {"fats": 1}}}),
            "parts.p.ports.fats",
            '"fast"',
        ),
        (data_of(parts={"p": {"like": "q"}, "q": {"like": "p"}}), "parts.q", "cycle"),
        (
            servers(links=[link("node[1]/nicc[1]", "leaf[0]")]),
            "links[0].between[0]",
            "node[1]/nic[1]",
        ),
        (servers(links=[link("node[1]", "leaf[0]")]), "links[0].between[0]", "is a block"),
        (servers(links=[link("leaf", "leaf[0]")]), "links[0].between[0]", "2 components"),
        (
            data_of(blocks={"a": {"components": [{"id": "x", "block": "a"}]}}),
            "blocks.a.components[0].block",
            "cycle: a > a",
        ),
        (nested(17), "blocks.b15.components[0].block", "16 deep"),
        (servers(nodes=524_289), "components", "limit of 1,048,576 GPUs"),
        (
            data_of(
                components=GPUS, wiring=[{"pattern": "mesh", "sources": "gpu", "type": "fast"}]
            ),
            "components",
            "limit of 20,000,000 link bundles",
        ),
        (
            data_of(
                components=[{"id": "c", "part": "hub", "count": 2_000_000}],
                patches=[{"target": "c", "set": {"part": "chip"}}],
            ),
            "components",
            "limit of 1,048,576 GPUs",
        ),
        (pair(links=[link("gpu0", "ｓｗ")]), "links[0].between[1]", 'Use "sw"'),  # noqa: RUF001
        (data_of(components=[{"id": "c", "part": "host", "count": 10**12}]), "components", "limit"),
    ],
)
def test_a_faulty_design_is_refused_with_place_and_fix(data, place, words):
    with pytest.raises(InputError) as raised:
        design_from_data(data)
    assert raised.value.place == place
    assert words in str(raised.value)


def test_a_whole_number_may_be_written_with_a_point():
    text = json.dumps(pair(format=1.0, links=[link("gpu0", "sw", count=4.0)]))
    assert design_from_text(text).links[0].count == 4


def test_blocks_may_nest_to_the_limit():
    assert designer.solve(design_from_data(nested(16))).counts.gpu == 1


def test_an_oversized_file_is_refused_unread(tmp_path):
    with (tmp_path / "big.json").open("wb") as stream:
        stream.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="256 MB"):
        designer.load(tmp_path / "big.json")


def places(value, path=()):
    items = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value)
        if isinstance(value, list)
        else ()
    )
    return [path] + [place for key, item in items for place in places(item, (*path, key))]


ODD_VALUES = [
    None,
    True,
    -1,
    0,
    1.5,
    1e300,
    10**30,
    "",
    "x",
    "gpu[*]",
    "node[9]",
    [],
    [[]],
    {},
    {"a": 1},
]


@given(st.sampled_from(places(servers())[1:]), st.sampled_from(ODD_VALUES))
def test_any_one_wrong_value_gives_a_solution_or_a_clear_error(path, value):
    data = holder = servers()
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = value
    try:
        design = design_from_data(data)
    except InputError as error:
        assert error.place
        assert error.fix
    else:
        assert json.dumps(designer.solve(design).to_dict(), allow_nan=False)


@pytest.mark.parametrize("design", [design_from_data(servers()), designer.load("dgx-h100")])
def test_saving_what_was_opened_gives_the_same_text_and_figures(design):
    text = design_to_text(design)
    reopened = design_from_text(text)
    assert design_to_text(reopened) == text
    assert designer.solve(reopened) == designer.solve(design)


def test_a_full_disk_leaves_the_old_file_whole(tmp_path, monkeypatch):
    path = written(tmp_path, pair())
    before = path.read_bytes()

    def no_space(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.raises(InputError, match="No space left"):
        designer.save(design_from_data(servers()), path)
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


def test_a_kill_in_mid_write_leaves_the_old_file_whole(tmp_path):
    path = written(tmp_path, pair())
    before = path.read_bytes()
    program = (
        "import os, sys, pathlib; from designer.model.files import write_atomically;"
        "os.fsync = lambda _: os._exit(9); "
        "write_atomically(pathlib.Path(sys.argv[1]), 'half', is_design=True)"
    )
    assert subprocess.run([sys.executable, "-c", program, path]).returncode == 9
    assert path.read_bytes() == before


def test_saving_through_a_symbolic_link_keeps_the_link_and_the_permissions(tmp_path):
    target = written(tmp_path, pair())
    target.chmod(0o640)
    (tmp_path / "alias.json").symlink_to(target)
    designer.save(design_from_data(pair(name="New")), tmp_path / "alias.json")
    assert designer.load(target).name == "New"
    assert target.stat().st_mode & 0o777 == 0o640


@pytest.mark.skipif(not Path("/dev/fd").is_dir(), reason="this system has no /dev/fd")
def test_writing_to_a_redirected_stream_keeps_what_the_log_held(tmp_path):
    log = tmp_path / "log"
    log.write_text("earlier\n")
    with log.open("a") as stream:
        write_atomically(Path(f"/dev/fd/{stream.fileno()}"), "later\n")
    assert log.read_text() == "earlier\nlater\n"
