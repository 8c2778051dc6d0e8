"""The one way in which built-in items and plugins' are found: rules, templates and the rest."""

import logging
import sys
from collections.abc import Callable, ItemsView, Iterable, Iterator, Mapping, ValuesView
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from pkgutil import iter_modules
from threading import Lock
from types import ModuleType
from typing import Generic, Protocol, TypeVar

from designer.bundled import load_once
from designer.model.errors import InputError
from designer.model.progress import Cancelled

GROUP_PREFIX = "fabric_designer."
# With no handler, as in a command, a warning goes to standard error.
PLUGIN_LOG = logging.getLogger("designer.plugins")


class Named(Protocol):
    @property
    def name(self) -> str: ...


ItemT = TypeVar("ItemT", bound=Named)


@dataclass(frozen=True)
class Plugin:
    """One entry point of another package, with the names that it adds or why it is skipped."""

    name: str
    group: str
    package: str
    """Its distribution's name and version."""
    adds: tuple[str, ...] = ()
    failure: str | None = None

    @classmethod
    def of(cls, entry: EntryPoint) -> "Plugin":
        package = f"{entry.dist.name} {entry.dist.version}" if entry.dist else entry.module
        return cls(entry.name, entry.group.removeprefix(GROUP_PREFIX), package)

    @property
    def title(self) -> str:
        return f'plugin "{self.name}" ({self.group}, from {self.package})'

    def __str__(self) -> str:
        outcome = f"is skipped: {self.failure}" if self.failure else f"adds {', '.join(self.adds)}"
        return f"The {self.title} {outcome}."


class PluginError(InputError):
    """A plugin's code raised an exception."""


@load_once
def plugin_entry_points() -> tuple[EntryPoint, ...]:
    """Return the entry points that installed packages declare for this program."""
    found = entry_points()
    groups = sorted(group for group in found.groups if group.startswith(GROUP_PREFIX))
    return tuple(
        entry
        for group in groups
        for entry in sorted(found.select(group=group), key=lambda e: (e.name, e.value))
    )


@dataclass
class _Contents(Generic[ItemT]):
    items: dict[str, ItemT]
    plugins: list[Plugin] = field(default_factory=list)


class Registry(Mapping[str, ItemT], Generic[ItemT]):
    """Items by name: the built-in ones, sorted by their `order` if they have one, then plugins'.

    A source of built-in items is the name of a module or a package, or a function that lists them.
    Nothing is loaded until the first look-up, so no module of ours looks one up as it is imported.
    """

    def __init__(
        self, group: str, item_type: type[ItemT], *sources: str | Callable[[], Iterable[ItemT]]
    ) -> None:
        self.group, self._item_type, self._sources = GROUP_PREFIX + group, item_type, sources
        self._loaded: _Contents[ItemT] | None = None
        self._lock = Lock()

    def __getitem__(self, name: str) -> ItemT:
        return self._contents.items[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._contents.items)

    def __len__(self) -> int:
        return len(self._contents.items)

    def items(self) -> ItemsView[str, ItemT]:
        return self._contents.items.items()

    def values(self) -> ValuesView[ItemT]:
        return self._contents.items.values()

    @property
    def plugins(self) -> list[Plugin]:
        """Every plugin of this group, loaded or skipped."""
        return self._contents.plugins

    def plugin_of(self, name: str) -> Plugin | None:
        """Return the plugin that an item came from; None for a built-in one."""
        return next((plugin for plugin in self.plugins if name in plugin.adds), None)

    @contextmanager
    def blaming(self, name: str, expected: tuple[type[Exception], ...] = ()) -> Iterator[None]:
        """Run an item's code. What a plugin's raises, unless `expected`, is a PluginError."""
        try:
            yield
        except expected:
            raise
        except (Exception, SystemExit) as error:
            plugin = self.plugin_of(name)
            if plugin is None or isinstance(error, Cancelled):
                raise
            cause = f'"{name}" of the {plugin.title} failed: {_describe(error)}.'
            raise PluginError(cause, "Correct the plugin, or uninstall it.") from error

    @property
    def _contents(self) -> _Contents[ItemT]:
        if self._loaded is not None:
            return self._loaded
        # Loaded outside the lock, which could deadlock with Python's locks on imports.
        own = sorted(self._built_in(), key=lambda item: getattr(item, "order", 0))
        contents = _Contents({item.name: item for item in own})
        entries = [entry for entry in plugin_entry_points() if entry.group == self.group]
        for entry in entries:
            self._add(entry, contents)
        if len(contents.plugins) < len(entries):
            return contents
        with self._lock:
            self._loaded = self._loaded or contents
        if self._loaded is contents:
            for plugin in contents.plugins:
                if plugin.failure:
                    PLUGIN_LOG.warning("%s", plugin)
        return self._loaded

    def _built_in(self) -> Iterator[ItemT]:
        for source in self._sources:
            if callable(source):
                yield from source()
                continue
            module = import_module(source)
            yield from self._items_in(module)
            for inner in iter_modules(getattr(module, "__path__", ()), f"{source}."):
                yield from self._items_in(import_module(inner.name))

    def _add(self, entry: EntryPoint, contents: _Contents[ItemT]) -> None:
        """Add all of a plugin's items or none, unless its own import is what is looking one up."""
        try:
            import_module(entry.module)
            if getattr(sys.modules[entry.module].__spec__, "_initializing", False):
                return
            added: dict[str, ItemT] = {}
            for item in self._items_in(entry.load()):
                # A module's names include what it imports, which may be a built-in item.
                if contents.items.get(item.name) is item:
                    continue
                if item.name in contents.items or added.setdefault(item.name, item) is not item:
                    raise InputError(f'the name "{item.name}" is taken')
            if not added:
                raise InputError(f"{entry.value} holds no {self._item_type.__name__} of its own")
        except (Exception, SystemExit) as error:
            contents.plugins.append(replace(Plugin.of(entry), failure=_describe(error)))
        else:
            contents.items |= added
            contents.plugins.append(replace(Plugin.of(entry), adds=tuple(added)))

    def _items_in(self, source: object) -> list[ItemT]:
        """Return the items that a module holds, or that a list does, or the one given."""
        values = list(vars(source).values()) if isinstance(source, ModuleType) else [source]
        groups: Iterable[Iterable[object]] = (
            value if isinstance(value, tuple | list) else [value] for value in values
        )
        return [item for group in groups for item in group if isinstance(item, self._item_type)]


def _describe(error: BaseException) -> str:
    text = " ".join(str(error).split()).removesuffix(".")
    return text if isinstance(error, InputError) else f"{type(error).__name__}: {text}"
