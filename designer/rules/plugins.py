"""The findings about plugins that did not load, or whose analysis failed."""

from collections.abc import Iterable, Iterator

from designer.model.registry import Plugin, PluginError
from designer.rules.registry import Issue, Rule, declare

NOT_CHECKED = declare(
    "plugin-not-checked",
    "error",
    "A plugin's rules, analyses or metrics did not load or run, so what they check has not passed.",
)
SKIPPED = declare(
    "plugin-skipped",
    "warning",
    "A plugin's templates, catalog entries, formats or algorithms did not load.",
)
_GROUPS_THAT_CHECK_NOTHING = ("templates", "catalog", "readers", "writers", "algorithms")


def plugin_issues(
    plugins: Iterable[Plugin], errors: Iterable[PluginError]
) -> Iterator[tuple[Rule, Issue]]:
    """Yield an issue, with its rule, for each plugin that is skipped and each error of one."""
    for plugin in plugins:
        if plugin.failure:
            rule = SKIPPED if plugin.group in _GROUPS_THAT_CHECK_NOTHING else NOT_CHECKED
            yield rule, Issue((), str(plugin), "Correct the plugin, or uninstall it.")
    for error in errors:
        yield NOT_CHECKED, Issue((), error.cause, error.fix)
