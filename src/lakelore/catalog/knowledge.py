"""Gathers what the team already knows for one run: its settings, contracts, dbt projects and pipelines' events."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from lakelore.annotations.annotator import Annotator
from lakelore.annotations.names import TableNames, Warn
from lakelore.annotations.settings import glossary_of, settings_statements
from lakelore.annotations.statements import Statement, kept_marks
from lakelore.catalog.table_options import TableOptions
from lakelore.config.settings import Settings, TableSettings
from lakelore.lineage.combining import combined
from lakelore.lineage.reading import LineageReader
from lakelore.model.annotations import Annotations
from lakelore.model.documents import TableDoc
from lakelore.model.keys import DeclaredKeys
from lakelore.model.record import to_json
from lakelore.model.schema import Column
from lakelore.model.tracking import Lineage, Traces
from lakelore.output.catalog_files import ANNOTATIONS, DBT_TRACES, CatalogReader
from lakelore.output.folder import OutputFolder
from lakelore.privacy.gate import Gate
from lakelore.sources.naming import NamedTable, TableName
from lakelore.storage.locator import Locator

if TYPE_CHECKING:
    from lakelore.annotations.dbt.projects import DbtProjects
    from lakelore.lineage.open_lineage.reading import EventReader


class Known(NamedTuple):
    annotations: Annotations
    lineage: Lineage | None


class TeamKnowledge:
    """The constructor and `match` raise for bad input, and change nothing."""

    def __init__(self, settings: Settings, locator: Locator, warn: Warn) -> None:
        self._settings, self._locator = settings, locator
        self._warn: Warn = cache(warn)  # Two checks may find the same mistake.
        self.options = TableOptions(settings, locator)
        self._glossary = glossary_of(settings.glossary)
        self._annotator = Annotator()
        self._found: Sequence[NamedTable] = ()
        self._dbt: DbtProjects | None = None
        self._runs = LineageReader(settings.store, locator, warn)
        self._events: EventReader | None = None

    def match(
        self, found: Sequence[NamedTable], catalog: CatalogReader | None = None, said: Iterable[Statement] = ()
    ) -> None:
        """Pairs what is said with the lake's tables. After it, `options` has every source's personal marks.

        `said` are further statements. Without the `catalog` that is being written, no lineage is read.
        """
        self._found = found
        statements = [*settings_statements(self.options.sections, TableNames(found), self._glossary, self._warn), *said]
        if self._settings.dbt:
            from lakelore.annotations.dbt import projects

            earlier = catalog.read_traces() if catalog and not self._settings.full else None
            self._dbt = projects.DbtProjects(self._settings.dbt, self._locator, found, earlier or Traces())
            statements += self._dbt.statements(may_trace=catalog is not None)
        if catalog:
            statements += self._kept_marks(catalog.read_annotations() or Annotations())
        if catalog and self._settings.openlineage:
            from lakelore.lineage.open_lineage import reading

            self._events = reading.EventReader(self._settings.openlineage, self._locator, self._warn)
        self._annotator = Annotator(statements)
        self.options.check(found, self._warn, self._annotator.personal_marks(), is_whole_lake=bool(catalog))

    def declared_keys(self, table: str, columns: Iterable[Column], own: DeclaredKeys) -> DeclaredKeys:
        return self._annotator.declared_keys(table, columns, own)

    def annotated(self, doc: TableDoc) -> TableDoc:
        return self._annotator.annotated(doc)

    def finish(self, tables: Sequence[NamedTable], docs: Mapping[str, TableDoc], folder: OutputFolder) -> Known:
        """Takes the catalog's tables and their documents by name, and writes the files that are this class's own."""
        self.options.check_columns({TableName(name): doc for name, doc in docs.items()}, self._warn)
        unmatched = self._dbt.unmatched(self._warn) if self._dbt else []
        unmatched += self._annotator.check_columns(docs, self._warn)
        contracts = {name: uses for name, uses in self._annotator.contracts().items() if name in docs}
        personal = self._annotator.marks_to_keep({table.qualified_name for table in tables})
        for table in tables:
            if columns := self.options.withheld_columns(table):
                personal.setdefault("settings", {}).setdefault(table.qualified_name, []).extend(columns)
        annotations = Gate().admit(
            Annotations(glossary=self._glossary, contracts=contracts, unmatched=tuple(unmatched), personal=personal)
        )
        lineage = self._lineage(tables, docs)
        files = {ANNOTATIONS: to_json(annotations)} if annotations != Annotations() else {}
        if self._dbt:
            files[DBT_TRACES] = msgspec.json.encode(Gate().admit(self._dbt.traces))
        folder.claim(files)
        for path, data in files.items():
            folder.write(path, data)
        return Known(annotations, lineage)

    def _kept_marks(self, earlier: Annotations) -> Iterator[Statement]:
        """Forgetting an option, or running in another folder, must not publish what only that source marked."""
        if not self._settings.tables and self._settings.defaults == TableSettings():
            yield from kept_marks(earlier, "settings")
        if not self._settings.dbt:
            yield from kept_marks(earlier, "dbt")
        if not self._settings.contracts:
            yield from kept_marks(earlier, "contract")

    def _lineage(self, tables: Sequence[NamedTable], docs: Mapping[str, TableDoc]) -> Lineage | None:
        uris, values = {table.qualified_name: table.found.uri for table in self._found}, self._settings.values
        catalogued = ((table.qualified_name, table.found.uri, self.options.of(table).values) for table in tables)
        tracked = self._runs.read(catalogued, values, uris.items())
        parts = [self._dbt.lineage(docs, self._warn)] if self._dbt else []
        if self._events:
            parts.append(self._events.lineage(uris, docs, self._dbt.aliases if self._dbt else {}, tracked, values))
        if not parts:
            return tracked
        taken = {table.qualified_name for table in tables}
        left_out = {name: Gate(values).uri(uri) for name, uri in uris.items() if name not in taken}
        return combined([*filter(None, [tracked]), *parts], docs, left_out)
