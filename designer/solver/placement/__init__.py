"""Automatic placement, and the limits that it keeps to."""
