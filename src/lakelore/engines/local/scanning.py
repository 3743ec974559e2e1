"""A table's rows in chunks, decoded with the help of threads that have nothing else to do."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from itertools import chain

import pyarrow as pa

from lakelore.engines.chunks import Chunk, chunks_of
from lakelore.engines.workers import Workers
from lakelore.sources.table import PortableTable, Table
from lakelore.storage.prefetch import prefetch

_LITTLE_FILE_BYTES = 128 << 10
_LITTLE_FILE_ROWS = 1 << 12
_FILES_AT_ONCE = 16
_PARTS_AHEAD = 16
# More would only wait for the interpreter.
_OPENERS = 2


def scan_chunks(table: Table, names: Sequence[str], workers: Workers, is_only_scan: bool = True) -> Iterator[Chunk]:
    if is_only_scan and workers.threads > 1 and not table.remote and has_many_little_files(table):
        chunks = chunks_of(_opened_ahead(table, names))
    else:
        chunks = chunks_of(table.scan(names))
    ahead: Future[Chunk | None] | None = None
    # Each next chunk is offered to the pool, and taken back if no thread has begun on it.
    while chunk := (ahead.result() if ahead and not ahead.cancel() else next(chunks, None)):
        workers.check()
        ahead = workers.pool.submit(next, chunks, None) if workers.threads > 1 and chunk.is_full else None
        yield chunk


def has_many_little_files(table: Table) -> bool:
    """Then opening them is most of the work."""
    files = table.read_snapshot().files if isinstance(table, PortableTable) else ()
    return len(files) >= 4 * _FILES_AT_ONCE and all(
        file.size <= _LITTLE_FILE_BYTES and (file.rows or 0) <= _LITTLE_FILE_ROWS for file in files
    )


def _opened_ahead(table: Table, names: Sequence[str]) -> Iterator[pa.RecordBatch]:
    files = table.read_snapshot().files
    parts = (files[start : start + _FILES_AT_ONCE] for start in range(0, len(files), _FILES_AT_ONCE))
    return chain.from_iterable(prefetch(lambda part: list(table.scan(names, part)), parts, _OPENERS, _PARTS_AHEAD))
