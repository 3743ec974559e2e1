"""Decides where each table in a tree of folders begins and ends, and what it is called."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, get_args

from lakelore.errors import LakeloreError
from lakelore.sources.file_table import FileTable
from lakelore.sources.folders import foreign, names
from lakelore.sources.folders.grouping import Grouping, Units
from lakelore.sources.folders.names import Kind, Segments
from lakelore.sources.folders.sorting import SAMPLE_SIZE
from lakelore.sources.folders.walk import Folder
from lakelore.sources.plain.partitions import is_hive_folder
from lakelore.storage.location import Location

_KINDS: tuple[Kind, ...] = get_args(Kind)

Extent = Literal["exact", "with_strays", "unclear"]
"""For whom a table's location stands for just its files: for any reader, only for lakelore, or for none."""


class Candidate(NamedTuple):
    """A table with a format of its own, one of plain files, or a folder whose files are not known."""

    segments: Segments
    root: Location
    content: type[FileTable] | Kind | LakeloreError
    files: Sequence[Location] = ()
    is_chosen: bool = False
    """Whether the user said that this is a table."""
    is_guess: bool = False
    """True if none of its files could be opened to tell their format."""
    extent: Extent = "exact"

    @property
    def is_text_or_orc(self) -> bool:
        return self.content in ("orc", "csv", "jsonl")

    @property
    def is_optional(self) -> bool:
        return (self.is_text_or_orc or self.is_guess) and not self.is_chosen


class Boundaries:
    """`name` is the root's. With `joins_subfolders`, all folders below the root count as its partitions."""

    def __init__(self, name: str, joins_subfolders: bool = False) -> None:
        self._name, self._joins_subfolders = name, joins_subfolders

    def tables_in(self, folder: Folder) -> list[Candidate]:
        if content := folder.format or folder.error:
            return [Candidate(self._name_of(folder), folder.location, content)]
        members, outside = self._members(folder)
        tables = [table for child in outside for table in self.tables_in(child)]
        if error := next((member.error for member in members if member.error), None):
            # A table that could be listed only in part fails as a whole.
            return [*tables, Candidate(self._name_of(folder), folder.location, error)]
        if reason := next((member.foreign for member in members if member.foreign), None):
            for member in members:
                member.omit((file for files in member.files.values() for file in files), reason)
            return tables
        for kind in _KINDS:
            if holders := [member for member in members if member.files.get(kind)]:
                # Parquet comes first and sees no text or ORC, so that a stray CSV file renames no table.
                is_alone = all(kind == "parquet" and table.is_text_or_orc for table in tables)
                tables += self._plain_tables(folder, kind, holders, is_alone)
        return tables

    def _members(self, folder: Folder) -> tuple[list[Folder], list[Folder]]:
        """Returns the folder with its partitions and all below those, and the subfolders that are not part of it."""
        takes_all = folder.layout == "table" or (self._joins_subfolders and not folder.parent)
        members, outside = [folder], []

        def take(inner: Folder) -> None:
            if inner.format or inner.layout or (inner.is_staging and not folder.is_staging):
                outside.append(inner)
            else:
                members.append(inner)
                for child in inner.children:
                    take(child)

        for child in folder.children:
            if takes_all or (folder.layout != "tables" and _is_partition(child)):
                take(child)
            else:
                outside.append(child)
        return members, outside

    def _plain_tables(self, folder: Folder, kind: Kind, holders: list[Folder], is_alone: bool) -> Iterator[Candidate]:
        is_flat, is_chosen = holders == [folder], folder.layout is not None
        tables: dict[Segments, list[Location]]
        if folder.layout == "table":
            tables = {(): [file for holder in holders for file in holder.files[kind]]}
        elif is_flat:
            tables = {(name,) if name else (): files for name, files in _flat(folder, kind, is_alone).items()}
        else:
            tables = _partitioned(folder, kind, holders)
        unseen = {file.uri for holder in holders for file in holder.unseen}
        for path, files in tables.items():
            # Beside other tables, the folder's own address would claim their files too.
            is_whole = not path and (kind == "parquet" or is_alone)
            root = folder.location if is_whole else _address(folder, path, kind, files, is_flat)
            name = (*self._path_of(folder), *map(names.without_value, path)) if path else self._name_of(folder)
            yield Candidate(name, root, kind, files, is_chosen, unseen.issuperset(file.uri for file in files))

    def _path_of(self, folder: Folder) -> Segments:
        if not folder.parent:
            return ()
        name = folder.segments[-1]
        is_chosen = folder.parent.layout == "tables"
        return (*self._path_of(folder.parent), name if is_chosen else names.without_value(name))

    def _name_of(self, folder: Folder) -> Segments:
        *parents, own = self._path_of(folder) or (self._name,)
        # Spark writes folders called `orders.parquet`.
        is_suffixed = folder.format is None or names.kind_named(own) == "parquet"
        return (*parents, (is_suffixed and names.stem(own)) or own)


def _is_partition(folder: Folder) -> bool:
    """All below `day=1` belongs to the table above it. `2024` is a partition only if it holds no table of its own."""
    name = folder.segments[-1]
    if folder.format or folder.layout:
        return False
    if names.is_partition(name) or (folder.foreign and foreign.is_inner_folder(name)):
        return True
    if not names.may_be_partition(name):
        return False
    # Text does not count below a date or beside Parquet, or a folder of logs would cut a partition out of its table.
    kinds = _KINDS if is_hive_folder(name) and not folder.files.get("parquet") else ("parquet",)
    others = (inner for child in folder.children if not _is_partition(child) for inner in child.descendants())
    return not any(inner.format or inner.error or any(map(inner.files.get, kinds)) for inner in others)


def _flat(folder: Folder, kind: Kind, is_alone: bool) -> dict[str, list[Location]]:
    """Groups the files of a folder without partitions. The table with the empty name is the folder's own."""
    files, own_name = folder.files[kind], folder.location.name
    stems = [names.stem(file.name) for file in files]
    if folder.layout == "tables":
        counts = Counter(stems)
        return {stem if counts[stem] == 1 else file.name: [file] for stem, file in zip(stems, files, strict=True)}
    if len(files) == 1:
        return {"" if _folder_names_it(folder, kind, is_alone) else stems[0]: files}
    if all(map(names.is_part, stems)) and (is_alone or names.is_generic(stems[0])):
        return {"": files}
    units: dict[str, list[Location]] = defaultdict(list)
    for stem, file in zip(stems, files, strict=True):
        units["" if names.is_named_by_writer(stem) else file.name if stem in units else stem].append(file)
    grouping = Grouping(kind, own_name, units)
    if grouping.are_one_table(units):
        if is_alone or "" in units or names.is_generic(stems[0]):
            return {"": files}
        if kind == "parquet":
            # Files with meaningful names beside other tables are each a table too, however alike their columns are.
            return units
    tables = grouping.by_series()
    if kind != "parquet" and own_name in tables and "" not in tables:
        tables[""] = tables.pop(own_name)
    return tables


def _folder_names_it(folder: Folder, kind: Kind, is_alone: bool) -> bool:
    """Returns whether the name of a folder's only file is generic, or repeats the folder's."""
    name = folder.files[kind][0].name
    stem = names.stem(name)
    if names.is_generic(stem) and (is_alone or kind == "parquet" or names.is_part(stem)):
        return True
    # The first file to land in `pos` may be `pos_2026-01-01.csv`, and the table keeps its name when more follow.
    spellings = (stem, name.rpartition(".")[0], stem if kind == "parquet" else names.series(stem))
    return names.letters(folder.location.name) in map(names.letters, spellings)


def _partitioned(folder: Folder, kind: Kind, holders: list[Folder]) -> dict[Segments, list[Location]]:
    """One table, unless each partition holds several, as in `day=1/orders/` or `2024-05-01/orders.parquet`."""
    by_subfolder: dict[str, list[Folder]] = defaultdict(list)
    for holder in holders:
        below = holder.segments[len(folder.segments) :]
        by_subfolder["/".join(names.stem(name) for name in below if not names.may_be_partition(name))].append(holder)
    units = {name: [file for each in group for file in each.files[kind]] for name, group in by_subfolder.items()}
    if _grouping(folder, kind, holders, units).are_one_table(_largest(units)):
        by_subfolder = {"": holders}
    tables: dict[Segments, list[Location]] = defaultdict(list)
    for subfolder, group in by_subfolder.items():
        path = tuple(subfolder.split("/")) if subfolder else ()
        for name, files in _by_file_name(folder, kind, group).items():
            tables[(*path, name) if name else path] += files
    return tables


def _by_file_name(folder: Folder, kind: Kind, holders: list[Folder]) -> dict[str, list[Location]]:
    stems = {holder: [names.stem(file.name) for file in holder.files[kind]] for holder in holders}
    folders_with = Counter(stem for own in stems.values() for stem in set(own))

    def label(stem: str) -> str:
        if names.is_part(stem) or names.is_generic(stem):
            return ""
        # A name that comes back in each partition is a table's. In any other, the numbers only count its files.
        return stem if folders_with[stem] > 1 else names.series(stem)

    units: dict[str, list[Location]] = defaultdict(list)
    may_be_several = False
    for holder, own in stems.items():
        labels = list(map(label, own))
        may_be_several |= len(set(labels)) > 1 or not _is_below_a_key(holder, folder)
        for name, file in zip(labels, holder.files[kind], strict=True):
            units[name].append(file)
    grouping = _grouping(folder, kind, holders, units)
    if may_be_several and not grouping.are_one_table(_largest(units)):
        return grouping.by_series()
    return {"": [file for files in units.values() for file in files]}


def _grouping(folder: Folder, kind: Kind, holders: list[Folder], units: Units) -> Grouping:
    spans = (len({file.uri.removesuffix(file.name) for file in files}) for name, files in units.items() if name)
    look_like_parts = all(_is_below_a_key(holder, folder) for holder in holders) and all(span == 1 for span in spans)
    return Grouping(kind, folder.location.name, units, look_like_parts)


def _is_below_a_key(holder: Folder, folder: Folder) -> bool:
    return any(map(is_hive_folder, holder.segments[len(folder.segments) :]))


def _largest(units: Units) -> list[str]:
    """Where a writer gives each file a random name, a few speak for thousands."""
    return sorted(units, key=lambda name: -len(units[name]))[: 2 * SAMPLE_SIZE]


def _address(folder: Folder, path: Segments, kind: Kind, files: list[Location], is_flat: bool) -> Location:
    """Returns the only file, or a glob, of a table that shares its folder."""
    if is_flat and len(files) == 1 and path:
        return files[0]
    below = "" if is_flat else "**/"
    if path and not is_flat and not files[0].name.startswith(path[-1]):
        return folder.location / f"{below}{'/'.join(path)}*"
    suffix = "" if kind == "parquet" else files[0].name.removeprefix(names.stem(files[0].name))
    return folder.location / f"{below}{'/'.join(path)}*{suffix}"
