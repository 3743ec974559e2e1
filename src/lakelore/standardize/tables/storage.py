"""Decides who reads or writes each place: the Spark session where it can, and otherwise lakelore."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import pyarrow as pa

from lakelore.errors import InputError, NotFoundError
from lakelore.sources.resolve import catalog_name, open_table
from lakelore.standardize.engines.engine import SqlEngine
from lakelore.standardize.engines.spark import SparkSqlEngine, explained
from lakelore.standardize.tables.access import Input, Target
from lakelore.standardize.tables.delta_target import DeltaTarget, locate_target
from lakelore.standardize.tables.lake_input import LakeInput
from lakelore.standardize.tables.row_files import write_files
from lakelore.standardize.tables.session import TableInSession, has_delta, identity_of, is_name
from lakelore.standardize.tables.staging import Staging, refuse_foreign
from lakelore.storage.locator import Locator


class TableAccess:
    def __init__(self, engine: SqlEngine, locator: Locator, cleanup: ExitStack) -> None:
        self._engine, self._locator = engine, locator
        self._spark = engine if isinstance(engine, SparkSqlEngine) else None
        self._has_delta = self._spark is not None and has_delta(self._spark.session)
        self._staging = Staging(cleanup)
        self._held: dict[str, Path] = {}

    def _in_session(self, place: str) -> TableInSession | None:
        if self._spark and (catalog_name(place) or (self._has_delta and not Path(place).is_file())):
            return TableInSession(place, self._spark)
        return None

    def open(self, place: str) -> Input:
        if table := self._in_session(place):
            return table.as_input()
        return LakeInput(open_table(place, self._locator)[1], self._engine, self._staging)

    def target(self, place: str) -> Target:
        return self._in_session(place) or DeltaTarget(locate_target(place, self._locator), self._staged)

    def staging_identity(self, place: str) -> str:
        return identity_of(place) if catalog_name(place) or self._has_delta else self._locator.locate(place).identity()

    def stage_at(self, place: str, *, write: bool) -> None:
        """Rows wait on a disk, so only a folder is ever written to. Raises `InputError` if the place is in use."""
        if catalog_name(place) or (self._has_delta and is_name(place)):
            with suppress(NotFoundError):
                self.open(place)
                raise InputError(
                    f"The staging table {place} exists, and lakelore did not make it. Name another, or none."
                )
        elif not (self._has_delta and ":" in place):
            location = self._locator.locate(place)
            refuse_foreign(location)
            if write and not location.remote:
                self._staging.root = Path(location.uri)

    def holder(self, target: Target | None) -> Callable[[str], str]:
        """What computes a view, and returns one that gives those same rows every time."""
        in_session = isinstance(target, TableInSession) or (target is None and self._has_delta)
        return self._checkpoint if in_session else self._hold

    def _checkpoint(self, view: str) -> str:
        assert self._spark
        with explained():
            return self._spark.register(self._spark.session.table(view).localCheckpoint())

    def _hold(self, view: str) -> str:
        folder, schema = self._staging.new_folder(), self._engine.schema(view)
        self._engine.write_parquet(view, folder)
        if not any(folder.glob("*.parquet")):
            if self._engine.fetch(view, 1).num_rows:
                raise InputError(
                    "Spark wrote its rows out of this machine's sight. Give a staging path that both share."
                )
            write_files([], schema, folder, "parquet")
        held = self._engine.read_files(folder, "parquet", schema)
        self._held[held] = folder
        return held

    def _staged(self, view: str) -> tuple[list[Path], pa.Schema]:
        return sorted(self._held[view].glob("*.parquet")), self._engine.schema(view)
