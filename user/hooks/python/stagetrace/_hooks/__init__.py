# SPDX-License-Identifier: MIT
"""The hooks that find stages in a Python program. They are no part of the installed package.

Every Python that is started under the recorder runs start(), so it only notes what to do when a
library is imported. The hooks for that library are loaded then.
"""

from __future__ import annotations

import os

from .. import _native
from . import collector, imports, program

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Callable

_started = False


def later(module: str, function: str, *args: object) -> Callable[[object], None]:
    def install(library: object) -> None:
        getattr(imports.own_module(module), function)(library, *args)

    return install


def start() -> None:
    global _started
    # A recorder inside another puts a second sitecustomize on the path.
    if _started:
        return
    _started = True

    program.name_by_command()
    imports.watch()
    imports.when_imported("multiprocessing.spawn", program.follow_parent)
    rows = _native.entry_points()
    for module in {row[1] for row in rows}:
        own = [row for row in rows if row[1] == module]
        imports.when_imported(module, later("entry_points", "install", own))
    if rows:
        imports.when_imported("multiprocessing.connection", later("processes", "hook_pipes"))
        imports.when_imported("multiprocessing.queues", later("processes", "hook_queues"))
    collector.watch()
    if "STAGETRACE_PROBE_0" in os.environ:
        imports.own_module("probes").start()
