"""A lock for an object store, which cannot release one when its process dies."""

import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread
from typing import TYPE_CHECKING

from obstore.exceptions import AlreadyExistsError, BaseError, PreconditionError

if TYPE_CHECKING:
    from obstore import UpdateVersion
    from obstore.store import ObjectStore

RENEW_SECONDS = 3.0
_MISSED_RENEWALS = 5


class LeaseTakenError(Exception):
    """Another run holds the lease."""


class Lease:
    """A lock whose holder keeps rewriting one object.

    If the object stops changing, another run takes the lease over, so no clocks need to be compared.
    """

    def __init__(self, store: "ObjectStore", key: str) -> None:
        self._store, self._key = store, key
        self._holder = uuid.uuid4().hex.encode()
        self.lost = False

    @contextmanager
    def held(self) -> Iterator[None]:
        self._take()
        ended = Event()
        renewing = Thread(target=self._renew, args=(ended,), name="lakelore-lease", daemon=True)
        renewing.start()
        try:
            yield
        finally:
            ended.set()
            renewing.join()
            with suppress(BaseError, OSError):  # The lease expires anyway.
                if self._own_version():
                    self._store.delete(self._key)

    def _take(self) -> None:
        seen = self._read()
        deadline = time.monotonic() + RENEW_SECONDS * _MISSED_RENEWALS
        while seen and time.monotonic() < deadline:
            time.sleep(RENEW_SECONDS / 3)
            earlier, seen = seen, self._read()
            if seen not in (None, earlier):
                raise LeaseTakenError
        try:
            self._write(seen[1] if seen else None)
        except (AlreadyExistsError, PreconditionError):
            if not self._own_version():  # A retried request conflicts with its own first attempt.
                raise LeaseTakenError from None

    def _renew(self, ended: Event) -> None:
        while not self.lost and not ended.wait(RENEW_SECONDS):
            with suppress(BaseError, OSError):  # The next renewal tries again.
                if version := self._own_version():
                    self._write(version)
                else:
                    self.lost = True

    def _own_version(self) -> "UpdateVersion | None":
        found = self._read()
        return found[1] if found and found[0].startswith(self._holder) else None

    def _read(self) -> "tuple[bytes, UpdateVersion] | None":
        try:
            found = self._store.get(self._key)
        except FileNotFoundError:
            return None
        version: UpdateVersion = {"e_tag": found.meta["e_tag"]}
        if found.meta["version"]:  # obstore refuses a None here.
            version["version"] = found.meta["version"]
        return bytes(found.bytes()), version

    def _write(self, over: "UpdateVersion | None") -> None:
        self._store.put(self._key, b"%s %d" % (self._holder, time.monotonic_ns()), mode=over or "create")
