"""Routes: which links carry the traffic between two GPUs, and how much of it each takes.

A link here is an edge of the forwarding graph. Loads are arrays of shape (2, links): what goes
from `a` to `b`, and what comes back.
"""
