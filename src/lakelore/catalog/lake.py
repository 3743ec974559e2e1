"""`Lake` and `LakehouseProfiler`: the tables under a root, from Python."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any, Literal

from msgspec.structs import replace

from lakelore.engines.sharing import Sharing
from lakelore.engines.workers import Workers
from lakelore.errors import SpillError, as_lakelore_error
from lakelore.facts.arguments import checked
from lakelore.facts.profiling import measure_table
from lakelore.facts.table_profile import ProfileResult, profile_opened
from lakelore.lazy import lazy
from lakelore.model.documents import ScanOptions, ValuesPolicy
from lakelore.model.keys import Relations
from lakelore.model.schema import Column
from lakelore.privacy.masking import publishable_error
from lakelore.relations.declarations import read_declarations
from lakelore.relations.known_values import KnownValues
from lakelore.relations.measuring import Measurer
from lakelore.relations.primary import find_primary_key
from lakelore.relations.profiled_table import ProfiledTable, kind_of
from lakelore.relations.reconciling import Detected, by_column, reconcile
from lakelore.relations.search import DEFAULT_THRESHOLD, check_threshold, find_relations
from lakelore.render.exports.diagrams import dbml, mermaid
from lakelore.render.terminal.relations import relations_report
from lakelore.render.terminal.text_report import Shown, TextReport
from lakelore.sources.columns import columns_of
from lakelore.sources.discovery import Found
from lakelore.sources.naming import NamedTable, look_up, named, selected
from lakelore.sources.resolve import find_tables
from lakelore.sources.table import Table
from lakelore.storage.location import PathOrUri
from lakelore.storage.locator import Locator
from lakelore.storage.secrets import scrub

SampleRows = int | Literal["default"] | None


class Profiles(dict[str, ProfileResult]):
    """By table name. `failures` has the cause for each table that could not be read."""

    def __init__(self) -> None:
        self.failures: dict[str, str] = {}

    def to_dict(self) -> dict[str, Any]:
        return {name: result.to_dict() for name, result in self.items()}

    def show(self) -> None:
        print(*self.values(), *(f"{name}: [error] {cause}" for name, cause in self.failures.items()), sep="\n\n")

    def _repr_html_(self) -> str:
        return "".join(result._repr_html_() for result in self.values())


@dataclass(frozen=True, repr=False)
class RelationsResult(Shown):
    relations: Relations
    columns: Mapping[str, Sequence[Column]]

    def to_dict(self) -> dict[str, Any]:
        """What `relations.json` holds."""
        return self.relations.to_dict()

    def to_mermaid(self) -> str:
        return mermaid(self.relations.foreign_keys, self.columns)

    def to_dbml(self) -> str:
        return dbml(self.relations, self.columns)

    def text_report(self) -> TextReport:
        return relations_report(self.relations)


class Lake:
    """The tables under one or more roots. They are looked for once, when first needed."""

    def __init__(
        self,
        root: PathOrUri | Iterable[PathOrUri],
        default_sample_rows: int | None = None,
        *,
        values: ValuesPolicy = "safe",
        timezone: str = "UTC",
        memory: str | int | None = None,
        threads: int | None = None,
        spark: Any = None,
        storage_options: Mapping[str, object] | None = None,
    ) -> None:
        self.root, self.default_sample_rows = root, default_sample_rows
        self._options = checked(ScanOptions(values, timezone, sample_rows=default_sample_rows))
        self._storage_options = storage_options
        self._workers = partial(Workers, threads, memory, spark)
        self._workers()  # Checks the arguments.

    def list_tables(self) -> list[str]:
        return [table.qualified_name for table in self._tables]

    def profile_table(self, table_name: str, sample_rows: SampleRows = "default") -> ProfileResult:
        """`sample_rows=None` measures every row."""
        options = self._options_with(sample_rows)
        table = look_up(table_name, self._tables)
        with self._workers() as workers:
            return _profile(options, table.name, table.qualified_name, table.found.open(), workers)

    def profile_all(self, sample_rows: SampleRows = "default") -> Profiles:
        """A table that cannot be read gets a warning and an entry in the result's `failures`."""
        options, profiles = self._options_with(sample_rows), Profiles()
        with self._workers() as workers:
            results, profiles.failures = _for_each(self._tables, partial(_profile, options), workers)
        profiles.update(results)
        for name, cause in profiles.failures.items():
            warnings.warn(f"{name} was not profiled: {cause}", stacklevel=2)
        return profiles

    def find_relations(
        self,
        table_names: Iterable[str] | None = None,
        overlap_threshold: float = DEFAULT_THRESHOLD,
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
        declarations = read_declarations(keys, self._tables)
        with self._workers() as workers:
            known = KnownValues(workers)

            def keep(result: tuple[ProfiledTable, KnownValues], table: Table) -> ProfiledTable:
                known.absorb(result[1])
                result[0].table = copy(table)
                return result[0]

            subjects, failures = _for_each(
                selected(tables, include, exclude), partial(_read_subject, options), workers, keep
            )
            measurer = Measurer(workers, known)
            measurer.failures |= {name: publishable_error(cause, "safe") for name, cause in failures.items()}
            relations = find_relations(list(subjects.values()), declarations, overlap_threshold, measurer)
        return RelationsResult(relations, {name: subject.columns for name, subject in subjects.items()})

    def detect_foreign_keys(
        self,
        table_names: Iterable[str] | None = None,
        overlap_threshold: float = DEFAULT_THRESHOLD,
        sample_rows: SampleRows = "default",
        full_scan: bool = False,
    ) -> Detected:
        """`{child_table: {column: {"parent_table", "overlap", "advisory", "full_scan", ...}}}`."""
        relations = self.find_relations(table_names, overlap_threshold, None if full_scan else sample_rows).relations
        for name, cause in relations.unchecked.items():
            warnings.warn(f"The keys of {name} were not checked: {cause}", stacklevel=2)
        return by_column(relations.foreign_keys, full_scan)

    @staticmethod
    def reconcile_declared_foreign_keys(detected: Detected, declared: Iterable[Any]) -> dict[str, Any]:
        """`{"foreign_keys", "overridden"}`. Each `(child_table, child_col, parent_table)` wins over a finding."""
        return reconcile(detected, declared)

    @lazy
    def _tables(self) -> list[NamedTable]:
        return named(self._discover())

    def _discover(self) -> list[Found]:
        return find_tables(self.root, Locator(self._storage_options))[1]

    def _options_with(self, sample_rows: SampleRows) -> ScanOptions:
        rows = self.default_sample_rows if sample_rows == "default" else sample_rows
        return checked(replace(self._options, sample_rows=rows))


class LakehouseProfiler(Lake):
    """A `Lake` on Microsoft Fabric's OneLake.

    `token_provider` returns an access token for Azure Storage, and is called again as tokens expire. Without one,
    `DefaultAzureCredential` signs in.
    """

    def __init__(
        self,
        workspace_id: str,
        lakehouse_id: str,
        token_provider: Callable[[], str] | None = None,
        default_sample_rows: int | None = 100_000,
        *,
        values: ValuesPolicy = "safe",
        timezone: str = "UTC",
        storage_options: Mapping[str, object] | None = None,
        memory: str | int | None = None,
        threads: int | None = None,
        spark: Any = None,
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
            spark=spark,
        )

    def _discover(self) -> list[Found]:
        return self._lakehouse.discover()


def _for_each(
    tables: Sequence[NamedTable],
    read: Callable[[str, str, Table, Workers], Any],
    workers: Workers,
    keep: Callable[[Any, Table], Any] = lambda result, _: result,
) -> tuple[dict[str, Any], dict[str, str]]:
    """By name: what was read, and why the others could not be."""
    results, failures, sharing = {}, {}, Sharing(workers, tables)

    def read_one(named_table: NamedTable) -> Any:
        table = named_table.found.open()
        return keep(sharing.read(table, partial(read, named_table.name, named_table.qualified_name)), table)

    if workers.cluster:
        workers.cluster.check()
    with ThreadPoolExecutor(sharing.tables_at_once) as pool:
        try:
            for table, future in [(table, pool.submit(read_one, table)) for table in tables]:
                if isinstance(error := future.exception(), SpillError):
                    raise error
                if error:
                    failures[table.qualified_name] = scrub(str(as_lakelore_error(error)))
                else:
                    results[table.qualified_name] = future.result()
        except BaseException:
            workers.stop()
            raise
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            sharing.close()
    return results, failures


def _profile(options: ScanOptions, _name: str, qualified_name: str, table: Table, workers: Workers) -> ProfileResult:
    return profile_opened(table, qualified_name, options, workers)


def _read_subject(
    options: ScanOptions, name: str, qualified_name: str, table: Table, workers: Workers
) -> tuple[ProfiledTable, KnownValues]:
    """Measures only the columns that could be keys."""
    snapshot, known = table.read_snapshot(), KnownValues(workers)
    columns = columns_of(snapshot)
    wanted = [column for column in columns if kind_of(column)]
    profile = measure_table(
        table, name, wanted, options, workers, datetime.now(UTC), partial(known.offer, qualified_name)
    )
    declared = (snapshot.primary_key, snapshot.foreign_keys)
    subject = ProfiledTable(qualified_name, name, table.read_fingerprint(), table, columns, profile, None, *declared)
    subject.found_key = find_primary_key(subject, workers)
    del subject.table  # The caller has it, with its own credentials.
    return subject, known
