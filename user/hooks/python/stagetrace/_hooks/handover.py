# SPDX-License-Identifier: MIT
"""The rules by which a frame goes through a queue, whether to a thread or to a process."""

from __future__ import annotations

from .. import _native
from . import frames, imports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Types of items that are never frames, even if the sender is on one: log messages, and the None
# that tells a worker to stop.
NO_FRAMES = frozenset(("LogRecord", "NoneType", "str"))


def send(item: object, evidence: int = _native.FRAME_QUEUED) -> int:
    """The token of the frame that goes into a queue or a pipe as this item, or zero."""
    if type(item).__name__ in NO_FRAMES:
        return 0
    if not frames.read_from(item, 3) and not frames.thread.has_frame:
        return 0
    token = _native.new_token()
    _native.evidence(evidence, token)
    return token


def take_back(token: int) -> None:
    """The frame did not get into its queue, and nothing shows what becomes of it."""
    if token:
        _native.evidence(_native.FRAME_SENT, token)


def discard(token: int) -> None:
    if token:
        _native.evidence(_native.FRAME_DISCARDED, token)


def receive(token: int, queue: int) -> None:
    _native.evidence(_native.FRAME_RECEIVED, token)
    frames.set_current(queue)


def finish() -> None:
    """This thread is done with its frame."""
    _native.evidence(_native.FRAME_ASKED, 0)
    frames.clear_current()


def ask(queue: int, waits_for_frames: bool = False) -> None:
    """The thread asks a queue for an item, which may end its work on its current frame.

    It does if that frame came from the same queue, or if the thread blocks on another queue that
    carries frames. Polling for a command or for a result does not end its work.
    """
    if frames.thread.source == queue or (waits_for_frames and frames.thread.has_frame):
        finish()


def blocks(args: list[Any], kwargs: dict[str, Any]) -> bool:
    """Whether a queue's get() with these arguments may block."""
    block = imports.argument(args, kwargs, 1, "block")
    return block is None or bool(block)


def observe_empty(args: list[Any], kwargs: dict[str, Any]) -> Any:
    """A thread that finds its queue empty may sleep, and that is no work on its last frame."""
    if frames.thread.source != id(args[0]):
        return None

    def after(is_empty: Any, error: type | None) -> Any:
        if is_empty:
            ask(id(args[0]))
        return is_empty

    return after
