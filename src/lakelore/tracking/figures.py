"""Finds an operation's figures: right ones, or none."""

import dataclasses
import os
import sys
from functools import partial, reduce
from typing import TYPE_CHECKING, Any

from lakelore.model.tracking import Contents
from lakelore.privacy.gate import Gate
from lakelore.tracking.forks import has_inherited_polars, in_fresh_process, is_forked
from lakelore.tracking.own_commits import attempts_between
from lakelore.tracking.requests import LogOptions
from lakelore.tracking.written_rows import Write, written_rows

if TYPE_CHECKING:
    from lakelore.tracking.chunks import Chunks
    from lakelore.tracking.tables import WrappedData

# Spark, Polars, DuckDB, Dask, Ibis, Daft and others give a frame that is only a query one of these methods.
_LAZY_METHODS = ("explain", "collect", "compute", "execute", "to_spark")


@dataclasses.dataclass
class Figures:
    row_count: int | None = None
    column_count: int | None = None
    contents: Contents | None = None


def is_lazy(data: object) -> bool:
    return any(hasattr(type(data), name) for name in _LAZY_METHODS)


class OperationData:
    """All the data that an operation was given. The latest is left untouched until more comes, or the block ends."""

    def __init__(self) -> None:
        self.count = 0
        self.lazy: list[Any] = []
        self._latest: object = None
        self._records: list[object] | None = None
        self._earlier: Chunks | None = None
        self._is_left_over = False

    def add(self, data: object, wanted: LogOptions) -> None:
        """The same object again is the same data, unless it is a list that was emptied and filled anew."""
        if self._is_left_over:
            vars(self).update(vars(OperationData()))
        earlier, records = self._latest, self._records
        self._latest = data
        if data is earlier and not (records and isinstance(data, list) and not (data and data[0] is records[0])):
            if records is not None and isinstance(data, list):
                records += data[len(records) :]
            return
        self._records = data.copy() if isinstance(data, list) else None
        self.count += 1
        if is_lazy(data):
            self.lazy.append(data.to_spark() if hasattr(type(data), "to_spark") else data)  # type: ignore[attr-defined]
        if earlier is not None and not self.lazy:
            from lakelore.tracking.chunks import Chunks

            self._earlier = self._earlier or Chunks()
            self._earlier.add(earlier if records is None else records, wanted.needs_values)

    def only_latest(self, wanted: LogOptions) -> "OperationData":
        """Returns the data for a logger's next block. Any that is set there replaces it."""
        data = OperationData()
        if self._latest is not None:
            data.add(self._latest, wanted)
            data._is_left_over = True
        return data

    @property
    def length(self) -> int | None:
        """That of a single list, which is known even if its items cannot be described."""
        return len(self._latest) if self.count == 1 and isinstance(self._latest, list) else None

    def wrapped(self, needs_values: bool, may_run: bool) -> "WrappedData":
        from lakelore.tracking.tables import WrappedData, data_of

        if not self.lazy:
            if not self._earlier:
                return data_of(self._latest, needs_values)
            self._earlier.add(self._latest if self._records is None else self._records, needs_values)
            return self._earlier.total()
        may_run = may_run and len(self.lazy) == self.count
        first = self.lazy[0]
        if all(map(_is_spark, self.lazy)):
            frame = reduce(lambda left, right: left.unionByName(right, allowMissingColumns=True), self.lazy)
            return data_of(frame, needs_values) if may_run else WrappedData(data_of(frame, False).table)
        if (polars := sys.modules.get("polars")) and isinstance(first, polars.LazyFrame):
            return data_of(first, False)
        counts: list[Any] = [getattr(each, "shape", [None])[0] for each in self.lazy] if may_run else [None]
        return WrappedData(rows=sum(counts) if all(isinstance(each, int) for each in counts) else None)

    def is_repeatable(self, written: str) -> bool:
        if not self.lazy or not all(map(_is_spark, self.lazy)):
            return False
        from lakelore.tracking.spark_plans import is_repeatable

        return all(is_repeatable(each, written) for each in self.lazy)

    def read_written_rows(self, write: Write, logged_as: str | None, will_run: bool) -> int | None:
        """Data in memory has its own count. A block without data may have written nothing, while someone else did."""
        if not self.lazy or len(self.lazy) != self.count:
            return None
        write = write._replace(parts=self.count, attempts=attempts_between(write.started_at, write.ended_at))
        spark = self.lazy[0].sparkSession if _is_spark(self.lazy[0]) else None
        if spark:
            from lakelore.tracking.spark_plans import location_of

            folder = location_of(write.path, spark)
            write = write._replace(path=folder) if os.path.isabs(folder) else write
        read = partial(written_rows, write, spark, logged_as)
        rows, is_own = in_fresh_process(read) if is_forked() and not spark else read()
        return rows if is_own or (rows is not None and not will_run and self._still_has(rows)) else None

    def _still_has(self, rows: int) -> bool:
        """A count that both the target and the query give is right, whoever made the commit."""
        is_countable = all(_is_spark(each) and not each.isStreaming for each in self.lazy)
        return is_countable and sum(each.count() for each in self.lazy) == rows


def describe(found: Figures, data: OperationData, wanted: LogOptions, gate: Gate, failed: bool, may_run: bool) -> None:
    """Fills in `found` step by step, so that an error keeps what was found before it. A count in it stays."""
    from lakelore.sources.columns import columns_of
    from lakelore.sources.table import count_rows

    if data.length is not None:
        found.row_count = data.length
    # A query that has just failed is not run again.
    table, rows, is_whole = data.wrapped(wanted.needs_values and not failed, may_run and not failed)
    if rows is not None and (found.row_count is None or not data.lazy):
        found.row_count = rows
    if table is None:
        return
    columns = columns_of(table.read_snapshot())
    found.column_count, found.contents = len(columns), Contents(gate.policy, columns if wanted.with_schema else [])
    if failed or not is_whole:
        return
    if wanted.needs_values:
        from lakelore.tracking.measuring import measure

        task = partial(measure, table, columns, wanted, gate)
        would_hang = has_inherited_polars(os.getpid()) and not table.remote
        contents, rows = in_fresh_process(task) if would_hang else task()
        if data.lazy and rows == 0:  # Spark commits nothing for an empty frame, so any commit was another writer's.
            found.row_count = 0
        if not data.lazy or rows is None or found.row_count in (None, rows):  # Else they are of other rows.
            found.contents = contents
    if found.row_count is None:
        found.row_count = count_rows(table) if rows is None else rows


def _is_spark(data: object) -> bool:
    return hasattr(type(data), "mapInArrow")
