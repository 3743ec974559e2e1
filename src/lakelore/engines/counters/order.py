"""Compares two columns of dates or timestamps, row by row."""

from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from lakelore.stats.arrays import to_numpy
from lakelore.stats.number_counts import Array
from lakelore.stats.values import SECONDS_PER_DAY, TICKS_PER_SECOND
from lakelore.stats.zones import wall_clock_offsets


def order_of(pair: pa.Table, timezone: str) -> tuple[int, int, int]:
    """Counts the rows in which the second column is after the first, equal to it, and before it.

    The columns must not hold nulls.
    """
    after = equal = 0
    for first, second in (batch.columns for batch in pair.to_batches()):
        if first.type == second.type:
            a, b = to_numpy(first), to_numpy(second)
            after, equal = after + _count(b > a), equal + _count(b == a)
            continue
        # As in Spark, a value without a zone is local time in the session's zone if the other column has a zone.
        zone = timezone if any(getattr(kind, "tz", None) for kind in pair.schema.types) else "UTC"
        (a, a_nanos), (b, b_nanos) = _instants(first, zone), _instants(second, zone)
        after += _count((b > a) | ((b == a) & (b_nanos > a_nanos)))
        equal += _count((b == a) & (b_nanos == a_nanos))
    return after, equal, len(pair) - after - equal


def _count(flags: Array) -> int:
    return int(np.count_nonzero(flags))


def _instants(values: pa.Array, zone: str) -> tuple[Array, Array]:
    """Returns seconds since 1970 and nanoseconds separately: no single unit holds every date and every fraction."""
    stored = to_numpy(values).astype(np.int64, copy=False)
    if pa.types.is_date(values.type):
        seconds, nanos = stored * SECONDS_PER_DAY, np.zeros_like(stored)
    else:
        ticks = TICKS_PER_SECOND[values.type.unit]
        seconds, nanos = stored // ticks, stored % ticks * (10**9 // ticks)
    if zone == "UTC" or getattr(values.type, "tz", None):
        return seconds, nanos
    return seconds - wall_clock_offsets(seconds, ZoneInfo(zone)), nanos
