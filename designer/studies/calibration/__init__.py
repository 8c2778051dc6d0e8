"""Compares projections with measurements, and fits constants to them."""

from designer.studies.calibration.overlays import Overlay, overlay
from designer.studies.calibration.own_fit import DesignFit, fit_design

__all__ = ["DesignFit", "Overlay", "fit_design", "overlay"]
