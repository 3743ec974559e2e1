"""Every statistic of one column, from its value counts."""

from collections.abc import Callable
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any

import pyarrow as pa
from msgspec.structs import replace

from lakelore.model.statistics import ColumnProfile, Histogram, TopValue, Value
from lakelore.stats.calendar import calendar
from lakelore.stats.histogram import histogram
from lakelore.stats.moments import moments
from lakelore.stats.number_counts import TOP_VALUES
from lakelore.stats.patterns import pattern_of
from lakelore.stats.quantiles import quartiles
from lakelore.stats.split_numbers import Numbers
from lakelore.stats.text_counts import TextCounts
from lakelore.stats.value_counts import ValueCounts
from lakelore.stats.values import is_bytes, is_countable, is_numeric, is_text, writer

Figures = dict[str, Any]


def summarize(blank: ColumnProfile, counts: ValueCounts, timezone: str, least_count: int) -> ColumnProfile:
    """Text and bytes that fewer than `least_count` rows hold are not looked up."""
    kind, values = counts.type, counts.values
    figures: Figures = {"values_count": counts.rows - counts.nulls, "null_count": counts.nulls}
    if pa.types.is_nested(kind):
        return replace(blank, **figures)
    if not is_countable(kind) and not pa.types.is_null(kind):
        return replace(blank, **figures, unavailable=f"Values of the type {kind} are not counted.")
    write = writer(kind)
    top: list[tuple[Any, int]] = []
    if isinstance(values, Numbers):
        top = values.top(TOP_VALUES)
        figures |= _of_numbers(values, kind, write, timezone)
    elif isinstance(values, TextCounts):
        top = values.top(TOP_VALUES, least_count)
        figures |= _of_text(values, kind)
    distinct = values.distinct if values else 0
    figures |= {"distinct_count": distinct, "top_values": [TopValue(write(value), rows) for value, rows in top]}
    if pa.types.is_floating(kind):
        figures |= {"nan_count": counts.nans, "infinite_count": counts.infinities}
    elif pa.types.is_boolean(kind):
        figures["unique_count"] = distinct + (counts.nulls > 0)
        figures |= {"top": str(write(top[0][0])).lower(), "freq": top[0][1]} if top else {}
    elif is_text(kind) or is_bytes(kind):
        figures.setdefault("empty_count", 0)
        figures |= {"unique_count": distinct + (counts.nulls > 0), "top": write(top[0][0]) if top else None}
    return replace(blank, **figures)


def _of_text(text: TextCounts, kind: pa.DataType) -> Figures:
    return {
        "freq": text.highest_count,
        "empty_count": text.lengths.empty,
        "min_length": text.lengths.shortest,
        "max_length": text.lengths.longest,
        "pattern": pattern_of(text) if is_text(kind) else None,
    }


def _of_numbers(numbers: Numbers, kind: pa.DataType, write: Callable[[Value], Value], timezone: str) -> Figures:
    if pa.types.is_boolean(kind):
        return {}
    figures: Figures = {"min": write(numbers.lowest), "max": write(numbers.highest)}
    if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        figures["distribution"] = calendar(numbers, kind, timezone)
    elif is_numeric(kind):
        unit = Fraction(10) ** -kind.scale if pa.types.is_decimal(kind) else 1

        def real(value: Fraction) -> float | Decimal:
            """A float, unless that would put the figure outside the column's own bounds."""
            scaled = value * unit if unit != 1 else value
            if numbers.is_float or abs(value) < 2**50:
                return float(scaled)
            return Context(prec=max(20, len(str(abs(int(value)))) + 2)).divide(scaled.numerator, scaled.denominator)

        mean, deviation = moments(numbers)
        first, median, third = quartiles(numbers.at_ranks, numbers.total)
        boundaries, frequencies = histogram(numbers, first, third)
        figures |= {
            "mean": real(mean),
            "stddev": deviation and deviation * float(unit),
            "first_quartile": real(first),
            "median": real(median),
            "third_quartile": real(third),
            "histogram": Histogram([write(boundary) for boundary in boundaries], frequencies),
        }
    return figures
