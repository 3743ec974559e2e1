"""The rules of `check` on simulated histories. bench/alerts.py runs many more."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lakelore.model.commits import Commit
from lakelore.model.trends import Point
from lakelore.monitoring.lateness import deadline_after
from lakelore.monitoring.trending import millis_of
from lakelore.monitoring.usual_range import Tolerance, violated_range
from lakelore.monitoring.volume import unusual_volume
from lakelore.render.wording.changes import rhythm_text

from support.histories import DAY, HOUR, SHAPES, simulate

MONDAY = datetime(2025, 3, 3, tzinfo=UTC)


def test_planted_faults_are_caught_with_few_false_alarms():
    tally = Counter()
    for name, shape in SHAPES.items():
        if name.startswith(("steady", "weekly", "growing", "weekdays")):
            for seed in range(500, 506):
                tally += simulate(shape, seed, irregular=seed % 2, days=45)
    assert tally["checks"] > 1500
    assert tally["false"] / tally["checks"] < 0.01
    for fault, least in {"stopped": 0.98, "tenth": 0.98, "tenfold": 0.98, "half": 0.85, "nulls": 0.9}.items():
        assert tally["caught", fault] / tally["planted", fault] > least, fault


def writes(days, hours, weekdays=range(7), start=MONDAY):
    moments = (start + timedelta(days=day, hours=hour) for day in range(days) for hour in hours)
    return [moment.timestamp() for moment in moments if moment.weekday() in weekdays]


def late_at(deadline):
    return deadline.late_after and f"{datetime.fromisoformat(deadline.late_after):%a %H:%M}"


@pytest.mark.parametrize(
    ("history", "late", "rhythm"),
    [
        (writes(19, [2]), "Sat 05:00", "every day"),
        (writes(19, [2], range(5)), "Mon 05:00", "every day, except on Saturday and Sunday"),
        (writes(18, [2], range(5)), "Fri 05:00", "every day, except on Saturday and Sunday"),
        (writes(5, [2]), "Mon 14:00", "every day"),
        (writes(18, [2], (6, 0, 1, 2, 3)), "Sun 05:00", "every day, except on Friday and Saturday"),
        (writes(26, [2], range(5)) + writes(6, [15], [5]), "Mon 14:00", "every day, except on Saturday and Sunday"),
        (writes(19, [2, 2.05, 2.1, 2.2]), "Sat 05:12", "every day"),
        (writes(10, [2]) + writes(30, [2])[14:], "Wed 05:00", "every day"),
        (writes(3, range(24)), "Thu 01:00", "every hour"),
        (writes(9, range(24)), "Wed 01:00", "every hour"),
        (
            writes(12, range(9, 18), range(5)),
            "Mon 10:00",
            "every hour at certain times of day, except on Saturday and Sunday",
        ),
        (writes(29, [2], [0]), "Thu 14:00", "every 7 days"),
    ],
)
def test_when_a_table_is_late(history, late, rhythm):
    deadline = deadline_after(history)
    assert late_at(deadline) == late
    assert rhythm_text(deadline) == f"usually written {rhythm}"


@pytest.mark.parametrize(("hours", "pause"), [([2], DAY), (range(24), HOUR)])
def test_one_skipped_load_is_told_from_a_late_one(hours, pause):
    history = writes(15, hours)
    skipped = datetime.fromisoformat(deadline_after(history).skipped_after).timestamp()
    assert 1.5 * pause < skipped - history[-1] < 1.9 * pause


def on_days(is_due, days=230):
    return [moment for moment in writes(days, [2]) if is_due(datetime.fromtimestamp(moment, UTC))]


def is_last(day):
    return (day + timedelta(1)).day == 1


def is_first_working(day):
    return day.weekday() < 5 and (day.day == 1 or (day.weekday() == 0 and day.day <= 3))


@pytest.mark.parametrize(
    ("is_due", "rhythm"),
    [
        (lambda day: day.day == 1, "on the first day of the month"),
        (is_last, "on the last day of the month"),
        (lambda day: day.day == 1 or is_last(day), "on the first day and last day of the month"),
        (lambda day: day.day in (1, 15), "on the first day and 15th of the month"),
        (is_first_working, "on the first working day of the month"),
        (lambda day: day.weekday() == 1 and 8 <= day.day <= 14, "on the second Tuesday of the month"),
        (lambda day: day.day != 1, "every day, but not on the first day of the month"),
        (lambda day: not is_last(day), "every day, but not on the last day of the month"),
        (lambda day: day.toordinal() % 14 == 0, "every 14 days"),
    ],
)
def test_days_of_the_month_are_learnt(is_due, rhythm):
    history = on_days(is_due, 400)
    learnt = len(on_days(is_due))
    for count in range(learnt, min(learnt + 33, len(history) - 1)):
        deadline = deadline_after(history[:count][-100:])
        late, skipped = (datetime.fromisoformat(at).timestamp() for at in (deadline.late_after, deadline.skipped_after))
        assert rhythm_text(deadline) == f"usually written {rhythm}"
        assert history[count] + HOUR < late < history[count] + (2 * DAY if "14" in rhythm else DAY)
        assert late <= skipped <= history[count + 1] - HOUR


@pytest.mark.parametrize("history", [writes(3, [2]), writes(1, [2, 2.1, 2.2, 2.3, 2.4, 2.5])])
def test_a_few_writes_or_one_sitting_show_no_rhythm(history):
    assert deadline_after(history).late_after is None


def test_the_longest_allowance_spans_the_weekend():
    assert deadline_after(writes(17, [2], range(5))).longest_seconds == 3.5 * DAY
    assert deadline_after(writes(17, [2])).longest_seconds == 1.5 * DAY


def test_weekends_and_nights_are_those_of_the_time_zone():
    sydney = MONDAY.replace(tzinfo=ZoneInfo("Australia/Sydney"))
    # Daylight saving time ends on the last weekend.
    deadline = deadline_after(writes(33, range(9, 18), range(5), sydney), "Australia/Sydney")
    assert (late_at(deadline), deadline.days_off) == ("Mon 00:00", (5, 6))


def test_earlier_hours_tell_of_nights_that_the_history_lacks():
    tonight = writes(17, [hour / 12 for hour in range(12 * 14, 12 * 23)])[-100:]
    assert late_at(deadline_after(tonight)) == "Thu 00:00"
    assert late_at(deadline_after(tonight, earlier=writes(17, [hour + 0.5 for hour in range(14, 23)]))) == "Thu 15:39"


@given(st.lists(st.floats(0, 400 * DAY) | st.sampled_from([0, HOUR, DAY]), min_size=1, max_size=80))
def test_no_table_is_late_within_an_hour_of_a_write(offsets):
    history = [MONDAY.timestamp() + offset for offset in offsets]
    deadline = deadline_after(history)
    assert bool(deadline.reason) != bool(deadline.late_after)
    assert not deadline.late_after or datetime.fromisoformat(deadline.late_after).timestamp() >= max(history) + HOUR - 1


def test_a_fault_is_no_precedent_and_a_lasting_change_becomes_the_norm():
    figures = [5.0] * 20 + [9, 5, 5, 9, 5] + [5] * 10 + [7] * 8
    times = [day * DAY for day in range(len(figures))]
    found = [
        at for at in range(len(figures)) if violated_range(times[: at + 1], figures[: at + 1], Tolerance(0.4, 2, 2))
    ]
    assert found == [20, 23, 35, 36]


@pytest.mark.parametrize(("usual", "today"), [("+", "+-"), ("+", "+--"), ("+", "-"), ("+.", "+.-")])
def test_a_delete_does_not_raise_the_gain_that_is_called_usual(usual, today):
    """`+` appends 400 rows, `.` updates some, and `-` deletes 2,000."""
    kinds = {"+": ("WRITE", "inserted", 400), ".": ("UPDATE", "updated", 9), "-": ("DELETE", "deleted", 2000)}
    points, commits, rows = [], [], 0
    for day, marks in enumerate([usual] * 16 + [today]):
        for at, mark in enumerate(marks):
            operation, kind, size = kinds[mark]
            moment = MONDAY + timedelta(days=day, minutes=at)
            unsaid = dict.fromkeys(Commit.__struct_fields__) | {"parameters": {}}
            said = {"timestamp": moment.isoformat(), "operation": operation, "data_change": True, "rows": {kind: size}}
            commits.insert(0, Commit(**unsaid | said))
            rows += {"+": size, "-": -size}.get(mark, 0)
        points.append(Point(millis_of(moment), rows, 0, "exact", None, millis_of(moment), len(marks)))
    found = unusual_volume(points, commits, "UTC")
    assert (found.figure, round(found.low), round(found.high)) == ("gained", 267, 600)
