"""Decides who reads or writes each table: the Spark session where it can, and otherwise lakelore."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from lakelore.errors import InputError, NotFoundError, StorageError, TableNotFoundError
from lakelore.sources.folders.globs import is_glob
from lakelore.sources.parquet.table import ParquetTable
from lakelore.sources.resolve import catalog_name, open_table
from lakelore.sources.table import SparkSession, Table
from lakelore.sources.text.files import is_text_file, text_format
from lakelore.sources.text.table import TextTable
from lakelore.sources.versions import split_version
from lakelore.standardize.engines.engine import SqlEngine
from lakelore.standardize.engines.spark import SparkSqlEngine, spark_errors
from lakelore.standardize.state import Position
from lakelore.standardize.tables.access import Input, Target
from lakelore.standardize.tables.delta_target import DeltaTarget, locate_target
from lakelore.standardize.tables.lake_input import LakeInput
from lakelore.standardize.tables.row_files import write_files
from lakelore.standardize.tables.session import TableInSession, has_delta, identity_of, is_name
from lakelore.standardize.tables.session_target import TargetInSession
from lakelore.standardize.tables.staging import Staging, refuse_foreign
from lakelore.standardize.tables.text_input import TextInput
from lakelore.storage.location import PathOrUri
from lakelore.storage.locator import Locator


def open_source(path_or_name: PathOrUri, locator: Locator, session: SparkSession = None) -> tuple[str, Table]:
    """Returns a table and its name. A folder of CSV or JSON files is one table, however they are named."""
    try:
        reference, table = open_table(path_or_name, locator, spark=session)
        return reference.table, table
    except TableNotFoundError:
        with suppress(InputError, StorageError):
            folder = locator.locate(path_or_name)
            listing = folder.list()
            names = [name for name in listing.files if is_text_file(name) and name[0] not in "._"]
            if len(set(map(text_format, names))) == 1 and not listing.folders:
                return folder.name, TextTable(folder, [folder / name for name in names])
        raise


class TableAccess:
    def __init__(self, engine: SqlEngine, locator: Locator, staging: Staging) -> None:
        self._engine, self._locator = engine, locator
        self._spark = engine if isinstance(engine, SparkSqlEngine) else None
        self._has_delta = self._spark is not None and has_delta(self._spark.session)
        self._staging = staging
        self._folders: dict[str, Path] = {}
        self._checkpoints: set[str] = set()

    def _is_sessions(self, path_or_name: str) -> bool:
        return bool(catalog_name(path_or_name)) or (self._has_delta and not Path(path_or_name).is_file())

    def open(self, path_or_name: str, since: Position | None = None) -> Input:
        """With `since`, only the table's change since then will be read."""
        if (
            self._spark
            and self._is_sessions(path_or_name)
            and not (split_version(path_or_name) or is_glob(path_or_name))
        ):
            found = TableInSession(path_or_name, self._spark)
            if found.exists or is_name(path_or_name):  # A folder that is no Delta table may hold plain files.
                return found.as_input()
        session = self._spark.session if self._spark else None
        return self._as_input(open_source(path_or_name, self._locator, session)[1], since)

    def _as_input(self, table: Table, since: Position | None = None) -> Input:
        if isinstance(table, TextTable):
            return TextInput(table, self._engine, self._staging, since)
        return LakeInput(table, self._engine, self._staging)

    def target(self, path_or_name: str) -> Target:
        if self._spark and self._is_sessions(path_or_name):
            return TargetInSession(path_or_name, self._spark)
        return DeltaTarget(locate_target(path_or_name, self._locator), self._staged, self._as_input)

    def staging_identity(self, path_or_name: str) -> str:
        return (
            identity_of(path_or_name)
            if catalog_name(path_or_name) or self._has_delta
            else self._locator.locate(path_or_name).identity()
        )

    def stage_at(self, path_or_name: str, *, write: bool) -> None:
        """Sets the staging location. Only a local folder is ever written to. Raises `InputError` if it is in use."""
        if catalog_name(path_or_name) or (self._has_delta and is_name(path_or_name)):
            with suppress(NotFoundError):
                self.open(path_or_name)
                raise InputError(
                    f"The staging table {path_or_name} exists, and lakelore did not make it. Name another, or none."
                )
        elif not (self._has_delta and ":" in path_or_name):
            location = self._locator.locate(path_or_name)
            refuse_foreign(location)
            if write and not location.remote:
                self._staging.root = Path(location.uri)

    def materializer(self, target: Target | None) -> Callable[[str], str]:
        """Returns a function that computes a view, and returns a new view with the same rows on every read."""
        in_session = isinstance(target, TargetInSession) or (target is None and self._has_delta)
        return self._checkpoint if in_session else self._materialize_to_files

    def staged_table(self, view: str) -> Table | None:
        """Returns the rows of a materialized view, or None if they lie in a Spark session."""
        if view not in self._folders:
            return None
        folder = self._locator.locate(self._folders[view])
        return ParquetTable(folder, [folder / file.name for file in self._folders[view].glob("*.parquet")])

    def _checkpoint(self, view: str) -> str:
        assert self._spark
        if view not in self._checkpoints:
            with spark_errors():
                view = self._spark.register(self._spark.session.table(view).localCheckpoint())
            self._checkpoints.add(view)
        return view

    def _materialize_to_files(self, view: str) -> str:
        if view in self._folders:
            return view
        folder, schema = self._staging.new_folder(), self._engine.schema(view)
        self._engine.write_parquet(view, folder)
        if not any(folder.glob("*.parquet")):
            if self._spark and self._engine.fetch(view, 1).num_rows:
                raise InputError(
                    "Spark wrote its rows out of this machine's sight. Give a staging path that both share."
                )
            write_files([], schema, folder, "parquet")
        materialized = self._engine.read_files(folder, "parquet", schema)
        self._folders[materialized] = folder
        return materialized

    def _staged(self, view: str) -> tuple[list[Path], pa.Schema]:
        return sorted(self._folders[view].glob("*.parquet")), self._engine.schema(view)
