# SPDX-License-Identifier: MIT
"""The program's name, which its pipeline gets: that of its script, or of its module."""

from __future__ import annotations

import os
import sys

from .. import _native
from . import imports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

NAMELESS = "python"

name = NAMELESS


def name_of_script(path: str) -> str:
    path, last = os.path.split(os.path.normpath(path))
    stem = last[:-3] if last.endswith(".py") else last
    return os.path.basename(os.path.abspath(path)) if stem in ("__main__", ".") else stem


def name_of_module(module: str) -> str:
    return module[: -len(".__main__")] if module.endswith(".__main__") else module


def rename(new: str) -> None:
    global name
    name = new
    if _native.entry_points():
        _native.name_program(os.fsencode(name))


def name_by_command() -> None:
    first = getattr(sys, "argv", [""])[0]
    if first == "-m":
        # Until the module has been found, sys.argv has only what follows its name.
        with open("/proc/self/cmdline", "rb") as command:
            word = os.fsdecode(command.read().split(b"\0")[-1 - len(sys.argv)])
        rename(name_of_module(word.partition("m")[2] if word.startswith("-") else word))
    else:
        rename(name if first in ("", "-", "-c") else name_of_script(first))


def follow_parent(spawn: Any) -> None:
    """A process that multiprocessing spawns is part of the same program."""

    def tell(args: list[Any], kwargs: dict[str, Any]) -> Any:
        return lambda data, error: data and {**data, "stagetrace": name}

    def learn(args: list[Any], kwargs: dict[str, Any]) -> None:
        rename(args[0].get("stagetrace", name))

    imports.wrap(spawn, "get_preparation_data", tell)
    imports.wrap(spawn, "prepare", learn)
