"""Counts a table's values with the threads of this machine."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import partial
from threading import Event
from typing import TypeVar

import pyarrow as pa

from lakelore.engines.chunks import Chunk, Leaf, leaves_of
from lakelore.engines.counters.memory_limit import DIGEST_BYTES, SORTED_BYTES, MemoryLimit
from lakelore.engines.counters.numbers import NumberCounter
from lakelore.engines.counters.text import TextCounter
from lakelore.engines.local.scanning import has_many_little_files, scan_chunks
from lakelore.engines.workers import Workers
from lakelore.model.schema import FieldPath
from lakelore.sources.table import Table
from lakelore.stats.value_counts import ValueCounts
from lakelore.stats.values import is_bytes, is_countable, is_text

T = TypeVar("T")

# What the counters of one scan may hold, unless a single column needs more.
_GROUP_BYTES = 160 << 20
# A table with fewer values than this is not worth sharing among threads.
_SMALL_VALUES = 1 << 19
# Opening a file once more costs about as much as counting this many values.
_VALUES_PER_OPEN = 1 << 15


@dataclass
class _Group:
    """Columns that are scanned together."""

    names: list[str] = field(default_factory=list)
    leaves: list[Leaf] = field(default_factory=list)
    bytes_per_row: int = 0


def count_columns(
    table: Table, names: Sequence[str], workers: Workers, summarize: Callable[[FieldPath, ValueCounts], T]
) -> tuple[int, dict[FieldPath, T]]:
    """The table's rows, and what `summarize` makes of the counts of these columns and their struct fields.

    Counts can be large, so each is summarized and dropped as soon as it is complete.
    """
    expected_rows = table.read_snapshot().expected_rows
    groups = _plan(table, names, expected_rows, workers)
    failed = Event()

    def count(group: _Group) -> tuple[int, dict[FieldPath, T]]:
        def scan(names: list[str]) -> Iterator[Chunk]:
            for chunk in scan_chunks(table, names, workers, len(groups) < workers.threads):
                if failed.is_set():
                    raise CancelledError
                yield chunk

        return _count_group(group, scan, expected_rows, workers.room, summarize)

    if len(groups) == 1 and expected_rows * len(groups[0].leaves) < _SMALL_VALUES:
        return count(groups[0])
    # The heaviest first, so that no thread is left alone with a long one at the end.
    weights = table.read_weights() if len(groups) > workers.threads else {}
    groups.sort(
        key=lambda group: -sum(weights.get(leaf.path[0], 0) * _bytes_per_row(leaf.type) for leaf in group.leaves)
    )
    results = _run_all(workers.pool, [partial(count, group) for group in groups], failed)
    return results[0][0], {path: summary for _, summaries in results for path, summary in summaries.items()}


def _run_all(pool: ThreadPoolExecutor, tasks: list[Callable[[], T]], failed: Event) -> list[T]:
    futures = [pool.submit(task) for task in tasks]
    done, waiting = wait(futures, return_when=FIRST_EXCEPTION)
    if waiting:
        failed.set()
        for future in waiting:
            future.cancel()
    return [future.result() for future in futures if future in done]


def _plan(table: Table, names: Sequence[str], rows: int, workers: Workers) -> list[_Group]:
    """Enough groups to bound memory and keep every thread busy."""
    snapshot = table.read_snapshot()
    columns = [_Group([field.name], list(leaves_of(field))) for field in map(snapshot.schema.field, names)]
    for column in columns:
        column.bytes_per_row = sum(_bytes_per_row(leaf.type) for leaf in column.leaves)
    values = rows * sum(len(column.leaves) for column in columns)
    width = sum(column.bytes_per_row for column in columns)
    for_speed = min(
        4 * workers.threads, values // _SMALL_VALUES, values // (_VALUES_PER_OPEN * len(snapshot.files) or 1)
    )
    peak = sum(_peak_per_row(leaf.type) for column in columns for leaf in column.leaves)
    wanted = 1 if has_many_little_files(table) else max(for_speed, -(width * rows // -_GROUP_BYTES))
    groups = [_Group() for _ in range(max(1, min(len(columns), max(wanted, -(peak * rows // -workers.room.bytes)))))]
    for column in sorted(columns, key=lambda column: -column.bytes_per_row):
        lightest = min(groups, key=lambda group: group.bytes_per_row)
        lightest.names += column.names
        lightest.leaves += column.leaves
        lightest.bytes_per_row += column.bytes_per_row
    return groups


def _bytes_per_row(kind: pa.DataType) -> int:
    """At worst, when every value differs."""
    if is_text(kind) or is_bytes(kind):
        return 20
    if not is_countable(kind) or pa.types.is_boolean(kind):
        return 1
    return 8 if pa.types.is_decimal(kind) and kind.precision <= 18 else int(kind.byte_width)


def _peak_per_row(kind: pa.DataType) -> int:
    return DIGEST_BYTES if is_text(kind) or is_bytes(kind) else SORTED_BYTES


def _count_group(
    group: _Group,
    scan: Callable[[list[str]], Iterator[Chunk]],
    expected_rows: int,
    room: MemoryLimit,
    summarize: Callable[[FieldPath, ValueCounts], T],
) -> tuple[int, dict[FieldPath, T]]:
    peak = sum(_peak_per_row(leaf.type) for leaf in group.leaves)

    def counter_for(leaf: Leaf) -> NumberCounter | TextCounter | None:
        def reread() -> Iterator[pa.ChunkedArray]:
            return (chunk[leaf.path] for chunk in scan([leaf.path[0]]))

        share = MemoryLimit(room.bytes * _peak_per_row(leaf.type) // peak, room.check)
        if is_text(leaf.type) or is_bytes(leaf.type):
            return TextCounter(is_text(leaf.type), expected_rows, reread, share)
        return NumberCounter(leaf.type, expected_rows, share) if is_countable(leaf.type) else None

    counters = {leaf.path: counter_for(leaf) for leaf in group.leaves}
    rows, nulls = 0, dict.fromkeys(counters, 0)
    for chunk in scan(group.names):
        rows += chunk.rows
        for path, counter in counters.items():
            column = chunk[path]
            nulls[path] += column.null_count
            if counter:
                counter.add(column)
    summaries = {}
    for path, kind in group.leaves:
        if counter := counters.pop(path):
            counts = ValueCounts(kind, rows, nulls[path], counter.finish(), counter.nans, counter.infinities)
        else:
            counts = ValueCounts(kind, rows, nulls[path])
        summaries[path] = summarize(path, counts)
    return rows, summaries
