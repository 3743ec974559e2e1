"""Lists the tree below a root, and stops at each table that has a format of its own."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Set
from contextlib import suppress
from typing import NamedTuple

import msgspec

from lakelore.config.settings import Layout
from lakelore.errors import LakeloreError, NotFoundError, StorageError, TableError
from lakelore.lazy import lazy
from lakelore.sources.delta.log import LOG_FOLDER
from lakelore.sources.delta.table import DeltaTable
from lakelore.sources.file_table import FileTable
from lakelore.sources.folders import foreign, names
from lakelore.sources.folders.commits import SINK_LOG_FOLDER, SinkLog, uncommitted
from lakelore.sources.folders.globs import Glob
from lakelore.sources.folders.names import Kind, Segments
from lakelore.sources.hudi import TIMELINE_FOLDER, HudiTable
from lakelore.sources.iceberg.table import METADATA_FOLDER, IcebergTable, is_metadata_folder
from lakelore.sources.plain.partitions import is_hive_folder
from lakelore.storage.location import Listing, Location, is_within

_OUTPUT_MANIFESTS = (".lakelore-files.json", "lakelore-files.json")
_STORE_STAMP = "_lakelore.json"

_HIDDEN = "Names that start with . or _ are hidden from readers."
_UNFINISHED = "The name marks a temporary file or a backup."
_UNREACHABLE = "Its name is empty, is . or .., or holds a control character, so it cannot be read. Rename it."


class Omission(NamedTuple):
    """A file or a folder that is in no table."""

    name: str | None
    """None for the folder itself."""
    reason: str
    is_file: bool = True


class Folder:
    def __init__(self, location: Location, parent: "Folder | None" = None, is_link: bool = False) -> None:
        self.location, self.parent = location, parent
        self.segments: Segments = (*parent.segments, location.name) if parent else ()
        # Resolving links is the dearest part of a walk on disk.
        self.identity: str = f"{parent.identity}/{location.name}" if parent and not is_link else location.identity()
        self.children: list[Folder] = []
        self.layout: Layout | None = None
        self.format: type[FileTable] | None = None
        self.error: LakeloreError | None = None
        """Why the folder's files are not known."""
        self.foreign: str | None = None
        """Why the folder is not read, if it belongs to a format that lakelore does not know."""
        self.live: list[Location] = []
        """The files that may hold live rows."""
        self.files: dict[Kind, list[Location]] = defaultdict(list)
        """Those of them that are in a format that lakelore reads."""
        self.unseen: list[Location] = []
        """Those that could not be opened, so that their format is a guess."""
        self.omitted: list[Omission] = []
        self.visible_files: int | None = None
        """How many of its files any reader would see, whatever they hold. None if it was not searched for files."""
        self.is_staging = False
        self.is_selected: bool = parent.is_selected if parent else False
        """False if a glob picks only some of what it holds."""
        self.sink: SinkLog | None = None
        self.own_files: Set[str] = parent.own_files if parent else frozenset()
        """The URIs of what lakelore itself wrote here."""

    def descendants(self) -> Iterator["Folder"]:
        """Yields this folder, and all below it."""
        yield self
        for child in self.children:
            yield from child.descendants()

    def omit(self, files: Iterable[Location], reason: str) -> None:
        self.omitted += [Omission(file.name, reason) for file in files]

    @lazy
    def home(self) -> "Folder":
        """The folder of the table that this one is likely a partition of, or else this one."""
        return self.parent.home if self.parent and names.may_be_partition(self.segments[-1]) else self


def format_of(folder: Location, listing: Listing) -> type[FileTable] | None:
    folders = {*listing.folders, *listing.links}
    if LOG_FOLDER in folders:
        return DeltaTable
    if TIMELINE_FOLDER in folders:
        return HudiTable
    if METADATA_FOLDER in folders and is_metadata_folder((folder / METADATA_FOLDER).list().files):
        return IcebergTable
    return None


class Walk:
    """Goes level by level, so that an object store can be asked for many listings at once."""

    def __init__(
        self, seen: set[str], layout_of: Callable[[Folder], Layout | None] = lambda _: None, glob: Glob | None = None
    ) -> None:
        self._seen, self._layout_of, self._glob = seen, layout_of, glob

    def tree(self, root: Location, listing: Listing) -> Folder:
        tree = Folder(root)
        folders: list[Folder] = [tree]
        links: list[Folder] = []
        while folders or links:
            if not folders:
                # Links come last, so that a table reached both ways gets its real name.
                # A link to a folder above the root would lead out into the whole disk.
                folders, links = [link for link in links if not is_within(tree.identity, link.identity)], []
            level, folders = list(filter(self._is_new, folders)), []
            visits = root.map(lambda folder: self._visit(folder, listing if folder is tree else None), level)
            for folder, listed in zip(level, visits, strict=True):
                if listed:
                    folders += self._children(folder, listed.folders, are_links=False)
                    links += self._children(folder, listed.links, are_links=True)
        return tree

    def _is_new(self, folder: Folder) -> bool:
        is_new = folder.identity not in self._seen
        self._seen.add(folder.identity)
        return is_new

    def _visit(self, folder: Folder, listing: Listing | None) -> Listing | None:
        """Returns the folder's listing, unless the search ends here."""
        parent = folder.parent
        folder.layout = self._layout_of(folder)
        folder.is_selected |= not self._glob or self._glob.matches(folder.segments)
        if folder.layout == "skip":
            folder.omitted.append(Omission(None, "The setting folders says to skip it.", is_file=False))
            return None
        if parent and not folder.layout:
            folder.is_staging = parent.is_staging or names.is_staging_folder(folder.segments[-1])
        try:
            listing = listing or folder.location.list()
            if kind := format_of(folder.location, listing):
                self._take_table(folder, kind, listing)
                return None
            folder.foreign = None if folder.layout else foreign.why_not_read(folder.location, listing)
            if not folder.foreign:
                self._take_files(folder, listing)
        except (StorageError, TableError) as error:
            folder.error = error
            return None
        if folder.foreign:
            folder.omitted.append(Omission(None, folder.foreign, is_file=False))
        # DuckLake is known only by its files, which may lie beside other tables.
        return listing if folder.foreign in (None, foreign.DUCKLAKE) else None

    def _take_table(self, folder: Folder, kind: type[FileTable], listing: Listing) -> None:
        if folder.parent and _STORE_STAMP in listing.files:
            folder.omitted.append(Omission(None, "It is lakelore's own store of tracked runs.", is_file=False))
        elif folder.parent and not folder.is_selected:
            reason = "A glob does not reach into a Delta, Iceberg or Hudi table."
            folder.omitted.append(Omission(None, reason, is_file=False))
        else:
            folder.format = kind

    def _take_files(self, folder: Folder, listing: Listing) -> None:
        location = folder.location
        if manifest := next((name for name in _OUTPUT_MANIFESTS if name in listing.files), None):
            folder.own_files = folder.own_files | _read_own_files(location, manifest)
        folder.visible_files = sum(not name.startswith((".", "_")) for name in (*listing.files, *listing.unreachable))
        folder.sink = _sink_of(folder, listing)
        folder.omitted += [Omission(name, _UNREACHABLE, not name.endswith("/")) for name in listing.unreachable]
        dead = uncommitted(location, listing.files)
        # Azure lists each folder of a hierarchical account as an empty file too.
        for name in sorted(set(listing.files).difference(listing.folders)):
            file = location / name
            if names.is_marker(name) or file.uri in folder.own_files:
                continue
            if self._glob and not folder.is_selected and not self._glob.matches((*folder.segments, name)):
                continue
            if reason := _why_not_live(folder, file, name, name in dead):
                folder.omitted.append(Omission(name, reason))
            else:
                folder.live.append(file)

    def _children(self, folder: Folder, listed: list[str], are_links: bool) -> list[Folder]:
        children = []
        for name in sorted(listed):
            if name == SINK_LOG_FOLDER or name.startswith(".lakelore"):
                continue
            if self._glob and not folder.is_selected and not self._glob.leads_into((*folder.segments, name)):
                continue
            child = Folder(folder.location / name, folder, are_links)
            if (name.startswith(".") or name == "_temporary") and not self._layout_of(child):
                folder.omitted.append(Omission(name, _HIDDEN, is_file=False))
            else:
                children.append(child)
        folder.children += children
        return children


def _why_not_live(folder: Folder, file: Location, name: str, is_uncommitted: bool) -> str | None:
    if folder.is_staging:
        return "Folders that start with _, or end in .tmp or .inprogress, are hidden from readers."
    if names.is_hidden(name):
        return _HIDDEN
    if names.is_unfinished(name):
        return _UNFINISHED
    if is_uncommitted:
        return "Databricks' commit markers say that the write did not finish, or was overwritten."
    if folder.sink and not folder.sink.lists(file):
        return f"Spark's streaming log, {SINK_LOG_FOLDER}, does not list these rows as committed."
    return None


def _sink_of(folder: Folder, listing: Listing) -> SinkLog | None:
    """A sink's log also covers its partitions, one of which may be the root."""
    location = folder.location
    if SINK_LOG_FOLDER in listing.folders:
        return SinkLog(location)
    if not is_hive_folder(location.name):
        return None
    if folder.parent:
        return folder.parent.sink
    while is_hive_folder(location.name) and location.parent:
        location = location.parent
    try:
        (location / SINK_LOG_FOLDER).list()
    except StorageError:  # Access may well end at the root.
        return None
    return SinkLog(location)


def _read_own_files(output: Location, manifest: str) -> set[str]:
    """A catalog may share its folder with tables, so only the files that it recorded are left out."""
    with suppress(NotFoundError, msgspec.DecodeError, KeyError, TypeError):
        return {(output / path).uri for path in msgspec.json.decode((output / manifest).read())["files"]}
    return set()
