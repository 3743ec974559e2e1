"""The series of counts that charts are drawn from."""

from collections.abc import Mapping
from decimal import Decimal

from lakelore.model.statistics import ColumnProfile, Distribution, Value

_MAX_BARS = 120


def shape_of(profile: ColumnProfile) -> list[int]:
    """Returns the bar heights of a column's small chart."""
    if profile.histogram:
        return profile.histogram.frequencies
    if calendar := profile.distribution:
        if not (calendar := calendar.without_far_dates()).year:
            return []
        return _by_day(calendar) or list(over_time(calendar)[1].values())
    return [item.count for item in profile.top_values or ()]


def outlier_bins(profile: ColumnProfile) -> tuple[int, ...]:
    """Returns the positions of the end bins that hold outliers. Those are many times as wide as the others."""
    if not profile.histogram or profile.coarsened or len(edges := profile.histogram.boundaries) < 4:
        return ()
    limit = 3 * distance(edges[1], edges[2])
    return tuple([at for at in (0, len(edges) - 2) if distance(edges[at], edges[at + 1]) > limit])


def distance(low: Value, high: Value) -> float:
    """Subtracts before it rounds, since two large numbers may be the same as floats."""
    return float(high - low if type(low) is type(high) else Decimal(high) - Decimal(low))


def _by_day(calendar: Distribution) -> list[int]:
    """Returns the rows of each day from the first to the last, or an empty list if there are too many days."""
    span = len(calendar.day) + (calendar.missing_days or 0)
    if calendar.grain in ("yearly", "monthly") or span > _MAX_BARS:
        return []
    gaps = iter(sorted(calendar.gaps, key=lambda gap: gap.start))
    counts, gap = [], next(gaps, None)
    for day, rows in calendar.day.items():
        if gap and gap.start < day:
            counts += [0] * gap.count
            gap = next(gaps, None)
        counts.append(rows)
    return counts


def over_time(calendar: Distribution) -> tuple[str, Mapping[str, int]]:
    """Returns the unit, and the rows of each month, year or run of years. Empty ones are kept, for a true scale."""
    if calendar.month and "month" not in calendar.unlisted:
        first, last = (int(month[:-3]) * 12 + int(month[-2:]) - 1 for month in ends(calendar.month))
        if last - first < _MAX_BARS:
            months = (f"{index // 12:04}-{index % 12 + 1:02}" for index in range(first, last + 1))
            return "month", {month: calendar.month.get(month, 0) for month in months}
    first, last = map(int, ends(calendar.year))
    step = 1
    while last // step - first // step >= _MAX_BARS:
        step *= 10
    rows = dict.fromkeys(range(first // step * step, last + 1, step), 0)
    for year, held in calendar.year.items():
        rows[int(year) // step * step] += held
    if step == 1:
        return "year", {f"{year:04}": held for year, held in rows.items()}
    return f"{step:,} years", {f"{year:04} to {year + step - 1:04}": held for year, held in rows.items()}


def ends(periods: Mapping[str, int]) -> tuple[str, str]:
    keys = list(periods)
    return keys[0], keys[-1]
