"""Writes events to their store, and buffers them while it cannot be reached."""

import os
import time
from collections import deque
from collections.abc import Mapping, Sequence
from functools import cache
from threading import RLock
from typing import NamedTuple, Self

from lakelore.model.events import Event
from lakelore.run_store.compaction import COMMITS_BETWEEN, compact
from lakelore.run_store.store import Store, store_path
from lakelore.storage.location import PathOrUri
from lakelore.storage.locator import Locator
from lakelore.tracking.errors import warn_on_error
from lakelore.tracking.forks import in_fresh_process, is_forked

_MAX_PENDING = 10_000
# After a slow failure, the next attempt waits this many times as long as the failure took.
_BACKOFF_FACTOR = 20
_SLOW_FAILURE_SECONDS = 0.5


class Destination(NamedTuple):
    uri: str
    options: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, store: PathOrUri | None, options: Mapping[str, object] | None = None) -> Self:
        path = store_path(store)
        pairs = sorted((key, str(value)) for key, value in (options or {}).items())
        return cls(path if "://" in path else Locator().locate(path).uri, tuple(pairs))

    @property
    def is_remote(self) -> bool:
        return "://" in self.uri and not self.uri.lower().startswith("file:")


class _Outbox:
    def __init__(self, destination: Destination) -> None:
        self._destination = destination
        self._pending: deque[Event] = deque(maxlen=_MAX_PENDING)
        self._lock = RLock()  # Reentrant, as a signal handler may log while its thread holds the lock.
        self._not_before = 0.0

    def send(self, event: Event, force: bool) -> None:
        """Commits all pending events, so threads that wait for the lock share a commit. `force` skips the backoff."""
        self._pending.append(event)
        with self._lock:
            if not self._pending or (time.monotonic() < self._not_before and not force):
                return
            batch, started = [self._pending.popleft() for _ in range(len(self._pending))], time.monotonic()
            try:
                if self._destination.is_remote and is_forked():
                    in_fresh_process(_append, self._destination, batch)
                else:
                    _append(self._destination, batch)
            except BaseException:
                self._pending.extendleft(reversed(batch))
                if (spent := time.monotonic() - started) > _SLOW_FAILURE_SECONDS:
                    self._not_before = time.monotonic() + _BACKOFF_FACTOR * spent
                raise
            self._not_before = 0.0


_outboxes: dict[Destination, _Outbox] = {}


def deliver(destination: Destination, event: Event) -> None:
    """Stores the event before returning, or warns that it could not."""
    with warn_on_error("lakelore could not write to its store"):
        outbox = _outboxes.get(destination) or _outboxes.setdefault(destination, _Outbox(destination))
        outbox.send(event, force=event.event == "run_ended")  # There may be no later chance to send it.
    if os.environ.get("OPENLINEAGE_URL"):
        with warn_on_error("lakelore could not send an event to OpenLineage"):
            from lakelore.tracking.open_lineage import emit

            emit(event)


@cache
def _store(destination: Destination) -> Store:
    return Store(Locator(dict(destination.options)).locate(destination.uri))


def _append(destination: Destination, events: Sequence[Event]) -> None:
    if _store(destination).append(events) % COMMITS_BETWEEN == COMMITS_BETWEEN - 1:
        with warn_on_error("lakelore could not compact its store"):
            if is_forked():
                in_fresh_process(_compact, destination)
            else:
                _compact(destination)


def _compact(destination: Destination) -> None:
    store = _store(destination)
    store.prepare()
    compact(store.root)


# A forked child starts without outboxes: the parent sends its own pending events, and may hold their locks.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_outboxes.clear)
