"""Judges whether the number of rows that a table gained, lost or holds is unusual."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from lakelore.model.checks import Figure, Unusual
from lakelore.model.commits import Commit, RowKind
from lakelore.model.trends import Point
from lakelore.monitoring.lateness import on_wall_clock
from lakelore.monitoring.trending import millis_of
from lakelore.monitoring.usual_range import FEWEST_FIGURES, Tolerance, violated_range

LOAD = Tolerance(least=math.log(1.5), gross=math.log(5), weekend=math.log(10))
WHOLE = Tolerance(least=math.log(1.2), gross=math.log(2), weekend=math.log(10))
_HANDFUL = 5
_MAX_WRITES_JUDGED = 6
_NOTABLE_SHARE = 0.1
_RECENT_MILLIS = 7 * 86_400_000

Series = Sequence[tuple[float, float]]


def unusual_volume(points: Sequence[Point], commits: Sequence[Commit], timezone: str) -> Unusual | None:
    """Judges the last point. The commits, newest first, give each write's size regardless of when the runs were."""
    points = [point for point in points if point.rows is not None]
    if not points:
        return None
    last, before = points[-1], points[-2] if len(points) > 1 else None
    writes = [(millis_of(commit.timestamp), commit) for commit in reversed(commits) if commit.data_change]
    writes = [write for write in writes if write[0] <= (last.written_millis or 0)]
    if before:
        new = sum(millis > (before.written_millis or 0) for millis, _ in writes)
    else:
        new = sum(millis > last.seen_millis - _RECENT_MILLIS for millis, _ in writes[-1:])
    rows, rows_before = last.rows or 0, (before or last).rows or 0
    if 0 < new <= _MAX_WRITES_JUDGED and len(writes) - new >= 2:
        found, judged_all = _by_writes(writes, new, rows, rows_before, timezone)
        has_sizes = any(commit.rows and None not in commit.rows.values() for _, commit in writes[-new:])
        if found or judged_all or (has_sizes and abs(rows - rows_before) < _NOTABLE_SHARE * rows_before):
            return found
    if len(points) > 2 and (found := _by_points(points, _like_writes(writes, new), timezone)):
        return found
    earlier_writes = writes[: len(writes) - new]
    only_grew = len(earlier_writes) >= FEWEST_FIGURES and all(only_adds(commit) for _, commit in earlier_writes)
    least = rows_before * (1 - _NOTABLE_SHARE if only_grew else 0.5)
    if (only_grew or len(points) <= 2) and rows < least and rows_before - rows >= _HANDFUL:
        return Unusual("rows", rows, least, None)
    return None


def _kind_of(commit: Commit) -> tuple[str | None, str]:
    return commit.operation, str(commit.parameters.get("mode") or commit.parameters.get("outputMode")).lower()


def only_adds(commit: Commit) -> bool:
    replaces = "overwrite" in _kind_of(commit)[1] or "REPLACE" in (commit.operation or "")
    return list(commit.rows or ()) == ["inserted"] and not replaces


def _adds_rows(commit: Commit) -> bool:
    return not commit.rows or only_adds(commit) or commit.rows.get("inserted", 0) != 0


def _like_writes(writes: Sequence[tuple[int, Commit]], new: int) -> float | None:
    """Returns how many writes usually bring as many loads as the new ones did. A stray delete brings none."""
    adds = [_adds_rows(commit) for _, commit in writes]
    earlier, latest = adds[: len(adds) - new], adds[len(adds) - new :]
    return max(sum(latest), 1) * len(earlier) / sum(earlier) if any(earlier) else None


def _by_writes(
    writes: Sequence[tuple[int, Commit]], new: int, rows: int, rows_before: int, timezone: str
) -> tuple[Unusual | None, bool]:
    """Compares each new write with earlier ones of its kind. Also returns whether each had enough to compare with."""
    series: dict[object, list[tuple[float, float]]] = defaultdict(list)
    judged_all = True
    for at, (millis, commit) in enumerate(writes):
        is_new, is_judged = at >= len(writes) - new, False
        kinds: tuple[RowKind, ...] = ("inserted", "deleted")
        for kind in kinds:
            if (size := (commit.rows or {}).get(kind)) is None:
                continue
            alike = series[_kind_of(commit), kind]
            alike.append((on_wall_clock(millis / 1000, timezone), size))
            if not is_new or len(alike) <= 2:
                continue
            is_judged = True
            if kind == "inserted":
                is_whole = "overwrite" in _kind_of(commit)[1] and size == rows
                found = if_unusual("rows", alike, WHOLE) if is_whole else if_unusual("inserted", alike, LOAD)
            else:
                is_notable = min(size, rows_before - rows) >= _NOTABLE_SHARE * rows_before
                found = if_unusual("deleted", alike, LOAD) if is_notable else None
            if found:
                return found, True
        if is_new and not is_judged:
            judged_all = False
    return None, judged_all


def _by_points(points: Sequence[Point], like_writes: float | None, timezone: str) -> Unusual | None:
    levels = [(on_wall_clock(point.changed_millis / 1000, timezone), point.rows or 0) for point in points]
    steps = [
        (time, rows - rows_before, point.writes, max(time - time_before, 1))
        for ((time_before, rows_before), (time, rows)), point in zip(pairwise(levels), points[1:], strict=True)
        if point.writes != 0 or rows != rows_before
    ]
    if not steps or steps[-1][0] != levels[-1][0]:
        return None
    gains = [gain for _, gain, _, _ in steps[:-1]]
    grows = sum(gain < 0 for gain in gains) <= len(gains) // 10 and sum(gain > 0 for gain in gains) > len(gains) / 2
    if not grows:
        return if_unusual("rows", levels, WHOLE)
    _, gain, writes, seconds = steps[-1]
    if len(gains) < FEWEST_FIGURES and gain <= max(gains):
        # With so few points, the rises may be chance.
        return if_unusual("rows", levels, WHOLE) if gain < 0 else None
    if writes and all(step[2] for step in steps[-FEWEST_FIGURES - 1 :]):
        expected = [(time, rows / n * (like_writes or writes)) for time, rows, n, _ in steps[:-1] if n]
        return if_unusual("gained", [*expected, steps[-1][:2]], LOAD)
    # The number of loads between two runs is not known, so the gain must be unusual both per run and per second.
    by_time = if_unusual("gained", [(time, rows / taken * seconds) for time, rows, _, taken in steps], LOAD)
    if not by_time:
        return None
    by_run = if_unusual("gained", [step[:2] for step in steps], LOAD)
    return by_run if by_run and (gain < by_run.low) == (gain < by_time.low) else None


def if_unusual(figure: Figure, series: Series, tolerance: Tolerance) -> Unusual | None:
    # `asinh` compares large counts by ratio, as a logarithm does, but keeps a difference of a few rows small.
    scaled = [math.asinh(rows / _HANDFUL) for _, rows in series]
    if not (broken := violated_range([time for time, _ in series], scaled, tolerance)):
        return None
    low, high = (math.sinh(min(bound, 50)) * _HANDFUL for bound in broken)
    return Unusual(figure, round(series[-1][1]), max(low, min(0, *(rows for _, rows in series[:-1]))), high)
