"""A CSV or JSON Lines table in which the columns that a contract calls strings are text, as the files have it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, cast

import pyarrow as pa

from lakelore.sources.changes import stored_table
from lakelore.sources.formats import format_named
from lakelore.sources.parsing import ParsedTable
from lakelore.sources.selections import PartOfTable
from lakelore.sources.table import DataFile, Table
from lakelore.stats.values import is_text

if TYPE_CHECKING:
    from lakelore.sources.text.schema import TextFile
    from lakelore.sources.text.table import TextTable


def with_written_text(table: Table, strings: Collection[str]) -> Table:
    """`strings` are in lower case. Without this, `1.10` would be the number 1.1, and equal to `1.1`.

    JSON has numbers and truth values of its own, so only its dates were text.
    """
    if not isinstance(stored_table(table), ParsedTable):
        return table
    snapshot, is_all_text = table.read_snapshot(), format_named(table.format).guesses_types
    names = {
        field.name
        for field in snapshot.schema
        if field.name.strip().lower() in strings
        and field.name not in snapshot.partition_columns
        and not is_text(field.type)
        and (is_all_text or pa.types.is_temporal(field.type))
    }
    return _WrittenText(table, names) if names else table


class _WrittenText(PartOfTable):
    def __init__(self, table: Table, names: Collection[str]) -> None:
        snapshot = table.read_snapshot()
        fields = (field.with_type(pa.large_string()) if field.name in names else field for field in snapshot.schema)
        super().__init__(table, replace(snapshot, schema=pa.schema(fields)))
        self._text, self._names = cast("TextTable", stored_table(table)), names

    def scan(self, columns: Sequence[str], files: Sequence[DataFile] | None = None) -> Iterator[pa.RecordBatch]:
        if not any(name in self._names for name in columns):
            yield from self._text.scan(columns, files)
            return
        for file in cast("Sequence[TextFile]", self._snapshot.files if files is None else files):
            for cells in self._text.scan_as_written(columns, [file]):
                yield pa.RecordBatch.from_arrays([self._values(name, cells[name], file) for name in columns], columns)

    def _values(self, name: str, cells: pa.Array, file: "TextFile") -> pa.Array:
        from lakelore.sources.text.json_values import convert

        if name in self._names or name not in file.columns:
            return cells.cast(self._snapshot.schema.field(name).type)
        return convert(cells, file.columns[name][1])
