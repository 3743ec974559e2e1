"""A figure is right, or missing: lazy frames, commits and chunks."""

import io
import time

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from msgspec.structs import replace

import lakelore
from lakelore import dataset_op_logger, tracked_run
from lakelore.storage.locator import Locator
from lakelore.tracking import chunks


@pytest.fixture
def last(runs):
    with tracked_run("job"):
        yield lambda: runs()[-1].operations[-1]


def ids(*bounds):
    return pa.table({"id": pa.array(range(*bounds), pa.int64())})


def append(path, *bounds):
    write_deltalake(path, ids(*bounds), mode="append")


@pytest.fixture
def table(tmp_path):
    append(tmp_path / "t", 10)
    time.sleep(0.002)
    return str(tmp_path / "t")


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
def test_iceberg(tmp_path, last):
    from pyiceberg.catalog.memory import InMemoryCatalog

    catalog = InMemoryCatalog("c", warehouse=tmp_path.as_uri())
    catalog.create_namespace("s")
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


CSV = "n,word,code\n1,,1\n2,,2\n,a,3\n4.5,b,x\n5,a,5\n"


def test_chunks_add_up_to_the_statistics_of_the_whole(last):
    lakelore.log_dataset_op("d", "read", pd.read_csv(io.StringIO(CSV)))
    whole = last()
    with dataset_op_logger("d", "read") as logger:
        for chunk in pd.read_csv(io.StringIO(CSV), chunksize=2):
            logger.set(data=chunk)
    assert (last().row_count, last().contents.columns) == (5, whole.contents.columns)
    profiles = [[replace(each, timestamp="") for each in found.contents.column_profile] for found in (last(), whole)]
    assert profiles[0] == profiles[1]


def test_the_same_data_counts_once_and_a_refilled_list_each_time(last):
    rows = [{"n": 1}]
    with dataset_op_logger("d", "read", rows) as logger:
        rows.append({"n": 2})
        logger.set(data=rows)
        rows[:] = [{"n": 3}]
        logger.set(data=rows).set(data=[]).set(data=pl.DataFrame({"n": [4], "more": ["x"]}))
    assert (last().row_count, last().column_count, last().contents.column_profile[0].mean) == (4, 2, 2.5)
    with logger:
        logger.set(data=ids(7))
    assert last().row_count == 7


def test_past_the_limit_chunks_keep_only_their_count_and_schema(last, monkeypatch):
    monkeypatch.setattr(chunks, "_MAX_KEPT_BYTES", 100)
    with dataset_op_logger("d", "write") as logger:
        for _ in range(3):
            logger.set(data=ids(10))
    assert (last().row_count, last().column_count, last().contents.column_profile) == (30, 1, [])
    with dataset_op_logger("d", "write", ids(10)) as logger:
        logger.set(data=iter([1]))
    assert last().row_count is None
