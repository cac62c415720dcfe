# SPDX-License-Identifier: MIT
"""The stage `gc`: the garbage collector's pauses, where they are long enough to matter."""

from __future__ import annotations

import atexit
import gc
import time

from .._native import VISIT_TENTATIVE, Stage, Visit, frame_pipeline
from . import program

SHORTEST_PAUSE = 0.001
OLDEST_GENERATION = 2

frames_flow = False
_stages: dict[str, Stage] = {}
_was_long: dict[int, bool] = {}
_since = 0.0
_visit: Visit | None = None


def _observe(phase: str, info: dict[str, int]) -> None:
    global _since, _visit
    generation = info["generation"]
    if phase == "start":
        pipeline = frame_pipeline() or (frames_flow and program.name)
        # Young generations are collected thousands of times a second, and seldom take long.
        if pipeline and _was_long.get(generation, generation == OLDEST_GENERATION):
            if pipeline not in _stages:
                _stages[pipeline] = Stage(pipeline, "gc", "COLLECTION")
            _visit = Visit(_stages[pipeline], VISIT_TENTATIVE)
        # Waiting for a CPU does not make a collection long.
        _since = time.thread_time()
        return
    is_long = time.thread_time() - _since >= SHORTEST_PAUSE
    _was_long[generation] = is_long or generation == OLDEST_GENERATION
    if _visit and is_long:
        _visit.end()
    _visit = None


def _stop() -> None:
    """Python collects everything as it exits, which delays no frame."""
    if _observe in gc.callbacks:
        gc.callbacks.remove(_observe)


def watch() -> None:
    gc.callbacks.append(_observe)
    atexit.register(_stop)
