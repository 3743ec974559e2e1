"""Keeps a store whole on a mount, where two writers may take the same version and one commit replace the other.

On one machine they take turns. Between machines the log cannot be trusted, so the events are those in all the folder's
Parquet files. A file is deleted only after a merged one has its events. Each merge brings the log up to date, for other
readers.
"""

import hashlib
import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import TYPE_CHECKING

from lakelore.storage.location import Location
from lakelore.storage.mounts import MountedLocation

if TYPE_CHECKING:
    import pyarrow as pa
    from filelock import BaseFileLock

MOUNTED_PREFIX = "mounted-"
_LOCK_SECONDS = 30


@contextmanager
def taking_turns(root: Location) -> Iterator[None]:
    with ExitStack() as held:
        if isinstance(root, MountedLocation):
            with suppress(OSError):  # Without the lock, this writer is like one on another machine.
                held.enter_context(_lock(root.identity(), os.getpid()).acquire(_LOCK_SECONDS, poll_interval=0.005))
        yield


@cache
def _lock(store: str, _process: int) -> "BaseFileLock":
    from filelock import FileLock

    name = hashlib.sha256(os.fsencode(store)).hexdigest()[:16]
    return FileLock(os.path.join(tempfile.gettempdir(), f"lakelore-store-{name}.lock"))


def files_on_mount(root: Location) -> list[str]:
    """Returns all the store's Parquet files if it was written through a mount, and otherwise none."""
    names = [name for name in root.list().files if name.endswith(".parquet") and not name.startswith(".")]
    return names if any(name.startswith(MOUNTED_PREFIX) for name in names) else []


def read_events(root: Location, names: Iterable[str], columns: Sequence[str]) -> Iterator["pa.RecordBatch"]:
    """Yields those of the columns that each file has. Events may repeat."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    for data in root.map(lambda name: (root / name).read(), names):
        file = pq.ParquetFile(pa.BufferReader(data))
        yield from file.iter_batches(columns=[name for name in columns if name in file.schema_arrow.names])
