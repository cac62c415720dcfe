# SPDX-License-Identifier: MIT
"""cv_viewer.py tcp|udp marked|unmarked URL...: watch RTSP cameras with OpenCV, as truth.h says.

A capture is opened anew whenever its camera fails. Every seventh picture is dropped in the marked
stage "pick". The others go through a queue to a thread that spends 3 ms on each in work(), which
is marked too, or else left to a probe.
"""

from __future__ import annotations

import os
import queue
import sys
import threading
import time

import cv2
import stagetrace

os.environ["OPENCV_FFMPEG_CAPTURE_OPTIONS"] = f"rtsp_transport;{sys.argv[1]}|fpsprobesize;0"
TRUTH = os.open("truth", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
PATIENCE = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, 1600, cv2.CAP_PROP_READ_TIMEOUT_MSEC, 400]

pick = stagetrace.Stage("viewer", "pick")


def tell(*words: object) -> None:
    os.write(TRUTH, (" ".join(map(str, words)) + "\n").encode())


def work(picture: object) -> int:
    start = time.monotonic_ns()
    time.sleep(0.003)
    return time.monotonic_ns() - start


if sys.argv[2] == "marked":
    work = stagetrace.Stage("viewer", "work")(work)


def consume(name: str, pictures: queue.Queue[object]) -> None:
    while (picture := pictures.get()) is not None:
        tell("work", name, "in")
        start = time.monotonic_ns()
        worked = work(picture)
        tell("work", name, "out", worked, time.monotonic_ns() - start)


def is_picked(name: str, stream: stagetrace.Stream, number: int) -> bool:
    tell("pick", name, "in")
    start = time.monotonic_ns()
    with pick.frame(stream, number):
        if number % 7 == 0:
            tell("pick", name, "drop")
            pick.drop(stream, number)
            return False
    tell("pick", name, "out", 0, time.monotonic_ns() - start)
    return True


def connect(name: str, url: str, pictures: queue.Queue[object]) -> None:
    capture = cv2.VideoCapture(url, cv2.CAP_FFMPEG, PATIENCE)
    stream = stagetrace.Stream(name)
    number = 0
    while capture.isOpened() and not os.path.exists("enough"):
        tell("capture", name, "in")
        start = time.monotonic_ns()
        found, picture = capture.read()
        if not found:
            tell("capture", name, "none")
            break
        tell("capture", name, "out", 0, time.monotonic_ns() - start)
        number += 1
        if is_picked(name, stream, number):
            pictures.put(picture)
    stream.close()
    capture.release()


def watch(url: str) -> None:
    name = url.rpartition("/")[2]
    pictures: queue.Queue[object] = queue.Queue()
    consumer = threading.Thread(target=consume, args=(name, pictures))
    consumer.start()
    while not os.path.exists("enough"):
        connect(name, url, pictures)
        time.sleep(0.05)
    pictures.put(None)
    consumer.join()


while not os.path.exists("go") and not os.path.exists("enough"):
    time.sleep(0.01)
watchers = [threading.Thread(target=watch, args=(url,)) for url in sys.argv[3:]]
for watcher in watchers:
    watcher.start()
for watcher in watchers:
    watcher.join()
tell("program", "all", "finished")
