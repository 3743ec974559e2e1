"""The names by which the settings may know a table, when it was not found under the project's own roots."""

import re
from collections.abc import Iterable, Iterator
from itertools import takewhile

from lakelore.model.reports import TableRef
from lakelore.sources.folders import names
from lakelore.sources.folders.names import Segments
from lakelore.sources.naming import TableName


def segments_in_project(table: TableRef, roots: Iterable[str]) -> Segments:
    """Returns the name that `generate` would give the table. Outside the roots, that is its whole path."""
    if table.catalog or table.schema or not table.uri:
        return tuple(filter(None, (table.catalog, table.schema, table.table)))
    path = tuple(takewhile({"*", "?"}.isdisjoint, _split(table.uri)))  # `orders/*.parquet` means `orders`.
    above = (root for root in map(_split, roots) if path[: len(root)] == root and path != root)
    *folders, last = path[len(next(above, ())) :] or (table.table,)
    return (*folders, names.stem(last))


def names_by_path(uri: str) -> Iterator[TableName]:
    """Yields the whole path as a name. A file, a glob or a partition also goes by the table that it is part of."""
    path = tuple(part for part in _split(uri) if not names.is_partition(part))
    while path:
        *folders, last = path
        stem = names.without_wildcards(names.stem(last))
        yield from (TableName(".".join((*folders, own))) for own in {stem, names.series(stem)} if own)
        if not (names.kind_named(last) or names.may_be_partition(last) or names.is_part(stem) or stem != last):
            return
        path = tuple(folders)


def _split(uri: str) -> Segments:
    return tuple(filter(None, re.split(r"[/\\]", uri.rpartition("://")[2])))
