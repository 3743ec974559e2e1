"""`open_catalog`: answers questions from a written catalog, and reads no table."""

import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from msgspec.structs import astuple

from lakelore.config.settings_file import Config, load_settings
from lakelore.errors import InputError
from lakelore.lazy import lazy
from lakelore.model.annotations import Annotations
from lakelore.model.documents import Catalog, CatalogEntry, TableDoc
from lakelore.model.keys import Relations
from lakelore.model.record import Json
from lakelore.model.search import Matches
from lakelore.model.tracking import Lineage
from lakelore.monitoring.check import CheckResult
from lakelore.monitoring.findings import read_findings
from lakelore.output.catalog_files import CATALOG, CatalogReader
from lakelore.output.folder import OutputFolder
from lakelore.relations.join_graph import JoinGraph
from lakelore.relations.join_path import JoinPath, join_path
from lakelore.render.site import NO_LINEAGE
from lakelore.render.site_files import SEARCH
from lakelore.render.site_findings import SiteFindings
from lakelore.render.terminal.search import search_report
from lakelore.render.terminal.text_report import Displayable, TextReport
from lakelore.sources.naming import TableName, look_up
from lakelore.storage.location import PathOrUri
from lakelore.storage.locator import Locator

if TYPE_CHECKING:
    from lakelore.lineage.impact import ImpactGraph, ImpactResult
    from lakelore.search.index import SearchIndex

DEFAULT_MATCHES = 20
_MAX_MATCHES = 10_000


class SearchResult(Matches, Displayable, frozen=True):
    def text_report(self) -> TextReport:
        return search_report(self)


@dataclass(frozen=True)
class TablePage:
    """What the catalog says of one table."""

    doc: TableDoc
    markdown: str

    def to_dict(self) -> Json:
        """The contents of the table's JSON file."""
        return self.doc.to_dict()

    def show(self) -> None:
        print(self)

    def __str__(self) -> str:
        return self.markdown

    def __repr__(self) -> str:
        return f"<TablePage {self.doc.fully_qualified_name}>"

    def _repr_markdown_(self) -> str:
        return self.markdown


class _Contents:
    """The catalog as one run left it. Each part is read when it is first needed."""

    def __init__(self, files: CatalogReader, stamp: bytes | None) -> None:
        self.files, self.stamp = files, stamp
        self.catalog: Catalog = files.require_catalog()
        self._entries = {entry.fully_qualified_name: entry for entry in self.catalog.tables}
        self._names = list(map(TableName, self._entries))

    def entry_of(self, table: str) -> CatalogEntry:
        return self._entries.get(table) or self._entries[look_up(table.strip(), self._names).qualified_name]

    @lazy
    def index(self) -> "SearchIndex":
        from lakelore.search.data import search_data
        from lakelore.search.entries import catalog_entries
        from lakelore.search.index import SearchIndex
        from lakelore.search.page_data import data_in

        # Until a run has finished, the pages' file may hold values that the documents no longer show.
        if self.catalog.complete and (data := data_in(self.files.folder.read_bytes(SEARCH) or b"")):
            return SearchIndex(data)
        catalog, docs = self.files.read_whole()
        glossary = self.annotations.glossary if self.annotations else ()
        return SearchIndex(search_data(catalog_entries(catalog, docs, glossary, self.lineage), glossary))

    @lazy
    def joins(self) -> JoinGraph | None:
        parts = {name: entry.parts for name, entry in self._entries.items()}
        return JoinGraph(self.relations, parts) if self.relations else None

    @lazy
    def findings(self) -> SiteFindings:
        return SiteFindings(read_findings(self.files.folder), self.lineage or NO_LINEAGE)

    @lazy
    def dependencies(self) -> "ImpactGraph":
        from lakelore.lineage.impact import ImpactGraph

        return ImpactGraph(self.catalog, self.lineage, self.relations, self.annotations)

    @lazy
    def relations(self) -> Relations | None:
        return self.files.read_relations()

    @lazy
    def lineage(self) -> Lineage | None:
        return self.files.read_lineage()

    @lazy
    def annotations(self) -> Annotations | None:
        return self.files.read_annotations()


class StoredCatalog:
    """A catalog that `generate` wrote. Every answer comes from its latest run."""

    def __init__(self, folder: OutputFolder) -> None:
        self._files, self._lock = CatalogReader(folder), threading.Lock()
        self._contents = _Contents(self._files, folder.read_bytes(CATALOG))

    def search(self, query: str, limit: int = DEFAULT_MATCHES) -> SearchResult:
        """Finds tables, columns and jobs by name, description, owner, tag, synonym or shown value."""
        if not 1 <= limit <= _MAX_MATCHES:
            raise InputError(f"The limit must be from 1 to {_MAX_MATCHES:,}.")
        with self._lock:
            found = self._current().index.search(query, limit)
        return SearchResult(*astuple(found))

    def table(self, name: str) -> TablePage:
        """Finds a table by its full name, or by the end of its name if that is unambiguous."""
        with self._lock:
            entry = self._current().entry_of(name)
        doc, page = self._files.read_doc(entry.doc_path), self._files.folder.read_bytes(entry.path(".md"))
        if not doc or not page:
            raise InputError(f"The page of {entry.fully_qualified_name} is missing. Run `lakelore generate` again.")
        return TablePage(doc, page.decode(errors="replace"))

    def join_path(self, tables: str | Iterable[str]) -> JoinPath:
        """Gives the FROM clause that connects the tables by sure joins, and says where it multiplies or drops rows."""
        with self._lock:
            contents = self._current()
            given = tables.split(",") if isinstance(tables, str) else tables
            names = [contents.entry_of(name).fully_qualified_name for name in given]
            if not contents.joins:
                raise InputError("The catalog has no joins. Run `lakelore generate` without --no-relations.")
            return join_path(contents.joins, names)

    def findings(self, table: str | None = None) -> CheckResult:
        """Gives the open findings. Those of one table include the failed jobs upstream of it."""
        with self._lock:
            contents = self._current()
            catalog, findings = contents.catalog, contents.findings
            return CheckResult(
                generated_at=catalog.generated_at,
                tables=1 if table else len(catalog.tables),
                jobs=0,
                findings=list(findings.of(contents.entry_of(table).fully_qualified_name) if table else findings.open),
                notes=[] if catalog.complete else ["The last generate has not finished."],
            )

    def impact(self, name: str, *, upstream: bool = False) -> "ImpactResult":
        """Lists all that depends on TABLE or TABLE.COLUMN, with owners and paths. `upstream` goes the other way."""
        with self._lock:
            graph = self._current().dependencies
        return graph.impact(name, lambda entry: self.table(entry.fully_qualified_name).doc, upstream)

    def load(self) -> None:
        """Reads all that answers need, if the catalog has changed, so that the next answer is quick."""
        with self._lock:
            if (contents := self._current()).catalog.complete:
                _ = contents.index, contents.joins, contents.findings
                contents.dependencies.load()

    def _current(self) -> _Contents:
        # `generate` writes this file after the others.
        if (stamp := self._files.folder.read_bytes(CATALOG)) != self._contents.stamp:
            self._contents = _Contents(self._files, stamp)
        return self._contents

    def __repr__(self) -> str:
        return f"<StoredCatalog {self._files.folder.path}>"


def open_catalog(
    output: PathOrUri | None = None, *, storage_options: Mapping[str, object] | None = None, config: Config = None
) -> StoredCatalog:
    """Opens the catalog in `output`, a folder or a bucket's URI. Without one, `lakelore.yaml` or `config` names it."""
    settings = load_settings(config, output=output, storage_options=storage_options)
    return StoredCatalog(OutputFolder(settings.output, Locator(settings.storage_options)))
