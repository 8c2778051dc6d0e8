"""The first page of a comparison: each design per GPU, per megawatt and per dollar."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import isclose
from typing import TypeVar

from designer.model import quantities, units
from designer.model.quantities import Cell
from designer.present.document import Listing, Point, Row, Table
from designer.report.sections.summary import verdict_of
from designer.report.subject import Subject
from designer.report.uncertainty import ASSUMED, Measures, Ranged, measures_of, ratio

T = TypeVar("T")

FLAG = "within uncertainty"
KEY = (
    f"Each change is from the first design. One marked “{FLAG}” is smaller than the uncertainty of "
    f"the two figures. {ASSUMED} Bisection is of each design's outermost tier and, per GPU, for "
    "each on one side. All-reduce is at 1 GiB over all GPUs, and compute is the dense 16-bit peak."
)
_COLUMNS, _LONGEST_NAME = 4, 40
_MILLION = 1e6
_pflops = quantities.measured_in("PFLOP/s")


@dataclass(frozen=True)
class Line:
    """One thing that designs are compared on."""

    title: str
    quantity: quantities.Quantity
    higher_is_better: bool | None
    """None for a matter of size, where neither is better."""
    read: Callable[[Measures], Ranged | None]


def _per_million(unit: Callable[[Measures], Ranged]) -> tuple[Line, ...]:
    return (
        Line("GPUs", quantities.number, True, lambda m: ratio(m.gpus, unit(m), _MILLION)),
        Line("Compute", _pflops, True, lambda m: ratio(m.tflops, unit(m), _MILLION / 1e3)),
        Line(
            "Bisection",
            quantities.bandwidth,
            True,
            lambda m: ratio(m.bisection_GBps, unit(m), _MILLION),
        ),
    )


_ALL_REDUCE = Line(
    "All-reduce bus bandwidth", quantities.bandwidth, True, lambda m: m.all_reduce_GBps
)
_PER_MEGAWATT, _PER_DOLLAR = _per_million(lambda m: m.wall_w), _per_million(lambda m: m.capex_usd)
_LINES = {
    "Whole design": (
        Line("GPUs", quantities.number, None, lambda m: m.gpus),
        Line("Capital cost", quantities.dollars, None, lambda m: m.capex_usd),
        Line("Worst-case latency", quantities.latency, False, lambda m: m.latency_ns),
    ),
    "Per GPU": (
        Line("Bisection", quantities.bandwidth, True, lambda m: m.bisection_per_gpu_GBps),
        _ALL_REDUCE,
        Line("Memory", quantities.measured_in("GB"), True, lambda m: ratio(m.memory_GB, m.gpus)),
        Line("Wall power", quantities.watts, False, lambda m: ratio(m.wall_w, m.gpus)),
        Line("Capital cost", quantities.dollars, False, lambda m: ratio(m.capex_usd, m.gpus)),
        Line("Cost of an hour", quantities.dollars, False, lambda m: m.usd_per_gpu_hour),
    ),
    "Per megawatt at the wall": _PER_MEGAWATT,
    "Per million dollars of capital": _PER_DOLLAR,
}
_CONTESTS = {
    "compute per megawatt": _PER_MEGAWATT[1],
    "compute per dollar": _PER_DOLLAR[1],
    "bisection per dollar": _PER_DOLLAR[2],
    "all-reduce bandwidth": _ALL_REDUCE,
}


def in_groups(items: Sequence[T]) -> Iterator[list[T]]:
    """Yield as many as fit across a page, each time after the first."""
    for start in range(1, len(items), _COLUMNS - 1):
        yield [items[0], *items[start : start + _COLUMNS - 1]]


class Scorecard:
    """Every line for every design."""

    def __init__(self, subjects: Sequence[Subject]) -> None:
        self._subjects = subjects
        self._measures = list(map(measures_of, subjects))
        self._names = [_short_name(subject.name) for subject in subjects]

    def tables(self) -> Iterator[Table]:
        for group in in_groups(range(len(self._subjects))):
            verdicts = [verdict_of(self._subjects[number]) for number in group]
            rows: list[Row] = [["Verdict", *(Cell(v.title[:-1], tone=v.tone) for v in verdicts)]]
            for basis, lines in _LINES.items():
                rows.append([basis])
                for line in lines:
                    base, *others = (line.read(self._measures[number]) for number in group)
                    compared = (_compared(line, own, base) for own in others)
                    rows.append([line.title, _cell(line, base), *compared])
            yield Table("", ("", *(self._names[number] for number in group)), rows)

    def conclusion(self) -> Point:
        """Name a leader only where its range is clear of every other design's."""
        leads: dict[str, list[str]] = {}
        close = []
        for contest, line in _CONTESTS.items():
            contenders = self._contenders(line)
            if len(contenders) == 1:
                leads.setdefault(contenders[0], []).append(contest)
            elif contenders:
                who = "all" if len(contenders) == len(self._names) else units.listed(contenders, 3)
                close.append(contest if who == "all" else f"{contest} (between {who})")
        sentences = [f"{name} leads on {units.listed(own)}." for name, own in leads.items()]
        sentences += [f"Too close to call: {'; '.join(close)}."] if close else []
        if len({own.solution.bisection.tier for own in self._subjects} - {None}) > 1:
            sentences.append("Their outermost tiers differ, so bisection is not like for like.")
        pairs = list(zip(self._names, self._subjects, strict=True))
        if gaps := [name for name, own in pairs if own.unpriced or own.unpowered]:
            sentences.append(f"Flattered by parts with no price or power: {units.listed(gaps, 3)}.")
        if failing := [name for name, own in pairs if not own.solution.passed]:
            sentences.append(f"Failing review: {units.listed(failing, 3)}.")
        title = "It is a trade-off." if leads else "No one design is clearly ahead."
        if len(leads) == 1:
            [(name, won)] = leads.items()
            title = f"{name} leads on {len(won)} of the {len(_CONTESTS)} chief measures."
        text = " ".join(sentences) or "Too few of their figures are known."
        return Point(title, text, "warning" if failing or gaps else "plain")

    def _contenders(self, line: Line) -> list[str]:
        """Return the design with the highest figure, and those that cannot be told from it."""
        figures = zip(map(line.read, self._measures), self._names, strict=True)
        known = sorted(((f, name) for f, name in figures if f), key=lambda own: -own[0].value)
        return [name for own, name in known if len(known) > 1 and own.overlaps(known[0][0])]

    def listing(self) -> Listing:
        headings = ("Basis", "Figure", "Design", "Unit", "Value", "Low", "High")
        return Listing("Ranges", (*headings, "Change (%)", FLAG.capitalize()), self._ranges)

    def _ranges(self) -> Iterator[tuple[object, ...]]:
        for basis, lines in _LINES.items():
            for line in lines:
                figures = list(map(line.read, self._measures))
                base = figures[0]
                for number, (subject, own) in enumerate(zip(self._subjects, figures, strict=True)):
                    if own is None:
                        continue
                    change = flag = None
                    if number and base is not None:
                        change, flag = _percent(own, base), "yes" if own.overlaps(base) else "no"
                    what = (basis, line.title, subject.name, line.quantity.unit)
                    yield *what, own.value, own.low, own.high, change, flag


def _short_name(name: str) -> str:
    """Cut out the middle, since variants of one design differ at the end."""
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"


def _percent(own: Ranged, base: Ranged) -> float | None:
    return 100 * (own.value / base.value - 1) if base.value else None


def _cell(line: Line, own: Ranged | None) -> Cell:
    if own is None:
        return line.quantity(None)
    return line.quantity(own.value, own.estimated)


def _compared(line: Line, own: Ranged | None, base: Ranged | None) -> Cell:
    cell = _cell(line, own)
    if own is None or base is None or line.higher_is_better is None:
        return cell
    if isclose(own.value, base.value):
        return replace(cell, note="same")
    percent = _percent(own, base)
    change = "more" if percent is None else f"{percent:+,.{1 if abs(percent) < 10 else 0}f}%"
    if own.overlaps(base):
        return replace(cell, note=f"{change}, {FLAG}", tone="muted")
    if (own.value > base.value) == line.higher_is_better:
        return replace(cell, note=f"{change}, better", tone="good")
    return replace(cell, note=f"{change}, worse", tone="error")
