"""What users' scripts rely on. Add to these lists; never take from them."""

import json

import pytest
from typer.main import get_command

import designer
from designer.cli.main import COMMANDS, build_app
from designer.rules.checking import all_rules

PYTHON_NAMES = "Design InputError Solution __version__ load save solve to_networkx"
FLAGS = {
    "new": "--output -o --set --json",
    "solve": "--fail --explain --json",
    "check": """
        --baseline --tolerance --built --warnings-as-errors --junit --sarif --summary --github
        --json
    """,
    "collective": """
        --size --gpus --per-node --algorithm --protocol --ranks --beside --fail --links --json
    """,
    "workload": "--set --per-node --search --scaling --place --busy --partition --save --json",
    "import": "--output -o --set --json",
    "export": "--to --output -o --json",
    "report": "--output -o",
    "calibrate": "--collective --algorithm --fit --output -o --published --resources --json",
    "diff": "--json",
    "faults": """
        --fail --top --checkpoint-s --restart-s --repair-h --software-fit-per-gpu --samples --seed
        --json
    """,
    "sweep": """
        --vary --set --workload --collective --size --limit --propose --upgrades -o --output
        --designs --workers --scheduler --json
    """,
    "place": "--output -o --rack-kw --rack-units --auto-media --board",
    "hall": """
        --mw --facility-mw --positions --air-mw --liquid-mw --rack-kw --rack-units --output -o
        --json
    """,
    "power": "--json",
    "links": "--compare --length-m --json",
    "cables": "--output -o --json",
    "bom": "--prices --output -o --json",
    "prices": "--output -o",
    "catalog": "--json",
    "catalog search": "--json",
    "catalog show": "--json",
    "catalog templates": "--json",
    "catalog folder": "--json",
    "catalog update": "--output -o --dry-run --json",
}
JSON_KEYS = {
    "new hgx-a100-4 -o a.json": "file template name description assumptions",
    "solve hgx-a100-4": """
        name counts bisection latency power thermal cost collectives largest_group findings passed
    """,
    "check hgx-a100-4": "passed findings files",
    "collective hgx-a100-4 all_reduce --size 8": "collectives",
    "workload hgx-a100-4 job.json": """
        kind name gpus fits memory_GB memory tokens_per_s tokens_per_s_per_gpu power_w
        usd_per_hour joules_per_token usd_per_million_tokens breakdown_s link_use traffic settings
        typical_error estimated explanation step_time_s parameters mfu tflops_per_gpu
        active_parameters broken_budgets
    """,
    "import topology.conf -o a.json": "file sources counts assumptions",
    "export hgx-a100-4 --to dot -o a.dot": "file format not_expressed",
    "catalog": "parts link_types media",
    "catalog search h100": "parts link_types media",
    "catalog show h100-sxm": "parts",
    "catalog templates": "templates",
    "catalog folder": "folder",
    "diff hgx-a100-4 hgx-a100-4": "changed hardware quantities figures",
    "faults hgx-a100-4 --samples 1": "healthy failures worst reliability",
    "sweep pcie-server --vary gpus=2,4 --workers 1": "time conclusions limit points",
    "hall hgx-a100-4 --mw 0.02": "gpus units unit racks binding uses estimated explanation",
    "power hgx-a100-4": "rows power thermal",
    "links hgx-a100-4": "by_kind by_tier",
    "cables hgx-a100-4": "cables",
    "bom hgx-a100-4": "items cost",
}
RULE_IDS = """
    assumed-resistance box-not-placed boxes-overlap budget-bisection budget-block budget-cost
    budget-lane-power budget-latency budget-power budget-rack budget-single-failure
    budget-temperature budget-workload built-cost built-extra built-missing built-not-checked
    built-slow built-swapped built-unmatched catalog-update failed-part family-mismatch
    hall-over-limit inlet-outside-class inlet-over-rating lanes-exceed-power link-beyond-reach
    link-runs-slower loss-over-budget module-too-hot no-host no-path part-too-hot
    port-used-twice ports-exceeded rack-over-cooling rack-over-feeds rack-over-power
    rack-over-weight rack-overfull racks-overlap self-link stale-patch stale-placement
    supplies-not-redundant supplies-overloaded uneven-rule unknown-rule unlinked-part
    weak-unit workload-cannot-run workload-memory worse-than-baseline
"""


def flags_by_command(group, prefix=""):
    flags = {}
    for name, command in getattr(group, "commands", {}).items():
        options = (p for p in command.params if p.param_type_name == "option")
        flags[prefix + name] = [flag for option in options for flag in option.opts]
        flags |= flags_by_command(command, f"{prefix}{name} ")
    return flags


def missing(names, present):
    return [name for name in names.split() if name not in present]


def test_the_python_names_stay():
    assert not missing(PYTHON_NAMES, designer.__all__)
    assert all(hasattr(designer, name) for name in designer.__all__)


def test_the_commands_and_their_flags_stay():
    present = flags_by_command(get_command(build_app(list(COMMANDS))))
    assert [(name, f) for name, flags in FLAGS.items() for f in missing(flags, present[name])] == []


def test_the_rule_ids_stay():
    assert not missing(RULE_IDS, all_rules())


@pytest.mark.parametrize("line", JSON_KEYS)
def test_the_top_level_json_keys_stay(cli, line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    job = {"kind": "training", "preset": "llama-3-8b", "gpus": 4}
    (tmp_path / "job.json").write_text(json.dumps(job))
    (tmp_path / "topology.conf").write_text("SwitchName=leaf Nodes=n[1-2]\n")
    outcome = cli(*line.split(), "--json")
    assert outcome.status == 0, outcome.err
    assert not missing(JSON_KEYS[line], json.loads(outcome.out))
