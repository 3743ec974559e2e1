"""Answers everything that `analyze` asks from one scan."""

from datetime import UTC, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from lakelore.engines.chunks import Chunk, complete_rows
from lakelore.engines.counters.keys import KeyCounter
from lakelore.engines.counters.memory_limit import MemoryLimit
from lakelore.engines.counters.numbers import NumberCounter
from lakelore.engines.local.scanning import scan_chunks
from lakelore.engines.workers import Workers
from lakelore.model.record import EPOCH
from lakelore.sources.table import Table
from lakelore.stats.arrays import to_numpy
from lakelore.stats.calendar import local_days
from lakelore.stats.number_counts import Array, NumberCounts
from lakelore.stats.requests import Answers, Request, TimeCounts
from lakelore.stats.split_numbers import Numbers
from lakelore.stats.values import SECONDS_PER_DAY, TICKS_PER_SECOND


def answer(table: Table, request: Request, workers: Workers) -> Answers:
    if cluster := workers.cluster_for(table):
        from lakelore.engines.spark import measures

        return measures.answer(cluster, table, request)
    snapshot = table.read_snapshot()
    room = MemoryLimit(workers.room.bytes * workers.threads, workers.check).shared_by(
        len(request.keys) + len(request.times)
    )
    names = list(
        dict.fromkeys([*(name for key in request.keys for name in key), *request.times, *(request.pair or ())])
    )
    kinds = {name: snapshot.schema.field(name).type for name in names}
    keys = [KeyCounter([kinds[name] for name in key], snapshot.expected_rows, room) for key in request.keys]
    times = [NumberCounter(kinds[name], snapshot.expected_rows, room) for name in request.times]
    order, rows = np.zeros(3, np.int64), 0

    for chunk in scan_chunks(table, names, workers):
        rows += chunk.rows
        for key, counter in zip(request.keys, keys, strict=True):
            counter.add([chunk[name,] for name in key])
        for name, values in zip(request.times, times, strict=True):
            values.add(chunk[name,])
        if request.pair:
            order += order_of(chunk, request)

    finishing = [workers.pool.submit(counter.finish) for counter in keys]
    by_time = [
        time_counts(counter.finish(), kinds[name], rows, request)
        for name, counter in zip(request.times, times, strict=True)
    ]
    after, equal, before = order.tolist()
    return Answers(
        rows, [future.result() for future in finishing], by_time, (after, equal, before) if request.pair else None
    )


def time_counts(values: Numbers | None, kind: pa.DataType, rows: int, request: Request) -> TimeCounts:
    if values is None:
        return TimeCounts(rows)
    # A date, or a time without a zone, is compared with the clock on the wall.
    now = (
        request.now
        if getattr(kind, "tz", None)
        else request.now.astimezone(ZoneInfo(request.timezone)).replace(tzinfo=UTC)
    )
    micros = (now - EPOCH) // timedelta(microseconds=1)
    present = (
        micros // 10**6 // SECONDS_PER_DAY if pa.types.is_date(kind) else micros * TICKS_PER_SECOND[kind.unit] // 10**6
    )
    past = (
        0
        if present < values.lowest
        else values.total
        if present >= values.highest
        else int(values.rows_below([present + 1])[0])
    )
    days = NumberCounts(*local_days(values, kind, request.timezone)[:2])
    return TimeCounts(rows - values.total, values.total - past, (int(values.lowest), int(values.highest)), days)


def order_of(chunk: Chunk, request: Request) -> tuple[int, int, int]:
    """Rows in which the second of the pair is after the first, equal to it, and before it."""
    pair = complete_rows([chunk[name,] for name in request.pair or ()])
    after = equal = 0
    for first, second in (batch.columns for batch in pair.to_batches()):
        if first.type == second.type:
            a, b = to_numpy(first), to_numpy(second)
            after, equal = after + _count(b > a), equal + _count(b == a)
            continue
        # As in Spark, beside a zoned timestamp the other is a time on the clocks of the session's zone.
        zone = request.timezone if any(getattr(kind, "tz", None) for kind in pair.schema.types) else "UTC"
        (a, a_nanos), (b, b_nanos) = _instants(first, zone), _instants(second, zone)
        after += _count((b > a) | ((b == a) & (b_nanos > a_nanos)))
        equal += _count((b == a) & (b_nanos == a_nanos))
    return after, equal, len(pair) - after - equal


def _count(flags: Array) -> int:
    return int(np.count_nonzero(flags))


def _instants(values: pa.Array, zone: str) -> tuple[Array, Array]:
    """Seconds since 1970 and nanoseconds apart, since no one unit holds every date and every fraction."""
    stored = to_numpy(values).astype(np.int64, copy=False)
    if pa.types.is_date(values.type):
        seconds, nanos = stored * SECONDS_PER_DAY, np.zeros_like(stored)
    else:
        ticks = TICKS_PER_SECOND[values.type.unit]
        seconds, nanos = stored // ticks, stored % ticks * (10**9 // ticks)
    if zone == "UTC" or getattr(values.type, "tz", None):
        return seconds, nanos
    from lakelore.stats.zones import wall_clock_offsets

    return seconds - wall_clock_offsets(seconds, ZoneInfo(zone)), nanos
