# SPDX-License-Identifier: MIT
"""Acting on a module as soon as it has been imported, and wrapping its functions."""

from __future__ import annotations

import sys

from .._native import Wrapper, set_on_type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

    from .._native import After, Observer

_actions: dict[str, list[Callable[[Any], None]]] = {}


def own_module(name: str) -> Any:
    return __import__(name, globals(), level=1)


def when_imported(name: str, action: Callable[[Any], None]) -> None:
    """Call the action with the module, each time that it is imported.

    That may be more than once: OpenCV imports two modules of one name, and any may be reloaded.
    """
    _actions.setdefault(name, []).append(action)
    if name in sys.modules:
        action(sys.modules[name])


def _observe_import(args: list[Any], kwargs: dict[str, Any]) -> After | None:
    name = args[0].name
    if name not in _actions:
        return None

    def after(module: Any, error: type | None) -> Any:
        for action in _actions[name] if error is None else ():
            action(module)
        return module

    return after


def watch() -> None:
    """Wrap importlib's loading of modules.

    A finder on sys.meta_path would show in tracebacks, and change each module's loader.
    """
    wrap(sys.modules["_frozen_importlib"], "_load_unlocked", _observe_import)


def find(library: Any, name: str) -> tuple[Any, str, Any]:
    """For "Class.method": the class, the method's name, and the method unbound, or None."""
    *path, last = name.split(".")
    for part in path:
        library = getattr(library, part, None)
    if not isinstance(library, type):
        return library, last, getattr(library, last, None)
    return library, last, next((vars(c)[last] for c in library.__mro__ if last in vars(c)), None)


def replace(owner: Any, name: str, value: object) -> None:
    if isinstance(owner, type):
        set_on_type(owner, name, value)
    else:
        setattr(owner, name, value)


def wrap(library: Any, name: str, observer: Observer, outermost_only: bool = False) -> bool:
    """Have the observer see the calls of library.name, once. False if there is no such name."""
    owner, name, function = find(library, name)
    kind = type(function) if type(function) in (staticmethod, classmethod) else None
    function = function.__func__ if kind else function
    if callable(function) and type(function) is not Wrapper:
        wrapper = Wrapper(function, observer, outermost_only)
        replace(owner, name, kind(wrapper) if kind else wrapper)
    return callable(function)


def argument(args: list[Any], kwargs: dict[str, Any], index: int, *names: str) -> Any:
    """An argument that may be given by its place, or by one of the names. None if it is not."""
    if index < len(args):
        return args[index]
    return next((kwargs[name] for name in names if name in kwargs), None)
