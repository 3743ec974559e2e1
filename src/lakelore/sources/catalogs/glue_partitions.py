"""The files of a Hive-style table in Glue, and the partition that each belongs to."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from lakelore.errors import TableError
from lakelore.model.record import Json
from lakelore.sources.catalogs.glue_entry import GlueEntry, format_of
from lakelore.sources.catalogs.glue_projection import projected_values
from lakelore.sources.folders.listing import live_files
from lakelore.sources.plain.partitions import values_in_path
from lakelore.storage.location import Location

_NONE_REGISTERED = "Glue lists no partitions, so the table has no rows. MSCK REPAIR TABLE adds those on storage."


class Files(NamedTuple):
    locations: Sequence[Location]
    partition_values: dict[str, Sequence[str | None]] | None
    """By each file's URI. None if its folders are named `key=value`."""
    notes: Sequence[str] = ()


def registered(table: GlueEntry, root: Location, partitions: list[Json]) -> Files:
    """A partition may lie anywhere, and a folder that is no partition is no part of the table."""
    folders: dict[str, tuple[Location, list[str]]] = {}
    for partition in partitions:
        descriptor = partition.get("StorageDescriptor") or {}
        if (own := format_of(descriptor)) not in ("", table.format, format_of(table.descriptor)):
            raise TableError(f"The table is in the format {table.format}, but one of its partitions is in {own}.")
        if not descriptor.get("Location") or len(partition["Values"]) != len(table.partition_columns):
            raise TableError("One of the table's partitions has no location, or not one value for each key.")
        folder = root.resolve(descriptor["Location"])
        if folder.uri in folders:
            raise TableError("Two of the table's partitions have the same location. Drop one of them.")
        folders[folder.uri] = folder, partition["Values"]
    # A partition that lies within another comes later, and so keeps its own files.
    ordered = [folders[uri] for uri in sorted(folders)]
    listings = root.map(live_files, [folder for folder, _ in ordered])
    found = {file.uri: (file, values) for (_, values), files in zip(ordered, listings, strict=True) for file in files}
    return Files(
        [file for file, _ in found.values()],
        {uri: values for uri, (_, values) in found.items()},
        () if partitions else [_NONE_REGISTERED],
    )


def in_folders(table: GlueEntry, root: Location) -> Files:
    """Finds the files of a table without partitions, or one whose partitions Glue does not list."""
    if not table.is_projected:
        return Files(live_files(root), None)
    if not (template := table.parameters.get("storage.location.template")):
        files = live_files(root)
        return _within_projection(table, files, [values_in_path(root.uri, file.uri) for file in files], None)
    base = template.partition("${")[0].rpartition("/")[0]
    folder = root.resolve(base)
    literals_and_keys = re.split(r"\$\{(.*?)\}", template.removeprefix(base).rstrip("/") + "/")
    keys = [key.lower() for key in literals_and_keys[1::2]]
    if missing := [name for name in table.partition_columns if name.lower() not in keys]:
        raise TableError(f"The table's storage.location.template lacks the partition column {missing[0]}.")
    literals_and_keys[::2] = map(re.escape, literals_and_keys[::2])
    literals_and_keys[1::2] = (_value_pattern(table, key) for key in keys)
    pattern = re.compile("".join(literals_and_keys))
    files, values = [], dict[str, Sequence[str | None]]()
    for file in live_files(folder):
        if found := pattern.match(file.uri.removeprefix(folder.uri)):
            files.append(file)
            values[file.uri] = [found[keys.index(name.lower()) + 1] for name in table.partition_columns]
    by_name = [dict(zip(table.partition_columns, values[file.uri], strict=True)) for file in files]
    return _within_projection(table, files, by_name, values)


def _within_projection(
    table: GlueEntry,
    files: Sequence[Location],
    by_name: Sequence[Mapping[str, str | None]],
    values: dict[str, Sequence[str | None]] | None,
) -> Files:
    tests = {name.lower(): cache(projected_values(table.parameters, name)) for name in table.partition_columns}
    inside = [
        file
        for file, own in zip(files, by_name, strict=True)
        if all(tests[name.lower()](value or "") for name, value in own.items() if name.lower() in tests)
    ]
    outside = len(files) - len(inside)
    notes = [f"Files outside the partition projection are left out, as in Athena: {outside:,}."] if outside else []
    return Files(inside, values, notes)


def _value_pattern(table: GlueEntry, key: str) -> str:
    """A date in a format such as `yyyy/MM/dd` spans several folders."""
    slashes = table.parameters.get(f"projection.{key}.format", "").count("/")
    return f"((?:[^/]+/){{{slashes}}}[^/]+?)"
