# SPDX-License-Identifier: MIT
from types import CodeType
from typing import Any, Callable, SupportsIndex, TypeVar, final

_Function = TypeVar("_Function", bound=Callable[..., Any])

@final
class Stream:
    """A source of frames, such as a camera. Streams of one name share a row in the report."""

    def __new__(cls, name: str) -> Stream: ...
    @property
    def name(self) -> str: ...
    def close(self) -> None:
        """The stream has ended. Its frames that are still in a stage count as dropped."""

class Frame:
    def __enter__(self) -> None: ...
    def __exit__(self, *exception: object) -> None: ...

@final
class Stage:
    """A step that frames go through. A module of None is the whole pipeline."""

    def __new__(
        cls,
        pipeline: str,
        module: str | None,
        process: str | None = None,
        load: bool = False,
        reused_keys: bool = False,
    ) -> Stage: ...
    @property
    def pipeline(self) -> str: ...
    @property
    def module(self) -> str | None: ...
    @property
    def process(self) -> str: ...
    def frame(self, stream: Stream, frame: SupportsIndex, /) -> Frame:
        """For a with statement: the frame is in this stage until its block is left."""
    def begin(self, stream: Stream, frame: SupportsIndex, /) -> None:
        """The frame enters this stage."""
    def end(self, stream: Stream, frame: SupportsIndex, /) -> None:
        """The frame leaves this stage, on any thread."""
    def drop(self, stream: Stream, frame: SupportsIndex, /) -> None:
        """This stage discards the frame, whether or not it has begun."""
    def __call__(self, function: _Function, /) -> _Function:
        """As a decorator: time each call for the frame that its thread or task is on."""

def link(
    parent_stream: Stream,
    parent_frame: SupportsIndex,
    child_stream: Stream,
    child_frame: SupportsIndex,
    /,
) -> None:
    """The child frame is made from the parent, as a crop or a batch is."""

def connect(from_stage: Stage, to_stage: Stage, /) -> None:
    """Frames go from one stage to the other."""

def enabled() -> bool:
    """Whether someone records: for skipping work that only a trace needs."""

# The rest is the package's own. The header of the same name describes each.

VISIT_SUSPENDS: int
VISIT_TENTATIVE: int

class Visit:
    def __new__(
        cls, stage: Stage, flags: int = 0, stream: Stream = ..., frame: int | None = None, /
    ) -> Visit: ...
    def __enter__(self) -> Visit: ...
    def __exit__(self, *exception: object) -> None: ...
    def end(self) -> None: ...
    def cancel(self) -> None: ...

After = Callable[[Any, type | None], Any]
Observer = Callable[[list[Any], dict[str, Any]], After | None]

class Wrapper:
    def __new__(
        cls, function: Any, observer: Stage | Observer, outermost_only: bool = False, /
    ) -> Wrapper: ...
    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...

def hide_from_compiler(switch: Callable[[Any], Any], /) -> None: ...
def frame_pipeline() -> str | None: ...
def observe_collection(phase: str, info: dict[str, int], /) -> None: ...
def count_collections(pipeline: str | None, /) -> None: ...

ROLE_NONE: int
ROLE_CAPTURE: int
ROLE_LOAD: int
ROLE_INFER: int
ROLE_SUBMIT: int
ROLE_FLUSH: int
ROLE_ENQUEUE: int
OUTCOME_DONE: int
OUTCOME_NOT_YET: int
OUTCOME_ENDED: int
OUTCOME_FAILED: int
OUTCOME_LEFT: int
FRAME_IS_IN: int
FRAME_READ_FROM: int
FRAME_SENT: int
FRAME_QUEUED: int
FRAME_STRANDED: int
FRAME_ASKED: int
FRAME_RECEIVED: int
FRAME_DISCARDED: int
FRAME_RESUMED: int

class Call:
    def __new__(
        cls, runtime: str, role: int, object: int = 0, request: int = 0, name: bytes = ..., /
    ) -> Call: ...
    def leave(self, outcome: int, /) -> None: ...

def name_program(name: bytes, /) -> None: ...
def describe(object: int, name: bytes, /) -> None: ...
def derive(object: int, parent: int, /) -> None: ...
def forget(object: int, /) -> None: ...
def complete(request: int, outcome: int, /) -> None: ...
def evidence(evidence: int, token: int, /) -> None: ...
def refuse(runtime: str, version: str, /) -> None: ...
def request_of(handle: int, /) -> int: ...
def new_token() -> int: ...
def entry_points() -> list[tuple[str, str, str, int, str]]: ...
def set_on_type(type: type, name: str, value: object, /) -> None: ...
def set_constant(code: CodeType, index: int, value: object, /) -> None: ...
def watch_exec(observer: Callable[[Any], None], /) -> None: ...
