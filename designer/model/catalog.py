"""Looks up parts, link types and media: the design's, the user's, ours, then plugins'."""

import json
import os
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar, cast

from platformdirs import user_config_path

from designer.bundled import load_once, resource_root
from designer.model.cache import remember
from designer.model.design import Design
from designer.model.errors import InputError, Place, naming_file, place_text, suggest
from designer.model.files import read_json
from designer.model.parts import Entries, Entry, LinkType, Medium, Part
from designer.model.pools import LanePool, resolve_pools
from designer.model.registry import Registry
from designer.model.validation import validate

Section = Literal["parts", "link_types", "media"]
EntryT = TypeVar("EntryT", bound=Entry)

SECTIONS: tuple[Section, ...] = ("parts", "link_types", "media")
NOUNS: dict[Section, str] = {"parts": "part", "link_types": "link type", "media": "medium"}
USER_FOLDER_VARIABLE = "FABRIC_DESIGNER_CATALOG"

_MODELS: dict[Section, type[Entry]] = {"parts": Part, "link_types": LinkType, "media": Medium}
_REQUIRED: dict[Section, tuple[str, ...]] = {
    "parts": ("kind", "ports"),
    "link_types": ("tier", "bandwidth_GBps"),
    "media": (),
}
_OWN, _SAVED, _USER, _BUILT_IN = range(4)
_MAX_LIKE_CHAIN = 64
_NO_ENTRIES = Entries.model_construct()


def user_catalog_folder() -> Path:
    """Return the folder whose JSON files add to the catalog."""
    chosen = os.environ.get(USER_FOLDER_VARIABLE)
    return Path(chosen) if chosen else user_config_path("fabric-designer") / "catalog"


class Catalog:
    """Resolved entries: `like` is followed, and a link type always has its family."""

    def __init__(self, design: Design | None = None) -> None:
        self.design = design
        self.version = object()
        """The same in catalogs that share what they resolve."""
        self._user: Entries | None = None
        self._resolved: dict[tuple[Section, str], Entry] = {}
        self._pools: dict[str, tuple[LanePool, ...]] = {}

    def part(self, part_id: str, place: Place = ()) -> Part:
        """Return a part; `place` is where its id was written, for the error if there is none."""
        return cast(Part, self.entry("parts", part_id, place))

    def stated_part(self, part_id: str) -> Part:
        """Return a part as it is written, with its `like` not yet followed."""
        return cast(Part, self._find("parts", part_id, _OWN)[0] or self.part(part_id))

    def link_type(self, type_id: str, place: Place = ()) -> LinkType:
        """Return a link type."""
        return cast(LinkType, self.entry("link_types", type_id, place))

    def medium(self, medium_id: str, place: Place = ()) -> Medium:
        """Return a medium."""
        return cast(Medium, self.entry("media", medium_id, place))

    def pools(self, part_id: str) -> tuple[LanePool, ...]:
        """Return a part's pools of lanes, in the order written."""
        if part_id not in self._pools:
            self._pools[part_id] = resolve_pools(part_id, self.part(part_id), self.link_type)
        return self._pools[part_id]

    def entry(self, section: Section, entry_id: str, place: Place = ()) -> Entry:
        """Return an entry of any section."""
        key = section, entry_id
        if key not in self._resolved:
            self._resolved[key] = self._resolve(section, entry_id, _OWN, place, ())
        return self._resolved[key]

    def shared_entry(self, section: Section, entry_id: str) -> Entry:
        """Return an entry as it is when the design's own entries are left aside."""
        return self._resolve(section, entry_id, _SAVED, (), ())

    def ids(self, section: Section) -> list[str]:
        """Return every id that can be looked up, the design's own first."""
        layers = [getattr(self._layer(layer), section) for layer in (_OWN, _USER)]
        added = [item.id for item in PLUGIN_ENTRIES.values() if item.section == section]
        layers += [_built_in_data()[section], added, getattr(self._layer(_SAVED), section)]
        return list(dict.fromkeys(entry_id for layer in layers for entry_id in layer))

    def _layer(self, layer: int) -> Entries | Design:
        if layer == _USER:
            self._user = self._user or user_entries()
            return self._user
        if self.design is None:
            return _NO_ENTRIES
        return self.design if layer == _OWN else self.design.catalog

    def _find(self, section: Section, entry_id: str, first: int) -> tuple[Entry | None, int]:
        for layer in range(first, _BUILT_IN):
            entry = getattr(self._layer(layer), section).get(entry_id)
            if entry is not None:
                return entry, layer
        return _installed(section, entry_id), _BUILT_IN

    def _resolve(
        self, section: Section, entry_id: str, first: int, place: Place, chain: tuple[str, ...]
    ) -> Entry:
        entry, layer = self._find(section, entry_id, first)
        if entry is None:
            others = [other for other in self.ids(section) if other != entry_id]
            fix = suggest(entry_id, others, f'define it under "{section}"')
            raise InputError(f'no {NOUNS[section]} is named "{entry_id}".', fix, place_text(place))
        if layer == _BUILT_IN:
            return entry
        prefix = {_OWN: (), _SAVED: ("catalog",), _USER: (f"{user_catalog_folder()}: ",)}[layer]
        here = (*prefix, section, entry_id)
        if entry.like is not None:
            if len(chain) > _MAX_LIKE_CHAIN:
                loop = ", ".join(dict.fromkeys(chain))
                cause = f'"like" goes round in a cycle, or too far: {loop}.'
                raise InputError(cause, "Give one of them its own specs.", place_text(here))
            start = layer + 1 if entry.like == entry_id else layer
            base = self._resolve(section, entry.like, start, (*here, "like"), (*chain, entry_id))
            entry = _overlay(base, entry, renamed=entry.like != entry_id)
        elif layer != _OWN and (ours := _installed(section, entry_id)) is not None:
            entry = _filled_from(ours, entry)
        return _complete(section, entry_id, entry, here)


def catalog_of(design: Design) -> Catalog:
    """Return a catalog for a design, with what the last resolved if it had the same entries."""
    # By identity, since entries are equal with their pools in any order.
    layers = (getattr(own, section) for own in (design, design.catalog) for section in SECTIONS)
    entries = tuple((*layer, *map(id, layer.values())) for layer in layers)
    catalog = copy(remember("catalog", (entries, _user_files()), lambda: Catalog(design)))
    catalog.design = design
    return catalog


def _stated_specs(entry: Entry) -> dict[str, Any]:
    stated = {key: value for key, value in entry.__dict__.items() if value is not None}
    # The two ways to state a part's power exclude each other, also across `like`.
    for key, rival in (("power_w", "core_power_w"), ("core_power_w", "power_w")):
        if key in stated and isinstance(entry, Part):
            stated.setdefault(rival, None)
    # An energy that is stated outright is not scaled by classes that came with `like`.
    if "pJ_per_bit" in stated:
        stated.setdefault("reach_classes", None)
    return stated


def _overlay(base: EntryT, entry: EntryT, renamed: bool) -> EntryT:
    stated = _stated_specs(entry)
    inherited = [key for key in base.estimates or () if key not in stated]
    estimates = tuple(dict.fromkeys([*inherited, *(entry.estimates or ())]))
    tuning = getattr(base, "tuning", None)
    if tuning is not None and "tuning" in stated:
        changed = stated["tuning"]
        stated["tuning"] = tuning.model_copy(
            update={key: getattr(changed, key) for key in changed.model_fields_set}
        )
    identity = dict.fromkeys(("name", "description", "part_number")) if renamed else {}
    return base.model_copy(
        update=identity | stated | {"like": None, "estimates": estimates or None}
    )


def _filled_from(ours: EntryT, entry: EntryT) -> EntryT:
    """Fill what a saved entry lacks, such as a key added since it was saved."""
    filled = _overlay(ours, entry, renamed=False)
    if set(filled.estimates or ()) == set(ours.estimates or ()):  # Their order means nothing.
        filled = filled.model_copy(update={"estimates": ours.estimates})
    return filled if filled != ours else ours


def _complete(section: Section, entry_id: str, entry: Entry, place: Place) -> Entry:
    for key in _REQUIRED[section]:
        if getattr(entry, key) is None:
            fix = f'Add "{key}", or "like" with the id of a similar {NOUNS[section]}.'
            raise InputError(f'"{key}" is missing.', fix, place_text(place))
    if isinstance(entry, Part) and None not in (entry.power_w, entry.core_power_w):
        cause = 'both "power_w" and "core_power_w" are given.'
        raise InputError(cause, "Keep the one that you know.", place_text(place))
    for key in entry.estimates or ():
        if key not in type(entry).model_fields:
            fix = suggest(key, type(entry).model_fields, "remove it")
            raise InputError(f'"{key}" is not a key.', fix, place_text([*place, "estimates"]))
    if isinstance(entry, LinkType) and entry.family is None:
        return entry.model_copy(update={"family": entry_id})
    return entry


@dataclass(frozen=True)
class CatalogEntry:
    """An entry that a plugin adds, resolved."""

    section: Section
    id: str
    entry: Entry

    @property
    def name(self) -> str:
        return f"{self.section}.{self.id}"


PLUGIN_ENTRIES = Registry("catalog", CatalogEntry)


def catalog_entries(source: Mapping[str, Any] | Path) -> tuple[CatalogEntry, ...]:
    """Check the entries of a catalog file, or of its JSON data, and return them for a plugin."""
    entries = validate(Entries, read_json(source) if isinstance(source, Path) else source)
    catalog = Catalog(Design.model_construct(None, **dict(entries)))
    catalog._user = _NO_ENTRIES  # A plugin's entries are the same for every user.
    keys = [(section, entry_id) for section in SECTIONS for entry_id in getattr(entries, section)]
    for section, entry_id in keys:
        if entry_id in _built_in_data()[section]:
            raise InputError(f'the name "{entry_id}" is taken.', "Choose another.", section)
    for part_id in entries.parts:
        catalog.pools(part_id)
    return tuple(CatalogEntry(*key, catalog.entry(*key)) for key in keys)


def _installed(section: Section, entry_id: str) -> Entry | None:
    if entry_id in _built_in_data()[section]:
        return _built_in(section, entry_id)
    added = PLUGIN_ENTRIES.get(f"{section}.{entry_id}")
    return added.entry if added else None


@load_once
def _built_in_data() -> dict[Section, dict[str, dict[str, Any]]]:
    """Merge our files, in which one entry's keys may be spread by subject."""
    merged: dict[Section, dict[str, dict[str, Any]]] = {section: {} for section in SECTIONS}
    for path in sorted((resource_root() / "catalog").glob("*.json")):
        content = json.loads(path.read_bytes())
        for section in SECTIONS:
            for entry_id, keys in content.get(section, {}).items():
                entry = merged[section].setdefault(entry_id, {})
                estimates = [*(entry.get("estimates") or ()), *keys.get("estimates", ())]
                entry.update(keys, estimates=list(dict.fromkeys(estimates)) or None)
    return merged


@load_once
def _built_in(section: Section, entry_id: str) -> Entry:
    data = _built_in_data()[section][entry_id]
    place = ("built-in catalog", section, entry_id)
    entry = validate(_MODELS[section], data, place)
    if entry.like is not None:
        entry = _overlay(_built_in(section, entry.like), entry, renamed=True)
    return _complete(section, entry_id, entry, place)


@load_once
def built_in_families() -> frozenset[str | None]:
    """Return the families of our own link types."""
    types = _built_in_data()["link_types"]
    return frozenset(cast(LinkType, _built_in("link_types", name)).family for name in types)


def user_entries() -> Entries:
    """Return the entries in the user's catalog folder."""
    if not (stamps := _user_files()):
        return _NO_ENTRIES
    return remember("user catalog", stamps, lambda: _read_user_files([own for own, _ in stamps]))


def _user_files() -> tuple[tuple[Path, int], ...]:
    """Return the files in the user's catalog folder, each with the time of its last change."""
    folder = user_catalog_folder()
    if not os.path.isdir(folder):  # noqa: PTH112 - Path raises on a folder that may not be read.
        return ()
    paths = sorted(p for p in folder.glob("*") if p.suffix.lower() == ".json" and p.name[0] != ".")
    return tuple((path, path.lstat().st_mtime_ns) for path in paths)


def _read_user_files(paths: list[Path]) -> Entries:
    merged: dict[str, Any] = {section: {} for section in SECTIONS}
    for path in paths:
        with naming_file(path):
            entries = validate(Entries, read_json(path))
        for section in SECTIONS:
            for entry_id, entry in getattr(entries, section).items():
                if merged[section].setdefault(entry_id, entry) != entry:
                    cause = "another file in this folder defines it differently."
                    raise InputError(cause, "Rename one.", f"{section}.{entry_id}", str(path))
    return Entries.model_construct(None, **merged)
