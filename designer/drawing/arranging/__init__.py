"""Automatic layout: a position for every box that has none."""
