# SPDX-License-Identifier: MIT
"""loops.py SCENARIO: programs that know nothing of stagetrace.

a.avi and b.avi have 12 frames each.
"""

import concurrent.futures
import gc
import logging.handlers
import multiprocessing
import queue
import shutil
import socket
import sys
import threading
import time

FRAMES = 12
SIZE = (64, 48)


def pictures(source, *back_end):
    import cv2

    camera = cv2.VideoCapture(source, *back_end)
    while True:
        has_frame, picture = camera.read()
        if not has_frame:
            return camera.release()
        yield picture


def writer(path="out.avi"):
    import cv2

    return cv2.VideoWriter(path, cv2.VideoWriter_fourcc(*"MJPG"), 30, SIZE)


def onnx():
    import cv2
    import onnx_model
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 2
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    onnx_model.write("detect.onnx")
    onnx_model.write("classify.onnx")
    detect = onnxruntime.InferenceSession("detect.onnx", options)
    classify = onnxruntime.InferenceSession("classify.onnx", options)
    net = cv2.dnn.readNetFromONNX(shutil.copy("detect.onnx", "net.onnx"))
    out, done = writer(), threading.Semaphore(0)
    # Both are read before either is used, so only their memory tells which is which.
    for a, b in zip(pictures("a.avi"), pictures("b.avi")):
        time.sleep(0.005)
        detect.run(None, {"x": cv2.dnn.blobFromImage(a)})
        for crop in (b[:20], b[20:]):
            blob = cv2.dnn.blobFromImage(cv2.resize(crop, SIZE))
            classify.run_async(None, {"x": blob}, lambda *_: done.release(), None)
            done.acquire()
        net.setInput(blob)
        net.forward()
        out.write(a)
    out.release()


def torch():
    import av
    import torch

    class Detector(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = torch.nn.ModuleList(torch.nn.Conv2d(3, 3, 3) for _ in range(3))

        def forward(self, x):
            time.sleep(0.005)
            for layer in self.layers:
                x = layer(x)
            return x

    class Tracker(Detector):
        pass

    class Remote(torch.nn.Identity):
        def __init__(self):
            super().__init__()
            self.register_buffer("weight", torch.empty(1, device="meta"))

    class Doubler(Remote):
        def __init__(self):
            super().__init__()
            self.weight = torch.tensor(2.0)

        def forward(self, x):
            return x * self.weight

    def demuxed(container):
        for packet in container.demux():
            yield from packet.decode()

    torch.set_num_threads(1)
    torch.fx.symbolic_trace(torch.nn.Sequential(torch.nn.ReLU()))
    detector, tracker, remote, softmax = Detector(), Tracker(), Remote(), torch.nn.Softmax(1)
    with av.open("a.avi") as a, av.open("b.avi") as b, av.open("out.mp4", "w") as out:
        stream = out.add_stream("mpeg4", 30)
        stream.width, stream.height = SIZE
        for source in (a.decode(video=0), demuxed(b)):
            for picture in source:
                array = picture.to_ndarray(format="rgb24")
                x = torch.from_numpy(array).permute(2, 0, 1)[None].float()
                with torch.no_grad():
                    softmax(detector(x))
                    tracker.forward(x)
                    remote(x)
                out.mux(stream.encode(av.VideoFrame.from_ndarray(array, format="rgb24")))
        out.mux(stream.encode())

    graphs = []
    compiled = torch.compile(Doubler(), backend=lambda g, _: graphs.append(g) or g, fullgraph=True)
    compiled(x)
    print(len(graphs))


def gstreamer():
    import cv2

    source = f"videotestsrc name=door num-buffers={FRAMES} ! video/x-raw,width=64,height=48 ! "
    sink = "appsrc ! fakesink name=out"
    out = cv2.VideoWriter(sink, cv2.CAP_GSTREAMER, 0, 30, SIZE)
    for picture in pictures(source + "videoconvert ! appsink", cv2.CAP_GSTREAMER):
        time.sleep(0.005)
        out.write(picture)
    out.release()


def write_all(frames):
    out = writer()
    for _, picture in iter(frames.get, None):
        time.sleep(0.005)
        out.write(picture.copy())
    out.release()


def hand_over(frames, worker):
    log = logging.Logger("log")
    log.addHandler(logging.handlers.QueueHandler(queue.Queue()))
    worker.start()
    for number, picture in enumerate(pictures("a.avi")):
        log.warning("a line is no frame")
        frames.put((number, picture))
    frames.put(None)
    worker.join()


def threads():
    import cv2  # noqa: F401

    frames = queue.Queue(2)
    hand_over(frames, threading.Thread(target=write_all, args=(frames,)))


def processes(method):
    context = multiprocessing.get_context(method)
    frames = context.Queue(2)
    hand_over(frames, context.Process(target=write_all, args=(frames,)))


def work(picture):
    time.sleep(0.005)
    return picture.shape


def executor():
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        for picture in pictures("a.avi"):
            assert pool.submit(work, picture).result() == (48, 64, 3)


def pool():
    import cv2  # noqa: F401

    with multiprocessing.get_context("fork").Pool(1) as workers:
        for picture in pictures("a.avi"):
            assert workers.apply(work, (picture,)) == (48, 64, 3)


def tasks():
    """Only the task tells whose frame a blank picture stands for."""
    import asyncio

    import numpy

    out = writer()

    async def camera(source, copies):
        for _ in pictures(source):
            await asyncio.sleep(0)
            for _ in range(copies):
                out.write(numpy.zeros((48, 64, 3), "uint8"))

    async def main():
        await asyncio.gather(camera("a.avi", 1), camera("b.avi", 2))

    asyncio.run(main())


def newest_only():
    """Nobody takes a frame until the end: a.avi keeps its newest, and b.avi its oldest."""
    newest, oldest = queue.Queue(1), queue.Queue(1)
    for picture in pictures("a.avi"):
        if newest.full():
            newest.get_nowait()
        newest.put(picture)
    for picture in pictures("b.avi"):
        try:
            oldest.put_nowait(picture)
        except queue.Full:
            pass
    taker = threading.Thread(target=lambda: (newest.get(), oldest.get()))
    taker.start()
    taker.join()


def left_behind():
    """Only two frames are taken from each queue. One of them has no room for the last seven."""
    threads, processes = queue.Queue(), multiprocessing.Queue(5)
    for picture in pictures("a.avi"):
        threads.put(picture)
    for picture in pictures("b.avi"):
        try:
            processes.put(picture, timeout=0.01)
        except queue.Full:
            pass
    time.sleep(0.7)
    taker = threading.Thread(target=lambda: [each.get() for each in (threads, processes) * 2])
    taker.start()
    taker.join()
    processes.cancel_join_thread()


def nothing_left():
    """Each frame goes into one queue, finds a second full, and cannot be pickled for a third."""
    roomy, full, wrong = multiprocessing.Queue(), multiprocessing.Queue(1), multiprocessing.Queue()
    full.put(None)
    for picture in pictures("a.avi"):
        roomy.put(picture)
        try:
            full.put_nowait(picture)
        except queue.Full:
            wrong.put((picture, lambda: None))
    wrong.close()
    wrong.join_thread()
    taker = threading.Thread(target=lambda: [roomy.get() for _ in range(FRAMES)])
    taker.start()
    taker.join()


def backlog():
    """The whole stream is in the socket at once, and 100 ms go on each 33 ms of it."""
    import cv2

    with socket.create_server(("127.0.0.1", 0)) as server, open("long.mkv", "rb") as video:
        sender = threading.Thread(target=lambda: server.accept()[0].sendfile(video))
        sender.start()
        for _ in pictures(f"tcp://127.0.0.1:{server.getsockname()[1]}", cv2.CAP_FFMPEG):
            time.sleep(0.1)


def garbage():
    gc.disable()
    kept = [[] for _ in range(500_000)]
    for number, _ in enumerate(pictures("a.avi")):
        gc.collect(0 if number % 4 else 2)
    return kept


def alarms():
    """Prints how many of a handler's exceptions were lost, in a collection and in a hook."""
    import signal

    import cv2

    def ring(*_):
        rung.append(True)
        raise TimeoutError

    signal.signal(signal.SIGALRM, ring)
    picture = next(pictures("a.avi"))
    for work, rounds in ((gc.collect, 5), (lambda: cv2.flip(picture[:1, :1], 0), 300)):
        lost = 0
        for _ in range(rounds):
            rung = []
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.0003)
                while not rung:
                    work()
                lost += 1
            except TimeoutError:
                pass
        print(lost)


def side_effects():
    """All that it prints is to be the same under the recorder."""
    import inspect
    import pickle
    import traceback

    import cv2

    print(cv2.VideoCapture.read, cv2.resize, cv2.resize.__doc__[:20], inspect.isbuiltin(cv2.flip))
    print(pickle.loads(pickle.dumps(cv2.resize)) is cv2.resize, inspect.signature(queue.Queue.get))
    picture = next(pictures("a.avi"))
    picture.resize((2, 2))
    print(picture.shape)
    for mistake in (
        lambda: cv2.VideoCapture("a.avi").read(1, 2, 3),
        lambda: setattr(cv2.VideoCapture, "read", None),
        lambda: queue.Queue().get_nowait(),
        lambda: __import__("onnx_model.nothing"),
    ):
        try:
            mistake()
        except Exception:
            traceback.print_exc(file=sys.stdout)
    sys.exit(3)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
