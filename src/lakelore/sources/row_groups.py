"""Decodes one row group of a Parquet file, in batches of a bounded size."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow.parquet import ColumnChunkMetaData, FileMetaData, ParquetReader

from lakelore.sources.batch_sizes import BATCH_BYTES, BATCH_ROWS, LITTLE_ROWS, fitting_rows, measured
from lakelore.sources.conform import match_fields
from lakelore.sources.legacy_times import Correction
from lakelore.sources.nesting import map_leaves
from lakelore.sources.parquet_files import open_reader
from lakelore.sources.table import DataFile

# What a batch may take if every row is as long as the footer allows. Hardly any comes near it.
_WORST_BYTES = 4 * BATCH_BYTES
# Rows may be far longer than those before them, and a batch can be measured only once it is in memory.
_UNEVEN_ROWS = 1 << 12
# Writers store the values themselves once a dictionary has reached this size.
_DICTIONARY_BYTES = 1 << 20
_VALUE_BYTES = 8
_CODE_BYTES = 2.5


@dataclass(frozen=True)
class Layout:
    """Where the table's columns lie in files with one Parquet schema."""

    leaves: dict[str, list[int]]
    widths: list[int]
    """Roughly the bytes that each leaf's values take, apart from their text."""
    text: set[int]
    listed: set[int]
    """The leaves within lists and maps."""
    int96: list[int]

    @classmethod
    def of(cls, reader: ParquetReader, fields: list[pa.Field]) -> "Layout":
        stored, schema = list(reader.schema_arrow), reader.metadata.schema
        leaves: dict[str, list[int]] = {}
        widths, text, listed, int96 = [], set(), set(), []
        for index, path in enumerate(reader.column_paths):
            leaves.setdefault(path[0], []).append(index)
            column = schema.column(index)
            widths.append(max(_VALUE_BYTES, column.length))
            if column.max_repetition_level:
                listed.add(index)
            if column.physical_type == "INT96":
                int96.append(index)
            elif column.physical_type == "BYTE_ARRAY":
                text.add(index)
        found = zip(fields, match_fields(fields, stored), strict=True)
        own_leaves = {field.name: leaves[stored[at].name] for field, at in found if at is not None}
        return cls(own_leaves, widths, text, listed, int96)


@dataclass(slots=True)
class RowGroup:
    file: DataFile
    source: pa.NativeFile
    reader: ParquetReader | None
    footer: FileMetaData
    layout: Layout
    corrections: dict[int, Correction]
    indices: list[int]
    """The row group, or a run of tiny ones. Each call of the decoder costs as much as thousands of rows."""
    first_row: int
    deleted: NDArray[np.int64] | None

    def decode(self, leaves: list[int]) -> Iterator[pa.RecordBatch]:
        layout, group = self.layout, self.footer.row_group(self.indices[0])
        rows = group.num_rows
        if _is_small(rows, rows * group.total_byte_size) and layout.listed.isdisjoint(leaves):
            return self._batches(self._reader([]), BATCH_ROWS, leaves)
        if len(self.indices) > 1:  # Each list needs its own bound.
            return chain.from_iterable(replace(self, indices=[index]).decode(leaves) for index in self.indices)
        dictionaries, total, longest_row, most = [], 1, 1, BATCH_ROWS
        for leaf in leaves:
            chunk, text = group.column(leaf), 0
            if leaf in layout.text and _repetitive(chunk):
                dictionaries.append(leaf)
            elif leaf in layout.text:
                text = chunk.total_uncompressed_size
            values = chunk.num_values * layout.widths[leaf]
            total += values + text
            # No value is longer than its chunk, and each other row takes at least one of a list's values.
            longest_row += max(1, chunk.num_values - rows + 1) * (layout.widths[leaf] + text)
            if (text and _is_condensed(chunk)) or (leaf in layout.listed and values > _WORST_BYTES):
                most = _UNEVEN_ROWS
        reader, safe = self._reader(dictionaries), max(1, _WORST_BYTES // longest_row)
        usual = min(most, fitting_rows(rows, total, len(leaves)))
        if safe >= min(usual, rows):
            return self._batches(reader, usual, leaves)
        return measured(self._batches(reader, safe, leaves), reader.set_batch_size, usual, len(leaves))

    def corrected(self, batch: pa.RecordBatch, names: list[str]) -> pa.RecordBatch:
        """`names` are the table's names for the batch's columns."""
        for index, name in enumerate(names):
            if not self.corrections.keys().isdisjoint(leaves := self.layout.leaves[name]):
                batch = batch.set_column(index, batch.field(index), self._corrected(batch[index], iter(leaves)))
        return batch

    def _reader(self, dictionaries: list[int]) -> ParquetReader:
        if isinstance(self.source, pa.PythonFile):
            # Each row group opens its own file object, or all their requests would wait for one lock.
            return open_reader(self.file.location.open(self.file.size), self.footer, dictionaries, pre_buffer=True)
        if self.reader is None or dictionaries or self.file.location.remote:
            return open_reader(self.source, self.footer, dictionaries)
        return self.reader

    def _batches(self, reader: ParquetReader, rows: int, leaves: list[int]) -> Iterator[pa.RecordBatch]:
        batches: Iterator[pa.RecordBatch] = reader.iter_batches(rows, self.indices, leaves, use_threads=False)
        return batches

    def _corrected(self, column: pa.Array, leaves: Iterator[int]) -> pa.Array:
        def correct(leaf: pa.Array) -> pa.Array:
            correction = self.corrections.get(next(leaves))
            return correction(leaf) if correction else leaf

        return map_leaves(column, correct)


def runs_of(footer: FileMetaData) -> Iterator[tuple[list[int], int]]:
    """Yields the row groups with their rows. Those that are small even together come as one."""
    run: list[int] = []
    rows = worst = 0
    for index in range(footer.num_row_groups):
        group = footer.row_group(index)
        own_rows, own_worst = group.num_rows, group.num_rows * group.total_byte_size
        if run and not _is_small(rows + own_rows, worst + own_worst):
            yield run, rows
            run, rows, worst = [], 0, 0
        run.append(index)
        rows, worst = rows + own_rows, worst + own_worst
    if run:
        yield run, rows


def _is_small(rows: int, worst_bytes: int) -> bool:
    """At worst, each row is as long as its whole row group."""
    return rows <= LITTLE_ROWS and worst_bytes <= _WORST_BYTES


def _repetitive(chunk: ColumnChunkMetaData) -> bool:
    """Returns whether text is stored as codes into a dictionary that is small, or has few entries.

    It is read several times faster if it stays so, and takes no more memory than in the file.
    """
    if not chunk.has_dictionary_page:
        return False
    values, size = chunk.num_values, chunk.total_uncompressed_size
    if size <= 12 * values:
        return bool(_data_bytes(chunk) <= _CODE_BYTES * values)
    has_short_codes = values > LITTLE_ROWS and _data_bytes(chunk) <= 1.5 * values
    return bool(has_short_codes and size <= _DICTIONARY_BYTES + 2 * values)


def _is_condensed(chunk: ColumnChunkMetaData) -> bool:
    """Returns whether a few stored bytes may stand for much text."""
    return "DELTA_BYTE_ARRAY" in chunk.encodings or _data_bytes(chunk) <= _CODE_BYTES * chunk.num_values


def _data_bytes(chunk: ColumnChunkMetaData) -> int:
    """Returns the compressed size without the dictionary."""
    dictionary = chunk.data_page_offset - chunk.dictionary_page_offset if chunk.has_dictionary_page else 0
    return int(chunk.total_compressed_size - dictionary)
