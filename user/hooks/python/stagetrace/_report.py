# SPDX-License-Identifier: MIT
"""Reports come from the command, so that they are the same as everywhere else."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any, Iterable, Iterator, Mapping

from . import Error


def find_command() -> str:
    """The command that this package was installed with, or else the one on PATH."""
    package = Path(__file__).resolve().parent
    if package.parent.parts[-2:] == ("lib", "stagetrace-python"):
        command = shutil.which(str(package.parents[2] / "bin" / "stagetrace"))
        if command:
            return command
    command = shutil.which("stagetrace")
    if not command:
        raise Error("reading a trace needs the stagetrace command, which is not on PATH")
    return command


def option_words(options: Mapping[str, object]) -> Iterator[str]:
    for key, given in options.items():
        option = "--" + key.rstrip("_").replace("_", "-")
        for value in given if isinstance(given, (list, tuple)) else [given]:
            if value is True:
                yield option
            elif value is not False and value is not None:
                yield f"{option}={value}"


def run_report(
    traces: Iterable[str | os.PathLike[str]], options: Mapping[str, object]
) -> dict[str, Any]:
    # No file's name is to be taken for an option, or for standard input.
    paths = [os.path.join(".", path) if str(path)[:1] == "-" else path for path in traces]
    done = subprocess.run(
        [find_command(), "report", *option_words(options), "--format=json", *paths],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    if done.returncode:
        message = done.stderr.decode(errors="replace").strip()
        raise Error(message or f"stagetrace report ended with status {done.returncode}")
    result: dict[str, Any] = json.loads(done.stdout)
    return result
