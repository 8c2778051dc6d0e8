"""Workloads, as a design or a workload file states them."""

from typing import Literal

from designer.model.base import Record


class Workload(Record):
    """A job to run on the design."""

    kind: Literal["training", "inference", "collectives"]
