"""Searches one root: a folder, a file or a glob."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from lakelore.config.settings import Layout
from lakelore.errors import InputError, NotFoundError, StorageError
from lakelore.model.documents import Skipped
from lakelore.sources.delta.log import LOG_FOLDER
from lakelore.sources.folders import names
from lakelore.sources.folders.boundaries import Boundaries, Candidate
from lakelore.sources.folders.extents import with_extents
from lakelore.sources.folders.globs import is_glob, split_glob
from lakelore.sources.folders.omissions import skipped_in
from lakelore.sources.folders.sniffing import sniff
from lakelore.sources.folders.sorting import sort_files
from lakelore.sources.folders.walk import Folder, Walk
from lakelore.sources.hudi import TIMELINE_FOLDER
from lakelore.sources.iceberg.table import METADATA_FOLDER, is_metadata_folder
from lakelore.storage.location import Location

LayoutOf = Callable[[Folder], Layout | None]


class Result(NamedTuple):
    tables: list[Candidate]
    skipped: list[Skipped]


def search(root: Location, seen: set[str], layout_of: LayoutOf, is_table: bool = False) -> Result:
    """With `is_table`, all that a glob matches is one table. Raises `StorageError` if the root cannot be listed."""
    try:
        listing = root.list()
    except StorageError as error:
        if file := _single_file(root, error):
            return Result([file], [])
        if not is_glob(root.uri):
            raise
        return _search_glob(root, layout_of, is_table)
    tree = Walk(seen, layout_of).tree(root, listing)
    sort_files(tree, is_chosen=False)
    return _result(tree, Boundaries(_folder_name(root)).tables_in(tree))


def glob_name(pattern: Location) -> str:
    """Names a glob's table after the last part that says something: `pos` for `landing/pos_*.csv`."""
    location: Location | None = pattern
    while location and is_glob(location.name):
        literal = names.series(names.without_wildcards(names.stem(location.name)))
        if not names.is_generic(literal) and "=" not in location.name:
            return literal
        location = location.parent
    return names.stem(_folder_name(location or pattern))


def _folder_name(folder: Location) -> str:
    """A partition that is given as the root takes its table's name."""
    while names.is_partition(folder.name) and folder.parent:
        folder = folder.parent
    return folder.name


def _single_file(location: Location, listing_error: StorageError) -> Candidate | None:
    named = names.kind_named(location.name)
    if not named and location.remote and not isinstance(listing_error, NotFoundError):
        return None
    try:
        location.stat()
    except StorageError:
        if named and not is_glob(location.uri):
            raise
        return None
    verdict = None if named in ("parquet", "orc") else sniff(location)
    if not (kind := verdict.kind if verdict and verdict.kind and not verdict.is_guess else named):
        return None
    if kind in ("parquet", "orc"):
        _refuse_part_of_a_table(location)
    return Candidate((names.without_value(names.stem(location.name)),), location, kind, [location], is_chosen=True)


def _search_glob(pattern: Location, layout_of: LayoutOf, is_table: bool) -> Result:
    base, glob = split_glob(pattern)
    # Two globs may pick different files of one folder, so each has a walk of its own.
    tree = Walk(set(), layout_of, glob).tree(base, base.list())
    if tree.format:
        raise InputError(f"{pattern.uri} lies within the table {base.uri}. Give that table instead.")
    folders, name = list(tree.descendants()), glob_name(pattern)
    if not any(folder.live or folder.omitted or folder.format or folder.error for folder in folders):
        raise NotFoundError(f"{pattern.uri} does not exist, and no file matches it.")
    sort_files(tree, is_chosen=names.kind_named(pattern.name) is not None)
    if is_table:
        tree.layout = "table"
    # A glob of files is one table, in whatever folders they lie, unless their columns say otherwise.
    picks_files = not any(folder.is_selected or folder.foreign or folder.error for folder in folders)
    tables = Boundaries(name, joins_subfolders=True).tables_in(tree) if picks_files else []
    if len(tables) != 1:
        tables = Boundaries(name).tables_in(tree)
    if len(tables) == 1 and tables[0].files and (picks_files or tables[0].root is base):
        tables = [tables[0]._replace(segments=(name,), root=pattern, is_chosen=True)]
    return _result(tree, [table._replace(root=pattern) if table.root is base else table for table in tables])


def _result(tree: Folder, tables: list[Candidate]) -> Result:
    if any(table.content in ("parquet", "orc") for table in tables):
        _refuse_part_of_a_table(tree.location)
    if len(tables) == 1 and tables[0].root is tree.location:
        tables = [tables[0]._replace(is_chosen=True)]
    return Result(with_extents(tree, tables), skipped_in(tree))


def _refuse_part_of_a_table(location: Location) -> None:
    """Raises `InputError` within a table's folder, which also holds files that are not part of its current version."""

    def is_there(marker: Location) -> bool:
        with suppress(StorageError):
            files = marker.list().files
            return marker.name != METADATA_FOLDER or is_metadata_folder(files)
        return False

    markers, folder = [], location.parent
    while folder:
        markers += [(folder, folder / name) for name in (LOG_FOLDER, TIMELINE_FOLDER, METADATA_FOLDER)]
        folder = folder.parent
    for (table, _), is_table in zip(markers, location.map(is_there, [marker for _, marker in markers]), strict=True):
        if is_table:
            raise InputError(f"{location.uri} lies within the table {table.uri}. Give that table instead.")
