"""`tracked_run`, and the run that an operation belongs to."""

import atexit
import inspect
import os
import sys
import uuid
from collections.abc import AsyncIterator, Callable, Collection, Generator, Mapping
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
from lakelore.tracking.errors import describe_error, warn, warn_on_error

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
        """Passes the event through the privacy gate, and sends it to the store and to OpenLineage."""
        deliver(self.destination, Gate(event.values_policy, known_names=known_names).admit(event))

    def end(self, error: BaseException | None) -> None:
        """Records the end of the run, only once and only in the process that started it."""
        if self.process == os.getpid() and not self.has_ended:
            self.has_ended = True
            failed = is_failure(error) and not (isinstance(error, SystemExit) and not error.code)
            message = describe_error(error) if error and failed else None
            status = "failed" if failed else "success"
            self.record(replace(self.event("run_ended"), ended_at=now(), status=status, error=message))


_current: ContextVar[OpenRun | None] = ContextVar("lakelore_run", default=None)
_open: list[OpenRun] = []
_process_runs: dict[Destination, OpenRun] = {}
_start_lock = RLock()


def is_failure(error: BaseException | None) -> bool:
    """Returns whether the error is a failure. Closing a generator before its end is not one."""
    return error is not None and not isinstance(error, GeneratorExit)


def policy_of(values: object) -> ValuesPolicy:
    if (text := str(values).strip().lower()) in get_args(ValuesPolicy):
        return cast("ValuesPolicy", text)
    warn(f"values must be safe, all or none, not {values!r}. No values are logged.")
    return "none"


def current_run() -> OpenRun:
    """Returns the run that an operation belongs to.

    A new thread inherits no context, so it joins the run that is open. If that could be one of several unrelated runs,
    it joins the run of the whole process.
    """
    return _current.get() or _common_run(lambda run: run.thread != get_ident()) or _process_run()


def _common_run(is_eligible: Callable[[OpenRun], bool]) -> OpenRun | None:
    """Returns the innermost run that is, or encloses, every eligible open run."""
    chains = []
    runs = list(_open)
    for run in filter(is_eligible, runs):
        if not any(other.parent is run and is_eligible(other) for other in runs):
            chain = [run]
            while chain[-1].parent:
                chain.append(chain[-1].parent)
            chains.append(chain)
    if not chains:
        return None
    return next((run for run in chains[0] if all(run in chain for chain in chains)), None)


def _process_run() -> OpenRun:
    destination = Destination.of(None)
    with _start_lock:
        if destination not in _process_runs:
            run = _process_runs[destination] = OpenRun(_program_name(), destination, _default_policy())
            atexit.register(_end_with_process, run)
            if workers := sys.modules.get("multiprocessing.util"):  # Its workers exit without running `atexit`.
                workers.Finalize(None, _end_with_process, (run,), exitpriority=0)
            run.record(run.event("run_started"))
        return _process_runs[destination]


def _end_with_process(run: OpenRun) -> None:
    # A REPL and pytest set `sys.last_value` for errors that did not end the process.
    is_interactive = hasattr(sys, "ps1") or "pytest" in sys.modules
    with warn_on_error("lakelore could not record the end of the run"):
        run.end(sys.exception() or (None if is_interactive else getattr(sys, "last_value", None)))


def _default_policy() -> ValuesPolicy:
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
        """The id of the run that was started last."""

    def __enter__(self) -> Self:
        with warn_on_error("lakelore could not start the run"):
            before = _current.get()
            parent = before
            main = main_thread().ident
            if parent is None and get_ident() != main:
                parent = _common_run(lambda run: run.thread == main)
            name = str(self._name or _program_name()).encode(errors="backslashreplace").decode()
            run = OpenRun(name, self._destination(parent), self._policy(parent), parent)
            self.id = run.id
            run.record(run.event("run_started"))
            self._runs.append((run, before))
            _open.append(run)
            _current.set(run)
        return self

    def _destination(self, parent: OpenRun | None) -> Destination:
        if parent and not self._store:
            return parent.destination
        return Destination.of(self._store, self._options)

    def _policy(self, parent: OpenRun | None) -> ValuesPolicy:
        if self._values:
            return policy_of(self._values)
        return parent.values if parent else _default_policy()

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if not self._runs:
            return
        with warn_on_error("lakelore could not record the end of the run"):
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
        """Makes each call of the function a run. For a coroutine or generator, the run lasts until it is done."""
        name = self._name or getattr(function, "__name__", None)
        run = partial(TrackedRun, name, self._store, self._values, self._options)

        def plain(*arguments: object, **keywords: object) -> object:
            with run():
                return function(*arguments, **keywords)

        def generator(*arguments: object, **keywords: object) -> Generator[object, object, object]:
            with run():
                return (yield from function(*arguments, **keywords))

        async def coroutine(*arguments: object, **keywords: object) -> object:
            with run():
                return await function(*arguments, **keywords)

        async def async_generator(*arguments: object, **keywords: object) -> AsyncIterator[object]:
            async with run(), aclosing(function(*arguments, **keywords)) as items:
                async for item in items:
                    yield item

        wrapper: Callable[..., object] = plain
        if inspect.isgeneratorfunction(function):
            wrapper = generator
        elif inspect.iscoroutinefunction(function):
            wrapper = coroutine
        elif inspect.isasyncgenfunction(function):
            wrapper = async_generator
        return cast("F", wraps(function)(wrapper))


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
    name: F | str | None = None,
    *,
    store: PathOrUri | None = None,
    values: ValuesPolicy | None = None,
    storage_options: Mapping[str, object] | None = None,
) -> F | TrackedRun:
    """Tracks one run of the job `name`, as a context manager or a decorator. Operations inside it belong to it."""
    if callable(name):
        return TrackedRun(None, store, values, storage_options)(name)
    return TrackedRun(name, store, values, storage_options)


def _reset_lock() -> None:
    global _start_lock
    _start_lock = RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_lock)
