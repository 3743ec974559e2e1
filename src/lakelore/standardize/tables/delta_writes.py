"""Makes staged Parquet files the whole content of a Delta table, in one commit."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import CommitProperties, DeltaTable, PostCommitHookProperties, WriterProperties, write_deltalake
from deltalake.exceptions import DeltaError
from deltalake.fs import DeltaStorageHandler

from lakelore.storage.location import Location

# Says that the files in a folder without a log are from a first write that did not end.
UNFINISHED = "_lakelore_first_write"
# delta-rs queues dozens of batches, so small ones bound its memory.
_BATCH_ROWS = 1 << 13
# A small dictionary gives up early on columns of unique values.
_PARQUET = WriterProperties(compression="SNAPPY", dictionary_page_size_limit=128 << 10, write_batch_size=_BATCH_ROWS)


def overwrite(
    location: Location,
    table: DeltaTable | None,
    files: Sequence[Path],
    schema: pa.Schema,
    user_metadata: str,
    new_schema: bool,
) -> None:
    """delta-rs partitions the rows, enforces the table's constraints and upgrades its protocol."""

    def batches() -> Iterator[pa.RecordBatch]:
        for file in files:
            with pq.ParquetFile(file, pre_buffer=False) as source:
                yield from (batch.cast(schema) for batch in source.iter_batches(_BATCH_ROWS, use_threads=False))

    url, options = location.native()
    if not location.remote:
        os.makedirs(location.uri, exist_ok=True)
    store = DeltaStorageHandler(url, options)
    if not table:
        store.open_output_stream(UNFINISHED).close()
    write_deltalake(
        table or url,
        pa.RecordBatchReader.from_batches(schema, batches()),
        mode="overwrite" if table else "error",
        schema_mode="overwrite" if table and new_schema else None,
        storage_options=options,
        writer_properties=_PARQUET,
        # Without retries, a commit by someone else since the run began fails this one instead of mixing with it.
        commit_properties=CommitProperties({"userMetadata": user_metadata}, max_commit_retries=0),
        post_commithook_properties=PostCommitHookProperties(cleanup_expired_logs=False),
    )
    if not table:
        with suppress(DeltaError, OSError):  # No reader minds a file that the log does not name.
            store.delete_file(UNFINISHED)
