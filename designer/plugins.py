"""What a plugin imports. Like `designer.__all__`, these names are kept in later releases."""

from designer.fabric.fabric import Fabric
from designer.formats.description import End, Network, NetworkCable, Node, Reader
from designer.formats.writers.exported import Exported, Writer
from designer.installed import installed_plugins
from designer.model.catalog import catalog_entries
from designer.rules.registry import Issue, component_issue, link_issue, rule
from designer.solver.analysis import Analysis
from designer.topologies.parameters import Parameter, Template

__all__ = [
    "Analysis",
    "End",
    "Exported",
    "Fabric",
    "Issue",
    "Network",
    "NetworkCable",
    "Node",
    "Parameter",
    "Reader",
    "Template",
    "Writer",
    "catalog_entries",
    "component_issue",
    "installed_plugins",
    "link_issue",
    "rule",
]
