"""Data that is set in parts adds up."""

import io

import pandas as pd
import polars as pl
import pyarrow as pa
from msgspec.structs import replace

import lakelore
from lakelore import dataset_op_logger
from lakelore.tracking import chunks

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
        logger.set(data=pa.table({"id": range(7)}))
    assert last().row_count == 7


def test_past_the_limit_chunks_keep_only_their_count_and_schema(last, monkeypatch):
    monkeypatch.setattr(chunks, "_MAX_KEPT_BYTES", 100)
    with dataset_op_logger("d", "write") as logger:
        for _ in range(3):
            logger.set(data=pa.table({"id": range(10)}))
    assert (last().row_count, last().column_count, last().contents.column_profile) == (30, 1, [])
    with dataset_op_logger("d", "write", pa.table({"id": range(10)})) as logger:
        logger.set(data=iter([1]))
    assert last().row_count is None
