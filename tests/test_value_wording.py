"""Values and figures read the same, and truly, in the Markdown and the terminal."""

from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lakelore
from lakelore.model.statistics import ColumnProfile
from lakelore.model.trends import Change
from lakelore.render.wording.changes import change_text
from lakelore.render.wording.values import ValueFormat, time_text, visible

from support.odd_figures import odd_site, odd_table

_ODD_TEXT = st.text('a "\\tn␣\t\n\xa0\u200b\u200d\u3164表', max_size=4) | st.sampled_from(["null", '"" (empty)'])


def formats(name, low, high):
    return ValueFormat(ColumnProfile(name, (name,), "", min=low, max=high))


def test_the_markdown_and_the_terminal_show_what_the_page_does(tmp_path):
    markdown = (odd_site(tmp_path) / "tables/odd.md").read_text()
    terminal = str(lakelore.profile(odd_table(), timezone="Asia/Tokyo"))
    for figure in (
        "2 outliers up to 990,000,000",
        "median 123.457",
        "19,990 days 50 s",
        "2024-03-18 23:30:00 Asia/Tokyo",
        "9999-12-31 (50 rows)",
        "1,995,000",
    ):
        assert (figure in markdown, figure in terminal) == (True, True), figure
    for figure in ("25.0% of list members", "false 33.3% of non-null rows", '"" (empty) 10.0%, "␣" 10.0%', "┊"):
        assert figure in terminal


@given(st.lists(_ODD_TEXT, unique=True))
def test_different_texts_look_different(texts):
    shown = [visible(text) for text in texts]
    assert len({" ".join(each.split()) for each in shown} - {"", "null"}) == len(texts)


@pytest.mark.parametrize("text", ["New York", "C:\\data", 'a "b"', "👨\u200d👩\u200d👧", "❤\ufe0f", "می\u200cروم"])
def test_ordinary_text_stays_as_it_is(text):
    assert visible(text) == text


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=2, unique=True).map(sorted))
def test_a_short_range_is_exact_or_marked_and_never_collapses(ends):
    shown = formats("x", *ends).range(is_brief=True)
    assert len({text.removeprefix("≈") for text in shown}) == 2
    for text, end in zip(shown, ends, strict=True):
        assert text.startswith("≈") or float(text.replace(",", "")) == end


@pytest.mark.parametrize(
    ("name", "high", "shown"),
    [
        *((name, 123456, "123456") for name in ("id", "CustomerID", "l_orderkey", "zip", "invoice_no", "id_cliente")),
        *((name, 123456, "123,456") for name in ("paid", "bid", "num_orders", "sales_last_year", "liquid", "report")),
        ("fiscal_year", 9999, "9999"),
        ("order_date", 20240131, "20240131"),
        ("id", Decimal("123456.50"), "123,456.50"),
    ],
)
def test_only_amounts_have_separators(name, high, shown):
    assert formats(name, high, high).range() == [shown]


@pytest.mark.parametrize(
    ("name", "low", "high", "shown"),
    [
        ("valid_to", 20260101, 99991231, "99991231"),
        ("valid_to", 0, 99991231, "99991231"),
        ("shipped", 202401, 202412, "202412"),
        ("loaded", 20240131000000, 20240229235959, "20240229235959"),
        ("ship_date", -1, 20240131, "20240131"),
        ("revenue", 0, 20240131, "20,240,131"),
        ("revenue", 202401, 20240131, "20,240,131"),
        ("people", 20240131, 20249999, "20,249,999"),
    ],
)
def test_a_date_that_is_a_number_is_told_by_its_ends(name, low, high, shown):
    assert formats(name, low, high).range()[-1] == shown


def test_outliers_are_described_by_values_that_the_column_has():
    days = [99991231 if at % 20 == 0 else 20260101 + at % 28 for at in range(3000)]
    text = str(lakelore.profile(pa.table({"valid_to": days, "n": [-90000, -80000, *range(2998)]})))
    assert "150 outliers at 99991231" in text
    assert "2 outliers down to -90,000" in text


def test_a_median_year_is_no_amount():
    assert change_text(Change("median", ("fy",), 2025.0, 2026.0)) == "The median of fy rose from 2025 to 2026."


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        ("PT0S", "0 s"),
        ("-PT5400S", "-(1 h 30 min)"),
        ("PT86400.000000001S", "1 day 0.000000001 s"),
        ("2024-10-27T00:30:00+00:00", "2024-10-27 02:30:00 Europe/Berlin (UTC+02:00)"),
        ("2024-10-27T01:30:00.500000+00:00", "2024-10-27 02:30:00.5 Europe/Berlin (UTC+01:00)"),
        ("2024-10-27T01:30:00", "2024-10-27 01:30:00"),
        ("55000-01-01T00:00:00+00:00", "55000-01-01 00:00:00 UTC"),
    ],
)
def test_times_and_intervals(stored, shown):
    assert time_text(stored, "Europe/Berlin") == shown


def test_a_sample_s_nan_is_no_null(document):
    rows = document({"x": [float("nan"), float("-inf"), None]}, sample_data_count=3)["sampleData"]["rows"]
    assert rows == [["NaN"], ["-Infinity"], [None]]
