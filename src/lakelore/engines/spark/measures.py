"""Columns, keys, times and comparisons as values to count on a cluster."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import itemgetter
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from lakelore.engines.answers import order_of, time_counts
from lakelore.engines.chunks import Chunk, chunks_of, complete_rows, leaves_of
from lakelore.engines.counters.key_encoding import Encoding, key_values
from lakelore.engines.counters.keys import is_whole_number, key_digests, key_sizes
from lakelore.engines.spark.cluster import Cluster
from lakelore.engines.spark.counting import summaries
from lakelore.engines.spark.shuffle_records import ShuffleRecord
from lakelore.engines.spark.tasks import Measure
from lakelore.model.schema import FieldPath
from lakelore.sources.table import Table
from lakelore.stats.arrays import to_arrow
from lakelore.stats.requests import Answers, KeyCounts, Request
from lakelore.stats.value_counts import ValueCounts

T = TypeVar("T")

_DIGEST = pa.decimal128(38)
_ROWS = Measure((), pa.null(), lambda chunk: pa.chunked_array([pa.nulls(chunk.rows)]))


def count_columns(
    cluster: Cluster, table: Table, names: Sequence[str], summarize: Callable[[FieldPath, ValueCounts], T]
) -> tuple[int, dict[FieldPath, T]]:
    schema = table.read_snapshot().schema
    leaves = [leaf for name in names for leaf in leaves_of(schema.field(name))]
    if not leaves:
        return summaries(cluster, table, [_ROWS], lambda *_: None)[0], {}
    measures = [Measure(leaf.path[:1], leaf.type, itemgetter(leaf.path)) for leaf in leaves]
    rows, found = summaries(cluster, table, measures, lambda slot, counts: summarize(leaves[slot].path, counts))
    return rows, {leaf.path: summary for leaf, summary in zip(leaves, found, strict=True)}


def answer(cluster: Cluster, table: Table, request: Request) -> Answers:
    schema = table.read_snapshot().schema
    measures = [_key(key, [schema.field(name).type for name in key]) for key in request.keys]
    measures += [Measure([name], schema.field(name).type, itemgetter((name,))) for name in request.times]
    measures += [Measure(request.pair, pa.int8(), partial(_signs, request))] if request.pair else []
    keys, times = len(request.keys), len(request.times)

    def summarize(slot: int, counts: ValueCounts) -> Any:
        values: Any = counts.values
        if slot < keys:
            return KeyCounts(counts.nulls, values and key_sizes(values))
        if slot < keys + times:
            return time_counts(values, counts.type, counts.rows, request)
        rows = dict(values.top(3)) if values else {}
        return tuple(rows.get(sign, 0) for sign in range(3))

    rows, found = summaries(cluster, table, measures, summarize)
    return Answers(rows, found[:keys], found[keys : keys + times], found[-1] if request.pair else None)


def for_each_split(cluster: Cluster, table: Table, names: Sequence[str], work: Callable[[Any], T]) -> list[T]:
    """What `work` makes of the chunks of each."""
    frame = cluster.scanned(
        table, names, lambda number, batches: [ShuffleRecord(number, 0, 0, work(chunks_of(batches)))]
    )
    return [record.content for record in sorted(cluster.collect(frame), key=itemgetter(0))]


def encoded_key(names: Sequence[str], encoding: Encoding) -> Measure:
    return Measure(names, pa.int64(), partial(key_values, names, encoding))


def _key(names: Sequence[str], kinds: Sequence[pa.DataType]) -> Measure:
    if len(names) == 1 and is_whole_number(kinds[0]):
        return Measure(names, kinds[0], itemgetter((names[0],)))

    def digests(chunk: Chunk) -> pa.ChunkedArray:
        rows = complete_rows([chunk[name,] for name in names])
        first, second = key_digests(rows, kinds)
        # Within 38 digits, as any decimal must be.
        words = np.column_stack((first.view(np.int64), second.view(np.int64) >> 2))
        whole = pa.Array.from_buffers(_DIGEST, len(rows), [None, pa.py_buffer(words)])
        return pa.chunked_array([whole, pa.nulls(chunk.rows - len(rows), _DIGEST)])

    return Measure(names, _DIGEST, digests)


def _signs(request: Request, chunk: Chunk) -> pa.ChunkedArray:
    return pa.chunked_array([to_arrow(np.repeat(np.arange(3, dtype=np.int8), order_of(chunk, request)))])
