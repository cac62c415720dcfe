# SPDX-License-Identifier: MIT
"""A Stage as a decorator. A coroutine or a generator function stays one when it is decorated."""

from __future__ import annotations

import functools
import inspect
from typing import TYPE_CHECKING, Any, Callable

from ._native import VISIT_SUSPENDS, VISIT_TENTATIVE, Stage, Visit, Wrapper
from ._steps import Steps

if TYPE_CHECKING:
    from ._native import After, Observer


def step_observer(begin: Callable[[], Visit]) -> Observer:
    """Each step of a generator that gives an item, or fails, is a visit."""

    def observe(args: list[Any], kwargs: dict[str, Any]) -> After:
        visit = begin()

        def after(result: Any, error: type | None) -> Any:
            if error is StopIteration:
                visit.cancel()
            else:
                visit.end()
            return result

        return after

    return observe


def decorate_coroutine(stage: Stage, function: Callable[..., Any]) -> Any:
    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        with Visit(stage, VISIT_SUSPENDS):
            return await function(*args, **kwargs)

    return coroutine


def decorate_generator(stage: Stage, function: Callable[..., Any]) -> Any:
    observer = step_observer(lambda: Visit(stage, VISIT_TENTATIVE))

    def generator(*args: Any, **kwargs: Any) -> Any:
        return (yield from Steps(function(*args, **kwargs), observer))

    return generator


def decorate_async_generator(stage: Stage, function: Callable[..., Any]) -> Any:
    async def generator(*args: Any, **kwargs: Any) -> Any:
        inner = function(*args, **kwargs)
        step = inner.asend(None)
        while True:
            with Visit(stage, VISIT_SUSPENDS | VISIT_TENTATIVE) as visit:
                try:
                    item = await step
                except StopAsyncIteration:
                    visit.cancel()
                    return
            try:
                step = inner.asend((yield item))
            except GeneratorExit:
                await inner.aclose()
                raise
            except BaseException as error:
                step = inner.athrow(error)

    return generator


def decorate(stage: Stage, function: Any) -> Any:
    if isinstance(function, (staticmethod, classmethod)):
        return type(function)(decorate(stage, function.__func__))
    if not callable(function) or isinstance(function, type):
        raise TypeError(f"a Stage decorates a function, not {function!r}")
    if inspect.iscoroutinefunction(function):
        return functools.wraps(function)(decorate_coroutine(stage, function))
    if inspect.isgeneratorfunction(function):
        return functools.wraps(function)(decorate_generator(stage, function))
    if inspect.isasyncgenfunction(function):
        return functools.wraps(function)(decorate_async_generator(stage, function))
    return Wrapper(function, stage)
