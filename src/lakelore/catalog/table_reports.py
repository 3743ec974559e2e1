"""`profile`, `inspect`, `analyze` and `history`, as Python functions: reports on one table, under the settings.

An argument that is None comes from `lakelore.yaml` or the file `config`, and otherwise has its default. Each function
imports only what its own report needs.
"""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from lakelore.catalog.project_rules import ProjectRules, named_in_project
from lakelore.config.settings import Settings
from lakelore.config.settings_file import Config, load_settings
from lakelore.facts.arguments import check_whole_number, checked_options, zone_for
from lakelore.facts.opening import TableArgument, opened_table
from lakelore.model.documents import ScanOptions, ValuesPolicy
from lakelore.model.reports import TableRef
from lakelore.privacy.gate import Gate
from lakelore.sources.table import SparkSession, Table
from lakelore.sources.versions import split_version
from lakelore.storage.locator import Locator

if TYPE_CHECKING:
    from lakelore.engines.cache.folder import CacheChoice
    from lakelore.facts.analysis import AnalyzeResult, KeyArgument
    from lakelore.facts.commit_history import HistoryResult
    from lakelore.facts.overview import InspectResult
    from lakelore.facts.table_profile import ProfileResult


def profile(
    table: TableArgument,
    *,
    columns: str | Iterable[str] | None = None,
    version: int | None = None,
    correlations: bool = False,
    sample_rows: int | None = None,
    values: ValuesPolicy | None = None,
    timezone: str | None = None,
    spark: SparkSession | None = None,
    memory: str | int | None = None,
    threads: int | None = None,
    cache: "CacheChoice" = None,
    config: Config = None,
    storage_options: Mapping[str, object] | None = None,
) -> "ProfileResult":
    """Computes exact statistics of a table.

    `table` is a path, a URI, `catalog.schema.table`, or a pandas, Polars, Arrow or Spark dataframe.
    """
    from lakelore.engines.cache.folder import CacheFolder
    from lakelore.engines.router import Router
    from lakelore.facts.table_profile import profile_opened

    settings = load_settings(
        config,
        values=values,
        timezone=timezone,
        memory=memory,
        threads=threads,
        cache=cache,
        storage_options=storage_options,
    )
    # The cache follows a table's latest version.
    is_earlier = version is not None or (isinstance(table, str | os.PathLike) and split_version(os.fspath(table)))
    folder = CacheFolder.chosen(False if is_earlier else settings.cache, settings.cache_size)
    with (
        Router(settings.threads, settings.memory, spark, folder) as engine,
        _opened(table, settings, spark, version, sample_rows) as (name, opened, options),
    ):
        engine.prepare(opened)
        return profile_opened(name.table, str(name), options, opened, engine, columns, correlations)


def inspect(
    table: TableArgument,
    *,
    spark: SparkSession | None = None,
    count_views: bool = False,
    values: ValuesPolicy | None = None,
    timezone: str | None = None,
    config: Config = None,
    storage_options: Mapping[str, object] | None = None,
) -> "InspectResult":
    """Reports size, rows, schema, settings, history and physical state. An unavailable fact says why."""
    from lakelore.facts.overview import inspect_opened

    settings = load_settings(config, values=values, timezone=timezone, storage_options=storage_options)
    with _opened(table, settings, spark) as (name, opened, options):
        return inspect_opened(name, opened, options, _zone(opened, options, timezone), count_views)


def analyze(
    table: TableArgument,
    *,
    key: "KeyArgument | list[KeyArgument] | None" = None,
    timestamp: str | list[str] | None = None,
    compare: Sequence[str] | None = None,
    days: int = 30,
    spark: SparkSession | None = None,
    values: ValuesPolicy | None = None,
    timezone: str | None = None,
    memory: str | int | None = None,
    threads: int | None = None,
    config: Config = None,
    storage_options: Mapping[str, object] | None = None,
) -> "AnalyzeResult":
    """Reports on the columns that you name. A tuple in `key` is one composite key; a list holds several keys."""
    from lakelore.engines.router import Router
    from lakelore.facts.analysis import analyze_opened, checked_questions

    questions = checked_questions(key, timestamp, compare, days)
    settings = load_settings(
        config, values=values, timezone=timezone, memory=memory, threads=threads, storage_options=storage_options
    )
    with (
        Router(settings.threads, settings.memory, spark) as engine,
        _opened(table, settings, spark) as (name, opened, options),
    ):
        engine.prepare(opened)
        return analyze_opened(name, opened, options, _zone(opened, options, timezone), questions, engine)


def history(
    table: TableArgument,
    *,
    spark: SparkSession | None = None,
    limit: int | None = None,
    timezone: str | None = None,
    config: Config = None,
    storage_options: Mapping[str, object] | None = None,
) -> "HistoryResult":
    """Reports commits by day, hour and operation, and the rows that they wrote. `limit` reads only the newest."""
    from lakelore.facts.commit_history import history_of

    check_whole_number("limit", limit, 1, optional=True)
    settings = load_settings(config, timezone=timezone, storage_options=storage_options)
    options = checked_options(ScanOptions(timezone=settings.timezone))
    # It shows no value, so no rule on values concerns it.
    with opened_table(table, "safe", settings.storage_options, spark, None, options.timezone) as (name, opened, gate):
        return gate.admit(history_of(name, opened, limit, _zone(opened, options, timezone)))


@contextmanager
def _opened(
    table: TableArgument,
    settings: Settings,
    spark: SparkSession | None,
    version: int | None = None,
    sample_rows: int | None = None,
) -> Iterator[tuple[TableRef, Table, ScanOptions]]:
    """Yields the table with its options. Errors in the `with` block are held to its own policy too."""
    options = checked_options(ScanOptions(settings.values, settings.timezone, sample_rows=sample_rows))
    with opened_table(table, options.values, settings.storage_options, spark, version, options.timezone) as found:
        name, opened, _ = found
        named = named_in_project(name, opened, settings)
        options = ProjectRules(settings, Locator(settings.storage_options), [named]).held_to(options, named)
        with Gate(options.values).errors():
            yield name, opened, options


def _zone(table: Table, options: ScanOptions, given: str | None) -> str:
    is_chosen = given or options.timezone != Settings().timezone
    return zone_for(table, options.timezone if is_chosen else None)
