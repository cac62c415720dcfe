# SPDX-License-Identifier: MIT
"""Watching each step of a generator, with nothing added to its tracebacks."""

from __future__ import annotations

from operator import attrgetter

from ._native import Wrapper

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ._native import Observer


class Steps:
    """Stands in for an iterator. Each next(), send() and throw() goes past the observer."""

    __slots__ = ("__weakref__", "_iterator", "_next", "_observer")

    def __init__(self, iterator: Any, observer: Observer) -> None:
        self._iterator = iterator
        self._observer = observer
        self._next = Wrapper(iterator.__next__, observer)

    def __iter__(self) -> Any:
        return self

    __next__ = property(attrgetter("_next"))
    # For isinstance(), and so for inspect.isgenerator().
    __class__ = property(attrgetter("_iterator.__class__"))

    def __repr__(self) -> str:
        return repr(self._iterator)

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._iterator, name)
        return Wrapper(value, self._observer) if name in ("send", "throw") else value
