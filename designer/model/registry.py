"""The one way in which rules, metrics, algorithms, templates and formats are found."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType
from typing import Generic, Protocol, TypeVar

_log = logging.getLogger("designer.plugins")


class Named(Protocol):
    @property
    def name(self) -> str: ...


ItemT = TypeVar("ItemT", bound=Named)


class Registry(Mapping[str, ItemT], Generic[ItemT]):
    """Items by name: those that a package's modules hold, then those of installed plugins.

    The built-in ones are sorted by their `order`, if they have one. Nothing is loaded until the
    first look-up, so never look one up while a module is being imported.
    """

    def __init__(self, group: str, item_type: type[ItemT], *packages: str) -> None:
        self.group = f"fabric_designer.{group}"
        self._item_type, self._packages = item_type, packages

    @cached_property
    def _items(self) -> dict[str, ItemT]:
        from importlib.metadata import entry_points

        modules = (module for package in self._packages for module in _modules_of(package))
        own = [item for module in modules for item in self._items_in(module)]
        items = {item.name: item for item in sorted(own, key=lambda i: getattr(i, "order", 0))}
        for entry in sorted(entry_points(group=self.group), key=lambda entry: entry.name):
            try:
                added = {item.name: item for item in self._items_in(entry.load())}
                if not added:
                    raise TypeError(f"it holds no {self._item_type.__name__}")
                if taken := [name for name in added if items.get(name, added[name]) != added[name]]:
                    raise ValueError(f'the name "{taken[0]}" is taken')
            except (Exception, SystemExit) as error:
                _log.warning('The plugin "%s" (%s) is skipped: %s.', entry.name, entry.value, error)
            else:
                items |= added
        return items

    def _items_in(self, source: object) -> list[ItemT]:
        """Return the items that a module holds, or that a list does, or the one given."""
        values = vars(source).values() if isinstance(source, ModuleType) else [source]
        groups: Iterable[Iterable[object]] = (
            value if isinstance(value, tuple | list) else [value] for value in values
        )
        return [item for group in groups for item in group if isinstance(item, self._item_type)]

    def __getitem__(self, name: str) -> ItemT:
        return self._items[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)


def _modules_of(name: str) -> list[ModuleType]:
    """Return the modules of a package, or the one module named."""
    module = import_module(name)
    if not hasattr(module, "__path__"):
        return [module]
    return [import_module(inner.name) for inner in iter_modules(module.__path__, f"{name}.")]
