"""The counts from which `analyze` derives its facts. They are small, however large the table is."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

import pyarrow as pa

from lakelore.model.record import EPOCH
from lakelore.stats.calendar import local_days
from lakelore.stats.number_counts import NumberCounts
from lakelore.stats.split_numbers import Numbers
from lakelore.stats.values import SECONDS_PER_DAY, TICKS_PER_SECOND


@dataclass(frozen=True)
class KeyCounts:
    null_rows: int
    """The rows with a null in any of the key's columns."""
    sizes: NumberCounts | None
    """For each number of rows, how many keys have that many. Keys with a null are left out."""


@dataclass(frozen=True)
class TimeCounts:
    null_rows: int
    future_rows: int = 0
    bounds: tuple[int, int] | None = None
    """The earliest and the latest value, in the column's own unit."""
    days: NumberCounts | None = None


class OrderCounts(NamedTuple):
    """The rows in which the second of two times is after the first, equal to it, and before it."""

    after: int
    equal: int
    before: int


def time_counts(values: Numbers, kind: pa.DataType, rows: int, timezone: str, now: datetime) -> TimeCounts:
    if not getattr(kind, "tz", None):
        # A date, or a time without a zone, is compared with the local time in `timezone`.
        now = now.astimezone(ZoneInfo(timezone)).replace(tzinfo=UTC)
    micros = (now - EPOCH) // timedelta(microseconds=1)
    if pa.types.is_date(kind):
        present = micros // 10**6 // SECONDS_PER_DAY
    else:
        present = micros * TICKS_PER_SECOND[kind.unit] // 10**6
    if present < values.lowest:
        future = values.total
    elif present >= values.highest:
        future = 0
    else:
        future = values.total - int(values.rows_below([present + 1])[0])
    days = NumberCounts(*local_days(values, kind, timezone)[:2])
    return TimeCounts(rows - values.total, future, (int(values.lowest), int(values.highest)), days)
