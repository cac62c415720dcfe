# SPDX-License-Identifier: MIT
"""Python imports this as it starts, since stagetrace has put its directory on PYTHONPATH.

It starts the hooks, takes the directory off sys.path again, and gives way to the sitecustomize
that it has hidden. Every version of Python must be able to run it, Python 2 too.

Where Python passes it over, the preloaded library runs it under another name.
"""

import os
import sys


def is_known():
    """Whether this interpreter has the stable ABI that the extension is built for."""
    return (
        sys.version_info >= (3, 8)
        and sys.implementation.name == "cpython"
        and "t" not in getattr(sys, "abiflags", "")
        and not hasattr(sys, "getobjects")
    )


def refuse():
    """Have the recorder say that this Python is unsupported, by refuse() of uapi/runtime_api.h."""
    import ctypes
    import platform

    functions = (ctypes.c_void_p * 11).in_dll(ctypes.CDLL(None), "stagetrace_runtime_api_1")
    version = platform.python_version() + getattr(sys, "abiflags", "")
    ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_char_p)(functions[10])(
        platform.python_implementation().encode(), version.encode()
    )


def start():
    try:
        if is_known():
            from stagetrace import _hooks

            _hooks.start()
        else:
            refuse()
    except Exception:
        # Such as a Python of another architecture. The program runs as it would have.
        pass


def give_way():
    directory = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != directory]
    # Python 2 would empty this module with its last reference.
    this = sys.modules.pop("sitecustomize")  # noqa: F841
    # If there is no other, site expects the ImportError.
    __import__("sitecustomize")


start()
if __name__ == "sitecustomize":
    give_way()
