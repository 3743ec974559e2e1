"""The store: a Delta table of events, which any number of processes append to.

Commits are written here and not by delta-rs, which cannot be used after a fork.
"""

import os
import time
import uuid
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

import msgspec

from lakelore.errors import NotFoundError, StorageError
from lakelore.model.events import COLUMNS, Event
from lakelore.model.record import Json, Record, from_json, to_json
from lakelore.run_store.event_files import as_parquet
from lakelore.run_store.mounted import MOUNTED_PREFIX, taking_turns
from lakelore.storage.location import Location, PathOrUri
from lakelore.storage.locator import Locator
from lakelore.storage.mounts import MountedLocation, for_writing
from lakelore.version import __version__

FORMAT_VERSION = 1
DEFAULT_STORE = ".lakelore"

_STAMP = "_lakelore.json"
# Exists once the log's schema has all the columns. Version 0.1 had fewer, and can still read and write the store.
_WIDENED = f"_columns/{len(COLUMNS)}"
_LOG = "_delta_log"
_PROPERTIES = {
    "delta.logRetentionDuration": "interval 1 hours",
    "delta.deletedFileRetentionDuration": "interval 1 minutes",
    "delta.dataSkippingNumIndexedCols": "0",
}


class DamagedStoreError(StorageError):
    """The store exists but cannot be read."""


class _Stamp(Record, frozen=True):
    format_version: int


def store_path(given: PathOrUri | None) -> str:
    return os.fspath(given or os.environ.get("LAKELORE_STORE", "").strip() or DEFAULT_STORE)


def find_store(path: PathOrUri | None, locator: Locator) -> "Store | None":
    """Returns None if nothing has been tracked there. Raises `StorageError`, also for a store of a newer format."""
    store = Store(locator.locate(store_path(path)))
    return store if store.exists() else None


class Store:
    """The Delta table of events at `root`. Every method raises `StorageError`."""

    def __init__(self, root: Location) -> None:
        self.root = root
        self._last_version = -1
        self._is_probed = self._is_wide = False

    def exists(self) -> bool:
        return self._is_stamped() and (self._has_commit(0) or self._checkpoint() >= 0 or self._newest_listed() >= 0)

    def append(self, events: Sequence[Event]) -> int:
        """Writes the events in one commit, and returns its version."""
        is_new = not self._is_stamped()
        if is_new:
            self._refuse_foreign_folder()
        self.prepare()
        if is_new:
            self._stamp()
        prefix = MOUNTED_PREFIX if isinstance(self.root, MountedLocation) else "event-"
        name, data = f"{prefix}{uuid.uuid4().hex}.parquet", as_parquet(events)
        with taking_turns(self.root):
            (self.root / name).create(data)
            return self.commit({name: len(data)}, rows=len(events))

    def prepare(self) -> None:
        """Finds out how the folder can be written."""
        if not self._is_probed:
            self.root, self._is_probed = for_writing(self.root), True

    def commit(self, sizes: Mapping[str, int], removed: Collection[str] = (), rows: int | None = None) -> int:
        """Adds and removes files, and returns the version. `rows` is the number in each new one."""
        now = time.time_ns() // 10**6
        info = {"operation": "WRITE", "operationParameters": {"mode": "Append"}, "isBlindAppend": not removed}
        actions: list[Json] = [{"commitInfo": {"timestamp": now, **info, "engineInfo": f"lakelore {__version__}"}}]
        stats = None if rows is None else _json_text({"numRecords": rows})
        same = {"partitionValues": {}, "modificationTime": now, "dataChange": True, "stats": stats}
        actions += [{"add": {"path": name, "size": size, **same}} for name, size in sizes.items()]
        actions += [{"remove": {"path": name, "deletionTimestamp": now, "dataChange": True}} for name in removed]
        widening = [] if self._is_wide or _is_there(self.root / _WIDENED) else self._widening()
        version = self._append_to_log(actions, widening, now)
        if widening or version == 0:
            (self.root / _WIDENED).create(b"")
        self._is_wide = True
        return version

    def _widening(self) -> list[Json]:
        from lakelore.sources.delta.log import DeltaLog

        metadata = next(DeltaLog(self.root).read_actions("metaData")) if self._newest_listed() >= 0 else None
        if metadata is None:
            return []
        if metadata["schemaString"] == _layout()["schemaString"]:  # Another writer is about to say so, or was killed.
            (self.root / _WIDENED).create(b"")
            return []
        # A checkpoint gives its maps as lists of pairs.
        return [{"metaData": metadata | _layout() | {"configuration": dict(metadata["configuration"])}}]

    def _append_to_log(self, actions: list[Json], widening: list[Json], now: int) -> int:
        # Old commits are deleted, so search for the next free version from a commit or checkpoint that still exists.
        version = max(self._checkpoint(), self._last_version if self._has_commit(self._last_version) else -1)
        if version < 0 and not self._has_commit(0):
            version = self._newest_listed()
        while True:
            version = self._newest_from(version) + 1
            lines = map(_json_text, [*actions, *(widening if version else _definition(now))])
            if self._commit(version).create("\n".join(lines).encode()):
                self._last_version = version
                return version

    def _is_stamped(self) -> bool:
        try:
            version = from_json((self.root / _STAMP).read(), _Stamp).format_version
        except NotFoundError:
            return False
        except msgspec.DecodeError as error:
            raise DamagedStoreError(f"{self.root.uri}/{_STAMP} is damaged ({error}). Restore it.") from None
        if version > FORMAT_VERSION:
            raise StorageError(
                f"The store {self.root.uri} has format version {version}, and this lakelore knows only "
                f"{FORMAT_VERSION}. Upgrade lakelore, or choose another store."
            )
        return True

    def _refuse_foreign_folder(self) -> None:
        """The stamp is written first, so a folder with only other files is no store."""
        names = []
        with suppress(NotFoundError):
            names = [name for kind in self.root.list() for name in kind if not name.startswith(".")]
        if names and not self._is_stamped():
            raise StorageError(
                f"{self.root.uri} holds {min(names)} and is no lakelore store. Give the store a folder of its own."
            )

    def _stamp(self) -> None:
        (self.root / _STAMP).create(to_json(_Stamp(FORMAT_VERSION)))
        if not self.root.remote:
            (self.root / ".gitignore").create(b"*\n")

    def _commit(self, version: int) -> Location:
        return self.root / _LOG / f"{version:020}.json"

    def _has_commit(self, version: int) -> bool:
        return version >= 0 and _is_there(self._commit(version))

    def _checkpoint(self) -> int:
        try:
            return int(msgspec.json.decode((self.root / _LOG / "_last_checkpoint").read())["version"])
        except (StorageError, msgspec.DecodeError):  # It is only a hint, and another machine may be replacing it.
            return -1

    def _newest_listed(self) -> int:
        with suppress(NotFoundError):
            return max((int(name[:20]) for name in (self.root / _LOG).list().files if name[:20].isdigit()), default=-1)
        return -1

    def _newest_from(self, version: int) -> int:
        """Finds the newest commit by exponential search, which is faster than listing a long log."""
        step = 1
        while self._has_commit(version + step):
            version, step = version + step, step * 2
        while step := step // 2:
            if self._has_commit(version + step):
                version += step
        return version


def _is_there(file: Location) -> bool:
    try:
        return bool(file.stat())
    except NotFoundError:
        return False


def _definition(now: int) -> list[Json]:
    metadata = {
        "id": str(uuid.uuid4()),
        "description": "Runs of pipelines and their operations on datasets, as lakelore tracked them.",
        "configuration": _PROPERTIES,
        "createdTime": now,
    }
    return [{"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}}, {"metaData": metadata | _layout()}]


def _layout() -> Json:
    fields = [{"name": name, "type": kind, "nullable": True, "metadata": {}} for name, kind in COLUMNS.items()]
    schema = _json_text({"type": "struct", "fields": fields})
    return {"format": {"provider": "parquet", "options": {}}, "schemaString": schema, "partitionColumns": []}


def _json_text(value: object) -> str:
    return msgspec.json.encode(value).decode()
