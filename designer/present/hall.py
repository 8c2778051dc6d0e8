"""What fits in a hall, against each of its limits."""

from designer.model.quantities import mark_estimate, share, watts
from designer.model.units import counted
from designer.present.document import Row, Table
from designer.studies.hall import LIMITS, HallFit, Use


def fit_text(fit: HallFit) -> str:
    return mark_estimate(f"{counted(fit.gpus, 'GPU')} in {counted(fit.racks, 'rack')}")


def limits_table(fit: HallFit) -> Table:
    return Table("", ("Limit", "Used", "Available", "Share"), list(map(_row, fit.uses)))


def _row(use: Use) -> Row:
    title, quantity = LIMITS[use.limit]
    estimated = quantity is watts
    used = quantity(use.used, estimated)
    return title.capitalize(), used, quantity(use.available), share(use.share, estimated)
