"""`catalog`: lists parts, link types, media and templates, and updates a design's saved entries."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from designer.cli.catalog_tables import entry_data, entry_tables, parameter_table
from designer.cli.console import JsonOption, print_json, show, styled, table
from designer.model.catalog import SECTIONS, Catalog, Section, user_catalog_folder
from designer.model.errors import InputError, suggest
from designer.model.parts import Entry
from designer.model.snapshot import outdated_entries, with_updated_catalog
from designer.model.storage import read_design, whole_numbers, write_design
from designer.topologies.parameters import Template
from designer.topologies.registry import template, template_names, templates

command = typer.Typer(rich_markup_mode=None)


@command.callback(invoke_without_command=True)
def list_entries(context: typer.Context, as_json: JsonOption = False) -> None:
    """List the parts, link types and media, your own included."""
    context.obj = as_json
    if context.invoked_subcommand is None:
        _list(lambda _id, _entry: True, as_json)


def _list(is_wanted: Callable[[str, Entry], bool], as_json: bool) -> None:
    catalog = Catalog()
    found = {
        section: {
            entry_id: entry
            for entry_id in catalog.ids(section)
            if is_wanted(entry_id, entry := catalog.entry(section, entry_id))
        }
        for section in SECTIONS
    }
    if as_json:
        print_json({s: {i: entry_data(e) for i, e in own.items()} for s, own in found.items()})
    else:
        show(*entry_tables(catalog, found) or ["Nothing matches."])


@command.command()
def search(
    context: typer.Context,
    words: Annotated[list[str], typer.Argument(metavar="WORD...")],
    as_json: JsonOption = False,
) -> None:
    """List the entries that have every word in their id, name, vendor, kind or ports."""

    def matches(entry_id: str, entry: Entry) -> bool:
        keys = ("name", "description", "vendor", "kind", "tier", "family", "ports")
        data = entry_data(entry)
        text = " ".join([entry_id, *(str(data.get(key, "")) for key in keys)]).casefold()
        return all(word in text for word in " ".join(words).casefold().split())

    _list(matches, as_json or context.obj)


@command.command("show")
def show_entry(
    context: typer.Context,
    entry_id: Annotated[str, typer.Argument(metavar="ID")],
    as_json: JsonOption = False,
) -> None:
    """Show every figure of one entry, with its source and which figures are estimates."""
    catalog = Catalog()
    sections = [section for section in SECTIONS if entry_id in catalog.ids(section)]
    if not sections:
        fix = suggest(entry_id, [known for section in SECTIONS for known in catalog.ids(section)])
        if entry_id in template_names():
            fix = f'It is a template: use "catalog templates {entry_id}".'
        raise InputError(f'no part, link type or medium is named "{entry_id}".', fix)
    found = {section: entry_data(catalog.entry(section, entry_id)) for section in sections}
    if as_json or context.obj:
        print_json({section: {entry_id: data} for section, data in found.items()})
        return
    for data in found.values():
        estimates = data.pop("estimates", ())
        rows = [[k, _text(v) + (" (estimate)" if k in estimates else "")] for k, v in data.items()]
        show(styled(entry_id, "bold"), table(["", ""], rows))


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(whole_numbers(value), ensure_ascii=False)


@command.command("templates")
def list_templates(
    context: typer.Context,
    name: Annotated[str | None, typer.Argument(metavar="[TEMPLATE]")] = None,
    as_json: JsonOption = False,
) -> None:
    """List the templates, or the parameters of one."""
    chosen = templates() if name is None else [template(name)]
    if as_json or context.obj:
        print_json({"templates": [_template_data(each) for each in chosen]})
    elif name is None:
        rows = [[t.name, t.category, str(len(t.parameters) or ""), t.summary] for t in chosen]
        show(table(["Template", "Category", "Parameters", "Summary"], rows, [2]))
    else:
        [one] = chosen
        parameters = parameter_table(one.parameters) if one.parameters else "It has no parameters."
        show(styled(one.title, "bold"), one.summary, "", parameters)


def _template_data(chosen: Template) -> dict[str, Any]:
    parameters = [
        {key: getattr(parameter, key) for key in ("name", "type", "default", "choices", "help")}
        for parameter in chosen.parameters
    ]
    about = {key: getattr(chosen, key) for key in ("name", "title", "summary", "category")}
    return about | {"parameters": parameters}


@command.command()
def folder(context: typer.Context, as_json: JsonOption = False) -> None:
    """Print the folder whose JSON files add your own entries to the catalog."""
    if as_json or context.obj:
        print_json({"folder": str(user_catalog_folder())})
    else:
        show(styled(str(user_catalog_folder())))


@command.command()
def update(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A design file.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="OUT", help="Else FILE is replaced.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list the changes.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Replace the catalog entries saved in a design with today's."""
    design = read_design(file)
    saved = Catalog(design)
    changes = [
        change
        for (section, entry_id), entry in outdated_entries(design).items()
        for change in _changes(section, entry_id, saved.shared_entry(section, entry_id), entry)
    ]
    written = (output or file) if not dry_run and (changes or output) else None
    if written is not None:
        write_design(with_updated_catalog(design), written)
    if as_json or context.obj:
        print_json({"changes": changes, "written": written and str(written)})
        return
    rows = [[_text(change[key]) for key in ("id", "key", "saved", "now")] for change in changes]
    show(table(["Entry", "Key", "Saved", "Now"], rows) if rows else f"{file} is up to date.")
    if written is not None:
        show(f"Wrote {written}.")


def _changes(section: Section, entry_id: str, saved: Entry, now: Entry) -> list[dict[str, Any]]:
    old, new = entry_data(saved), entry_data(now)
    return [
        {"section": section, "id": entry_id, "key": key, "saved": old.get(key), "now": new.get(key)}
        for key in old | new
        if old.get(key) != new.get(key)
    ]
