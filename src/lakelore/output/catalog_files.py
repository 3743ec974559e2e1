"""The JSON documents of a catalog, in its output folder."""

from collections.abc import Callable
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from lakelore.errors import InputError
from lakelore.model.documents import Catalog, TableDoc
from lakelore.model.keys import KeyMeasurements, Relations
from lakelore.model.record import from_json
from lakelore.model.tracking import Lineage
from lakelore.model.trends import TableTrend, Trends
from lakelore.output.folder import OutputFolder, is_inside

T = TypeVar("T")

CATALOG = "catalog.json"
RELATIONS = "relations.json"
LINEAGE = "lineage.json"
TRENDS = "trends.json"
KEY_MEASUREMENTS = ".lakelore-checks.json"


class CatalogReader:
    """A document that is absent or damaged reads as None. One of a newer format raises `OutputError`."""

    def __init__(self, folder: OutputFolder) -> None:
        self.folder = folder

    def read_catalog(self) -> Catalog | None:
        catalog = self._read(CATALOG, Catalog)
        return catalog if catalog and all(is_inside(entry.doc_path) for entry in catalog.tables) else None

    def require_catalog(self) -> Catalog:
        if not (catalog := self.read_catalog()):
            raise InputError(f"{self.folder.path} holds no catalog. Run `lakelore generate` first.")
        return catalog

    def read_doc(self, doc_path: str) -> TableDoc | None:
        return self._read(doc_path, TableDoc)

    def read_whole(self) -> tuple[Catalog, dict[str, TableDoc]]:
        """Returns the catalog, and its documents by path. Raises `InputError` if any is missing."""
        catalog = self.require_catalog()
        paths = [entry.doc_path for entry in catalog.tables]
        docs = {path: doc for path, doc in zip(paths, self.folder.read_each(self.read_doc, paths), strict=True) if doc}
        if damaged := [entry.doc_path for entry in catalog.tables if entry.doc_path not in docs]:
            raise InputError(f"{self.folder.path / damaged[0]} is missing or damaged. Run `lakelore generate` again.")
        return catalog, docs

    def read_relations(self) -> Relations | None:
        """Leaves out keys to tables that the catalog lacks: a run may have been killed between writing the two."""
        relations, catalog = self._read(RELATIONS, Relations), self.read_catalog()
        if not relations or not catalog:
            return None
        names = {entry.fully_qualified_name for entry in catalog.tables}
        return replace(
            relations, foreign_keys=[key for key in relations.foreign_keys if {key.table, key.parent_table} <= names]
        )

    def read_key_measurements(self) -> KeyMeasurements | None:
        return self._read(KEY_MEASUREMENTS, KeyMeasurements)

    def read_lineage(self) -> Lineage | None:
        return self._read(LINEAGE, Lineage)

    def _read(self, path: str, kind: type[T]) -> T | None:
        try:
            return from_json(self.folder.read(path) or b"", kind)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return None


def read_trends(folder: OutputFolder, warn: Callable[[str], None] = lambda _: None) -> dict[str, TableTrend]:
    """Returns each table's trend by its qualified name. The result is empty if the file is absent or damaged."""
    data = folder.read(TRENDS)
    try:
        return from_json(data, Trends).tables if data is not None else {}
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        warn(f"{TRENDS} is damaged ({error}).")
        return {}
