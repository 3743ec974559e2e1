"""What the project's settings, contracts and dbt say of tables that are read outside a run of `generate`."""

from collections.abc import Sequence

from msgspec.structs import replace

from lakelore.config.settings import Settings
from lakelore.model.documents import ScanOptions
from lakelore.model.keys import DeclaredKeys
from lakelore.model.reports import TableRef
from lakelore.model.schema import Column
from lakelore.sources.discovery import Found
from lakelore.sources.naming import NamedTable
from lakelore.sources.path_names import segments_in_project
from lakelore.sources.table import Table
from lakelore.storage.locator import Locator

_ON_TABLES = ("tables", "defaults", "thresholds", "sample_data_exclude_tables", "dbt", "contracts")


class ProjectRules:
    def __init__(self, settings: Settings, locator: Locator, tables: Sequence[NamedTable]) -> None:
        self._knowledge, usual = None, Settings()
        if all(getattr(settings, name) == getattr(usual, name) for name in _ON_TABLES):
            return  # Most commands are spared the imports.
        from lakelore.catalog.knowledge import TeamKnowledge

        # Most of what is said is about other tables, which is no cause for a warning here.
        self._knowledge, said = TeamKnowledge(settings, locator, lambda _: None), []
        if settings.contracts:
            from lakelore.catalog.contract_runs import CatalogContracts

            said = CatalogContracts(settings, locator, lambda _: None).statements(tables)
        self._knowledge.match(tables, said=said)

    def held_to(self, options: ScanOptions, table: NamedTable) -> ScanOptions:
        """Returns the options with the table's own rules on what may be shown."""
        if not self._knowledge:
            return options
        own = self._knowledge.options.of(table)
        return replace(options, values=own.values, column_rules=own.column_rules)

    def declared_keys(self, table: NamedTable, columns: Sequence[Column], own: DeclaredKeys) -> DeclaredKeys:
        """Lays the keys of contracts and dbt over the table's own."""
        return self._knowledge.declared_keys(table.qualified_name, columns, own) if self._knowledge else own


def named_in_project(name: TableRef, table: Table, settings: Settings) -> NamedTable:
    segments = segments_in_project(name, settings.roots)
    return NamedTable(Found(segments, name.uri, table.remote, lambda: table), ".".join(segments))
