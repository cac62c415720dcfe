# SPDX-License-Identifier: MIT
"""scrape.py PORT STREAMS: passes frames through 8 stages, and scrapes its parent, the recorder.

Prints the CPU time that the recorder takes for a scrape in ms, and its peak memory in KiB.
"""

import http.client
import os
import sys
import time
from pathlib import Path

import stagetrace

SCRAPES = 10
RECORDER = Path(f"/proc/{os.getppid()}")


def recorder_ms() -> float:
    return sum(int(path.read_text().split()[0]) for path in RECORDER.glob("task/*/schedstat")) / 1e6


def scrape(port: int) -> bytes:
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("GET", "/metrics")
    return connection.getresponse().read()


def main() -> None:
    port, count = map(int, sys.argv[1:])
    stages = [stagetrace.Stage("shop", f"stage{i}") for i in range(8)]
    streams = [stagetrace.Stream(f"camera{i}") for i in range(count)]
    for pts in range(10):
        for stream in streams:
            for stage in stages:
                with stage.frame(stream, pts):
                    pass
    while b"stage7" not in scrape(port):
        time.sleep(0.1)
    before = recorder_ms()
    for _ in range(SCRAPES):
        scrape(port)
    peak = (RECORDER / "status").read_text().split("VmHWM:")[1].split()[0]
    print((recorder_ms() - before) / SCRAPES, peak)


main()
