"""The least margin of any working electrical channel."""

import numpy as np

from designer.fabric.fabric import Fabric
from designer.metrics.metric import Budget, Metric, Reading
from designer.model.quantities import decibels
from designer.solver.analysis import Analysis


def _least_margin(fabric: Fabric) -> Reading:
    """Fibres are left out, since their budgets of 2 to 4 dB would always be the least."""
    runs = fabric.runs.classes
    is_fibre = np.array([bool(own.medium and own.medium.optical) for own in runs.builds], bool)
    margins_dB = np.where(is_fibre[runs.build] | runs.links.failed, np.inf, runs.margin_dB)
    if not np.isfinite(margins_dB.min(initial=np.inf)):
        return Reading(None, note="Needs a link over a trace or passive copper")
    least = np.lexsort((fabric.runs.example, margins_dB))[0]
    link, margin_dB = int(fabric.runs.example[least]), float(margins_dB[least])
    doubt_dB = decibels.error * (runs.builds[runs.build[least]].budget_dB - margin_dB)
    where, name = fabric.link_id(link), fabric.link_name(link)
    return Reading(
        margin_dB, True, margin_dB - doubt_dB, margin_dB + doubt_dB, note=name, place=where
    )


LEAST_MARGIN = Analysis("signal_margin", _least_margin, ("wiring", "specs", "placement"), order=45)
SIGNAL_MARGIN = Metric(
    "signal_margin_dB",
    "Signal margin",
    decibels,
    "signal_margin",
    lambda reading: reading,
    higher_is_better=True,
    budget=Budget(
        "min_signal_margin_dB",
        "budget-signal-margin",
        fix=lambda reading, excess: f"Take {excess} out of that channel; `links` has its segments",
        where=lambda fabric, reading, part: (reading.place,),
    ),
    overlay="margin",
    icon="link",
    is_headline=False,
    is_secondary=True,
    is_optional=True,
    bases=(),
    uncertainty="±10% of the channel's loss",
    order=37,
)
