# SPDX-License-Identifier: MIT
"""PyAV. Its pictures are the frames: packets and sound only add to the time of a stage."""

from __future__ import annotations

import _thread

from .. import _native
from .._native import OUTCOME_DONE, OUTCOME_ENDED, OUTCOME_NOT_YET, Call
from .._steps import Steps
from . import calls, frames, imports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .._native import After, Observer
    from .entry_points import Row


class Thread(_thread._local):
    # A container's decode() calls its own demux(), and each packet's decode().
    is_capturing = False


thread = Thread()


def open_file(row: Row) -> Observer:
    def observe(args: list[Any], kwargs: dict[str, Any]) -> After:
        path = calls.path_of(imports.argument(args, kwargs, 0, "file"))

        def after(container: Any, error: type | None) -> Any:
            if error is None:
                _native.describe(id(container), path)
            return container

        return after

    return observe


def capture(row: Row, source: int) -> After | None:
    if thread.is_capturing:
        return None
    call = Call(row.runtime, row.role, source)
    frames.clear_current()

    def after(result: Any, error: type | None) -> Any:
        thread.is_capturing = False
        items = result if type(result) is list else [result]
        pictures = [item for item in items if frames.is_picture(item)]
        if error:
            call.leave(OUTCOME_ENDED if error is StopIteration else calls.outcome(error))
        else:
            call.leave(OUTCOME_DONE if pictures else OUTCOME_NOT_YET)
        for number, picture in enumerate(pictures):
            if number:
                Call(row.runtime, row.role, source).leave(OUTCOME_DONE)
            frames.set_current()
            frames.put_in(picture)
        return result

    thread.is_capturing = True
    return after


def read(row: Row) -> Observer:
    """A container's decode() and demux() are generators."""

    def observe(args: list[Any], kwargs: dict[str, Any]) -> After | None:
        source = id(args[0])
        if thread.is_capturing:
            return None
        return lambda steps, error: steps and Steps(steps, lambda *_: capture(row, source))

    return observe


def decode(row: Row) -> Observer:
    """A method of a packet, or one that is given a packet."""

    def observe(args: list[Any], kwargs: dict[str, Any]) -> After | None:
        if thread.is_capturing:
            return None
        packet = imports.argument(args, kwargs, 1, "packet")
        stream = getattr(packet or args[0], "stream", None) or args[0]
        if getattr(stream, "type", None) != "video":
            return None
        return capture(row, id(getattr(stream, "container", stream)))

    return observe


def encode(row: Row) -> Observer:
    """With no picture it flushes, and with sound it is no stage."""

    def observe(args: list[Any], kwargs: dict[str, Any]) -> After | None:
        picture = imports.argument(args, kwargs, 1, "frame")
        if picture is not None and not frames.is_picture(picture):
            return None
        frames.read_from(picture)
        role = _native.ROLE_FLUSH if picture is None else row.role
        return calls.leaving(Call(row.runtime, role, id(args[0])))

    return observe
