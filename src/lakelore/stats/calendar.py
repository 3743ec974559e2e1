"""The calendar of a date or timestamp column: its grain, its rows by period, and its gaps."""

from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from lakelore.model.statistics import Distribution, Gap, Grain, LargestGap, Listing, Unlisted
from lakelore.stats.far_dates import real_span
from lakelore.stats.number_counts import Array, Counts, NumberCounts, sum_runs
from lakelore.stats.periods import rows_per_day
from lakelore.stats.split_numbers import Numbers
from lakelore.stats.values import TICKS_PER_SECOND
from lakelore.stats.zones import are_midnights, hour_counts

_WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
_HOURS = [f"{hour:02}" for hour in range(24)]
_EPOCH_WEEKDAY = 3

# Any hundred years fit. Times in the wrong unit spread over many thousands.
_MAX_DAYS = 40_000
_MAX_MONTHS = 12_000
_MAX_YEARS = 2_000
_MAX_GAPS = 20_000
_LARGEST_GAPS = 1_000


def local_days(times: Numbers, kind: pa.DataType, timezone: str) -> tuple[Array, Counts, NumberCounts | None]:
    """Returns the days since 1970 that have rows, their row counts, and for timestamps the rows of each hour."""
    if pa.types.is_date(kind):
        counted = NumberCounts.merge(times.each(NumberCounts.explicit))
        assert counted.counts is not None
        return counted.values.astype(np.int64), counted.counts, None
    hours = hour_counts(times, *_clock_of(kind, timezone))
    return *sum_runs(hours.values // 24, hours.counts), hours


def far_dates(days: Array, rows: Counts, span: slice) -> dict[str, int]:
    """Returns the rows of each day outside the span."""
    if span.stop - span.start == len(days):
        return {}
    return _labelled(np.delete(days, span).astype("datetime64[D]"), np.delete(rows, span))


def calendar(times: Numbers, kind: pa.DataType, timezone: str) -> Distribution:
    """Returns the calendar without the parts that depend on today's date, which `periods.as_of` adds."""
    days, rows, hours = local_days(times, kind, timezone)
    span = real_span(days, rows)
    # Where every day is a placeholder, those are all that the clock and the week can be judged by.
    usual = span if span.stop else slice(None)
    by_hour = _by_hour(times, hours, days[usual], *_clock_of(kind, timezone)) if hours else None
    if pa.types.is_date(kind):
        bucketing = "date"
    elif kind.tz:
        bucketing = timezone
    else:
        bucketing = "naive"
    dates = days.astype("datetime64[D]")
    real_dates, month_of_day = dates[span], dates.astype("datetime64[M]")
    months, monthly_rows = sum_runs(month_of_day, rows)
    grain: Grain = "sub-daily" if by_hour else "daily"
    # A single day is no evidence of a monthly grain, even if it is the first of a month.
    if grain == "daily" and len(real_dates) > 1 and (month_of_day[span] == real_dates).all():
        grain = "monthly"
    years, yearly_rows = sum_runs(months.astype("datetime64[Y]"), monthly_rows)
    day_gaps = _gaps(real_dates)
    gaps, other_gaps = _gaps(month_of_day[span]) if grain == "monthly" else day_gaps
    year, other_years = _listed(years, yearly_rows, _MAX_YEARS, with_ends=True)
    month, other_months = _listed(months, monthly_rows, _MAX_MONTHS)
    day, other_days = _listed(dates, rows, _MAX_DAYS)
    unlisted: dict[Listing, Unlisted | None]
    unlisted = {"year": other_years, "month": other_months, "day": other_days, "gaps": other_gaps}
    return Distribution(
        grain=grain,
        bucketing=bucketing,
        partial_day=None,
        partial_month=None,
        days_with_data=len(days),
        missing_days=int(days[span.stop - 1] - days[span.start]) + 1 - len(real_dates) if len(real_dates) else 0,
        largest_gap=next((LargestGap(gap.start, gap.end, gap.count) for gap in day_gaps[0]), None),
        gaps=gaps,
        # This cannot be worked out later from a part of the days.
        rows_per_day=rows_per_day(np.sort(rows[usual]).tolist()) if other_days and grain != "monthly" else None,
        year=year,
        month=month,
        day=day,
        weekday=_slots(_WEEKDAYS, days[usual] + _EPOCH_WEEKDAY, rows[usual]),
        hour=by_hour,
        unlisted={name: others for name, others in unlisted.items() if others},
        far_dates=far_dates(days, rows, span),
    )


def _clock_of(kind: pa.DataType, timezone: str) -> tuple[int, ZoneInfo]:
    """Returns a timestamp type's ticks in a second, and the zone that its values are counted in."""
    return TICKS_PER_SECOND[kind.unit], ZoneInfo(timezone if kind.tz else "UTC")


def _by_hour(times: Numbers, hours: NumberCounts, days: Array, ticks: int, zone: ZoneInfo) -> dict[str, int] | None:
    """Returns the rows of these days by hour of the day, or None if all their values are midnights."""
    first, last = days.item(0), days.item(-1)
    within = hours.between(*hours.values.searchsorted([first * 24, (last + 1) * 24]))
    if not (within.values % 24).any() and are_midnights(times, ticks, zone, first, last):
        return None
    assert within.counts is not None
    return _slots(_HOURS, within.values, within.counts)


def _listed(
    periods: Array, rows: Counts, limit: int, with_ends: bool = False
) -> tuple[dict[str, int], Unlisted | None]:
    """Beyond the limit, lists only the periods of the busiest years. A year's are listed all, or not at all."""
    if len(periods) <= limit:
        return _labelled(periods, rows), None
    years = periods.astype("datetime64[Y]")
    _, yearly_rows = sum_runs(years, rows)
    _, lengths = sum_runs(years, np.ones(len(years), np.int64))
    # Among equals the latest come first, as in the years that the pages choose to draw.
    busiest = yearly_rows.argsort(kind="stable")[::-1]
    is_chosen = np.zeros(len(lengths), bool)
    is_chosen[busiest[lengths[busiest].cumsum() <= limit]] = True
    is_chosen[[0, -1]] |= with_ends
    kept = is_chosen.repeat(lengths)
    others = Unlisted(int((~kept).sum()), int(rows[~kept].sum()))
    return _labelled(periods[kept], rows[kept]), others if others.entries else None


def _labels(periods: Array) -> list[str]:
    return np.datetime_as_string(periods).tolist()  # type: ignore[no-any-return]


def _labelled(periods: Array, rows: Counts) -> dict[str, int]:
    return dict(zip(_labels(periods), rows.tolist(), strict=True))


def _slots(labels: list[str], positions: Array, rows: Counts) -> dict[str, int]:
    totals = np.zeros(len(labels), np.int64)
    np.add.at(totals, positions % len(labels), rows)
    return dict(zip(labels, totals.tolist(), strict=True))


def _gaps(periods: Array) -> tuple[list[Gap], Unlisted | None]:
    """Returns the gaps between the periods, largest first. Equal gaps are in order of time."""
    numbers = periods.view(np.int64)
    missing = numbers[1:] - numbers[:-1] - 1
    after = missing.nonzero()[0]
    if not len(after):
        return [], None
    after, others = after[(-missing[after]).argsort(kind="stable")], None
    if len(after) > _MAX_GAPS:
        after, rest = after[:_LARGEST_GAPS], after[_LARGEST_GAPS:]
        others = Unlisted(len(rest), int(missing[rest].sum()))
    gaps = map(Gap, _labels(periods[after] + 1), _labels(periods[after + 1] - 1), missing[after].tolist())
    return list(gaps), others
