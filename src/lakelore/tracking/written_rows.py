"""Reads how many rows a write wrote from what it left: its commit, or the footers of its Parquet files.

Others may write to the same target. So there is a count only if the commits in the write's time are exactly as
many as it made.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from lakelore.errors import LakeloreError, NotFoundError
from lakelore.model.commits import Commit
from lakelore.sources.table import SparkSession, Table
from lakelore.storage.dataset_names import split_name, without_partition
from lakelore.storage.locator import Locator
from lakelore.tracking.own_commits import Attempt, has_committed, is_from_session

_OBJECT_STORES = ("s3://", "r2://", "gs://", "abfss://", "az://")
_METADATA_FOLDERS = ("_delta_log", ".hoodie", "metadata")
# Other commits may lie among those of a write, such as a compaction or the creation of the table.
_SPARE_COMMITS = 8
# A file's time comes from a clock that ticks this rarely.
_FILE_CLOCK = timedelta(milliseconds=10)
# Spark and others put one id into the names of all the files of a write.
_WRITE_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")

_unreachable: set[str] = set()


class Write(NamedTuple):
    path: str
    started_at: datetime
    ended_at: datetime
    parts: int = 1
    """How many times it wrote."""
    is_delete: bool = False
    attempts: Sequence[Attempt] = ()
    """This process's writes to any table in that time."""


class WrittenRows(NamedTuple):
    rows: int | None = None
    is_own: bool = False
    """False if the write may have left nothing, so that the rows are another writer's."""


def _is_local_table(path: str) -> bool:
    """A quick look, which loads no reader."""
    root = without_partition(path)
    return os.path.isabs(root) and any(os.path.isdir(f"{root}/{name}") for name in _METADATA_FOLDERS)


def written_rows(write: Write, spark: SparkSession = None, logged_as: str | None = None) -> WrittenRows:
    """`spark` is the session of the frame that was written, which may reach tables that this process cannot."""
    for open_table in _ways_to(write.path, spark, logged_as):
        try:
            table = open_table()
            if history := table.read_history(2 * write.parts + _SPARE_COMMITS):
                return _rows_in_commits(write, history, table, spark)
        except LakeloreError:
            continue
    is_plain = os.path.isabs(write.path) and not _is_local_table(write.path) and not write.is_delete
    return _rows_in_new_files(write, spark) if is_plain else WrittenRows()


def _ways_to(path: str, spark: SparkSession, logged_as: str | None) -> Iterator[Callable[[], Table]]:
    from lakelore.sources import resolve
    from lakelore.sources.catalogs.spark import SparkTable, unlogged

    def in_spark(parts: list[str]) -> Table:
        with unlogged():
            return SparkTable(spark, parts)

    root, locator = without_partition(path), Locator({"retry_timeout": "1s"})
    if _is_local_table(path):
        yield lambda: resolve.open_table(root, locator)[1]
    elif spark and not os.path.isabs(root):
        yield lambda: in_spark(["delta", root] if "/" in root else resolve.name_parts(root) or [root])
    if logged_as and resolve.catalog_prefix(logged_as):
        yield lambda: resolve.open_table(logged_as, locator)[1]
    elif root.startswith(_OBJECT_STORES) and _has_metadata(root, locator):
        yield lambda: resolve.open_table(root, locator)[1]


def _has_metadata(root: str, locator: Locator) -> bool:
    """A bucket that cannot be read is asked only once, as looking for credentials may take seconds."""
    if (bucket := split_name(root)[0]) in _unreachable:
        return False
    try:
        return not set(_METADATA_FOLDERS).isdisjoint(locator.locate(root).list().folders)
    except NotFoundError:
        return False
    except LakeloreError:
        _unreachable.add(bucket)
        return False


def _rows_in_commits(write: Write, history: list[Commit], table: Table, spark: SparkSession) -> WrittenRows:
    from lakelore.sources.changes import stored_table
    from lakelore.sources.committed_rows import committed_rows, total

    start = write.started_at.replace(microsecond=write.started_at.microsecond // 1000 * 1000)
    since = [each for each in history if datetime.fromisoformat(each.timestamp) >= start]
    if len(since) == 2 * write.parts + _SPARE_COMMITS:
        return WrittenRows()
    during = [each for each in since if datetime.fromisoformat(each.timestamp) <= write.ended_at]
    counts = committed_rows(table, during, write.is_delete)
    if len(counts) != write.parts:
        return WrittenRows()
    is_own = has_committed(write.attempts, (stored_table(table) or table).uri, write.parts)
    return WrittenRows(total(counts), is_own or bool(spark and is_from_session(during, spark)))


def _rows_in_new_files(write: Write, spark: SparkSession) -> WrittenRows:
    import pyarrow as pa
    import pyarrow.parquet as pq

    start, end = (write.started_at - _FILE_CLOCK).timestamp(), write.ended_at.timestamp()
    by_write = defaultdict(list)
    try:
        for file in _data_files(write.path):
            if start <= os.path.getmtime(file) <= end:
                found = _WRITE_ID.search(os.path.basename(file))
                by_write[found[0] if found else file].append(file)
        if len(by_write) != write.parts:
            return WrittenRows()
        files = [file for files in by_write.values() for file in files]
        # Even without rows, a write leaves the file that it names. Spark leaves one in a folder without partitions.
        is_classic = hasattr(spark, "_jsc")
        is_own = files == [write.path] or (is_classic and {*map(os.path.dirname, files)} == {write.path})
        return WrittenRows(sum(int(pq.read_metadata(file).num_rows) for file in files), is_own)
    except (OSError, pa.ArrowException):  # It is no Parquet, or another writer has removed it.
        return WrittenRows()


def _data_files(path: str) -> Iterator[str]:
    if os.path.isfile(path):
        yield path
    for folder, folders, files in os.walk(path):
        folders[:] = [name for name in folders if "=" in name]
        yield from (os.path.join(folder, name) for name in files if not name.startswith(("_", ".")))
