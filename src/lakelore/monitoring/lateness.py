"""Computes the time after which a table is late, from the rhythm of its own writes."""

from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo

from lakelore.model.commits import Commit
from lakelore.model.documents import TableDoc
from lakelore.model.record import EPOCH, iso_time
from lakelore.model.trends import Deadline, TableTrend
from lakelore.monitoring.days import month_edge
from lakelore.monitoring.month_days import monthly_schedule
from lakelore.monitoring.working_calendar import DAY, HOUR, calendar_of
from lakelore.stats.freshness import BURST_GAP_SECONDS, MIN_INTERVAL_GAPS, RECENT_GAPS

_MAX_WRITES = 1000
_MAX_LOADS = 200
_LONGEST_LOAD = HOUR / 2
_SHORTEST_HISTORY = 2 * HOUR
_LONGEST_WAIT = 3650 * DAY
# A table is punctual once so many loads have come with pauses that differ by no more than this factor.
_PUNCTUAL_LOADS, _PUNCTUAL = 8, 1.125
# The same for a table with a schedule, in which a single load can be missed.
_SCHEDULED_LOADS, _SCHEDULED = 6, 1.5
_MAX_GAPS_JUDGED = 20


class SkippedLoad(NamedTuple):
    before: Commit
    after: Commit
    deadline: Deadline
    """As it was when the pause began."""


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


def skipped_loads(doc: TableDoc, trend: TableTrend, deadline: Deadline, since: float) -> Iterator[SkippedLoad]:
    """Yields the pauses that ended after `since` and passed over a whole load.

    Without a history, a pause in the writes cannot be told from one in the runs that look at them.
    """
    if deadline.typical_seconds is None:
        return
    commits = [commit for commit in reversed(doc.commits) if commit.data_change]
    writes = [datetime.fromisoformat(commit.timestamp).timestamp() for commit in commits]
    least = max(HOUR, min(1.5 * deadline.typical_seconds, DAY))
    ends = [at for at in range(1, len(writes)) if writes[at] > since and writes[at] - writes[at - 1] > least]
    for at in ends[-_MAX_GAPS_JUDGED:]:
        then = deadline_after(writes[:at], doc.scan.options.timezone, trend.hours_written())
        if then.skipped_after and writes[at] > datetime.fromisoformat(then.skipped_after).timestamp():
            yield SkippedLoad(commits[at - 1], commits[at], then)


def deadline_after(writes: Sequence[float], timezone: str = "UTC", earlier: Sequence[float] = ()) -> Deadline:
    """Times are seconds since 1970. The `earlier` writes are used only to learn the usual hours and days."""
    writes = sorted(writes)[-_MAX_WRITES:]
    loads = _loads(writes)
    if len(loads) <= MIN_INTERVAL_GAPS or writes[-1] - writes[0] < _SHORTEST_HISTORY:
        if len(writes) <= RECENT_GAPS:
            return Deadline(None, "too few writes to know its rhythm")
        loads = writes
    loads = loads[-_MAX_LOADS:]
    typical = _gaps(loads)[(len(loads) - 1) // 2]
    local = [on_wall_clock(moment, timezone) for moment in loads]
    last = on_wall_clock(writes[-1], timezone)
    try:
        before = [on_wall_clock(at, timezone) for at in earlier if at < loads[0]]
        return _monthly(local, last, typical, timezone) or _by_pauses(local, last, before, typical, timezone)
    except (OverflowError, ValueError):
        return Deadline(None, "its last write is dated beyond the calendar")


def _monthly(local: Sequence[float], last: float, typical: float, timezone: str) -> Deadline | None:
    if local[-1] - local[0] < 58 * DAY or not (schedule := monthly_schedule({_date_of(at) for at in local})):
        return None
    times = sorted(moment % DAY for moment in (*local, last))
    spread = times[-1] - times[0]
    first, second = ((day - EPOCH.date()).days * DAY for day in schedule.next_days)
    late = first + times[-1] + max(DAY * (_PUNCTUAL - 1), spread)
    return Deadline(
        _as_time(late, timezone),
        None,
        typical,
        max(late - last, _gaps(local)[-1]) + 3 * DAY,
        month_days=schedule.words,
        skipped_after=_as_time(max(second, late), timezone),
    )


def _by_pauses(
    local: Sequence[float], last: float, earlier: Sequence[float], typical: float, timezone: str
) -> Deadline:
    calendar = calendar_of([*local, last], earlier, typical)
    gaps = _gaps([calendar.working_time(moment) for moment in local])
    usual, wait = gaps[(len(gaps) - 1) // 2], min(_longest_wait(gaps), _LONGEST_WAIT)

    def after(moment: float, pause: float) -> float:
        return calendar.moment_at(calendar.working_time(moment) + pause)

    def due(moment: float) -> float:
        return after(moment, wait) + max(HOUR, typical / 2)

    late = due(last)
    # The daily load at the turn of a month is often a larger one, which takes longer.
    may_be_slow = usual < 2 * DAY and month_edge(int(after(last, usual) // DAY))
    if len(local) >= _PUNCTUAL_LOADS and wait <= _PUNCTUAL * usual and not may_be_slow:
        late = min(late, after(last, wait) + max(HOUR, _PUNCTUAL * usual - wait))
    skipped = None
    if len(local) >= _SCHEDULED_LOADS and wait <= _SCHEDULED * usual:
        # Nobody is waiting for any single write of a table that gets several an hour.
        skipped = max(after(last, wait), after(local[-1], 2 * usual) - usual / 4) if usual > 0.9 * HOUR else due(last)
    # A weekend that the history has not reached yet extends the deadline, but is not reported as days off.
    days = range(calendar.day_of(min(local[0], *earlier[:1], last)), calendar.day_of(last) + 1)
    seen = {day % 7 for day in days[:7]}
    days_off = tuple(day for day in calendar.days_off if day in seen)
    ends_of_days = {calendar.day_of(moment): moment for moment in (*local, last) if last - moment <= 7 * DAY}
    longest = max(due(moment) - moment for moment in ends_of_days.values())
    return Deadline(
        _as_time(late, timezone),
        None,
        typical,
        longest,
        days_off,
        calendar.length < DAY,
        month_days_off=tuple(day.words for day in calendar.idle),
        skipped_after=_as_time(skipped, timezone) if skipped else None,
    )


def _as_time(local: float, timezone: str) -> str:
    return iso_time((EPOCH + timedelta(seconds=round(local))).replace(tzinfo=ZoneInfo(timezone)))


def _date_of(local: float) -> date:
    return EPOCH.date() + timedelta(local // DAY)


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
