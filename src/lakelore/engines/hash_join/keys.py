"""The digests by which a join finds the rows that belong together."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from lakelore.engines.canonical import Words
from lakelore.engines.hash_join.checksums import checksums_of
from lakelore.engines.row_digests import has_nulls, row_digests, validity
from lakelore.sources.layouts import decoded
from lakelore.stats.values import is_bytes

Positions = NDArray[np.int64]
Mask = NDArray[np.bool_]

NULL_KEY = np.uint64(0)
"""The second half of the digest of a key that has a null."""


@dataclass(frozen=True)
class Key:
    columns: Sequence[str]
    """If there are none, the whole row is the key."""
    compared: Sequence[str]
    """The columns that make up the whole row."""
    as_text: Collection[str] = ()
    """The columns that hold text on one side only."""
    retyped: Collection[str] = ()
    """The columns whose types differ."""
    wide: Sequence[str] = ()
    """Columns of long values outside the key. The lowest bit of a row's checksum says whether one of them is null."""

    @property
    def words(self) -> int:
        """A row has two words for its key's digest, and one for the checksum of its other columns, if it has a key."""
        return 3 if self.columns else 2

    def digests(self, batch: pa.RecordBatch) -> Sequence[Words]:
        if not self.columns:
            return self.row_digests(batch)
        first, second = self._digests(batch, self.columns)
        for name in self.columns:
            if has_nulls(batch[name]):
                nulls = ~validity(batch[name])
                first[nulls] = second[nulls] = NULL_KEY
        words = first, second, np.zeros(batch.num_rows, np.uint64)
        self.add_columns(words, batch)
        return words

    def add_columns(self, words: Sequence[Words], batch: pa.RecordBatch) -> None:
        """Adds further columns of the same rows to their `digests`."""
        if not self.columns:
            for word, more in zip(words, self.row_digests(batch), strict=True):
                word += more
            return
        sums = words[-1]
        sums += self.checksums(batch)
        for name in set(batch.schema.names).intersection(self.wide):
            if has_nulls(batch[name]):
                sums |= ~validity(batch[name])

    def checksums(self, batch: pa.RecordBatch) -> Words:
        """Returns what the batch's columns add to each row's checksum."""
        sums = np.zeros(batch.num_rows, np.uint64)
        for name in set(batch.schema.names).intersection(self.compared).difference(self.columns):
            sums += checksums_of(self.comparable(name, batch[name]), name, name in self.retyped)
        sums <<= np.uint64(1)
        return sums

    def row_digests(self, batch: pa.RecordBatch) -> tuple[Words, Words]:
        return self._digests(batch, self.compared)

    def comparable(self, name: str, array: pa.Array) -> pa.Array:
        if name not in self.as_text or is_bytes((array := decoded(array)).type):
            return array
        return array.cast(pa.large_string())

    def _digests(self, batch: pa.RecordBatch, names: Sequence[str]) -> tuple[Words, Words]:
        present = set(batch.schema.names)
        for name in present.intersection(self.as_text):
            batch = batch.set_column(batch.schema.get_field_index(name), name, self.comparable(name, batch[name]))
        # Long decimals are slow to put in the form that equals other types', and one type on both sides needs none.
        for at, field in enumerate(batch.schema):
            if pa.types.is_decimal128(field.type) and field.name not in self.retyped:
                batch = batch.set_column(at, field.name, batch.column(at).view(pa.decimal128(38, 0)))
        return row_digests(batch, [name for name in names if name in present])
