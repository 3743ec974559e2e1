"""Tables as a Spark session reads them: with its catalog, its file systems and its credentials."""

import os
import re
import uuid
from contextlib import suppress
from copy import copy
from typing import TYPE_CHECKING

import pyarrow as pa
from msgspec.structs import replace

from lakelore.errors import InputError, TableNotFoundError
from lakelore.model.record import Json
from lakelore.model.schema import Column
from lakelore.sources.catalogs.spark import quoted
from lakelore.sources.changes import UnknownChangeError
from lakelore.sources.columns import columns_of
from lakelore.sources.frames import FrameTable
from lakelore.sources.resolve import name_parts
from lakelore.sources.spark_schema import described_field
from lakelore.sources.table import SparkSession
from lakelore.standardize.engines.spark import SparkSqlEngine, spark_errors
from lakelore.standardize.errors import SqlError
from lakelore.standardize.sql.file_names import FILE_METADATA
from lakelore.standardize.sql.text import string
from lakelore.standardize.state import Position
from lakelore.standardize.tables.access import SourceChange
from lakelore.storage.secrets import scrub

if TYPE_CHECKING:
    from pyspark.sql.types import StructField

_ABSENT = re.compile(
    r"(?:TABLE|VIEW|PATH)_NOT_FOUND|PATH_DOES_NOT_EXIST|DELTA_MISSING_DELTA_TABLE|(?i:not a Delta table)"
)


def has_delta(session: SparkSession) -> bool:
    on_databricks = "DATABRICKS_RUNTIME_VERSION" in os.environ
    return on_databricks or "DeltaSparkSessionExtension" in (session.conf.get("spark.sql.extensions", None) or "")


def is_name(path_or_name: str) -> bool:
    return len(name_parts(path_or_name) or ()) > 1 and not os.path.lexists(path_or_name)


class TableInSession:
    """An input, by path or by name."""

    rows: int | None = None
    _rows = ""
    """A query for only some of the table's rows."""

    def __init__(self, path_or_name: str, engine: SparkSqlEngine) -> None:
        self._engine, self._session, self._is_name = engine, engine.session, is_name(path_or_name)
        if self._is_name:
            self.uri = path_or_name
            self._sql = ".".join(map(quoted, name_parts(path_or_name) or ()))
        else:
            self.uri = (
                path_or_name if os.path.isabs(path_or_name) or ":" in path_or_name else os.path.abspath(path_or_name)
            )
            self._sql = f"delta.{quoted(self.uri)}"
        self._fields = self._read_fields()
        self.exists, self.columns = bool(self._fields), [field.name for field in self._fields]
        self._detail: Json = {}
        if self.exists:
            with suppress(SqlError), spark_errors():  # DESCRIBE DETAIL fails for views and other formats.
                self._detail = self._session.sql(f"DESCRIBE DETAIL {self._sql}").first().asDict()
        self.version = self._read_version() if self._detail.get("format") == "delta" else None
        self.identity = identity_of(self._detail.get("location") or self.uri)

    def _read_fields(self) -> list["StructField"]:
        try:
            with spark_errors():
                frame = (
                    self._session.table(self._sql)
                    if self._is_name
                    else self._session.read.format("delta").load(self.uri)
                )
                return list(frame.schema.fields)
        except SqlError as error:
            if _ABSENT.search(str(error)):
                return []
            raise InputError(scrub(f"Spark cannot open {self.uri}: {error}")) from None

    def _read_version(self) -> int:
        with spark_errors():
            return int(self._session.sql(f"DESCRIBE HISTORY {self._sql} LIMIT 1").first()["version"])

    def as_input(self) -> "TableInSession":
        if not self.exists:
            raise TableNotFoundError(f"The Spark session finds no table {self.uri}.")
        return self

    def describe_columns(self) -> list[Column]:
        fields = (described_field(each.name, each.json(), each.dataType.typeName(), True) for each in self._fields)
        columns = columns_of(FrameTable(pa.schema(fields).empty_table()).read_snapshot())
        # A column of a type that lakelore does not know has lost its tags on the way.
        return [
            replace(column, tags=field.metadata | column.tags)
            for column, field in zip(columns, self._fields, strict=True)
        ]

    def schema_view(self, mentioned: set[str]) -> str:
        return self.view(mentioned)

    def view(self, mentioned: set[str]) -> str:
        return self._engine.define(self._rows or self._select("*", self.version))

    def _select(self, columns: str, version: int | str | None) -> str:
        return f"SELECT {columns} FROM {self._sql}" + ("" if version is None else f" VERSION AS OF {version}")

    def read_fingerprint(self) -> str:
        """A view, or a table of another format, has no version. So it always counts as changed."""
        return uuid.uuid4().hex if self.version is None else f"{self._detail.get('id')} {self.version}"

    def position(self, mentioned: set[str]) -> Position:
        if self.version is None:
            raise InputError(
                f"The changes of {self.uri} cannot be told, as it is not a Delta table. Remove incremental."
            )
        if {"input_file_name", FILE_METADATA} & mentioned:
            raise InputError("A session's changed rows have no file names. Remove incremental, or the file's name.")
        read = (each for each in self._fields if "*" in mentioned or each.name.lower() in mentioned)
        types = {each.name: each.dataType.simpleString() for each in read}
        return Position(str(self.version), digest=str(self._detail.get("id")), columns=types)

    def change_since(self, position: Position, mentioned: set[str]) -> SourceChange | None:
        """Only the session can reach the files, so it compares the two versions whole."""
        now = self.position(mentioned)
        if (now.digest, now.columns) != (position.digest, position.columns):
            raise UnknownChangeError("it was made anew or retyped, or was last read in another way")
        if now.marker == position.marker:
            return None
        # Spark cannot compare maps and variants, but it can their JSON.
        packed = {name: kind for name, kind in now.columns.items() if re.search(r"map<|\bvariant\b", kind)}
        inner = ", ".join(
            f"to_json({quoted(name)}) AS {quoted(name)}" if name in packed else quoted(name) for name in now.columns
        )
        outer = ", ".join(
            f"from_json({quoted(name)}, {string(packed[name])}) AS {quoted(name)}" if name in packed else quoted(name)
            for name in now.columns
        )
        old, new = self._select(inner, position.marker), self._select(inner, now.marker)
        added, removed = copy(self), copy(self)
        added._rows = f"SELECT {outer} FROM ({new} EXCEPT ALL {old})"
        removed._rows = f"SELECT {outer} FROM ({old} EXCEPT ALL {new})"
        try:
            has_removed = self._engine.fetch(removed.view(mentioned), 1).num_rows > 0
        except SqlError:
            raise UnknownChangeError("the version that was last read is gone") from None
        return SourceChange(added, removed if has_removed else None)


def identity_of(path_or_name: str) -> str:
    if is_name(path_or_name):
        return ".".join(name_parts(path_or_name) or ()).lower()
    path = re.sub(r"^(?:file|dbfs):/+", "/", re.sub(r"^s3[an]:", "s3:", path_or_name)).rstrip("/")
    return path if "://" in path else os.path.realpath(path)
