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
    "algorithms": "designer.solver.collectives.algorithms:ALGORITHMS",
    "templates": "designer.topologies.registry:TEMPLATES",
    "catalog": "designer.model.catalog:PLUGIN_ENTRIES",
    "readers": "designer.formats.sources:READERS",
    "writers": "designer.formats.exporting:WRITERS",
}


@load_once
def installed_plugins() -> tuple[Plugin, ...]:
    """Load every plugin, and return what each adds or why it is skipped."""
    declared = [Plugin.of(entry) for entry in plugin_entry_points()]
    plugins: list[Plugin] = []
    for group in dict.fromkeys(plugin.group for plugin in declared):
        if group in REGISTRIES:
            plugins += resolve_name(REGISTRIES[group]).plugins
    for plugin in declared:
        if plugin.group not in REGISTRIES:
            fix = suggest(plugin.group, REGISTRIES).removesuffix(".")
            failure = f"there is no group {GROUP_PREFIX}{plugin.group}. {fix}"
            plugins.append(replace(plugin, failure=failure))
            PLUGIN_LOG.warning("%s", plugins[-1])
    return tuple(plugins)
