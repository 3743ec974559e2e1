"""The figures that a table's page follows from load to load."""

import re
from datetime import timedelta

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lakelore
from lakelore.model.documents import Catalog
from lakelore.model.loads import Load
from lakelore.monitoring.loads.timeline import timeline
from lakelore.render.html.frame import Page
from lakelore.render.html.load_charts import slots_for
from lakelore.render.html.loads import loads_section
from lakelore.render.site import Site

from support.judged_loads import ANY_COLUMNS, DAYS, after, ordinary, record
from support.lakes import write
from support.sales import every, sales


def series_after(**columns):
    loads = after(ordinary(), [(DAYS, sales(DAYS, **columns))])
    return {(each.column, each.rule, each.subject): each for each in timeline(record(loads), "UTC").series}, loads[-1]


def section(found):
    site = Site(Catalog(generated_at="", complete=True, sources=[], base_url=None, tables=[], failures=[]), {})
    return loads_section(Page(site, "t.html"), "t", found).body


def last_and_usual(html, column, title):
    figure = rf">{column}</a><small>{title}.*?<b>(.*?)</b>.*?<span class=.?range.?>(.*?)<"
    return re.search(figure, html).groups()


def test_an_ordinary_column_has_one_figure():
    series, _ = series_after()
    assert [key[:2] for key in series if key[0] != "day_of_month"] == [
        ("sale", "nulls"),
        ("day", "old"),
        ("sold_at", "old"),
        ("channel", "share"),
        ("sku", "length"),
        ("amount", "median"),
    ]
    assert series["day", "old", None][3:] == ([1] * (DAYS + 1), (1, 1), [])


def test_an_unusual_figure_has_the_value_and_the_range_of_its_signal():
    series, load = series_after(amount=lambda x: x * 100, channel=every(2, None))
    assert [key[1] for key in series if key[0] == "amount"] == ["size"]
    for key in (("amount", "size", None), ("channel", "nulls", None)):
        drawn, signal = series[key], next(each for each in load.signals if each.column == key[0])
        assert (drawn.values[-1], drawn.usual, drawn.unusual) == (signal.value, (signal.low, signal.high), [DAYS])


@settings(max_examples=60)
@given(ANY_COLUMNS, st.sampled_from(["append", "whole"]))
def test_any_values_can_be_drawn(columns, mode):
    loads = after([], ((number, pa.table({"x": column})) for number, column in enumerate(columns)), mode)
    found = timeline(record(loads), "UTC")
    assert {len(each.values) for each in found.series} == {len(loads)}
    drawn = section(found)
    assert drawn.count("<svg") == len(found.series) + 1
    assert "nan" not in drawn


def test_a_skipped_load_leaves_its_place_empty():
    day = 86_400_000
    centres, width = slots_for([0, day, 2 * day + 5, 5 * day, 6 * day, 900 * day])
    assert [round(centre / width - 0.5) for centre in centres] == [0, 1, 2, 5, 6, 11]


def test_a_figure_that_the_last_load_lacks_is_a_dash_beside_the_usual_range():
    loads = after(ordinary(), [(DAYS, sales(DAYS, amount=lambda old: pa.nulls(len(old), pa.float64())))])
    medians = [load.columns["amount"].deciles[1] for load in loads[:-1]]
    shown = last_and_usual(section(timeline(record(loads), "UTC")), "amount", "median")
    assert shown == ("\N{EN DASH}", f"{min(medians):.4g} to {max(medians):.4g}")


def test_after_a_delete_the_figures_are_said_to_be_of_the_last_load_with_rows():
    delete = Load(written_millis=ordinary()[-1].written_millis + 1, mode="delete", added=0, removed=9)
    html = section(timeline(record([*ordinary(), delete]), "UTC"))
    assert ("Last with rows" in html, "Last load" in html) == (True, False)
    assert last_and_usual(html, "day", "days from") == ("1", "1")


def test_a_year_has_no_separator():
    days = ((day, pa.table({"fiscal_year": [2026] * 40 + [2020 + day, 2010, 2011, 2012]})) for day in range(3))
    assert last_and_usual(section(timeline(record(after([], days)), "UTC")), "fiscal_year", "") == ("2025", "2025")


def test_a_finding_on_missing_or_stray_dates_does_not_mark_the_age_of_the_load():
    def marked(number, **columns):
        loads = after(ordinary(), [(number, sales(number, sold_at=None, **columns))])
        rules = [signal.rule for signal in loads[-1].signals if signal.column == "day"]
        return rules, [each.unusual for each in timeline(record(loads), "UTC").series if each.column == "day"]

    assert marked(DAYS + 1) == (["missing"], [[]])
    assert marked(DAYS, day=every(5, sales(-300)["day"][0].as_py())) == (["old"], [[]])
    assert marked(DAYS, day=lambda days: [day - timedelta(300) for day in days]) == (["old"], [[DAYS]])


def test_a_hidden_size_is_a_multiple_of_the_usual_one(lake, out):
    for day, times in enumerate((1, 1, 1, 100)):
        write(lake / "t", {"salary": [(50_000 + 37 * at + day) * times for at in range(200)]})
        if day >= 2:
            lakelore.generate(lake, out)
    last, usual = last_and_usual((out / "tables/t.html").read_text(), "salary", "typical size, as a multiple")
    assert (last, usual) == ("100", "1")


@pytest.mark.parametrize("appends", [1, 3])
def test_the_state_before_an_overwrite_is_no_load(lake, out, appends):
    for day in range(appends):
        write(lake / "t", sales(day))
    lakelore.generate(lake, out)
    write(lake / "t", sales(appends), mode="overwrite")
    lakelore.generate(lake, out)
    labels = re.search('data-labels="([^"]*version[^"]*)"', (out / "tables/t.html").read_text())[1]
    assert re.findall(r"version (\d)", labels) == list(map(str, range(appends + 1)))
