# SPDX-License-Identifier: MIT
"""marked.py SECONDS PERIOD NAME:COST:WORKERS...: a Python pipeline whose threads share the GIL.

A camera gives a frame every PERIOD microseconds. Each stage has WORKERS threads and a short queue
that is not marked. It sleeps for COST microseconds, or runs Python for as long if COST is negative.
"""

from __future__ import annotations

import itertools
import queue
import sys
import threading
import time

import stagetrace

CAMERA = stagetrace.Stream("cam0")
OVERALL = stagetrace.Stage("trial", None)


def spend(seconds: float) -> None:
    if seconds >= 0:
        time.sleep(seconds)
        return
    until = time.thread_time() - seconds
    while time.thread_time() < until:
        for _ in range(1000):
            pass


def capture(period: float, target: queue.Queue[int]) -> None:
    stage = stagetrace.Stage("trial", "capture")
    due = time.monotonic()
    for frame in itertools.count():
        due = max(due + period, time.monotonic())
        time.sleep(max(due - time.monotonic(), 0))
        OVERALL.begin(CAMERA, frame)
        with stage.frame(CAMERA, frame):
            pass
        target.put(frame)


def work(name: str, cost: float, source: queue.Queue[int], target: queue.Queue[int] | None) -> None:
    stage = stagetrace.Stage("trial", name)
    while True:
        frame = source.get()
        with stage.frame(CAMERA, frame):
            spend(cost)
        if target:
            target.put(frame)
        else:
            OVERALL.end(CAMERA, frame)


def main() -> None:
    target: queue.Queue[int] | None = None
    for text in reversed(sys.argv[3:]):
        name, cost, workers = text.split(":")[:3]
        source: queue.Queue[int] = queue.Queue(4)
        for _ in range(int(workers)):
            arguments = (name, int(cost) / 1e6, source, target)
            threading.Thread(target=work, args=arguments, daemon=True).start()
        target = source
    threading.Thread(target=capture, args=(int(sys.argv[2]) / 1e6, target), daemon=True).start()
    time.sleep(int(sys.argv[1]))


main()
