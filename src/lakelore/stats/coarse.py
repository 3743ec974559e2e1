"""Round figures that describe a column without giving away the value of any one row."""

import math
import sys
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise

import pyarrow as pa
from msgspec.structs import replace

from lakelore.model.statistics import ColumnProfile, Distribution, Histogram, Value
from lakelore.stats.split_numbers import Numbers
from lakelore.stats.value_counts import ValueCounts

_BINS = 10
# A step is no finer than this part of the values themselves, or ids that begin alike would show their first digits.
_FINEST = Fraction(1, 50)
_LARGEST = Fraction(sys.float_info.max)


def coarsened(profile: ColumnProfile, counts: ValueCounts, least_rows: int) -> ColumnProfile | None:
    """Returns None for a column that has no coarse form, or too few values to hide any of them among."""
    if not isinstance(counts.values, Numbers) or counts.values.total < least_rows:
        return None
    if profile.distribution:
        return _coarse_times(profile, profile.distribution)
    return _coarse_numbers(profile, counts.values, counts.type, least_rows) if profile.histogram else None


def _coarse_times(profile: ColumnProfile, calendar: Distribution) -> ColumnProfile:
    """Widens the bounds to whole years, and keeps only the rows of each year."""
    first, *_ = calendar.year
    *_, last = calendar.year
    real_years = calendar.without_far_dates().year
    years = Distribution(
        grain="yearly",
        bucketing=calendar.bucketing,
        partial_day=None,
        partial_month=None,
        days_with_data=None,
        missing_days=None,
        largest_gap=None,
        gaps=[],
        year=calendar.year,
        unlisted={"year": calendar.unlisted["year"]} if "year" in calendar.unlisted else {},
        month={},
        day={},
        weekday={},
        far_dates={year: rows for year, rows in calendar.year.items() if year not in real_years},
    )
    return replace(profile, min=f"{first}-01-01", max=f"{last}-12-31", distribution=years, coarsened=True)


def _coarse_numbers(profile: ColumnProfile, numbers: Numbers, kind: pa.DataType, least_rows: int) -> ColumnProfile:
    """Rounds the bounds outwards and the other figures to a step. Each bin has at least `least_rows` rows."""
    unit = Fraction(10) ** -kind.scale if pa.types.is_decimal(kind) else Fraction(1)
    lowest, highest = Fraction(numbers.lowest), Fraction(numbers.highest)
    # The step suits the middle of the values, so that one distant value does not blur all the others.
    low, high = map(Fraction, numbers.at_ranks([numbers.total // 20, numbers.total - 1 - numbers.total // 20]))
    if low == high:
        low, high = lowest, highest
    step = _round_step(max((high - low) / _BINS, max(abs(low), abs(high)) * _FINEST, 0 if numbers.is_float else 2))

    def write(value: Fraction) -> Value:
        if pa.types.is_decimal(kind):
            return Decimal(int(value)).scaleb(-kind.scale)
        return float(max(-_LARGEST, min(value, _LARGEST))) if numbers.is_float else int(value)

    def nearest(figure: Value) -> Value:
        return write(round(Fraction(figure) / unit / step) * step)

    inner = (index * step for index in range(math.floor(low / step), math.ceil(high / step) + 1))
    edges = [edge for edge in inner if lowest < edge <= highest]
    cuts, rows = list[Fraction](), [0]
    below = numbers.rows_below([float(edge) if numbers.is_float else int(edge) for edge in edges]).tolist()
    for edge, count in zip(edges, below, strict=True):
        if rows[-1] + least_rows <= count <= numbers.total - least_rows:
            cuts.append(edge)
            rows.append(count)
    bounds = [write(edge) for edge in (-_above(-lowest, step), *cuts, _above(highest, step))]
    return replace(
        profile,
        min=bounds[0],
        max=bounds[-1],
        mean=nearest(profile.mean),
        stddev=profile.stddev and float(f"{profile.stddev:.1g}"),
        first_quartile=nearest(profile.first_quartile),
        median=nearest(profile.median),
        third_quartile=nearest(profile.third_quartile),
        histogram=Histogram(bounds, [after - before for before, after in pairwise([*rows, numbers.total])]),
        coarsened=True,
    )


def _above(bound: Fraction, step: Fraction) -> Fraction:
    """Returns a round number above the bound, even where the bound is round itself. Zero stays zero."""
    if not bound:
        return bound
    step = max(step, _round_step(abs(bound) / _BINS))
    return (math.floor(bound / step) + 1) * step


def _round_step(least: Fraction | int) -> Fraction:
    """Returns the smallest of 1, 2 or 5 times a power of ten that is not below `least`."""
    if not least:
        return Fraction(1)
    power = Fraction(10) ** math.floor(math.log10(least.numerator) - math.log10(least.denominator))
    return next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= least)
