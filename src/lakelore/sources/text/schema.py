"""Puts the surveys of a table's text files together: its columns, their types, and how each file is read."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

import pyarrow as pa

from lakelore.errors import TableError
from lakelore.sources.columns import MAX_COLUMNS, check_size
from lakelore.sources.conform import match_fields
from lakelore.sources.table import DataFile
from lakelore.sources.text import type_warnings
from lakelore.sources.text.cells import UNNAMED
from lakelore.sources.text.day_numbers import as_days, means_dates
from lakelore.sources.text.evidence import DECLARED, Evidence, Reading
from lakelore.sources.text.reader import FileParser, TextReader
from lakelore.sources.text.survey import Part
from lakelore.sources.text.typing_rules import UnclearError, Verdict, Witness, decide

_AMBIGUITIES = {
    "time": "the day or the month comes first. Write dates as 2024-12-31",
    "number": "its point or comma marks decimals or thousands. Write numbers as 1234.5",
}


@dataclass(frozen=True, slots=True)
class TextFile(DataFile):
    """A data file that says how to read it, so that any process can."""

    parser: FileParser | None = None
    columns: Mapping[str, tuple[str, Reading]] = field(default_factory=dict)
    """For each of the table's columns that the file has, the key of its cells and their reading."""
    days: Mapping[str, Reading] = field(default_factory=dict)
    """How to read each of the table's `DayNumbers` as dates."""


class DayNumbers(NamedTuple):
    """A column that was left as it is, though its numbers can be a spreadsheet's days."""

    type: pa.DataType
    is_sure: bool


class Remark(NamedTuple):
    """Something that a reader of the figures should know. It quotes no value."""

    sentence: str
    file: int | None = None


class TextSchema(NamedTuple):
    fields: Sequence[pa.Field]
    files: Sequence[TextFile]
    remarks: Sequence[Remark]
    unclear: Mapping[str, str]
    """For each column that was left as text since it can be read in two ways, the message that says so."""
    days: Mapping[str, DayNumbers]


def settle(
    reader: TextReader, uri: str, files: Sequence[DataFile], parts: Sequence[Part], converts_days: bool
) -> TextSchema:
    """`parts` cover the `files`, in order. Without `converts_days`, a spreadsheet's day numbers are only listed."""
    return _Settlement(reader, uri, files, parts, converts_days).schema()


class _Settlement:
    def __init__(
        self, reader: TextReader, uri: str, files: Sequence[DataFile], parts: Sequence[Part], converts_days: bool
    ) -> None:
        self._converts_days = converts_days
        self._reader, self._uri, self._files, self._parts = reader, uri, files, parts
        self._first_files = list(accumulate((len(part.files) for part in parts), initial=0))
        self._surveyed = [file for part in parts for file in part.files]
        self._remarks = [Remark(each, at) for at, file in enumerate(self._surveyed) for each in file.remarks]
        self._unclear: dict[str, str] = {}
        self._readings: list[dict[str, tuple[str, Reading]]] = [{} for _ in parts]
        self._days: dict[str, DayNumbers] = {}
        self._day_readings: list[dict[str, Reading]] = [{} for _ in parts]

    def schema(self) -> TextSchema:
        if (declared := self._reader.declared) is None:
            if not any(part.parser for part in self._parts):
                raise TableError(f"Cannot read {self._uri}: it is empty.")
            fields = [self._inferred(name, keys) for name, keys in self._matched([], self._names()).items()]
            check_size(pa.schema(fields))
        else:
            names = [{key: key for key in part.columns} for part in self._parts]
            found = self._matched([field.name for field in declared], names)
            fields = [self._declared(field, found[field.name]) for field in declared]
        places = (at for at, part in enumerate(self._parts) for _ in part.files)
        files = [
            TextFile(
                file.location, file.size, rows, parser=parser, columns=self._readings[at], days=self._day_readings[at]
            )
            for file, (parser, rows, _), at in zip(self._files, self._surveyed, places, strict=True)
        ]
        return TextSchema(fields, files, self._remarks, self._unclear, self._days)

    def _names(self) -> list[dict[str, str]]:
        """Returns each part's keys by their columns' names."""
        headed = [at for at, part in enumerate(self._parts) if part.parser and part.parser.has_header]
        names: list[dict[str, str]] = []
        for at, part in enumerate(self._parts):
            keys = list(part.columns)
            labels = self._borrowed_header(at, headed) if part.parser and not part.parser.has_header else keys
            # A separator at the end of each line makes a column without a name or a value.
            kept = [
                (label, key)
                for label, key in zip(labels, keys, strict=True)
                if not label.startswith(UNNAMED) or part.columns[key].cells or (not headed and key != keys[-1])
            ]
            found = [f"column{n}" if label.startswith(UNNAMED) else label for n, (label, _) in enumerate(kept, 1)]
            if repeated := [name for name, times in Counter(found).items() if times > 1]:
                raise self._error(at, f"the header has {repeated[0]} twice. Give each column its own name.")
            names.append({name: key for name, (_, key) in zip(found, kept, strict=True)})
        if not headed:
            self._remarks.append(Remark("no line names the columns, so they are numbered."))
        elif not self._reader.is_json:
            self._refuse_strangers(names, headed)
        return names

    def _borrowed_header(self, at: int, headed: list[int]) -> list[str]:
        """Returns the keys for a part without a header. When a file is split, only its first piece has one."""
        keys = list(self._parts[at].columns)
        line = parser.first_line if (parser := self._parts[at].parser) else 1
        headers = {tuple(self._parts[each].columns) for each in headed}
        alike = [header for header in headers if len(header) == len(keys)]
        if self._files[0].location.uri == self._uri or (headers and len(alike) != 1):
            raise self._error(at, f"line {line} looks like a row of data. Put a line that names the columns above it.")
        if not headers:
            return keys
        self._remarks.append(Remark("no line names the columns, so the other files' names are used.", self._file(at)))
        return list(alike[0])

    def _refuse_strangers(self, names: list[dict[str, str]], headed: list[int]) -> None:
        """Without a header, files of nothing but text seem to have different names for all their columns."""
        seen: set[str] = set()
        for at in headed:
            own = {name.lower() for name in names[at]}
            if seen and seen.isdisjoint(own):
                raise self._error(
                    at,
                    "its first line has none of the other files' columns. "
                    "Give each file a line that names the columns, or move this one away.",
                )
            seen |= own

    def _matched(self, declared: list[str], names: list[dict[str, str]]) -> dict[str, dict[int, str]]:
        """Returns each column's key in the parts that have it. Names match in any letter case."""
        columns: dict[str, dict[int, str]] = {name: {} for name in declared}
        for at, own in enumerate(names):
            renamed = {}
            if others := [name for name in own if name not in columns]:
                lacking = [name for name in columns if name not in own]
                matches = match_fields(_fields(lacking), _fields(others))
                renamed = {
                    others[match]: name for name, match in zip(lacking, matches, strict=True) if match is not None
                }
            for name, key in own.items():
                columns.setdefault(renamed.get(name, name), {})[at] = key
            if len(columns) > MAX_COLUMNS:
                raise self._error(at, f"it brings the table to more than {MAX_COLUMNS:,} columns, which is the limit.")
        return columns

    def _inferred(self, name: str, keys: dict[int, str]) -> pa.Field:
        places = list(keys)
        parts = [self._parts[at].columns[key] for at, key in keys.items()]
        parsers = (self._parts[at].parser for at in places)
        witnesses = [Witness(each, parser.separator) for each, parser in zip(parts, parsers, strict=True) if parser]
        try:
            days = self._as_days(name, places, witnesses)
            verdict = days or decide(witnesses, self._reader.is_json)
        except UnclearError as unclear:
            file, row = self._located(places[unclear.witness], unclear.row)
            # The value is not quoted: it may be personal, and the message goes into the catalog.
            self._unclear[name] = (
                f"Cannot read {self._files[file].location.uri}: row {row + 1} of the column {name} can be read in two "
                f"ways: no value settles whether {_AMBIGUITIES[unclear.kind or '']}."
            )
            for at, key in keys.items():
                self._readings[at][name] = key, Reading(pa.large_string())
            return pa.field(name, pa.large_string())
        for (at, key), spelling in zip(keys.items(), verdict.spellings, strict=True):
            self._readings[at][name] = key, Reading(verdict.type, spelling)
        if days:
            self._remarks.append(Remark(f"the column {name} has a spreadsheet's day numbers, which are read as dates."))
        elif type_warnings.has_strays(whole := Evidence.merge(parts), verdict):
            strays = ((at, each.first_stray) for at, each in zip(places, parts, strict=True))
            file, row = next(self._located(at, row) for at, row in strays if row is not None)
            self._remarks.append(Remark(type_warnings.stray_warning(name, row, whole.strays), file))
        elif name not in self._days:
            self._remarks += map(Remark, type_warnings.type_warnings(name, parts, verdict))
        return pa.field(name, verdict.type)

    def _as_days(self, name: str, places: list[int], witnesses: list[Witness]) -> Verdict | None:
        """Returns the verdict if the column is to be read as dates."""
        if self._reader.is_json:
            return None
        if self._converts_days:
            return as_days(witnesses) if means_dates(name, witnesses) else None
        if days := as_days(witnesses):
            self._days[name] = DayNumbers(days.type, means_dates(name, witnesses))
            for at, spelling in zip(places, days.spellings, strict=True):
                self._day_readings[at][name] = Reading(days.type, spelling)
        return None

    def _declared(self, field: pa.Field, keys: dict[int, str]) -> pa.Field:
        for at, key in keys.items():
            self._readings[at][field.name] = key, Reading(field.type, DECLARED)
        if strays := sum(self._parts[at].columns[key].strays for at, key in keys.items()):
            self._remarks.append(
                Remark(f"the column {field.name} has cells that are not of its type, and count as null: {strays:,}.")
            )
        return field

    def _file(self, part: int) -> int:
        return self._first_files[part]

    def _located(self, part: int, row: int) -> tuple[int, int]:
        """Returns the file in which a part's row lies, and its row there."""
        file = self._file(part)
        for each in self._parts[part].files[:-1]:
            if row < (each.rows or 0):
                break
            file, row = file + 1, row - (each.rows or 0)
        return file, row

    def _error(self, part: int, cause: str) -> TableError:
        return TableError(f"Cannot read {self._files[self._file(part)].location.uri}: {cause}")


def _fields(names: list[str]) -> list[pa.Field]:
    return [pa.field(name, pa.null()) for name in names]
