"""The JSON documents of a catalog, in its output folder."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from lakelore.errors import InputError
from lakelore.model.annotations import Annotations
from lakelore.model.contracts import ContractRuns
from lakelore.model.documents import Catalog, TableDoc
from lakelore.model.keys import KeyMeasurements, Relations
from lakelore.model.record import from_json
from lakelore.model.tracking import Lineage, Traces
from lakelore.model.trends import TableTrend, Trends
from lakelore.output.folder import OutputFolder, is_inside

T = TypeVar("T")

CATALOG = "catalog.json"
RELATIONS = "relations.json"
LINEAGE = "lineage.json"
ANNOTATIONS = "annotations.json"
CONTRACTS = "contracts.json"
TRENDS = "trends.json"
GOOD_TRENDS = ".lakelore-trends.json"
KEY_MEASUREMENTS = ".lakelore-checks.json"
DBT_TRACES = ".lakelore-dbt.json"


class CatalogReader:
    """A document that is absent or damaged reads as None. One of a newer format raises `OutputError`."""

    def __init__(self, folder: OutputFolder) -> None:
        self.folder = folder

    def read_catalog(self) -> Catalog | None:
        catalog = self._read(CATALOG, Catalog)
        return catalog if catalog and all(is_inside(entry.doc_path) for entry in catalog.tables) else None

    def require_catalog(self) -> Catalog:
        if not (catalog := self.read_catalog()):
            raise InputError(
                f"{self.folder.path} holds no catalog. Name the output of `lakelore generate`, or run that first."
            )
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
        sure, possible = (
            [key for key in keys if {key.table, key.parent_table} <= names]
            for keys in (relations.foreign_keys, relations.possible_joins)
        )
        return replace(relations, foreign_keys=sure, possible_joins=possible)

    def read_key_measurements(self) -> KeyMeasurements | None:
        return self._read(KEY_MEASUREMENTS, KeyMeasurements)

    def read_lineage(self) -> Lineage | None:
        return self._read(LINEAGE, Lineage)

    def read_annotations(self) -> Annotations | None:
        return self._read(ANNOTATIONS, Annotations)

    def read_contracts(self) -> ContractRuns | None:
        return self._read(CONTRACTS, ContractRuns)

    def read_traces(self) -> Traces | None:
        return self._read(DBT_TRACES, Traces)

    def _read(self, path: str, kind: type[T]) -> T | None:
        try:
            return from_json(self.folder.read(path) or b"", kind)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return None


@dataclass(frozen=True)
class StoredTrends:
    """The record of trends, as far as it can be read."""

    trends: Trends
    files: dict[str, bytes | None]
    """The contents of `trends.json` and of its good copy."""
    damaged: tuple[bytes, ...] = ()
    problem: str | None = None
    """What is wrong with `trends.json`."""
    is_whole: bool = True
    """False if there was no good copy, so that only the undamaged tables could be read."""


def read_trends(folder: OutputFolder) -> dict[str, TableTrend]:
    """Returns each table's trend by its qualified name."""
    return read_stored_trends(folder).trends.tables


def read_stored_trends(folder: OutputFolder, is_expected: bool = False) -> StoredTrends:
    """Falls back on the good copy. `is_expected` says that an earlier run has finished, and so has left trends."""
    files = {path: folder.read(path) for path in (TRENDS, GOOD_TRENDS)}
    problem = f"{TRENDS} is missing" if is_expected or files[GOOD_TRENDS] is not None else None
    damaged: list[bytes] = []
    for path, data in files.items():
        if data is None:
            continue
        try:
            trends = from_json(data, Trends)
            for trend in trends.tables.values():
                _check_times(trend)
            return StoredTrends(trends, files, tuple(damaged), None if path == TRENDS else problem)
        except ValueError:
            damaged += [data] if data.strip() else []
            if path == TRENDS:
                problem = f"{TRENDS} is {'damaged' if data.strip() else 'empty'}"
    tables = {name: trend for data in reversed(damaged) for name, trend in _undamaged_tables(data)}
    return StoredTrends(Trends(tables=tables), files, tuple(damaged), problem, is_whole=not problem)


def _undamaged_tables(data: bytes) -> Iterator[tuple[str, TableTrend]]:
    text, decoder = data.decode(errors="replace"), json.JSONDecoder()
    for start in re.finditer(r'("(?:[^"\\]|\\.){1,4096}")\s*:\s*(?=\{\s*"snapshot")', text):
        with suppress(ValueError):
            _, end = decoder.raw_decode(text, start.end())
            trend = from_json(text[start.end() : end].encode(), TableTrend)
            _check_times(trend)
            yield json.loads(start[1]), trend


def _check_times(trend: TableTrend) -> None:
    for time in filter(None, (trend.gone_at, *(each.at for each in trend.changes))):
        datetime.fromisoformat(time)
