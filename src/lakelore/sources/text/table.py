"""CSV or JSON Lines files as a `Table`.

A column's type depends on every one of its cells, so the files are surveyed once before the schema is known.
"""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from lakelore.errors import TableError
from lakelore.lazy import lazy
from lakelore.sources.file_table import fingerprint
from lakelore.sources.parsing import Map, Parsing
from lakelore.sources.plain.table import Contents, Declared, PlainTable
from lakelore.sources.table import DataFile
from lakelore.sources.text.files import Dialect, text_format
from lakelore.storage.location import Location

if TYPE_CHECKING:
    import pyarrow as pa

    from lakelore.sources.text.reader import TextReader
    from lakelore.sources.text.scanner import TextScanner
    from lakelore.sources.text.schema import DayNumbers, Remark, TextSchema
    from lakelore.sources.text.survey import Part

_MAX_REMARKS = 20
_HEAD_ONLY = "The types are those of each file's first rows, since the rest was not read."


@dataclass
class _Findings:
    """Shared by a table and its copies, none of which surveys the files again."""

    reader: "TextReader | None" = None
    schema: "TextSchema | None" = None


class TextTable(PlainTable):
    def __init__(
        self,
        root: Location,
        files: Sequence[Location],
        declared: Declared | None = None,
        format: str | None = None,
        dialect: Dialect | None = None,
    ) -> None:
        """`format` is `csv` or `jsonl`, and by default what the files are called.

        A `dialect` goes with `declared` columns. Without one, the layout of CSV files is found from their heads.
        """
        super().__init__(root, files, declared)
        self.format = format or text_format(files[0].name)
        self._dialect, self._findings = dialect, _Findings()
        self._allows_unclear = False

    @property
    def has_local_spellings(self) -> bool:
        """Whether numbers may be written as in some country. JSON has one way to write them."""
        return self.format == "csv"

    def of_listed(self, files: Sequence[DataFile]) -> "TextTable":
        """Returns a table of some of the listed files, whose types come from those alone."""
        return TextTable(self.root, [file.location for file in files], self._declared, self.format, self._dialect)

    def read_unclear_as_text(self) -> Mapping[str, str]:
        """Leaves a column that can be read in two ways as text. Returns the error that each would have raised."""
        self._allows_unclear = True
        self.read_snapshot()
        assert self._findings.schema
        return self._findings.schema.unclear

    def read_day_numbers(self) -> Mapping[str, "DayNumbers"]:
        """Like `read_unclear_as_text`, which also leaves day numbers as they are. Returns the columns with such."""
        self.read_unclear_as_text()
        assert self._findings.schema
        return self._findings.schema.days

    def read_fingerprint(self) -> str:
        return fingerprint(super().read_fingerprint(), self.format, self._dialect)

    def parse(self, parsing: Parsing, map_files: Map = map) -> None:
        self._work.parsing, self._work.map_files = parsing, map_files
        self.read_snapshot()

    def read_weights(self) -> Mapping[str, int]:
        return {}

    def scan(self, columns: Sequence[str], files: Sequence[DataFile] | None = None) -> Iterator["pa.RecordBatch"]:
        return self._text_scanner.scan(columns, self._snapshot.files if files is None else files)

    def portable_scan(self) -> Callable[..., Iterator["pa.RecordBatch"]]:
        return self._new_scanner([]).scan

    def scan_as_written(
        self, columns: Sequence[str], files: Sequence[DataFile] | None = None
    ) -> Iterator["pa.RecordBatch"]:
        """Like `scan`, but the files' columns are text, less only their quotes and the space around a CSV cell."""
        return self._text_scanner.scan_as_written(columns, self._snapshot.files if files is None else files)

    @lazy
    def _work(self) -> "_Work":
        return _Work()

    @lazy
    def _text_scanner(self) -> "TextScanner":
        self.read_snapshot()
        return self._new_scanner(self._work.parts)

    def _new_scanner(self, parts: Sequence["Part"]) -> "TextScanner":
        from lakelore.sources.text.scanner import TextScanner

        snapshot = self._snapshot
        assert self._findings.reader
        return TextScanner(self._findings.reader, snapshot.schema, snapshot.files if parts else (), parts)

    def _read_contents(self, files: list[DataFile], declared: list["pa.Field"] | None) -> Contents:
        schema = self._findings.schema or self._survey(files, declared)
        notes = [_note(remark, len(files)) for remark in schema.remarks[:_MAX_REMARKS]]
        if len(schema.remarks) > _MAX_REMARKS:
            notes.append(f"{len(schema.remarks) - _MAX_REMARKS:,} more notes are left out.")
        if declared is None and any(file.rows is None for file in schema.files):
            notes.append(_HEAD_ONLY)
        return Contents(schema.fields, schema.files, [file.columns.keys() for file in schema.files], notes)

    def _survey(self, files: list[DataFile], declared: list["pa.Field"] | None) -> "TextSchema":
        import pyarrow as pa

        from lakelore.sources.text.reader import TextReader
        from lakelore.sources.text.schema import settle
        from lakelore.sources.text.survey import survey, tasks_of

        if self.format == "csv" and (
            nested := [field.name for field in declared or () if pa.types.is_nested(field.type)]
        ):
            raise TableError(f"The column {nested[0]} is a list, map or struct, which is not read from delimited text.")
        work, reader = self._work, TextReader(self.format == "jsonl", declared, self._dialect)
        surveyed = work.map_files(partial(survey, reader, work.parsing), tasks_of(files))
        work.parts = [part for parts in surveyed for part in parts]
        # Whoever takes unclear columns as text converts them by rules of their own, and so day numbers too.
        schema = settle(reader, self.uri, files, work.parts, not self._allows_unclear)
        if schema.unclear and not self._allows_unclear:
            raise TableError(next(iter(schema.unclear.values())))
        self._findings.reader, self._findings.schema = reader, schema
        for sentence, file in schema.remarks[:_MAX_REMARKS]:
            name = self.root.name if file is None else files[file].location.name
            warnings.warn(f"In {name}, {sentence}", stacklevel=1)
        return schema


class _Work:
    """What an engine lent this very table, and what was put aside with it. A copy starts without."""

    def __init__(self) -> None:
        self.parsing = Parsing()
        self.map_files: Map = map
        self.parts: Sequence[Part] = ()


def _note(remark: "Remark", files: int) -> str:
    """A note goes into the catalog, so it names no file: a name may be personal."""
    sentence, file = remark
    if file is None or files == 1:
        return sentence[0].upper() + sentence[1:]
    return f"In file {file + 1:,} of {files:,}, {sentence}"
