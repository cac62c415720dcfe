# SPDX-License-Identifier: MIT
"""Which objects hold which frames. The recorder knows the frames, and we give it tokens for them.

A token is never an address, since the next picture is usually put where the last one was.
"""

from __future__ import annotations

import _thread
import os
from _weakref import ref
from functools import partial
from itertools import islice

from .. import _native
from . import imports, program

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MOST_ITEMS = 8
MOST_STAMPED = 1024


class Thread(_thread._local):
    has_frame = False
    # The id of the queue that the thread's current frame came from, or zero.
    source = 0


thread = Thread()

# By id. An array is forgotten when it is freed.
_arrays: dict[int, tuple[object, int]] = {}
# PyAV's frames have no weak references, so they are known by their id and their timestamp.
_stamped: dict[int, tuple[object, int]] = {}
_array_types: set[type] = set()


class ResizeMethod:
    """numpy refuses to resize an array that has a weak reference, so ours is taken away first."""

    def __init__(self, method: Any) -> None:
        self.method = method

    def __get__(self, array: object, kind: type | None = None) -> Any:
        if array is None:
            return self.method
        _arrays.pop(id(array), None)
        return self.method.__get__(array, kind)


def _is_array(value: object) -> bool:
    kind = type(value)
    if kind not in _array_types and kind.__name__ == "ndarray" and kind.__module__ == "numpy":
        _array_types.add(kind)
        imports.replace(kind, "resize", ResizeMethod(vars(kind)["resize"]))
    return kind in _array_types


def _owner(array: Any) -> Any:
    while _is_array(array.base):
        array = array.base
    return array


def is_picture(value: object) -> bool:
    return type(value).__name__ == "VideoFrame"


def put_in(value: Any) -> None:
    """The array or picture holds the frame that this thread is on."""
    token = _native.new_token()
    if _is_array(value):
        owner = _owner(value)
        _arrays[id(owner)] = ref(owner, partial(_arrays.pop, id(owner))), token
    elif is_picture(value):
        _stamped.pop(id(value), None)
        _stamped[id(value)] = (value.pts, value.width), token
        if len(_stamped) > MOST_STAMPED:
            _stamped.pop(next(iter(_stamped)), None)
    else:
        return
    _native.evidence(_native.FRAME_IS_IN, token)


def put_nothing_in(picture: object) -> None:
    _stamped.pop(id(picture), None)


def token_in(value: Any, depth: int = 2) -> int:
    """The token of the first frame in the value, or zero.

    Containers and objects are searched to the given depth, and only in their first few items. None
    of the program's code is run.
    """
    if _is_array(value):
        return _arrays.get(id(_owner(value)), (None, 0))[1]
    if is_picture(value):
        stamp, token = _stamped.get(id(value), (None, 0))
        return token if stamp == (value.pts, value.width) else 0
    kind = type(value)
    if not depth:
        return 0
    if issubclass(kind, dict):
        items: Any = dict.values(value)
    elif issubclass(kind, (tuple, list)):
        items = (tuple if issubclass(kind, tuple) else list).__iter__(value)
    elif kind.__dictoffset__ and not callable(value):
        items = object.__getattribute__(value, "__dict__").values()
    else:
        return 0
    for item in list(islice(items, MOST_ITEMS)):
        token = token_in(item, depth - 1)
        if token:
            return token
    return 0


def read_from(value: object, depth: int = 2) -> bool:
    """If the value holds a frame, this thread is now on it."""
    token = token_in(value, depth) if _arrays or _stamped else 0
    if token:
        _native.evidence(_native.FRAME_READ_FROM, token)
        thread.has_frame = True
    return bool(token)


def set_current(source: int = 0) -> None:
    """This thread has got a frame: from a camera, or from the queue with this id."""
    thread.has_frame = True
    thread.source = source
    _native.count_collections(program.name)


def clear_current() -> None:
    thread.has_frame = False
    thread.source = 0


def _forget_all() -> None:
    _arrays.clear()
    _stamped.clear()
    clear_current()
    _native.count_collections(None)


os.register_at_fork(after_in_child=_forget_all)
