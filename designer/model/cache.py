"""Lets work deep in a solver keep a result, in the cache of whichever session it is done for."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

ValueT = TypeVar("ValueT")

# For each kind of result, the results by key, from the least recently used to the most.
Cache = dict[str, dict[Hashable, Any]]

_MISSING = object()

# Each thread has its own value, and so two sessions in two threads never meet.
_in_use: ContextVar[Cache | None] = ContextVar("cache", default=None)


def current_cache() -> Cache:
    """Return the cache in use, or else an empty one."""
    cache = _in_use.get()
    return {} if cache is None else cache


@contextmanager
def caching(cache: Cache | None = None) -> Iterator[None]:
    """Keep what is remembered inside the `with` in `cache`; by default, in the current one."""
    token = _in_use.set(current_cache() if cache is None else cache)
    try:
        yield
    finally:
        _in_use.reset(token)


def cache_from_now_on() -> None:
    """Give this thread a cache for the rest of its life, in a process that is our own."""
    _in_use.set({})


def remember(kind: str, key: Hashable, compute: Callable[[], ValueT], keep: int = 1) -> ValueT:
    """Return the result kept under a key, or compute it. The `keep` latest of a kind are kept."""
    results = current_cache().setdefault(kind, {})
    result: ValueT = results.pop(key, _MISSING)
    if result is _MISSING:
        _trim(results, keep - 1)  # First, so that a large result is not held twice.
        result = compute()
    results[key] = result
    _trim(results, keep)
    return result


def _trim(results: dict[Hashable, Any], keep: int) -> None:
    while len(results) > keep:
        del results[next(iter(results))]
