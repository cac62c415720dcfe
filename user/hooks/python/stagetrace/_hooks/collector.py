# SPDX-License-Identifier: MIT
"""Has the garbage collector tell of its pauses. See collector.h."""

import atexit
import gc

from .._native import observe_collection


def _stop() -> None:
    """Python collects everything as it exits, which delays no frame."""
    if observe_collection in gc.callbacks:
        gc.callbacks.remove(observe_collection)


def watch() -> None:
    gc.callbacks.append(observe_collection)
    atexit.register(_stop)
