"""Resolves what a user typed: a ROOT to all the tables under it, and a TABLE to that one table."""

import os
import re
import sys
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from lakelore.config.settings import Layout
from lakelore.errors import (
    InputError,
    InvalidNameError,
    NoCatalogError,
    NotFoundError,
    StorageError,
    TableNotFoundError,
)
from lakelore.model.reports import TableRef
from lakelore.sources.changes import stored_table
from lakelore.sources.discovery import Found, Inventory, Segments, discover, name_of, table_at
from lakelore.sources.table import Table, assume_timezone
from lakelore.sources.text.files import is_text_file
from lakelore.sources.versions import FORMS, split_version, version_at
from lakelore.storage.location import PathOrUri
from lakelore.storage.locator import Locator

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from lakelore.sources.catalogs.catalog import Catalog

_PART = r"`(?:[^`]|``)+`|[^\s./\\`:]+"
_FILE_ENDINGS = (".parquet", ".parq", ".pq", ".orc")


class _Names(NamedTuple):
    """How many parts the names in one kind of catalog have, and how they are written."""

    root_parts: range
    table_parts: range
    root_form: str
    table_form: str


_CATALOGS = {
    "uc": _Names(range(1, 4), range(3, 4), "uc://catalog or uc://catalog.schema", "catalog.schema.table"),
    "glue": _Names(range(3), range(2, 3), "glue://database, or glue:// for all", "glue://database.table"),
    "iceberg": _Names(
        range(1, sys.maxsize),
        range(3, sys.maxsize),
        "iceberg://catalog or iceberg://catalog.schema",
        "catalog.schema.table",
    ),
}
_CATALOG_URI = re.compile(rf"({'|'.join(_CATALOGS)})://(.*?)/*", re.IGNORECASE)


def find_tables(
    roots: PathOrUri | Iterable[PathOrUri],
    locator: Locator,
    layouts: Mapping[str, Layout] | None = None,
    may_fail: Collection[str] = (),
) -> Inventory:
    """Returns the tables under the roots, without duplicates.

    Raises if a root cannot be listed, unless it exists and its URI is in `may_fail`. It is then a failure among them.
    """
    inventory = Inventory(layouts or {})
    for root in [roots] if isinstance(roots, str | os.PathLike) else roots:
        if service := _in_catalog(root):
            scheme, name = service
            if name is None or len(name) not in _CATALOGS[scheme].root_parts:
                raise InputError(f"Write the root as {_CATALOGS[scheme].root_form}.")
            uri, search = f"{scheme}://{'.'.join(name)}", partial(_discover_in_catalog, scheme, name, locator)
            name = name or (scheme,)
        else:
            location = locator.locate(root)
            uri, name, search = location.uri, (location.name,), partial(discover, location)
        try:
            inventory.tables += search(inventory)
        except StorageError as error:
            if uri not in may_fail or isinstance(error, NotFoundError):
                raise
            inventory.tables.append(Found.failure(name, uri, error))
        if uri not in inventory.sources:
            inventory.sources.append(uri)
    if not inventory.sources:
        raise InputError("No root was given. Name at least one folder or URI to scan, or set roots in lakelore.yaml.")
    return inventory


def catalog_prefix(uri: str) -> str | None:
    """Returns the start that the names of a catalog's or namespace's tables share, or None for any other URI.

    It is empty for `glue://`.
    """
    service = _CATALOG_URI.fullmatch(uri)
    return service[2] if service else None


def _in_catalog(text: PathOrUri) -> tuple[str, Segments | None] | None:
    """Splits a catalog's URI into its scheme and its name, which is None if it is malformed."""
    if not (service := _CATALOG_URI.fullmatch(os.fspath(text))):
        return None
    parts = name_parts(service[2].replace("/", ".")) if service[2] else []
    return service[1].lower(), None if parts is None else tuple(parts)


def _discover_in_catalog(scheme: str, name: Segments, locator: Locator, inventory: Inventory) -> list[Found]:
    listed = {item.uri: item for item in _catalog(scheme, name, locator).discover(name)}
    new = [item for uri, item in listed.items() if uri not in inventory.seen]
    inventory.seen.update(listed)
    inventory.skipped += [item for item in new if not isinstance(item, Found)]
    return sorted((item for item in new if isinstance(item, Found)), key=lambda table: table.segments)


def open_table(
    table: object,
    locator: Locator,
    version: int | None = None,
    spark: "SparkSession | None" = None,
    timezone: str = "UTC",
) -> tuple[TableRef, Table]:
    """Opens a path, a URI, `catalog.schema.table` or a dataframe. Raises `TableNotFoundError` if there is no table.

    A name is looked up in `spark`, or else in the active Spark session, before any other catalog. Text may end in
    `@VERSION` or `@TIMESTAMP`. `timezone` is that of times which have none.
    """
    if not isinstance(table, str | os.PathLike):
        from lakelore.sources.frames import frame_table

        if version is not None:
            raise InputError("A dataframe has no versions.")
        return TableRef(None, None, "dataframe", ""), frame_table(table)

    def opened(text: PathOrUri, version: int | None) -> tuple[TableRef, Table]:
        name, found = _open_named(text, locator, version, spark)
        assume_timezone(found, timezone)
        if version is not None and (stored := stored_table(found)):
            stored.is_earlier = True
        return name, found

    if not (earlier := split_version(os.fspath(table))):
        return opened(table, version)
    if "://" in earlier.table and not _in_catalog(earlier.table):
        with suppress(TableNotFoundError):  # As on a disk, what has that very name comes first.
            return opened(table, version)
    if version is not None:
        raise InputError("Give the version once: after the @, or as an option.")
    if earlier.time:
        return opened(earlier.table, version_at(opened(earlier.table, None)[1], earlier.time, timezone))
    return opened(earlier.table, earlier.version)


def _open_named(
    table: PathOrUri, locator: Locator, version: int | None, spark: "SparkSession | None"
) -> tuple[TableRef, Table]:
    scheme, name = _in_catalog(table) or (None, tuple(catalog_name(table) or ()))
    if not scheme and not name:
        return _open_path(table, locator, version)
    if not name or (scheme and len(name) not in _CATALOGS[scheme].table_parts):
        raise InvalidNameError(f"A table in a catalog is named {_CATALOGS[scheme or 'uc'].table_form}.")
    opened: Table
    if not scheme and (session := spark or _active_session()):
        from lakelore.sources.catalogs.spark import SparkTable

        try:
            opened = SparkTable(session, name, version)
        except TableNotFoundError:
            if len(name) > 3:
                raise _too_many_parts(name) from None
            raise
    else:
        opened = _catalog(scheme or _kind_of_catalog(name, locator), name, locator).open(name, version)
    catalog, namespace = (None, name[:1]) if scheme == "glue" else (name[0], name[1:-1])
    return TableRef(catalog, ".".join(namespace), name[-1], opened.uri), opened


def _open_path(path: PathOrUri, locator: Locator, version: int | None) -> tuple[TableRef, Table]:
    location = locator.locate(path)
    try:
        return TableRef(None, None, name_of(location), location.uri), table_at(location, version)
    except TableNotFoundError as error:
        if "@" in location.name and os.path.lexists(os.fspath(path).rpartition("@")[0]):
            raise InvalidNameError(f"{error} {FORMS}") from None
        if isinstance(path, str) and not re.search(r"[/\\]", path) and not os.path.lexists(path):
            raise InvalidNameError(
                f"{error} Give its path or URI, or catalog.schema.table for a table in a catalog."
            ) from None
        raise


def _active_session() -> "SparkSession | None":
    """Returns the active Spark session, if any, without importing PySpark."""
    sql = sys.modules.get("pyspark.sql")
    return sql.SparkSession.getActiveSession() if sql else None


def name_parts(text: str) -> list[str] | None:
    """Splits a dotted name, in which backticks quote special characters. Returns None if the text is not one."""
    if not re.fullmatch(rf"(?:{_PART})(?:\.(?:{_PART}))*", text):
        return None
    return [part[1:-1].replace("``", "`") if part[0] == "`" else part for part in re.findall(_PART, text)]


def catalog_name(table: object) -> list[str] | None:
    """Returns the parts of `catalog.schema.table`, or None for anything else, such as a file or a folder."""
    if not isinstance(table, str) or os.path.lexists(table) or is_text_file(table) or table.endswith(_FILE_ENDINGS):
        return None
    parts = name_parts(table.strip())
    return parts if parts and len(parts) >= 3 else None


def _too_many_parts(name: Segments) -> InvalidNameError:
    return InvalidNameError(
        f"{'.'.join(name)} is no folder and no table. A table is named catalog.schema.table, and has more parts only "
        "in a configured catalog with nested namespaces."
    )


def _kind_of_catalog(name: Segments, locator: Locator) -> str:
    from lakelore.sources.catalogs import iceberg, unity_sign_in

    if iceberg.read_config(name[0]) is not None:
        return "iceberg"
    if len(name) > 3:
        raise _too_many_parts(name)
    if unity_sign_in.is_configured(locator):
        return "uc"
    raise NoCatalogError(
        f"{'.'.join(name)} is no folder, and there is no Spark session or catalog to ask. For Unity Catalog, set "
        f"DATABRICKS_HOST and DATABRICKS_TOKEN; for Iceberg, configure the PyIceberg catalog {name[0]}."
    )


def _catalog(scheme: str, name: Segments, locator: Locator) -> "Catalog":
    if scheme == "uc":
        from lakelore.sources.catalogs.unity import UnityCatalog

        return UnityCatalog(locator)
    if scheme == "glue":
        from lakelore.sources.catalogs.glue import GlueCatalog

        return GlueCatalog(locator)
    from lakelore.sources.catalogs.iceberg import IcebergCatalog

    return IcebergCatalog(name[0], locator)
