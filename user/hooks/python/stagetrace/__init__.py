# SPDX-License-Identifier: MIT
"""Mark where frames enter and leave the stages of a pipeline, and read the reports.

    detect = stagetrace.Stage("shop", "detect")
    door = stagetrace.Stream("door")

    with detect.frame(door, pts):
        boxes = model(picture)

While nobody records, the marks do nothing. Run the program under `stagetrace record`.
"""

# Every traced program imports this as it starts, so it imports nothing that takes time.
from __future__ import annotations

from ._native import Stage, Stream, connect, enabled, link

TYPE_CHECKING = False
if TYPE_CHECKING:
    from os import PathLike
    from typing import Any

__all__ = ["Error", "Stage", "Stream", "connect", "enabled", "link", "report"]

_streams: dict[str, Stream] = {}
_MOST_STREAMS = 1024


class Error(Exception):
    """A trace could not be read. The message says why."""


def report(
    trace: str | PathLike[str], *more: str | PathLike[str], **options: object
) -> dict[str, Any]:
    """Give the JSON report of a trace, or of several that are merged.

    The options are those of `stagetrace report`: last="10s", module=["capture", "infer"],
    what_if="infer=2x". Write from_ for --from. It needs the stagetrace command.
    """
    from ._report import run_report

    return run_report((trace, *more), options)


def _stream_named(name: str) -> Stream:
    """The one stream that stands for all unpickled copies with this name."""
    stream = _streams.get(name)
    if stream is None:
        if len(_streams) >= _MOST_STREAMS:
            _streams.clear()
        stream = _streams[name] = Stream(name)
    return stream
