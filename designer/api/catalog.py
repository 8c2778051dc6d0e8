"""`catalog`: parts, link types, media and templates, and the update of a design's saved entries."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from designer.api.files import DesignSource, FilePath, as_design, file_name, save_if_asked
from designer.api.result import Result
from designer.model.catalog import SECTIONS, Catalog, Section, user_catalog_folder
from designer.model.design import Design
from designer.model.errors import InputError, suggest
from designer.model.inputs import guarding_inputs
from designer.model.parts import Entry
from designer.model.results import NOT_IN_JSON
from designer.model.snapshot import outdated_entries, with_updated_catalog
from designer.model.storage import read_design
from designer.model.units import counted
from designer.present.catalog import changes_table, entry_tables, spec_table, template_blocks
from designer.present.document import Block, Paragraph
from designer.topologies.parameters import Template
from designer.topologies.registry import template, template_names, templates

_SEARCHED_KEYS = ("name", "description", "vendor", "kind", "tier", "family", "ports")


@dataclass(frozen=True, eq=False, repr=False)
class CatalogEntries(Result):
    """Entries by id, each as a file would state it, with a row for each."""

    parts: dict[str, dict[str, Any]]
    link_types: dict[str, dict[str, Any]]
    media: dict[str, dict[str, Any]]

    def _records(self) -> list[dict[str, Any]]:
        return [
            {"section": section, "id": entry_id, **entry}
            for section in SECTIONS
            for entry_id, entry in getattr(self, section).items()
        ]

    def _summary(self) -> str:
        return counted(len(self._records()), "entry", "entries")

    def _blocks(self) -> Iterable[Block]:
        return entry_tables(Catalog(), {section: getattr(self, section) for section in SECTIONS})


class ShownEntry(CatalogEntries):
    """One entry, shown with every spec."""

    def to_dict(self) -> dict[str, Any]:
        return {section: own for section, own in super().to_dict().items() if own}

    def _blocks(self) -> Iterable[Block]:
        return (spec_table(*pair) for own in self.to_dict().values() for pair in own.items())


def catalog() -> CatalogEntries:
    """Return the parts, link types and media, your own included."""
    return catalog_search("")


def catalog_search(words: str | Iterable[str]) -> CatalogEntries:
    """Return the entries that have every word in their id, name, vendor, kind or ports."""
    wanted = (words if isinstance(words, str) else " ".join(words)).casefold().split()

    def matches(entry_id: str, entry: dict[str, Any]) -> bool:
        text = " ".join([entry_id, *(str(entry.get(key, "")) for key in _SEARCHED_KEYS)])
        return all(word in text.casefold() for word in wanted)

    return CatalogEntries(**_find_entries(matches))


def catalog_show(entry_id: str) -> CatalogEntries:
    """Return every spec of one entry, with its source and which specs are estimates."""
    found = _find_entries(lambda own_id, _: own_id == entry_id)
    if not any(found.values()):
        fix = suggest(str(entry_id), [row["id"] for row in catalog()._records()])
        if entry_id in template_names():
            fix = f'It is a template: use "catalog templates {entry_id}".'
        raise InputError(f'no part, link type or medium is named "{entry_id}".', fix)
    return ShownEntry(**found)


def _find_entries(is_wanted: Callable[[str, dict[str, Any]], bool]) -> dict[str, dict[str, Any]]:
    known = Catalog()
    return {
        section: {
            entry_id: entry
            for entry_id in known.ids(section)
            if is_wanted(entry_id, entry := _entry_data(known.entry(section, entry_id)))
        }
        for section in SECTIONS
    }


def _entry_data(entry: Entry) -> dict[str, Any]:
    return entry.model_dump(mode="json", exclude_defaults=True)


@dataclass(frozen=True, eq=False, repr=False)
class CatalogTemplates(Result):
    """A row for each template: `name`, `title`, `summary`, `category` and `parameters`."""

    templates: tuple[dict[str, Any], ...]

    def _records(self) -> Iterable[object]:
        return self.templates

    def _summary(self) -> str:
        return counted(len(self.templates), "template")

    def _blocks(self) -> Iterable[Block]:
        return template_blocks(self.templates)


def catalog_templates(name: str | None = None) -> CatalogTemplates:
    """Return every template, or the one named, with its parameters."""
    chosen = templates() if name is None else [template(str(name))]
    return CatalogTemplates(tuple(map(_template_data, chosen)))


def _template_data(chosen: Template) -> dict[str, Any]:
    parameters = [
        {key: getattr(parameter, key) for key in ("name", "type", "default", "choices", "help")}
        for parameter in chosen.parameters
    ]
    about = {key: getattr(chosen, key) for key in ("name", "title", "summary", "category")}
    return about | {"parameters": parameters}


@dataclass(frozen=True, eq=False, repr=False)
class CatalogFolder(Result):
    """Where your own entries go."""

    folder: str

    def _records(self) -> Iterable[object]:
        return [self]

    def _summary(self) -> str:
        return self.folder

    def _blocks(self) -> Iterable[Block]:
        yield Paragraph(self.folder)


def catalog_folder() -> CatalogFolder:
    """Return the folder whose JSON files add your own entries to the catalog."""
    return CatalogFolder(str(user_catalog_folder()))


@dataclass(frozen=True, eq=False, repr=False)
class CatalogUpdate(Result):
    """A design with today's entries, and a row for each spec that differs from the saved one."""

    changes: tuple[dict[str, Any], ...]
    """Each has `section`, `id`, `key`, `saved` and `now`."""
    written: str | None
    design: Design = field(metadata=NOT_IN_JSON)

    def _records(self) -> Iterable[object]:
        return self.changes

    def _summary(self) -> str:
        return counted(len(self.changes), "change")

    def _blocks(self) -> Iterable[Block]:
        yield changes_table(self.changes) if self.changes else Paragraph("It is up to date.")
        if self.written:
            yield Paragraph(f"Wrote {self.written}.")


@guarding_inputs()
def catalog_update(
    design: DesignSource, *, output: FilePath | None = None, dry_run: bool = False
) -> CatalogUpdate:
    """Replace the catalog entries saved in a design with today's.

    A design that is given as a path is rewritten, unless there is an `output` or `dry_run` is set.
    """
    file = file_name(design)
    design = read_design(Path(file)) if file else as_design(design)
    saved = Catalog(design)
    changes = tuple(
        change
        for (section, entry_id), entry in outdated_entries(design).items()
        for change in _changes(section, entry_id, saved.shared_entry(section, entry_id), entry)
    )
    if output is None and changes and file:
        output = file
    updated = with_updated_catalog(design)
    return CatalogUpdate(changes, save_if_asked(updated, None if dry_run else output), updated)


def _changes(section: Section, entry_id: str, saved: Entry, now: Entry) -> list[dict[str, Any]]:
    old, new = _entry_data(saved), _entry_data(now)
    return [
        {"section": section, "id": entry_id, "key": key, "saved": old.get(key), "now": new.get(key)}
        for key in old | new
        if old.get(key) != new.get(key)
    ]
