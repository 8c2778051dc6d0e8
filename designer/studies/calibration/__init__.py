"""Compares projections with measurements, and fits constants to them."""
