"""Rewrites what is generated from the code: the JSON Schema, and the manual's tables."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from typer.main import get_command

from designer.cli.main import COMMANDS, PROGRAM, build_app
from designer.gui.canvas.commands.table import COMMANDS as CANVAS_COMMANDS
from designer.gui.shell.commands import COMMANDS as WINDOW_COMMANDS
from designer.model.storage import design_schema, json_text
from designer.rules.checking import all_rules

ROOT = Path(__file__).resolve().parents[1]
_GENERATED = re.compile(r"(?<=<!-- generated -->\n).*?(?=<!-- end -->)", re.DOTALL)


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


def _rule_lines() -> Iterator[str]:
    yield from ("| Rule | Severity | Found when |", "|---|---|---|")
    for rule in all_rules().values():
        yield f"| `{rule.id}` | {rule.severity} | {_cell(rule.description)} |"


def _command_lines(name: str, command: Any) -> Iterator[str]:
    inner = getattr(command, "commands", {})
    arguments = [p for p in command.params if p.param_type_name == "argument"]
    options = [p for p in command.params if p.param_type_name == "option" and not p.hidden]
    usage = [(p.metavar or p.name.upper()) for p in arguments]
    yield from (f"### `{' '.join([name, *usage])}`", "", " ".join((command.help or "").split()), "")
    if options:
        yield from ("| Option | Meaning |", "|---|---|")
        for option in options:
            value = "" if option.is_flag else f" {option.metavar or 'VALUE'}"
            spelt = _cell(", ".join(option.opts + option.secondary_opts) + value)
            yield f"| `{spelt}` | {_cell(option.help or '')} |"
        yield ""
    for inner_name, inner_command in inner.items():
        yield from _command_lines(f"{name} {inner_name}", inner_command)


def _shortcut_lines() -> Iterator[str]:
    yield from ("| Menu | Command | Keys |", "|---|---|---|")
    for title in (menu.title for menu in WINDOW_COMMANDS):
        menus = [menu for menu in (*WINDOW_COMMANDS, *CANVAS_COMMANDS) if menu.title == title]
        for trail, command in (found for menu in menus for found in menu.walk()):
            if keys := [f"`{key}`" for key in command.keys if isinstance(key, str)]:
                yield f"| {trail} | {command.text} | {' or '.join(keys)} |"


def _filled(page: Path, lines: list[str]) -> str:
    return _GENERATED.sub(
        lambda _: "\n" + "\n".join(lines).strip() + "\n\n", page.read_text("utf-8")
    )


def generated_files() -> dict[Path, str]:
    """Return what each generated file should hold."""
    program: Any = get_command(build_app(list(COMMANDS)))
    commands = [
        line
        for name in COMMANDS
        for line in _command_lines(f"{PROGRAM} {name}", program.commands[name])
    ]
    rules_page, commands_page = ROOT / "docs/rules.md", ROOT / "docs/commands.md"
    return {
        ROOT / "resources/design.schema.json": json_text(design_schema()),
        rules_page: _filled(rules_page, list(_rule_lines())),
        commands_page: _filled(commands_page, commands),
        ROOT / "docs/window.md": _filled(ROOT / "docs/window.md", list(_shortcut_lines())),
    }


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.write_text(text, "utf-8")
