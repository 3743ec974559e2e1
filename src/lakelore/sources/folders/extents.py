"""Tells whether a table's location, given by itself, stands for just the files that a search gave the table."""

from lakelore.sources.folders.boundaries import Candidate, Extent
from lakelore.sources.folders.walk import Folder


def with_extents(tree: Folder, tables: list[Candidate]) -> list[Candidate]:
    folders = {folder.location.uri: folder for folder in tree.descendants()}

    def extent(table: Candidate) -> Extent:
        if not table.files or table.files[0].uri == table.root.uri:
            return "exact"
        if folder := folders.get(table.root.uri):
            return _of_folder(folder, len(table.files))
        is_the_users_glob = len(tables) == 1 and table.is_chosen and not tree.is_selected
        return "with_strays" if is_the_users_glob and not any(each.layout for each in folders.values()) else "unclear"

    return [table._replace(extent=extent(table)) for table in tables]


def _of_folder(folder: Folder, file_count: int) -> Extent:
    inside = list(folder.descendants())
    is_all_of_it = sum(len(files) for each in inside for files in each.files.values()) == file_count
    is_as_found = all(each.visible_files is not None and not each.layout for each in inside)
    if not (is_all_of_it and is_as_found and folder.is_selected and folder.home is folder):
        return "unclear"
    # Other readers follow a streaming log in their own way, and pass over a partition such as `_day=1`.
    has_own_rules = any(each.sink or each.location.name.startswith("_") for each in inside)
    return "with_strays" if has_own_rules or sum(each.visible_files or 0 for each in inside) != file_count else "exact"
