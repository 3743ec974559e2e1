"""Writes a catalog's documents and pages into its output folder."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cached_property
from typing import TYPE_CHECKING

from lakelore.model.annotations import Annotations, TableAnnotation
from lakelore.model.checks import Findings
from lakelore.model.contracts import ContractRuns
from lakelore.model.documents import Catalog, CatalogEntry, TableDoc
from lakelore.model.keys import KeyMeasurements, Relations
from lakelore.model.record import to_json
from lakelore.model.tracking import Lineage
from lakelore.monitoring.findings import read_findings
from lakelore.monitoring.judging import LakeState
from lakelore.monitoring.loads.store import LoadStore
from lakelore.monitoring.verdict import stored_state
from lakelore.output.built_files import BUILT, BuiltFiles
from lakelore.output.catalog_files import (
    ANNOTATIONS,
    CATALOG,
    CONTRACTS,
    DBT_TRACES,
    GOOD_TRENDS,
    KEY_MEASUREMENTS,
    LINEAGE,
    RELATIONS,
    TRENDS,
    CatalogReader,
)
from lakelore.output.damaged_files import DamagedFiles
from lakelore.output.finding_files import FINDINGS, INCIDENTS, NOTIFICATIONS
from lakelore.output.folder import OutputFolder
from lakelore.output.load_files import loads_path
from lakelore.render.site_files import SITE_FILES

if TYPE_CHECKING:
    from lakelore.catalog.pages import Pages

_SHARED_FILES = (CATALOG, TRENDS, *SITE_FILES)
_TABLE_SUFFIXES = (".json", ".md", ".html")


def files_for(doc_paths: Iterable[str], with_relations: bool = False) -> list[str]:
    """Returns every file of a catalog with these tables."""
    stems = [path.removesuffix(".json") for path in doc_paths]
    relations = (RELATIONS, KEY_MEASUREMENTS) if with_relations else ()
    return [*_SHARED_FILES, *relations, *(stem + suffix for stem in stems for suffix in _TABLE_SUFFIXES)]


def entry_for(doc: TableDoc, doc_path: str, folder_id: str | None = None, parts: tuple[str, ...] = ()) -> CatalogEntry:
    said = doc.annotations or TableAnnotation()
    return CatalogEntry(
        fully_qualified_name=doc.fully_qualified_name,
        name=doc.name,
        uri=doc.uri,
        doc_path=doc_path,
        updated_at=doc.updated_at,
        row_count=doc.table_profile.row_count,
        column_count=doc.table_profile.column_count,
        description=doc.description,
        freshness=doc.freshness,
        format=doc.format,
        version=doc.version,
        size_bytes=doc.size_bytes,
        file_count=doc.file_count,
        sampled_rows=doc.table_profile.sampled_rows,
        out_of_date=doc.out_of_date,
        files_modified_at=doc.files_modified_at,
        folder_id=folder_id,
        owners=said.owners or ((doc.owner,) if doc.owner else ()),
        tags=said.tags,
        deprecated=bool(said.deprecated),
        description_is_markdown=bool(said.description),
        name_parts=parts,
    )


class CatalogWriter(CatalogReader):
    def __init__(self, folder: OutputFolder, reuses: bool = False) -> None:
        """With `reuses`, a page that would come out as it is stored is not built again."""
        super().__init__(folder)
        self._reuses = reuses

    @cached_property
    def built(self) -> BuiltFiles:
        return BuiltFiles(self.folder, self._reuses)

    @cached_property
    def loads(self) -> LoadStore:
        return LoadStore(self.folder)

    @cached_property
    def _pages(self) -> "Pages":
        from lakelore.catalog.pages import Pages  # Imported late, so as not to hold up the first scan.

        return Pages(self.folder, self.built, self.loads)

    def write_doc(self, entry: CatalogEntry, doc: TableDoc) -> None:
        self.folder.write_soon(entry.doc_path, to_json(doc))

    def write_relations(self, relations: Relations, measurements: KeyMeasurements, inputs: str) -> None:
        # Keys that could not be checked are tried again.
        self.built.write(KEY_MEASUREMENTS, to_json(measurements), "" if relations.unchecked else inputs)
        self.built.write(RELATIONS, to_json(relations), "" if relations.unchecked else inputs)

    def read_relations_from(self, inputs: str) -> Relations | None:
        """Returns the stored relations if they were found from the same inputs."""
        paths = {KEY_MEASUREMENTS, RELATIONS}
        return self._read(RELATIONS, Relations) if self.built.current(dict.fromkeys(paths, inputs)) == paths else None

    def write_lineage(self, lineage: Lineage | None) -> None:
        if lineage:
            self.folder.claim([LINEAGE])
            self.folder.write(LINEAGE, to_json(lineage))

    def write_first_page(self, entry: CatalogEntry, doc: TableDoc) -> None:
        """Writes a table's page while the other tables are still being read, and only its own key is known."""
        self._pages.write_early_page(entry, doc)

    def rebuild(self) -> Catalog:
        """Writes every page again from the stored JSON."""
        self.require_catalog()  # Validate first: locking creates a folder.
        with self.folder.locked():
            state = stored_state(self)
            catalog, docs = state.catalog, [entry.doc_path for entry in state.catalog.tables]
            self.folder.claim(files_for(docs))
            self.prepare_site()
            findings = read_findings(self.folder)
            self.write_pages(state, findings, self.read_lineage(), self.read_annotations(), self.read_contracts())
            if catalog.complete:
                self.keep_only([*files_for(docs, with_relations=True), LINEAGE, ANNOTATIONS, CONTRACTS, DBT_TRACES])
        return catalog

    def keep_only(self, paths: Iterable[str]) -> None:
        """Deletes the catalog's other files, but none of those that one run leaves for the next."""
        paths = list(paths)
        paths += [loads_path(path) for path in paths if path.startswith("tables/") and path.endswith(".json")]
        lasting = (BUILT, GOOD_TRENDS, FINDINGS, INCIDENTS, NOTIFICATIONS)
        self.folder.keep_only([*paths, *self._pages.pipeline_paths, *lasting, *DamagedFiles(self.folder).paths()])

    def read_earlier(self) -> Catalog:
        """Returns the last catalog. If `catalog.json` is absent or damaged, the tables' own documents stand in."""
        if catalog := self.read_catalog():
            return catalog
        paths = sorted(path for path in self.folder.read_owned() if fnmatchcase(path, "tables/*.json"))
        docs = zip(paths, self.folder.read_each(self.read_doc, paths), strict=True)
        entries = [entry_for(doc, path) for path, doc in docs if doc]
        return Catalog(generated_at="", complete=False, sources=[], base_url=None, tables=entries, failures=[])

    def write_pages(
        self,
        state: LakeState,
        findings: Findings | None = None,
        lineage: Lineage | None = None,
        annotations: Annotations | None = None,
        contracts: ContractRuns | None = None,
    ) -> None:
        """Writes the pages that link tables to each other."""
        self._pages.write_all(state, findings, lineage, annotations, contracts)

    def prepare_site(self) -> None:
        self._pages.start()

    def write_catalog(self, catalog: Catalog) -> None:
        self.folder.write(CATALOG, to_json(catalog))

    def write_index(self, catalog: Catalog) -> None:
        """Writes the overview of the tables that have been read so far."""
        self._pages.write_early_overview(catalog)
