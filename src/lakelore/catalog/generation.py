"""One run of `generate`: scans the tables that changed, reuses the others, and keeps the output valid throughout."""

import os
import time
from concurrent.futures import FIRST_COMPLETED, as_completed, wait
from copy import copy
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, partial
from typing import TYPE_CHECKING, Literal, NamedTuple

from msgspec.structs import replace

from lakelore.catalog.addresses import Addresses
from lakelore.catalog.kept_keys import with_kept_keys
from lakelore.catalog.knowledge import TeamKnowledge
from lakelore.catalog.paths import dotted_parts
from lakelore.catalog.progress import Outcome, Progress
from lakelore.catalog.roster import Roster
from lakelore.catalog.scheduler import Attempt, scheduled
from lakelore.catalog.skipped import as_skipped, bounded
from lakelore.catalog.table_options import TableOptions
from lakelore.catalog.table_tasks import as_profiled, scan_table, scan_with_loads
from lakelore.catalog.unseen import folder_id
from lakelore.catalog.writer import CatalogWriter, entry_for, files_for
from lakelore.config.settings import Settings
from lakelore.engines.router import Router
from lakelore.engines.table_pool import TablePool
from lakelore.engines.waiting import FOREVER_SECONDS
from lakelore.errors import LakeloreError
from lakelore.facts.document import held_to_policy, with_current_ages
from lakelore.model.documents import Catalog, CatalogEntry, Failure, OutOfDate, Scan, ScanOptions, TableDoc
from lakelore.model.keys import Relations
from lakelore.model.loads import LoadHistory
from lakelore.model.record import iso_time
from lakelore.monitoring.judging import LakeState
from lakelore.monitoring.loads.history import LastRun
from lakelore.monitoring.run_verdict import judge_run
from lakelore.monitoring.trend_record import TrendRecord, is_same_state
from lakelore.monitoring.trend_store import TrendStore
from lakelore.output.built_files import BUILT, digest
from lakelore.output.catalog_files import GOOD_TRENDS
from lakelore.output.finding_files import FINDINGS, INCIDENTS
from lakelore.privacy import log
from lakelore.privacy.gate import Gate
from lakelore.relations.declarations import Declarations
from lakelore.relations.known_values import KnownValues
from lakelore.relations.measuring import Measurer
from lakelore.relations.search import find_relations
from lakelore.sources.naming import Named, NamedTable, TableName
from lakelore.sources.table import Table
from lakelore.version import __version__

if TYPE_CHECKING:
    from lakelore.catalog.contract_runs import CatalogContracts

_HEAD_START_SECONDS = 0.3
_CHECKPOINT_SECONDS = 2.0


class _Documented(NamedTuple):
    doc: TableDoc
    was_scanned: bool
    pinned: Table
    """The version that the document describes, for the search for keys."""
    is_stored: bool = False
    """Whether its file holds exactly this, as when it has no age to update."""
    loads: LoadHistory | None = None


@dataclass
class Generation:
    roster: Roster
    writer: CatalogWriter
    has_trends: bool
    """Whether an earlier run has finished, and so must have left its trends."""
    settings: Settings
    options: TableOptions
    declarations: Declarations | None
    """None when relations are not wanted."""
    knowledge: TeamKnowledge
    contracts: "CatalogContracts | None"
    engine: Router
    progress: Progress
    as_of: datetime | None = None
    """The time that the run takes for the present. The demo replays past nights with it."""

    def __post_init__(self) -> None:
        self.tables, self.doc_paths = self.roster.tables, self.roster.doc_paths
        self._names = [table.qualified_name for table in self.tables]
        self._options = {table.qualified_name: self.options.of(table) for table in self.tables}
        self._addresses = Addresses(self.roster.sources, self.roster.all_tables, self.settings.folders)
        self._known = KnownValues()
        self._now = self._clock()
        self._outcomes: dict[str, Outcome] = {}
        self._docs: dict[str, TableDoc] = {}
        self._pinned: dict[str, Table] = {}
        self._new_snapshots: dict[tuple[str, str], str] = {}
        # A table whose turn has not come keeps its entry from the run before.
        self._entries = {
            name: entry
            for name, entry in self.roster.earlier.items()
            if (entry.fully_qualified_name, entry.doc_path) == (name, self.doc_paths[name])
        }
        self._skipped = list(self.roster.skipped)

    def execute(self) -> tuple[Catalog, list[Outcome]]:
        folder, with_relations = self.writer.folder, self.declarations is not None
        files = files_for((self.doc_paths[table.qualified_name] for table in self.tables), with_relations)
        # Validate first: locking creates a file.
        folder.check([*files, BUILT, GOOD_TRENDS, FINDINGS, INCIDENTS])
        self.engine.check_ready()
        with folder.locked():
            store = TrendStore(folder, self.has_trends, iso_time(self._now), self.progress.warn)
            folder.claim([*files, BUILT, GOOD_TRENDS, FINDINGS, INCIDENTS])
            record, self._loads = self._trend_record(store), self.writer.loads
            self.writer.write_catalog(self._catalog(complete=False))
            self.progress.found(len(self.tables))
            self._document_all()
            self._loads.save()
            by_name = {doc.fully_qualified_name: doc for doc in self._docs.values()}
            annotations, lineage = self.knowledge.finish(self.tables, by_name, folder)
            catalog = self._catalog(complete=True)
            relations = self._relate(self.declarations) if self.declarations else None
            record.rename_snapshots(self._new_snapshots)
            declared = self.declarations.primary_keys if self.declarations else ()
            state = LakeState(catalog, by_name, record.record(self._docs.values(), relations, declared), relations)
            broken = self.contracts.record(by_name, self._pinned, self.engine, self.writer) if self.contracts else None
            loads = partial(self._loads.verdict, self.doc_paths)
            findings = judge_run(
                folder,
                state,
                record,
                self.settings,
                self.progress.warn,
                lineage=lineage,
                load_alerts=loads,
                contract_alerts=broken,
            )
            self.writer.write_lineage(lineage)
            results = self.writer.read_contracts() if self.contracts else None
            self.writer.write_pages(state, findings, lineage, annotations, results)
            self.writer.write_catalog(catalog)
            record.save()
            self.writer.built.save()
            # Old files go last, when no index points at them any more.
            self.writer.keep_only(files_for(self._docs, with_relations))
        return catalog, [self._outcomes[table.qualified_name] for table in self.tables]

    def _clock(self) -> datetime:
        return self.as_of or datetime.now(UTC)

    def _trend_record(self, store: TrendStore) -> TrendRecord:
        found = {table.qualified_name: table for table in self.roster.all_tables}

        @cache
        def options_of(name: str) -> ScanOptions | None:
            if name in self._options:
                return self._options[name]
            table: Named = found.get(name) or TableName(name)
            return self.options.of(table) if self.roster.selection.takes(table) else None

        return TrendRecord(store, found, self.roster.new_names, options_of, self._now)

    def _document_all(self) -> None:
        with scheduled(
            self.tables, self._document, self.engine, self._gate_for, self.settings.timezone, self.progress.started
        ) as futures:
            # Setting up the site now would hold up the first scan, which needs the interpreter to get going.
            wait(futures, _HEAD_START_SECONDS, FIRST_COMPLETED)
            self.writer.prepare_site()
            due = self._checkpoint()
            for future in as_completed(futures, FOREVER_SECONDS):
                self._keep(future.result())
                if time.monotonic() > due:
                    due = self._checkpoint()

    def _gate_for(self, table: NamedTable) -> Gate:
        return Gate(self._options[table.qualified_name].values)

    def _document(self, named: NamedTable, table: Table, pool: TablePool) -> _Documented:
        options, name = self._options[named.qualified_name], named.qualified_name
        earlier = self.roster.earlier.get(name)
        stored = self.writer.read_doc(path := earlier.doc_path if earlier else self.doc_paths[name])
        scan, pinned = Scan(table.read_fingerprint(), options, __version__), copy(table)
        uri = self._gate_for(named).uri(table.uri)
        is_current = stored and (stored.scan, stored.uri, stored.fully_qualified_name) == (scan, uri, name)
        if stored and is_current and not self.settings.full:
            log.debug(f"{name} has not changed, so its document is reused")
            doc = with_current_ages(replace(stored, out_of_date=None), self._clock())
            return _Documented(doc, False, pinned, path == self.doc_paths[name] and doc == stored)
        last = LastRun(stored, self._loads.read(path), self._now)
        task = partial(scan_with_loads, partial(scan_table, named.name, name, scan), last)
        doc, known, loads = pool.run(task, table, not options.metadata_only)
        self._known.absorb(known, self.engine)
        if stored and is_same_state(stored, doc):
            self._new_snapshots[name, stored.scan.snapshot] = scan.snapshot
        return _Documented(with_current_ages(doc, self._clock()), True, pinned, loads=loads)

    def _keep(self, attempt: Attempt[_Documented]) -> None:
        table, name = attempt.table, attempt.table.qualified_name
        if isinstance(attempt.result, LakeloreError):
            failure = Failure(name, table.found.uri, str(attempt.result), dotted_parts(table))
            failure = self._gate_for(table).admit(failure)
            outcome = Outcome(self._keep_failed(table, failure.error), failure, attempt.seconds)
        else:
            doc, was_scanned, self._pinned[name], is_stored, loads = attempt.result
            if (address := self._addresses.of(table.found, self._gate_for(table))) != doc.address:
                doc, is_stored = replace(doc, address=address), False
            if loads:
                self._loads.keep(self.doc_paths[name], loads)
            folder = None if table.found.remote else folder_id(os.path.dirname(table.found.uri))
            entry = self._add(table, doc, folder, is_stored)
            if was_scanned:
                self.writer.write_first_page(entry, self._docs[entry.doc_path])
            outcome = Outcome("scanned" if was_scanned else "unchanged", entry, attempt.seconds)
        self._outcomes[name] = outcome
        self.progress.finished(outcome)

    def _keep_failed(self, table: NamedTable, cause: str) -> Literal["failed", "skipped"]:
        """Keeps what the last catalog said of the table, as far as this run's options allow."""
        name = table.qualified_name
        earlier = self.roster.earlier.get(name)
        if not earlier and table.found.is_optional:
            self._skipped.append(as_skipped(table.found, cause))
            return "skipped"
        self._entries.pop(name, None)
        stored = self.writer.read_doc(earlier.doc_path) if earlier else None
        if earlier and stored and stored.fully_qualified_name == earlier.fully_qualified_name:
            since = stored.out_of_date.since if stored.out_of_date else iso_time(self._now)
            doc = replace(stored, name=table.name, fully_qualified_name=name, out_of_date=OutOfDate(since, cause))
            doc = held_to_policy(doc, self._options[name])
            self._loads.keep_unread(earlier.doc_path, self.doc_paths[name], doc)
            self._add(table, with_current_ages(doc, self._clock()), earlier.folder_id)
        return "failed"

    def _add(self, table: NamedTable, found: TableDoc, folder: str | None, is_stored: bool = False) -> CatalogEntry:
        doc, path = self.knowledge.annotated(found), self.doc_paths[table.qualified_name]
        entry = self._gate_for(table).admit(entry_for(doc, path, folder, dotted_parts(table)))
        if not is_stored or (doc is not found and doc != found):
            self.writer.write_doc(entry, doc)
        self._docs[entry.doc_path], self._entries[table.qualified_name] = doc, entry
        return entry

    def _relate(self, declarations: Declarations) -> Relations:
        docs = (self._docs[self._entries[name].doc_path] for name in self._names if name in self._entries)
        states = [
            (doc.fully_qualified_name, doc.scan, doc.updated_at, doc.out_of_date, _declared_keys(doc)) for doc in docs
        ]
        inputs = digest(states, declarations, self.settings.overlap_threshold)
        if stored := self.writer.read_relations_from(inputs):
            return stored
        names = (name for name in self._names if name in self._pinned)
        tables = [as_profiled(self._docs[self.doc_paths[name]], self._pinned[name]) for name in names]
        earlier = None if self.settings.full else self.writer.read_key_measurements()
        measurer = Measurer(self.engine, self._known, earlier)
        relations = find_relations(tables, declarations, self.settings.overlap_threshold, measurer)
        for name, cause in relations.unchecked.items():
            self.progress.warn(f"The keys of {name} were not checked: {cause}")
        if any(doc.out_of_date for doc in self._docs.values()):
            by_name = {doc.fully_qualified_name: doc for doc in self._docs.values()}
            relations = Gate().admit(with_kept_keys(relations, self.writer.read_relations(), by_name, declarations))
        self.writer.write_relations(relations, Gate().admit(measurer.measurements), inputs)
        return relations

    def _checkpoint(self) -> float:
        """Writes the catalog as it stands, and returns when the next is due: never so soon that it slows the run."""
        started = time.monotonic()
        catalog = self._catalog(complete=False)
        self.writer.write_catalog(catalog)
        self.writer.write_index(catalog)
        return time.monotonic() + max(_CHECKPOINT_SECONDS, 20 * (time.monotonic() - started))

    def _catalog(self, complete: bool) -> Catalog:
        failed = (
            outcome.result for outcome in map(self._outcomes.get, self._names) if outcome and outcome.status == "failed"
        )
        catalog = Catalog(
            generated_at=iso_time(self._now),
            complete=complete,
            sources=self.roster.sources,
            base_url=self.settings.base_url.rstrip("/") if self.settings.base_url else None,
            tables=[self._entries[name] for name in self._names if name in self._entries],
            failures=[failure for failure in failed if isinstance(failure, Failure)],
            skipped=bounded(self._skipped) if complete else (),
        )
        return Gate(self.settings.values).admit(catalog)


def _declared_keys(doc: TableDoc) -> object:
    """dbt and contracts can change these without a scan."""
    return doc.declared_primary_key, doc.declared_foreign_keys
