"""The data that a catalog's pages need beyond one table's document, and the path of each page."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache

from lakelore.model.annotations import Annotations
from lakelore.model.checks import Findings
from lakelore.model.contracts import ContractRuns, RuleResult
from lakelore.model.documents import Catalog, CatalogEntry
from lakelore.model.keys import Relations, links_by_table
from lakelore.model.record import from_millis, iso_time
from lakelore.model.tracking import ColumnSource, Dataset, Edge, Exposure, Lineage
from lakelore.model.trends import ChangeSet, Deadline, TableTrend
from lakelore.render.site_findings import Mark, SiteFindings
from lakelore.render.site_news import TableNews
from lakelore.render.wording.changes import rhythm_text
from lakelore.render.wording.tables import rhythm
from lakelore.stats.freshness import BURST_GAP_SECONDS

# More tables than this make a diagram that nobody can read.
MAX_DRAWN = 40
NO_LINEAGE = Lineage(jobs=[], datasets=[], edges=[])


class Site:
    """The catalog's data, indexed by the name of a table, a dataset or a job."""

    def __init__(
        self,
        catalog: Catalog,
        deadlines: Mapping[str, Deadline],
        relations: Relations | None = None,
        trends: Mapping[str, TableTrend] | None = None,
        lineage: Lineage | None = None,
        annotations: Annotations | None = None,
        findings: Findings | None = None,
        contracts: ContractRuns | None = None,
    ) -> None:
        self.catalog, self.deadlines, self.relations = catalog, deadlines, relations
        self.trends, self.lineage = trends or {}, lineage or NO_LINEAGE
        self.annotations = annotations or Annotations()
        self.findings, self.news = SiteFindings(findings, self.lineage), TableNews(self.trends, catalog.generated_at)
        self.entries = {entry.fully_qualified_name: entry for entry in catalog.tables}
        self.failures = {failure.fully_qualified_name: failure for failure in catalog.failures}
        # The tables that have never been read. One that was keeps its entry, which is out of date.
        self.failed = {name: failure for name, failure in self.failures.items() if name not in self.entries}
        self.contracts = contracts.contracts if contracts else []
        # By table, and then by contract.
        self.contract_results: dict[str | None, dict[str, list[RuleResult]]] = {}
        for run in self.contracts:
            for result in run.results:
                self.contract_results.setdefault(run.table_of(result), {}).setdefault(run.contract, []).append(result)
        self.links = links_by_table(relations)
        self.jobs = {job.name: job for job in self.lineage.jobs}
        self.datasets = {dataset.name: dataset for dataset in self.lineage.datasets}
        self.outside = [each for name, each in self.datasets.items() if not self.is_table(name)]
        self.upstream: defaultdict[str, list[Edge]] = defaultdict(list)
        self.downstream: defaultdict[str, list[Edge]] = defaultdict(list)
        for edge in self.lineage.edges:
            self.upstream[edge.target].append(edge)
            self.downstream[edge.source].append(edge)
        self.exposures: defaultdict[str, list[Exposure]] = defaultdict(list)
        for exposure in self.lineage.exposures:
            for name in exposure.sources:
                self.exposures[name].append(exposure)
        # For a dataset, the other datasets' columns that were made from its own.
        self.derived: defaultdict[str, list[tuple[str, ColumnSource]]] = defaultdict(list)
        for dataset in self.lineage.datasets:
            for source in dataset.column_lineage:
                self.derived[source.source_dataset].append((dataset.name, source))

    @property
    def has_lineage(self) -> bool:
        return bool(self.jobs or self.datasets)

    def is_table(self, name: str) -> bool:
        return name in self.entries or name in self.failed

    def shared_inputs(self) -> object:
        """Returns what any table's page may take from the site: the other tables' names and addresses."""
        return self.catalog.base_url, [(name, entry.doc_path) for name, entry in self.entries.items()], [*self.failed]

    def inputs_of(self, entry: CatalogEntry) -> object:
        """Returns all else that the table's pages take from the site, but for lineage. A change rebuilds them."""
        name = entry.fully_qualified_name
        keys = self.links[name], self.relations and self.relations.unchecked.get(name)
        return (
            keys,
            self.trend_of(name),
            self.new_changes_of(name),
            self.deadlines.get(name),
            self.last_write_of(entry),
            entry.parts,
            self.contract_results.get(name),
            self.findings.inputs_of(name),
        )

    def page_of(self, dataset: str, suffix: str) -> str | None:
        """Returns the path of the page of a table, or of a dataset outside the lake."""
        if entry := self.entries.get(dataset):
            return entry.path(suffix)
        if dataset in self.failed:
            return page_path("failed", dataset, suffix)
        return page_path("datasets", dataset, suffix) if dataset in self.datasets else None

    def lists_column(self, name: str, column: str) -> bool:
        """Lineage may name a column of which an outside dataset's page knows nothing."""
        if name in self.entries or not (dataset := self.datasets.get(name)):
            return name in self.entries
        logged = dataset.contents.columns if dataset.contents else ()
        return column in dataset.columns or any(column.partition(".")[0] == each.name for each in logged)

    def page_of_job(self, job: str, suffix: str) -> str | None:
        return page_path("jobs", job, suffix) if job in self.jobs else None

    def column_steps(self, dataset: Dataset) -> list[tuple[str, ColumnSource]]:
        """Returns the lineage into the dataset's columns and then out of them, each step with the dataset it wrote."""
        onward = [step for step in self.derived[dataset.name] if step[0] != dataset.name]
        return [*((dataset.name, source) for source in dataset.column_lineage), *onward]

    def marks_of(self, name: str) -> list[Mark]:
        """Returns what is wrong with a table or another dataset, the gravest first."""
        marks = list(self.findings.marks_of(name))
        if name in self.failed:
            return [Mark("failed", "bad", self.failed[name].error), *marks]
        stale = self.entries[name].out_of_date if name in self.entries else None
        return [Mark("out of date", "bad", stale.cause), *marks] if stale else marks

    def is_late(self, entry: CatalogEntry) -> bool:
        """Returns whether the table was late when it was last checked."""
        return self.findings.is_late(entry.fully_qualified_name)

    def last_write_of(self, entry: CatalogEntry) -> str | None:
        return entry.freshness.last_write if entry.freshness else self.write_seen_at(entry) or entry.files_modified_at

    def write_seen_at(self, entry: CatalogEntry) -> str | None:
        """Without a history, a write is dated by the run that found it.

        The first run's date says little of a table's age, so it counts only where `check` goes by it.
        """
        name = entry.fully_qualified_name
        points = self.trends[name].points if name in self.trends else ()
        was_seen = len(points) > 1 or self.news.is_new(name)
        is_dated = was_seen or (points and (self.findings.due.get(name) or self.is_late(entry)))
        return iso_time(from_millis(points[-1].changed_millis)) if is_dated else None

    def rhythm_of(self, entry: CatalogEntry) -> str:
        deadline, fresh = self.deadlines.get(entry.fully_qualified_name), entry.freshness
        if not fresh:
            return rhythm_text(deadline) if deadline and deadline.late_after else ""
        is_one_burst = fresh.typical_interval_seconds is not None and fresh.typical_interval_seconds < BURST_GAP_SECONDS
        return rhythm_text(deadline) if deadline and (deadline.late_after or is_one_burst) else rhythm(fresh)

    def trend_of(self, table: str) -> TableTrend | None:
        """Returns the table's trend, but only once it has something to compare."""
        trend = self.trends.get(table)
        return trend if trend and (len(trend.points) > 1 or trend.changes) else None

    def new_changes_of(self, table: str) -> ChangeSet | None:
        """Returns the changes found by the run that wrote this catalog."""
        trend = self.trends.get(table)
        if trend and trend.changes and trend.changes[0].at == self.catalog.generated_at:
            return trend.changes[0]
        return None


@lru_cache(maxsize=1 << 12)
def page_path(folder: str, name: str, suffix: str) -> str:
    """Returns a path that depends on the name alone, so that links to the page keep working."""
    readable = re.sub(r"[^a-z0-9_]+", "-", name.lower())[-48:].strip("-")
    digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:10]
    stem = f"{readable}-{digest}" if readable else digest
    return f"{folder}/{stem}{suffix}"
