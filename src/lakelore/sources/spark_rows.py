"""Rows that only a Spark session can read, as a `Table`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING

import pyarrow as pa

from lakelore.errors import InputError, TableError
from lakelore.model.commits import Commit
from lakelore.model.fact import Fact
from lakelore.sources.conform import conform_batch
from lakelore.sources.spark_schema import described_field
from lakelore.sources.table import DataFile, Snapshot
from lakelore.storage.secrets import scrub

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

UNCOUNTED: Fact[int] = Fact.unavailable("exact", "Spark has not been asked to count them")


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def spark_cause(error: Exception) -> str:
    return scrub(str(error).strip().partition("\n")[0][:300])


class SparkFrame:
    remote = True
    format, uri = "dataframe", ""
    version: int | None = None
    commit_count: int | None = None

    def __init__(self, frame: "DataFrame") -> None:
        fields = frame.schema.fields
        if repeated := sorted({name for name in frame.columns if frame.columns.count(name) > 1}):
            raise InputError(f"Several columns are named {repeated[0]}. Give each its own name.")
        self.session = frame.sparkSession
        self._schema = pa.schema(
            described_field(f.name, f.json(), f.dataType.simpleString(), f.nullable) for f in fields
        )
        self._frame = frame.toDF(*(f"c{at}" for at in range(len(fields))))  # mapInArrow fails on unusual names.

    def read_fingerprint(self) -> str:
        return datetime.now(UTC).isoformat()  # A session cannot tell whether a view's rows have changed.

    def read_snapshot(self) -> Snapshot:
        return Snapshot(self._schema, rows=UNCOUNTED)

    def read_history(self, limit: int | None = None) -> list[Commit]:
        return []

    def read_weights(self) -> Mapping[str, int]:
        return {}

    def read_row_count(self) -> int:
        try:
            return int(self._frame.count())
        except Exception as error:
            raise TableError(spark_cause(error)) from error

    def select(self, columns: Sequence[str]) -> tuple["DataFrame", Callable[[pa.RecordBatch], pa.RecordBatch]]:
        picked = [f"c{self._schema.get_field_index(name)}" for name in columns]
        frame = self._frame.selectExpr(*(picked or ["1 AS c"]))
        return frame, partial(_conformed, list(map(self._schema.field, columns)))

    def scan(self, columns: Sequence[str], files: Sequence[DataFile] | None = None) -> Iterator[pa.RecordBatch]:
        """Brings the rows to this process, one partition at a time."""

        # This runs on the executors, which need only PyArrow.
        def packed(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            import pyarrow as arrow

            for batch in batches:
                with arrow.ipc.new_stream(sink := arrow.BufferOutputStream(), batch.schema) as writer:
                    writer.write_batch(batch)
                yield arrow.record_batch({"batch": arrow.array([sink.getvalue().to_pybytes()])})

        if files is not None:  # The rows lie in no file that lakelore knows.
            return
        try:
            frame, conform = self.select(columns)
            for row in frame.mapInArrow(packed, "batch binary").toLocalIterator():
                yield conform(pa.ipc.open_stream(row["batch"]).read_next_batch())
        except Exception as error:
            raise TableError(f"Cannot read {self.uri or 'the dataframe'}: {spark_cause(error)}") from error


def _conformed(fields: list[pa.Field], batch: pa.RecordBatch) -> pa.RecordBatch:
    return conform_batch(batch.rename_columns([field.name for field in fields] or ["rows"]), fields)
