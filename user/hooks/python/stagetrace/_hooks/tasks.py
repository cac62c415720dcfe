# SPDX-License-Identifier: MIT
"""asyncio's tasks take turns on one thread, so each keeps its frame while it is suspended."""

from __future__ import annotations

from _weakref import ref
from functools import partial

from .. import _native
from . import frames, handover, imports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .._native import After

# By the id of a task's context: a weak reference to that, and the token of the task's frame.
_suspended: dict[int, tuple[object, int]] = {}


def observe_turn(args: list[Any], kwargs: dict[str, Any]) -> After:
    context = args[0]._context
    resumed = _suspended.get(id(context))
    if resumed:
        _native.evidence(_native.FRAME_RESUMED, resumed[1])

    def after(result: Any, error: type | None) -> Any:
        if frames.thread.has_frame:
            token = _native.new_token()
            _native.evidence(_native.FRAME_SENT, token)
            _suspended[id(context)] = ref(context, partial(_suspended.pop, id(context))), token
        if frames.thread.has_frame or resumed:
            handover.finish()
        return result

    return after


def hook(events: Any) -> None:
    imports.wrap(events, "Handle._run", observe_turn)
