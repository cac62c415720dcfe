# SPDX-License-Identifier: MIT
"""known.py MODE FRAMES: Python functions of known cost. It prints the ms that each has had."""

from __future__ import annotations

import json
import sys
import threading
import time
import zlib

import stagetrace

costs = {"smooth": 0.0, "threshold": 0.0, "rest": 0.0}
done = threading.Event()


def smooth() -> None:
    start = time.thread_time()
    while time.thread_time() - start < 0.006:
        for _ in range(20000):
            pass
    costs["smooth"] += (time.thread_time() - start) * 1000


def threshold() -> None:
    start = time.thread_time()
    while time.thread_time() - start < 0.002:
        for _ in range(20000):
            pass
    costs["threshold"] += (time.thread_time() - start) * 1000


def rest(seconds: float) -> None:
    time.sleep(seconds)
    costs["rest"] += seconds * 1000


def pack(_: int) -> bytes:
    return zlib.compress(bytes(range(256)) * 4096)


def hog() -> None:
    while not done.is_set():
        for _ in range(100000):
            pass


def tally() -> None:
    for _ in range(10000):
        pass


def post(mode: str) -> None:
    if mode == "turns":
        for _ in range(10000):
            pass
        return
    if mode == "native":
        list(map(pack, [0]))
        return
    if mode != "gil":
        smooth()
        threshold()
    rest(0.002)


def main() -> None:
    mode, frames = sys.argv[1], int(sys.argv[2])
    stage = stagetrace.Stage("shop", "post")
    other = stagetrace.Stage("shop", "count")
    door = stagetrace.Stream("door")
    if mode != "plain":
        # Long enough for any recorder to see a wait, and to find the interpreter.
        with stage.frame(door, -1):
            rest(1.5)
    if mode == "gil":
        sys.setswitchinterval(0.02)
        threading.Thread(target=hog).start()
    for frame in range(frames):
        with stage.frame(door, frame):
            post(mode)
        if mode == "turns":
            with other.frame(door, frame):
                tally()
    done.set()
    print(json.dumps(costs))


main()
