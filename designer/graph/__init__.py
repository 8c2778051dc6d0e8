"""Kernels on graphs given as arrays of nodes and edges. Nothing here knows of GPUs or cables."""
