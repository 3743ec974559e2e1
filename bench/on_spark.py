"""Profiles a Delta table on a local Spark cluster of two executors, and prints the times as JSON.

python on_spark.py TABLE [--peer]

With --peer, Spark's own exact aggregates then run in the same session. They leave out histograms, calendars
and all top values but the first, which lakelore computes too.
"""

import json
import os
import re
import sys
import tempfile
import time
from pathlib import Path

import pyspark
from deltalake import DeltaTable
from pyspark.sql import SparkSession, functions
from pyspark.sql.types import NumericType, StringType

import lakelore

DRIVER_HEAP = "512m"


def start_cluster(home: Path) -> SparkSession:
    for name in ("bin", "jars", "python"):  # The executors write their logs into Spark's folder.
        (home / name).symlink_to(Path(pyspark.__file__).with_name(name))
    (home / "RELEASE").touch()
    os.environ.update(SPARK_HOME=str(home), SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {"driver.memory": DRIVER_HEAP, "executor.memory": "4g", "ui.enabled": "false", "log.level": "ERROR"}
    settings["ui.showConsoleProgress"] = "false"
    builder = SparkSession.builder.master("local-cluster[2,1,4096]")
    return builder.config(map={f"spark.{key}": value for key, value in settings.items()}).getOrCreate()


def aggregates(frame) -> None:
    """Two queries for each column. One query for all columns is many times slower."""
    for field in frame.schema:
        column = functions.col(field.name)
        measured = functions.length(column) if isinstance(field.dataType, StringType) else column
        wanted = [functions.count(column), functions.min(measured), functions.max(measured)]
        if isinstance(field.dataType, NumericType):
            wanted += [functions.mean(column), functions.stddev(column)]
            wanted.append(functions.percentile(column, [0.25, 0.5, 0.75]))
        frame.agg(*wanted).collect()
        frame.groupBy(column).count().agg(functions.count(column), functions.max_by(column, "count")).collect()


def peak_mb() -> float:
    """`getrusage` would give the peak of the process that started this one, if that is higher."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6


def timed(work) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


if __name__ == "__main__":
    table = sys.argv[1]
    with tempfile.TemporaryDirectory() as folder:
        spark = start_cluster(Path(folder))
        files = spark.read.parquet(*DeltaTable(table).file_uris())
        # Both start from executors that are up and have run their code once.
        lakelore.profile(files.limit(1000).repartition(2))
        found = {"seconds": timed(lambda: lakelore.profile(table, spark=spark))}
        found["driver_mb"] = peak_mb()
        if "--peer" in sys.argv:
            aggregates(files.limit(1000))
            found["peer_seconds"] = timed(lambda: aggregates(files))
        spark.stop()
    print(json.dumps(found))
