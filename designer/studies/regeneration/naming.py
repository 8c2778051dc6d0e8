"""Keeps the names and descriptions that a generator wrote true to the hardware."""

import re

from designer.model.catalog import Catalog

_MODEL = re.compile(r"\b[A-Za-z]+[0-9]\w*")


def name_gpu(text: str, catalog: Catalog, old: str | None, new: str | None) -> str:
    """Put one GPU in place of another in a text: by its whole name, or by its model, as "H100"."""
    if old is None or new is None or old == new or old not in catalog.ids("parts"):
        return text
    was, now = (_gpu_name(catalog, part) for part in (old, new))
    if was in text:
        return text.replace(was, now)
    old_model, new_model = _MODEL.search(was), _MODEL.search(now)
    model = new_model[0] if new_model and now != new else now
    return re.sub(rf"\b{old_model[0]}\b", lambda _: model, text) if old_model else text


def _gpu_name(catalog: Catalog, part_id: str) -> str:
    """A part of the user's own goes by its id, rather than by the name of one that it is like."""
    stated = catalog.stated_part(part_id)
    return (catalog.part(part_id) if stated.like == part_id else stated).name or part_id


def is_generated(text: str, *written: str) -> bool:
    """Say whether a text is one of those that a generator writes, but for its numbers."""
    return _wording(text) in map(_wording, written)


def _wording(text: str) -> str:
    # An edit of the node may have changed its ports and the tiers since this was written.
    text = re.sub(r"\d[\d,]*", "#", text).replace("switch tiers", "switch tier")
    return re.sub(r" with # × [^,]*, ", " ", text)
