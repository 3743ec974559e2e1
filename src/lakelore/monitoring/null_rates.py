"""Whether a column's share of nulls is as usual."""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from lakelore.model.checks import Figure, Unusual
from lakelore.model.commits import Commit
from lakelore.model.trends import Point
from lakelore.monitoring.lateness import on_wall_clock
from lakelore.monitoring.usual_range import FEWEST_FIGURES, Leeway, broken_range
from lakelore.monitoring.volume import only_adds

# On the scale of `_angle`: from none to 1%, or from 10% to 17%; and from none to 9%, or from 10% to 34%.
_LEAST = 0.1
_GROSS = 0.3
# A table has many columns, and each is a chance of a false alarm.
_CAUTION = 1.4
_DEVIATIONS = 4.5


def unusual_nulls(counts: Sequence[tuple[Point, int]], commits: Sequence[Commit], timezone: str) -> Unusual | None:
    """Of the last count. Where rows are only added, of the new rows: the old ones would drown a bad load."""
    if len(counts) < 2 or not any(nulls for _, nulls in counts):
        return None
    whole = [(point, nulls, point.rows or 0) for point, nulls in counts]
    added = [(new[0], new[1] - old[1], new[2] - old[2]) for old, new in pairwise(whole)]
    if added[-1][1:] == (0, 0):
        return None
    added = [step for step in added if step[1:] != (0, 0)]
    appends = [step for step in added if 0 <= step[1] <= step[2]]
    # One correction or rewrite in the past leaves it a table that is added to.
    if len(added) - len(appends) <= len(added) // 10 and appends[-1] is added[-1]:
        writes = [commit for commit in commits if commit.data_change][: len(counts) - 1]
        if len(appends) >= FEWEST_FIGURES or (writes and all(map(only_adds, writes))):
            return _outside("new_nulls", [whole[0], *appends], timezone)
    return _outside("nulls", whole, timezone)


def _angle(share: float) -> float:
    """On this scale chance moves every share of n rows alike, by 1 / (2 sqrt n)."""
    return math.asin(math.sqrt(share))


def _outside(figure: Figure, series: Sequence[tuple[Point, int, int]], timezone: str) -> Unusual | None:
    _, nulls, rows = series[-1]
    angles = [_angle(part / whole) for _, part, whole in series]
    known = sum(whole for _, _, whole in series[:-1])
    chance = _DEVIATIONS / 2 * math.sqrt(1 / rows + 1 / known)
    # A count of none lies further from a small share than this scale allows for.
    if not nulls and rows * math.sin(median(angles[:-1])) ** 2 < 12:
        return None
    times = [on_wall_clock(point.changed_millis / 1000, timezone) for point, _, _ in series]
    gross = max(_GROSS, chance)
    if not (broken := broken_range(times, angles, Leeway(max(_LEAST, chance), gross, gross, _CAUTION))):
        return None
    low, high = (math.sin(min(max(bound, 0), math.pi / 2)) ** 2 for bound in broken)
    return Unusual(figure, nulls / rows, low, high)
