"""The rule on rare text: a value that few rows hold may point to one of them."""

from lakelore.model.statistics import TOP_VALUES, ColumnProfile
from lakelore.stats.integers import ceil_div

_MIN_ROWS = 5
_MIN_PERCENT = 1

NOTICE = f"Values that fewer than {_MIN_ROWS} rows or {_MIN_PERCENT}% of the rows hold are not shown."


def least_count(values: int) -> int:
    """Returns how many of so many non-null rows must hold a text for it to be common."""
    return max(_MIN_ROWS, ceil_div(values * _MIN_PERCENT, 100))


def has_left_out_values(profile: ColumnProfile) -> bool:
    return len(profile.top_values or ()) < min(TOP_VALUES, profile.distinct_count or 0)
