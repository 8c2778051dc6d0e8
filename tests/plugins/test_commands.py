"""An installed package extends every command, and one that is broken is named and skipped."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import designer
from designer.bundled import manual_root

RULE = "@rule({!r}, 'info')\ndef check(fabric, solution):\n    return {}\n"
# By module: its group, its source, and the reason that is given.
BROKEN = {
    "no_import": ("rules", "import acme_missing", "No module named 'acme_missing'"),
    "bad_syntax": ("rules", "def", "SyntaxError"),
    "exits": ("rules", "raise SystemExit(0)", "SystemExit"),
    "wrong_type": ("rules", "RULE = 'no rule'", "holds no Rule"),
    "taken": ("rules", RULE.format("stand-in", "()"), '"stand-in" is taken'),
    "taken_by_acme": ("rules", RULE.format("acme-hall-limit", "()"), "is taken"),
    "bad_severity": ("rules", "rule('x', 'eror')", 'Use "error"'),
    "no_group": ("rule", "", 'Use "rules"'),
    "bad_key": ("catalog", "catalog_entries({'parts': {'x': {'powr_w': 1}}})", "power_w"),
    "no_kind": ("catalog", "catalog_entries({'parts': {'x': {'ports': {}}}})", '"kind" is missing'),
    "bad_port": (
        "catalog",
        "catalog_entries({'parts': {'x': {'kind': 'gpu', 'ports': {'nothing': 1}}}})",
        'no link type is named "nothing"',
    ),
    "part_taken": ("catalog", "catalog_entries({'parts': {'h100-sxm': {}}})", "is taken"),
    "bad_sign": ("readers", "Reader('x', 'not compiled', print)", "AttributeError"),
    "no_template": ("templates", "", "holds no Template"),
}


def test_version_lists_what_each_plugin_adds(site):
    outcome = site.run("--version")
    assert outcome.out.splitlines()[0] == f"fabric-designer {designer.__version__}"
    assert '"acme" (rules, from acme_fabric 1.0) adds acme-hall-limit.' in outcome.out
    assert "parts.acme-x1" in outcome.out and outcome.err == ""


def test_a_design_of_a_plugins_template_and_parts_opens_without_it(site, tmp_path):
    path = tmp_path / "board.json"
    assert site.run("new", "acme-board", "--set", "gpus=6", "-o", path).status == 0
    with_plugin, without = site.json("solve", path), designer.solve(designer.load(path))
    assert with_plugin["bisection"]["GBps"] == 3 * 3 * 100
    for key in ("bisection", "latency", "power", "cost", "collectives", "findings"):
        assert without.to_dict()[key] == with_plugin[key]


def test_a_plugins_rule_fails_the_check(site, tmp_path):
    outcome = site.run("check", "dgx-h100", "gb200-nvl72", "--json")
    files = json.loads(outcome.out)["files"]
    assert outcome.status == 1 and [file["passed"] for file in files] == [True, False]
    assert [f["rule"] for f in files[1]["findings"] if f["severity"] == "error"] == [
        "acme-hall-limit"
    ]


def test_a_plugins_formats_are_read_and_written(site, tmp_path):
    source, design = tmp_path / "cables.txt", tmp_path / "design.json"
    source.write_text("# acme cables\nn1 leaf 400\nn2 leaf 400\n")
    assert site.run("import", source, "--set", "gpus_per_host=1", "-o", design).status == 0
    assert designer.solve(designer.load(design)).bisection.tiers["scale-out"].GBps == 50
    written = site.run("export", "acme-board", "--to", "acme-gpus", "-o", "-")
    assert written.out.split() == [f"gpu[{n}]" for n in range(4)]
    assert "Links are left out." in written.err

    source.write_text("# acme cables\nn1 leaf\n")
    refused = site.run("import", source, "-o", design)
    assert refused.status == 2
    assert str(source) in refused.err and 'plugin "acme" (readers' in refused.err


def test_each_broken_plugin_is_named_once_and_the_check_does_not_pass(site):
    for name, (group, source, _) in BROKEN.items():
        site.add(group, name, source)
    outcome = site.run("check", "acme-board", "dgx-h100", "--json")
    assert outcome.status == 1 and len(outcome.err.splitlines()) == len(BROKEN)
    findings = json.loads(outcome.out)["files"][1]["findings"]
    for name, (group, _, reason) in BROKEN.items():
        [line] = [line for line in outcome.err.splitlines() if f'plugin "{name}"' in line]
        assert reason in line
        severity = "error" if group.startswith("rule") else "warning"
        assert [f["severity"] for f in findings if f["message"] == line] == [severity]


def test_a_rule_or_an_analysis_that_raises_is_named_and_has_not_passed(site, tmp_path):
    site.add("rules", "dividing", RULE.format("dividing", "1 / 0"))
    site.add("rules", "untyped", RULE.format("untyped", "['no issue']"))
    site.add("analyses", "misread", "A = Analysis('a', len, inputs=('site.nothing',))")
    site.add("analyses", "unpicklable", "B = Analysis('b', lambda fabric: lambda: 0)")
    site.add("metrics", "unread", "M = Metric('m', 'M', measured_in('W'), 'power', len)")
    junit = tmp_path / "junit.xml"
    outcome = site.run("check", "dgx-h100", "--junit", junit)
    assert outcome.status == 1 and "ZeroDivisionError" in outcome.out
    for name in ("dividing", "untyped", "misread", "unpicklable", "unread"):
        assert f'plugin "{name}"' in outcome.out
    cases = ElementTree.parse(junit).iter("testcase")
    failed = {case.get("name") for case in cases if case.find("failure") is not None}
    assert failed == {"dividing", "untyped", "plugin-not-checked"}


def test_a_sweeps_workers_have_the_plugins_and_do_not_name_a_broken_one_again(site):
    site.add("templates", "no_template", "")
    outcome = site.run("sweep", "cluster", "--vary", "nodes=2,3", "--workers", 2, "--json")
    points = json.loads(outcome.out)["points"]
    assert [list(point["broken"]) for point in points] == [[], ["acme-hall-limit"]]
    assert outcome.err.count('plugin "no_template"') == 1


def test_a_plugin_may_look_things_up_as_it_is_imported_while_threads_race(site):
    source = """import designer
SERVER = designer.load("dgx-h100")
OWN = Template("own", "Own", "", "Server", lambda: SERVER)
"""
    site.add("templates", "eager", source)
    site.add("rules", "no_rule", "")
    script = """import designer
from concurrent.futures import ThreadPoolExecutor
load, solve = designer.load, designer.solve
import eager
with ThreadPoolExecutor(4) as pool:
    for solution in pool.map(lambda name: solve(load(name)), ["own"] * 4):
        print(solution.counts.gpu, solution.results["carbon"] / solution.power.wall_w)
"""
    outcome = site.python("-c", script)
    assert [[round(float(n), 6) for n in line.split()] for line in outcome.out.splitlines()] == [
        [8, 0.0004]
    ] * 4
    assert len(outcome.err.splitlines()) == 1 and "no_rule" in outcome.err


def test_a_plugins_metric_is_reported(site):
    metrics = site.json("solve", "dgx-h100")["metrics"]
    assert round(metrics["co2_kg_per_hour"]["value"] / metrics["wall_w"]["value"], 6) == 0.0004


def test_the_manual_shows_the_package_that_is_tested():
    manual = (manual_root() / "extending.md").read_text(encoding="utf-8")
    shown = re.findall(r"```python\n# acme_fabric/(\w+\.py)\n(.*?)```", manual, re.DOTALL)
    assert shown
    for name, source in shown:
        assert (Path(__file__).parent / "acme_fabric" / name).read_text() == source
