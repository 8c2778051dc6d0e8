"""The manual is true: its commands run, its links lead somewhere, and its tables are current."""

import json
import re
import runpy
import shlex
from pathlib import Path

import jsonschema
import pytest
import yaml

import designer
from designer.model.storage import design_from_text, design_schema, design_to_text

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "console")], ids=lambda p: p.name)
def test_the_commands_of_a_page_run_in_order(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = "".join(blocks(page, "console")).replace("\\\n", " ")
    for line in re.findall(r"^\$ (.*)", text, re.MULTILINE):
        program, *arguments = shlex.split(line, comments=True)
        assert program == "fabric-designer", line
        outcome = cli(*arguments)
        status = re.search(r"# exits with (\d)", line)
        assert outcome.status == (int(status[1]) if status else 0), f"{line}\n{outcome.err}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_generated_files_are_current():
    generated = runpy.run_path(str(ROOT / "packaging/reference.py"))["generated_files"]()
    stale = [path.name for path, text in generated.items() if path.read_text("utf-8") != text]
    assert stale == [], "Run packaging/reference.py."


def test_the_format_example_passes_and_fits_the_schema():
    design = design_from_text(blocks(ROOT / "docs/file-format.md", "json")[0])
    assert designer.solve(design).passed
    validator = jsonschema.Draft202012Validator(design_schema())
    for sample in (design, designer.load("gb200-nvl72"), designer.load("cluster")):
        validator.validate(json.loads(design_to_text(sample)))
    assert not validator.is_valid({"componets": []})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_only_public_modules_are_imported(page):
    code = "".join(blocks(page, "python"))
    assert set(re.findall(r"(?:from|import) designer\.(\w+)", code)) <= {"plugins"}


@pytest.mark.parametrize("recipe", sorted((ROOT / "packaging/ci").iterdir()), ids=lambda p: p.name)
def test_ci_recipes_are_yaml_and_use_real_options(recipe, cli):
    text = json.dumps(yaml.safe_load(recipe.read_text()))
    assert "fabric-designer check" in text
    usage = cli("check", "--help").out
    assert [flag for flag in re.findall(r"--[a-z-]+", text) if flag not in usage] == []
