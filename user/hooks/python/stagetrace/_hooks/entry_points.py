# SPDX-License-Identifier: MIT
"""Puts the rows of uapi/runtime_python.h in place.

A row's observer is "file.function" in this directory. That function is given the row, and gives
what a Wrapper calls. See wrapper.h.
"""

from __future__ import annotations

import sys

from .. import _native
from . import imports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Row:
    def __init__(self, runtime: str, module: str, name: str, role: int, observer: str) -> None:
        self.runtime = runtime
        self.name = name
        self.role = role
        self.observer = observer

    def install(self, library: Any) -> bool:
        file, _, function = self.observer.partition(".")
        observer = getattr(imports.own_module(file), function)(self)
        return imports.wrap(library, self.name, observer, getattr(observer, "outermost", False))


def install(library: Any, table: list[tuple[str, str, str, int, str]]) -> None:
    """Wrap those of the rows' functions that this version of the library has.

    If it has none of the functions that make a stage, the version is reported as unsupported.
    """
    rows = [Row(*row) for row in table]
    staged = [row for row in rows if row.role not in (_native.ROLE_NONE, _native.ROLE_LOAD)]
    if staged and not any(callable(imports.find(library, row.name)[2]) for row in staged):
        package = sys.modules.get(table[0][1].partition(".")[0])
        version = getattr(package, "__version__", None)
        # A module of the program's own may have the same name, but hardly a version.
        if version:
            _native.refuse(rows[0].runtime, str(version))
        return
    for row in rows:
        row.install(library)
    if any(row.role == _native.ROLE_CAPTURE for row in rows):
        imports.own_module("queues").watch()
