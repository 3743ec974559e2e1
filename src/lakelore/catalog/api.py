"""`generate` and `publish`, as Python functions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from msgspec.structs import replace

from lakelore.catalog.generation import Generation
from lakelore.catalog.paths import doc_paths
from lakelore.catalog.progress import Progress
from lakelore.catalog.writer import CatalogWriter
from lakelore.engines.workers import Workers
from lakelore.errors import InputError
from lakelore.facts.arguments import checked
from lakelore.lineage.reading import lineage_reader
from lakelore.model.documents import Catalog, CatalogEntry, Failure, ScanOptions, ValuesPolicy
from lakelore.output.backend import Uri
from lakelore.output.folder import OutputFolder
from lakelore.relations.declarations import read_declarations
from lakelore.relations.search import DEFAULT_THRESHOLD, check_threshold
from lakelore.render.terminal.catalog import catalog_report, catalog_summary
from lakelore.render.terminal.text_report import Shown, TextReport
from lakelore.sources.naming import NamedTable, listed_names, named, selected
from lakelore.sources.resolve import find_tables
from lakelore.storage.location import PathOrUri
from lakelore.storage.locator import Locator

DEFAULT_OUTPUT = "./datalake-docs"


@dataclass(frozen=True)
class CatalogResult(Shown):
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
    def index(self) -> Path | Uri:
        """The page to open."""
        return self.output / "index.html"

    def to_dict(self) -> dict[str, Any]:
        """The contents of `catalog.json`."""
        return self.catalog.to_dict()

    def text_report(self) -> TextReport:
        return catalog_report(self.catalog)

    def __repr__(self) -> str:
        return catalog_summary(self.catalog, len(self.unchanged), self.index)


def generate(
    uris: PathOrUri | Iterable[PathOrUri],
    output: PathOrUri = DEFAULT_OUTPUT,
    *,
    sample_data_count: int = 0,
    sample_data_exclude_tables: str | Iterable[str] = "",
    history_limit: int = 100,
    base_url: str | None = None,
    include: str | Iterable[str] = (),
    exclude: str | Iterable[str] = (),
    timezone: str = "UTC",
    values: ValuesPolicy = "safe",
    sample_rows: int | None = None,
    relations: bool = True,
    keys: PathOrUri | None = None,
    overlap_threshold: float = DEFAULT_THRESHOLD,
    metadata_only: bool = False,
    full: bool = False,
    store: PathOrUri | None = None,
    memory: str | int | None = None,
    threads: int | None = None,
    spark: Any = None,
    storage_options: Mapping[str, object] | None = None,
    progress: Progress | None = None,
) -> CatalogResult:
    """Catalog every table under the roots `uris` into `output`, a folder or a bucket's URI.

    A table that cannot be read is listed in the result's `failures`. Bad arguments, a root that cannot be listed and
    an output that cannot be used raise a `LakeloreError` before anything is changed.
    """
    options = checked(
        ScanOptions(values, timezone, sample_data_count, history_limit, metadata_only, sample_rows, relations)
    )
    check_threshold(overlap_threshold)
    if keys is not None and not relations:
        raise InputError("A key file has no effect without relations. Leave out one of the two.")
    _check_base_url(base_url)
    workers = Workers(threads, memory, spark)
    progress = progress or Progress()
    locator = Locator(storage_options)
    folder, read_lineage = OutputFolder(output, locator), lineage_reader(store, locator, progress.warn)
    sources, discovered = find_tables(uris, locator)
    found = named(discovered)
    tables = selected(found, include, exclude)
    if not tables:
        progress.warn(f"The globs leave none of the {len(found)} tables." if found else "No table was found.")
    private = _private_names(sample_data_exclude_tables, found, progress)
    without_values = replace(options, values="none", sample_data_count=0)

    def options_for(table: NamedTable) -> ScanOptions:
        return without_values if values == "none" or table.spellings & private else options

    policies = [(table.qualified_name, table.found.uri, options_for(table).values) for table in tables]
    catalog, outcomes = Generation(
        tables=tables,
        doc_paths=doc_paths(found),
        store=CatalogWriter(folder),
        options_for=options_for,
        sources=sources,
        base_url=base_url.rstrip("/") if base_url else None,
        full=full,
        declarations=read_declarations(keys, found) if relations else None,
        overlap_threshold=overlap_threshold,
        read_lineage=partial(read_lineage, policies, values, ((each.qualified_name, each.found.uri) for each in found)),
        workers=workers,
        progress=progress,
    ).execute()
    scanned, unchanged = (
        [outcome.result.fully_qualified_name for outcome in outcomes if outcome.status == status]
        for status in ("scanned", "unchanged")
    )
    return CatalogResult(catalog, folder.path, scanned, unchanged)


def publish(
    output: PathOrUri = DEFAULT_OUTPUT, *, storage_options: Mapping[str, object] | None = None
) -> CatalogResult:
    """Rebuild the pages of the catalog in `output` from its JSON. No table is read."""
    store = CatalogWriter(OutputFolder(output, Locator(storage_options)))
    return CatalogResult(store.rebuild(), store.folder.path)


def _private_names(names: str | Iterable[str], tables: Sequence[NamedTable], progress: Progress) -> set[str]:
    private = {name.lower() for name in listed_names(names)}
    known = {spelling for table in tables for spelling in table.spellings}
    for name in sorted(name for name in private - known if "," not in name):
        near = get_close_matches(name, [table.qualified_name for table in tables], n=1)
        hint = f" Did you mean {near[0]}?" if near else ""
        progress.warn(f"No table is named {name}, so excluding it from samples has no effect.{hint}")
    return private


def _check_base_url(base_url: str | None) -> None:
    if base_url and ((url := urlsplit(base_url)).username or url.query or url.fragment):
        raise InputError(
            "The base URL is written into the catalog. Give it without credentials, a query or a fragment."
        )
