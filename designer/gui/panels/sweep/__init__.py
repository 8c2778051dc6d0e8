"""Sweeps and searches in the window."""
