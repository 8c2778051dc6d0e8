"""The workloads panel."""
