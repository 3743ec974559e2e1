"""One body of work for every engine. Spark sessions run it in a process of their own: see `__main__`."""

import json
import shutil
import sys
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import pyarrow as pa

import lakelore
from lakelore.engines.spark import engine as spark_engine
from lakelore.engines.spark import shuffling
from lakelore.engines.spark.session import own_session
from lakelore.sources import splits
from lakelore.sources.delta import snapshot

from support.lakes import shared, write
from support.output import read_docs, read_json, without_clock

ROWS = 12_000
CORPUS_TABLES = (
    "delta/spark_partitioned-table-with-dv-large",
    "delta/jkernel_column-mapping-id",
    "hudi/mor_v6_trips_8i3d",
    "iceberg/equality_delete_cross_partition",
    "iceberg/equality_deletes",
)


def write_lake(lake):
    """Orders and customers in several files each, with many distinct values; and tables that other projects wrote."""
    random = np.random.default_rng(9)
    for part in range(3):
        ids = np.arange(part, ROWS // 2, 3) * 7
        write(lake / "customers", {"customer_id": ids, "tier": [f"tier {n % 3}" for n in ids]})
        size = ROWS // 3
        numbers = np.arange(size) + part * size
        amounts = np.where(numbers % 50 == 0, np.nan, random.lognormal(3, 2, size))
        orders = {
            "order_id": numbers // 4 * 1_000_003,
            "line_number": (numbers % 4).astype(np.int8),
            "customer_id": pa.array(random.integers(0, ROWS // 2 + 90, size) * 7, mask=numbers % 11 == 0),
            "amount": pa.array(amounts, mask=numbers % 7 == 0),
            "balance": pa.array(
                [Decimal(int(n)) * 10 ** (part * 9) for n in random.integers(-900, 900, size)], pa.decimal128(38, 2)
            ),
            "placed": [
                datetime(2024, 3, 1, tzinfo=UTC) + timedelta(seconds=int(n)) for n in random.integers(0, 10**7, size)
            ],
            "due": [(datetime(2024, 4, 1) + timedelta(int(n))).date() for n in numbers % 60],
            "note": ["none" if n % 5 == 0 else f"note {n % 5000}" for n in numbers],
            "reply": [f"user{n}@example.com" if n % 45 == 0 else f"text {n % 700}" for n in numbers],
            "parcel": [None if n % 9 == 0 else {"sent": bool(n % 2), "sizes": [int(n)]} for n in numbers],
        }
        write(lake / "orders", orders)
    write(lake / "empty", pa.table({"nothing": pa.array([], pa.int32())}))
    for name in CORPUS_TABLES:
        shutil.copytree(shared("corpus") / name, lake / name)
    return lake


def results(lake, out, **engine):
    zone = {"timezone": "Europe/Oslo"}
    assert lakelore.generate(lake, out, values="all", **zone, **engine).failures == []
    keys = ["customer_id", ("order_id", "line_number"), ("note", "due")]
    found = {
        "documents": read_docs(out),
        "relations": read_json(out / "relations.json"),
        "profile": lakelore.profile(
            lake / "orders", columns=["reply", "line_number", "amount"], correlations=True, **engine
        ),
        "analysis": lakelore.analyze(
            lake / "orders", key=keys, timestamp="due", compare=("placed", "due"), **zone, **engine
        ),
        "small lake": lakelore.Lake(lake / "iceberg", **engine).find_relations(),
    }
    return without_clock(json.loads(json.dumps(found, default=lambda item: getattr(item, "to_dict", item.__str__)())))


def fail_at_first(marks):
    """In place of a file's deleted rows. By then the task has handed over the counts of earlier files."""
    from pyspark import TaskContext

    if (task := TaskContext.get()) and not task.attemptNumber():
        (Path(marks) / str(task.taskAttemptId())).touch()
        raise OSError("a passing fault")
    return np.empty(0, np.int64)


def on_spark(spark, lake, folder, bucket_options):
    """Limits are so low that the orders are shared out by files, and their columns by values."""
    found = {}
    with ExitStack() as patches:
        for patch in (
            (shuffling, "PART_ENTRIES", 8000),
            (splits, "MAX_SPLIT_BYTES", 1),
            (spark_engine, "SMALL_TABLE_BYTES", 100_000),
        ):
            patches.enter_context(mock.patch.object(*patch))
        found["results"] = results(lake, folder / "out", spark=spark)
        found["by files"] = {name: statistics(lake / name, spark=spark) for name in CORPUS_TABLES[:4:3]}
    found["frame"] = statistics(spark.range(0, 900, numPartitions=3).selectExpr("id % 70 AS `a.b`", "string(id) AS s"))
    found["bucket"] = statistics(bucket_options.pop("uri"), storage_options=bucket_options, spark=spark)

    marks, read_files = folder / "failed", snapshot._files
    marks.mkdir()

    def failing_files(*arguments):
        *earlier, last = read_files(*arguments)
        return [*earlier, replace(last, read_deleted=partial(engine_run.fail_at_first, marks))]

    with mock.patch.object(snapshot, "_files", failing_files):
        found["retried"] = statistics(lake / "customers", spark=spark)
    found["failed tasks"] = len(list(marks.iterdir()))
    return found


def statistics(table, **options):
    profile = lakelore.profile(table, values="all", **options).to_dict()["tableProfile"]
    return without_clock(json.loads(json.dumps(profile, default=str)))


if __name__ == "__main__":
    from support import engine_run

    url, lake, folder = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
    with own_session(*((None, url) if url.startswith("sc:") else (url, None))) as session:
        (folder / "found.json").write_text(json.dumps(on_spark(session, lake, folder, json.load(sys.stdin))))
