"""Writes a catalog's pages, in HTML and in Markdown."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from lakelore.catalog.pipeline_files import PipelineFiles, lineage_inputs
from lakelore.model.annotations import Annotations
from lakelore.model.checks import Findings
from lakelore.model.contracts import ContractRuns
from lakelore.model.documents import Catalog, CatalogEntry, TableDoc
from lakelore.model.keys import Links, PrimaryKeyCheck
from lakelore.model.timeline import Timeline
from lakelore.model.tracking import Lineage
from lakelore.model.trends import Deadline
from lakelore.monitoring.judging import LakeState
from lakelore.monitoring.lateness import deadline_of
from lakelore.monitoring.loads.store import LoadStore
from lakelore.output.built_files import BuiltFiles, digest
from lakelore.output.folder import OutputFolder
from lakelore.render.html import scripts
from lakelore.render.html.failed_page import failed_page
from lakelore.render.html.graph_data import graph_script
from lakelore.render.html.overview import overview_page
from lakelore.render.html.personal_page import personal_page
from lakelore.render.html.table_page import table_page
from lakelore.render.html.tree_data import tables_script
from lakelore.render.markdown.llms import llms_files
from lakelore.render.markdown.table_page import failed_markdown, table_pages
from lakelore.render.site import Site, page_path
from lakelore.render.site_files import GRAPH, INDEX, LLMS, PERSONAL, SEARCH, TABLES
from lakelore.render.wording.figures import duration
from lakelore.search.page_data import search_script


class Pages:
    """The first run into an output shows each table as soon as it is read.

    A later one leaves the last site as it is until every table is known, so a run that ends early breaks no link.
    """

    def __init__(self, folder: OutputFolder, built: BuiltFiles, loads: LoadStore) -> None:
        self._folder, self._built, self._loads = folder, built, loads
        self._is_first_run = False
        self._early: dict[str, Deadline] = {}
        self.pipeline_paths: list[str] = []

    def start(self) -> None:
        self._is_first_run = not self._folder.has(LLMS)
        self._write(scripts.assets())

    def write_early_page(self, entry: CatalogEntry, doc: TableDoc) -> None:
        """Writes a table's early page, which knows nothing of other tables or of earlier runs."""
        if self._is_first_run:
            name = entry.fully_qualified_name
            self._early[name] = deadline_of(doc)
            alone = Catalog(generated_at="", complete=False, sources=[], base_url=None, tables=[entry], failures=[])
            site = Site(alone, self._early)
            site.links[name] = _own_links(doc)
            self._built.write(entry.path(".html"), table_page(site, entry, doc))

    def write_early_overview(self, catalog: Catalog) -> None:
        if self._is_first_run:
            site = Site(catalog, self._early)
            self._folder.write_soon(SEARCH, search_script(site, {}))
            self._write_overview(site)

    def write_all(
        self,
        state: LakeState,
        findings: Findings | None,
        lineage: Lineage | None,
        annotations: Annotations | None,
        contracts: ContractRuns | None,
    ) -> None:
        """Writes pages before the lists that link to them."""
        docs = {entry.doc_path: state.docs[entry.fully_qualified_name] for entry in state.catalog.tables}
        site = Site(
            state.catalog, state.deadlines, state.relations, state.trends, lineage, annotations, findings, contracts
        )
        pipelines, indexes = PipelineFiles(site, state.docs), llms_files(site)
        self.pipeline_paths = pipelines.paths
        self._folder.claim([*pipelines.paths, *indexes])
        inputs = dict(_page_inputs(site, docs))
        self._write_tables(site, docs, inputs)
        pipelines.write(self._built)
        self._write_search(site, docs, inputs)
        self._folder.write_soon(PERSONAL, personal_page(site, docs))
        self._write_overview(site)
        llms = indexes.pop(LLMS)
        self._write(indexes.items())
        self._folder.write(LLMS, llms)

    def _write_tables(self, site: Site, docs: Mapping[str, TableDoc], inputs: Mapping[str, str]) -> None:
        entries = site.catalog.tables
        current = self._built.current(inputs)
        stale = [entry for entry in entries if entry.path(".html") not in current]
        for entry, loads in zip(stale, self._timelines([docs[each.doc_path] for each in stale], site), strict=True):
            path, doc = entry.path(".html"), docs[entry.doc_path]
            if not loads and self._is_final(site, doc):
                self._built.set_inputs(path, inputs[path])
            else:
                self._built.write(path, table_page(site, entry, doc, loads), inputs[path])
        changed = {entry.doc_path: docs[entry.doc_path] for entry in entries if entry.path(".md") not in current}
        for path, data in table_pages(site, changed):
            self._built.write(path, data, inputs[path])

    def _timelines(self, docs: Sequence[TableDoc], site: Site) -> Iterator[Timeline | None]:
        """A record of loads changes only with its table's document, so a page that is current needs none."""
        paths = [site.entries[doc.fully_qualified_name].doc_path for doc in docs]
        for doc, history in zip(docs, self._folder.read_each(self._loads.read, paths), strict=True):
            if not history or not history.loads:
                yield None
                continue
            from lakelore.monitoring.loads.timeline import timeline  # A first run has no loads, and needs no rules.

            yield timeline(history, doc.scan.options.timezone)

    def _is_final(self, site: Site, doc: TableDoc) -> bool:
        """Returns whether the table's early page needs no change."""
        name = doc.fully_qualified_name
        is_unchecked = site.relations and name in site.relations.unchecked
        has_more = is_unchecked or name in site.datasets or site.trend_of(name) or site.links[name] != _own_links(doc)
        has_more = has_more or name in site.contract_results or site.findings.concern(name)
        return not has_more and self._early.get(name) == site.deadlines[name]

    def _write_search(self, site: Site, docs: Mapping[str, TableDoc], page_inputs: Mapping[str, str]) -> None:
        tables = [page_inputs[entry.path(".html")] for entry in site.catalog.tables]
        inputs = digest(tables, site.catalog.failures, site.annotations.glossary, site.lineage)
        if not self._built.current({SEARCH: inputs}):
            self._built.write(SEARCH, search_script(site, docs), inputs)

    def _write_overview(self, site: Site) -> None:
        failed = dict(_failed_pages(site))
        self._folder.claim(failed)
        self._write(failed.items())
        self._folder.write(TABLES, tables_script(site))
        self._folder.write_soon(GRAPH, graph_script(site))
        self._folder.write(INDEX, overview_page(site))

    def _write(self, files: Iterable[tuple[str, bytes]]) -> None:
        for path, data in files:
            self._folder.write_soon(path, data)


def _page_inputs(site: Site, docs: Mapping[str, TableDoc]) -> Iterator[tuple[str, str]]:
    """Yields the path of each table's page, with a digest of all that it shows."""
    shared = digest(site.shared_inputs())
    for entry in site.catalog.tables:
        doc, lineage = docs[entry.doc_path], lineage_inputs(site, entry.fully_qualified_name)
        # A browser works out the age of the last write. Markdown has it in words, which seldom change.
        ageless = doc.freshness and replace(doc.freshness, seconds_since_last_write=0, ratio=None)
        html = digest(shared, lineage, site.inputs_of(entry), replace(doc, freshness=ageless))
        yield entry.path(".html"), html
        yield entry.path(".md"), digest(html, doc.freshness and duration(doc.freshness.seconds_since_last_write))


def _failed_pages(site: Site) -> Iterator[tuple[str, bytes]]:
    for name, failure in site.failed.items():
        yield page_path("failed", name, ".html"), failed_page(site, failure)
        yield page_path("failed", name, ".md"), failed_markdown(site, failure)


def _own_links(doc: TableDoc) -> Links:
    key = doc.found_primary_key
    return Links(key.columns, PrimaryKeyCheck(False, key.reason, 0, 0)) if key else Links()
