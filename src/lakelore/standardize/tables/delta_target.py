"""Replaces the rows, the schema and the comments of a Delta table in one commit, with delta-rs."""

import json
import re
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
from deltalake import DeltaTable

from lakelore.errors import NotFoundError, StorageError
from lakelore.model.record import Json
from lakelore.sources.resolve import catalog_name
from lakelore.standardize.errors import CopyToStandardizedDataProductError
from lakelore.standardize.sql.types import as_spark_reads
from lakelore.standardize.tables.access import Replacement
from lakelore.standardize.tables.delta_writes import UNFINISHED, overwrite
from lakelore.storage.location import Location
from lakelore.storage.locator import Locator
from lakelore.storage.options import is_on
from lakelore.storage.secrets import scrub

_GENERATED = "delta.generationExpression"
_MISREAD_IN_PATHS = re.compile(r"%[0-9A-Fa-f]{2}|[\[\]^|]")
_NEEDS_SPARK = "Run it with --engine spark, on a session that has Delta Lake."


def locate_target(path_or_name: str, locator: Locator) -> Location:
    parts = catalog_name(path_or_name.removeprefix("uc://"))
    if not parts:
        return locator.locate(path_or_name)
    from lakelore.sources.catalogs.unity import UnityCatalog

    catalog = UnityCatalog(locator)
    try:
        info = catalog.read_info(parts)
    except NotFoundError as error:
        raise CopyToStandardizedDataProductError(
            f"{error} Create it as an external table first. Or: {_NEEDS_SPARK}"
        ) from None
    if info.get("data_source_format") != "DELTA" or info.get("table_type") != "EXTERNAL":
        raise CopyToStandardizedDataProductError(
            f"{path_or_name} is not an external Delta table, so only its catalog may write to it. {_NEEDS_SPARK}"
        )
    return catalog.locate(info, "READ_WRITE")


def refuse_missing_partitions(uri: str, partition_columns: list[str], schema: pa.Schema) -> None:
    if missing := [name for name in partition_columns if name not in schema.names]:
        raise CopyToStandardizedDataProductError(
            f"{uri} is partitioned by {', '.join(missing)}, which the config does not produce under exactly that name. "
            "Add the column, or write to a new table."
        )


def column_metadata(before: Mapping[str, object], description: str | None, is_personal: bool) -> dict[str, object]:
    """Returns a column's new metadata. It keeps its tags and, unless the config describes it, its comment."""
    metadata: dict[str, object] = {"pii": "true"} if is_personal else {}
    metadata.update(before)
    if description is not None:
        metadata["comment"] = description
    return {key: value for key, value in metadata.items() if key != "delta.typeChanges" and value != ""}


class DeltaTarget:
    def __init__(self, location: Location, staged: Callable[[str], tuple[list[Path], pa.Schema]]) -> None:
        self._location, self._staged = location, staged
        self.uri, self.identity = location.uri, location.identity()
        if not location.remote and (odd := _MISREAD_IN_PATHS.search(self.identity)):
            raise CopyToStandardizedDataProductError(
                f"delta-rs cannot write to a folder with {odd[0]} in its path, as {self.uri} has. Give another."
            )
        self._table = self._open()
        fields = json.loads(self._table.schema().to_json())["fields"] if self._table else []
        self._fields: dict[str, Json] = {field["name"].lower(): field for field in fields}
        self._properties = self._table.metadata().configuration if self._table else {}
        self._is_mapped = self._properties.get("delta.columnMapping.mode", "none").lower() != "none"
        self.not_null = [field["name"] for field in fields if not field["nullable"]]

    def _open(self, version: int | None = None) -> DeltaTable | None:
        try:
            names = {name for names in self._location.list() for name in names}
        except NotFoundError:
            return None
        url, options = self._location.native()
        with self._delta_errors():
            if "_delta_log" in names and DeltaTable.is_deltatable(url, options):
                return DeltaTable(url, version, options)
        if UNFINISHED not in names and (others := {name for name in names if name[0] not in "._"}):
            raise CopyToStandardizedDataProductError(
                f"{self.uri} is not a Delta table, and holds {min(others)}. Give a Delta table or a new folder."
            )
        return None

    def refuse_incompatible(self, schema: pa.Schema, descriptions: Mapping[str, str]) -> None:
        if not self._table:
            return
        refuse_missing_partitions(self.uri, self._table.metadata().partition_columns, schema)
        generated = [field["name"] for field in self._fields.values() if _GENERATED in field["metadata"]]
        if missing := [name for name in generated if name not in schema.names]:
            raise CopyToStandardizedDataProductError(
                f"{self.uri} has the generated column {missing[0]}. Define it in the config, or write to a new table."
            )
        if is_on(self._properties.get("delta.appendOnly")):
            raise CopyToStandardizedDataProductError(f"{self.uri} is append-only, so its rows cannot be replaced.")
        if self._is_mapped:
            current, planned = pa.schema(self._table.schema().to_arrow()), self._annotated(schema, descriptions)
            if list(map(_signature, current)) != list(map(_signature, planned)):
                raise CopyToStandardizedDataProductError(
                    f"{self.uri} has column mapping, so only Spark can change its columns. {_NEEDS_SPARK}"
                )

    def replace(self, commit: Replacement) -> int:
        files, plain = self._staged(commit.view)
        schema = self._annotated(plain, commit.descriptions, commit.personal)
        # Reopen the table with fresh credentials, at the version that was checked.
        table = self._open(self._table.version()) if self._table else None
        version = table.version() + 1 if table else 0
        user_metadata = json.dumps({**commit.metadata, "runId": str(uuid.uuid4())})
        try:
            with self._delta_errors():
                overwrite(self._location, table, files, schema, user_metadata, new_schema=not self._is_mapped)
        except CopyToStandardizedDataProductError:
            # The commit may have succeeded even though its response was lost, or the checkpoint after it failed.
            committed = self._read_commit(version)
            if committed is None:
                raise
            if user_metadata not in (
                json.loads(line).get("commitInfo", {}).get("userMetadata") for line in committed.splitlines()
            ):
                raise CopyToStandardizedDataProductError(
                    f"Cannot replace {self.uri}: someone else changed it during this run. Run again."
                ) from None
        return version

    def _read_commit(self, version: int) -> bytes | None:
        try:
            return (self._location / f"_delta_log/{version:020}.json").read()
        except StorageError:
            return None

    def _annotated(
        self, schema: pa.Schema, descriptions: Mapping[str, str], personal: Collection[str] = ()
    ) -> pa.Schema:
        fields = []
        for field in schema:
            before = self._fields.get(field.name.lower(), {"metadata": {}, "nullable": True})
            metadata = column_metadata(before["metadata"], descriptions.get(field.name), field.name in personal)
            texts = {key: value if isinstance(value, str) else json.dumps(value) for key, value in metadata.items()}
            fields.append(pa.field(field.name, field.type, before["nullable"], texts))
        return pa.schema(fields)

    @contextmanager
    def _delta_errors(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # delta-rs raises plain exceptions too, and its panics are not `Exception`s.
            cause = re.sub(r"\x1b\[\d+m|\s+", " ", str(error).partition("Preview of invalid data")[0]).strip()
            raise CopyToStandardizedDataProductError(scrub(f"Cannot replace {self.uri}: {cause}")) from None


def _signature(field: pa.Field) -> object:
    return field.name, as_spark_reads(field.type), (field.metadata or {}).get(b"comment")
