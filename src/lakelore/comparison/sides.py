"""The two tables of a comparison, and which of their files must be read."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib import import_module
from itertools import islice

import numpy as np
import pyarrow as pa

from lakelore.engines.hash_join.plan import Side, column_groups, live_rows
from lakelore.engines.hash_join.scanned import renamed
from lakelore.lazy import lazy
from lakelore.model.documents import ScanOptions
from lakelore.model.reports import TableRef
from lakelore.model.schema import Column
from lakelore.privacy.gate import Gate
from lakelore.sources.changes import change_between, column_identity, state_of, stored_table
from lakelore.sources.column_pairs import FieldPair, stored_id
from lakelore.sources.columns import columns_of
from lakelore.sources.conform import STORED_NAME
from lakelore.sources.frames import FrameTable
from lakelore.sources.layouts import decoded_batch
from lakelore.sources.parsing import ParsedTable
from lakelore.sources.selections import marked_rows
from lakelore.sources.table import DataFile, Table
from lakelore.sources.tags import NOTES
from lakelore.stats.integers import ceil_div
from lakelore.stats.values import is_text

_MEASURED_ROWS = 1 << 10
_ENOUGH_ROWS = 1 << 13
_HEAD_BYTES = 6 << 20
_HEAD_BATCHES = 8


@dataclass(frozen=True)
class Opened:
    """One of the tables, with what the settings say of it."""

    name: TableRef
    table: Table
    options: ScanOptions
    declared_key: Sequence[str] | None
    """Empty if it is declared to have none."""

    @property
    def is_parsed(self) -> bool:
        return isinstance(self.table, ParsedTable)

    @lazy
    def schema(self) -> pa.Schema:
        return self.table.read_snapshot().schema

    @lazy
    def columns(self) -> list[Column]:
        return columns_of(self.table.read_snapshot())

    @lazy
    def gate(self) -> Gate:
        return Gate.of_table(self.options, self.name.table, self.columns)


@dataclass(frozen=True)
class Compared:
    opened: Opened
    side: Side
    """The rows that are read."""

    @lazy
    def columns(self) -> dict[str, Column]:
        """By the names that both sides use."""
        own = {column.name: column for column in self.opened.columns}
        return {name: own[its] for name, its in self.side.columns.items()}

    @lazy
    def shared(self) -> list[tuple[DataFile, int]]:
        """The files that are not read, each with its live rows."""
        read = set(map(id, self.side.files or ()))
        shared = [file for file in self.side.table.read_snapshot().files if id(file) not in read]
        counted = iter(live_rows(self.side.table, [file for file in shared if not file.written_rows]))
        return [(file, file.written_rows or next(counted)) for file in shared]

    @lazy
    def head(self) -> pa.RecordBatch | None:
        """The first rows, under the table's own names. They tell how wide its columns are, and what they hold."""
        groups = column_groups(self.side.table, self.opened.schema.names)
        parts = [part for names in groups if (part := self._head_of(names, _HEAD_BYTES // len(groups))) is not None]
        rows = min(map(len, parts), default=0)
        arrays = [array[:rows] for part in parts for array in part.columns]
        return pa.RecordBatch.from_arrays(arrays, self.opened.schema.names) if arrays else None

    def _head_of(self, names: Sequence[str], limit: int) -> pa.RecordBatch | None:
        """Returns a copy of about `limit` bytes, which keeps no larger batch alive."""
        scan = renamed(self.side.table.scan(names, self.side.files), {name: name for name in names})
        found: list[pa.RecordBatch] = []
        for batch in islice(scan, _HEAD_BATCHES):
            sample = decoded_batch(next(marked_rows([batch], np.arange(len(batch)) < _MEASURED_ROWS)))
            rows = max(1, len(sample) * limit // max(1, sample.nbytes))
            found += map(decoded_batch, marked_rows([batch], np.arange(len(batch)) < rows))
            if rows < len(batch) or sum(map(len, found)) >= _ENOUGH_ROWS or (limit := limit - found[-1].nbytes) <= 0:
                break
        return pa.concat_batches(found) if found else None

    def first_rows(self, count: int) -> Table:
        return FrameTable(pa.Table.from_batches([self.head[:count]]), self.opened.schema)  # type: ignore[index]

    def first_values(self, name: str) -> pa.Array:
        return self.head[self.side.columns[name]]  # type: ignore[index]

    def width_of(self, name: str) -> int:
        """Returns roughly the bytes of a value."""
        if self.head is None or name not in self.side.columns:
            return 0
        return ceil_div(self.head[self.side.columns[name]].nbytes, len(self.head))


def compared_sides(
    old: Opened, new: Opened, pairs: Mapping[str, FieldPair], compared: Iterable[str], skips_shared: bool
) -> tuple[Compared, Compared]:
    files = [_all_files(each.table) for each in (old, new)]
    earlier, later = stored_table(old.table), stored_table(new.table)
    if skips_shared and earlier and later and state_of(earlier) and state_of(later):
        change = change_between(earlier, later, trusts_compactions=False)
        if all(_reads_alike(earlier, later, *pairs[name]) for name in compared):
            files = [change.went, change.came]
    names = ({name: field.name for name, pair in pairs.items() if (field := pair[at])} for at in range(2))
    before, after = (
        Compared(each, Side(each.table, its, own)) for each, its, own in zip((old, new), files, names, strict=True)
    )
    return before, after


def read_heads(sides: Sequence[Compared]) -> None:
    """Reads both at once, and meanwhile imports Polars, which hashes text. That is much of a small change's time."""
    with ThreadPoolExecutor(len(sides), "lakelore-head") as pool:
        heads = pool.map(lambda side: side.head, sides)
        if all(side.side.files for side in sides) and any(map(is_text, sides[0].opened.schema.types)):
            import_module("polars")
        list(heads)


def _all_files(table: Table) -> Sequence[DataFile] | None:
    snapshot = table.read_snapshot()
    return snapshot.files if snapshot.lists_files else None


def _reads_alike(earlier: Table, later: Table, old: pa.Field | None, new: pa.Field | None) -> bool:
    """Returns whether a file of both tables gives equal values. It does for a column that was renamed or widened."""
    if not old or not new:
        return False
    if column_identity(earlier, old.name) == column_identity(later, new.name):
        return True
    hints = [{k: v for k, v in (each.metadata or {}).items() if k not in (NOTES, STORED_NAME)} for each in (old, new)]
    is_same_column = stored_id(old) == stored_id(new) and bool(stored_id(old) or old.name == new.name)
    is_flat = not (pa.types.is_nested(old.type) or pa.types.is_nested(new.type))
    has_versions = earlier.uri == later.uri and earlier.commit_count is not None
    return has_versions and is_same_column and is_flat and hints[0] == hints[1]
