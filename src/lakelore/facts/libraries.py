"""Which other libraries read a table, by one plain call, as lakelore does. Any doubt leaves a library out."""

import re
from collections.abc import Iterator

import pyarrow as pa

from lakelore.model.addresses import Library
from lakelore.model.statistics import TableProfile
from lakelore.sources.delta.table import DeltaTable
from lakelore.sources.file_schema import RARE_ENCODINGS
from lakelore.sources.hudi import HudiTable
from lakelore.sources.iceberg.table import IcebergTable
from lakelore.sources.logical_types import type_name
from lakelore.sources.nesting import child_fields
from lakelore.sources.plain.table import FooterTable
from lakelore.sources.table import DataFile, Snapshot, Table

# Libraries take other characters for wildcards or escapes, each in its own way, and not all know the other schemes.
_PLAIN_PATH = re.compile(r"(?:(?:s3|gs|abfss)://[\w.@-]+)?/[\w/ .=-]*", re.ASCII)
# delta-rs refuses the first four. Polars refuses the others too, or brings deleted rows back.
_BEYOND_DELTA_RS = ("typeWidening", "variant", "timestampNanos", "catalog")
_BEYOND_POLARS = ("columnMapping", "deletionVectors", "v2Checkpoint", "vacuumProtocolCheck", "icebergCompat")
_USUAL_TYPES = (
    pa.types.is_boolean,
    pa.types.is_signed_integer,
    pa.types.is_float32,
    pa.types.is_float64,
    pa.types.is_decimal128,
    pa.types.is_string,
    pa.types.is_large_string,
    pa.types.is_date32,
    pa.types.is_timestamp,
    pa.types.is_struct,
    pa.types.is_list,
    pa.types.is_large_list,
    pa.types.is_map,
)
# Earlier days may be in Spark's legacy calendar, and later times overflow a count of nanoseconds.
_USUAL_YEARS = range(1900, 2262)


def libraries_for(table: Table, profile: TableProfile) -> tuple[Library, ...]:
    """The profile must have passed the gate, since the answer depends on its bounds."""
    snapshot = table.read_snapshot()
    paths = (table.uri, *(file.location.uri for file in snapshot.files))
    if isinstance(table, DeltaTable) and _PLAIN_PATH.fullmatch(table.uri):
        return tuple(_for_delta(table.uri, snapshot, profile))
    if isinstance(table, IcebergTable) and _PLAIN_PATH.fullmatch(snapshot.metadata_file or ""):
        return tuple(_for_iceberg(snapshot))
    if isinstance(table, HudiTable) and _PLAIN_PATH.fullmatch(table.uri):
        return ("spark",)
    if isinstance(table, FooterTable) and all(map(_PLAIN_PATH.fullmatch, paths)):
        return tuple(_for_plain_files(table, snapshot, profile))
    return ()


def _for_delta(uri: str, snapshot: Snapshot, profile: TableProfile) -> Iterator[Library]:
    def uses(features: tuple[str, ...]) -> bool:
        return any(feature.startswith(features) for feature in snapshot.features)

    if snapshot.notes or uses(("timestampNanos",)):  # A note says that a time zone was assumed.
        return
    yield "spark"
    is_clone = not all(file.location.uri.startswith(uri) for file in snapshot.files)
    # The log may spell a null as empty text, which delta-rs keeps.
    has_null_text = any(_is_null_text(value) for file in snapshot.files for value in file.partition.values())
    if uses(_BEYOND_DELTA_RS) or is_clone or has_null_text or any(map(type_name, _fields(snapshot.schema))):
        return
    yield "deltalake"
    is_mapped = snapshot.properties.get("delta.columnMapping.mode", "none") != "none"
    is_newer = (snapshot.protocol or "").startswith("reader 2") or uses(_BEYOND_POLARS)
    if not (is_mapped or is_newer) and _has_usual_times(snapshot, profile):
        yield "polars"


def _is_null_text(value: pa.Scalar) -> bool:
    return isinstance(value, pa.BinaryScalar) and not value.is_valid


def _for_iceberg(snapshot: Snapshot) -> Iterator[Library]:
    # Others look for a moved table's files where they were. Without a file, a move cannot be told.
    if not snapshot.files or not all(file.has_exact_size for file in snapshot.files):
        return
    yield "spark"
    has_deletes = any(file.read_deleted for file in snapshot.files)
    is_migrated = "schema.name-mapping.default" in snapshot.properties
    is_usual = not any(map(type_name, _fields(snapshot.schema))) and snapshot.protocol != "format version 3"
    if is_usual and not has_deletes and not is_migrated:
        yield "pyiceberg"


def _for_plain_files(table: FooterTable, snapshot: Snapshot, profile: TableProfile) -> Iterator[Library]:
    if table.common_schema is None or len(snapshot.files) != table.listed_files or table.root.name[:1] in "._":
        return
    stored, names = list(_fields(table.common_schema)), snapshot.schema.names
    has_usual_types = all(any(is_kind(field.type) for is_kind in _USUAL_TYPES) for field in stored)
    has_distinct_names = len(set(map(str.lower, names))) == len(table.common_schema) + len(snapshot.partition_columns)
    if not (has_usual_types and has_distinct_names and all(names)) or any(map(type_name, _fields(snapshot.schema))):
        return
    if _has_usual_times(snapshot, profile) and all(_has_usual_folders(table.uri, f, snapshot) for f in snapshot.files):
        yield "pyarrow"
        has_nanoseconds = any(pa.types.is_timestamp(field.type) and field.type.unit == "ns" for field in stored)
        if not has_nanoseconds and RARE_ENCODINGS not in (table.common_schema.metadata or {}):
            yield "spark"


def _has_usual_folders(root: str, file: DataFile, snapshot: Snapshot) -> bool:
    """Returns whether its folders are the partition columns, in order, with values that all libraries type alike."""
    folders = file.location.uri.removeprefix(root).split("/")[1:-1]
    if [folder.partition("=")[0] for folder in folders] != list(snapshot.partition_columns):
        return False
    values = [file.partition[key].as_py() for key in snapshot.partition_columns]
    return all(value is not None and (not isinstance(value, str) or value[0].isalpha()) for value in values)


def _has_usual_times(snapshot: Snapshot, profile: TableProfile) -> bool:
    """A bound that was sampled, coarsened or withheld proves nothing."""
    profiles = {each.name: each for each in profile.column_profile}

    def is_usual(field: pa.Field) -> bool:
        if not any(pa.types.is_temporal(inner.type) for inner in _fields([field])):
            return True
        if profile.sampled_rows or not (own := profiles.get(field.name)) or own.coarsened:
            return False
        years = (re.match(r"\d{4}(?=-)", str(bound)) for bound in (own.min, own.max))
        return all(year and int(year[0]) in _USUAL_YEARS for year in years)

    return all(map(is_usual, snapshot.schema))


def _fields(fields: "pa.Schema | list[pa.Field]") -> Iterator[pa.Field]:
    """Yields the fields, and all within them."""
    for field in fields:
        yield field
        if pa.types.is_nested(field.type):
            yield from _fields(list(child_fields(field.type)))
