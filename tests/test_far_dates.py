"""Placeholders and lone dates are named apart, and gaps are counted within the real span."""

from datetime import UTC, date, datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lakelore
from lakelore.stats.far_dates import real_span

JANUARY = [date(2024, 1, day) for day in (1, 2, 3, 4, 5, 8, 9)]


def profile(values, **options):
    return lakelore.profile(pa.table({"day": values}), **options)


@pytest.mark.parametrize(
    "far",
    [
        ["9999-12-31"],
        ["0001-01-01", "1753-01-01", "1900-01-01", "1970-01-01", "2999-12-31"],
        ["2500-06-01"],
        ["2019-03-04"],
        ["0202-01-03", "1900-01-01", "2204-01-03", "9999-12-31"],
    ],
)
def test_every_figure_is_of_the_real_span(far):
    days = JANUARY * 10 + [date.fromisoformat(day) for day in far]
    found, alone = (profile(each)["day"].distribution for each in (days, JANUARY * 10))
    assert (found.far_dates, found.without_far_dates()) == (dict.fromkeys(far, 1), alone)
    assert (found.missing_days, sum(found.day.values()), found.days_with_data) == (2, len(days), 7 + len(far))


@pytest.mark.parametrize(
    "days",
    [
        [date(year, 1, 1) for year in (1990, 2000, 2010)],
        [date(year, 1, 1) for year in range(1900, 2030, 10)],
        [date(1970, 1, 1) + timedelta(days=step * 97) for step in range(-100, 100)],
        [*JANUARY, *(day.replace(year=2019) for day in JANUARY)],
        [date(1970, 1, 1)],
    ],
)
def test_sparse_dates_and_real_gaps_stay(days):
    found = profile(days)["day"].distribution
    assert (found.far_dates, found.missing_days) == ({}, (max(days) - min(days)).days + 1 - len(days))


def test_of_two_days_the_likely_one_is_the_real_one():
    found = profile([date(2024, 5, 5), *[date(2500, 1, 1)] * 9])["day"].distribution
    assert found.far_dates == {"2500-01-01": 9}


def test_a_placeholder_does_not_change_the_grain():
    months = [datetime(2023, month, 1, tzinfo=UTC) for month in (1, 2, 3, 6)]
    found = profile([*months, *[datetime.max.replace(tzinfo=UTC)] * 90])["day"].distribution
    assert (found.grain, [(gap.start, gap.end) for gap in found.gaps]) == ("monthly", [("2023-04", "2023-05")])


def test_a_zone_does_not_disguise_a_placeholder():
    moments = [datetime(2024, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)]
    text = str(profile(moments, timezone="Asia/Tokyo"))
    assert "09:00:00 Asia/Tokyo to 9999-12-31 23:59:59 UTC; far from the rest: 9999-12-31 UTC (1 row)" in text
    assert "9999-12-31 UTC (1 row)" in str(
        lakelore.analyze(pa.table({"t": moments}), timestamp="t", timezone="Asia/Tokyo")
    )


def test_a_column_of_placeholders_alone_has_no_gap(document, out):
    document({"valid_to": [date(1900, 1, 1), date.max]})
    for suffix in ("md", "html"):
        page = (out / f"tables/t.{suffix}").read_text()
        assert ("1900-01-01 (1 row), 9999-12-31 (1 row)" in page, "missing" in page) == (True, False)


def test_a_coarsened_calendar_names_only_the_year():
    days = [*JANUARY * 10, date.max]
    people = {"email": [f"user{n}@example.com" for n in range(71)], "first_name": ["Ann"] * 71, "x7": days}
    found = lakelore.profile(pa.table(people))["x7"]
    assert (found.coarsened, found.distribution.far_dates) == (True, {"9999": 1})
    assert found.distribution.without_far_dates().year == {"2024": 70}


def test_analyze_agrees_and_withholds_a_personal_column_s():
    days = [*JANUARY, date.max]
    result, hidden = (lakelore.analyze(pa.table({name: days}), timestamp=name) for name in ("day", "birth_date"))
    shown, personal = result.timestamps[0], hidden.timestamps[0]
    assert (shown.far_dates.value, shown.max_gap_days.value) == ({"9999-12-31": 1}, 3)
    assert (personal.far_dates.available, str(result).count("9999-12-31 (1 row)")) == (False, 1)


@given(st.dictionaries(st.integers(-800_000, 3_000_000) | st.integers(0, 900), st.integers(1, 99), min_size=1))
def test_the_span_ends_only_at_gaps_of_over_a_year(rows_by_day):
    days, rows = np.array(sorted(rows_by_day.items())).T
    span = real_span(days, rows)
    assert all(days[end] - days[end - 1] > 366 for end in (span.start, span.stop) if 0 < end < len(days))
