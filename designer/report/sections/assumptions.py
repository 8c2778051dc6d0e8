"""Every assumption and estimate behind the metrics, with its source."""

import re
from collections.abc import Iterator, Sequence

from pydantic import BaseModel

from designer.model import quantities, units
from designer.model.quantities import Cell
from designer.present import prose
from designer.present.document import Block, Listing, Paragraph, Row, Table
from designer.report.subject import Subject
from designer.version import __version__

_MAX_ASSUMPTIONS = 60
_MAX_ENTRIES = 40
_KEY_WORDS = {
    "pJ_per_bit": "energy per bit",
    "ns_per_m": "delay per metre",
    "endpoint_ns": "latency inside the GPU",
    "lane_Gbps": "lane rate",
    "tflops": "compute",
    "memory_GBps": "memory bandwidth",
}
# The specs that take a default when an entry of each kind leaves them out.
_DEFAULTED = {
    "part": ("price_usd",),
    "link type": ("latency_ns", "pJ_per_bit"),
    "medium": ("ns_per_m",),
}
_UNIT_ENDING = re.compile(r"_(usd|ns|w|c|m|mm|kg|fit|dB|GB|GBps|Gbps|K)(_(per|by)_.*)?$")
_SETTINGS = (
    ("site", "inlet_air_c", "Inlet air", quantities.celsius),
    ("site", "coolant_c", "Coolant supply", quantities.celsius),
    ("site", "altitude_m", "Altitude", quantities.metres),
    ("site", "typical_load", "Typical load, from idle to peak", quantities.share),
    ("site", "cable_slack_m", "Slack on each routed cable", quantities.metres),
    ("economics", "years", "Ownership and depreciation", quantities.measured_in("years")),
    ("economics", "electricity_usd_per_kWh", "Electricity", quantities.measured_in("$/kWh")),
    ("economics", "support_share_per_year", "Support each year, of capital cost", quantities.share),
    ("economics", "residual_share", "Resale, of capital cost", quantities.share),
    ("economics", "utilisation", "Hours in use", quantities.share),
)


def provenance(subjects: Sequence[Subject]) -> Table:
    """Return what it takes to make the same report again."""
    rows = [(subject.name, subject.hash) for subject in subjects]
    title = f"Solved by Fabric Designer {__version__}"
    return Table(title, ("Design", "SHA-256 of its file, as this version saves it"), rows)


def assumptions_section(subject: Subject) -> Iterator[Block]:
    design = subject.design
    yield Paragraph(
        f"A number marked {quantities.ESTIMATE_MARK} rests on at least one estimate or default, "
        "and is rounded to the precision that it has. Each section says which ones it uses. "
        "Stating a value in the design replaces its estimate."
    )
    if design.assumptions:
        rows = [
            (own.text, units.listed(own.where, 3) or "The design", own.option or "")
            for own in design.assumptions
        ]
        headings = ("Assumption", "Where", "Set by")
        yield Table("Assumed by the design", headings, rows, _MAX_ASSUMPTIONS)
    yield Table("Site and economics", ("Setting", "Value", "Source"), list(_settings(subject)))
    if subject.entries:
        headings = ("Entry", "Estimated specs", "Source")
        yield Table("Catalog entries", headings, list(_entries(subject)), _MAX_ENTRIES)
        columns = ("Entry", "Spec, with its unit", "Value", "Estimate", "Source")
        yield Listing("Catalog specs", columns, lambda: _every_spec(subject))
    yield provenance([subject])


def _settings(subject: Subject) -> Iterator[Row]:
    def source(record: BaseModel, key: str) -> str:
        is_default = getattr(record, key) == type(record).model_fields[key].default
        return "Default" if is_default else "Stated in the design"

    site = subject.design.site
    pue = quantities.number(subject.solution.power.pue, estimated=site.pue is None)
    yield "Power usage effectiveness", pue, source(site, "pue")
    for group, key, title, quantity in _SETTINGS:
        record = getattr(subject.design, group)
        yield title, quantity(getattr(record, key)), source(record, key)


def _entries(subject: Subject) -> Iterator[Row]:
    for kind, name, entry in subject.entries:
        note = f"{kind}, hypothetical" if entry.hypothetical else kind
        unstated = [key for key in _DEFAULTED[kind] if getattr(entry, key) is None]
        words = [*map(_in_words, entry.estimates or ())]
        words += [f"{_in_words(key)} (by default)" for key in unstated]
        estimates = ", ".join(words) or "none marked"
        if reason := getattr(entry, "stand_in", None):
            estimates = f"all, since it is a stand-in: {reason}"
        yield Cell(name, note=note), estimates, entry.source or "Not given"


def _in_words(key: str) -> str:
    return _KEY_WORDS.get(key) or _UNIT_ENDING.sub("", key).replace("_", " ")


def _every_spec(subject: Subject) -> Iterator[tuple[object, ...]]:
    for _, name, entry in subject.entries:
        data = entry.model_dump(mode="json", exclude_none=True, exclude={"source", "estimates"})
        for key, value in prose.flatten(data):
            is_estimate = entry.is_estimate(key.partition(".")[0])
            yield name, key, value, "yes" if is_estimate else "no", entry.source
