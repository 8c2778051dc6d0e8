"""An analysis: one result of a solve, and the inputs that it declares."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np
from pydantic_core import to_json

from designer.fabric.fabric import Fabric
from designer.graph.arrays import Bools, Content, Ints, digest
from designer.model import defaults
from designer.model.cache import remember
from designer.model.design import Block
from designer.model.parts import Entry, LinkType, Medium, Part
from designer.model.physical import PartPhysics


@dataclass(frozen=True)
class Analysis:
    """A result that a session computes in each solve, and reuses while its inputs are the same.

    It is `solution.results[name]`. It crosses to the window, so it must pickle.
    """

    name: str
    compute: Callable[..., Any]
    """Called with the fabric, then the result of each analysis in `uses`."""
    inputs: tuple[str, ...] = ("design",)
    """All that it reads of the fabric: names in `INPUTS`, or design keys such as "site.pue"."""
    uses: tuple[str, ...] = ()
    applies: Callable[[Fabric], bool] = lambda fabric: True
    """Where it does not apply, the result is None."""
    order: int = 100
    """Quick ones go first, so that the window shows them first."""


def input_key(fabric: Fabric, name: str) -> Hashable:
    """Return a key that differs between two fabrics whenever this input of theirs does."""
    if name in INPUTS:
        return INPUTS[name](fabric)
    return digest(to_json(attrgetter(name)(fabric.design)))


# Keys are left out of an input rather than listed in it, so that a new one is never overlooked.
_BLOCK_KEYS_BESIDE_WIRING = {
    "layout",
    "description",
    "budgets",
    "price_usd",
    "part_number",
    "enclosure",
    "placement",
}
_DESIGN_KEYS_BESIDE_WIRING = _BLOCK_KEYS_BESIDE_WIRING | {
    "name",
    "template",
    "traffic",
    "site",
    "economics",
    "effort",
    "workloads",
    "severities",
    "waivers",
    "assumptions",
    "parts",
    "link_types",
    "media",
    "catalog",
}
_SPECS = {*Part.model_fields, *LinkType.model_fields, *Medium.model_fields} - {"estimates"}
_PRICES = {key for key in _SPECS if "price_usd" in key}
_TIMING = {key for key in _SPECS - _PRICES if "power_w" not in key} - {
    *PartPhysics.model_fields,
    "pJ_per_bit",
    "reach_classes",
    "failure_rate_fit",
}


def _design_key(fabric: Fabric) -> Hashable:
    left_out: dict[str, Any] = {"layout": True, "blocks": {"__all__": {"layout"}}}
    text = fabric.design.model_dump_json(exclude=left_out, exclude_defaults=True)
    return digest(text, _specs_key(fabric, _SPECS))


def _wiring_key(fabric: Fabric) -> Hashable:
    def wiring(block: Block, left_out: set[str]) -> list[Any]:
        return [value for key, value in vars(block).items() if key not in left_out]

    design = fabric.design
    blocks = [(name, wiring(own, _BLOCK_KEYS_BESIDE_WIRING)) for name, own in design.blocks.items()]
    return Content(wiring(design, _DESIGN_KEYS_BESIDE_WIRING | {"blocks"}), blocks)


def _graph_key(fabric: Fabric) -> Hashable:
    names = fabric.part_ids, fabric.link_type_ids
    return Content(*names, fabric.graph_key, *fabric.components.columns, fabric.tiers.host)


def _delays_key(fabric: Fabric) -> Hashable:
    own = fabric.runs.classes
    parts = [(defaults.through_ns(part), part.endpoint_ns) for part in fabric.parts]
    by_class = own.medium, own.length_is_default, fabric.run_latency_ns
    return Content(
        fabric.runs.medium_ids, *by_class, parts, fabric.components.part, *_sorted(fabric)
    )


def _sorted(fabric: Fabric) -> tuple[Ints | Bools, ...]:
    """Return what says which class of runs each link is in."""
    sorting = fabric.runs.sorting
    return sorting.inner.like, sorting.outer.like, sorting.is_outer


def _placement_key(fabric: Fabric) -> Hashable:
    site = fabric.design.site
    boxes = [(block.enclosure, block.placement) for block in fabric.blocks]
    hall = (site.rack_pitch_m, site.row_pitch_m, site.cable_tray_height_m, site.cable_slack_m)
    runs, floor = fabric.runs, fabric.floor
    # Placements are equal with their lines in any order, though a later line wins.
    places = floor.box_rack, floor.box_unit, runs.classes.length_m, fabric.boards.spot_mm
    # A Touchstone file can change while the design does not.
    measured = [(build.demand.measured_dB, build.demand.unread.keys()) for build in runs.builds]
    media = runs.medium_ids, runs.classes.medium
    return Content(boxes, hall, *places, repr(measured), *media, *_sorted(fabric))


def _boxes_key(fabric: Fabric) -> Hashable:
    # Only a generated design has buildings.
    return Content(fabric.enclosures.box, fabric.enclosures.is_loose, not fabric.design.template)


def _prices_key(fabric: Fabric) -> Hashable:
    quotes = [(block.price_usd, block.part_number) for block in fabric.blocks]
    return Content(_specs_key(fabric, _PRICES), quotes, fabric.design.economics)


def _bandwidth_estimates_key(fabric: Fabric) -> Hashable:
    is_estimate = np.array([t.is_estimate("bandwidth_GBps") for t in fabric.link_types], bool)
    stand_ins = [(part.name, part.estimates) if part.stand_in else None for part in fabric.parts]
    return digest(is_estimate, repr(stand_ins))


def _specs_key(fabric: Fabric, keys: set[str]) -> bytes:
    """Return a key of some specs of the parts, link types and media in use."""

    def wanted(entry: Entry) -> tuple[list[Any], list[str]]:
        values = [value for key, value in vars(entry).items() if key in keys]
        return values, [key for key in entry.estimates or () if key in keys]

    every_lead = (lead for build in fabric.runs.builds for lead in build.leads)
    leads = {lead.medium_id: lead.medium for lead in every_lead if lead.medium}
    entries = (*fabric.parts, *fabric.link_types, *fabric.runs.media, *leads.values())
    key = Content(entries, keys)
    return remember("specs", key, lambda: digest(to_json(list(map(wanted, entries)))), keep=4)


INPUTS: dict[str, Callable[[Fabric], Hashable]] = {
    "design": _design_key,
    "wiring": _wiring_key,
    "graph": _graph_key,
    "delays": _delays_key,
    "placement": _placement_key,
    "boxes": _boxes_key,
    "specs": lambda fabric: _specs_key(fabric, _SPECS - _PRICES),
    "timing_specs": lambda fabric: _specs_key(fabric, _TIMING),
    "bandwidth_estimates": _bandwidth_estimates_key,
    "prices": _prices_key,
}
