"""Judges whether a column's share of nulls is unusual."""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from lakelore.model.checks import Figure, Unusual
from lakelore.model.commits import Commit
from lakelore.model.trends import Point
from lakelore.monitoring.lateness import on_wall_clock
from lakelore.monitoring.usual_range import FEWEST_FIGURES, Tolerance, violated_range
from lakelore.monitoring.volume import only_adds

# On the scale of `_arcsine`, 0.1 is a move from 0% to 1% or from 10% to 17%, and 0.3 is one from 0% to 9% or from 10%
# to 34%.
_LEAST = 0.1
_GROSS = 0.3
# A table has many columns, and each one can raise a false alarm.
_CAUTION = 1.4
_DEVIATIONS = 4.5


def unusual_nulls(counts: Sequence[tuple[Point, int]], commits: Sequence[Commit], timezone: str) -> Unusual | None:
    """Judges the last count. In an append-only table it judges the new rows, as the old ones would hide a bad load."""
    if len(counts) < 2 or not any(nulls for _, nulls in counts):
        return None
    whole = [(point, nulls, point.rows or 0) for point, nulls in counts]
    added = [(new[0], new[1] - old[1], new[2] - old[2]) for old, new in pairwise(whole)]
    if added[-1][1:] == (0, 0):
        return None
    added = [step for step in added if step[1:] != (0, 0)]
    appends = [step for step in added if 0 <= step[1] <= step[2]]
    # A table with an occasional past correction or rewrite still counts as append-only.
    if len(added) - len(appends) <= len(added) // 10 and appends[-1] is added[-1]:
        writes = [commit for commit in commits if commit.data_change][: len(counts) - 1]
        if len(appends) >= FEWEST_FIGURES or (writes and all(map(only_adds, writes))):
            return _if_unusual("new_nulls", [whole[0], *appends], timezone)
    return _if_unusual("nulls", whole, timezone)


def _arcsine(share: float) -> float:
    """Transforms a share so that its sampling error over n rows is 1 / (2 sqrt n), whatever the share."""
    return math.asin(math.sqrt(share))


def _if_unusual(figure: Figure, series: Sequence[tuple[Point, int, int]], timezone: str) -> Unusual | None:
    _, nulls, rows = series[-1]
    angles = [_arcsine(part / whole) for _, part, whole in series]
    known = sum(whole for _, _, whole in series[:-1])
    chance = _DEVIATIONS / 2 * math.sqrt(1 / rows + 1 / known)
    # The transform overstates the distance from a small share to zero, so zero counts only if many nulls were expected.
    if not nulls and rows * math.sin(median(angles[:-1])) ** 2 < 12:
        return None
    times = [on_wall_clock(point.changed_millis / 1000, timezone) for point, _, _ in series]
    gross = max(_GROSS, chance)
    if not (broken := violated_range(times, angles, Tolerance(max(_LEAST, chance), gross, gross, _CAUTION))):
        return None
    low, high = (math.sin(min(max(bound, 0), math.pi / 2)) ** 2 for bound in broken)
    return Unusual(figure, nulls / rows, low, high)
