# SPDX-License-Identifier: MIT
"""The observers that serve any library: a new runtime seldom needs more than rows with these."""

from __future__ import annotations

import os
from _weakref import ref

from .. import _native
from .._native import OUTCOME_DONE, OUTCOME_FAILED, OUTCOME_LEFT, Call, Wrapper
from . import frames, imports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .._native import After, Observer
    from .entry_points import Row

PATH_KEYWORDS = ("path_or_bytes", "model_path", "path", "f", "model", "onnxFile", "hef_source")

_known: dict[int, object] = {}


def outcome(error: type | None, failed: bool = False) -> int:
    """An interrupt or an exit is no failure of the call."""
    if error is None:
        return OUTCOME_FAILED if failed else OUTCOME_DONE
    return OUTCOME_FAILED if issubclass(error, Exception) else OUTCOME_LEFT


def leaving(call: Call) -> After:
    def after(result: Any, error: type | None) -> Any:
        call.leave(outcome(error, result is False))
        return result

    return after


def path_of(value: object) -> bytes:
    """The value as a path, or empty if it is something else, such as a model in memory."""
    return os.fsencode(value) if isinstance(value, (str, os.PathLike)) else b""


def is_known(thing: object) -> bool:
    return id(thing) in _known


def forget_when_freed(thing: object) -> bool:
    key, forget, known = id(thing), _native.forget, _known

    def freed(reference: object) -> None:
        known.pop(key, None)
        forget(key)

    try:
        _known[key] = ref(thing, freed)
    except TypeError:
        return False
    return True


def describe(thing: object, name: bytes) -> None:
    forget_when_freed(thing)
    _native.describe(id(thing), name)


def plain(row: Row) -> Observer:
    """A method that runs its model, or writes to its file."""

    def observe(args: list[Any], kwargs: dict[str, Any]) -> After:
        _ = frames.read_from(args[1:], 3) or frames.read_from(kwargs, 3)
        return leaving(Call(row.runtime, row.role, id(args[0])))

    return observe


def submit(row: Row) -> Observer:
    """A method that queues its model's work on a device's stream."""

    def observe(args: list[Any], kwargs: dict[str, Any]) -> After:
        stream = kwargs.get("stream_handle") or next((a for a in args[1:] if type(a) is int), 0)
        return leaving(Call(row.runtime, row.role, id(args[0]), _native.request_of(stream)))

    return observe


def starting(row: Row, index: int, has_failed: Any) -> Observer:
    """For a method that calls its argument `callback`, at that index, when its model is done."""

    def observe(args: list[Any], kwargs: dict[str, Any]) -> After:
        # On 32 bits, a request is no wider than an address.
        request = _native.new_token() & 0xFFFFFFFF

        def finished(results: list[Any], keywords: dict[str, Any]) -> None:
            _native.complete(request, outcome(None, has_failed(*results, **keywords)))
            frames.thread.has_frame = True

        given = imports.argument(args, kwargs, index, "callback")
        callback = Wrapper(given or (lambda *results, **keywords: None), finished)
        if index < len(args):
            args[index] = callback
        else:
            kwargs["callback"] = callback
        frames.read_from(args[1:index], 3)
        return leaving(Call(row.runtime, row.role, id(args[0]), request))

    return observe


def start_onnx(row: Row) -> Observer:
    return starting(row, 3, lambda results, data, message: bool(message))


def start_hailo(row: Row) -> Observer:
    return starting(row, 2, lambda completion_info: completion_info.exception is not None)


def loading(row: Row, index: int, into_self: bool) -> Observer:
    def observe(args: list[Any], kwargs: dict[str, Any]) -> After:
        path = path_of(imports.argument(args, kwargs, index, *PATH_KEYWORDS))
        call = Call(row.runtime, row.role, 0, 0, path)

        def after(result: Any, error: type | None) -> Any:
            call.leave(outcome(error))
            model = args[0] if into_self else result
            # What torch.load() gives may be a mere dict, whose address will soon be another's.
            if error is None and model is not None and not isinstance(model, dict):
                describe(model, path)
            return result

        return after

    return observe


def load(row: Row) -> Observer:
    """A function that gives the model in a file."""
    return loading(row, row.name[0].isupper(), into_self=False)


def load_into(row: Row) -> Observer:
    """A method that makes its object the model in a file."""
    return loading(row, 1, into_self=True)


def prepare(row: Row) -> Observer:
    """A method that goes on loading its object's model."""
    return lambda args, kwargs: leaving(Call(row.runtime, row.role))


def derive(row: Row) -> Observer:
    """A method that gives another object for the same model."""

    def observe(args: list[Any], kwargs: dict[str, Any]) -> After:
        def after(result: Any, error: type | None) -> Any:
            if result is not None:
                forget_when_freed(result)
                _native.derive(id(result), id(args[0]))
            return result

        return after

    return observe


def release(row: Row) -> Observer:
    return lambda args, kwargs: _native.forget(id(args[0]))


def _pass_on(result: Any, error: type | None) -> Any:
    frames.put_in(result)
    return result


def _pass_nothing_on(result: Any, error: type | None) -> Any:
    frames.put_nothing_in(result)
    return result


def convert(row: Row) -> Observer:
    """It makes a picture from the one in its first argument, which is then the same frame."""
    return lambda args, kwargs: _pass_on if frames.read_from(args[:1]) else _pass_nothing_on
