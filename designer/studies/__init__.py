"""Work that takes many solves: sweeps, searches, calibration and comparisons."""
