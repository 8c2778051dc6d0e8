"""Reads a record's fields: their names for people, units, types, and values as text."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel

from designer.bundled import load_once, read_toml
from designer.gui.forms.numbers import not_a_number, read_number
from designer.model.base import annotation_of
from designer.model.parts import Entry
from designer.model.units import check_separators

# A comma inside brackets belongs to a range, as in node[0,2].
_LIST_ITEM = re.compile(r"(?:\[[^\]]*\]|[^,])+")
_FLAGS = {"true": True, "false": False}


def name_and_unit(key: str) -> tuple[str, str]:
    """Turn `max_power_w` into ("Max power", "W")."""
    facts = read_toml("forms.toml")
    units, acronyms, spellings = facts["units"], facts["acronyms"], facts["spellings"]
    if key in facts["whole_keys"]:
        name, unit = facts["whole_keys"][key]
        return name, unit
    if "_by_" in key:
        return " by ".join(map(heading_of, key.split("_by_"))), ""
    # What follows "per" is the end of a rate, and not the unit of the whole.
    ends = (end for end in units if key.endswith(f"_{end}") and not key.endswith(f"_per_{end}"))
    suffix = next(ends, "")
    words = key.removesuffix(f"_{suffix}").split("_")
    text = " ".join(w.upper() if w in acronyms else spellings.get(w, w) for w in words)
    text = re.sub(r"\b(in|out of) band\b", lambda found: found[0].replace(" ", "-"), text)
    return text[:1].upper() + text[1:], units.get(suffix, "")


def description_of(model: type[BaseModel], key: str) -> str:
    """Return what a key means, with the record's other keys named as its form names them."""

    def named(word: re.Match[str]) -> str:
        return name_and_unit(word[0])[0] if word[0] in model.model_fields else word[0]

    return re.sub(r"\w+_\w+", named, model.model_fields[key].description or "")


def heading_of(key: str) -> str:
    """Turn `length_m` into "Length (m)"."""
    name, unit = name_and_unit(key)
    return f"{name} ({unit})" if unit else name


@dataclass(frozen=True)
class Accepts:
    """What a field's type annotation allows, with unions flattened."""

    scalars: tuple[type, ...]
    choices: tuple[Any, ...]
    records: tuple[type[BaseModel], ...]
    item: Any
    """The annotation of a list's items, or None."""
    fixed: tuple[Any, ...]
    """The annotations of a list of fixed length."""
    entry: tuple[Any, ...]
    """The annotations of a mapping's keys and values."""
    optional: bool

    @classmethod
    def of(cls, annotation: Any) -> "Accepts":
        members = list(_members(annotation))

        def arguments(origin: Any) -> list[tuple[Any, ...]]:
            return [get_args(member) for member in members if get_origin(member) is origin]

        return cls(
            scalars=tuple(kind for kind in (bool, int, float, str) if kind in members),
            choices=tuple(choice for each in arguments(Literal) for choice in each),
            records=tuple(m for m in members if isinstance(m, type) and issubclass(m, BaseModel)),
            item=next((each[0] for each in arguments(tuple) if each[-1] is ...), None),
            fixed=next((each for each in arguments(tuple) if each[-1] is not ...), ()),
            entry=next(iter(arguments(dict)), ()),
            optional=NoneType in members,
        )

    @property
    def is_simple(self) -> bool:
        """Whether one line of text can say it."""
        inner = Accepts.of(self.item) if self.item is not None else None
        is_flat = inner is None or (inner.is_simple and inner.item is None)
        return is_flat and not (self.records or self.entry or self.fixed)


def _members(annotation: Any) -> Iterator[Any]:
    if get_origin(annotation) is Annotated:
        yield from _members(get_args(annotation)[0])
    elif get_origin(annotation) in (Union, UnionType):
        for member in get_args(annotation):
            yield from _members(member)
    else:
        yield annotation


@load_once
def defaults_of(model: type[BaseModel]) -> dict[str, Any]:
    """Return the default of each key that has one."""
    optional = (item for item in model.model_fields.items() if not item[1].is_required())
    return {key: field.get_default(call_default_factory=True) for key, field in optional}


def accepted_by(model: type[BaseModel], key: str) -> Accepts:
    return Accepts.of(annotation_of(model, key))


def stated(value: Any) -> dict[str, Any]:
    """Return the keys of a record, or of a draft of one, that are not at their default."""
    if isinstance(value, BaseModel):
        defaults = defaults_of(type(value))
        return {k: v for k, v in vars(value).items() if k not in defaults or v != defaults[k]}
    return dict(value) if isinstance(value, Mapping) else {}


def with_key(value: Any, key: str, item: Any) -> dict[str, Any]:
    """Return a record's or a mapping's keys with one changed, or left out for None."""
    return {k: v for k, v in (stated(value) | {key: item}).items() if v is not None}


def common_first(model: type[BaseModel]) -> list[str]:
    """Return a record's keys: those most often set, then the others, then the notes about it."""
    facts = read_toml("forms.toml")
    first = facts["first_keys"].get(model.__name__, [])
    last = facts["last_keys"] if issubclass(model, Entry) else []
    return [
        key
        for key in (*first, *(key for key in model.model_fields if key not in first + last), *last)
        if key in model.model_fields
    ]


def value_text(value: Any, is_grouped: bool = True) -> str:
    """Write a value so that `parse_value` reads it back; a record as a one-line summary.

    Digits cannot be grouped in a field that takes a list, whose items commas part.
    """
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        comma = "," if is_grouped else ""
        if isinstance(value, int):
            return f"{value:{comma}d}"
        return f"{value:{comma}.12g}" if abs(value) < 1e12 else f"{value:{comma}.0f}"
    if isinstance(value, tuple | list):
        return ", ".join(value_text(item, False) for item in value[:10_000])
    if isinstance(value, BaseModel | Mapping):
        return " · ".join(f"{key} {value_text(item)[:80]}" for key, item in stated(value).items())
    return "" if value is None else str(value)


def parse_value(text: str, accepts: Accepts, unit: str = "") -> Any:
    """Read what was typed. Nothing at all is None, which stands for the default.

    A number may end in any unit of the same kind as the field's `unit`: 60 TB/s, $2.5M.
    """
    text = text.strip()
    if not text:
        return None
    if accepts.item is not None:
        inner = Accepts.of(accepts.item)
        items = tuple(parse_value(p, inner, unit) for p in _LIST_ITEM.findall(text) if p.strip())
        return items[0] if len(items) == 1 and accepts.scalars else items
    for choice in accepts.choices:
        if str(choice).casefold() == text.casefold():
            return choice
    if bool in accepts.scalars and text.casefold() in _FLAGS:
        return _FLAGS[text.casefold()]
    takes_text = str in accepts.scalars or not accepts.scalars
    if {int, float} & set(accepts.scalars):
        if float not in accepts.scalars and "." in text:
            check_separators(text)
        number = read_number(text, unit)
        if number is not None:
            return number
        if not takes_text and not accepts.choices:
            raise not_a_number(text, unit)
    return text
