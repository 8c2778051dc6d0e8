"""Searches over the ways to run a workload."""
