"""Decides which Parquet files in a folder make one table."""

import re
from collections import defaultdict
from collections.abc import Sequence

from lakelore.errors import LakeloreError
from lakelore.sources.table import DataFile
from lakelore.storage.location import Location

_SUFFIX = re.compile(r"(?:\.(?:snappy|zstd|gz|gzip|lz4|br|brotli))?\.(?:parquet|parq|pq)$", re.IGNORECASE)
_SERIAL = re.compile(r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}|\d+", re.IGNORECASE)
_GENERIC = {"part", "data", "file", "chunk", "batch", "out", "output", "export", "table", "shard", "tid", "block"}
_WRITTEN_IN_PARTS = re.compile(r"part[-_.]?\d|[0-9a-f_-]*\d[0-9a-f_-]*$", re.IGNORECASE)


def is_data_file(name: str) -> bool:
    return not name.startswith((".", "_", "~")) and _SUFFIX.search(name) is not None


def is_partition_folder(name: str) -> bool:
    """Recognizes `day=2024-05-01`, and the bare `2024/05` that some tools write."""
    return "=" in name[1:] or re.fullmatch(r"\d[\d_-]*", name) is not None


def stem(name: str) -> str:
    return _SUFFIX.sub("", name)


def is_generic_name(file_name: str, folder_name: str) -> bool:
    """Returns whether a file's name is generic or repeats its folder's, so that the folder names the table better."""
    words = re.findall(r"[^\W\d_]+", _SERIAL.sub(" ", stem(file_name)).lower())
    generic = all(len(word) == 1 or word in _GENERIC for word in words)
    return generic or _letters(folder_name) in (_letters(stem(file_name)), _letters(file_name.rpartition(".")[0]))


def tables_among(files: Sequence[Location]) -> dict[str, list[Location]] | None:
    """Groups the files into tables by name, or returns None if they are all one table.

    Files that a writer named as parts belong together. Others do when their columns agree.
    """
    if len(files) == 1 or all(_WRITTEN_IN_PARTS.match(stem(file.name)) for file in files):
        return None
    columns = dict(zip(files, files[0].map(_read_columns, files), strict=True))
    if _related([columns[file] for file in files]):
        return None
    series = defaultdict(list)
    for file in files:
        series[_SERIAL.sub("", stem(file.name)).strip("-_. ")].append(file)
    tables = {}
    for name, members in series.items():
        if name and len(members) > 1 and _related([columns[file] for file in members]):
            tables[name] = members
        else:
            tables |= {file.name if stem(file.name) in tables else stem(file.name): [file] for file in members}
    return tables


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def _read_columns(file: Location) -> list[str] | None:
    from lakelore.sources.parquet_scanner import read_footer

    try:
        return [name.lower() for name in read_footer(DataFile(file, file.stat().size))[0].names]
    except LakeloreError:
        return None  # The file stays with its neighbours, and their table reports the error.


def _related(schemas: list[list[str] | None]) -> bool:
    """Returns whether these could be versions of one schema: each is a prefix of the widest, or shares most of it."""
    readable = [columns for columns in schemas if columns is not None]
    widest = max(readable, key=len, default=[])

    def fits(columns: list[str]) -> bool:
        shared = len(set(columns) & set(widest))
        within = shared == len(columns) and 2 * shared >= len(widest)
        return columns == widest[: len(columns)] or within or 3 * shared >= 2 * len(widest)

    return all(map(fits, readable))
