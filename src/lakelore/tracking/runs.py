"""`tracked_run`, and the run that an operation belongs to."""

import atexit
import inspect
import os
import sys
import uuid
from collections.abc import Callable, Collection, Mapping
from contextlib import aclosing
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial, wraps
from pathlib import Path
from threading import RLock, get_ident, main_thread
from typing import Any, Self, TypeVar, cast, get_args, overload

from msgspec.structs import replace

from lakelore.model.documents import ValuesPolicy
from lakelore.model.events import Event, EventKind
from lakelore.privacy.gate import Gate
from lakelore.storage.location import PathOrUri
from lakelore.tracking.delivery import Destination, deliver
from lakelore.tracking.faults import describe_error, shielded, warn

F = TypeVar("F", bound=Callable[..., Any])


def new_id() -> str:
    return str(uuid.uuid4())


def now() -> datetime:
    return datetime.now(UTC)


@dataclass(eq=False)
class OpenRun:
    name: str
    destination: Destination
    values: ValuesPolicy
    parent: "OpenRun | None" = None
    id: str = field(default_factory=new_id)
    started_at: datetime = field(default_factory=now)
    thread: int = field(default_factory=get_ident)
    process: int = field(default_factory=os.getpid)
    has_ended: bool = False

    def event(self, kind: EventKind) -> Event:
        """Returns a new event of this run, to be filled in."""
        return Event(
            id=new_id(),
            event=kind,
            run_id=self.id,
            job=self.name,
            parent_id=self.parent.id if self.parent else None,
            parent_job=self.parent.name if self.parent else None,
            started_at=self.started_at,
            values_policy=self.values,
        )

    def record(self, event: Event, known_names: Collection[str] = ()) -> None:
        """Every event passes the gate here, on its way to the store and to OpenLineage."""
        deliver(self.destination, Gate(event.values_policy, known_names=known_names).admit(event))

    def end(self, error: BaseException | None) -> None:
        """Only the process that started a run ends it, and only once."""
        if self.process == os.getpid() and not self.has_ended:
            self.has_ended = True
            failed = is_failure(error) and not (isinstance(error, SystemExit) and not error.code)
            message = describe_error(error) if error and failed else None
            status = "failed" if failed else "success"
            self.record(replace(self.event("run_ended"), ended_at=now(), status=status, error=message))


_current: ContextVar[OpenRun | None] = ContextVar("lakelore_run", default=None)
_open: list[OpenRun] = []
_of_process: dict[Destination, OpenRun] = {}
_starting = RLock()


def is_failure(error: BaseException | None) -> bool:
    """A generator that is not read to its end has not failed."""
    return error is not None and not isinstance(error, GeneratorExit)


def policy_of(values: object) -> ValuesPolicy:
    if (text := str(values).strip().lower()) in get_args(ValuesPolicy):
        return cast("ValuesPolicy", text)
    warn(f"values must be safe, all or none, not {values!r}. No values are logged.")
    return "none"


def current_run() -> OpenRun:
    """A new thread inherits no context, so it joins the run that is open, unless that could be one of several."""
    return _current.get() or _only_run(lambda run: run.thread != get_ident()) or _process_run()


def _only_run(is_eligible: Callable[[OpenRun], bool]) -> OpenRun | None:
    """The innermost run that is, or encloses, each of the open ones."""
    chains = []
    for run in filter(is_eligible, runs := list(_open)):
        if not any(other.parent is run and is_eligible(other) for other in runs):
            chains.append(chain := [run])
            while chain[-1].parent:
                chain.append(chain[-1].parent)
    return next((run for run in chains[0] if all(run in chain for chain in chains)), None) if chains else None


def _process_run() -> OpenRun:
    destination = Destination.of(None)
    with _starting:
        if destination not in _of_process:
            run = _of_process[destination] = OpenRun(_program_name(), destination, _usual_policy())
            atexit.register(_end_with_process, run)
            if workers := sys.modules.get("multiprocessing.util"):  # Its children leave without running `atexit`.
                workers.Finalize(None, _end_with_process, (run,), exitpriority=0)
            run.record(run.event("run_started"))
        return _of_process[destination]


def _end_with_process(run: OpenRun) -> None:
    is_interactive = hasattr(sys, "ps1") or "pytest" in sys.modules  # Both leave errors behind and carry on.
    with shielded("lakelore could not record the end of the run"):
        run.end(sys.exception() or (None if is_interactive else getattr(sys, "last_value", None)))


def _usual_policy() -> ValuesPolicy:
    return policy_of(os.environ.get("LAKELORE_VALUES") or "safe")


def _program_name() -> str:
    program = Path(sys.argv[0] if sys.argv else "")
    name = program.parent.name if program.stem == "__main__" else program.stem
    return name if name and not name.startswith("-") else "python"


class TrackedRun:
    """A context manager, also for `async with`, and a decorator."""

    def __init__(
        self, name: str | None, store: PathOrUri | None, values: str | None, options: Mapping[str, object] | None
    ) -> None:
        self._name, self._store, self._values, self._options = name, store, values, options
        self._runs: list[tuple[OpenRun, OpenRun | None]] = []
        self.id: str | None = None
        """Of the run that was started last."""

    def __enter__(self) -> Self:
        with shielded("lakelore could not start the run"):
            before = _current.get()
            parent = before or _only_run(lambda run: run.thread == main_thread().ident != get_ident())
            inherits = parent and not self._store
            run = OpenRun(
                str(self._name or _program_name()).encode(errors="backslashreplace").decode(),
                parent.destination if parent and inherits else Destination.of(self._store, self._options),
                policy_of(self._values) if self._values else parent.values if parent else _usual_policy(),
                parent,
            )
            self.id = run.id
            run.record(run.event("run_started"))
            self._runs.append((run, before))
            _open.append(run)
            _current.set(run)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if not self._runs:
            return
        with shielded("lakelore could not record the end of the run"):
            # Several threads or tasks may be inside this one object.
            run, before = entry = next((each for each in self._runs if each[0] is _current.get()), self._runs[-1])
            self._runs.remove(entry)
            _open.remove(run)
            if _current.get() is run:
                while before and before.has_ended:  # Generators need not end in the order of their start.
                    before = before.parent
                _current.set(before)
            run.end(error)

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.__exit__(kind, error, traceback)

    def __call__(self, function: F) -> F:
        """Each call is a run, which lasts until a coroutine or generator is done."""
        name = self._name or getattr(function, "__name__", None)
        run = partial(TrackedRun, name, self._store, self._values, self._options)

        def plain(*arguments: Any, **keywords: Any) -> Any:
            with run():
                return function(*arguments, **keywords)

        def generator(*arguments: Any, **keywords: Any) -> Any:
            with run():
                return (yield from function(*arguments, **keywords))

        async def coroutine(*arguments: Any, **keywords: Any) -> Any:
            with run():
                return await function(*arguments, **keywords)

        async def async_generator(*arguments: Any, **keywords: Any) -> Any:
            async with run(), aclosing(function(*arguments, **keywords)) as items:
                async for item in items:
                    yield item

        kinds: list[tuple[Callable[[Any], bool], Callable[..., Any]]] = [
            (inspect.isgeneratorfunction, generator),
            (inspect.iscoroutinefunction, coroutine),
            (inspect.isasyncgenfunction, async_generator),
        ]
        return cast("F", wraps(function)(next((wrapper for fits, wrapper in kinds if fits(function)), plain)))


@overload
def tracked_run(name: F) -> F: ...
@overload
def tracked_run(
    name: str | None = None,
    *,
    store: PathOrUri | None = None,
    values: ValuesPolicy | None = None,
    storage_options: Mapping[str, object] | None = None,
) -> TrackedRun: ...
def tracked_run(
    name: Any = None,
    *,
    store: PathOrUri | None = None,
    values: ValuesPolicy | None = None,
    storage_options: Mapping[str, object] | None = None,
) -> Any:
    """One run of the job `name`, as a context manager or a decorator. Operations inside it belong to it."""
    if callable(name):
        return TrackedRun(None, store, values, storage_options)(name)
    return TrackedRun(name, store, values, storage_options)


def _unlock() -> None:
    global _starting
    _starting = RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unlock)
