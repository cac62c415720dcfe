# SPDX-License-Identifier: MIT
"""Compiling a function again, with its body inside a probe's with statement.

The function is then still the program's own, wherever a reference to it goes. It has the same
signature and line numbers, and no other code is slowed. A constant of its code holds the probe:

    with PROBE.call(STREAM, FRAME):             with PROBE.steps(STREAM, FRAME):
        BODY                                        x = PROBE.resumed((yield PROBE.yields(y)))
                                                    yield from PROBE.delegate(z)
"""

from __future__ import annotations

import ast
import tokenize
import warnings
from types import CodeType
from typing import TYPE_CHECKING, Any, Iterator, Sequence, Union

if TYPE_CHECKING:
    from .probes import Probe

Function = Union[ast.FunctionDef, ast.AsyncFunctionDef]

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
CO_OPTIMIZED = 0x1
# Numba, TorchScript, TensorFlow and JAX translate a function, and cannot translate a probe.
COMPILERS = frozenset(
    ("numba", "jit", "njit", "vectorize", "guvectorize", "script", "compile", "function")
)


class Unfit(Exception):
    """The function cannot be probed, for the reason that is given."""


def placeholder(probe: Probe) -> str:
    return f"<stagetrace probe {probe.index}>"


def call_of(probe: Probe, method: str, *args: ast.expr) -> ast.Call:
    return ast.Call(
        ast.Attribute(ast.Constant(placeholder(probe)), method, ast.Load()), [*args], []
    )


class Yields(ast.NodeTransformer):
    """Rewrites the yields of one function, but not those of the functions inside it."""

    def __init__(self, probe: Probe) -> None:
        self.probe = probe
        self.found = False

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, (*FUNCTIONS, ast.Lambda, ast.ClassDef)):
            return node
        self.generic_visit(node)
        if isinstance(node, ast.YieldFrom):
            self.found = True
            node.value = call_of(self.probe, "delegate", node.value)
        elif isinstance(node, ast.Yield):
            self.found = True
            node.value = call_of(self.probe, "yields", node.value or ast.Constant(None))
            return ast.copy_location(call_of(self.probe, "resumed", node), node)
        return node


def definitions(node: ast.AST, scope: str = "") -> Iterator[tuple[str, Function]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, FUNCTIONS):
            yield scope + child.name, child
            yield from definitions(child, f"{scope}{child.name}.<locals>.")
        elif isinstance(child, ast.ClassDef):
            yield from definitions(child, f"{scope}{child.name}.")
        elif not isinstance(child, ast.expr):
            yield from definitions(child, scope)


def functions_in(code: CodeType, scope: str = "") -> Iterator[tuple[str, CodeType]]:
    """Like definitions(), for compiled code. Before Python 3.11, that has no qualified names."""
    for inner in code.co_consts:
        if not isinstance(inner, CodeType):
            continue
        if inner.co_name.startswith("<"):
            yield from functions_in(inner, scope)
        elif inner.co_flags & CO_OPTIMIZED:
            yield scope + inner.co_name, inner
            yield from functions_in(inner, f"{scope}{inner.co_name}.<locals>.")
        else:
            yield from functions_in(inner, f"{scope}{inner.co_name}.")


def parameter(function: Function, index: int | None) -> ast.expr:
    if index is None:
        return ast.Constant(None)
    names = [*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs]
    if index >= len(names):
        raise Unfit(f"it has no arg{index}, as it has {len(names)} named parameters")
    return ast.Name(names[index].arg, ast.Load())


def check_decorators(function: Function) -> None:
    for decorator in function.decorator_list:
        for node in ast.walk(decorator.func if isinstance(decorator, ast.Call) else decorator):
            if getattr(node, "attr", None) in COMPILERS or getattr(node, "id", None) in COMPILERS:
                raise Unfit("its decorator compiles it; probe a function that calls it")


def add_probe(function: Function, probe: Probe) -> None:
    check_decorators(function)
    values = [parameter(function, index) for index in (probe.stream_index, probe.frame_index)]
    start = 0 if ast.get_docstring(function, clean=False) is None else 1
    yields = Yields(probe)
    body = [yields.visit(statement) for statement in function.body[start:]]
    suspends = ast.Constant(isinstance(function, ast.AsyncFunctionDef))
    entry = call_of(probe, "steps" if yields.found else "call", suspends, *values)
    around = ast.With([ast.withitem(entry, None)], body or [ast.Pass()])
    function.body[start:] = [ast.copy_location(around, (body or function.body)[0])]


def with_constants(code: CodeType, change: Any) -> CodeType:
    """A copy of the code, if change() gives another value for a constant at any depth."""

    def changed(constant: object) -> object:
        new = change(constant)
        is_code = new is constant and isinstance(constant, CodeType)
        return with_constants(new, change) if is_code else new

    constants = tuple(map(changed, code.co_consts))
    same = all(new is old for new, old in zip(constants, code.co_consts))
    return code if same else code.replace(co_consts=constants)


def compile_probed(file: str, wanted: Sequence[tuple[str, Probe]]) -> dict[CodeType, CodeType]:
    """For each function in the file with a wanted name: its code, and the same with its probes.

    Code is equal only if it does the same, so nothing is replaced from a source that has changed.
    """
    with tokenize.open(file) as source, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tree = ast.parse(source.read(), file)
        plain = compile(tree, file, "exec", dont_inherit=True)
        for name, function in list(definitions(tree)):
            for probe in (probe for its_name, probe in wanted if its_name == name):
                try:
                    add_probe(function, probe)
                except Unfit as reason:
                    probe.give_up(str(reason))
        probed = compile(ast.fix_missing_locations(tree), file, "exec", dont_inherit=True)
    probes = {placeholder(probe): probe for _, probe in wanted}
    probed = with_constants(probed, lambda c: probes.get(c, c) if type(c) is str else c)
    by_place = {(name, code.co_firstlineno): code for name, code in functions_in(probed)}
    names = {name for name, probe in wanted if not probe.is_unfit}
    return {
        code: by_place[name, code.co_firstlineno]
        for name, code in functions_in(plain)
        if name in names
    }
