"""Tests whether columns are unique together."""

from collections.abc import Sequence

import pyarrow as pa

from lakelore.engines.counters.keys import KeyCounter
from lakelore.engines.local.scanning import scan_chunks
from lakelore.engines.workers import Workers
from lakelore.lazy import lazy
from lakelore.model.record import EPOCH
from lakelore.sources.table import Table
from lakelore.stats.requests import KeyCounts, Request

_HEAD_ROWS = 20_000


def read_violations(table: Table, names: Sequence[str], workers: Workers) -> tuple[int, int]:
    """Rows whose key an earlier row has, and rows with a null in it."""
    if cluster := workers.cluster_for(table):
        from lakelore.engines.spark.measures import answer

        found = answer(cluster, table, Request([tuple(names)], [], None, "UTC", EPOCH))
        rows, counts = found.rows, found.keys[0]
    else:
        rows, counts = workers.pool.submit(_count_key, table, names, workers).result()
    return rows - counts.null_rows - (counts.sizes.total if counts.sizes else 0), counts.null_rows


def _count_key(table: Table, names: Sequence[str], workers: Workers) -> tuple[int, KeyCounts]:
    snapshot = table.read_snapshot()
    counter = KeyCounter([snapshot.schema.field(name).type for name in names], snapshot.expected_rows, workers.room)
    rows = 0
    for chunk in scan_chunks(table, names, workers):
        rows += chunk.rows
        counter.add([chunk[name,] for name in names])
    return rows, counter.finish()


class Uniqueness:
    """The first rows rule out most candidates. Only so many glances at them, and so many whole scans, are spent."""

    def __init__(self, table: Table, columns: Sequence[str], glances: int, scans: int, workers: Workers) -> None:
        self._workers = workers
        self._table, self._columns, self._glances, self._scans = table, columns, glances, scans

    def holds(self, names: Sequence[str]) -> bool:
        if len(names) > 1 and set(names) <= set(self._columns):
            if not self._glances:
                return False
            self._glances -= 1
            head = self._head.select(names)
            counter = KeyCounter(head.schema.types, len(head))
            counter.add(head.columns)
            sizes = counter.finish().sizes
            if (sizes.total if sizes else 0) < len(head):
                return False
            if len(head) < _HEAD_ROWS:
                return True
        self._scans -= 1
        return self._scans >= 0 and read_violations(self._table, names, self._workers) == (0, 0)

    @lazy
    def _head(self) -> pa.Table:
        schema = pa.schema(self._table.read_snapshot().schema.field(name).with_nullable(True) for name in self._columns)
        batches, rows = [], 0
        for batch in self._table.scan(self._columns):
            batches.append(batch.slice(0, _HEAD_ROWS - rows).select(schema.names).cast(schema, safe=False))
            if (rows := rows + len(batches[-1])) == _HEAD_ROWS:
                break
        return pa.Table.from_batches(batches, schema)
