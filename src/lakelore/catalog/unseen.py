"""Tells the tables that a run could not see from those that were dropped."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain

from lakelore.errors import NotFoundError
from lakelore.model.documents import CatalogEntry
from lakelore.privacy.personal_values import MASK
from lakelore.render.wording.figures import counted
from lakelore.sources.discovery import Inventory
from lakelore.sources.resolve import catalog_prefix

Parts = tuple[str, ...]
"""A URI, split at its folders or at a catalog's namespaces."""

IF_MEANT = "If that is meant, run once with --allow-empty."


class EarlierTables:
    """The tables of the last catalog, beside what discovery has found now."""

    def __init__(self, entries: Sequence[CatalogEntry], inventory: Inventory) -> None:
        self._sources, self._roots = inventory.sources, set(map(parts_of, inventory.sources))
        self._entries = [(place_of(entry, inventory.sources), entry) for entry in entries]
        self._found = {parts_of(table.uri): table for table in inventory.tables}
        self._failed = {place: table for place, table in self._found.items() if table.error}
        self._skipped = {parts_of(item.uri) for item in inventory.skipped if item.files is None}
        self._tables_before = Counter(folder for place, _ in self._entries for folder in upwards(place))
        # A blank volume has a folder that cannot be listed, lost+found. It is no sign of tables.
        places = (place for place in self._found if place not in self._failed or self._tables_before[place])
        self._in_use = {folder for place in places for folder in upwards(place)}

    def refuse_empty_roots(self) -> None:
        """Raises if a root has lost all its tables, which is how a volume looks that is not mounted."""
        for source in self._sources:
            if (root := parts_of(source)) in self._in_use:
                continue
            # Another root that is empty would replace the whole catalog with nothing.
            if had := self._tables_before[root] or (not self._in_use and len(self._entries)):
                raise NotFoundError(
                    f"No table was found in {source}, but the catalog has {counted(had, 'table')}. "
                    f"Nothing was changed. Check that the root is right, and mounted. {IF_MEANT}"
                )

    def unseen(self, allow_empty: bool) -> Iterator[tuple[CatalogEntry, str]]:
        """Yields each table that may still exist although it was not found, with the cause."""
        by_name = {".".join(table.segments): table for table in self._failed.values()}
        sound = {".".join(table.segments) for table in self._found.values() if not table.error}
        for place, entry in self._entries:
            if place in self._found and place not in self._failed:
                continue
            if MASK in entry.uri and entry.fully_qualified_name in sound:  # Its neighbours have the same place.
                continue
            # A name finds the folder where a place does not, as when the lake has moved.
            groups = map(".".join, upwards(tuple(entry.fully_qualified_name.split("."))))
            failures = chain(map(self._failed.get, upwards(place)), map(by_name.get, groups))
            if failure := next(filter(None, failures), None):
                yield entry, str(failure.error)
            elif not allow_empty and (folder := self._emptied_folder(place, entry)):
                yield entry, f"No table is left in {folder}, so a mount may be missing. {IF_MEANT}"

    def _emptied_folder(self, place: Parts, entry: CatalogEntry) -> str | None:
        """Returns the folder on a disk that is still there, but has lost all its tables at once."""
        if not os.path.isabs(entry.uri) or self._roots.isdisjoint(upwards(place)):
            return None
        # It has become part of another table, or lies in a folder that is now skipped.
        if any(folder in self._found or folder in self._skipped for folder in upwards(place)):
            return None
        nearest = next((folder for folder in upwards(place) if os.path.lexists(os.sep.join(folder))), None)
        if not nearest or nearest in self._in_use:
            return None
        path = os.sep.join(nearest)
        if nearest == place:
            return None if _has_files(path) else path
        # A folder stays the same one when its last table is dropped, but not when its mount is lost.
        is_dropped = self._tables_before[nearest] == 1 and entry.folder_id == folder_id(path)
        return None if is_dropped else path


def folder_id(path: str) -> str | None:
    with suppress(OSError):
        return str(os.stat(path).st_ino)
    return None


def parts_of(uri: str) -> Parts:
    if (prefix := catalog_prefix(uri)) is not None:
        return (uri.partition(":")[0], *filter(None, prefix.split(".")))
    return tuple(uri.replace(os.sep, "/").rstrip("/").split("/"))


def place_of(entry: CatalogEntry, sources: Sequence[str]) -> Parts:
    """Returns where discovery finds the table. A catalog's table goes by its name, wherever its files are."""
    name = re.sub(r"~\d+$", "", entry.fully_qualified_name)
    # Every name lies within the bare `glue://`, so that root is tried last.
    for source in sorted(sources, key=lambda source: {None: 1, "": 2}.get(catalog_prefix(source), 0)):
        is_folder, root = catalog_prefix(source) is None, parts_of(source)
        place = parts_of(entry.uri) if is_folder else (root[0], *name.split("."))
        if place[: len(root)] == root:
            return place
    return parts_of(entry.uri)


def upwards(place: Parts) -> Iterator[Parts]:
    """Yields the place itself, and then each folder above it."""
    return (place[:length] for length in range(len(place), 0, -1))


def _has_files(path: str) -> bool:
    """Leaves out what a writer keeps beside its data, such as `_SUCCESS` and `_temporary`."""
    for _, folders, files in os.walk(path):
        folders[:] = [name for name in folders if not name.startswith((".", "_"))]
        if not all(name.startswith((".", "_")) for name in files):
            return True
    return os.path.isfile(path)
