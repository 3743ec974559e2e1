"""Tables as a Spark session reads and writes them: with its catalog, its file systems and its credentials."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import pyarrow as pa

from lakelore.errors import InputError, TableNotFoundError
from lakelore.model.schema import Column
from lakelore.sources.catalogs.spark import quoted
from lakelore.sources.resolve import name_parts
from lakelore.standardize.engines.spark import SparkSqlEngine, explained
from lakelore.standardize.errors import CopyToStandardizedDataProductError, SqlError
from lakelore.standardize.tables.access import Replacement
from lakelore.standardize.tables.delta_target import kept_notes, refuse_missing_partitions
from lakelore.storage.secrets import scrub

_ABSENT = re.compile(
    r"(?:TABLE|VIEW|PATH)_NOT_FOUND|PATH_DOES_NOT_EXIST|DELTA_MISSING_DELTA_TABLE|(?i:not a Delta table)"
)


def has_delta(session: Any) -> bool:
    on_databricks = "DATABRICKS_RUNTIME_VERSION" in os.environ
    return on_databricks or "DeltaSparkSessionExtension" in (session.conf.get("spark.sql.extensions", None) or "")


def is_name(place: str) -> bool:
    return len(name_parts(place) or ()) > 1 and not os.path.lexists(place)


class TableInSession:
    """An input or a target, by path or by name."""

    rows: int | None = None

    def __init__(self, place: str, engine: SparkSqlEngine) -> None:
        self._engine, self._session, self._is_name = engine, engine.session, is_name(place)
        self.uri = place if self._is_name or os.path.isabs(place) or ":" in place else os.path.abspath(place)
        self._sql = ".".join(map(quoted, name_parts(place) or ())) if self._is_name else f"delta.{quoted(self.uri)}"
        self._fields = self._read_fields()
        self.exists, self.columns = bool(self._fields), [field.name for field in self._fields]
        self.not_null = [field.name for field in self._fields if not field.nullable]
        self._detail: dict[str, Any] = {}
        if self.exists:
            with suppress(SqlError), explained():  # Views and tables of other formats have none.
                self._detail = self._session.sql(f"DESCRIBE DETAIL {self._sql}").first().asDict()
        self.version = self._read_version() if self._detail.get("format") == "delta" else None
        self.identity = identity_of(self._detail.get("location") or self.uri)

    def _read_fields(self) -> list[Any]:
        try:
            with explained():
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
        with explained():
            return int(self._session.sql(f"DESCRIBE HISTORY {self._sql} LIMIT 1").first()["version"])

    def as_input(self) -> "TableInSession":
        if not self.exists:
            raise TableNotFoundError(f"The Spark session finds no table {self.uri}.")
        return self

    def described(self) -> list[Column]:
        return [
            Column(field.name, (kind := field.dataType.typeName()).upper(), kind, True, at, tags=field.metadata)
            for at, field in enumerate(self._fields, 1)
        ]

    def respelt(self, names: set[str]) -> list[str]:
        return []

    def outline(self) -> str:
        return self._engine.define(
            f"SELECT * FROM {self._sql}" + ("" if self.version is None else f" VERSION AS OF {self.version}")
        )

    def view(self, words: set[str]) -> str:
        return self.outline()

    def refuse_unfit(self, schema: pa.Schema, descriptions: Mapping[str, str]) -> None:
        if self.exists and self.version is None:
            raise CopyToStandardizedDataProductError(
                f"{self.uri} is not a Delta table, so it cannot be replaced in one commit."
            )
        refuse_missing_partitions(self.uri, self._detail.get("partitionColumns") or [], schema)

    def replace(self, commit: Replacement) -> int:
        before = {field.name.lower(): field.metadata for field in self._fields}
        try:
            with explained():
                rows = self._session.table(commit.view)
                columns = [
                    rows[quoted(name)].alias(
                        name,
                        metadata=kept_notes(
                            before.get(name.lower(), {}), commit.descriptions.get(name), name in commit.personal
                        ),
                    )
                    for name in rows.columns
                ]
                writer = rows.select(*columns).write.format("delta").mode("overwrite")
                writer = writer.options(
                    overwriteSchema="true", partitionOverwriteMode="static", userMetadata=json.dumps(commit.note)
                )
                if partition_columns := self._detail.get("partitionColumns"):
                    writer = writer.partitionBy(*partition_columns)
                if self._is_name:
                    writer.saveAsTable(self._sql)
                else:
                    writer.save(self.uri)
        except SqlError as error:
            raise CopyToStandardizedDataProductError(scrub(f"Cannot replace {self.uri}: {error}")) from None
        return self._read_version()


def identity_of(place: str) -> str:
    if is_name(place):
        return ".".join(name_parts(place) or ()).lower()
    path = re.sub(r"^(?:file|dbfs):/+", "/", re.sub(r"^s3[an]:", "s3:", place)).rstrip("/")
    return path if "://" in path else os.path.realpath(path)
