# SPDX-License-Identifier: MIT
"""OpenCV's VideoCapture and VideoWriter, whatever their back end."""

from __future__ import annotations

from .. import _native
from .._native import OUTCOME_ENDED, OUTCOME_NOT_YET, ROLE_CAPTURE, Call
from . import calls, frames, imports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .._native import After, Observer
    from .entry_points import Row

# A camera's number may have the number of a back end added to it.
CAMERAS_PER_BACK_END = 100
# CAP_PROP_POS_MSEC, CAP_PROP_POS_FRAMES and CAP_PROP_POS_AVI_RATIO
POSITIONS = (0, 1, 2)


def open_file(row: Row) -> Observer:
    def observe(args: list[Any], kwargs: dict[str, Any]) -> None:
        source = imports.argument(args, kwargs, 1, "filename", "index")
        if isinstance(source, int) and source >= 0:
            source = f"/dev/video{source % CAMERAS_PER_BACK_END}"
        _native.describe(id(args[0]), calls.path_of(source))

    return observe


def read(row: Row) -> Observer:
    """read() and retrieve() give a flag and a picture, and grab() the flag alone."""

    def observe(args: list[Any], kwargs: dict[str, Any]) -> After:
        call = Call(row.runtime, row.role, id(args[0]))
        if row.role == ROLE_CAPTURE:
            frames.clear_current()

        def after(result: Any, error: type | None) -> Any:
            has_frame, picture = result if type(result) is tuple else (result, None)
            call.leave(calls.outcome(error) if has_frame or error else OUTCOME_ENDED)
            if has_frame:
                frames.set_current()
                frames.put_in(picture)
            return result

        return after

    return observe


def seek(row: Row) -> Observer:
    """Setting the position decodes up to it, which is part of getting the next frame."""

    def observe(args: list[Any], kwargs: dict[str, Any]) -> After | None:
        if imports.argument(args, kwargs, 1, "propId") not in POSITIONS:
            return None
        frames.clear_current()
        call = Call(row.runtime, row.role, id(args[0]))

        def after(result: Any, error: type | None) -> Any:
            call.leave(OUTCOME_NOT_YET)
            return result

        return after

    return observe
