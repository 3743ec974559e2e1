"""`generate` and `publish`, as Python functions."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from urllib.parse import urlsplit

from lakelore.catalog.generation import Generation
from lakelore.catalog.knowledge import TeamKnowledge
from lakelore.catalog.progress import Progress
from lakelore.catalog.roster import Roster, read_roster
from lakelore.catalog.withdrawal import WithdrawingWriter
from lakelore.catalog.writer import CatalogWriter
from lakelore.config.settings import Settings
from lakelore.config.settings_file import Config, load_settings
from lakelore.engines.cache.folder import CacheChoice, CacheFolder
from lakelore.engines.router import Router
from lakelore.engines.spark.session import chosen_session
from lakelore.errors import InputError
from lakelore.model.documents import Catalog, CatalogEntry, Failure, Skipped, ValuesPolicy
from lakelore.model.record import Json
from lakelore.output.backend import Uri
from lakelore.output.folder import OutputFolder
from lakelore.privacy import log
from lakelore.privacy.gate import Gate
from lakelore.relations.declarations import read_declarations
from lakelore.relations.search import check_threshold
from lakelore.render.terminal.catalog import catalog_report, catalog_summary
from lakelore.render.terminal.text_report import Displayable, TextReport
from lakelore.sources.table import SparkSession
from lakelore.storage.location import PathOrUri, is_within
from lakelore.storage.locator import Locator


@dataclass(frozen=True)
class CatalogResult(Displayable):
    """A written catalog. `scanned` and `unchanged` name the tables that were read, and those that were not."""

    catalog: Catalog
    output: Path | Uri
    scanned: Sequence[str] = ()
    unchanged: Sequence[str] = ()

    @property
    def tables(self) -> list[CatalogEntry]:
        return self.catalog.tables

    @property
    def failures(self) -> list[Failure]:
        return self.catalog.failures

    @property
    def skipped(self) -> Sequence[Skipped]:
        """What lies under the roots but is in no table, with the reason."""
        return self.catalog.skipped

    @property
    def index(self) -> Path | Uri:
        """The page to open."""
        return self.output / "index.html"

    def to_dict(self) -> Json:
        """The contents of `catalog.json`."""
        return self.catalog.to_dict()

    def text_report(self) -> TextReport:
        return catalog_report(self.catalog)

    def __repr__(self) -> str:
        return catalog_summary(self.catalog, len(self.unchanged), self.index)


def generate(
    uris: PathOrUri | Iterable[PathOrUri] | None = None,
    output: PathOrUri | None = None,
    *,
    config: Config = None,
    sample_data_count: int | None = None,
    sample_data_exclude_tables: str | Iterable[str] | None = None,
    history_limit: int | None = None,
    base_url: str | None = None,
    include: str | Iterable[str] | None = None,
    exclude: str | Iterable[str] | None = None,
    timezone: str | None = None,
    values: ValuesPolicy | None = None,
    sample_rows: int | None = None,
    relations: bool | None = None,
    keys: PathOrUri | None = None,
    overlap_threshold: float | None = None,
    metadata_only: bool | None = None,
    full: bool | None = None,
    allow_empty: bool | None = None,
    store: PathOrUri | None = None,
    dbt: PathOrUri | Iterable[PathOrUri] | None = None,
    openlineage: PathOrUri | Iterable[PathOrUri] | None = None,
    contracts: PathOrUri | Iterable[PathOrUri] | None = None,
    cache: CacheChoice = None,
    cache_size: str | int | None = None,
    memory: str | int | None = None,
    threads: int | None = None,
    spark: SparkSession | None = None,
    storage_options: Mapping[str, object] | None = None,
    progress: Progress | None = None,
) -> CatalogResult:
    """Catalogs every table under the roots `uris` into `output`, a folder or a bucket's URI.

    An argument that is None comes from `lakelore.yaml` or the file `config`, and otherwise has its default.
    A table that cannot be read is listed in the result's `failures`, and keeps its pages, marked as out of date.
    Bad arguments, a root that is missing or has lost all its tables, and an output that cannot be used raise a
    `LakeloreError` before anything is changed. `allow_empty` says that such a loss is meant.
    """
    settings = load_settings(
        config,
        roots=uris,
        output=output,
        sample_data_count=sample_data_count,
        sample_data_exclude_tables=sample_data_exclude_tables,
        history_limit=history_limit,
        base_url=base_url,
        include=include,
        exclude=exclude,
        timezone=timezone,
        values=values,
        sample_rows=sample_rows,
        relations=relations,
        keys=keys,
        overlap_threshold=overlap_threshold,
        metadata_only=metadata_only,
        full=full,
        allow_empty=allow_empty,
        store=store,
        dbt=dbt,
        openlineage=openlineage,
        contracts=contracts,
        cache=cache,
        cache_size=cache_size,
        memory=memory,
        threads=threads,
        storage_options=storage_options,
    )
    return generate_catalog(settings, progress or Progress(), spark)


def generate_catalog(
    settings: Settings, progress: Progress, spark: SparkSession | None = None, as_of: datetime | None = None
) -> CatalogResult:
    """Without a session, it starts one if the settings ask for Spark. `as_of` dates the run in the past."""
    check_threshold(settings.overlap_threshold)
    _check_base_url(settings.base_url)
    locator = Locator(settings.storage_options)
    knowledge = TeamKnowledge(settings, locator, progress.warn)
    contracts = None
    if settings.contracts:
        from lakelore.catalog.contract_runs import CatalogContracts  # Most runs have none.

        contracts = CatalogContracts(settings, locator, progress.warn)
    folder = OutputFolder(settings.output, locator)
    writer = WithdrawingWriter(folder, reuses=not settings.full)
    earlier = writer.read_earlier()
    with Gate(settings.values).errors():
        roster = read_roster(settings, locator, earlier)
    found = roster.all_tables
    if not earlier.tables:  # A catalog that lies there already goes on working.
        _check_outside_tables(str(folder.path), roster)
    if cache := CacheFolder.chosen(settings.cache, settings.cache_size, settings.full):
        cache.check_outside([*roster.sources, str(folder.path)])
    log.debug(f"Tables found under {', '.join(roster.sources)}: {len(found)}")
    for message in roster.warnings:
        progress.warn(message)
    knowledge.match(found, writer, contracts.statements(found) if contracts else ())
    declarations = read_declarations(settings.keys, locator, found) if settings.relations else None
    choice = (settings.engine, settings.spark_master, settings.spark_remote)
    with (
        chosen_session(*choice) if spark is None else nullcontext(spark) as session,
        Router(settings.threads, settings.memory, session, cache) as engine,
    ):
        engine.check_ready()
        writer.withdraw(earlier, roster, knowledge.options)
        catalog, outcomes = Generation(
            roster=roster,
            writer=writer,
            has_trends=earlier.complete,
            settings=settings,
            options=knowledge.options,
            declarations=declarations,
            knowledge=knowledge,
            contracts=contracts,
            engine=engine,
            progress=progress,
            as_of=as_of,
        ).execute()
    scanned, unchanged = (
        [outcome.result.fully_qualified_name for outcome in outcomes if outcome.status == status]
        for status in ("scanned", "unchanged")
    )
    return CatalogResult(catalog, folder.path, scanned, unchanged)


def publish(
    output: PathOrUri | None = None, *, storage_options: Mapping[str, object] | None = None, config: Config = None
) -> CatalogResult:
    """Rebuilds the pages of the catalog in `output` from its JSON. No table is read."""
    settings = load_settings(config, output=output, storage_options=storage_options)
    folder = OutputFolder(settings.output, Locator(settings.storage_options))
    return CatalogResult(CatalogWriter(folder).rebuild(), folder.path)


def _check_outside_tables(output: str, roster: Roster) -> None:
    for table in roster.all_tables:
        if table.found.uri not in roster.sources and is_within(output, table.found.uri):
            raise InputError(
                f"The output lies within the table {table.qualified_name}. Other readers would take its files for "
                "data, and a vacuum would delete them. Name another folder."
            )


def _check_base_url(base_url: str | None) -> None:
    if base_url and ((url := urlsplit(base_url)).username or url.query or url.fragment):
        raise InputError(
            "The base URL is written into the catalog. Give it without credentials, a query or a fragment."
        )
