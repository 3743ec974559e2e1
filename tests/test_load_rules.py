"""The rules on loads, with the profiles of made-up days. bench/loads.py runs them on real ones."""

import re
from datetime import date, timedelta

import msgspec
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lakelore.model.loads import LoadHistory
from lakelore.monitoring.days import day_number, month_edge
from lakelore.monitoring.loads.alerts import load_alerts
from lakelore.monitoring.usual_range import Tolerance, violated_range
from lakelore.render.wording.loads import amount

from support.judged_loads import ANY_COLUMNS, DAYS, after, ordinary, record
from support.sales import FIRST_DAY, every, sales


def messages(loads):
    return [alert.message for alert in load_alerts(record(loads), loads[-1].seen_millis - 1)]


def flagged(loads):
    return [load.version for load in loads if load.signals]


def shifted(days):
    return lambda values: [value + timedelta(days) for value in values]


@pytest.mark.parametrize(
    ("change", "sentence"),
    [
        (
            {"amount": lambda x: x * 100},
            r"the typical size of amount in the new rows is 2,0\d\d; 1\d\.\d+ to 2\d\.\d+ is",
        ),
        ({"amount": lambda x: x + 25}, r"the typical size of amount in the new rows is 4\d"),
        ({"amount": lambda x: 20 + (x - 20) / 5}, r"the middle 80% of amount in the new rows spans [56]\."),
        ({"amount": lambda x: -x}, "amount is negative in 100% of the new rows; 0% is usual"),
        ({"amount": every(3, 0.0)}, "amount is zero in 33.3% of the new rows; 0% is usual"),
        ({"amount": every(3, 19.99)}, r'"19.99" appears in amount, in 33.\d% of the new rows'),
        ({"amount": every(4, float("nan"))}, "amount is blank or not a number in 25.0% of the new rows; 0% is usual"),
        ({"amount": every(5, None)}, "amount is null in 20.0% of the new rows; 0% is usual"),
        ({"sku": lambda x: pa.nulls(len(x), pa.string())}, "sku is null in 100% of the new rows"),
        ({"channel": every(1, "web")}, 'channel is "web" in all the new rows; 3 different values are usual'),
        ({"channel": every(20, "app")}, '"app" appears in channel, in 5.0% of the new rows; it usually does not occur'),
        ({"channel": lambda x: np.where(x == "phone", "shop", x)}, 'channel is "phone" in none of the new rows; 1'),
        ({"sku": lambda x: [s.lower() for s in x]}, "100% of the values of sku in the new rows have lower-case"),
        (
            {"sku": lambda x: [s + " " for s in x]},
            "100% of the values of sku in the new rows start or end with a space",
        ),
        ({"sku": lambda x: [s[:4] for s in x]}, "the mean length of sku in the new rows is 4; 7 is usual"),
        ({"day": shifted(-1)}, "the new rows have day around 2025-03-22; 2025-03-23 would be usual"),
        ({"day": shifted(-365)}, "the new rows have day around 2024-03-23"),
        ({"day": shifted(30)}, "day has dates up to 2025-04-22, in the future; dates up to 2025-03-24 are usual"),
        ({"day": every(100, date(9999, 12, 31))}, "day has dates up to 9999-12-31, in the future"),
        ({"day": every(5, date(1970, 1, 1))}, "5% or more of the new rows have day on or before 1970-01-01"),
        ({"day": shifted(1), "sold_at": shifted(1)}, "day has few or no rows for 2025-03-23; about 300 rows a day"),
        ({"rows": 60}, r"60 rows came; \d+ to \d+ would be usual"),
    ],
)
def test_a_fault_gives_one_sentence_and_the_next_day_none(change, sentence):
    loads = after(ordinary(), [(DAYS, sales(DAYS, **change))])
    (message,) = messages(loads)
    assert re.match(f"In version 20, {sentence}", message), message
    following = DAYS + 1 + ("sold_at" in change)
    assert flagged(after(loads, [(following, sales(following))])) == [DAYS]


def test_ids_counters_times_and_parts_of_dates_are_no_drift():
    def day(number):
        today = FIRST_DAY + timedelta(number)
        labels = {"year": today.year, "month": today.month, "week": today.isocalendar().week, "batch": f"run-{number}"}
        labels |= {"month_name": f"{today:%B}", "weekday": f"{today:%a}", "date_key": int(f"{today:%Y%m%d}")}
        growing = {
            "sale": lambda _: np.arange(300) + 300 * (number - 270),
            "epoch": lambda _: np.arange(300) * 200 + 1_700_000_000 + 86400 * number,
            "total": lambda _: np.arange(300) ** 1.5 * 1.03**number,
        }
        return sales(number, **growing, **{name: lambda _, v=value: [v] * 300 for name, value in labels.items()})

    assert flagged(after([], ((number, day(number)) for number in range(270, 312)))) == []


@pytest.mark.parametrize(("usual", "odd"), [("USD", "EUR"), (19, 0)])
def test_a_constant_that_changes_is_no_label(usual, odd):
    days = ((number, sales(number, fixed=lambda _, n=number: [odd if n == 9 else usual] * 300)) for number in range(10))
    assert flagged(after([], days)) == [9]


def test_a_fault_that_lasts_is_raised_until_it_has_become_the_norm():
    cents = [(number, sales(number, amount=lambda x: x * 100)) for number in range(DAYS, DAYS + 9)]
    assert flagged(after(ordinary(), cents)) == list(range(DAYS, DAYS + 7))


def test_weekends_off_are_no_missing_days_but_a_monday_is():
    days = [number for number in range(24) if number % 7 < 5 and number != 21]
    loads = after([], ((number, sales(number)) for number in days))
    assert flagged(loads) == [22]
    assert "no rows for 2025-03-24;" in messages(loads[:-1])[0]


def test_a_day_that_comes_late_fills_its_gap():
    assert flagged(after(ordinary(), [(number, sales(number)) for number in (21, 20, 22)])) == [21]


@pytest.mark.parametrize("edge", ["first", "last"])
def test_a_months_first_or_last_day_is_learnt(edge):
    def day(number, is_special=False):
        is_special |= (FIRST_DAY + timedelta(number + (edge == "last"))).day == 1
        return number, sales(number, 500, amount=lambda x: x * 30) if is_special else sales(number, 100)

    first = 29 - (edge == "last")
    loads = after([], map(day, range(10, 66)))
    assert flagged(loads) == [first]
    assert {signal.rule for signal in after(loads, [day(66, True)])[-1].signals} >= {"volume", "size"}


def test_a_monthly_peak_in_the_rows_of_commits_is_learnt():
    days = range(day_number("2025-01-10"), day_number("2025-05-20"))
    figures = [9.0 if month_edge(day) == "first" or day == days[-1] else 5.0 for day in days]
    times, tolerance = [day * 86400 for day in days], Tolerance(0.4, 2, 2)
    found = [at for at in range(len(days)) if violated_range(times[: at + 1], figures[: at + 1], tolerance)]
    assert [days[at] for at in found] == [day_number("2025-02-01"), day_number("2025-02-03"), days[-1]]


def test_a_rewritten_table_that_only_grows_is_judged_by_what_it_gained():
    def state(number, **change):
        return number, pa.concat_tables([sales(-1, 20_000), *map(sales, range(number)), sales(number, **change)])

    loads = after([], map(state, range(9)), "whole")
    assert flagged(loads) == []
    (message,) = messages(after(loads, [state(9, amount=lambda x: x * 100)], "whole"))
    assert re.search(r"the typical size of amount in the new rows is (1,9|2,0)\d\d;", message)


@settings(max_examples=80)
@given(ANY_COLUMNS, st.sampled_from(["append", "whole"]))
def test_any_values_can_be_judged_stored_and_told(columns, mode):
    loads = after([], ((number, pa.table({"x": column})) for number, column in enumerate(columns)), mode)
    stored = msgspec.json.decode(msgspec.json.encode(record(loads)), type=LoadHistory)
    assert stored == record(loads)
    assert all(alert.message.startswith("In version ") for alert in load_alerts(stored, 0))


@pytest.mark.parametrize(
    ("value", "spread", "text"),
    [(123.456, 0, "123.5"), (123.456, 0.02, "123.456"), (1000.26, 0.3, "1,000.26"), (24353.4, 24000, "24,353")],
)
def test_an_amount_keeps_the_digits_that_tell_it_from_the_usual(value, spread, text):
    assert amount(value, spread) == text
