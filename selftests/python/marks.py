# SPDX-License-Identifier: MIT
"""marks.py SCENARIO...: programs that mark their stages. Each checks what it can see for itself."""

import asyncio
import contextlib
import inspect
import multiprocessing
import os
import pickle
import queue
import sys
import threading
import time

from stagetrace import Stage, Stream, connect, link

door, yard = Stream("door"), Stream("yard")
whole = Stage("shop", None)


def stage(module, process=None):
    return Stage("shop", module, process)


@stage("post")
def post(boxes, scale=1):
    """Its own text."""
    return boxes * scale


def plain():
    detect, waiting, crops = stage("detect"), stage("detect", "INPUT_QUEUE"), Stream("crops")
    connect(waiting, detect)
    with Stage("shop", "model", load=True).frame(door, 0):
        time.sleep(0.02)
    for pts in range(10):
        waiting.begin(door, pts)
        waiting.end(door, pts)
        with detect.frame(door, pts):
            time.sleep(0.005)
            assert post(2, scale=3) == 6
            if pts == 9:
                detect.drop(door, pts)
        link(door, pts, crops, pts)
        with stage("classify").frame(crops, pts):
            pass
    post(1)
    assert (post.__name__, post.__doc__) == ("post", "Its own text.")
    assert str(inspect.signature(post)) == "(boxes, scale=1)"
    assert pickle.loads(pickle.dumps(post)) is post


def errors():
    error = KeyError("the very one")

    @stage("fails")
    def fails():
        raise error

    try:
        with stage("around").frame(yard, 2**64 - 1):
            fails()
    except KeyError as caught:
        assert caught is error and caught.__context__ is None
    with contextlib.ExitStack() as stack:
        stack.enter_context(stage("around").frame(yard, 1))
    for mistake in (
        lambda: whole.begin("door", 1),
        lambda: whole.frame(door, None),
        lambda: whole.end(door),
        lambda: Stream(7),
        lambda: Stage("shop", 7),
    ):
        try:
            mistake()
        except TypeError:
            continue
        raise AssertionError("no TypeError")


def kinds():
    class Tracker:
        @stage("method")
        def method(self, depth):
            return self.method(depth - 1) if depth else self

        @stage("static")
        @staticmethod
        def static(value):
            return value

    @stage("generator")
    def generator():
        for _ in range(3):
            time.sleep(0.005)
            try:
                assert (yield 1) in (None, "sent")
            except KeyError:
                pass
        return "result"

    @stage("async generator")
    async def async_generator():
        for number in range(3):
            await asyncio.sleep(0.005)
            yield number

    async def collect():
        return [number async for number in async_generator()]

    assert inspect.isgeneratorfunction(generator) and inspect.isasyncgenfunction(async_generator)
    with whole.frame(door, 100):
        tracker = Tracker()
        assert tracker.method(5) is tracker and tracker.static(4) == 4
        steps = generator()
        assert [next(steps), steps.send("sent"), steps.throw(KeyError())] == [1, 1, 1]
        try:
            next(steps)
        except StopIteration as stop:
            assert stop.value == "result"
        assert asyncio.run(collect()) == [0, 1, 2]


def threads():
    together = threading.Barrier(2)
    marked = stage("on thread")(lambda: None)
    unmarked = stage("after hand-over")(lambda: None)
    handed, frames = stage("handed"), queue.Queue()

    def camera(stream, calls):
        for pts in range(400, 405):
            with whole.frame(stream, pts):
                together.wait()
                for _ in range(calls):
                    marked()
                together.wait()

    def finish():
        handed.end(*frames.get())

    cameras = [threading.Thread(target=camera, args=each) for each in ((door, 1), (yard, 2))]
    finisher = threading.Thread(target=finish)
    for thread in (*cameras, finisher):
        thread.start()
    handed.begin(door, 50)
    unmarked()
    frames.put((door, 50))
    for thread in (*cameras, finisher):
        thread.join()
    unmarked()


def tasks():
    @stage("coroutine")
    async def coroutine():
        await asyncio.sleep(0.005)

    marked = stage("in task")(lambda: None)

    async def camera(stream, calls):
        for pts in range(200, 205):
            with whole.frame(stream, pts):
                await asyncio.create_task(coroutine())
                for _ in range(calls):
                    await asyncio.sleep(0)
                    marked()

    async def main():
        await asyncio.gather(camera(door, 1), camera(yard, 2))
        marked()

    assert inspect.iscoroutinefunction(coroutine)
    asyncio.run(main())


def work(worker, stream):
    for pts in range(300, 304):
        with worker.frame(stream, pts):
            pass


def processes():
    if not os.fork():
        work(stage("os.fork"), door)
        os._exit(0)
    assert os.wait()[1] == 0
    for method in ("fork", "spawn"):
        context = multiprocessing.get_context(method)
        child = context.Process(target=work, args=(stage(method), yard))
        child.start()
        child.join()
        assert child.exitcode == 0


if __name__ == "__main__":
    for scenario in sys.argv[1:]:
        globals()[scenario]()
