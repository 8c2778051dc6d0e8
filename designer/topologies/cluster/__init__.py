"""Fat trees over any node."""

from designer.topologies.cluster.assembly import cluster_of
from designer.topologies.cluster.request import CLUSTER_PARAMETERS

__all__ = ["CLUSTER_PARAMETERS", "cluster_of"]
