"""The figures that a table's page follows from load to load."""

import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from lakelore.model.documents import Catalog
from lakelore.monitoring.loads.timeline import timeline
from lakelore.render.html.frame import Page
from lakelore.render.html.load_charts import slots_for
from lakelore.render.html.loads import loads_section
from lakelore.render.site import Site

from support.judged_loads import ANY_COLUMNS, DAYS, after, ordinary, record
from support.sales import every, sales


def series_after(**columns):
    loads = after(ordinary(), [(DAYS, sales(DAYS, **columns))])
    return {(each.column, each.rule, each.subject): each for each in timeline(record(loads), "UTC").series}, loads[-1]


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
    site = Site(Catalog(generated_at="", complete=True, sources=[], base_url=None, tables=[], failures=[]), {})
    drawn = loads_section(Page(site, "t.html"), "t", found).body
    assert drawn.count("<svg") == len(found.series) + 1
    assert "nan" not in drawn


def test_a_skipped_load_leaves_its_place_empty():
    day = 86_400_000
    centres, width = slots_for([0, day, 2 * day + 5, 5 * day, 6 * day, 900 * day])
    assert [round(centre / width - 0.5) for centre in centres] == [0, 1, 2, 5, 6, 11]
