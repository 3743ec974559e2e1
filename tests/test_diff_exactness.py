"""`diff` against a naive join, in memory, spilled, between versions and on Spark."""

import math
from collections import Counter, defaultdict
from contextlib import contextmanager
from datetime import datetime
from decimal import Decimal
from random import Random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lakelore
from lakelore.engines import budget
from lakelore.engines.hash_join.matching import unmatched
from lakelore.engines.hash_join.plan import Workspace
from lakelore.engines.spark import joining
from lakelore.sources import frames

from support.changing import Delta, Hudi, MappedDelta, MergeOnReadIceberg
from support.lakes import write
from support.scans import opened

POINT = [pa.struct([("x", kind), ("tags", pa.list_(pa.string()))]) for kind in (pa.int8(), pa.int64())]
# Each column's values, and the types that a side may hold them in.
COLUMNS = {
    "k": (range(12), [pa.int8(), pa.int64(), pa.uint64(), pa.decimal128(9, 2), pa.float64()]),
    "j": (["a", "b" * 20], [pa.string(), pa.string_view(), pa.dictionary(pa.int8(), pa.string())]),
    "real": ([0.0, -0.0, 1.5, -1.5, math.nan, -math.nan, math.inf], [pa.float32(), pa.float64()]),
    "money": ([Decimal("-1.25"), Decimal("1.25"), Decimal(0)], [pa.decimal128(5, 2), pa.decimal128(38, 20)]),
    "text": (["", "x", "y" * 30], [pa.large_string(), pa.string_view(), pa.dictionary(pa.int32(), pa.string())]),
    "at": ([datetime(1969, 12, 31, 23, 59, 59), datetime(2027, 1, 1)], [pa.timestamp("ms"), pa.timestamp("ns", "UTC")]),
    "flag": ([True, False], [pa.bool_()]),
    "point": ([{"x": 1, "tags": []}, {"x": 1, "tags": None}, {"x": None, "tags": ["a", None]}], POINT),
}
ROW = st.fixed_dictionaries({name: st.sampled_from([*values, None]) for name, (values, _) in COLUMNS.items()})
TYPES = st.fixed_dictionaries({name: st.sampled_from(kinds) for name, (_, kinds) in COLUMNS.items()})


def same(value):
    return repr(value + 0 if isinstance(value, float) else value)


def naive(old, new, key):
    """Equal rows cancel. What is left is joined where a key has one row on each side."""
    names = list((old + new)[0]) if old + new else []
    rows = {tuple(same(row[name]) for name in names): row for row in old + new}
    before, after = (Counter(tuple(same(row[name]) for name in names) for row in side) for side in (old, new))
    found = {"unchanged": (before & after).total(), "removed": [], "added": [], "changed": []}
    by_key = defaultdict(lambda: ([], []))
    for side, left in enumerate((before - after, after - before)):
        for row in map(rows.get, left.elements()):
            own = tuple(row[name] for name in key)
            by_key[own if key and None not in own else object()][side].append(row)
    for olds, news in by_key.values():
        if len(olds) == len(news) == 1:
            found["changed"].append((olds[0], news[0]))
        else:
            found["removed"] += olds
            found["added"] += news
    return found


def assert_as_naive(result, old, new, key):
    expected = naive(old, new, key)
    counts = {name: rows if name == "unchanged" else len(rows) for name, rows in expected.items()}
    assert {name: getattr(result, name) for name in counts} == counts
    assert (result.old.rows, result.new.rows) == (len(old), len(new))
    for column in result.columns:
        name = column.name
        cells = [(a[name], b[name]) for a, b in expected["changed"] if same(a[name]) != same(b[name])]
        assert column.changed == len(cells)
        for at, (figures, lone) in enumerate(((column.before, "removed"), (column.after, "added"))):
            values = [pair[at] for pair in cells] + [row[name] for row in expected[lone]]
            assert (figures.nulls, figures.values) == (values.count(None), len(values) - values.count(None))
            numbers = [v for v in values if isinstance(v, int | float | Decimal) and math.isfinite(v)]
            if numbers:
                assert (figures.min, figures.max) == (min(numbers), max(numbers))
                assert float(figures.sum) == pytest.approx(float(sum(numbers)))
    return expected


@contextmanager
def little_memory(size):
    """Makes every table one that spills, in parts that are split again, and reads it in batches of a few rows."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("lakelore.comparison.run._WIDE_BYTES", 0)
        patch.setattr("lakelore.engines.hash_join.plan._COLUMNS_AT_ONCE", 3)
        patch.setattr("lakelore.engines.hash_join.plan._VALUES_AT_ONCE", 0)
        if size:
            patch.setattr(budget.MemoryBudget, "counter_bytes", size)
            patch.setattr(frames, "_BATCH_ROWS", 7)
        yield


def as_table(rows, types):
    def column(name, kind):
        values = [row[name] for row in rows]
        return pa.array(values, pa.int8()).cast(kind) if name == "k" else pa.array(values, kind)

    return pa.table({name: column(name, kind) for name, kind in types.items()})


@st.composite
def versions(draw):
    old = draw(st.lists(ROW, max_size=25))
    new = draw(st.lists(ROW, max_size=3))
    for row in old:
        for _ in range(draw(st.sampled_from([1, 1, 1, 0, 2]))):
            other = draw(ROW)
            new.append(row | {name: other[name] for name in draw(st.sets(st.sampled_from(list(COLUMNS)), max_size=2))})
    return old, draw(st.permutations(new))


@settings(max_examples=80)
@given(versions(), TYPES, TYPES, st.sampled_from([["k"], ["k", "j"], ["k", "j", "at"], []]), st.sampled_from([0, 3000]))
def test_diff_agrees_with_a_naive_join(tmp_path_factory, rows, old_types, new_types, key, memory):
    old, new = rows
    file = tmp_path_factory.getbasetemp() / "differing.parquet"
    tables = as_table(old, old_types), as_table(new, dict(reversed(new_types.items())))
    with little_memory(memory):
        result = lakelore.diff(*tables, key=key, values="all", rows_to=file, threads=2)
    expected = assert_as_naive(result, old, new, key)
    for table, side in ((result.old, old), (result.new, new)):
        keys = [own for row in side if None not in (own := tuple(row[name] for name in key))]
        faults = (len(keys) - len(set(keys)), len(side) - len(keys)) if key else (0, 0)
        assert (table.repeated_keys, table.null_keys) == faults
    expected["changed_from"], expected["changed_to"] = ([pair[at] for pair in expected["changed"]] for at in range(2))
    labels = ("added", "removed", "changed_from", "changed_to")
    written = Counter((row["_change"], row["text"], same(row["real"])) for row in pq.read_table(file).to_pylist())
    assert written == Counter((label, row["text"], same(row["real"])) for label in labels for row in expected[label])
    assert Counter(each.change for each in result.examples) == Counter(
        {change: min(3, len(expected[change])) for change in ("added", "removed", "changed")}
    )


@pytest.mark.parametrize("kind", [Delta, MappedDelta, MergeOnReadIceberg, Hudi])
def test_versions_give_the_same_with_or_without_their_shared_files(lake, kind):
    random, table = Random(kind.__name__), kind(lake / "t")
    for _ in range(4):
        table.append(table.make_rows(random, 8))
    old, version = list(table.rows), opened(table.path).read_history(1)[0].version
    table.delete([3])
    table.merge(table.make_rows(random, 3, [5, 6]))
    # The last column repeats, so its keys also occur in the files that are not read.
    for key in (["id"], [table.schema.names[-1]], []):
        results = [
            lakelore.diff(f"{table.path}@{version}", table.path, key=key, values="all", read_all=read_all)
            for read_all in (False, True)
        ]
        for result in results:
            assert_as_naive(result, old, table.rows, key)
        assert [bool(result.shared_files) for result in results] == [True, False]
        assert results[0].partitions == results[1].partitions != []


def test_digests_that_share_their_high_bits_are_told_apart():
    random = np.random.default_rng(0)
    first, second = random.integers(0, 3, (2, 2000), np.uint64) << np.uint64(62)
    marks = unmatched(first.copy(), second[:, None], 900, Workspace(0))
    rows = list(zip(first.tolist(), second.tolist(), strict=True))
    old, new = Counter(rows[:900]), Counter(rows[900:])
    assert Counter(row for row, mark in zip(rows, marks, strict=True) if mark) == (old - new) + (new - old)


def large_pair(rows=20_000):
    random = np.random.default_rng(1)
    columns = {"id": np.arange(rows), "day": np.arange(rows) % 3, "n": random.integers(0, 100, rows)}
    old = pa.table(columns | {"text": [f"row {n}" * (1 + n // 2000) for n in range(rows)]})
    changed = old.set_column(2, "n", pa.array(columns["n"] + (columns["id"] % 2)))
    return old, pa.concat_tables([changed[100:], old[:7], old[:7]]).take(random.permutation(rows - 86))


@pytest.mark.parametrize("key", [["id"], []])
def test_the_result_does_not_depend_on_memory(lake, key, monkeypatch):
    paths = [write(lake / name, rows, partition_by="day") for name, rows in zip("ab", large_pair(), strict=True)]
    expected = lakelore.diff(*paths, key=key, values="all")
    assert (expected.unchanged, expected.changed) == (9957, 9950 * bool(key))
    with little_memory(300_000):
        assert lakelore.diff(*paths, key=key, values="all") == expected
    # Rows that are wider than the first ones suggested are compared a stretch at a time.
    monkeypatch.setattr("lakelore.comparison.run._PAIRING_BYTES", 0)
    monkeypatch.setattr("lakelore.comparison.sides.Compared.width_of", lambda *_: 1)
    with little_memory(100_000):
        assert lakelore.diff(*paths, key=key, values="all") == expected


def test_equal_rows_need_not_fit_in_memory_but_those_of_one_key_must():
    old, new = (pa.table({"k": [1] * rows, "none": pa.nulls(rows, pa.int8())}) for rows in (3000, 2500))
    with little_memory(20_000):
        for key in ([], ["none"]):
            result = lakelore.diff(old, new, key=key, values="all")
            assert (result.removed, result.added, result.unchanged) == (500, 0, 2500)
        with pytest.raises(lakelore.InputError, match="5,500 rows have the same key"):
            lakelore.diff(old, new, key="k")


def test_spark_gives_what_this_machine_does(lake, spark, tmp_path, monkeypatch):
    monkeypatch.setattr(joining, "PART_BYTES", 3 << 20)
    old, new = large_pair()
    path = write(lake / "a", old, partition_by="day")
    options = {"key": "id", "values": "all", "rows_to": tmp_path / "rows.parquet"}
    expected, rows = lakelore.diff(path, new, **options), pq.read_table(options["rows_to"])
    monkeypatch.setattr("lakelore.engines.local.engine.LocalEngine.join", None)
    assert lakelore.diff(path, spark.createDataFrame(new), spark=spark, **options) == expected
    order = [(name, "ascending") for name in rows.schema.names]
    assert pq.read_table(options["rows_to"]).sort_by(order) == rows.sort_by(order)


@pytest.mark.parametrize("edit", [{}, {"note": "other"}, {"note": None}, {"note": None, "id": 99}, {"id": 99}])
def test_long_text_is_read_again_only_if_it_matters(edit):
    old = [{"id": n, "n": n, "note": f"note {n}" * 9} for n in range(9)]
    new = [old[0] | {"n": -1}, old[1] | edit, *old[2:-1]]
    result = lakelore.diff(pa.Table.from_pylist(old), pa.Table.from_pylist(new), key="id", values="all")
    assert_as_naive(result, old, new, ["id"])
    assert result.examples[-1].old == {"n": 8, "note": old[8]["note"]}


ODD_COLUMNS = {
    "a.b `c`, *": pa.array([2**64 - 1, 0, None], pa.uint64()),
    "case": pa.array([b"\xff\x00", b"", None]),
    "CASE": pa.array([Decimal("9" * 38), Decimal("-" + "9" * 38), None], pa.decimal128(38, 0)),
    "huge": pa.array([Decimal("1" * 60), Decimal(2), None], pa.decimal256(70, 5)),
    "far": pa.array([253402300799, -62135596800, None], pa.timestamp("s", "Asia/Tokyo")),
    "clock": pa.array([86_399, 0, None], pa.time32("s")),
    "span": pa.array([-1, 2**62, None], pa.duration("ns")),
    "half": pa.array([1.5, -2, None]).cast(pa.float16()),
    "large": pa.array([1.7e308, -1.7e308, None]),
    "codes": pa.array([5, 6, None]).dictionary_encode(),
    "tags": pa.array([[("a", [1.5])], [], None], pa.map_(pa.string(), pa.list_(pa.float32()))),
    "fixed": pa.array([[1, 2], [2, 1], None], pa.list_(pa.int8(), 2)),
    "uuid": pa.array([bytes(16), bytes(range(16)), None], pa.uuid()),
}


@pytest.mark.parametrize("memory", [0, 300])
def test_odd_types_and_names(tmp_path, memory):
    old = pa.table(ODD_COLUMNS | {"nothing": pa.nulls(3), "id": [1, 2, 3]})
    new = old.take([1, 2, 0]).set_column(len(ODD_COLUMNS) + 1, "id", old["id"])
    with little_memory(memory):
        result = lakelore.diff(old, new, key="id", tolerance=0.5, values="all", rows_to=tmp_path / "rows.parquet")
        assert not lakelore.diff(old, new, key=list(ODD_COLUMNS), ignore="id").differs
    assert {each.name: each.changed for each in result.columns if each.changed} == dict.fromkeys(ODD_COLUMNS, 3)
    example = result.to_dict()["examples"][0]["old"]
    assert (example["CASE"], example["far"]) == ("9" * 38, "9999-12-31T23:59:59+00:00")
    assert "The tables differ" in str(result)
    assert pq.read_metadata(tmp_path / "rows.parquet").num_rows == 6
