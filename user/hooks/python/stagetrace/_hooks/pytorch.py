# SPDX-License-Identifier: MIT
"""PyTorch: the outermost call of a module that has weights."""

from __future__ import annotations

import sys

from .._native import ROLE_INFER, ROLE_SUBMIT, Call, hide_from_compiler
from . import calls, frames, imports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .._native import After, Observer
    from .entry_points import Row

MOST_CALLERS = 8

_call_rows: list[Row] = []


def first_weight(module: Any) -> Any:
    for part in module.modules():
        for tensor in (*part._parameters.values(), *part._buffers.values()):
            if tensor is not None:
                return tensor
    return None


def is_model(module: Any) -> bool:
    """Transforms and losses are modules too. Frozen and quantized models hide their weights."""
    if calls.is_known(module):
        return True
    if first_weight(module) is None and not any(
        kind.__name__ == "ScriptModule" or ".quantized." in kind.__module__
        for part in module.modules()
        for kind in type(part).__mro__
    ):
        return False
    # The recorder shows the last part of a path, and takes equal paths for one model. The id in
    # front keeps two models of one class apart.
    name = getattr(module, "original_name", type(module).__name__)
    calls.describe(module, f"{id(module)}/{name}".encode())
    return True


def is_on_cpu(module: Any, args: list[Any]) -> bool:
    """On any other device, a call returns as soon as its work has been queued."""
    weight = first_weight(module)
    tensor = sys.modules["torch"].Tensor
    tensors = [weight] if weight is not None else [a for a in args if isinstance(a, tensor)]
    return all(each.device.type == "cpu" for each in tensors)


def hook_outer_model(module: Any, observer: Observer) -> bool:
    """Hook forward() of the model that this module is a layer of, if there is one on the stack.

    A program that calls model.forward(x) bypasses the hook on Module.__call__, so each of the
    model's layers would be reported as a model of its own.
    """
    caller, whole = sys._getframe(2), None
    base = sys.modules["torch.nn.modules.module"].Module
    for _ in range(MOST_CALLERS):
        code = caller.f_code
        if code.co_name == "forward" and code.co_argcount:
            owner = caller.f_locals.get(code.co_varnames[0])
            if isinstance(owner, base) and any(part is module for part in owner.modules()):
                whole = owner
        if not caller.f_back:
            break
        caller = caller.f_back
    return whole is not None and imports.wrap(type(whole), "forward", observer, True)


def call(row: Row) -> Observer:
    def observe(args: list[Any], kwargs: dict[str, Any]) -> After | None:
        module = args[0]
        if not calls.is_known(module) and hook_outer_model(module, observe):
            return None
        if not is_model(module):
            return None
        frames.read_from(args[1:])
        role = ROLE_INFER if is_on_cpu(module, args) else ROLE_SUBMIT
        return calls.leaving(Call(row.runtime, role, id(module)))

    switch = imports.find(sys.modules.get("torch._C"), "_dynamo.eval_frame.set_eval_frame")[2]
    if switch:
        hide_from_compiler(switch)
    _call_rows[:] = [row]
    observe.outermost = True  # type: ignore[attr-defined]
    return observe


def trace(row: Row) -> Observer:
    """torch.fx replaces Module.__call__ for a while, and puts back the one without our hook."""

    def after(graph: Any, error: type | None) -> Any:
        for each in list(_call_rows):
            each.install(sys.modules["torch.nn.modules.module"])
        return graph

    return lambda args, kwargs: after


def load(row: Row) -> Observer:
    """Only loads from a file count, since torch.load() is also called for each unpickled tensor."""
    observe = calls.load(row)
    return lambda args, kwargs: (
        observe(args, kwargs) if calls.path_of(imports.argument(args, kwargs, 0, "f")) else None
    )
