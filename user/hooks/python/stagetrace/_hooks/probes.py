# SPDX-License-Identifier: MIT
"""--probe NAME=py:MODULE:FUNCTION. uapi/python_probe.h says how the recorder and this talk."""

from __future__ import annotations

import atexit
import os
import sys
from operator import index as as_index
from types import CodeType, FunctionType

from .. import _native, _stream_named
from .._native import VISIT_SUSPENDS, VISIT_TENTATIVE, Stage, Visit
from .._steps import Steps
from . import imports, program

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Iterable

    from .._native import After

MAIN_MODULES = ("__main__", "__mp_main__")
# The flags of the code of a generator, a coroutine and an asynchronous generator.
CO_SUSPENDS = 0x20 | 0x80 | 0x200
MOST_NEAREST = 3

probes: list[Probe] = []


def probe_at(index: int) -> Probe:
    return probes[index]


def nearest(name: str, names: Iterable[str]) -> str:
    from difflib import get_close_matches

    known = sorted(set(names))
    last = name.rpartition(".")[2]
    # A method may have been given without its class, or a class without a method.
    same = [each for each in known if last in each.split(".")]
    found = list(dict.fromkeys(same + get_close_matches(name, known, MOST_NEAREST, 0.5)))
    found = found or get_close_matches(name, known, MOST_NEAREST, 0)
    return "; the nearest: " + ", ".join(found[:MOST_NEAREST]) if found else ""


class Run:
    """One run of a generator. Each step that gives an item, or fails, is a visit."""

    def __init__(self, probe: Probe, flags: int, values: tuple[object, object]) -> None:
        self.probe = probe
        self.flags = flags | VISIT_TENTATIVE
        self.values = values
        self.visit: Visit | None = None

    def resume(self) -> None:
        self.visit = self.visit or self.probe.visit(self.flags, *self.values)

    def pause(self) -> None:
        if self.visit:
            self.visit.end()
        self.visit = None

    def __enter__(self) -> None:
        self.frame = id(sys._getframe(1))
        self.probe.runs[self.frame] = self
        self.resume()

    def __exit__(self, error: type | None, *_: object) -> None:
        self.probe.runs.pop(self.frame, None)
        if error:
            self.pause()
        self.visit = None

    def observe_step(self, args: list[Any], kwargs: dict[str, Any]) -> After:
        def after(item: Any, error: type | None) -> Any:
            if error is None:
                self.pause()
            return item

        self.resume()
        return after


class Probe:
    def __init__(self, index: int, text: str) -> None:
        self.module, self.function, stream, frame, self.pipeline, self.name = text.split(",", 5)
        self.index = index
        self.stream_index = int(stream) if stream else None
        self.frame_index = int(frame) if frame else None
        self.is_placed = self.is_unfit = self.has_module = False
        self.stages: dict[str, Stage] = {}
        self.runs: dict[int, Run] = {}

    def __reduce__(self) -> Any:
        return probe_at, (self.index,)

    def tell(self, state: str, text: str = "") -> None:
        Stage("(python probe)", f"{self.index} {state}", text)

    def placed(self) -> None:
        self.is_placed = True
        self.tell("placed")

    def give_up(self, reason: str) -> None:
        self.is_unfit = True
        self.tell("unfit", f"cannot probe {self.function}: {reason}")

    def miss(self, names: Iterable[str]) -> None:
        text = f"{self.module} has no function {self.function}"
        self.tell("missing", text + nearest(self.function, names))

    def stage(self) -> Stage:
        pipeline = self.pipeline or _native.frame_pipeline() or program.name
        if pipeline not in self.stages:
            self.stages[pipeline] = Stage(pipeline, self.name)
        return self.stages[pipeline]

    def visit(self, flags: int, stream: Any, frame: Any) -> Visit:
        if self.stream_index is None and self.frame_index is None:
            return Visit(self.stage(), flags)
        try:
            key = None if self.frame_index is None else as_index(frame)
            if self.stream_index is None:
                stream = "calls"
            elif not isinstance(stream, str):
                stream = str(as_index(stream))
        except TypeError:
            stream, key = "(unreadable)", None
        return Visit(self.stage(), flags, _stream_named(stream), key)

    # These are what instrument.py puts into the function.

    def call(self, suspends: bool, stream: object, frame: object) -> Visit:
        return self.visit(VISIT_SUSPENDS if suspends else 0, stream, frame)

    def steps(self, suspends: bool, stream: object, frame: object) -> Run:
        return Run(self, VISIT_SUSPENDS if suspends else 0, (stream, frame))

    def yields(self, item: object) -> object:
        self.runs[id(sys._getframe(1))].pause()
        return item

    def resumed(self, sent: object) -> object:
        self.runs[id(sys._getframe(1))].resume()
        return sent

    def delegate(self, items: Any) -> Any:
        if not hasattr(items, "__iter__"):
            return items
        return Steps(iter(items), self.runs[id(sys._getframe(1))].observe_step)

    def observe(self, args: list[Any], kwargs: dict[str, Any]) -> After:
        """For a function that has no source."""
        indices = (self.stream_index, self.frame_index)
        visit = self.visit(
            0, *(args[i] if i is not None and i < len(args) else 0.0 for i in indices)
        )

        def after(result: Any, error: type | None) -> Any:
            visit.end()
            return result

        return after

    def is_for_file(self, file: str) -> bool:
        for name in (self.module, *MAIN_MODULES):
            members = getattr(sys.modules.get(name), "__dict__", {})
            own_name = getattr(members.get("__spec__"), "name", None)
            names = (name, own_name or program.name_of_script(file))
            is_main = name in MAIN_MODULES and self.module == "__main__"
            if members.get("__file__") == file and (is_main or self.module in names):
                return True
        return False

    def place_in_code(self, function: FunctionType) -> bool:
        file, wanted = function.__code__.co_filename, [(function.__qualname__, self)]
        code = probed_functions(file, wanted).get(function.__code__)
        if code:
            function.__code__ = code
        return bool(code)

    def place_in_module(self, module: Any) -> None:
        """For a function that the module has got from elsewhere, or that has no source."""
        self.has_module = True
        if self.is_placed or self.is_unfit:
            return
        owner, name, found = imports.find(module, self.function)
        function = getattr(found, "__func__", found)
        is_own = name in getattr(owner, "__dict__", ())
        if not callable(function) or isinstance(function, type):
            self.miss(names_in(module))
        elif type(function) is FunctionType and is_own and self.place_in_code(function):
            self.placed()
        elif not self.is_unfit:
            suspends = getattr(getattr(function, "__code__", None), "co_flags", 0) & CO_SUSPENDS
            new: Any = (
                self.stage()(function) if suspends else _native.Wrapper(function, self.observe)
            )
            is_marked = type(found) in (staticmethod, classmethod)
            imports.replace(owner, name, type(found)(new) if is_marked else new)
            self.placed()


def names_in(module: Any) -> Iterable[str]:
    for name, value in list(vars(module).items()):
        if isinstance(value, type):
            yield from (f"{name}.{key}" for key, each in vars(value).items() if callable(each))
        elif callable(value):
            yield name


def probed_functions(file: str, wanted: list[tuple[str, Probe]]) -> dict[CodeType, CodeType]:
    try:
        compiled: dict[CodeType, CodeType] = imports.own_module("instrument").compile_probed(
            file, wanted
        )
    except (OSError, SyntaxError, ValueError):
        return {}
    return compiled


def observe_exec(code: Any) -> None:
    """Put probes into a module's code just before it runs.

    Waiting until the import is over would be too late for a script, whose module code is still
    running when its functions are called.
    """
    if type(code) is not CodeType or code.co_name != "<module>":
        return
    own = [probe for probe in probes if probe.is_for_file(code.co_filename)]
    if not own:
        return
    instrument = imports.own_module("instrument")
    functions = list(instrument.functions_in(code))
    names = [name for name, _ in functions]
    wanted = [(probe.function, probe) for probe in own if probe.function in names]
    probed = probed_functions(code.co_filename, wanted) if wanted else {}
    new = instrument.with_constants(code, lambda c: probed.get(c, c) if type(c) is CodeType else c)
    for index, constant in enumerate(list(new.co_consts)):
        if constant is not code.co_consts[index]:
            _native.set_constant(code, index, constant)
    for probe in own:
        probe.has_module = True
        if any(name == probe.function and old in probed for name, old in functions):
            probe.placed()
        elif probe.function not in names:
            probe.miss(names)
        elif not probe.is_unfit and (
            probe.module in MAIN_MODULES or probe.module not in sys.modules
        ):
            probe.give_up("the script's source cannot be read")


def tell_modules() -> None:
    """At exit, report each probe whose module was never imported.

    A helper process such as multiprocessing's resource tracker imports none of the program's
    modules, so it reports nothing.
    """
    for probe in probes if program.name != program.NAMELESS else ():
        if not probe.has_module:
            names = [*sys.modules, program.name]
            text = f"no module {probe.module} was imported"
            probe.tell("unseen", text + nearest(probe.module, names))


def start() -> None:
    while f"STAGETRACE_PROBE_{len(probes)}" in os.environ:
        probes.append(Probe(len(probes), os.environ[f"STAGETRACE_PROBE_{len(probes)}"]))
    for probe in probes:
        if probe.module not in MAIN_MODULES:
            imports.when_imported(probe.module, probe.place_in_module)
    _native.watch_exec(observe_exec)
    atexit.register(tell_modules)
