# SPDX-License-Identifier: MIT
"""Frames that go to another thread, through queue.Queue or SimpleQueue and so an executor."""

from __future__ import annotations

import os
from _thread import get_ident
from _weakref import ref
from collections import deque
from functools import partial

from .. import _native
from . import frames, handover, imports, tasks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .._native import After, Observer

MOST_ITEMS = 65536


class Contents:
    """What is in a queue that has had a frame: each item's id, its token and its sender."""

    def __init__(self, queue: object) -> None:
        # This may run when the interpreter has already cleared the modules' names.
        forget = partial(_queues.pop, id(queue))
        strand = partial(_native.evidence, _native.FRAME_STRANDED)
        items: deque[tuple[int, int, int]] = deque(maxlen=MOST_ITEMS)

        def on_free(reference: object) -> None:
            forget(None)
            for _, token, _ in items:
                if token:
                    strand(token)

        self.reference = ref(queue, on_free)
        self.items = items
        self.has_consumer = False

    def take(self, item: object) -> tuple[int, int]:
        # By index, since another thread may add to a SimpleQueue's meanwhile.
        for index in range(len(self.items)):
            entry = self.items[index]
            if entry[0] == id(item):
                self.items.remove(entry)
                return entry[1:]
        return 0, 0


_queues: dict[int, Contents] = {}
_watching = False


def observe_put(args: list[Any], kwargs: dict[str, Any]) -> None:
    queue, item = args[0], imports.argument(args, kwargs, 1, "item")
    token = handover.send(item)
    if token and id(queue) not in _queues:
        _queues.setdefault(id(queue), Contents(queue))
    if id(queue) in _queues:
        _queues[id(queue)].items.append((id(item), token, get_ident()))


def observe_insert(args: list[Any], kwargs: dict[str, Any]) -> None:
    """Queue._put(), under the queue's lock. Items may have gone unseen, by queue.clear()."""
    contents = _queues.get(id(args[0]))
    while contents and len(contents.items) > args[0]._qsize():
        handover.discard(contents.items.popleft()[1])
    observe_put(args, kwargs)


def observe_refusal(args: list[Any], kwargs: dict[str, Any]) -> After | None:
    """A frame that finds the queue full, and does not wait, is lost."""
    if id(args[0]) not in _queues or imports.argument(args, kwargs, 2, "block") is not False:
        return None

    def after(result: Any, error: type | None) -> Any:
        if error and error.__name__ == "Full":
            handover.discard(handover.send(imports.argument(args, kwargs, 1, "item")))
        return result

    return after


def taking(queue: Any, was_full: bool) -> After:
    def after(item: Any, error: type | None) -> Any:
        contents = None if error else _queues.get(id(queue))
        token, sender = contents.take(item) if contents else (0, 0)
        if not contents or not token:
            return item
        # A producer takes its own frame out again to make room for a newer one.
        if sender == get_ident() and (was_full or contents.has_consumer):
            handover.discard(token)
        else:
            contents.has_consumer |= sender != get_ident()
            handover.receive(token, id(queue))
        return item

    return after


def observe_remove(args: list[Any], kwargs: dict[str, Any]) -> After | None:
    queue = args[0]
    return taking(queue, 0 < queue.maxsize <= queue._qsize()) if id(queue) in _queues else None


def observe_get(args: list[Any], kwargs: dict[str, Any]) -> None:
    contents = _queues.get(id(args[0]))
    if contents and frames.thread.has_frame:
        is_own = bool(contents.items) and contents.items[0][2] == get_ident()
        handover.ask(id(args[0]), handover.blocks(args, kwargs) and not is_own)


def simple_get(waits: bool) -> Observer:
    def observe(args: list[Any], kwargs: dict[str, Any]) -> After:
        observe_get(args if waits else [args[0], False], kwargs)
        return taking(args[0], False)

    return observe


def hook(queue: Any) -> None:
    for name in ("Queue", "LifoQueue", "PriorityQueue"):
        imports.wrap(queue, f"{name}._put", observe_insert)
        imports.wrap(queue, f"{name}._get", observe_remove)
    imports.wrap(queue, "Queue.put", observe_refusal)
    imports.wrap(queue, "Queue.get", observe_get)
    imports.wrap(queue, "Queue.empty", handover.observe_empty)
    # Only the SimpleQueue in C is hooked. In the one in Python, put_nowait() calls put(), so an
    # item would count twice.
    if queue.SimpleQueue.__module__ == "_queue":
        imports.wrap(queue, "SimpleQueue.put", observe_put)
        imports.wrap(queue, "SimpleQueue.put_nowait", observe_put)
        imports.wrap(queue, "SimpleQueue.get", simple_get(waits=True))
        imports.wrap(queue, "SimpleQueue.get_nowait", simple_get(waits=False))
        imports.wrap(queue, "SimpleQueue.empty", handover.observe_empty)


def hook_executor(thread: Any) -> None:
    """End a thread's work on its frame when an executor's job returns.

    A job may capture a frame itself. Its thread then waits on a queue that has never carried a
    frame, which would not end that work.
    """

    def after(result: Any, error: type | None) -> Any:
        if frames.thread.has_frame:
            handover.finish()
        return result

    imports.wrap(thread, "_WorkItem.run", lambda args, kwargs: after)


def watch() -> None:
    """Hook queues and tasks. Only a program that can have frames calls this, and pays for it."""
    global _watching
    if not _watching:
        _watching = True
        # The frames in a child's copy of a queue are still the parent's.
        os.register_at_fork(after_in_child=_queues.clear)
        imports.when_imported("queue", hook)
        imports.when_imported("concurrent.futures.thread", hook_executor)
        imports.when_imported("asyncio.events", tasks.hook)
