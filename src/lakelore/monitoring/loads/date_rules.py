"""The rules on a load's dates: old ones, future ones, and days that are missing."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median

from lakelore.model.loads import Days, Load, Signal
from lakelore.monitoring.days import LATEST_DAYS, weekday
from lakelore.monitoring.loads.baseline import Baseline, days_in
from lakelore.monitoring.usual_range import FEWEST_FIGURES

_RULES = ("future", "old", "ahead")
_LOADS = 35
_LONG_WEEKEND = 4
_STRAY_DAYS = 7
_LONGEST_GAP = 400
_FUTURE_SHARE = 0.005
_THIN_DAY = 0.3
# A day with fewer rows may be empty by chance.
_FULL_DAY_ROWS = 8


def date_signals(baseline: Baseline, name: str) -> Iterator[Signal]:
    """A signal's `value` is a day. `low` and `high` are the days that were expected."""
    load, days = baseline.load, days_in(baseline.load, name)
    earlier = [other for other in baseline.alike[-_LOADS:] if days_in(other, name)]
    sound = [other for other in earlier if not any(s.column == name and s.rule in _RULES for s in other.signals)]
    if not days or not sound:
        return
    dates = _Dates(baseline, name, sound, earlier)
    # After a jump, a load may go on from there or from where the table was before.
    moved = [dates.moved_from(before) for before in {id(each): each for each in (sound[-1], earlier[-1])}.values()]
    if future := dates.future():
        yield future
    elif all(moved):
        yield from filter(None, moved[:1])
    elif load.mode != "whole" and (stray := dates.stray()):
        yield stray
    elif missing := dates.missing():
        yield missing


def goes_back_in(load: Load, earlier: Sequence[Load]) -> list[str]:
    """Returns the columns in which a load has days of the load before, although loads usually have not."""
    loads = [*(other for other in earlier if other.mode == "append" and not other.signals), load][-FEWEST_FIGURES:]

    def goes_back(name: str) -> bool:
        days = [found for each in loads if (found := days_in(each, name))]
        moves_on = [later.early > before.median for before, later in pairwise(days)]
        return bool(moves_on) and all(moves_on[:-1]) and not moves_on[-1]

    return [name for name, column in load.columns.items() if load.mode == "append" and column.days and goes_back(name)]


class _Dates:
    def __init__(self, baseline: Baseline, name: str, sound: Sequence[Load], earlier: Sequence[Load]) -> None:
        self._baseline, self._name, self._sound, self._earlier = baseline, name, sound, earlier
        self._load, self._days = baseline.load, self._days_of(baseline.load)
        self._is_whole = self._load.mode == "whole"
        self._span = 0 if self._is_whole else median(d.late - d.early for d in map(self._days_of, sound[-9:]))
        is_sound = set(map(id, sound))
        every_step = {
            (id(load), id(later)): (self._day(later) - self._day_before(load, later)) / later.commits
            for load, later in pairwise(earlier)
        }
        # If every step so far was reported, the table may simply move on by a week or a month at a time.
        steps = [step for pair, step in every_step.items() if is_sound.issuperset(pair)]
        steps = steps or [step for step in every_step.values() if step > 0][-1:]
        # One odd step, such as that after a pause, is no precedent.
        self._steps = sorted(steps[-30:])[: -1 if len(steps) >= FEWEST_FIGURES else None]

    def _days_of(self, load: Load) -> Days:
        days = days_in(load, self._name)
        assert days
        return days

    def _day(self, load: Load) -> int:
        return self._days_of(load).last if self._is_whole else self._days_of(load).median

    def _day_before(self, load: Load, later: Load) -> int:
        """A load of a few days goes on from the end of one of many."""
        days, following = self._days_of(load), self._days_of(later)
        is_bulk = days.late - days.early > 3 * (following.late - following.early + 1)
        return days.last if is_bulk else self._day(load)

    def _loads_since(self, before: Load) -> int:
        """Counts the load that is being judged too."""
        return len(self._earlier) - [id(each) for each in self._earlier].index(id(before))

    def moved_from(self, before: Load) -> Signal | None:
        start, day = self._day_before(before, self._load), self._day(self._load)
        loads = self._loads_since(before)
        pause = self._baseline.day_written(self._load) - self._baseline.day_written(before)
        low, high = (
            (self._steps[0], self._steps[-1] * self._load.commits) if self._steps else (0, max(pause / loads, 1))
        )
        span = max(self._span, 0 if self._is_whole else min(self._days.late - self._days.early, 400)) // 2
        is_steady = low >= 1 and (len(self._steps) >= FEWEST_FIGURES - 2 or self._baseline.eager)
        least = min(low, 1) - span if is_steady else min(low, 0) - max(high - low, 1) - span
        most = high * loads + max(_LONG_WEEKEND, high - low, high / 2) + span
        if self._baseline.eager:
            least, most = 1 - span, max(high, 1) + span
        expected = start + round(low), start + max(round(high * loads), round(low))
        if day - start > most:
            return Signal("ahead", self._name, day, *expected, gross=True)
        if day - start < least and not self._fills_gap(day):
            return Signal("old", self._name, day, *expected, gross=True)
        return None

    def _fills_gap(self, day: int) -> bool:
        rows = self._rows_by_day(self._earlier)
        return not self._is_whole and min(rows) < day < max(rows) and rows[day] < _THIN_DAY * median(rows.values())

    def future(self) -> Signal | None:
        """Tomorrow is today somewhere, so the future starts the day after."""

        def lead(load: Load) -> int:
            return self._days_of(load).last - self._baseline.day_written(load)

        today, usual = self._baseline.day_written(self._load), max(map(lead, self._sound))
        step = (self._steps[-1] if self._steps else 1) * self._load.commits + _LONG_WEEKEND
        limit = max(
            today + 1 + 2 * max(usual, 0), self._days_of(self._sound[-1]).last + step * (usual > -_LONG_WEEKEND)
        )
        ahead = {day: rows for day, rows in self._days.latest.items() if day > limit}
        rows = _FUTURE_SHARE * self._load.columns[self._name].values
        is_real = len(ahead) == LATEST_DAYS or sum(ahead.values()) >= (1 if self._is_whole else rows)
        return Signal("future", self._name, max(ahead), None, today, gross=True) if ahead and is_real else None

    def stray(self) -> Signal | None:
        """Finds a part of the rows that lies far from the others."""
        known, days = list(map(self._days_of, self._sound)), self._days
        slack = _STRAY_DAYS * self._load.commits * (1 if len(known) >= FEWEST_FIGURES or self._baseline.eager else 4)
        behind, ahead = max(d.median - d.early for d in known), max(d.late - d.median for d in known)
        if self._load.columns[self._name].values < 40 or self._load.added > 3 * max(e.added for e in self._sound):
            return None
        if days.median - days.early > 3 * behind + slack:
            return Signal("old", self._name, days.early, days.median - behind, days.median, "part", True)
        if days.late - days.median > 3 * ahead + slack:
            return Signal("ahead", self._name, days.late, days.median, days.median + ahead, "part", True)
        return None

    def missing(self) -> Signal | None:
        """`low` and `high` are the first and the last missing day, and `value` is the rows of a usual day."""
        before, days = self._days_of(self._sound[-1]), self._days
        start, end = max(before.late, before.median + 1), days.late
        if self._is_whole:
            start, end = before.last + 1, days.last
        # A load that had the wrong dates was reported for the day that it stood for.
        misdated = self._earlier[len(self._earlier) - self._loads_since(self._sound[-1]) + 1 :]
        start += sum(all(signal.rule != "repeats" for signal in load.signals) for load in misdated)
        if not (rows := Counter(self._baseline.context.calendars.get(self._name))):
            rows = self._rows_by_day([self._load] if self._is_whole else [*self._earlier, self._load])
            # A load lists only its latest days.
            start = max(start, min(days.latest)) if len(days.latest) == LATEST_DAYS else start
        # Rows of the days after a load's middle may be yet to come.
        week, settled = _Week(rows, start), start if self._is_whole else days.median
        gap = [day for day in range(start, min(end, start + _LONGEST_GAP)) if week.lacks(day, day < settled)]
        return Signal("missing", self._name, week.usual_rows, gap[0], gap[-1], gross=True) if gap else None

    def _rows_by_day(self, loads: Sequence[Load]) -> Counter[int]:
        rows: Counter[int] = Counter()
        for load in loads:
            rows.update(self._days_of(load).latest)
        return rows


class _Week:
    """The rows that each day of the week has had, in the weeks before a day."""

    def __init__(self, rows: Counter[int], until: int) -> None:
        self._rows = rows
        # The oldest day on record may be there in part.
        known = range(max(min(rows) + 1, until - 8 * 7), until)
        self._by_weekday = [[rows[day] for day in known if weekday(day) == each] for each in range(7)]
        self._working = [count for counts in self._by_weekday if counts and median(counts) for count in counts]
        self.usual_rows = median(self._working) if self._working else 0

    def lacks(self, day: int, is_settled: bool) -> bool:
        """A day that is settled also counts if it has only a few rows, as where days are cut in another zone."""
        working = self._working
        is_sparse = self.usual_rows < _FULL_DAY_ROWS and len(set(working)) > 1
        if len(working) < 2 or working.count(0) > len(working) / 10 or is_sparse:
            return False
        alike = self._by_weekday[weekday(day)] or (working if weekday(day) < 5 else [0])
        if not median(alike) or (len(alike) <= 2 and not min(alike)):
            return False
        return not self._rows[day] or (is_settled and self._rows[day] < _THIN_DAY * min(filter(None, alike)))
