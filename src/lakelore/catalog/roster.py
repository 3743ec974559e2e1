"""The tables that a run of `generate` deals with: those that it finds, and those that it could not see."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lakelore.catalog.paths import doc_paths
from lakelore.catalog.private_names import with_private_names
from lakelore.catalog.selection import Selection
from lakelore.catalog.skipped import skipped_within
from lakelore.catalog.unseen import IF_MEANT, EarlierTables, parts_of, place_of
from lakelore.config.settings import Settings
from lakelore.errors import InputError, StorageError
from lakelore.model.documents import Catalog, CatalogEntry, Skipped
from lakelore.sources.discovery import Found
from lakelore.sources.naming import NamedTable, has_partition_value, named
from lakelore.sources.resolve import find_tables
from lakelore.storage.locator import Locator


@dataclass(frozen=True)
class Roster:
    sources: list[str]
    tables: Sequence[NamedTable]
    """The tables that the globs leave in. Opening one that could not be seen raises the cause."""
    all_tables: Sequence[NamedTable]
    selection: Selection
    doc_paths: Mapping[str, str]
    earlier: Mapping[str, CatalogEntry]
    """Each table's entry in the last catalog, by the name that the table has now."""
    skipped: Sequence[Skipped]
    warnings: Sequence[str]

    @property
    def new_names(self) -> dict[str, str]:
        """The names of the tables that the last catalog called otherwise, by their old names."""
        return {old: name for name, entry in self.earlier.items() if (old := entry.fully_qualified_name) != name}


def read_roster(settings: Settings, locator: Locator, earlier: Catalog) -> Roster:
    """Raises if the run would drop all of a root's tables from the `earlier` catalog, and that may not be meant."""
    # The outage of one root among several must not hold up the others.
    may_fail = earlier.sources if len(earlier.sources) > 1 else ()
    inventory, entries = find_tables(settings.roots, locator, settings.folders, may_fail), earlier.tables
    inventory.tables = with_private_names(inventory.tables)
    before = EarlierTables(entries, inventory)
    if not settings.allow_empty:
        before.refuse_empty_roots()
    # A partition gives its name to a table only if the settings say that it is one.
    unseen = [
        (entry, cause)
        for entry, cause in before.unseen(settings.allow_empty)
        if "tables" in settings.folders.values() or not has_partition_value(entry.fully_qualified_name)
    ]
    kept = [_failing(entry, cause) for entry, cause in unseen]
    # A table whose own folder could not be listed is kept already, and does not fail twice.
    own = {each for entry, _ in unseen for each in (place_of(entry, inventory.sources), entry.fully_qualified_name)}
    others = [t for t in inventory.tables if not t.error or own.isdisjoint((parts_of(t.uri), ".".join(t.segments)))]
    found = named(others, taken=[table.qualified_name for table in kept])
    all_tables = sorted([*found, *kept], key=lambda table: table.found.segments) if kept else found

    selection = Selection(settings.include, settings.exclude, all_tables)
    tables, warnings = list(filter(selection.takes, all_tables)), [*inventory.warnings(), *selection.warnings()]
    if entries and all_tables and not settings.allow_empty and not any(map(selection.includes, all_tables)):
        raise InputError(f"{' '.join(warnings)} The catalog would be empty, so nothing was changed. {IF_MEANT}")
    if not tables:
        warnings.append(f"The globs leave none of the {len(all_tables)} tables." if found else "No table was found.")
    return Roster(
        sources=inventory.sources,
        tables=tables,
        all_tables=all_tables,
        selection=selection,
        doc_paths=doc_paths(found, {entry.fully_qualified_name: entry.doc_path for entry, _ in unseen}),
        earlier=_entries_of(found, entries, inventory.sources) | {e.fully_qualified_name: e for e, _ in unseen},
        skipped=skipped_within(selection, inventory.skipped, inventory.sources, all_tables),
        warnings=warnings,
    )


def _failing(entry: CatalogEntry, cause: str) -> NamedTable:
    groups = entry.name_parts[:-1] or entry.fully_qualified_name.rpartition(entry.name)[0].split(".")[:-1]
    return NamedTable(Found.failure((*groups, entry.name), entry.uri, StorageError(cause)), entry.fully_qualified_name)


def _entries_of(
    tables: Sequence[NamedTable], entries: Sequence[CatalogEntry], sources: Sequence[str]
) -> dict[str, CatalogEntry]:
    """A table is known by its place first, since a name can pass to another: `orders~2` may become `orders`."""
    left = {entry.fully_qualified_name: entry for entry in entries}
    places = {name: place_of(entry, sources) for name, entry in left.items()}
    here = {table.qualified_name: parts_of(table.found.uri) for table in tables}
    paired = {name: left.pop(name) for name, place in here.items() if places.get(name) == place}
    by_place = {places[name]: name for name in left}
    paired |= {name: left.pop(by_place.pop(here[name])) for name in here.keys() - paired if here[name] in by_place}
    return paired | {name: left[name] for name in here.keys() - paired if name in left}
