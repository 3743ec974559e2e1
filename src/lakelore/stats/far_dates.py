"""Tells a column's real span of days from the placeholders and lone dates that lie far outside it."""

import numpy as np

from lakelore.stats.number_counts import Array, Counts

# What databases, spreadsheets and people write for "no date" and "no end".
_PLACEHOLDERS = np.array(
    [
        *("0001-01-01", "1000-01-01", "1601-01-01", "1677-09-21", "1753-01-01", "1800-01-01", "1899-12-30"),
        *("1900-01-01", "1904-01-01", "1970-01-01", "2038-01-19", "2079-06-06", "2099-12-31", "2199-12-31"),
        *("2262-04-11", "2999-12-31", "4712-12-31", "9999-01-01", "9999-12-31"),
    ],
    "datetime64[D]",
).astype(np.int64)
# A time zone can move a placeholder by a day.
_NEAR_PLACEHOLDERS = frozenset(day + shift for day in _PLACEHOLDERS.tolist() for shift in (-1, 0, 1))
_YEAR = 366
_LIKELY_DAYS = range(-70 * _YEAR, 130 * _YEAR)
_MAX_AT_EACH_END = 50
_RARE = 0.05
# Fewer days than this do not show what gap is usual.
_FEW_DAYS = 5


def real_span(days: Array, rows: Counts) -> slice:
    """Returns the part of the ascending days that is left without the far ones. It is empty if all are placeholders.

    The span grows from the middle, a day at a time, until the next day on each side is far.
    """
    gaps = days[1:] - days[:-1]
    if not len(gaps) or gaps.max() <= _YEAR:
        return slice(0, len(days))
    if len(days) > 2 * _MAX_AT_EACH_END:
        start, stop = _MAX_AT_EACH_END, len(days) - _MAX_AT_EACH_END
    elif ordinary := [at for at, day in enumerate(days.tolist()) if day not in _NEAR_PLACEHOLDERS]:
        middle = ordinary[(len(ordinary) - 1) // 2 : len(ordinary) // 2 + 1]
        start = max(middle, key=lambda at: (days.item(at) in _LIKELY_DAYS, rows.item(at)))
        stop = start + 1
    else:
        return slice(0, 0)
    rare_rows = _RARE * int(rows.sum())

    def is_far(nearest: int, gap: int, beyond: slice) -> bool:
        if gap <= _YEAR:
            return False
        if days.item(nearest) in _NEAR_PLACEHOLDERS:
            return bool(gap > 2 * gaps[start : stop - 1].max(initial=0))
        outside = zip(days[beyond].tolist(), rows[beyond].tolist(), strict=True)
        *others, busiest = sorted(held for day, held in outside if day not in _NEAR_PLACEHOLDERS)
        if sum(others) > rare_rows or gap <= 2 * (days[stop - 1] - days[start]):
            return False
        return stop - start >= _FEW_DAYS or busiest <= rare_rows or gap > 100 * _YEAR

    while True:
        grows_down = start > 0 and not is_far(start - 1, gaps.item(start - 1), slice(start))
        grows_up = stop < len(days) and not is_far(stop, gaps.item(stop - 1), slice(stop, None))
        if not (grows_down or grows_up):
            return slice(start, stop)
        start, stop = start - grows_down, stop + grows_up
