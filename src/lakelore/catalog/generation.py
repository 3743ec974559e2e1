"""One run of `generate`: scans the tables that changed, reuses the others, and keeps the output valid throughout."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, as_completed, wait
from copy import copy
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from msgspec.structs import replace

from lakelore.catalog.progress import Outcome, Progress
from lakelore.catalog.scanning import scan_table, subject_of
from lakelore.catalog.writer import CatalogWriter, entry_for, files_for
from lakelore.engines.sharing import Sharing
from lakelore.engines.workers import Workers
from lakelore.errors import LakeloreError, OutputError, as_lakelore_error
from lakelore.facts.document import brought_up_to_date
from lakelore.model.documents import Catalog, CatalogEntry, Failure, Scan, ScanOptions, TableDoc
from lakelore.model.keys import Relations
from lakelore.model.record import iso_time
from lakelore.model.tracking import Lineage
from lakelore.monitoring.trend_record import TrendRecord
from lakelore.relations.declarations import Declarations
from lakelore.relations.known_values import KnownValues
from lakelore.relations.measuring import Measurer
from lakelore.relations.search import find_relations
from lakelore.sources.naming import NamedTable
from lakelore.sources.table import Table
from lakelore.version import __version__

_HEAD_START_SECONDS = 0.3
_CHECKPOINT_SECONDS = 2.0


@dataclass
class Generation:
    tables: Sequence[NamedTable]
    doc_paths: Mapping[str, str]
    store: CatalogWriter
    options_for: Callable[[NamedTable], ScanOptions]
    sources: list[str]
    base_url: str | None
    full: bool
    declarations: Declarations | None
    """None when relations are not wanted."""
    overlap_threshold: float
    read_lineage: Callable[[], Lineage | None]
    workers: Workers
    progress: Progress

    def __post_init__(self) -> None:
        self._known = KnownValues(self.workers)
        self._sharing = Sharing(self.workers, self.tables)
        self._pinned: dict[str, Table] = {}
        self._now = datetime.now(UTC)
        self._outcomes: dict[str, Outcome] = {}
        self._docs: dict[str, TableDoc] = {}
        self._earlier: dict[str, CatalogEntry] = {}

    def execute(self) -> tuple[Catalog, list[Outcome]]:
        folder = self.store.folder
        files = files_for((self.doc_paths[table.qualified_name] for table in self.tables), bool(self.declarations))
        # What is refused is refused before the lock, whose file would already be a change.
        self.store.read_catalog()
        folder.check(files)
        if self.workers.cluster:
            self.workers.cluster.check()
        with self.workers, folder.locked():
            folder.claim(files)
            policies = {table.qualified_name: self.options_for(table).values for table in self.tables}
            keeper = TrendRecord(folder, policies, self.doc_paths, self._now, self.progress.warn)
            earlier = self.store.read_catalog()
            self._earlier = {entry.doc_path: entry for entry in earlier.tables} if earlier else {}
            self.store.write_catalog(self._catalog(complete=False))
            self.progress.found(len(self.tables))
            self._process_all()
            catalog = self._catalog(complete=True)
            relations = self._relate(self.declarations) if self.declarations else None
            trends = keeper.record(self._docs.values(), relations)
            self.store.write_pages(catalog, self._docs, relations, trends, self.read_lineage())
            self.store.write_catalog(catalog)
            keeper.save()
            # Last, when no index points at them any more.
            folder.keep_only(files_for(self._docs, bool(self.declarations)))
        return catalog, [self._outcomes[table.qualified_name] for table in self.tables]

    def _relate(self, declarations: Declarations) -> Relations:
        docs = ((table, self._docs.get(self.doc_paths[table.qualified_name])) for table in self.tables)
        measurer = Measurer(self.workers, self._known, None if self.full else self.store.read_key_measurements())
        subjects = [subject_of(doc, self._pinned[table.qualified_name]) for table, doc in docs if doc]
        relations = find_relations(subjects, declarations, self.overlap_threshold, measurer)
        causes = {name: _explained(LakeloreError(cause), ScanOptions()) for name, cause in relations.unchecked.items()}
        for name, cause in causes.items():
            self.progress.warn(f"The keys of {name} were not checked: {cause}")
        relations = replace(relations, unchecked=causes)
        self.store.write_relations(relations, measurer.measurements)
        return relations

    def _process_all(self) -> None:
        with ThreadPoolExecutor(self._sharing.tables_at_once, thread_name_prefix="lakelore-table") as pool:
            futures = {pool.submit(self._read, table): table for table in self.tables}
            try:
                # Setting up the site now would hold up the first scan, which needs the interpreter to get going.
                wait(futures, _HEAD_START_SECONDS, FIRST_COMPLETED)
                self.store.prepare_site()
                due = self._checkpoint()
                for future in as_completed(futures):
                    self._keep(futures[future], *future.result())
                    if time.monotonic() > due:
                        due = self._checkpoint()
            except BaseException:
                self.workers.stop()
                raise
            finally:
                pool.shutdown(wait=False, cancel_futures=True)
                self._sharing.close()

    def _read(self, named: NamedTable) -> tuple[Outcome, TableDoc | None]:
        started = time.monotonic()
        options, path = self.options_for(named), self.doc_paths[named.qualified_name]
        self.progress.started(named.qualified_name)
        stored = self.store.read_doc(path)
        try:
            table = named.found.open()
            scan = Scan(table.read_fingerprint(), options, __version__)
            self._pinned[named.qualified_name] = copy(table)
            wanted = (scan, table.uri, named.qualified_name)
            if stored and not self.full and (stored.scan, stored.uri, stored.fully_qualified_name) == wanted:
                doc = stored
            else:
                read = partial(scan_table, named.name, named.qualified_name, scan)
                doc, known = self._sharing.read(table, read, reads_rows=not options.metadata_only)
                self._known.absorb(known)
        except (KeyboardInterrupt, SystemExit, OutputError):
            raise
        except BaseException as error:  # A panic in a Rust library is no `Exception`.
            failure = Failure(named.qualified_name, named.found.uri, _explained(error, options))
            return Outcome("failed", failure, time.monotonic() - started), None
        current = brought_up_to_date(doc, datetime.now(UTC))
        entry = entry_for(current, path)
        return Outcome("unchanged" if doc is stored else "scanned", entry, time.monotonic() - started), current

    def _keep(self, table: NamedTable, outcome: Outcome, doc: TableDoc | None) -> None:
        if doc and isinstance(outcome.result, CatalogEntry):
            self.store.write_doc(outcome.result, doc)
            if outcome.status == "scanned":
                self.store.write_first_page(outcome.result, doc)
            self._docs[outcome.result.doc_path] = doc
        self._outcomes[table.qualified_name] = outcome
        self.progress.finished(outcome)

    def _checkpoint(self) -> float:
        """Writes the catalog as it stands, and returns when the next is due: never so soon that it slows the run."""
        started = time.monotonic()
        catalog = self._catalog(complete=False)
        self.store.write_catalog(catalog)
        self.store.write_index(catalog)
        return time.monotonic() + max(_CHECKPOINT_SECONDS, 20 * (time.monotonic() - started))

    def _catalog(self, complete: bool) -> Catalog:
        """A table whose turn has not come keeps its entry from the run before."""
        results = [
            outcome.result
            if (outcome := self._outcomes.get(table.qualified_name))
            else self._earlier.get(self.doc_paths[table.qualified_name])
            for table in self.tables
        ]
        return Catalog(
            generated_at=iso_time(self._now),
            complete=complete,
            sources=self.sources,
            base_url=self.base_url,
            tables=[result for result in results if isinstance(result, CatalogEntry)],
            failures=[result for result in results if isinstance(result, Failure)],
        )


def _explained(error: BaseException, options: ScanOptions) -> str:
    from lakelore.privacy.masking import publishable_error

    return publishable_error(str(as_lakelore_error(error)), options.values)
