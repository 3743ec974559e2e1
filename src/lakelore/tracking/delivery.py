"""Takes events to their store, and holds them back while it cannot be reached."""

import os
import time
from collections import deque
from collections.abc import Mapping, Sequence
from functools import cache
from threading import RLock
from typing import NamedTuple, Self

from lakelore.model.events import Event
from lakelore.storage.location import PathOrUri
from lakelore.storage.locator import Locator
from lakelore.tracking.compaction import COMMITS_BETWEEN, compact
from lakelore.tracking.faults import shielded
from lakelore.tracking.forks import in_fresh_process, is_forked
from lakelore.tracking.store import Store, store_place

_MOST_HELD = 10_000
# After a failure that took long, the store is left alone for this many times as long.
_PATIENCE, _LONG_SECONDS = 20, 0.5


class Destination(NamedTuple):
    place: str
    options: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, store: PathOrUri | None, options: Mapping[str, object] | None = None) -> Self:
        place, pairs = store_place(store), sorted((key, str(value)) for key, value in (options or {}).items())
        return cls(place if "://" in place else Locator().locate(place).uri, tuple(pairs))

    @property
    def is_remote(self) -> bool:
        return "://" in self.place and not self.place.lower().startswith("file:")


class _Outbox:
    def __init__(self, destination: Destination) -> None:
        self._destination = destination
        self._held: deque[Event] = deque(maxlen=_MOST_HELD)
        self._turn = RLock()  # A signal handler may log while its thread does.
        self._not_before = 0.0

    def send(self, event: Event, insist: bool) -> None:
        """Threads that wait for their turn share one commit."""
        self._held.append(event)
        with self._turn:
            if not self._held or (time.monotonic() < self._not_before and not insist):
                return
            batch, started = [self._held.popleft() for _ in range(len(self._held))], time.monotonic()
            try:
                if self._destination.is_remote and is_forked():
                    in_fresh_process(_append, self._destination, batch)
                else:
                    _append(self._destination, batch)
            except BaseException:
                self._held.extendleft(reversed(batch))
                if (spent := time.monotonic() - started) > _LONG_SECONDS:
                    self._not_before = time.monotonic() + _PATIENCE * spent
                raise
            self._not_before = 0.0


_outboxes: dict[Destination, _Outbox] = {}


def deliver(destination: Destination, event: Event) -> None:
    """Returns when the event is stored, or has warned."""
    with shielded("lakelore could not write to its store"):
        outbox = _outboxes.get(destination) or _outboxes.setdefault(destination, _Outbox(destination))
        outbox.send(event, insist=event.event == "run_ended")  # No other chance may come.
    if os.environ.get("OPENLINEAGE_URL"):
        with shielded("lakelore could not send an event to OpenLineage"):
            from lakelore.tracking.open_lineage import emit

            emit(event)


@cache
def _store(destination: Destination) -> Store:
    return Store(Locator(dict(destination.options)).locate(destination.place))


def _append(destination: Destination, events: Sequence[Event]) -> None:
    if _store(destination).append(events) % COMMITS_BETWEEN == COMMITS_BETWEEN - 1:
        with shielded("lakelore could not compact its store"):
            in_fresh_process(_compact, destination) if is_forked() else _compact(destination)


def _compact(destination: Destination) -> None:
    compact(_store(destination).root)


# What the parent holds back is the parent's to send, and its locks may be taken.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_outboxes.clear)
