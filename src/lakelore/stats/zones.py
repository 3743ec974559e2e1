"""Counts timestamps by the hour of local time in a time zone."""

from bisect import bisect_left
from datetime import timedelta, tzinfo
from itertools import pairwise

import numpy as np

from lakelore.model.record import EPOCH
from lakelore.stats.number_counts import Array, Counts, NumberCounts, sum_runs
from lakelore.stats.split_numbers import Numbers
from lakelore.stats.values import SECONDS_PER_DAY

# `datetime` ends at the years 1 and 9999. Beyond them a zone's offset stays as it was.
_EARLIEST, _LATEST = -719_160 * SECONDS_PER_DAY, 2_932_894 * SECONDS_PER_DAY
_HOUR = 3600


def hour_counts(times: Numbers, ticks: int, zone: tzinfo) -> NumberCounts:
    """Returns the local hours since 1970 that have rows, with their row counts."""

    def of_part(part: NumberCounts) -> list[NumberCounts]:
        return [NumberCounts(*_periods(each, ticks, _HOUR, offset)) for each, offset in _stretches(part, ticks, zone)]

    if (key := (ticks, str(zone))) not in times.totals:
        times.totals[key] = NumberCounts.merge([hours for part in times.each(of_part) for hours in part])
    return times.totals[key]  # type: ignore[no-any-return]


def are_midnights(times: Numbers, ticks: int, zone: tzinfo, first_day: int, last_day: int) -> bool:
    """Returns whether every value on these local days, and between them, is a midnight."""

    def of_part(part: NumberCounts) -> bool:
        for stretch, offset in _stretches(part, ticks, zone):
            seconds, rest = np.divmod(stretch.values.astype(np.int64, copy=False), ticks)
            days, clock = np.divmod(seconds + offset, SECONDS_PER_DAY)
            if (clock | rest)[(first_day <= days) & (days <= last_day)].any():
                return False
        return True

    return all(times.each(of_part))


def _periods(times: NumberCounts, ticks: int, seconds: int, offset: int) -> tuple[Array, Counts]:
    """Returns the periods of `seconds` that have rows, and their row counts, at `offset` seconds ahead of UTC."""
    first, last = ((int(end) // ticks + offset) // seconds for end in (times.lowest, times.highest))
    if (last - first) * 16 > len(times.values):
        return sum_runs((times.values.astype(np.int64, copy=False) // ticks + offset) // seconds, times.counts)
    periods = np.arange(first, last + 1)
    below = np.concatenate(([0], times.rows_below((periods[1:] * seconds - offset) * ticks), [times.total]))
    rows = below[1:] - below[:-1]
    return periods[rows > 0], rows[rows > 0]


def _stretches(times: NumberCounts, ticks: int, zone: tzinfo) -> list[tuple[NumberCounts, int]]:
    """Cuts the values wherever the zone's UTC offset changes, and returns each part with its offset in seconds."""
    if (fixed := zone.utcoffset(None)) is not None:
        return [(times, int(fixed.total_seconds()))]

    def offset_at(second: int) -> int:
        moment = (EPOCH + timedelta(seconds=min(max(second, _EARLIEST), _LATEST))).astimezone(zone)
        return int((moment.utcoffset() or timedelta()).total_seconds())

    def first_change(midnight: int, old: int) -> int:
        return midnight + bisect_left(range(SECONDS_PER_DAY), True, key=lambda at: offset_at(midnight + at) != old)

    days, _ = _periods(times, ticks, SECONDS_PER_DAY, 0)
    probes = [(second, offset_at(second)) for second in (np.union1d(days, days + 1) * SECONDS_PER_DAY).tolist()]
    starts, offsets = [0], [probes[0][1]]
    for (before, old), (after, new) in pairwise(probes):
        if new != old:
            # Probes more than a day apart have no value between them, so any moment there will do.
            change = first_change(before, old) if after - before == SECONDS_PER_DAY else after
            starts.append(bisect_left(range(len(times.values)), change * ticks, key=times.value))
            offsets.append(new)
    bounds = pairwise([*starts, len(times.values)])
    return [(times.between(*part), offset) for part, offset in zip(bounds, offsets, strict=True) if part[0] < part[1]]


def wall_clock_offsets(seconds: Array, zone: tzinfo) -> Array:
    """Returns the zone's UTC offset in seconds at each of these local times. At a change, the earlier offset holds."""

    def offset_at(second: int) -> int:
        moment = (EPOCH + timedelta(seconds=min(max(second, _EARLIEST), _LATEST))).replace(tzinfo=zone)
        return int((moment.utcoffset() or timedelta()).total_seconds())

    days, day_indices = np.unique(seconds // SECONDS_PER_DAY, return_inverse=True)
    ends = [(offset_at(start), offset_at(start + SECONDS_PER_DAY - 1)) for start in (days * SECONDS_PER_DAY).tolist()]
    morning, evening = np.array(ends, np.int64).reshape(-1, 2)[day_indices].T
    changing = (morning != evening).nonzero()[0]
    morning[changing] = [offset_at(second) for second in seconds[changing].tolist()]
    return np.asarray(morning)
