"""A Delta table that lakelore writes itself, with delta-rs."""

import json
import re
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
from deltalake import DeltaTable, Field

from lakelore.errors import InputError, NotFoundError, StorageError
from lakelore.model.record import EPOCH, Json
from lakelore.model.standardization import WriteMode
from lakelore.sources.delta.commits import delta_commit
from lakelore.sources.delta.table import DeltaTable as StoredDeltaTable
from lakelore.sources.folders.walk import format_of
from lakelore.sources.resolve import catalog_name
from lakelore.sources.table import Table
from lakelore.standardize.errors import CopyToStandardizedDataProductError
from lakelore.standardize.sql.types import VARIANT, as_spark_reads
from lakelore.standardize.state import STATE_KEY, TargetCommit
from lakelore.standardize.tables.access import GONE, Annotations, Input, Layout, Write
from lakelore.standardize.tables.delta_writes import UNFINISHED, change, committing, create, create_empty, staged_rows
from lakelore.standardize.tables.predicates import standard_string, with_equal
from lakelore.standardize.tables.row_files import within
from lakelore.standardize.tables.schemas import (
    as_texts,
    column_metadata,
    plain_schema,
    refuse_missing_partitions,
    with_nested_notes,
)
from lakelore.storage.location import Location
from lakelore.storage.locator import Locator
from lakelore.storage.options import is_on
from lakelore.storage.secrets import scrub

_GENERATED = "delta.generationExpression"
_MISREAD_IN_PATHS = re.compile(r"%[0-9A-Fa-f]{2}|[\[\]^|]")
_DATA_CHANGE = re.compile(rb'"dataChange"\s*:\s*true')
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


def refuse_inside_table(location: Location) -> None:
    """That table's vacuum would delete the files, or its readers take them for its own."""
    folder = location.parent if location.remote else location.resolve(location.identity()).parent
    while folder:
        with suppress(StorageError):
            listing = folder.list()
            if format_of(folder, listing) or "_SUCCESS" in listing.files:
                raise InputError(f"{location.uri} lies inside the table {folder.uri}. Give it a place of its own.")
        folder = folder.parent


class DeltaTarget:
    def __init__(
        self,
        location: Location,
        staged: Callable[[str], tuple[list[Path], pa.Schema]],
        as_input: Callable[[Table], Input],
    ) -> None:
        self._location, self._staged, self._as_input = location, staged, as_input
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
        self.version = self._table.version() if self._table else None
        self.schema = plain_schema(fields)
        self.not_null = [field["name"] for field in fields if not field["nullable"]]
        self.partition_columns = self._table.metadata().partition_columns if self._table else []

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

    def read_commits(self) -> Iterator[TargetCommit]:
        for version in range(-1 if self.version is None else self.version, -1, -1):
            if (actions := self._read_commit(version)) is None:
                return
            info = _commit_info(actions)
            commit = delta_commit(version, EPOCH, info, _DATA_CHANGE.search(actions) is not None)
            yield TargetCommit(version, commit.operation, commit.data_change, info.get(STATE_KEY), commit.description)

    def as_input(self) -> Input:
        return self._as_input(StoredDeltaTable(self._location, self.version))

    def refuse_incompatible(self, schema: pa.Schema, descriptions: Mapping[str, str], mode: WriteMode) -> None:
        refuse_inside_table(self._location)
        if not self._table:
            return
        refuse_missing_partitions(self.uri, self.partition_columns, schema)
        generated = [field["name"] for field in self._fields.values() if _GENERATED in field["metadata"]]
        if missing := [name for name in generated if name not in schema.names]:
            raise CopyToStandardizedDataProductError(
                f"{self.uri} has the generated column {missing[0]}. Define it in the config, or write to a new table."
            )
        if mode != "append" and is_on(self._properties.get("delta.appendOnly")):
            raise CopyToStandardizedDataProductError(f"{self.uri} is append-only, so its rows cannot be replaced.")
        kept = list(self.schema) if mode == "replace" else [each for each in self.schema if _has_variant([each])]
        if _has_variant(schema) and kept != [each for each in schema if mode == "replace" or _has_variant([each])]:
            raise CopyToStandardizedDataProductError(
                f"delta-rs cannot change the columns of a table with a variant. Use a new table. Or: {_NEEDS_SPARK}"
            )
        if self._is_mapped:
            current, planned = (
                pa.schema(self._table.schema().to_arrow()),
                self._annotated(schema, Annotations(descriptions)),
            )
            if list(map(_signature, current)) != list(map(_signature, planned)):
                raise CopyToStandardizedDataProductError(
                    f"{self.uri} has column mapping, so only Spark can change its columns. {_NEEDS_SPARK}"
                )

    def write(self, rows: Write, annotations: Annotations, layout: Layout) -> int:
        files, plain = self._staged(rows.view)
        schema = self._annotated(plain, annotations)
        user_metadata = json.dumps({**annotations.user_metadata, "runId": str(uuid.uuid4())})
        info = {"userMetadata": user_metadata, **({STATE_KEY: annotations.state} if annotations.state else {})}
        # Reopen the table with fresh credentials, at the version that was checked.
        table = self._open(self.version) if self._table else None
        new_schema = rows.mode == "replace" and not (self._is_mapped or _has_variant(schema))
        with self._delta_errors():
            if table and not new_schema:
                self._update_columns(table, schema)
            elif not table and (_has_variant(schema) or any(not key.startswith("delta.") for key in layout.properties)):
                table, rows = create_empty(self._location, schema, layout), replace(rows, mode="append")
        if rows.mode == "merge":  # A key that is gone has nothing in its other columns.
            schema = pa.schema(field.with_nullable(True) for field in schema)
        version = table.version() + 1 if table else 0
        try:
            with self._delta_errors():
                if table:
                    change(table, rows, staged_rows(files, schema), new_schema, info)
                else:
                    create(self._location, staged_rows(files, schema), layout, info)
        except CopyToStandardizedDataProductError:
            # The commit may have succeeded even though its response was lost, or the checkpoint after it failed.
            committed = self._read_commit(version)
            if committed is None:
                raise
            if _commit_info(committed).get("userMetadata") != user_metadata:
                raise CopyToStandardizedDataProductError(
                    f"Cannot write to {self.uri}: someone else changed it during this run. Run again."
                ) from None
        return version

    def delete(self, equal: Mapping[str, str], condition: str) -> None:
        if table := self._open():
            with self._delta_errors():
                table.delete(with_equal(equal, condition, standard_string), **committing())

    def _update_columns(self, table: DeltaTable, schema: pa.Schema) -> None:
        """Only a write that replaces everything can change the schema too. Others need commits before theirs."""
        if new := [field for field in schema if field.name.lower() not in (*self._fields, GONE)]:
            table.alter.add_columns([Field.from_arrow(field) for field in new], **committing())
        for field in schema:
            if before := self._fields.get(field.name.lower()):
                old = as_texts(before["metadata"])
                wanted = {key: (field.metadata or {}).get(key.encode(), b"").decode() for key in ("comment", "pii")}
                if changed := {key: text for key, text in wanted.items() if text != old.get(key, "")}:
                    table.alter.set_column_metadata(field.name, changed, **committing())

    def _read_commit(self, version: int) -> bytes | None:
        try:
            return (self._location / f"_delta_log/{version:020}.json").read()
        except NotFoundError:
            return None

    def _annotated(self, schema: pa.Schema, annotations: Annotations) -> pa.Schema:
        fields = []
        for field in schema:
            before = self._fields.get(field.name.lower(), {"metadata": {}, "nullable": True, "type": None})
            description, is_personal = annotations.descriptions.get(field.name), field.name in annotations.personal
            metadata = as_texts(column_metadata(before["metadata"], description, is_personal))
            kind = with_nested_notes(field.type, before["type"])
            fields.append(pa.field(field.name, kind, before["nullable"], metadata))
        return pa.schema(fields)

    @contextmanager
    def _delta_errors(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # delta-rs raises plain exceptions too, and its panics are not `Exception`s.
            cause = re.sub(r"\x1b\[\d+m|\s+", " ", str(error).partition("Preview of invalid data")[0]).strip()
            raise CopyToStandardizedDataProductError(scrub(f"Cannot write to {self.uri}: {cause}")) from None


def _has_variant(fields: Iterable[pa.Field]) -> bool:
    return any(each.type == VARIANT for field in fields for each in within(field))


def _commit_info(actions: bytes) -> Json:
    lines = (json.loads(line) for line in actions.splitlines() if b'"commitInfo"' in line)
    return next((line["commitInfo"] for line in lines if "commitInfo" in line), {})


def _signature(field: pa.Field) -> object:
    return field.name, as_spark_reads(field.type), (field.metadata or {}).get(b"comment")
