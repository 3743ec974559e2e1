"""What `lakelore.yaml` calls personal in the tables that a run reads."""

from pathlib import PurePath

from msgspec.structs import replace

from lakelore.catalog.path_names import segments_in_project
from lakelore.catalog.project_rules import ProjectRules
from lakelore.config.settings_file import load_settings
from lakelore.model.documents import ColumnRule, ScanOptions
from lakelore.model.reports import TableRef
from lakelore.sources.discovery import Found
from lakelore.sources.naming import NamedTable
from lakelore.standardize.tables.storage import open_source
from lakelore.storage.locator import Locator


def personal_rules(uri: str, locator: Locator) -> list[ColumnRule]:
    """Returns the table's rules that say whether columns are personal, the weakest first."""
    # A pipeline's machine need not have the dbt project and the contracts that the file names.
    settings = replace(load_settings(None), dbt=[], contracts=[])
    segments = segments_in_project(TableRef(None, None, PurePath(uri).name, uri), settings.roots)
    table = NamedTable(Found(segments, uri, "://" in uri, lambda: open_source(uri, locator)[1]), ".".join(segments))
    rules = ProjectRules(settings, locator, [table]).held_to(ScanOptions(), table).column_rules
    return [rule for rule in rules if rule.personal is not None]
