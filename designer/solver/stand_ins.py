"""The sentences that a result carries while it rests on a stand-in part or an estimate."""

import numpy as np

from designer.fabric.fabric import Fabric
from designer.graph.arrays import Ints
from designer.model.units import listed


def stand_in_notes(
    fabric: Fabric, components: Ints | None = None, key: str | None = None
) -> tuple[str, ...]:
    """Name the stand-ins among some components, or all; with `key`, those that estimate it."""
    names = {
        index: part.name or fabric.part_ids[index]
        for index, part in enumerate(fabric.parts)
        if part.stand_in and key in (None, *(part.estimates or ()))
    }
    if not names:
        return ()
    parts = fabric.components.part[fabric.components.example if components is None else components]
    used = [names[index] for index in np.unique(parts).tolist() if index in names]
    return (f"This rests on a stand-in for the real hardware: {listed(used)}.",) if used else ()


def estimate_notes(guesses: list[str]) -> tuple[str, ...]:
    """Name the estimates and defaults that a result rests on, if any."""
    return (f"Estimated: {'; '.join(guesses)}.",) if guesses else ()
