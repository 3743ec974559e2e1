"""The contract of an `Engine` and of `Table.scan`: some files go in, and counts that merge come out."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lakelore.engines.budget import MemoryBudget
from lakelore.engines.measures import ColumnValues, RowCount
from lakelore.engines.router import Router
from lakelore.engines.spark import shuffling
from lakelore.sources.resolve import open_table
from lakelore.sources.sampling import sampled
from lakelore.stats.value_counts import ValueCounts
from lakelore.storage.locator import Locator

from support.lakes import shared, write
from support.merging import figures, figures_by_parts

SCHEMA = pa.schema({"n": pa.int64(), "x": pa.float64(), "s": pa.string(), "d": pa.date32(), "m": pa.decimal128(20, 2)})
ROW = st.fixed_dictionaries(
    {
        "n": st.none() | st.integers(-3, 3) | st.integers(-(2**62), 2**62),
        "x": st.none() | st.sampled_from([0.5, float("nan"), float("inf")]) | st.floats(-1e6, 1e6),
        "s": st.none() | st.sampled_from(["a", "b"]) | st.text("abcé", max_size=4),
        "d": st.none() | st.dates().filter(lambda day: 1900 < day.year < 2100),
        "m": st.none() | st.decimals(-(10**17), 10**17, places=2),
    }
)


def opened(table):
    return open_table(table, Locator())[1]


def rows_of(table, files=None):
    names = table.read_snapshot().schema.names
    return sorted(repr(row) for batch in table.scan(names, files) for row in batch.select(names).to_pylist())


@settings(max_examples=25)
@given(files=st.lists(st.lists(ROW, max_size=12), min_size=1, max_size=4), cut=st.integers(0, 4))
def test_the_counts_of_some_files_merge_into_those_of_all(tmp_path_factory, files, cut):
    folder = tmp_path_factory.mktemp("t")
    for number, rows in enumerate(files):
        pq.write_table(pa.Table.from_pylist(rows, SCHEMA), folder / f"part-{number}.parquet")
    with Router() as engine:
        assert figures_by_parts(engine, opened(folder), cut) == figures(engine, opened(folder))


@pytest.mark.parametrize("counter_bytes", [1 << 30, 60_000], ids=["in memory", "spilled"])
def test_counts_of_many_distinct_values_merge(lake, monkeypatch, counter_bytes):
    monkeypatch.setattr(MemoryBudget, "counter_bytes", counter_bytes)
    for start in (0, 30_000, 60_000):
        numbers = range(start, start + 40_000)
        write(lake / "t", {"n": [n * 1009 for n in numbers], "s": [f"text {n}" for n in numbers]})
    with Router() as engine:
        merged = figures_by_parts(engine, opened(lake / "t"), 1)
        assert merged == figures(engine, opened(lake / "t"))
    assert [(each["distinct_count"], each["values_count"]) for each in merged] == [(100_000, 120_000)] * 2


@pytest.mark.parametrize("part_entries", [1 << 20, 500], ids=["in one part", "split by value"])
def test_counts_from_spark_merge_too(lake, spark, monkeypatch, part_entries):
    monkeypatch.setattr(shuffling, "PART_ENTRIES", part_entries)
    for start in (0, 300, 600):
        numbers = range(start, start + 400)
        write(lake / "t", {"n": [n * 1009 for n in numbers], "s": [f"text {n}" for n in numbers]})
    with Router() as local, Router(spark=spark) as on_spark:
        assert figures_by_parts(on_spark, opened(lake / "t"), 1) == figures(local, opened(lake / "t"))


def test_only_the_named_files_are_read(lake):
    for numbers in ([1, 2, 2], [2, 3]):
        write(lake / "t", {"n": numbers})
    table = opened(lake / "t")
    kept, lost = sorted(table.read_snapshot().files, key=lambda file: file.rows)
    (lake / "t" / lost.location.name).unlink()
    values, rows = ColumnValues(("n",), pa.int64()), RowCount()
    with Router() as engine:
        counted, nothing = engine.count(table, [values], [kept]), engine.count(table, [values], [])
        assert engine.count(table, [rows], [kept])[rows] == 2
    assert (counted.rows, counted[values].values.distinct) == (2, 2)
    assert nothing[values] == ValueCounts(pa.int64(), 0, 0)


@pytest.mark.parametrize(
    "name",
    ["delta/spark_partitioned-table-with-dv-large", "iceberg/equality_deletes", "hudi/mor_v6_trips_8i3d"],
)
@pytest.mark.parametrize("sample_rows", [None, 3])
def test_a_scan_of_each_file_gives_each_row_once(name, sample_rows):
    table = opened(shared("corpus") / name)
    if sample_rows:
        table, _ = sampled(table, sample_rows)
    files = table.read_snapshot().files
    assert sorted(row for file in files for row in rows_of(table, [file])) == rows_of(table) != []
    assert rows_of(table, []) == []


@pytest.mark.parametrize("kind", ["csv", "jsonl", "frame", "sample of a frame"])
def test_a_scan_of_no_file_gives_no_row(tmp_path, kind):
    (tmp_path / "t.csv").write_text("n\n1\n2\n3\n")
    (tmp_path / "t.jsonl").write_text('{"n": 1}\n{"n": 2}\n{"n": 3}\n')
    table = opened(pa.table({"n": [1, 2, 3]}) if "frame" in kind else tmp_path / f"t.{kind}")
    if "sample" in kind:
        table, _ = sampled(table, 2)
    assert (len(rows_of(table)), rows_of(table, [])) == (2 if "sample" in kind else 3, [])
