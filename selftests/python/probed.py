# SPDX-License-Identifier: MIT
"""A script with every kind of function. All that it prints is to be the same with probes."""

import asyncio
import functools
import inspect
import multiprocessing
import sys
import time
import traceback

from helpers import reexported

registered = []


def register(function):
    registered.append(function)
    return functools.wraps(function)(lambda *args: function(*args))


def jit(function):
    return function


@register
def plain(camera, pts=0):
    """Its own text."""
    time.sleep(0.005)
    return locals()


def fails(depth):
    if depth:
        return fails(depth - 1)
    raise KeyError("the very one")


@jit
def compiled():
    pass


class Tracker:
    def update(self):
        def inner():
            time.sleep(0.005)

        inner()
        return __class__.__name__

    @staticmethod
    def static():
        pass


def items(count):
    for number in range(count):
        time.sleep(0.005)
        yield number


def generator():
    print((yield 1), locals())
    try:
        yield from items(2)
    except KeyError:
        traceback.print_exc(file=sys.stdout)
    return "result"


async def coroutine():
    await asyncio.sleep(0.005)


async def async_generator():
    for number in range(3):
        await asyncio.sleep(0.005)
        yield number


async def tasks():
    await asyncio.gather(coroutine(), coroutine())
    return [number async for number in async_generator()]


def in_child():
    pass


if __name__ == "__main__":
    print(plain("door", 1), registered[0]("yard", 2), plain.__doc__, inspect.signature(plain))
    try:
        fails(2)
    except KeyError:
        traceback.print_exc(file=sys.stdout)
    print(Tracker().update(), Tracker.static(), compiled(), reexported(), time.ctime)
    time.ctime()
    for _ in items(2):
        time.sleep(0.1)
    steps = generator()
    print(next(steps), steps.send("sent"), next(steps), inspect.isgenerator(steps))
    try:
        steps.throw(KeyError())
    except StopIteration as stop:
        print(stop.value)
    print(asyncio.run(tasks()), flush=True)
    child = multiprocessing.get_context("spawn").Process(target=in_child)
    child.start()
    child.join()
