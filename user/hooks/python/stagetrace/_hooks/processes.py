# SPDX-License-Identifier: MIT
"""Frames that go to another process through multiprocessing: its queues, pipes and pools.

The token travels at the end of the message, in a form that any receiver unpickles to the item.
"""

from __future__ import annotations

import _thread
import os
import sys
from operator import getitem

from .. import _native
from . import frames, handover, imports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .._native import After

MARK = b"stagetrace\xff"
NUMBER_SIZE = 8
# The mark, two numbers, and the opcodes that follow them.
TAIL_SIZE = 64
MOST_PENDING = 65536


class Envelope:
    def __init__(self, item: object, label: bytes) -> None:
        self.item = item
        self.label = label

    def __reduce__(self) -> Any:
        return getitem, ((self.item, self.label), 0)


class Thread(_thread._local):
    # The id of the queue or pipe that it is taking a message from.
    reading = 0


thread = Thread()

# A Queue's feeder thread pickles each item some time after put(). Until then the item's labels wait
# here, by its id.
_pending: dict[int, list[bytes]] = {}
# The ids of the queues and pipes that have given frames.
_carriers: set[int] = set()


def label_for(item: object, evidence: int) -> bytes:
    token = handover.send(item, evidence)
    numbers = (token, _thread.get_native_id())
    return MARK + b"".join(n.to_bytes(NUMBER_SIZE, "little") for n in numbers) if token else b""


def number_in(label: bytes, index: int) -> int:
    start = len(MARK) + index * NUMBER_SIZE
    return int.from_bytes(label[start : start + NUMBER_SIZE], "little")


def observe_put(args: list[Any], kwargs: dict[str, Any]) -> After | None:
    item = imports.argument(args, kwargs, 1, "obj")
    label = label_for(item, _native.FRAME_QUEUED) if len(_pending) < MOST_PENDING else b""
    if not label:
        return None
    labels = _pending.setdefault(id(item), [])
    labels.append(label)
    # A feeder may have found the list empty meanwhile, and removed it.
    _pending.setdefault(id(item), labels)
    # Report the wait for room in the queue. A queue between threads needs no such call, since the
    # hooks on waits show the recorder which thread it waits for.
    call = _native.Call("", _native.ROLE_ENQUEUE)

    def after(result: Any, error: type | None) -> Any:
        call.leave(_native.OUTCOME_DONE)
        if not error:
            return result
        token = number_in(take_pending(item, label), 0)
        if error.__name__ == "Full" and imports.argument(args, kwargs, 2, "block") is False:
            handover.discard(token)
        else:
            handover.take_back(token)
        return result

    return after


def take_pending(item: object, wanted: bytes = b"") -> bytes:
    """An item that is put into several queues has several labels. Any can stand for another."""
    labels = _pending.get(id(item), [])
    # Other threads may change the list between any two steps.
    try:
        labels.remove(wanted)
        label = wanted
    except ValueError:
        try:
            label = labels.pop(0)
        except IndexError:
            label = b""
    if not labels:
        _pending.pop(id(item), None)
    if labels:
        _pending.setdefault(id(item), labels)
    return label


def observe_dumps(args: list[Any], kwargs: dict[str, Any]) -> After | None:
    caller = sys._getframe(1)
    if caller.f_code.co_name == "_feed":
        label = take_pending(args[1])
    # A call of a manager's dict or lock is part of the caller's work, and hands nothing over.
    elif caller.f_back and caller.f_back.f_globals.get("__name__") == "multiprocessing.managers":
        return None
    else:
        label = label_for(args[1], _native.FRAME_SENT)
    if not label:
        return None
    args[1] = Envelope(args[1], label)

    def after(result: Any, error: type | None) -> Any:
        if error:
            handover.take_back(number_in(label, 0))
        return result

    return after


def observe_loads(args: list[Any], kwargs: dict[str, Any]) -> None:
    tail = bytes(args[0][-TAIL_SIZE:])
    if MARK not in tail:
        return
    label = tail[tail.rindex(MARK) :]
    # A producer takes its own frame out again to make room for a newer one.
    if number_in(label, 1) == _thread.get_native_id():
        handover.discard(number_in(label, 0))
        return
    _carriers.add(thread.reading)
    imports.own_module("queues").watch()
    handover.receive(number_in(label, 0), thread.reading)


def observe_get(args: list[Any], kwargs: dict[str, Any]) -> None:
    thread.reading = queue = id(args[0])
    handover.ask(queue, queue in _carriers and handover.blocks(args, kwargs))


def observe_wait(args: list[Any], kwargs: dict[str, Any]) -> None:
    pipes = imports.argument(args, kwargs, 0, "object_list")
    if frames.thread.source and isinstance(pipes, (list, tuple)):
        for pipe in pipes:
            handover.ask(id(pipe))


def hook_pipes(connection: Any) -> None:
    imports.wrap(connection, "_ForkingPickler.dumps", observe_dumps)
    imports.wrap(connection, "_ForkingPickler.loads", observe_loads)
    imports.wrap(connection, "_ConnectionBase.recv", observe_get)
    imports.wrap(connection, "wait", observe_wait)


def hook_queues(queues: Any) -> None:
    for name in ("Queue", "JoinableQueue"):
        imports.wrap(queues, f"{name}.put", observe_put)
    for name in ("Queue", "SimpleQueue"):
        imports.wrap(queues, f"{name}.get", observe_get)
        imports.wrap(queues, f"{name}.empty", handover.observe_empty)


os.register_at_fork(after_in_child=_pending.clear)
