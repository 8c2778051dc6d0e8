"""Searches over the ways to run a workload, and its results in tables."""
