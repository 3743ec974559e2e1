"""Reads a table's Parquet data files as batches in the table's schema."""

import sys
from collections.abc import Iterator, Sequence
from itertools import chain, groupby, islice

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow.parquet import FileMetaData, ParquetReader

from lakelore.errors import TableError
from lakelore.sources.batch_sizes import BATCH_BYTES, LITTLE_ROWS, read_ahead, without_little_ones
from lakelore.sources.conform import absent, conform, fits, without_views
from lakelore.sources.file_schema import footer_schema, with_encodings
from lakelore.sources.legacy_times import corrections
from lakelore.sources.parquet_files import check_as_recorded, explained, open_reader, schema_text
from lakelore.sources.row_groups import Layout, RowGroup, runs_of
from lakelore.sources.table import DataFile

_CACHED_FOOTER_BYTES = 16 << 20
_CACHED_LAYOUTS = 32
_FOOTER_REQUEST = 1 << 16
_PREFETCH_ROW_GROUPS = 4
_LITTLE_FILE_BYTES = 64 << 10
_LITTLE_FILES_AT_ONCE = 32


class ParquetScanner:
    """Safe to share between threads that scan different columns."""

    def __init__(self, schema: pa.Schema, timezone: str = "UTC") -> None:
        self._timezone = timezone
        self._fields = {field.name: field for field in schema}
        self._footers: dict[str, tuple[FileMetaData, Layout]] = {}
        self._footer_bytes = 0
        self._sizes: dict[str, int] = {}
        self._layouts: dict[str, Layout] = {}

    def scan(self, columns: Sequence[str], files: Sequence[DataFile]) -> Iterator[pa.RecordBatch]:
        if not files:
            return
        location = files[0].location
        selection = _Selection([self._fields[name] for name in columns])
        remember = len(columns) < len(self._fields)
        if location.remote:
            opened = location.map(lambda file: self._row_groups(file, remember), files)
            read = map(selection.read, chain.from_iterable(opened))
            for batches in location.map(lambda batches: read_ahead(batches, BATCH_BYTES), read, _PREFETCH_ROW_GROUPS):
                yield from batches
        else:
            # Taking each step for many little files at once keeps its code in the processor's cache.
            opened = ([part for file in some for part in self._row_groups(file, remember)] for some in _runs(files))
            yield from without_little_ones(chain.from_iterable(map(selection.read, chain.from_iterable(opened))))

    def weights(self, file: DataFile) -> dict[str, int]:
        """Returns the uncompressed bytes of each column in a file's first row group."""
        for part in self._row_groups(file, remember_footer=True):
            group = part.footer.row_group(part.indices[0])
            sizes = ((name, map(group.column, leaves)) for name, leaves in part.layout.leaves.items())
            return {name: sum(chunk.total_uncompressed_size for chunk in chunks) for name, chunks in sizes}
        return {}

    def _row_groups(self, file: DataFile, remember_footer: bool) -> list[RowGroup]:
        with explained(file):
            source = file.location.open(file.size)
            uri, size = file.location.uri, source.size()
            if self._sizes.setdefault(uri, size) != size:
                raise TableError(f"The data file {uri} changed while it was read. Try again.")
            if known := self._footers.get(uri):
                reader, (footer, layout) = None, known
            else:
                reader = open_reader(source, None)
                footer, layout = reader.metadata, self._layout_of(reader)
                if remember_footer and self._footer_bytes < _CACHED_FOOTER_BYTES:
                    self._footers[uri] = footer, layout
                    self._footer_bytes += footer.serialized_size
            deleted = file.read_deleted() if file.read_deleted else None
            parts, first_row = [], 0
            corrected = corrections(footer, layout.int96, self._timezone)
            for indices, rows in runs_of(footer):
                parts.append(RowGroup(file, source, reader, footer, layout, corrected, indices, first_row, deleted))
                first_row += rows
            check_as_recorded(file, size, first_row)
        return parts

    def _layout_of(self, reader: ParquetReader) -> Layout:
        if (layout := self._layouts.get(text := schema_text(reader.metadata))) is None:
            if len(self._layouts) >= _CACHED_LAYOUTS:
                self._layouts = {}
            layout = self._layouts[text] = Layout.of(reader, list(self._fields.values()))
        return layout


class _Selection:
    """Turns row groups into batches of some of the table's columns."""

    def __init__(self, fields: list[pa.Field]) -> None:
        self._fields = {field.name: field for field in fields}
        self._ready: pa.Schema | None = None

    def read(self, part: RowGroup) -> Iterator[pa.RecordBatch]:
        file, leaves = part.file, part.layout.leaves
        stored = sorted(
            (name for name in self._fields if name in leaves and name not in file.partition), key=leaves.__getitem__
        )
        start = part.first_row
        with explained(file):
            for batch in part.decode([leaf for name in stored for leaf in leaves[name]]):
                rows = batch.num_rows
                batch = self._conform(part.corrected(batch, stored) if part.corrections else batch, stored)
                if len(stored) < len(self._fields):
                    for name, field in self._fields.items():
                        if name in file.partition:
                            batch = batch.append_column(name, constant(file.partition[name], field, rows))
                        elif name not in leaves:
                            batch = batch.append_column(name, absent(field, rows))
                yield batch if part.deleted is None else _without(batch, part.deleted, start)
                start += rows

    def _conform(self, batch: pa.RecordBatch, names: list[str]) -> pa.RecordBatch:
        schema = batch.schema
        if schema.names == names:
            # Most files of a table are alike, and need nothing done.
            if self._ready is not None and schema.equals(self._ready):
                return batch
            if all(fits(field.type, self._fields[field.name].type) for field in schema):
                self._ready = schema
                return batch
        arrays = [conform(array, self._fields[name]) for array, name in zip(batch.columns, names, strict=True)]
        return pa.RecordBatch.from_arrays(arrays, names)


class FooterReader:
    """Files in a row are mostly alike, and then share one schema."""

    def __init__(self) -> None:
        self._last: tuple[object, pa.Schema] | None = None

    def read(self, file: DataFile) -> tuple[pa.Schema, int]:
        """Returns a file's schema and row count. Row groups are summed, since some writers get the total wrong."""
        with explained(file):
            reader = open_reader(file.location.open(0 if file.size < _FOOTER_REQUEST else sys.maxsize), None)
            footer, last = reader.metadata, self._last
            stated = schema_text(footer), footer.metadata, footer.created_by
            if last is None or last[0] != stated:
                last = self._last = stated, with_encodings(footer_schema(reader.schema_arrow, footer), footer)
            return last[1], sum(footer.row_group(index).num_rows for index in range(footer.num_row_groups))


def read_footer(file: DataFile) -> tuple[pa.Schema, int]:
    return FooterReader().read(file)


def _runs(files: Sequence[DataFile]) -> Iterator[Sequence[DataFile]]:
    """Yields little files some at a time, and any other alone. So does the first, which may be all that is wanted."""
    yield files[:1]
    for is_little, run in groupby(files[1:], lambda file: file.size <= _LITTLE_FILE_BYTES):
        while some := list(islice(run, _LITTLE_FILES_AT_ONCE if is_little else 1)):
            yield some


def constant(value: pa.Scalar, field: pa.Field, rows: int) -> pa.Array:
    kind = field.type
    if not value.is_valid:
        return pa.nulls(rows, kind)
    if rows <= LITTLE_ROWS and value.type == kind:
        return pa.repeat(value, rows)
    one = conform(pa.repeat(value, 1), field)
    if rows > LITTLE_ROWS and kind in (pa.large_string(), pa.large_binary()):
        codes = pa.Array.from_buffers(pa.int8(), rows, [None, pa.py_buffer(bytes(rows))])
        return pa.DictionaryArray.from_arrays(codes, one, safe=False)
    return pa.repeat(one[0], rows)


def _without(batch: pa.RecordBatch, deleted: NDArray[np.int64], start: int) -> pa.RecordBatch:
    first, last = np.searchsorted(deleted, [start, start + batch.num_rows])
    if first == last:
        return batch
    keep = np.ones(batch.num_rows, np.bool_)
    keep[deleted[first:last] - start] = False
    bits = pa.py_buffer(np.packbits(keep, bitorder="little"))
    return without_views(batch).filter(pa.Array.from_buffers(pa.bool_(), len(keep), [None, bits]))
