"""The runs that are open in this process, and which of them an operation belongs to."""

import atexit
import os
import sys
import threading
import uuid
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import UTC, datetime
from threading import RLock, Thread, current_thread, get_ident, main_thread
from types import FrameType
from typing import cast, get_args
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from lakelore.model.documents import ValuesPolicy
from lakelore.model.events import Event, EventKind
from lakelore.privacy.gate import Gate
from lakelore.run_store.stored_names import stored_name
from lakelore.tracking import inheritance
from lakelore.tracking.delivery import Destination, deliver
from lakelore.tracking.errors import warn, warn_on_error
from lakelore.tracking.inheritance import RunSettings, common_settings, strictest
from lakelore.tracking.own_commits import watch_commits
from lakelore.tracking.process_exit import ending_of, outermost_frame, watch_exit
from lakelore.tracking.programs import program_name

_MAX_NAMES = 50_000


def new_id() -> str:
    return str(uuid.uuid4())


def _worker_id(worker: object, name: str) -> str:
    """Unlike their addresses, the default names of threads and tasks are not used again."""
    return f"{os.getpid()}-{hash((id(worker), name)) & 0xFFFFFFFF:08x}"


def now() -> datetime:
    return datetime.now(UTC)


def current_worker() -> str:
    """Returns an id of this thread, or of the asyncio task in it."""
    task = None
    if asyncio := sys.modules.get("asyncio"):
        with suppress(RuntimeError):
            task = asyncio.current_task()
    return _worker_id(task, task.get_name()) if task else _worker_id(current_thread(), current_thread().name)


@dataclass(eq=False)
class OpenRun:
    name: str
    settings: RunSettings
    parent: "OpenRun | None" = None
    id: str = field(default_factory=new_id)
    started_at: datetime = field(default_factory=now)
    thread: int = field(default_factory=get_ident)
    process: int = field(default_factory=os.getpid)
    earlier_threads: list[Thread] = field(default_factory=threading.enumerate)
    names: set[str] = field(default_factory=set)
    """The datasets and columns that it has logged, which its errors may name. Nested runs share them."""
    has_ended: bool = False
    failed_writes: set[tuple[str, str]] = field(default_factory=set)
    """The type and path of each write or delete that failed, and has not succeeded since."""
    last_operation_at: datetime = field(default_factory=now)

    def __post_init__(self) -> None:
        watch_commits()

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
            values_policy=self.settings.values,
            worker=current_worker(),
        )

    def learn(self, names: Iterable[str]) -> None:
        if len(self.names) > _MAX_NAMES:
            self.names.clear()
        self.names.update(names)

    def record(self, event: Event, error: BaseException | str | None = None) -> None:
        """Passes the event through the privacy gate, and sends it to the store and to OpenLineage."""
        text = None if error is None else Gate(event.values_policy, known_names=self.names).job_error(error)
        gate = Gate(event.values_policy)
        dataset = event.dataset and stored_name(event.dataset, gate)
        deliver(self.settings.destination, replace(gate.admit(event), dataset=dataset, error=text))

    def end(self, error: BaseException | None, is_known: bool = True) -> None:
        """Records the end of the run, only once and only in the process that started it."""
        if self.process == os.getpid() and not self.has_ended:
            self.has_ended = True
            error = error if is_failure(error) else None
            status = "failed" if error is not None or self.failed_writes else "success" if is_known else "unknown"
            self.record(replace(self.event("run_ended"), ended_at=now(), status=status), error)


context_run: ContextVar[OpenRun | None] = ContextVar("lakelore_run", default=None)
_open: list[OpenRun] = []
_process_runs: dict[RunSettings, OpenRun] = {}
# The threads that were started during a run, and have outlived it.
_outlived: WeakKeyDictionary[Thread, RunSettings] = WeakKeyDictionary()
_lock = RLock()


def is_failure(error: BaseException | None) -> bool:
    """Returns whether the error is a failure. Closing a generator is not one, nor is exiting with the status 0."""
    if isinstance(error, SystemExit):
        return not (error.code is None or (isinstance(error.code, int) and error.code == 0))
    return error is not None and not isinstance(error, GeneratorExit)


def policy_of(values: object) -> ValuesPolicy:
    if (text := str(values).strip().lower()) in get_args(ValuesPolicy):
        return cast("ValuesPolicy", text)
    warn(f"values must be safe, all or none, not {values!r}. No values are logged.")
    return "none"


def register(run: OpenRun) -> None:
    with _lock:
        _open.append(run)
        _publish()


def unregister(run: OpenRun) -> None:
    with _lock:
        _open.remove(run)
        _publish()
        if run.settings != _default_settings():
            for thread in set(threading.enumerate()).difference(run.earlier_threads):
                _outlived[thread] = _tightened(run.settings, _outlived.get(thread))


def current_run() -> tuple[OpenRun, ValuesPolicy]:
    """Returns the run that an operation belongs to, and the policy that holds for it.

    A new thread inherits no context, so it joins the run that is open. If that could be one of several unrelated runs,
    it joins the run of the whole process.
    """
    run, settings = _surroundings(lambda run: run.thread != get_ident(), _outlived.get(current_thread()))
    if run is None or run.settings.destination != settings.destination:
        run = _process_run(settings)
    return run, settings.values


def enclosing_run() -> tuple[OpenRun | None, RunSettings]:
    """Returns the parent of a new run, and the settings that it inherits.

    Threads side by side, as in a server, keep their runs apart. One may still work for another, so it gets its policy.
    """
    main = main_thread().ident
    parent, settings = _surroundings(lambda run: run.thread == main != get_ident(), None)
    if context_run.get() or get_ident() == main:
        return parent, settings
    neighbours = [run.settings for run in list(_open) if run.thread not in (main, get_ident())]
    return parent, _tightened(settings, _outlived.get(current_thread()), *neighbours)


def _surroundings(
    is_eligible: Callable[[OpenRun], bool], outlived: RunSettings | None
) -> tuple[OpenRun | None, RunSettings]:
    run = context_run.get()
    if run and run.process == os.getpid():
        return run, run.settings
    if not (runs := [run] if run else list(filter(is_eligible, list(_open)))):
        earlier = outlived or inheritance.from_start()
        if settings := inheritance.from_open_run():
            return None, _tightened(settings, earlier, _default_settings() if "LAKELORE_VALUES" in os.environ else None)
        return None, _tightened(earlier, _default_settings()) if earlier else _default_settings()
    settings = _settings_for(runs)
    if runs[-1].process != os.getpid() and (in_parent := inheritance.from_open_run()):
        # A pool that was forked in one run may by now work for another.
        settings = settings._replace(values=common_settings([settings, in_parent]).values)
    return _common_run(runs), _tightened(settings, outlived)


def _innermost(runs: Sequence[OpenRun]) -> list[OpenRun]:
    parents = {run.parent for run in runs}
    return [run for run in runs if run not in parents]


def _common_run(runs: Sequence[OpenRun]) -> OpenRun | None:
    """Returns the innermost run that is, or encloses, each of these."""
    chains = []
    for run in _innermost(runs):
        chain = [run]
        while chain[-1].parent:
            chain.append(chain[-1].parent)
        chains.append(chain)
    return next((run for run in chains[0] if all(run in chain for chain in chains)), None)


def _settings_for(runs: Sequence[OpenRun]) -> RunSettings:
    """Returns the settings for work that may belong to any of these runs."""
    return _tightened(common_settings([run.settings for run in _innermost(runs)]), *(run.settings for run in runs))


def _tightened(settings: RunSettings, *others: RunSettings | None) -> RunSettings:
    return settings._replace(values=strictest(each.values for each in (settings, *others) if each))


def _publish() -> None:
    """Child processes find the default settings by themselves, unless this one inherited others."""
    with warn_on_error("lakelore could not pass the run's settings on to child processes"):
        runs = [run for run in _open if run.process == os.getpid()]
        is_default = all(run.settings == _default_settings() for run in runs) and not inheritance.from_start()
        inheritance.publish(None if is_default or not runs else _settings_for(runs))


def _process_run(settings: RunSettings) -> OpenRun:
    with _lock:
        if settings not in _process_runs:
            run = _process_runs[settings] = OpenRun(program_name(), settings)
            outermost = outermost_frame()
            atexit.register(_end_with_process, run, outermost)
            if workers := sys.modules.get("multiprocessing.util"):  # Its workers exit without running `atexit`.
                workers.Finalize(None, _end_with_process, (run, outermost), exitpriority=0)
            run.record(replace(run.event("run_started"), worker=_worker_id(main_thread(), main_thread().name)))
        return _process_runs[settings]


def _end_with_process(run: OpenRun, outermost: FrameType | None) -> None:
    with warn_on_error("lakelore could not record the end of the run"):
        ending = ending_of(outermost)
        run.end(ending.error, ending.is_known)


def _default_settings() -> RunSettings:
    return RunSettings(Destination.of(None), policy_of(os.environ.get("LAKELORE_VALUES") or "safe"))


def _reset_lock() -> None:
    global _lock
    _lock = RLock()


watch_exit(lambda: bool(_process_runs))
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_lock)
