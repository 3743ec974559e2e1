"""The grain of a key, the cadence of a time column and the order of two, from their counts."""

import math
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import TypeVar

import numpy as np
import pyarrow as pa

from lakelore.model.fact import Fact
from lakelore.model.reports import ComparisonAnalysis, DayCount, KeyAnalysis, Moment, TimestampAnalysis
from lakelore.model.schema import Column
from lakelore.stats.analysis_counts import KeyCounts, OrderCounts, TimeCounts
from lakelore.stats.calendar import far_dates
from lakelore.stats.far_dates import real_span
from lakelore.stats.number_counts import NumberCounts
from lakelore.stats.quantiles import quantile, quantile_of
from lakelore.stats.values import writer

T = TypeVar("T")

_EPOCH_DAY = date(1970, 1, 1).toordinal()


def key_analysis(columns: Sequence[str], counts: KeyCounts, rows: int) -> KeyAnalysis:
    sizes, keys_by_size = counts.sizes, _as_dict(counts.sizes)

    def keys_with(least: int, most: float = math.inf) -> Fact[int]:
        return Fact(sum(keys for size, keys in keys_by_size.items() if least <= size <= most), "exact")

    no_key = "No row has a whole key"
    median = float(quantile(sizes.at_rank, sizes.total, 50)) if sizes else None
    return KeyAnalysis(
        columns=tuple(columns),
        total_rows=Fact(rows, "exact"),
        rows_with_null_key=Fact(counts.null_rows, "exact"),
        distinct_keys=keys_with(1),
        duplicate_keys=keys_with(2),
        rows_in_duplicate_keys=Fact(sum(size * keys for size, keys in keys_by_size.items() if size > 1), "exact"),
        max_rows_per_key=_exact(max(keys_by_size, default=None), no_key),
        median_rows_per_key=_exact(median, no_key),
        keys_with_1_row=keys_with(1, 1),
        keys_with_2_10_rows=keys_with(2, 10),
        keys_with_11_100_rows=keys_with(11, 100),
        keys_with_over_100_rows=keys_with(101),
    )


def timestamp_analysis(
    column: Column, kind: pa.DataType, counts: TimeCounts, rows: int, window_days: int, now: datetime
) -> TimestampAnalysis:
    """`now` is in the zone by whose days the rows were counted."""
    by_day = _as_dict(counts.days)
    window = [now.date() - timedelta(back) for back in range(window_days, 0, -1)]
    per_day = tuple(DayCount(day, by_day.get(day.toordinal() - _EPOCH_DAY, 0)) for day in window)
    daily_rows = sorted(item.rows for item in per_day)
    gaps, far = _gaps_and_far_dates(counts.days)
    earliest, latest = (_moment(bound, kind, now) for bound in counts.bounds) if counts.bounds else (None, None)
    missing = "Fewer than two distinct dates" if by_day else "The column has no values"
    missing += ", apart from far ones" if far else ""
    return TimestampAnalysis(
        column=column.name,
        data_type=column.data_type_display,
        days=window_days,
        total_rows=Fact(rows, "exact"),
        null_rows=Fact(counts.null_rows, "exact"),
        null_share=Fact(counts.null_rows / rows, "derived") if rows else Fact.unavailable("exact", missing),
        min_value=_exact(earliest, missing),
        max_value=_exact(latest, missing),
        future_values=Fact(counts.future_rows, "exact"),
        distinct_dates=Fact(len(by_day), "exact"),
        far_dates=Fact(far, "exact"),
        min_gap_days=_exact(min(gaps, default=None), missing),
        median_gap_days=_exact(quantile_of(gaps, 50) if gaps else None, missing),
        mean_gap_days=_exact(sum(gaps) / len(gaps) if gaps else None, missing),
        max_gap_days=_exact(max(gaps, default=None), missing),
        window_first_day=Fact(window[0], "derived"),
        window_last_day=Fact(window[-1], "derived"),
        rows_per_day=Fact(per_day, "exact"),
        rows_per_day_min=Fact(daily_rows[0], "derived"),
        rows_per_day_median=Fact(quantile_of(daily_rows, 50), "derived"),
        rows_per_day_mean=Fact(sum(daily_rows) / len(daily_rows), "derived"),
        rows_per_day_max=Fact(daily_rows[-1], "derived"),
    )


def comparison_analysis(first: Column, second: Column, counts: OrderCounts, rows: int) -> ComparisonAnalysis:
    return ComparisonAnalysis(
        first_column=first.name,
        second_column=second.name,
        first_data_type=first.data_type_display,
        second_data_type=second.data_type_display,
        second_after_first=Fact(counts.after, "exact"),
        second_equal_first=Fact(counts.equal, "exact"),
        second_before_first=Fact(counts.before, "exact"),
        either_null=Fact(rows - sum(counts), "exact"),
    )


def _gaps_and_far_dates(days: NumberCounts | None) -> tuple[list[int], dict[str, int]]:
    if days is None or days.counts is None:
        return [], {}
    span = real_span(days.values, days.counts)
    return np.sort(np.diff(days.values[span])).tolist(), far_dates(days.values, days.counts, span)


def _as_dict(counts: NumberCounts | None) -> dict[int, int]:
    if counts is None or counts.counts is None:
        return {}
    return dict(zip(counts.values.tolist(), counts.counts.tolist(), strict=True))


def _exact(value: T | None, reason: str) -> Fact[T]:
    return Fact.unavailable("exact", reason) if value is None else Fact(value, "exact")


def _moment(value: int, kind: pa.DataType, now: datetime) -> Moment:
    text: str = writer(kind)(value)
    try:
        if pa.types.is_date(kind):
            return date.fromisoformat(text)
        return datetime.fromisoformat(text).astimezone(now.tzinfo) if kind.tz else datetime.fromisoformat(text)
    except (ValueError, OverflowError):
        return text
