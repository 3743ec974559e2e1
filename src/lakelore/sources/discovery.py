"""Finds the tables under a root, and opens the one table at a location."""

import os
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NoReturn

from lakelore.config.settings import Layout
from lakelore.errors import InputError, LakeloreError, StorageError, TableNotFoundError
from lakelore.model.documents import Skipped
from lakelore.sources.delta.table import DeltaTable
from lakelore.sources.folders import names
from lakelore.sources.folders.boundaries import Candidate, Extent
from lakelore.sources.folders.globs import Glob, is_glob
from lakelore.sources.folders.search import glob_name, search
from lakelore.sources.folders.walk import Folder
from lakelore.sources.hudi import HudiTable
from lakelore.sources.iceberg.table import IcebergTable
from lakelore.sources.orc.table import OrcTable
from lakelore.sources.parquet.table import ParquetTable
from lakelore.sources.plain.table import PlainTable
from lakelore.sources.table import NO_VERSIONS, Table
from lakelore.sources.text.table import TextTable
from lakelore.storage.location import Location

Segments = names.Segments

_PLAIN_TABLES: dict[names.Kind, Callable[..., Table]] = {
    "parquet": ParquetTable,
    "orc": OrcTable,
    "csv": partial(TextTable, format="csv"),
    "jsonl": partial(TextTable, format="jsonl"),
}


@dataclass(frozen=True)
class Found:
    """A table, or a location that could not be listed and may hold tables. Opening the latter raises the cause."""

    segments: Segments
    uri: str
    remote: bool
    open: Callable[[], Table]
    format: str | None = None
    """None if the format is not known until the table is opened."""
    is_optional: bool = False
    """True for text and ORC files that nobody named. If they cannot be read, they are skipped and are no failure."""
    file_count: int | None = None
    """The number of files in a table of plain files."""
    error: Exception | None = None
    """Why the location could not be listed."""
    extent: Extent = "exact"

    @classmethod
    def failure(cls, segments: Segments, uri: str, error: Exception) -> "Found":
        def fail() -> NoReturn:
            raise error

        return cls(tuple(map(_as_text, segments)), _as_text(uri), False, fail, error=error)


@dataclass
class Inventory:
    """What the search of some roots has found so far."""

    layouts: Mapping[str, Layout] = field(default_factory=dict)
    """What the user says of the folders that match each glob."""
    sources: list[str] = field(default_factory=list)
    tables: list[Found] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    seen: set[str] = field(default_factory=set)
    """The locations that were visited, so that overlapping roots give each table once."""
    used_layouts: set[str] = field(default_factory=set)

    def warnings(self) -> list[str]:
        """Returns what the user should hear once every root has been searched."""
        unused = (glob for glob in self.layouts if glob not in self.used_layouts)
        return [f"No folder matches {glob}, so that entry of folders has no effect." for glob in unused]

    def layout_of(self, folder: Folder) -> Layout | None:
        """Returns what the last glob that matches the folder's path below its root, or its URI, says of it."""
        layout = None
        for glob, said in self.layouts.items():
            parts = [part for part in glob.replace(os.sep, "/").rstrip("/").split("/") if part != "."]
            is_absolute = "://" in glob or os.path.isabs(glob)
            path = folder.location.uri.replace(os.sep, "/").split("/") if is_absolute else folder.segments
            if Glob(parts).matches(path):
                self.used_layouts.add(glob)
                layout = said
        return layout


def discover(root: Location, inventory: Inventory) -> list[Found]:
    """Returns the tables under `root` that the inventory has not seen, and adds what is passed over to it.

    The root is a folder, a file or a glob. Raises `StorageError` if it cannot be listed.
    """
    tables, skipped = search(root, inventory.seen, inventory.layout_of)
    skipped = [Skipped(_as_text(entry.uri), entry.reason, entry.files) for entry in skipped]
    inventory.skipped[:] = dict.fromkeys([*inventory.skipped, *skipped])
    # A table that an earlier root only came across gives way to the root that names it.
    chosen = {table.root.uri for table in tables if table.is_chosen}
    inventory.tables[:] = [found for found in inventory.tables if not (found.is_optional and found.uri in chosen)]
    known = {found.uri for found in inventory.tables}
    found = [_found(table) for table in _named_apart(tables) if table.root.uri not in known]
    return sorted(found, key=lambda table: table.segments)


def table_at(location: Location, version: int | None = None) -> Table:
    """Opens the table at a folder, file or glob. Raises `TableNotFoundError` if there is none, or several."""
    if location.name.endswith((".metadata.json", ".metadata.json.gz")) and location.parent and location.parent.parent:
        return IcebergTable(location.parent.parent, version, location)
    try:
        tables, skipped = search(location, set(), lambda _: None, is_table=True)
    except StorageError as error:
        raise TableNotFoundError(str(error)) from None
    # A stray CSV file does not keep a folder from being one Parquet table.
    main = [table for table in tables if not table.is_text_or_orc] or tables
    if len(main) != 1 or not _is_at(main[0], location):
        raise TableNotFoundError(f"{location.uri} is not a table.{_what_it_holds(location, tables, skipped)}")
    if version is not None:
        if main[0].content is HudiTable:
            return HudiTable(main[0].root).at_version(version)
        if main[0].content not in (DeltaTable, IcebergTable):
            raise InputError(NO_VERSIONS)
        return (DeltaTable if main[0].content is DeltaTable else IcebergTable)(main[0].root, version)
    table = _found(main[0]).open()
    if isinstance(table, PlainTable):
        others = [Skipped("", f"The format is {each.content}.", len(each.files)) for each in tables if each not in main]
        table.left_out = _notes_on([*skipped, *others])
    return table


def name_of(location: Location) -> str:
    """Returns what to call the table that a user named by its location."""
    if not is_glob(location.name):
        return location.name
    try:
        location.stat()
    except StorageError:
        return glob_name(location)
    return location.name


def _is_at(table: Candidate, location: Location) -> bool:
    is_loose_file = bool(table.files) and len(table.segments) == 1
    return table.root.uri == location.uri or is_loose_file or is_glob(location.uri.removeprefix(table.root.uri))


def _what_it_holds(location: Location, tables: list[Candidate], skipped: list[Skipped]) -> str:
    if not tables:
        return "".join(f" {reason}" for reason in list(dict.fromkeys(entry.reason for entry in skipped))[:3])
    paths = sorted(table.root.uri.removeprefix(location.uri).lstrip("/\\") or "." for table in tables)
    return f" It holds {len(paths)}: {', '.join(paths[:5])}{', ...' if len(paths) > 5 else ''}. Name one of them."


def _notes_on(skipped: list[Skipped]) -> list[str]:
    files: Counter[str] = Counter()
    for entry in skipped:
        files[entry.reason] += entry.files or 0
    amounts = {0: "A folder was", 1: "1 file was"}
    return [f"{amounts.get(n, f'{n:,} files were')} left out. {reason}" for reason, n in files.items()]


def _named_apart(tables: list[Candidate]) -> list[Candidate]:
    """Where plain files of two formats would share a name, all but Parquet add their format to it."""
    counts = Counter(table.segments for table in tables)
    return [
        table._replace(segments=(*table.segments[:-1], f"{table.segments[-1]}.{table.content}"))
        if counts[table.segments] > 1 and table.is_text_or_orc
        else table
        for table in tables
    ]


def _found(table: Candidate) -> Found:
    segments, root, content = table.segments, table.root, table.content
    if isinstance(content, LakeloreError):
        return Found.failure(segments, root.uri, content)
    if _as_text(root.uri) != root.uri:
        failure = Found.failure(segments, root.uri, StorageError("Its path is not UTF-8. Rename the folder."))
        return replace(failure, is_optional=table.is_optional)
    if isinstance(content, str):
        opener = partial(_PLAIN_TABLES[content], root, table.files)
        found = Found(segments, root.uri, root.remote, opener, content, table.is_optional, len(table.files))
        return replace(found, extent=table.extent)
    return Found(segments, root.uri, root.remote, partial(content, root), content.format)


def _as_text(path: str) -> str:
    """Escapes the bytes that are not UTF-8: a disk allows them in a name, but JSON does not."""
    return path.encode(errors="surrogateescape").decode(errors="backslashreplace")
