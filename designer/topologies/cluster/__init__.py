"""Networks of nodes: fat trees and dragonflies."""

from designer.topologies.cluster.fat_tree import cluster_of
from designer.topologies.cluster.request import CLUSTER_PARAMETERS

__all__ = ["CLUSTER_PARAMETERS", "cluster_of"]
