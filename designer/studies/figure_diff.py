"""How the figures of one solution differ from those of another."""

from dataclasses import dataclass, field

from designer.model.results import NOT_IN_JSON
from designer.model.units import MISSING
from designer.solver.solution import Solution
from designer.studies.headline import Figure, headline_figures

_ROUNDING_PERCENT = 1e-7


@dataclass(frozen=True)
class FigureChange:
    """One figure, before and after."""

    key: str
    title: str
    old: float | None
    new: float | None
    change_percent: float | None
    """None where either is missing, or the old one is 0."""
    worse: bool
    estimated: bool
    figure: Figure = field(metadata=NOT_IN_JSON)

    @property
    def changed(self) -> bool:
        return self.old != self.new if self.change_percent is None else self.change_percent != 0

    @property
    def change_text(self) -> str:
        if not self.changed:
            return "same"
        if self.change_percent is None:
            return "gone" if self.new is None else "new" if self.old is None else MISSING
        return f"{self.change_percent:+.{1 if abs(self.change_percent) >= 0.1 else 4}f}%"

    def is_worse_beyond(self, tolerance_percent: float) -> bool:
        change = self.change_percent
        return self.worse and (
            change is None or abs(change) > tolerance_percent + _ROUNDING_PERCENT
        )


def compare(old: Solution, new: Solution) -> list[FigureChange]:
    """Compare every headline figure, tier by tier."""
    before, after = ({f.key: f for f in headline_figures(solution)} for solution in (old, new))
    changes = []
    for key, figure in (before | after).items():
        was, now = (side[key].value if key in side else None for side in (before, after))
        percent = None
        if was is not None and now is not None:
            percent = 100 * (now - was) / abs(was) if was else None
            percent = (
                0.0 if was == now or (percent and abs(percent) < _ROUNDING_PERCENT) else percent
            )
            worse = percent != 0 and (now < was) == figure.higher_is_better
        else:
            worse = was is not None and _is_a_loss(key, new)
        changes.append(
            FigureChange(key, figure.title, was, now, percent, worse, figure.estimated, figure)
        )
    return changes


def _is_a_loss(key: str, new: Solution) -> bool:
    """An outer tier also vanishes when an inner one grows to join all, which is a gain."""
    return "scale-up" in key or new.largest_group is not None
