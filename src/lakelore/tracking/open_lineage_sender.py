"""Sends OpenLineage events in their order, and keeps them while the receiver cannot be reached."""

import atexit
import os
import time
from collections import deque
from functools import cache
from threading import RLock
from typing import TYPE_CHECKING

from lakelore.storage.secrets import remember
from lakelore.tracking.errors import warn_on_error

if TYPE_CHECKING:
    from openlineage.client.event_v2 import RunEvent

_MAX_PENDING = 10_000
# The client spends seconds on its retries, so a receiver that has failed is left alone for this long.
_PAUSE_SECONDS = 60
_WORTH_REPEATING = (408, 429)


class Sender:
    def __init__(self) -> None:
        from openlineage.client import OpenLineageClient

        remember(os.environ.get("OPENLINEAGE_API_KEY"))
        self._client, self._process = OpenLineageClient(), os.getpid()
        self._pending: deque[RunEvent] = deque(maxlen=_MAX_PENDING)
        self._lock = RLock()  # Reentrant, as a signal handler may log while its thread holds the lock.
        self._not_before = 0.0
        atexit.register(self._try_once_more)

    def send(self, event: "RunEvent") -> None:
        self._pending.append(event)
        self._flush()

    def _flush(self) -> None:
        with self._lock:
            while self._pending and time.monotonic() >= self._not_before:
                event = self._pending.popleft()
                try:
                    self._client.emit(event)
                except Exception as error:
                    self._not_before = time.monotonic() + _PAUSE_SECONDS
                    if not _is_refusal(error):  # An event that is refused would hold up the others for ever.
                        self._pending.appendleft(event)
                    raise

    def _try_once_more(self) -> None:
        if os.getpid() == self._process:
            self._not_before = 0.0
            with warn_on_error("lakelore could not send its last events to OpenLineage"):
                self._flush()


@cache
def sender(url: str, process: int) -> Sender:
    """Returns one for each process, as a fork must not share its parent's connections or repeat its events."""
    return Sender()


def _is_refusal(error: Exception) -> bool:
    status = getattr(getattr(error, "response", None), "status_code", 0)
    return 400 <= status < 500 and status not in _WORTH_REPEATING
