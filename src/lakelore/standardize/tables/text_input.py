"""CSV or JSON files as an input."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, cast

import pyarrow as pa

from lakelore.errors import TableError
from lakelore.sources.changes import UnknownChangeError
from lakelore.sources.identities import IDENTITY_BYTES, file_identity
from lakelore.sources.table import DataFile
from lakelore.sources.text import json_values, spellings
from lakelore.sources.text.day_numbers import with_days_as_dates
from lakelore.sources.text.evidence import Reading
from lakelore.sources.text.plain_spellings import without_null_words
from lakelore.sources.text.schema import TextFile
from lakelore.sources.text.table import TextTable
from lakelore.standardize.engines.engine import SqlEngine
from lakelore.standardize.sql.types import as_spark_reads, type_name
from lakelore.standardize.state import Position
from lakelore.standardize.tables.access import SourceChange
from lakelore.standardize.tables.lake_input import LakeInput, usable_schema
from lakelore.standardize.tables.staging import Staging
from lakelore.standardize.text.forms import Forms

if TYPE_CHECKING:
    from lakelore.standardize.text.numbers import NumbersAmongText


class TextInput(LakeInput):
    def __init__(self, table: TextTable, engine: SqlEngine, staging: Staging, since: Position | None = None) -> None:
        """With `since`, it may have only the files that came since then."""
        self._listed = {file_identity(file): file for file in table.read_listed_files() if file.size}
        self._text = (self._of_new_files(table, since) if since else None) or table
        unclear = self._text.read_unclear_as_text()
        super().__init__(self._text, engine, staging)
        self.forms = Forms(self._schema, unclear, self._text.read_day_numbers(), table.has_local_spellings)
        self._numbers: dict[str, NumbersAmongText] = {}

    def _of_new_files(self, table: TextTable, since: Position) -> TextTable | None:
        """Types come from all files. The others need not be parsed if the new ones alone give the same types."""
        new = self._new_files(since) or list(self._listed.values())[:1]
        if not new:
            return None
        try:
            some = table.of_listed(new)
            is_clear = not some.read_unclear_as_text()
        except TableError:  # Such as a file that borrows another's header.
            return None
        types = _types(usable_schema(some.read_snapshot()))
        with_days = types | _as_days(some.read_day_numbers())
        return some if is_clear and types.items() <= since.columns.items() <= with_days.items() else None

    def _new_files(self, since: Position) -> list[DataFile]:
        known = _identities(since)
        return [file for identity, file in self._listed.items() if identity not in known]

    def position(self, mentioned: set[str]) -> Position:
        days = _as_days(column for column, form in self.forms.asked.values() if form == "as days")
        return Position(None, b"".join(sorted(self._listed)), columns=_types(self._schema) | days)

    def change_since(self, position: Position, mentioned: set[str]) -> SourceChange | None:
        if position.files is None or not _identities(position) <= self._listed.keys():
            raise UnknownChangeError("a file was removed or replaced")
        new = {file.location.uri for file in self._new_files(position)}
        files = [file for file in self._files if file.location.uri in new]
        return SourceChange(self._of_files(files), None) if files else None

    def _fields(self, mentioned: set[str]) -> dict[str, pa.DataType]:
        stored = self._snapshot.schema
        return super()._fields(mentioned) | {
            name: as_spark_reads(self.forms.type_of(column, form, stored.field(column).type))
            for name, (column, form) in self.forms.asked.items()
        }

    def _scan(self, names: Sequence[str], files: Sequence[DataFile]) -> Iterator[dict[str, pa.Array]]:
        asked = self.forms.asked
        columns = list(dict.fromkeys(asked[name][0] if name in asked else name for name in names))
        for file in cast("Sequence[TextFile]", files):
            for cells in self._text.scan_as_written(columns, [file]):
                yield {name: self._values(name, cells, file) for name in names}

    def _values(self, name: str, cells: pa.RecordBatch, file: TextFile) -> pa.Array:
        column, form = self.forms.asked.get(name, (name, None))
        text = cells[column]
        if column not in file.columns:  # It comes from the folder's name, or is null.
            return pa.nulls(len(text)) if text.null_count == len(text) else text
        reading = file.columns[column][1]
        if form is None:
            return json_values.convert(text, reading)
        if form == "as days":
            return json_values.convert(text, file.days[column])
        if form == "with text fields":
            return json_values.convert(text, Reading(self.forms.type_of(column, form, reading.type)))
        if form == "as written" or text.null_count == len(text):
            return text
        if form == "with plain days":
            return with_days_as_dates(text)
        if form == "with plain numbers":
            return self._numbers_in(column).read(text, file)
        return _digits(without_null_words(text), reading) if form == "as digits" else without_null_words(text)

    def _numbers_in(self, column: str) -> "NumbersAmongText":
        from lakelore.standardize.text.numbers import NumbersAmongText

        if column not in self._numbers:
            files = cast("Sequence[TextFile]", self._snapshot.files)
            self._numbers[column] = NumbersAmongText(self._text, column, files)
        return self._numbers[column]


def _digits(text: pa.Array, reading: Reading) -> pa.Array:
    import polars as pl

    from lakelore.standardize.text.numbers import as_sql_spells

    assert reading.spelling
    return as_sql_spells(spellings.read_as(pl.Series(text), reading.spelling)).rechunk().to_arrow()


def _types(schema: pa.Schema) -> dict[str, str]:
    return {field.name: type_name(field.type) for field in schema}


def _as_days(columns: Iterable[str]) -> dict[str, str]:
    return {f"{column} (as days)": "date" for column in columns}


def _identities(position: Position) -> set[bytes]:
    files = position.files or b""
    return {files[at : at + IDENTITY_BYTES] for at in range(0, len(files), IDENTITY_BYTES)}
