"""`Lake` and `LakehouseProfiler`: the tables under a root, from Python."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Literal, TypeVar, get_args

from msgspec.structs import replace

from lakelore.catalog.private_names import with_private_names
from lakelore.catalog.project_rules import ProjectRules
from lakelore.catalog.scheduler import scheduled
from lakelore.catalog.selection import Selection
from lakelore.catalog.skipped import as_skipped, bounded, skipped_within
from lakelore.catalog.table_tasks import profile_keys
from lakelore.config.problems import not_known
from lakelore.config.settings import DEFAULT_OVERLAP_THRESHOLD, Layout
from lakelore.config.settings_file import Config, load_settings
from lakelore.engines.cache.folder import CacheChoice, CacheFolder
from lakelore.engines.router import Router
from lakelore.engines.table_pool import TablePool
from lakelore.engines.waiting import FOREVER_SECONDS
from lakelore.errors import InputError, LakeloreError
from lakelore.facts.arguments import checked_options
from lakelore.facts.table_profile import ProfileResult, profile_opened
from lakelore.lazy import lazy
from lakelore.model.documents import ScanOptions, Skipped, ValuesPolicy
from lakelore.model.keys import DeclaredKeys, Relations
from lakelore.model.record import Json
from lakelore.model.schema import Column
from lakelore.privacy.gate import Gate
from lakelore.relations.declarations import read_declarations
from lakelore.relations.known_values import KnownValues
from lakelore.relations.measuring import Measurer
from lakelore.relations.profiled_table import ProfiledTable
from lakelore.relations.reconciling import Detected, by_column, reconcile
from lakelore.relations.search import check_threshold, find_relations
from lakelore.render.exports.diagrams import dbml, mermaid
from lakelore.render.terminal.relations import relations_report
from lakelore.render.terminal.text_report import Displayable, TextReport
from lakelore.sources.discovery import Inventory
from lakelore.sources.naming import NamedTable, look_up, named
from lakelore.sources.resolve import find_tables
from lakelore.sources.table import SparkSession, Table, assume_timezone
from lakelore.storage.location import PathOrUri
from lakelore.storage.locator import Locator

if TYPE_CHECKING:
    import pyarrow as pa

    from lakelore.facts.rows import Columns

T = TypeVar("T")

SampleRows = int | Literal["default"] | None


class Profiles(dict[str, ProfileResult]):
    """By table name. `failures` has the cause for each table that could not be read, and `skipped` what is in none."""

    def __init__(self) -> None:
        self.failures: dict[str, str] = {}
        self.skipped: Sequence[Skipped] = ()

    def to_dict(self) -> Json:
        return {name: result.to_dict() for name, result in self.items()}

    def show(self) -> None:
        print(*self.values(), *(f"{name}: [error] {cause}" for name, cause in self.failures.items()), sep="\n\n")

    def _repr_html_(self) -> str:
        return "".join(result._repr_html_() for result in self.values())


@dataclass(frozen=True, repr=False)
class RelationsResult(Displayable):
    relations: Relations
    columns: Mapping[str, Sequence[Column]]
    skipped: Sequence[Skipped] = ()

    def to_dict(self) -> Json:
        """What `relations.json` holds."""
        return self.relations.to_dict()

    def to_mermaid(self) -> str:
        return mermaid(self.relations.foreign_keys, self.columns)

    def to_dbml(self) -> str:
        return dbml(self.relations, self.columns)

    def text_report(self) -> TextReport:
        return relations_report(self.relations)


class Lake:
    """The tables under one or more roots. They are looked for once, when first needed.

    An argument that is None comes from `lakelore.yaml` or the file `config`, whose rules on values hold too.
    """

    def __init__(
        self,
        root: PathOrUri | Iterable[PathOrUri],
        default_sample_rows: int | None = None,
        *,
        folders: Mapping[str, Layout] | None = None,
        values: ValuesPolicy | None = None,
        timezone: str | None = None,
        memory: str | int | None = None,
        threads: int | None = None,
        cache: CacheChoice = None,
        cache_size: str | int | None = None,
        spark: SparkSession | None = None,
        config: Config = None,
        storage_options: Mapping[str, object] | None = None,
    ) -> None:
        self.root, self.default_sample_rows = root, default_sample_rows
        self._settings = settings = load_settings(
            config,
            folders=folders,
            values=values,
            timezone=timezone,
            memory=memory,
            threads=threads,
            cache=cache,
            cache_size=cache_size,
            storage_options=storage_options,
        )
        self._options = checked_options(
            ScanOptions(settings.values, settings.timezone, sample_rows=default_sample_rows)
        )
        for glob, layout in (folders or {}).items():
            if layout not in get_args(Layout):
                raise InputError(f"In folders, {glob}: {not_known(str(layout), get_args(Layout))}")
        self._engine: Callable[[], Router] = lambda: Router(
            settings.threads, settings.memory, spark, CacheFolder.chosen(settings.cache, settings.cache_size)
        )
        self._engine()  # Checks the arguments.

    def list_tables(self) -> list[str]:
        return [table.qualified_name for table in self._tables]

    def list_skipped(self) -> list[Skipped]:
        """What lies under the roots but is in no table, with the reason."""
        return list(map(Gate(self._options.values).admit, self._inventory.skipped))

    def profile_table(self, table_name: str, sample_rows: SampleRows = "default") -> ProfileResult:
        """`sample_rows=None` measures every row."""
        options = self._options_with(sample_rows)
        table = look_up(table_name, self._tables)
        with self._engine() as engine:
            (result,) = self._read_each([table], partial(self._profile, options), engine, options).values()
        if isinstance(result, LakeloreError):
            raise result from None
        return result

    def read_table(self, table_name: str, *, columns: "Columns" = None, limit: int | None = None) -> "pa.Table":
        """Reads a table's rows into memory, as `lakelore.read_table` does."""
        from lakelore.facts.rows import rows_of

        found = look_up(table_name, self._tables).found
        with Gate(self._options.values).errors():
            assume_timezone(table := found.open(), self._options.timezone)
            return rows_of(table, columns, limit)

    def profile_all(self, sample_rows: SampleRows = "default") -> Profiles:
        """A table that cannot be read gets a warning and an entry in the result's `failures`."""
        options, profiles = self._options_with(sample_rows), Profiles()
        with self._engine() as engine:
            results = self._read_each(self._tables, partial(self._profile, options), engine, options)
        profiles.skipped = self._set_aside(results, self._inventory.skipped)
        profiles.update(_successes(results))
        profiles.failures = _failures(results)
        for name, cause in profiles.failures.items():
            warnings.warn(f"{name} was not profiled: {cause}", stacklevel=2)
        return profiles

    def find_relations(
        self,
        table_names: Iterable[str] | None = None,
        overlap_threshold: float = DEFAULT_OVERLAP_THRESHOLD,
        sample_rows: SampleRows = "default",
        *,
        keys: PathOrUri | None = None,
        include: str | Iterable[str] = (),
        exclude: str | Iterable[str] = (),
    ) -> RelationsResult:
        """Primary and foreign keys. A sample thins only the children; `keys` is a file of declared ones."""
        check_threshold(overlap_threshold)
        options = replace(self._options_with(sample_rows), values="safe")
        names = [table_names] if isinstance(table_names, str) else table_names
        tables = self._tables if names is None else list(dict.fromkeys(look_up(name, self._tables) for name in names))
        selection = Selection(include, exclude, self._tables)
        for message in selection.warnings():
            warnings.warn(message, stacklevel=2)
        declarations, known = (
            read_declarations(keys, Locator(self._settings.storage_options), self._tables),
            KnownValues(),
        )

        def read(named: NamedTable, table: Table, pool: TablePool) -> ProfiledTable:
            own = replace(self._rules.held_to(options, named), values="safe")
            profiled, values = pool.run(partial(profile_keys, named.name, named.qualified_name, own), table)
            known.absorb(values, engine)
            profiled.table = copy(table)
            stated = DeclaredKeys(profiled.declared_key, profiled.declared_references)
            profiled.declared_key, profiled.declared_references = self._rules.declared_keys(
                named, profiled.columns, stated
            )
            return profiled

        with self._engine() as engine:
            results = self._read_each(list(filter(selection.takes, tables)), read, engine, options)
            passed_over = skipped_within(selection, self._inventory.skipped, self._inventory.sources, self._tables)
            skipped = self._set_aside(results, passed_over) if names is None else ()
            profiled, measurer = _successes(results), Measurer(engine, known)
            measurer.failures |= _failures(results)
            relations = find_relations(list(profiled.values()), declarations, overlap_threshold, measurer)
        return RelationsResult(
            relations, {name: list(map(Gate().admit, each.columns)) for name, each in profiled.items()}, skipped
        )

    def detect_foreign_keys(
        self,
        table_names: Iterable[str] | None = None,
        overlap_threshold: float = DEFAULT_OVERLAP_THRESHOLD,
        sample_rows: SampleRows = "default",
        full_scan: bool = False,
    ) -> Detected:
        """`{child_table: {column: {"parent_table", "overlap", "advisory", "full_scan", ...}}}`."""
        relations = self.find_relations(table_names, overlap_threshold, None if full_scan else sample_rows).relations
        for name, cause in relations.unchecked.items():
            warnings.warn(f"The keys of {name} were not checked: {cause}", stacklevel=2)
        return by_column(relations.foreign_keys, full_scan)

    @staticmethod
    def reconcile_declared_foreign_keys(detected: Detected, declared: Iterable[object]) -> Json:
        """`{"foreign_keys", "overridden"}`. Each `(child_table, child_col, parent_table)` wins over a finding."""
        return reconcile(detected, declared)

    def _profile(self, options: ScanOptions, named: NamedTable, table: Table, pool: TablePool) -> ProfileResult:
        own = self._rules.held_to(options, named)
        return pool.run(partial(profile_opened, named.name, named.qualified_name, own), table)

    def _read_each(
        self,
        tables: Sequence[NamedTable],
        read: Callable[[NamedTable, Table, TablePool], T],
        engine: Router,
        options: ScanOptions,
    ) -> dict[str, T | LakeloreError]:
        gates = {table.qualified_name: Gate(self._rules.held_to(options, table).values) for table in tables}
        with scheduled(tables, read, engine, lambda table: gates[table.qualified_name], options.timezone) as futures:
            attempts = [future.result(FOREVER_SECONDS) for future in futures]
        return {attempt.table.qualified_name: attempt.result for attempt in attempts}

    def _set_aside(self, results: dict[str, T | LakeloreError], skipped: Sequence[Skipped]) -> list[Skipped]:
        """Takes the unreadable tables that were only discovered out of the results, and adds them to the skipped."""
        unreadable = [
            as_skipped(table.found, str(results.pop(table.qualified_name)))
            for table in self._tables
            if table.found.is_optional and isinstance(results.get(table.qualified_name), LakeloreError)
        ]
        return list(map(Gate(self._options.values).admit, bounded([*skipped, *unreadable])))

    @lazy
    def _tables(self) -> list[NamedTable]:
        return named(with_private_names(self._inventory.tables))

    @lazy
    def _rules(self) -> ProjectRules:
        return ProjectRules(self._settings, Locator(self._settings.storage_options), self._tables)

    @lazy
    def _inventory(self) -> Inventory:
        with Gate(self._options.values).errors():
            inventory = self._discover()
        for message in inventory.warnings():
            warnings.warn(message, stacklevel=2)
        return inventory

    def _discover(self) -> Inventory:
        return find_tables(self.root, Locator(self._settings.storage_options), self._settings.folders)

    def _options_with(self, sample_rows: SampleRows) -> ScanOptions:
        rows = self.default_sample_rows if sample_rows == "default" else sample_rows
        return checked_options(replace(self._options, sample_rows=rows))


class LakehouseProfiler(Lake):
    """A `Lake` on Microsoft Fabric's OneLake.

    `token_provider` returns an access token for Azure Storage, and is called again as tokens expire. Without one,
    a Fabric notebook's user signs in, and elsewhere `DefaultAzureCredential`.
    """

    def __init__(
        self,
        workspace_id: str,
        lakehouse_id: str,
        token_provider: Callable[[], str] | None = None,
        default_sample_rows: int | None = 100_000,
        *,
        values: ValuesPolicy | None = None,
        timezone: str | None = None,
        storage_options: Mapping[str, object] | None = None,
        memory: str | int | None = None,
        threads: int | None = None,
        cache: CacheChoice = None,
        cache_size: str | int | None = None,
        spark: SparkSession | None = None,
        config: Config = None,
        fabric_api: str = "https://api.fabric.microsoft.com",
        table_api: str = "https://onelake.table.fabric.microsoft.com",
    ) -> None:
        from lakelore.sources.catalogs.fabric import Lakehouse

        self.workspace_id, self.lakehouse_id = workspace_id, lakehouse_id
        self._lakehouse = Lakehouse(workspace_id, lakehouse_id, token_provider, storage_options, fabric_api, table_api)
        super().__init__(
            self._lakehouse.uri,
            default_sample_rows,
            values=values,
            timezone=timezone,
            memory=memory,
            threads=threads,
            cache=cache,
            cache_size=cache_size,
            spark=spark,
            config=config,
        )

    def _discover(self) -> Inventory:
        return Inventory(tables=self._lakehouse.discover())


def _successes(results: Mapping[str, T | LakeloreError]) -> dict[str, T]:
    return {name: result for name, result in results.items() if not isinstance(result, LakeloreError)}


def _failures(results: Mapping[str, object]) -> dict[str, str]:
    return {name: str(result) for name, result in results.items() if isinstance(result, LakeloreError)}
