"""Computes the time after which a table is late, from the rhythm of its own writes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

from lakelore.model.documents import TableDoc
from lakelore.model.record import EPOCH, iso_time
from lakelore.model.trends import Deadline, TableTrend
from lakelore.stats.freshness import BURST_GAP_SECONDS, MIN_INTERVAL_GAPS, RECENT_GAPS

_HOUR = 3600
_DAY = 24 * _HOUR
_MAX_WRITES = 1000
_MAX_LOADS = 200
_LONGEST_LOAD = _HOUR / 2
_SHORTEST_HISTORY = 2 * _HOUR
_LONGEST_WAIT = 3650 * _DAY
_SATURDAY, _SUNDAY = 5, 6


def deadline_of(doc: TableDoc, trend: TableTrend | None = None) -> Deadline:
    """Returns the table's deadline, which does not depend on the current time.

    The trend supplies the nights and weekends that a short commit history lacks.
    """
    writes = [datetime.fromisoformat(commit.timestamp).timestamp() for commit in doc.commits if commit.data_change]
    if trend and not doc.commits:
        # Without a history, a write is dated by the run that found it.
        writes = [point.changed_millis / 1000 for point in trend.points[1:]]
    if not writes:
        return Deadline(None, "no write of data is on record")
    return deadline_after(writes, doc.scan.options.timezone, trend.hours_written() if trend else ())


def deadline_after(writes: Sequence[float], timezone: str = "UTC", earlier: Sequence[float] = ()) -> Deadline:
    """Times are seconds since 1970. The `earlier` writes are used only to learn the usual hours and days."""
    writes = sorted(writes)[-_MAX_WRITES:]
    loads = _loads(writes)
    if len(loads) <= MIN_INTERVAL_GAPS or writes[-1] - writes[0] < _SHORTEST_HISTORY:
        if len(writes) <= RECENT_GAPS:
            return Deadline(None, "too few writes show its rhythm")
        loads = writes
    loads = loads[-_MAX_LOADS:]
    typical = _gaps(loads)[(len(loads) - 1) // 2]
    local = [on_wall_clock(moment, timezone) for moment in loads]
    last = on_wall_clock(writes[-1], timezone)
    calendar = _calendar([*local, last], [on_wall_clock(at, timezone) for at in earlier if at < loads[0]], typical)
    wait = min(_longest_wait(_gaps([calendar.working_time(moment) for moment in local])), _LONGEST_WAIT)

    def due(moment: float) -> float:
        return calendar.moment_at(calendar.working_time(moment) + wait) + max(_HOUR, typical / 2)

    try:
        late_after = iso_time((EPOCH + timedelta(seconds=round(due(last)))).replace(tzinfo=ZoneInfo(timezone)))
    except OverflowError:
        return Deadline(None, "its last write is dated beyond the calendar")
    # A weekend that the history has not reached yet extends the deadline, but is not reported as days off.
    days = range(calendar.day_of(min(local[0], *earlier[:1], last)), calendar.day_of(last) + 1)
    seen = {day % 7 for day in days[:7]}
    days_off = tuple(day for day in calendar.days_off if day in seen)
    ends_of_days = {calendar.day_of(moment): moment for moment in (*local, last) if last - moment <= 7 * _DAY}
    longest = max(due(moment) - moment for moment in ends_of_days.values())
    return Deadline(late_after, None, typical, longest, days_off, calendar.length < _DAY)


def on_wall_clock(moment: float, timezone: str) -> float:
    """Converts to seconds since 1970 in local time. Schedules follow local time across daylight saving changes."""
    if timezone == "UTC":
        return moment
    return datetime.fromtimestamp(moment, ZoneInfo(timezone)).replace(tzinfo=UTC).timestamp()


def _gaps(moments: Sequence[float]) -> list[float]:
    return sorted(later - earlier for earlier, later in pairwise(moments))


def _loads(writes: Sequence[float]) -> list[float]:
    """Returns when each load began. Commits that are close together, relative to the long pauses, are one load."""
    gaps = _gaps(writes)
    reach = min(max(gaps[-3] / 48 if len(gaps) > 2 else 0, BURST_GAP_SECONDS), _LONGEST_LOAD)
    loads = [writes[0]]
    for moment in writes:
        if moment - loads[-1] >= reach:
            loads.append(moment)
    return loads


def _longest_wait(gaps: Sequence[float]) -> float:
    """Returns a wait that exceeds the long gaps by about the factor by which they exceed the typical gap.

    One or two outages do not count as long gaps.
    """
    count = len(gaps)
    typical, long = max(gaps[(count - 1) // 2], 1), max(gaps[-1 - count // 10], 1)
    wait: float = min(long * (long / typical) ** (1 + 12 / count), (3 + 12 / count) * gaps[-1])
    return max(wait, gaps[-3])


@dataclass(frozen=True)
class _WorkingCalendar:
    """A clock that stops while the table is idle. Its days begin `start` seconds after midnight."""

    start: float = 0
    length: float = _DAY
    days_off: tuple[int, ...] = ()

    def day_of(self, moment: float) -> int:
        """Returns the day's number, counted from a Monday."""
        return int((moment - self.start) // _DAY) + 3

    def working_time(self, moment: float) -> float:
        weeks, weekday = divmod(self.day_of(moment), 7)
        days = weeks * (7 - len(self.days_off)) + weekday - sum(off < weekday for off in self.days_off)
        today = 0 if weekday in self.days_off else min((moment - self.start) % _DAY, self.length)
        return days * self.length + today

    def moment_at(self, working_time: float) -> float:
        days, today = divmod(working_time, self.length)
        working = [weekday for weekday in range(7) if weekday not in self.days_off]
        weeks, index = divmod(int(days), len(working))
        return (weeks * 7 + working[index] - 3) * _DAY + self.start + today


def _calendar(moments: Sequence[float], earlier: Sequence[float], typical: float) -> _WorkingCalendar:
    if typical > 1.5 * _DAY:
        return _WorkingCalendar()
    # The earlier writes are known only to the hour, and would blur the edges of the night.
    hours = {moment % _DAY // _HOUR for moment in moments}
    times = sorted(at % _DAY for at in (*moments, *(at for at in earlier if at % _DAY // _HOUR not in hours)))
    moments = [*earlier, *moments]
    night, start = max((after - before, after % _DAY) for before, after in pairwise([*times, times[0] + _DAY]))
    # This many writes at random hours would hardly leave such a long night by chance.
    has_night = night > 3 * _HOUR and len(times) * (1 - night / _DAY) ** (len(times) - 1) < 0.01
    if sum(time < start for time in times) > len(times) / 2:
        start -= _DAY  # A day is named for the side of midnight on which most of its writes lie.
    calendar = _WorkingCalendar(start - 1, min(_DAY - night + typical + 1, _DAY))
    # In a history of less than a day, any hour may be missing. The gap counts as a night only if the writes span office
    # hours.
    is_office_day = 6 * _HOUR <= times[0] < 11 * _HOUR and 16 * _HOUR <= times[-1] < 21 * _HOUR
    if not (is_office_day if calendar.day_of(moments[0]) == calendar.day_of(moments[-1]) else has_night):
        calendar = _WorkingCalendar()
    return _WorkingCalendar(calendar.start, calendar.length, _days_off({calendar.day_of(moment) for moment in moments}))


def _days_off(written: set[int]) -> tuple[int, ...]:
    """A weekend counts as off until a write is seen on it. Another weekday must have been seen idle twice."""
    days = range(max(min(written), max(written) - 69), max(written) + 1)
    seen, busy = Counter(day % 7 for day in days), Counter(day % 7 for day in days if day in written)
    busiest = max(busy[weekday] / seen[weekday] for weekday in seen)
    off = {day for day, times in seen.items() if times >= 2 and busy[day] / times <= busiest / 3}
    off |= {day for day in (_SATURDAY, _SUNDAY) if not busy[day] and (seen[day] or not busy[_SATURDAY])}
    return tuple(sorted(off))
