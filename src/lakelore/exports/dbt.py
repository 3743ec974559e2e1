"""`export dbt`: writes sources and staging models, and leaves alone whatever a user has edited."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from lakelore.config.settings_file import Config, load_settings
from lakelore.exports.editable_files import EditableFiles, Export
from lakelore.model.documents import Catalog, TableDoc
from lakelore.monitoring.lateness import deadline_of
from lakelore.output.catalog_files import CatalogReader
from lakelore.output.folder import OutputFolder
from lakelore.render.exports.dbt import SourceTable, identifier, sources_yml, staging_sql
from lakelore.render.wording.tables import out_of_date_notice
from lakelore.sources.naming import numbered
from lakelore.storage.location import PathOrUri
from lakelore.storage.locator import Locator

_SOURCES = "sources.yml"
# dbt ignores this suffix.
_PROPOSED_SOURCES = "sources.yml.new"
_STATE = ".lakelore-dbt.json"


def export_dbt(
    catalog_dir: PathOrUri | None,
    output: PathOrUri,
    *,
    storage_options: Mapping[str, object] | None = None,
    config: Config = None,
) -> Export:
    """Reads only the catalog's JSON, never a table. `catalog_dir` defaults to the folder that `generate` writes."""
    settings = load_settings(config, output=catalog_dir, storage_options=storage_options)
    locator = Locator(settings.storage_options)
    catalog = CatalogReader(OutputFolder(settings.output, locator))
    tables, relations = _sources(*catalog.read_whole()), catalog.read_relations()
    folder = OutputFolder(output, locator)
    with folder.locked():
        editable = EditableFiles(folder, _STATE)
        files = {_SOURCES: sources_yml(tables, relations.foreign_keys if relations else [])}
        notes = [
            f"{each.doc.fully_qualified_name}: {note}" for each in tables if (note := out_of_date_notice(each.doc))
        ]
        stale = editable.earlier
        if editable.is_edited(_SOURCES):
            # Models must go on matching the sources that the user has kept.
            declared = _declared(folder.read(_SOURCES) or b"")
            tables = [table for table in tables if (table.source, table.table) in declared]
            files[_PROPOSED_SOURCES], stale = files[_SOURCES], set()
            notes.append(
                f"You have edited {_SOURCES}, so its new version is {_PROPOSED_SOURCES}. "
                f"A new table gets its model once {_SOURCES} lists it."
            )
        files |= {f"{table.source}/{table.model}.sql": staging_sql(table) for table in tables}
        return editable.write(files, stale, notes)


def _sources(catalog: Catalog, docs: dict[str, TableDoc]) -> list[SourceTable]:
    """Makes a dbt source of each group. The group's last two parts are taken as the database and the schema."""
    top = (Path(catalog.sources[0]).name,)
    owners = [entry.parts[:-1] or top for entry in catalog.tables]
    groups = list(dict.fromkeys(owners))
    names = dict(zip(groups, _distinct([identifier(".".join(group)) for group in groups]), strict=True))
    wanted = [f"{names[group]}.{identifier(entry.name)}" for group, entry in zip(owners, catalog.tables, strict=True)]
    sources = []
    for group, name, entry in zip(owners, _distinct(wanted), catalog.tables, strict=True):
        *above, schema = group
        source, table = name.split(".")
        doc, database = docs[entry.doc_path], above[-1] if above else None
        sources.append(SourceTable(source, table, f"stg_{source}__{table}", schema, database, doc, deadline_of(doc)))
    return sources


def _distinct(names: list[str]) -> list[str]:
    return [re.sub(r"~(\d+)$", r"_\1", name) for name in numbered(names, key=lambda name: name.replace("~", "_"))]


def _declared(data: bytes) -> set[tuple[str, str]]:
    with suppress(msgspec.DecodeError, KeyError, TypeError):
        return {
            (source["name"], table["name"])
            for source in msgspec.yaml.decode(data)["sources"]
            for table in source["tables"]
        }
    return set()
