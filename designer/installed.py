"""The plugins that are installed, of every group."""

from dataclasses import replace
from pkgutil import resolve_name

from designer.bundled import load_once
from designer.model.errors import suggest
from designer.model.registry import GROUP_PREFIX, PLUGIN_LOG, Plugin, plugin_entry_points

# By name, so that only a group that has a plugin is imported.
REGISTRIES = {
    "rules": "designer.rules.registry:RULES",
    "analyses": "designer.solver.analyses:ANALYSES",
    "metrics": "designer.metrics.metric:METRICS",
    "algorithms": "designer.solver.collectives.algorithms:ALGORITHMS",
    "templates": "designer.topologies.registry:TEMPLATES",
    "catalog": "designer.model.catalog:PLUGIN_ENTRIES",
    "readers": "designer.formats.sources:READERS",
    "writers": "designer.formats.exporting:WRITERS",
}


def installed_plugins() -> tuple[Plugin, ...]:
    """Load every plugin, and return what each adds or why it is skipped."""
    declared = {entry.group.removeprefix(GROUP_PREFIX) for entry in plugin_entry_points()}
    registries = [resolve_name(home) for group, home in REGISTRIES.items() if group in declared]
    return (*(plugin for registry in registries for plugin in registry.plugins), *_of_no_group())


@load_once
def _of_no_group() -> list[Plugin]:
    skipped = []
    for plugin in map(Plugin.of, plugin_entry_points()):
        if plugin.group not in REGISTRIES:
            fix = suggest(plugin.group, REGISTRIES).removesuffix(".")
            failure = f"there is no group {GROUP_PREFIX}{plugin.group}. {fix}"
            skipped.append(replace(plugin, failure=failure))
            PLUGIN_LOG.warning("%s", skipped[-1])
    return skipped
