"""The count of a lazy frame's write is right or missing, whoever else writes."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import duckdb
import polars as pl
import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from pyiceberg.catalog.sql import SqlCatalog

import lakelore
from lakelore import dataset_op_logger
from lakelore.storage.locator import Locator

LAST_VERSION = "spark.databricks.delta.lastCommitVersionInSession"


def ids(*bounds):
    return pa.table({"id": pa.array(range(*bounds), pa.int64())})


def append(path, *bounds):
    write_deltalake(path, ids(*bounds), mode="append")


@pytest.fixture
def table(tmp_path):
    append(tmp_path / "t", 10)
    time.sleep(0.002)
    return str(tmp_path / "t")


@pytest.fixture
def catalog(tmp_path):
    catalog = SqlCatalog("c", uri=f"sqlite:///{tmp_path}/c.db", warehouse=tmp_path.as_uri())
    catalog.create_namespace("s")
    return catalog


def test_an_incremental_load_has_the_rows_of_its_commit(table, last):
    new = pl.LazyFrame(ids(110)).join(pl.scan_delta(table), "id", "anti")
    with dataset_op_logger(table, "write") as logger:
        new.collect().write_delta(table, mode="append")
        DeltaTable(table).optimize.compact()
        logger.set(data=new)
    assert (last().row_count, last().column_count) == (100, 1)
    write_deltalake(table, ids(3), mode="append")
    lakelore.log_dataset_op(table, "write", new)
    assert last().row_count == 3


def test_a_merge_and_a_delete_count_no_copied_rows(table, last):
    with dataset_op_logger(table, "write", pl.LazyFrame(ids(8, 13))):
        merge = DeltaTable(table).merge(ids(8, 13), "s.id = t.id", "s", "t")
        merge.when_matched_update_all().when_not_matched_insert_all().execute()
    assert last().row_count == 5
    with dataset_op_logger(table, "delete", pl.LazyFrame(ids(2))):
        DeltaTable(table).delete("id < 2")
    assert last().row_count == 2


@pytest.mark.parametrize(("commits", "frames", "rows"), [(0, 1, None), (2, 1, None), (1, 0, None), (2, 2, 14)])
def test_commits_that_may_be_another_writers_give_no_count(table, last, commits, frames, rows):
    with dataset_op_logger(table, "write") as logger:
        for _ in range(commits):
            append(table, 7)
        for _ in range(frames):
            logger.set(data=pl.LazyFrame(ids(7)))
    assert last().row_count == rows


def test_a_table_in_a_bucket(bucket, last):
    with dataset_op_logger(f"{bucket.uri}/t", "write", pl.LazyFrame(ids(4))):
        url, options = Locator().locate(f"{bucket.uri}/t").native()
        write_deltalake(url, ids(4), storage_options=options)
    assert last().row_count == 4


@pytest.mark.filterwarnings("ignore:Delete operation")
def test_iceberg(catalog, last):
    table, found = catalog.create_table("s.t", ids(1).schema), []
    for action in (lambda: table.append(ids(9)), lambda: table.overwrite(ids(5)), lambda: table.delete("id < 2")):
        with dataset_op_logger(table.location(), "write", pl.LazyFrame(ids(9))):
            action()
        found.append(last().row_count)
    assert found == [9, 5, None]


def test_duckdb_is_counted_when_it_reads_and_by_its_file_when_it_writes(tmp_path, last):
    database = duckdb.connect()
    database.sql("CREATE TABLE t (id BIGINT)")
    new = database.sql("FROM range(100) r(id) ANTI JOIN t USING (id)")
    lakelore.log_dataset_op("duckdb://w/r", "read", new)
    assert last().row_count == 100
    with dataset_op_logger(tmp_path / "f.parquet", "write", new):
        new.write_parquet(str(tmp_path / "f.parquet"))
    assert last().row_count == 100
    with dataset_op_logger("duckdb://w/r", "read", new), dataset_op_logger("duckdb://w/t", "write", new):
        new.insert_into("t")
    assert [each.row_count for each in lakelore.runs()[0].operations[-2:]] == [None, None]


def test_spark_is_run_again_only_if_it_gives_the_same_rows(spark, tmp_path, last):
    spark.sql(f"CREATE TABLE tracked (id BIGINT) USING parquet LOCATION '{tmp_path}/tracked'")
    new = spark.range(0, 100, 1, 2).join(spark.table("tracked"), "id", "left_anti")
    with dataset_op_logger("tracked", "write", new):
        new.write.insertInto("tracked")
    assert (last().row_count, last().contents.column_profile) == (100, [])
    lakelore.log_dataset_op("postgresql://h/db/copy", "write", spark.table("tracked"))
    assert (last().row_count, last().contents.column_profile[0].max) == (100, 99)
    for query in ("rand() < 0.5", "id NOT IN (SELECT id FROM tracked)", "id < second(current_timestamp())"):
        with dataset_op_logger("tracked", "write", spark.range(9).where(query)):
            pass
        assert last().row_count is None
    with dataset_op_logger(tmp_path / "shared", "write", spark.range(0)):
        append(tmp_path / "shared", 7)  # Another writer's.
    assert last().row_count == 0
    spark.sql("DROP TABLE tracked")


def run_elsewhere(code):
    subprocess.run([sys.executable, "-c", code], check=True)


def append_elsewhere(table, rows):
    run_elsewhere(f"import polars; polars.DataFrame({{'id': range({rows})}}).write_delta({table!r}, mode='append')")


def append_in_a_thread(table, rows):
    with ThreadPoolExecutor() as pool:
        pool.submit(append, table, rows).result()


def insert_new(table, rows):
    table.merge(rows, "s.id = t.id", "s", "t").when_not_matched_insert_all().execute()


IDLE = {
    "merge": lambda table: insert_new(table, ids(3)),
    "update": lambda table: table.update({"id": "0"}, predicate="id < 0"),
    "delete": lambda table: table.delete("id < 0"),
}


@pytest.mark.parametrize("other", [append_elsewhere, append_in_a_thread])
@pytest.mark.parametrize("write", IDLE)
def test_a_write_that_commits_nothing_has_no_count(table, last, write, other):
    opened_before = DeltaTable(table)
    with dataset_op_logger(table, "write", pl.LazyFrame(ids(3))):
        other(table, 7)
        IDLE[write](opened_before)
    assert (DeltaTable(table).version(), last().row_count) == (1, None)


def test_a_commit_to_another_table_proves_nothing(table, last, tmp_path):
    with dataset_op_logger(table, "write", pl.LazyFrame(ids(0))):
        append(tmp_path / "audit", 1)
        append_elsewhere(table, 7)
    assert last().row_count is None


@pytest.mark.parametrize("name", ["t", "a b é"])
def test_each_way_to_write_delta_is_counted(last, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    frame, found = pl.LazyFrame(ids(4)), []
    writes = (
        lambda: write_deltalake(f"lake/{name}", ids(4)),
        lambda: write_deltalake(DeltaTable(f"lake/{name}"), ids(5), mode="append"),
        lambda: frame.sink_delta(f"lake/{name}", mode="overwrite"),
        lambda: insert_new(DeltaTable(f"lake/{name}"), ids(10)),
        lambda: DeltaTable(f"lake/{name}").update({"id": "0"}, predicate="id > 7"),
    )
    for write in writes:
        time.sleep(0.002)
        with dataset_op_logger(f"lake/{name}", "write", frame):
            write()
        found.append(last().row_count)
    assert found == [4, 5, 4, 6, 2]


def test_a_library_that_is_imported_during_the_write_is_watched(tmp_path, runs):
    code = f"""
import sys, lakelore, polars
frame = polars.LazyFrame({{"id": [1, 2]}})
with lakelore.tracked_run("job"), lakelore.dataset_op_logger({str(tmp_path / "t")!r}, "write", frame):
    assert "deltalake" not in sys.modules
    frame.sink_delta({str(tmp_path / "t")!r})
"""
    run_elsewhere(code)
    assert runs()[0].operations[0].row_count == 2


@pytest.mark.filterwarnings("ignore:Delete operation")
def test_an_iceberg_write_that_commits_nothing_has_no_count(catalog, last):
    table = catalog.create_table("s.t", ids(1).schema)
    table.append(ids(3))
    time.sleep(0.002)
    with dataset_op_logger(table.location(), "write", pl.LazyFrame(ids(3))):
        catalog.load_table("s.t").append(ids(10, 17))
        table.upsert(ids(3), ["id"])
    assert last().row_count is None


def test_new_files_in_a_folder_may_be_anothers(tmp_path, last):
    nothing = duckdb.sql("SELECT 1 AS day, 2 AS id WHERE false")
    with dataset_op_logger(tmp_path / "t", "write", nothing):
        nothing.write_parquet(str(tmp_path / "t"), partition_by=["day"])
        pl.DataFrame(ids(7)).write_parquet(tmp_path / "t/day=1/other.parquet", mkdir=True)
    assert last().row_count is None


def test_spark_s_count_stands_if_the_query_still_gives_it(spark, tmp_path, last):
    folder, found = str(tmp_path / "t"), []
    frame = spark.range(0, 6, 1, 1).selectExpr("id", "current_date() AS day")
    with dataset_op_logger(folder, "write", frame):
        frame.write.partitionBy("day").parquet(folder)
    found.append(last().row_count)
    time.sleep(0.02)
    with dataset_op_logger(folder, "write", nothing := frame.where("id < 0")):
        nothing.write.partitionBy("day").parquet(folder, mode="append")
        pl.DataFrame(ids(7)).write_parquet(tmp_path / "t/day=2020-01-01/other.parquet", mkdir=True)
    assert [*found, last().row_count] == [6, None]


@pytest.mark.parametrize(("version", "rows"), [("1", 7), ("0", None)])
def test_a_spark_session_names_its_last_delta_commit(spark, table, last, version, rows):
    """Another process and a setting stand in for Delta's connector."""
    with dataset_op_logger(table, "write", spark.range(3).where("rand() < 2")):
        append_elsewhere(table, 7)
        spark.conf.set(LAST_VERSION, version)
    spark.conf.unset(LAST_VERSION)
    assert last().row_count == rows


@pytest.mark.parametrize("is_own", [True, False])
def test_an_iceberg_commit_names_its_spark_application(spark, catalog, last, is_own):
    """Another process stands in for Iceberg's connector."""
    table = catalog.create_table("s.t", ids(1).schema)
    summary = {"spark.app.id": spark.sparkContext.applicationId if is_own else "app-other"}
    code = f"""
import pyarrow, pyiceberg.catalog.sql as sql
table = sql.SqlCatalog("c", **{catalog.properties!r}).load_table("s.t")
table.append(pyarrow.table({{"id": range(7)}}), snapshot_properties={summary!r})
"""
    with dataset_op_logger(table.location(), "write", spark.range(3).where("rand() < 2")):
        run_elsewhere(code)
    assert last().row_count == (7 if is_own else None)
