"""The code on a table's page gives the rows and columns that the page describes."""

import gzip
import shutil
from datetime import UTC, date, datetime

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import csv
from pyiceberg.catalog.sql import SqlCatalog

import lakelore

from support.lakes import add, create, field, shared, write
from support.output import all_text
from support.plain_files import put
from support.releases import ARCHIVES, unpack
from support.servers import answering
from support.snippets import table_pages
from support.unity import UnityStub, column

pytestmark = pytest.mark.filterwarnings("ignore:In .*, ")

ALL, NONE = {"PyArrow", "pandas", "Polars", "Spark"}, set()
TWO, OTHER = {"n": [1, 2], "word": ["a", "b"]}, {"cause": ["x"], "cost": [1.5], "paid": [True]}
NEVER = pa.array([datetime(9999, 12, 31, tzinfo=UTC)], pa.timestamp("us", "UTC"))

# For each table: its files, its rows, its columns, and the libraries that read it without lakelore.
PLAIN = {
    "commas": ({"part-0.csv": "n,word\n1,a\n2,b\n"}, 2, 2, NONE),
    "tabs": ({"part-0.tsv": "n\tword\n1\ta\n2\tb\n"}, 2, 2, NONE),
    "semicolons": ({"part-0.csv": "\ufeffn;cost\r\n1;1,5\r\n", "part-1.csv": "COST|n|more\n2.5|2|x\n"}, 2, 3, NONE),
    "report": ({"part-0.csv": "Sales by shop\n\nn,a,b\n1,2,3\n4,5,6\nNote: not audited,,\n"}, 2, 3, NONE),
    "packed": ({"day=2024-05-01/part-0.csv.gz": gzip.compress(b"n,word\n1,a\n")}, 1, 3, NONE),
    "headless": ({"part-0.csv": "1,2\n3,4\n"}, 2, 2, NONE),
    "lines": ({"part-0.jsonl": '{"n": 1}\n{"n": 2, "more": {"k": [1]}}\n'}, 2, 2, NONE),
    "array": ({"part-0.json": '[{"n": 1}, {"n": 2}]'}, 2, 1, NONE),
    "bare_lines": ({"000000_0": '{"n": 1}\n{"n": 2}\n'}, 2, 1, NONE),
    "parts": ({"part-0.parquet": TWO, "part-1.parquet": TWO, "_SUCCESS": "", ".part-0.crc": "x"}, 4, 2, ALL),
    "bare": ({"000000_0": TWO}, 2, 2, ALL),
    "hive": ({"day=2024-05-01/shop=a/0.parquet": TWO, "day=2024-05-02/shop=b/0.parquet": TWO}, 4, 4, ALL),
    "months": ({"month=04/0.parquet": TWO, "month=11/0.parquet": TWO}, 4, 3, ALL),
    "years": ({"2023/0.parquet": TWO, "2024/0.parquet": TWO}, 4, 2, NONE),
    "codes": ({"code=007/0.parquet": TWO}, 2, 3, NONE),
    "uneven": ({"a=x/0.parquet": TWO, "a=y/b=z/0.parquet": TWO}, 4, 4, NONE),
    "key_in_files": ({"N=1/0.parquet": TWO}, 2, 2, NONE),
    "underscore": ({"_day=a/0.parquet": TWO}, 2, 3, NONE),
    "merged": ({"part-0.parquet": {"n": [1]}, "part-1.parquet": TWO}, 3, 2, NONE),
    "widened": ({"part-0.parquet": {"n": [1]}, "part-1.parquet": {"n": [1.5]}}, 2, 1, NONE),
    "unsigned": ({"part-0.parquet": {"n": pa.array([1], pa.uint64())}}, 1, 1, NONE),
    "wide": ({"part-0.parquet": {"n": pa.array([1], pa.decimal256(50, 0))}}, 1, 1, NONE),
    "unnamed": ({"part-0.parquet": {"": [1], "a.b": [2]}}, 1, 2, NONE),
    "endless": ({"part-0.parquet": {"until": NEVER}}, 1, 1, NONE),
    "strays": ({"part-0.parquet": TWO, "part-1.parquet.tmp": TWO, "notes.md": "x", "Thumbs.db": "x"}, 2, 2, NONE),
    "empty_part": ({"part-0.parquet": TWO, "part-1.parquet": ""}, 2, 2, NONE),
    "staged": ({"part-0.parquet": TWO, "_staging/part-1.parquet": TWO}, 2, 2, NONE),
    "uncommitted": ({"part-0.parquet": TWO, "_started_7": "", "part-00000-tid-7-a-1-1.parquet": TWO}, 2, 2, NONE),
    "columnar": ({"k=a/part-0.orc": TWO, "k=b/part-0.orc": TWO}, 4, 3, ALL),
    "columnar_merged": ({"part-0.orc": {"n": [1]}, "part-1.orc": TWO}, 3, 2, NONE),
    "a[1]*": ({"part-0.parquet": TWO}, 2, 2, NONE),
    """l'a"k`e <1> é %20 {x}""": ({"part-0.csv": "n,word\n1,a\n"}, 1, 2, NONE),
    "t@1": ({"part-0.parquet": TWO}, 2, 2, NONE),
}
# These share their folders. A glob of the first's name would match the second's file too.
SHARING = {
    "shared.sales": ({"shared/sales_1.parquet": TWO, "shared/sales_2.parquet": TWO}, 4, 2, NONE),
    "shared.sales_returns": ({"shared/sales_returns.parquet": OTHER}, 1, 3, ALL),
    "shared.list[1]": ({"shared/list[1].tsv": "n\tword\n1\ta\n"}, 1, 2, NONE),
    "outer": ({"outer/part-0.parquet": TWO}, 2, 2, NONE),
    "outer.inner": ({"outer/inner/part-0.parquet": OTHER}, 1, 3, ALL),
    "daily.orders": ({"daily/2024-05-01/orders.parquet": TWO, "daily/2024-05-02/orders.parquet": TWO}, 4, 2, NONE),
    "daily.stock": ({"daily/2024-05-01/stock.parquet": OTHER, "daily/2024-05-02/stock.parquet": OTHER}, 2, 3, NONE),
    "both": ({"both/part-0.parquet": TWO}, 2, 2, NONE),
    "both.csv": ({"both/part-0.csv": OTHER}, 1, 3, NONE),
}
CORPUS = {
    "delta/made_type_widening_with_dv": {"Spark"},
    "delta/rs_table_with_deletion_logs": ALL,
    "delta/dat_column_mapping": ALL,
    "delta/dat_iceberg_compat_v1": ALL,
    "delta/rs_table_with_edge_timestamps": ALL,
    "iceberg/equality_delete_cross_partition": NONE,
    "iceberg/add_columns_with_defaults_in_struct": NONE,
    "hudi/mor_v6_nonpartitioned_rollback": {"Spark"},
    "parquet/repeated_no_annotation": ALL,
    "parquet/byte_array_decimal": ALL - {"Spark"},
    "parquet/byte_stream_split_zstd": ALL - {"Spark"},
}


def pages_of(roots, out, **options):
    assert lakelore.generate(roots, out, relations=False, **options).failures == []
    return table_pages(out)


@pytest.fixture(scope="module")
def plain_pages(tmp_path_factory):
    """The pages are those of `publish`, which has only the stored documents."""
    lake, out = tmp_path_factory.mktemp("my lake"), tmp_path_factory.mktemp("out")
    for name, (files, *_) in PLAIN.items():
        put(lake / name, files)
    for files, *_ in SHARING.values():
        put(lake, files)
    pd.DataFrame(TWO).set_index("word").to_parquet(lake / "indexed.parquet")
    pages_of(lake, out)
    away = lake.rename(f"{lake} away")
    lakelore.publish(out)
    away.rename(lake)
    return table_pages(out)


@pytest.mark.parametrize(("name", "case"), (PLAIN | SHARING | {"indexed": ({}, 2, 2, ALL)}).items())
def test_plain_files(plain_pages, name, case):
    page, (_, rows, columns, libraries) = plain_pages[name], case
    assert (page.shape[0], len(page.shape[1]), page.without_lakelore) == (rows, columns, libraries)
    assert ("Polars" in page.code) == (name not in ("wide", "unnamed"))
    page.check()


def test_spark_gives_the_same_rows(plain_pages, spark):
    pages = [page for page in plain_pages.values() if "Spark" in page.code]
    assert {page.doc["format"] for page in pages} == {"parquet", "orc"}
    for page in pages:
        frame, ours = page.run("Spark", spark=spark), lakelore.read_table(page.doc["uri"]).to_pylist()
        assert frame.columns == page.shape[1]
        assert sorted(repr(row.asDict()) for row in frame.collect()) == sorted(map(repr, ours))


def test_partitions_have_the_pages_types(plain_pages):
    first = {"n": 1, "word": "a"}
    assert plain_pages["hive"].run("PyArrow").to_pylist()[0] == first | {"day": date(2024, 5, 1), "shop": "a"}
    assert plain_pages["codes"].run("PyArrow").to_pylist()[0] == first | {"code": "007"}


def test_tables_that_other_projects_wrote(out):
    pages = {page.doc["uri"]: page for page in pages_of([shared(f"corpus/{name}") for name in CORPUS], out).values()}
    for name, libraries in CORPUS.items():
        page = pages[str(shared(f"corpus/{name}"))]
        assert page.without_lakelore == libraries, name
        page.check()


def test_delta_and_iceberg(lake, out, tmp_path):
    write(lake / "with space", TWO, partition_by=["word"])
    write(lake / "odd #é", TWO)
    blank = add(lake / "blank", {"n": [1]}, {"key": ""})
    create(lake / "blank", [field("n", "long"), field("key", "string")], blank, partition_by=["key"])
    iceberg = SqlCatalog("shop", uri=f"sqlite:///{tmp_path}/catalog.db", warehouse=f"file://{lake}")
    iceberg.create_namespace("db")
    iceberg.create_table("db.t", pa.table(TWO).schema).append(pa.table(TWO))
    iceberg.load_table("db.t").delete("n = 1")
    shutil.copytree(lake / "db/t", lake / "db/moved")
    pages = pages_of(lake, out)
    expected = {"with space": ALL, "odd #é": NONE, "blank": {"Spark"}, "db.t": ALL, "db.moved": NONE}
    assert {name: page.without_lakelore for name, page in pages.items()} == expected
    for page in pages.values():
        page.check()


@pytest.mark.filterwarnings("ignore:No folder matches")
def test_globs_folder_settings_and_overlapping_roots(lake, out, tmp_path):
    put(lake, {"one/north.parquet": TWO, "one/south.parquet": OTHER, "t/k=1/0.parquet": TWO, "t/k=2/0.parquet": TWO})
    put(lake, {"u/k=1/0.parquet": TWO, "u/k=2/0.parquet": TWO, "a.b/part-0.csv": TWO, "a.b/part-0.orc": TWO})
    put(lake, {"a/b/part-0.csv": OTHER, "a/b/part-0.orc": OTHER})
    put(tmp_path, {"pos/pos_1.csv": TWO, "pos/pos_2.csv": TWO, "pos/other.csv": OTHER})
    put(tmp_path, {"g/x/0.parquet": TWO, "g/x/1.parquet": TWO, "g/y/0.parquet": OTHER})
    (settings := tmp_path / "lakelore.yaml").write_text("folders: {one: table, t/k=2: skip}")
    roots = [lake / "u/k=1", lake, tmp_path / "pos/pos_*.csv", tmp_path / "g/*/0.parquet"]
    pages = pages_of(roots, out, config=settings)
    assert [pages[name].shape[0] for name in ("one", "t", "u", "u~2", "pos", "x", "a.b.csv~2")] == [3, 2, 2, 2, 4, 2, 2]
    assert pages["pos"].code["PyArrow"].endswith(f'lakelore.read_table("{roots[2]}")')
    for page in pages.values():
        page.check()


def test_a_new_neighbour_changes_the_code_of_an_unchanged_table(lake, out):
    put(lake, {"t/part-0.parquet": TWO})
    assert pages_of(lake, out)["t"].without_lakelore == ALL
    put(lake, {"t/inner/part-0.parquet": OTHER})
    assert lakelore.generate(lake, out, relations=False).unchanged == ["t"]
    table_pages(out)["t"].check()


def test_the_code_assumes_the_time_zone_that_the_run_did(lake, out):
    file = add(lake / "t", {"n": [1]}, {"at": "2024-01-01 12:00:00"})
    create(lake / "t", [field("n", "long"), field("at", "timestamp")], file, partition_by=["at"])
    table = pages_of(lake, out, timezone="Europe/Oslo")["t"].run("PyArrow")
    assert table["at"].to_pylist() == [datetime(2024, 1, 1, 11, tzinfo=UTC)]


def test_a_withheld_folder_is_reached_without_its_value(lake, out):
    write(lake / "email=ann@example.com/orders", TWO)
    (page,) = pages_of(lake, out).values()
    page.check()
    assert "ann@" not in all_text(out)


def test_tables_of_catalogs_are_read_through_them(lake, out, tmp_path, monkeypatch):
    put(lake, {"text/part-0": "1,a\n2,b\n"})
    unity, columns = UnityStub(), [column("n", "long", 0), column("word", "string", 1)]
    unity.add("main.my-sales.orders", write(lake / "orders", TWO).as_uri())
    unity.add("main.my-sales.text", (lake / "text").as_uri(), data_source_format="CSV", columns=columns)
    unity.add("main.my-sales.recent", columns=columns)
    monkeypatch.setenv("PYICEBERG_CATALOG__SHOP__URI", uri := f"sqlite:///{tmp_path}/catalog.db")
    iceberg = SqlCatalog("shop", uri=uri, warehouse=f"file://{lake}")
    iceberg.create_namespace("db")
    iceberg.create_table("db.t", pa.table(TWO).schema).append(pa.table(TWO))
    with answering(unity) as url:
        monkeypatch.setenv("DATABRICKS_HOST", url)
        monkeypatch.setenv("DATABRICKS_TOKEN", unity.TOKEN)
        pages = pages_of(["uc://main", "iceberg://shop"], out)
        view = pages.pop("main.my-sales.recent")
        assert [page.shape for page in pages.values()] == [(2, ["n", "word"])] * 3
        for page in pages.values():
            page.check()
        with pytest.raises(lakelore.TableError, match="only through a query engine"):
            lakelore.read_table("main.`my-sales`.recent")
    asked = []
    view.run("Spark", spark=type("Session", (), {"table": asked.append}))
    assert (list(view.code), asked) == (["Spark"], ["main.`my-sales`.recent"])


def test_the_documents_of_the_first_release_give_working_code(tmp_path):
    out = unpack(ARCHIVES[0], tmp_path) / "catalog"
    old_lake = next(iter(table_pages(out).values())).doc["uri"].rpartition("/lake/")[0]
    for file in out.rglob("*.json"):
        file.write_text(file.read_text().replace(old_lake, str(tmp_path)))
    lakelore.publish(out)
    pages = table_pages(out)
    assert len(pages) > 1
    for page in pages.values():
        page.check()


NAMES = st.sampled_from(["part-0", "part-1", "sales_1", "sales_2", "sales", "stock", "_hidden"])
FOLDERS = st.lists(st.sampled_from(["t", "sales", "k=1", "k=2", "2024", "_tmp", "env=prod"]), max_size=3)
FILES = st.tuples(FOLDERS, NAMES, st.sampled_from([".parquet", ".parquet", ".csv", ".parquet.tmp"]))


@settings(max_examples=10)
@given(st.dictionaries(FILES.map(lambda f: "/".join([*f[0], f[1] + f[2]])), st.sampled_from([TWO, OTHER]), min_size=3))
def test_any_arrangement_of_files(tmp_path_factory, files):
    put(lake := tmp_path_factory.mktemp("lake"), files)
    lakelore.generate(lake, out := tmp_path_factory.mktemp("out"), relations=False)
    for page in table_pages(out).values():
        page.check()


def test_read_table_takes_columns_a_limit_and_a_version(lake):
    write(write(lake / "t", TWO), {"n": [3], "word": ["c"]})
    assert lakelore.read_table(f"{lake}/t@0").to_pydict() == TWO
    assert lakelore.read_table(lake / "t", columns="WORD").to_pydict() == {"word": ["a", "b", "c"]}
    assert [len(lakelore.read_table(lake / "t", limit=limit)) for limit in (0, 1, 3, 9)] == [0, 1, 3, 3]
    assert lakelore.Lake(lake).read_table("t", columns=["word", "n"], limit=1).to_pylist() == [{"word": "a", "n": 1}]
    for wrong, message in ({"limit": -1}, "whole number"), ({"columns": "wrod"}, "word"), ({"timezone": "x"}, "x"):
        with pytest.raises(lakelore.InputError, match=message):
            lakelore.read_table(lake / "t", **wrong)


def test_read_table_gives_one_layout_of_text(lake):
    pq.write_table(pa.table({"word": pa.array(["a"] * 500).dictionary_encode()}), lake / "part-0.parquet")
    pq.write_table(pa.table({"word": pa.array(["b"], pa.string_view())}), lake / "part-1.parquet")
    assert lakelore.read_table(lake).equals(pa.table({"word": pa.array(["a"] * 500 + ["b"], pa.large_string())}))


@pytest.mark.parametrize("kind", ["delta", "csv"])
def test_columns_that_threads_read_apart_stay_in_their_rows(lake, monkeypatch, kind):
    rows = pa.table({"n": range(3000), "word": [f"w{n}" for n in range(3000)], "half": [n / 2 for n in range(3000)]})
    for at in range(3):
        part = rows.slice(1000 * at, 1000)
        write(lake, part) if kind == "delta" else csv.write_csv(part, lake / f"part-{at}.csv")
    monkeypatch.setattr("lakelore.facts.rows._BYTES_FOR_A_THREAD", 1)
    monkeypatch.setattr(pa, "cpu_count", lambda: 2)
    found = lakelore.read_table(lake)
    assert (found.column_names, found.sort_by("n").to_pydict()) == (rows.column_names, rows.to_pydict())
