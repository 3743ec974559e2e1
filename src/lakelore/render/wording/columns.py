"""The wording of a column's statistics, which all outputs share."""

from collections.abc import Callable, Container

from lakelore.model.statistics import ColumnProfile, PathProfile, Value
from lakelore.render.series import outlier_bins
from lakelore.render.wording.figures import count, counted, rounded, share
from lakelore.render.wording.values import ValueFormat

_MEMBERS = {"[]": "list member", "{key}": "map key", "{value}": "map value"}


def unit_of(profile: ColumnProfile, is_sample: bool = False) -> str:
    """Returns what a column's figures count, such as "row", "sampled row" or "list member"."""
    unit = "row"
    if isinstance(profile, PathProfile):
        innermost = next((_MEMBERS[part] for part in reversed(profile.path) if part in _MEMBERS), "value")
        # A key in JSON is counted only where it is present.
        unit = "value" if profile.types and profile.path[-1] != "[]" else innermost
    return f"sampled {unit}" if is_sample else unit


def null_share(profile: ColumnProfile) -> str | None:
    if profile.null_count is None or (profile.null_count and profile.values_count is None):
        return None
    return share(profile.null_count, profile.null_count + (profile.values_count or 0))


def figures(
    profile: ColumnProfile, values: ValueFormat, only: Container[str] | None = None, unit: str = "row"
) -> list[tuple[str, str]]:
    """Returns the label and text of each statistic that the column has."""

    def nulls(rows: int) -> str:
        part = rows and null_share(profile)
        return f"{rows:,} ({part} of {unit}s)" if part else f"{rows:,}"

    lengths = (profile.min_length, profile.max_length)
    listed: tuple[tuple[str, Value, Callable[[Value], str]], ...] = (
        ("Values", profile.values_count, count),
        ("Nulls", profile.null_count, nulls),
        ("Distinct", profile.distinct_count, count),
        ("NaN", profile.nan_count or None, count),
        ("Infinite", profile.infinite_count or None, count),
        ("Empty", profile.empty_count or None, count),
        ("Length", None if None in lengths else " to ".join(map(count, dict.fromkeys(lengths))), str),
        ("Pattern", profile.pattern, str),
        ("Min", profile.min, lambda low: values.bound(low, "≥")),
        ("First quartile", profile.first_quartile, values.figure),
        ("Median", profile.median, values.figure),
        ("Third quartile", profile.third_quartile, values.figure),
        ("Max", profile.max, lambda high: values.bound(high, "≤")),
        ("Mean", profile.mean, values.figure),
        ("Standard deviation", profile.stddev, values.figure if profile.coarsened else rounded),
    )
    return [
        (label, show(value)) for label, value, show in listed if value is not None and (only is None or label in only)
    ]


def outliers(profile: ColumnProfile, values: ValueFormat) -> list[str]:
    """Describes each outlier bin, such as "3 outliers up to 990,000,000". The bin's inner edge is no value."""
    if not profile.histogram:
        return []
    edges, counts = profile.histogram.boundaries, profile.histogram.frequencies

    def described(at: int) -> str:
        end = edges[-1 if at else 0]
        are_equal = counts[at] == 1 or (end, counts[at]) in ((top.value, top.count) for top in profile.top_values or ())
        where = "at" if are_equal else "up to" if at else "down to"
        return f"{counted(counts[at], 'outlier')} {where} {values.brief(end)}"

    return list(map(described, outlier_bins(profile)))
