# SPDX-License-Identifier: MIT
"""live_view.py STREAMS [PORT]: passes frames through 8 stages, and times its parent, the recorder.

Prints the CPU time that the recorder takes for a view in ms, and its peak memory in KiB, to the
file "view". A view is a scrape of PORT, or with none a table of `top --interval 100ms`.
"""

import http.client
import os
import sys
import time
from pathlib import Path

import stagetrace

VIEWS = 10
TOP_INTERVAL = 0.1
RECORDER = Path(f"/proc/{os.getppid()}")


def recorder_ms() -> float:
    return sum(int(path.read_text().split()[0]) for path in RECORDER.glob("task/*/schedstat")) / 1e6


def scrape(port: int) -> bytes:
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("GET", "/metrics")
    return connection.getresponse().read()


def main() -> None:
    count = int(sys.argv[1])
    port = int(sys.argv[2]) if sys.argv[2:] else None
    stages = [stagetrace.Stage("shop", f"stage{i}") for i in range(8)]
    streams = [stagetrace.Stream(f"camera{i}") for i in range(count)]
    for pts in range(10):
        for stream in streams:
            for stage in stages:
                with stage.frame(stream, pts):
                    pass
    # The recorder holds events back for a moment.
    time.sleep(1)
    if port and b"stage7" not in scrape(port):
        sys.exit("the metrics have no frames")
    before = recorder_ms()
    for _ in range(VIEWS):
        if port:
            scrape(port)
        else:
            time.sleep(TOP_INTERVAL)
    peak = (RECORDER / "status").read_text().split("VmHWM:")[1].split()[0]
    Path("view").write_text(f"{(recorder_ms() - before) / VIEWS} {peak}\n")


main()
