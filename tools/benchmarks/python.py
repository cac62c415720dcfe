# SPDX-License-Identifier: MIT
"""python.py NAME: print the CPU time of one span in ns, or of one turn of a loop in µs."""

import statistics
import sys
import time

BURSTS, SPANS = 21, 10_000
FRAMES, FPS = 90, 30


def burst_time(burst):
    times = []
    for _ in range(BURSTS):
        start = time.thread_time_ns()
        burst()
        times.append(time.thread_time_ns() - start)
        time.sleep(0.005)
    return statistics.median(times) / SPANS


def nothing():
    pass


def empty():
    for _ in range(SPANS):
        pass


def calls(function=nothing):
    for _ in range(SPANS):
        function()


def marks():
    import stagetrace

    return stagetrace.Stage("shop", "detect"), stagetrace.Stream("door")


def with_block():
    stage, door = marks()

    def burst():
        for pts in range(SPANS):
            with stage.frame(door, pts):
                pass

    return burst_time(burst) - burst_time(empty)


def begin_and_end():
    stage, door = marks()

    def burst():
        for pts in range(SPANS):
            stage.begin(door, pts)
            stage.end(door, pts)

    return burst_time(burst) - burst_time(empty)


def decorator():
    import stagetrace

    stage, door = marks()
    decorated = stagetrace.Stage("shop", "post")(nothing)
    with stage.frame(door, 0):
        return burst_time(lambda: calls(decorated)) - burst_time(calls)


def probed_function():
    pass


def probe():
    return burst_time(lambda: calls(probed_function)) - burst_time(calls)


def viztracer_call():
    import viztracer

    untraced, tracer = burst_time(calls), viztracer.VizTracer(verbose=0)
    tracer.start()
    traced = burst_time(calls)
    tracer.stop()
    return traced - untraced


def viztracer_block():
    import viztracer

    tracer = viztracer.VizTracer(verbose=0, log_sparse=True)

    def burst():
        for _ in range(SPANS):
            with tracer.log_event("detect"):
                pass

    tracer.start()
    traced = burst_time(burst)
    tracer.stop()
    return traced - burst_time(empty)


def loop():
    """The frames and the model are tiny, so that what is added stands out. It sleeps, as a real
    loop does, so the hooks run on cold caches."""
    import cv2
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    cv2.setNumThreads(0)
    session = onnxruntime.InferenceSession("model.onnx", options)
    camera = cv2.VideoCapture("in.avi")
    writer = cv2.VideoWriter("out.avi", cv2.VideoWriter_fourcc(*"MJPG"), FPS, (64, 48))
    times = []
    for _ in range(FRAMES):
        start = time.thread_time_ns()
        _, picture = camera.read()
        session.run(None, {"x": cv2.dnn.blobFromImage(picture)})
        writer.write(picture)
        time.sleep(1 / FPS)
        times.append(time.thread_time_ns() - start)
    return statistics.median(times) / 1000


print(globals()[sys.argv[1]]())
