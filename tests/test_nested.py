"""The figures of the paths within lists, maps, JSON text and variants, and the SQL that reaches them."""

import json
import math
import re
from collections import Counter

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable
from hypothesis import given, settings
from hypothesis import strategies as st

import lakelore
from lakelore.engines import budget
from lakelore.engines.cache import engine as caching
from lakelore.engines.counters import text as text_counter
from lakelore.engines.local.engine import LocalEngine
from lakelore.facts import column_profiles
from lakelore.model.statistics import ListLengths
from lakelore.sources.parquet_scanner import ParquetScanner

from support.lakes import data_files, shared, write
from support.nested import TEXT_MAP, nested_rows, paths_of, walked
from support.output import run, without_clock
from support.sharding import shard_everything

_TYPES = {type(None): "null", bool: "boolean", int: "integer", float: "number", str: "string"}
_TYPES |= {list: "array", dict: "object"}
_SCALARS = st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.text('a"\\\n\0é😀', max_size=3)
_VALUES = st.recursive(
    _SCALARS | st.floats(-9, 9),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner, max_size=3),
    max_leaves=6,
)


def profile(data, **options):
    return lakelore.profile(pa.table(data) if isinstance(data, dict) else data, **{"values": "all"} | options)


def as_json(documents, **options):
    return profile({"j": [json.dumps(each) for each in documents]}, **options)


def figures(table, **options):
    return without_clock(profile(table, **options).to_dict()["tableProfile"])


def top(path):
    return {item.value: item.count for item in path.top_values}


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nested") / "events"
    for seed in range(3):
        write(folder, nested_rows(seed, 200))
    return folder


def test_elements_count_against_their_own_number():
    found = profile({"l": [[1, 2, None], [], None, [2]], "ll": [[["a"], None], [[]], None, [["a", "b"]]]})
    assert [(each.name, each.values_count) for each in found.table_profile.column_profile] == [("l", 3), ("ll", 3)]
    assert found["l"].inside.lengths == ListLengths(min=0, median=1, mean=4 / 3, max=3, empty_count=1)
    assert (found["l[]"].values_count, found["l[]"].null_count, found["l[]"].mean) == (3, 1, 5 / 3)
    assert (found["ll[]"].null_count, found["ll[]"].inside.lengths.max, top(found["ll[][]"])) == (
        1,
        2,
        {"a": 2, "b": 1},
    )


def test_a_map_has_keys_and_values_also_in_a_slice_and_under_a_null():
    maps = pa.array([[("cut", "off")], [("a", "x"), ("b", None)], [("hidden", "y")], None, [("a", "x")]], TEXT_MAP)
    structs = pa.StructArray.from_arrays([maps], ["m"], mask=pa.array([False, False, True, False, False]))
    found = profile({"s": structs.slice(1)})
    assert (top(found["s.m{key}"]), top(found["s.m{value}"])) == ({"a": 2, "b": 1}, {"x": 2})
    assert (found["s.m{value}"].null_count, found["s.m"].inside.lengths.max) == (1, 2)


@settings(max_examples=40)
@given(st.lists(st.dictionaries(st.sampled_from("ab"), _VALUES), min_size=1, max_size=6), st.sampled_from([None, 1]))
def test_json_paths_have_the_figures_of_a_plain_walk(documents, indent):
    found = paths_of(profile({"j": [json.dumps(each, indent=indent, ensure_ascii=not indent) for each in documents]}))
    expected = walked("j", documents)
    assert found.keys() == expected.keys() - {"j"}
    for name, path in found.items():
        values = expected[name]
        assert path.types == Counter(_TYPES[type(value)] for value in values)
        assert (path.present_count, path.null_count) == (len(values), values.count(None))
        if not name.endswith("[]"):
            assert path.object_count == sum(isinstance(outer, dict) for outer in expected[name.rpartition(".")[0]])
        scalars = [value for value in values if not isinstance(value, list | dict | None)]
        if path.data_type == "string":
            assert top(path) == Counter(value if isinstance(value, str) else json.dumps(value) for value in scalars)
        elif path.data_type in ("bigint", "double"):
            kind = int if path.data_type == "bigint" else float
            assert (path.min, path.max) == (kind(min(scalars)), kind(max(scalars)))
        if lengths := [len(value) for value in values if isinstance(value, list)]:
            assert (path.inside.lengths.max, path.inside.lengths.empty_count) == (max(lengths), lengths.count(0))


def test_members_of_any_type_have_the_figures_of_a_column():
    columns = [
        *(pa.array([1, None, 1, 2], kind) for kind in (pa.uint64(), pa.decimal128(38, 2), pa.decimal256(50, 0))),
        *(pa.array([1, None, 1, 2], kind) for kind in (pa.date32(), pa.time64("us"), pa.timestamp("ns", "UTC"))),
        *(pa.array(["a", None, "a", ""], kind) for kind in (pa.string_view(), pa.binary())),
        pa.array(["a", None, "a", "b"]).dictionary_encode(),
        pa.array([True, None, True, False]),
        pa.array([math.nan, None, 1.5, 1.5]),
        pa.nulls(4),
    ]
    flat = pa.table({f"c{at}": pa.concat_arrays([each] * 5) for at, each in enumerate(columns)})
    lists = {name: pa.FixedSizeListArray.from_arrays(flat[name].chunk(0), 4) for name in flat.column_names}
    expected, found = profile(flat, values="safe"), profile(lists, values="safe")
    for name in flat.column_names:
        own, outer = found[f"{name}[]"].to_dict(), expected[name].to_dict()
        assert {key for key in outer if own[key] != outer[key]} <= {"name", "path", "timestamp", "distribution"}


def test_json_as_people_store_it():
    good = ['{"a": 1}', ' {"a": 2}\r\n', '{\n"a": 9223372036854775807\n}', '\ufeff{"a": 4}', '{"a": 5}', "[]"]
    odd = [b"", b"null", b'{"a": 1', b'{"a": "\xff"}', b"1, 2", b"[" * 100_000, None]
    found = profile({"j": pa.array([*map(str.encode, good), *odd]).view(pa.string())})
    assert found["j"].inside.document_types == {"invalid": 5, "object": 5, "null": 1, "array": 1}
    assert (found["j.a"].data_type, found["j.a"].max) == ("bigint", 2**63 - 1)
    assert as_json([{"a": 2**63}, {"a": 1}])["j.a"].types == {"integer": 1, "number": 1}


@pytest.mark.parametrize("texts", [["[INFO] up", "[WARN] down"], ["{a}", "{b}"], ['{"a": 1}', "x", "y"], ["[1 of 2]"]])
def test_other_text_has_no_paths(texts):
    assert profile({"t": texts})["t"].inside is None


def test_json_is_found_at_any_nesting():
    inner = json.dumps({"text": json.dumps([{"n": 3}])})
    found = profile({"m": pa.array([[("k", [inner])]], pa.map_(pa.string(), pa.list_(pa.string())))})
    assert found["m{value}[].text[].n"].max == 3


def test_paths_are_bounded_and_the_rest_is_counted():
    wide = as_json([{f"k{at}": 1 for at in range(1200 if row else 10)} for row in range(3)])
    assert len(paths_of(wide)) == 250
    assert {f"j.k{at}" for at in range(10)} <= paths_of(wide).keys()
    assert list(wide["j"].inside.paths_left_out.values()) == [950]
    assert "Not listed in j: 950 paths, since a column lists at most 250 paths" in str(wide)
    *_, deepest = paths_of(profile({"j": ['{"a":' * 40 + "1" + "}" * 40]})).values()
    assert (len(deepest.path), deepest.inside.paths_left_out) == (17, {"JSON is followed 16 levels deep": 1})


def test_the_paths_that_stay_are_the_most_often_present_at_any_depth():
    def document(row):
        return {"a": {f"k{at}": 1 for at in range(300 if row < 6 else 1)}, "z": {"deep": [{"last": 1}]}}

    assert {"j.a.k0", "j.z.deep[].last"} <= (found := paths_of(as_json(map(document, range(10))))).keys()
    assert (len(found), sum(found["j.a"].inside.paths_left_out.values())) == (250, 55)


def test_the_first_rows_save_scans_and_change_no_figure(monkeypatch):
    scans, count = [], LocalEngine.count
    monkeypatch.setattr(LocalEngine, "count", lambda *arguments: scans.append(1) or count(*arguments))
    documents = [{"a": {"b": [{"c": at}]}} for at in range(20)] + [{"a": {"late": {"d": "x"}, "b": [{"c": 0.5}]}}]
    rows = pa.table({"j": list(map(json.dumps, documents))})
    guessed = figures(rows)
    assert len(scans) == 2
    monkeypatch.setattr(column_profiles, "_GUESSING_ROWS", 3)
    assert figures(rows) == guessed


def test_shards_and_spilling_change_no_figure(table, monkeypatch):
    expected = figures(table)
    shard_everything(monkeypatch)
    monkeypatch.setattr(budget.MemoryBudget, "counter_bytes", 100_000)
    monkeypatch.setattr(text_counter, "_FEW_ROWS", 10)
    assert figures(table, threads=3) == expected


def test_the_cache_corrects_the_paths_and_reads_no_old_file(lake, monkeypatch):
    monkeypatch.setattr(caching, "MIN_ROWS", 0)
    read, scan = set(), ParquetScanner.scan
    monkeypatch.setattr(
        ParquetScanner,
        "scan",
        lambda self, columns, files: read.update(f.location.name for f in files) or scan(self, columns, files),
    )

    def add(day):
        rows = nested_rows(day, 600)
        write(lake / "t", rows.append_column("day", pa.array([day] * len(rows))), partition_by=["day"])

    for day in range(3):
        add(day)
    old = {file.name for file in data_files(lake / "t")}
    figures(lake / "t", values="safe")
    add(3)
    read.clear()
    corrected = figures(lake / "t", values="safe")
    assert len(read) == 1
    assert read.isdisjoint(old)
    assert corrected == figures(lake / "t", values="safe", cache=False)
    DeltaTable(lake / "t").delete("day = 1")
    assert figures(lake / "t", values="safe") == figures(lake / "t", values="safe", cache=False)


def test_spark_gives_the_same_figures(spark, tmp_path):
    """Only Spark can read a dataframe's rows, and each task counts some of them."""
    text = """to_json(named_struct('n', id % 7, 'l', sequence(0, id % 3), 'm', map(string(id), 'x')))"""
    frame = spark.range(0, 60, numPartitions=2).selectExpr(f"parse_json({text}) v", "map('k', array(id, NULL)) m")
    frame.write.parquet(str(tmp_path / "t"))
    on_spark = figures(frame)
    assert on_spark == figures(tmp_path / "t")
    assert [path["name"] for path in on_spark["columnProfile"][0]["inside"]["paths"]] == ["v.l", "v.m", "v.n"]


def check_values(path, values):
    """The expression gives the very values that were profiled."""
    values = [value for value in values if value is not None]
    assert len(values) == path.values_count, path.name
    if path.distinct_count is not None:
        assert len(set(values)) == path.distinct_count, path.name
    if path.mean is not None:
        assert math.fsum(values) / len(values) == pytest.approx(path.mean), path.name
    if path.data_type == "string":
        assert top(path).items() <= Counter(values).items(), path.name


@pytest.fixture(scope="module")
def variants(table):
    """The same documents as variants, which DuckDB shreds."""
    rows = f"SELECT TRY_CAST(payload AS JSON)::VARIANT AS payload FROM '{table}/*.parquet'"
    duckdb.sql(f"COPY ({rows}) TO '{table.parent}/v.parquet'")
    return table.parent / "v.parquet"


def test_the_expressions_run_in_duckdb(table, variants):
    for source, files in ((table, f"{table}/*.parquet"), (variants, variants)):
        paths = paths_of(profile(source))
        assert {"payload.scores{value}.won", "payload.items[].grid[][]", "payload.inner.level"} <= paths.keys()
        for path in paths.values():
            check_values(path, [row[0] for row in duckdb.sql(f"SELECT {path.sql.duckdb} FROM '{files}'").fetchall()])


def test_the_expressions_allow_any_name():
    rows = pa.table({"x": [[{"a b": 1, 'q"`': 2, "select": 3}]], "o.r": ['{"a": [4, {"b": 5}]}']})
    numbers = [path.sql.duckdb for path in paths_of(profile(rows)).values() if path.max]
    found = [[value for (value,) in duckdb.from_arrow(rows).select(sql).fetchall() if value] for sql in numbers]
    assert found == [[1], [2], [3], [4], [5]]


def test_the_expressions_run_in_spark(table, spark):
    rows = spark.read.parquet(*map(str, data_files(table)))
    for frame, source in ((rows, table), (rows.selectExpr("try_parse_json(payload) AS payload"), None)):
        if not source:
            frame.write.parquet(str(source := table.parent / "spark_variants"))
        paths = list(paths_of(profile(source)).values())
        # A query for each would take seconds. A list for each row holds the same values.
        lists = [
            re.sub(r"^explode(\(.*\))$", r"\1", sql) if "explode" in sql else f"array({sql})"
            for sql in (path.sql.spark for path in paths)
        ]
        found = frame.selectExpr(
            *(
                f"transform({sql}, v -> {'v' if path.distinct_count else 'string(v)'})"
                for sql, path in zip(lists, paths, strict=True)
            )
        ).collect()
        for at, path in enumerate(paths):
            check_values(path, [value for row in found for value in row[at] or ()])
        exploded = next(path for path in paths if path.name == "payload.items[].sku")
        check_values(exploded, [row[0] for row in frame.selectExpr(exploded.sql.spark).collect()])


def test_a_variant_has_the_paths_of_its_json(table, variants):
    def compared(source):
        paths = paths_of(profile(source, columns="payload"))
        return {name: (path.types, path.distinct_count, path.max, path.top_values) for name, path in paths.items()}

    assert "typed_value" in pq.read_schema(variants).field("payload").type.names
    assert compared(variants) == compared(table)


def test_a_variant_has_more_types_than_json(tmp_path):
    fields = """{'d': DATE '12020-01-02', 't': TIMESTAMPTZ '2020-01-01 01:00:00+00', 'n': TIMESTAMP '2020-01-01',
        'x': 'nan'::DOUBLE, 'b': 'ab'::BLOB, 'c': TIME '01:02:03', 'm': -1.25, 'long': repeat('é', 70),
        'u': '00000000-0000-0000-0000-000000000001'::UUID, 'big': range(70000)}"""
    expected = {"d": "12020-01-02", "t": "2020-01-01T01:00:00+00:00", "n": "2020-01-01T00:00:00", "m": -1.25}
    expected |= {"b": "0x6162", "c": "01:02:03.000000", "long": "é" * 70, "u": "00000000-0000-0000-0000-000000000001"}
    # The commonest type is shredded, and any other stays in the binary encoding.
    for integers in (0, 80_000):
        rows = f"SELECT {fields}::VARIANT v UNION ALL SELECT 7::VARIANT FROM range({integers})"
        duckdb.sql(f"COPY ({rows}) TO '{tmp_path}/{integers}.parquet'")
        found = profile(tmp_path / f"{integers}.parquet")
        assert {key: found[f"v.{key}"].top_values[0].value for key in expected} == expected
        assert (found["v.x"].nan_count, found["v.d"].types, found["v.big[]"].max) == (1, {"date": 1}, 69_999)
    assert top(found["v{scalar}"]) == {7: 80_000}


def test_variants_that_spark_wrote_within_lists_and_maps():
    found = profile(shared("corpus/delta/duckdb_unshredded-variant"))
    for name in ("v.key", "array_of_variants[].key", "struct_of_variants.v.key", "map_of_variants{value}.key"):
        assert found[name].types.keys() == {"integer"}
    assert found["v.key"].values_count == found.row_count


def test_a_damaged_variant_fails_by_name(tmp_path):
    kind = pa.struct([pa.field("metadata", pa.binary(), False), ("value", pa.binary())])
    pq.write_table(pa.table({"v": pa.array([(b"\x01\0\0", b"\x02\x09")], kind)}), tmp_path / "t.parquet")
    with pytest.raises(lakelore.TableError, match="a variant is damaged"):
        profile(tmp_path / "t.parquet")


def test_every_output_shows_the_paths(table, out):
    lakelore.generate(table, out)
    markdown, page = ((out / f"tables/events.{kind}").read_text() for kind in ("md", "html"))
    sql = "json_extract_string(TRY_CAST(payload AS JSON), '$.coupon')"
    for shown in (markdown, page, run("profile", table).stdout):
        assert re.search(r"payload\.coupon.*?resent in [12]\d\.\d% of 5\d\d objects", shown, re.DOTALL)
        assert "0 to 3 members" in shown
        assert "planted" not in shown
    assert sql in page
    assert f"\n{sql} -- payload.coupon\n" in markdown
