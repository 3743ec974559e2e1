"""One run of `generate`: scans the tables that changed, reuses the others, and keeps the output valid throughout."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, as_completed, wait
from copy import copy
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

from lakelore.catalog.progress import Outcome, Progress
from lakelore.catalog.scheduler import Attempt, scheduled
from lakelore.catalog.table_tasks import as_profiled, scan_table
from lakelore.catalog.writer import CatalogWriter, entry_for, files_for
from lakelore.config.settings import Settings
from lakelore.engines.router import Router
from lakelore.engines.table_pool import TablePool
from lakelore.errors import LakeloreError
from lakelore.facts.document import with_current_ages
from lakelore.model.documents import Catalog, CatalogEntry, Failure, Scan, ScanOptions, TableDoc
from lakelore.model.keys import Relations
from lakelore.model.record import iso_time
from lakelore.model.tracking import Lineage
from lakelore.monitoring.trend_record import TrendRecord
from lakelore.privacy import log
from lakelore.privacy.gate import Gate
from lakelore.relations.declarations import Declarations
from lakelore.relations.known_values import KnownValues
from lakelore.relations.measuring import Measurer
from lakelore.relations.search import find_relations
from lakelore.sources.naming import NamedTable
from lakelore.sources.table import Table
from lakelore.version import __version__

_HEAD_START_SECONDS = 0.3
_CHECKPOINT_SECONDS = 2.0


class _Documented(NamedTuple):
    doc: TableDoc
    was_scanned: bool
    pinned: Table
    """The version that the document describes, for the search for keys."""


@dataclass
class Generation:
    tables: Sequence[NamedTable]
    doc_paths: Mapping[str, str]
    writer: CatalogWriter
    settings: Settings
    options_for: Callable[[NamedTable], ScanOptions]
    sources: list[str]
    declarations: Declarations | None
    """None when relations are not wanted."""
    read_lineage: Callable[[], Lineage | None]
    engine: Router
    progress: Progress

    def __post_init__(self) -> None:
        self._known = KnownValues()
        self._now = datetime.now(UTC)
        self._outcomes: dict[str, Outcome] = {}
        self._docs: dict[str, TableDoc] = {}
        self._pinned: dict[str, Table] = {}
        self._earlier: dict[str, CatalogEntry] = {}

    def execute(self) -> tuple[Catalog, list[Outcome]]:
        folder, with_relations = self.writer.folder, self.declarations is not None
        files = files_for((self.doc_paths[table.qualified_name] for table in self.tables), with_relations)
        # Validate first: locking creates a file.
        self.writer.read_catalog()
        folder.check(files)
        self.engine.check_ready()
        with folder.locked():
            folder.claim(files)
            policies = {table.qualified_name: self.options_for(table).values for table in self.tables}
            record = TrendRecord(folder, policies, self.doc_paths, self._now, self.progress.warn)
            earlier = self.writer.read_catalog()
            self._earlier = {entry.doc_path: entry for entry in earlier.tables} if earlier else {}
            self.writer.write_catalog(self._catalog(complete=False))
            self.progress.found(len(self.tables))
            self._document_all()
            catalog = self._catalog(complete=True)
            relations = self._relate(self.declarations) if self.declarations else None
            trends = record.record(self._docs.values(), relations)
            self.writer.write_pages(catalog, self._docs, relations, trends, self.read_lineage())
            self.writer.write_catalog(catalog)
            record.save()
            # Old files go last, when no index points at them any more.
            folder.keep_only(files_for(self._docs, with_relations))
        return catalog, [self._outcomes[table.qualified_name] for table in self.tables]

    def _document_all(self) -> None:
        with scheduled(self.tables, self._document, self.engine, self._gate_for, self.progress.started) as futures:
            # Setting up the site now would hold up the first scan, which needs the interpreter to get going.
            wait(futures, _HEAD_START_SECONDS, FIRST_COMPLETED)
            self.writer.prepare_site()
            due = self._checkpoint()
            for future in as_completed(futures):
                self._keep(future.result())
                if time.monotonic() > due:
                    due = self._checkpoint()

    def _gate_for(self, table: NamedTable) -> Gate:
        return Gate(self.options_for(table).values)

    def _document(self, named: NamedTable, table: Table, pool: TablePool) -> _Documented:
        options, name = self.options_for(named), named.qualified_name
        stored = None if self.settings.full else self.writer.read_doc(self.doc_paths[name])
        scan, pinned = Scan(table.read_fingerprint(), options, __version__), copy(table)
        if stored and (stored.scan, stored.uri, stored.fully_qualified_name) == (scan, table.uri, name):
            log.debug(f"{name} has not changed, so its document is reused")
            return _Documented(with_current_ages(stored, datetime.now(UTC)), False, pinned)
        doc, known = pool.run(partial(scan_table, named.name, name, scan), table, not options.metadata_only)
        self._known.absorb(known, self.engine)
        return _Documented(with_current_ages(doc, datetime.now(UTC)), True, pinned)

    def _keep(self, attempt: Attempt[_Documented]) -> None:
        name, gate = attempt.table.qualified_name, self._gate_for(attempt.table)
        if isinstance(attempt.result, LakeloreError):
            failure = gate.admit(Failure(name, attempt.table.found.uri, str(attempt.result)))
            outcome = Outcome("failed", failure, attempt.seconds)
        else:
            doc, was_scanned, self._pinned[name] = attempt.result
            entry = gate.admit(entry_for(doc, self.doc_paths[name]))
            self.writer.write_doc(entry, doc)
            if was_scanned:
                self.writer.write_first_page(entry, doc)
            self._docs[entry.doc_path] = doc
            outcome = Outcome("scanned" if was_scanned else "unchanged", entry, attempt.seconds)
        self._outcomes[name] = outcome
        self.progress.finished(outcome)

    def _relate(self, declarations: Declarations) -> Relations:
        names = (table.qualified_name for table in self.tables if table.qualified_name in self._pinned)
        tables = [as_profiled(self._docs[self.doc_paths[name]], self._pinned[name]) for name in names]
        earlier = None if self.settings.full else self.writer.read_key_measurements()
        measurer = Measurer(self.engine, self._known, earlier)
        relations = find_relations(tables, declarations, self.settings.overlap_threshold, measurer)
        for name, cause in relations.unchecked.items():
            self.progress.warn(f"The keys of {name} were not checked: {cause}")
        self.writer.write_relations(relations, Gate().admit(measurer.measurements))
        return relations

    def _checkpoint(self) -> float:
        """Writes the catalog as it stands, and returns when the next is due: never so soon that it slows the run."""
        started = time.monotonic()
        catalog = self._catalog(complete=False)
        self.writer.write_catalog(catalog)
        self.writer.write_index(catalog)
        return time.monotonic() + max(_CHECKPOINT_SECONDS, 20 * (time.monotonic() - started))

    def _catalog(self, complete: bool) -> Catalog:
        """A table whose turn has not come keeps its entry from the run before."""
        results = [
            outcome.result
            if (outcome := self._outcomes.get(table.qualified_name))
            else self._earlier.get(self.doc_paths[table.qualified_name])
            for table in self.tables
        ]
        catalog = Catalog(
            generated_at=iso_time(self._now),
            complete=complete,
            sources=self.sources,
            base_url=self.settings.base_url.rstrip("/") if self.settings.base_url else None,
            tables=[result for result in results if isinstance(result, CatalogEntry)],
            failures=[result for result in results if isinstance(result, Failure)],
        )
        return Gate(self.settings.values).admit(catalog)
