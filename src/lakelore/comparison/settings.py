"""What `lakelore.yaml`, and the dbt projects and contracts that it names, say of the two tables."""

from collections.abc import Sequence

from lakelore.catalog.project_rules import ProjectRules, named_in_project
from lakelore.comparison.sides import Opened
from lakelore.config.settings import KEY_SECTIONS, Settings
from lakelore.config.settings_file import read_part
from lakelore.model.documents import ScanOptions
from lakelore.model.keys import DeclaredKeys
from lakelore.model.reports import TableRef
from lakelore.sources.columns import columns_of
from lakelore.sources.naming import matches_end
from lakelore.sources.table import Table
from lakelore.storage.locator import Locator


def with_settings(name: TableRef, table: Table, options: ScanOptions, settings: Settings, locator: Locator) -> Opened:
    named = named_in_project(name, table, settings)
    rules = ProjectRules(settings, locator, [named])
    keys = read_part(settings.keys, KEY_SECTIONS, locator).primary_keys if settings.keys else {}
    snapshot = table.read_snapshot()
    own = DeclaredKeys(snapshot.primary_key, snapshot.foreign_keys)
    declared: Sequence[str] | None = rules.declared_keys(named, columns_of(snapshot), own).primary or None
    declared = next((key for each, key in keys.items() if matches_end(named, [each.strip()])), declared)
    return Opened(name, table, rules.held_to(options, named), declared)
