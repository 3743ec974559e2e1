"""The files in which rows pass between lakelore and an engine."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from lakelore.standardize.engines.engine import FileFormat
from lakelore.standardize.errors import SqlError
from lakelore.standardize.sql.types import as_spark_reads

_FILE_BYTES = 128 << 20
_BATCH_ROWS = 1 << 16


def write_files(batches: Iterable[pa.RecordBatch], schema: pa.Schema, folder: Path, kind: FileFormat) -> None:
    """Writes several files, which the engine reads in parallel. Even without rows it writes one, for the schema."""
    folder.mkdir(exist_ok=True)
    rest, number, more = iter(batches), 0, True
    while more:
        path, written, more = str(folder / f"{number}.{kind}"), 0, False
        with pq.ParquetWriter(path, schema) if kind == "parquet" else pa.ipc.new_file(path, schema) as writer:
            for batch in rest:
                writer.write_table(pa.table(batch), _BATCH_ROWS)
                if more := (written := written + batch.nbytes) > _FILE_BYTES:
                    break
        number += 1


def within(field: pa.Field) -> list[pa.Field]:
    """Returns the field, and all that are nested in it."""
    return [field, *(inner for at in range(field.type.num_fields) for inner in within(field.type.field(at)))]


def is_stored_as(stored: pa.Schema, wanted: pa.Schema) -> bool:
    """Returns whether a Parquet file has these columns in just these types, so that no reader has to convert them."""
    fields = {field.name: field for field in stored}
    if not set(wanted.names) <= set(fields):
        return False
    kinds = [each.type for name in wanted.names for each in within(fields[name])]
    if any(
        pa.types.is_unsigned_integer(kind) or pa.types.is_null(kind) or getattr(kind, "unit", "us") != "us"
        for kind in kinds
    ):
        return False
    try:
        return all(as_spark_reads(fields[field.name].type) == field.type for field in wanted)
    except SqlError:
        return False
