"""Shifts traffic between the planes of a network, as a NIC with a port on each of them can."""

import numpy as np

from designer.graph.arrays import Floats, Ints, distinct
from designer.graph.components import connected_labels


def plane_scales(time: Floats, nic: Ints, plane: Ints, carried: Floats) -> Floats:
    """Return a factor for each plane's loads, so that those which the same NICs share end together.

    `time` is by plane. The rest is by port in use. A plane that takes T for the share s gets a
    share in proportion to s / T.
    """
    planes, (nics, nic) = len(time), distinct(nic)
    sets = connected_labels(planes + len(nics), plane, planes + nic)
    of_plane, of_nic, count = sets[:planes], sets[planes:], int(sets.max()) + 1
    carried = np.bincount(plane, carried, planes).astype(float)
    pace = np.divide(carried, time, out=np.zeros(planes), where=carried > 0)
    # Traffic can move only if every NIC is on every plane.
    pairs = np.bincount(of_plane.take(distinct(nic * planes + plane)[0] % planes), minlength=count)
    is_full = pairs == np.bincount(of_plane, minlength=count) * np.bincount(of_nic, minlength=count)
    whole, together = (np.bincount(of_plane, own)[of_plane] for own in (carried, pace))
    moves = is_full[of_plane] & (carried > 0)
    return np.divide(whole, together * time, out=np.ones(planes), where=moves)
