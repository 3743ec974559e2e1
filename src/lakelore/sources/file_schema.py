"""A file's or a dataframe's schema, with the logical types and the notes that its writer recorded beside it."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import msgspec
import pyarrow as pa

from lakelore.model.schema import FieldPath
from lakelore.sources.columns import add_notes, plain_field, with_notes
from lakelore.sources.logical_types import typed
from lakelore.sources.nesting import Edit, edit_fields, leaf_fields
from lakelore.sources.spark_schema import logical_name
from lakelore.sources.tags import avro_notes, without_plumbing

if TYPE_CHECKING:
    from pyarrow.parquet import FileMetaData

# These metadata keys mark a field whose type another file, or its values, may overrule.
INT96 = b"lakelore:int96"
UNANNOTATED = b"lakelore:unannotated"
# This one marks the schema of a file that Spark's vectorized reader fails on.
RARE_ENCODINGS = b"lakelore:rare_encodings"

_LEAVES = b"lakelore:leaves"
_ARROW = b"ARROW:schema"
_SPARK = b"org.apache.spark.sql.parquet.row.metadata"
_AVRO = (b"parquet.avro.schema", b"avro.schema")
_GEO = b"geo"
_LOGICAL_TYPES = ("UUID", "JSON", "BSON", "GEOMETRY", "GEOGRAPHY")
# Writers that leave one of these keys mark all text as text.
_ANNOTATING = (_ARROW, _SPARK, *_AVRO, _GEO, b"parquet.proto.class", b"iceberg.schema")


def footer_schema(schema: pa.Schema, footer: "FileMetaData") -> pa.Schema:
    """Adds to a Parquet file's Arrow schema what PyArrow leaves out. `plain_fields` reads it from there."""
    # Most files have only numbers and marked text, and their printed schema shows that sooner than each column would.
    text = str(columns := footer.schema)
    if "int96" not in text and "fixed_len" not in text and text.count(" binary ") == text.count(" (String);"):
        return schema
    keys = footer.metadata or {}
    annotates = any(key in keys for key in _ANNOTATING) or (footer.created_by or "").startswith("DuckDB")
    leaves = {}
    for leaf in range(footer.num_columns):
        column = columns.column(leaf)
        if column.physical_type == "INT96":
            leaves[leaf] = "int96"
        elif column.physical_type.endswith("BYTE_ARRAY"):
            logical = column.logical_type.type
            if logical in _LOGICAL_TYPES:
                leaves[leaf] = logical.lower()
            elif logical == "ENUM":
                leaves[leaf] = "enum"
            elif logical == "NONE" and column.physical_type == "BYTE_ARRAY" and not annotates:
                leaves[leaf] = "unannotated"
            elif logical != "STRING" and column.converted_type == "INTERVAL":
                leaves[leaf] = "interval"
    if _ARROW in keys and "int96" in leaves.values():
        # Only Arrow's writers record that a time in INT96 was no instant.
        written = leaf_fields(map(plain_field, pa.ipc.read_schema(pa.py_buffer(base64.b64decode(keys[_ARROW])))))
        for leaf, (_, field) in enumerate(written):
            if pa.types.is_timestamp(field.type) and field.type.tz is None:
                leaves.pop(leaf, None)
    return schema.with_metadata({**keys, _LEAVES: msgspec.json.encode(leaves)})


def with_encodings(schema: pa.Schema, footer: "FileMetaData") -> pa.Schema:
    """Marks the schema if the first row group has numbers split into byte streams, or decimals of varying length."""
    chunks = map(footer.row_group(0).column, range(footer.num_columns)) if footer.num_row_groups else ()
    is_split = any("BYTE_STREAM_SPLIT" in chunk.encodings for chunk in chunks)
    if is_split or re.search(r" binary .*\(Decimal\(", str(footer.schema)):
        return schema.with_metadata({**(schema.metadata or {}), RARE_ENCODINGS: b""})
    return schema


def writers_schemas(schema: pa.Schema) -> dict[bytes, bytes]:
    """Returns the part of a schema's metadata that `plain_fields` reads."""
    metadata = schema.metadata or {}
    return {key: metadata[key] for key in (_LEAVES, _SPARK, *_AVRO, _GEO) if key in metadata}


def plain_fields(schema: pa.Schema) -> list[pa.Field]:
    """Returns the normalized fields, with their logical types and the notes of Spark's or Avro's schema."""
    fields, recorded = list(map(plain_field, schema)), writers_schemas(schema)
    if leaves := msgspec.json.decode(recorded.pop(_LEAVES, b"{}"), type=dict[int, str]):
        paths = [path for path, _ in leaf_fields(fields)]
        fields = edit_fields(fields, ((paths[leaf], partial(_as_stored, name)) for leaf, name in leaves.items()))
    for key, text in recorded.items():
        # The file reads without its writer's schema, so one in an unknown form is passed over.
        with suppress(msgspec.DecodeError, UnicodeDecodeError, KeyError, TypeError, AttributeError):
            described = msgspec.json.decode(text)
            if key in _AVRO:
                fields = with_notes(fields, avro_notes(described))
            else:
                fields = edit_fields(fields, _spark_edits(described) if key == _SPARK else _geo_edits(described))
    return edit_fields(fields, _variant_edits(fields))


def _as_stored(name: str, field: pa.Field) -> pa.Field:
    if name == "int96":
        return field.with_type(pa.timestamp("us", "UTC")).with_metadata((field.metadata or {}) | {INT96: b""})
    if name == "unannotated":
        return field.with_metadata((field.metadata or {}) | {UNANNOTATED: b""})
    return field.with_type(pa.large_string()) if name == "enum" else typed(field, name)


def _spark_edits(kind: Any, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Edit]]:
    match kind:
        case {"type": "struct", "fields": fields}:
            for field in fields:
                if notes := without_plumbing(field.get("metadata") or {}):
                    yield (*path, field["name"]), partial(add_notes, notes)
                yield from _spark_edits(field["type"], (*path, field["name"]))
        case {"type": "array"}:
            yield from _spark_edits(kind["elementType"], (*path, "element"))
        case {"type": "map"}:
            yield from _spark_edits(kind["keyType"], (*path, "key"))
            yield from _spark_edits(kind["valueType"], (*path, "value"))
        case "string":
            yield path, lambda field: field.with_type(pa.large_string()) if field.type == pa.large_binary() else field
        case str() if (name := logical_name(kind)) and name.startswith("interval"):
            yield path, lambda field: typed(field, name) if pa.types.is_integer(field.type) else field


def _geo_edits(described: Any) -> Iterator[tuple[FieldPath, Edit]]:
    """GeoParquet names its geometry columns in the footer."""
    for name, column in described["columns"].items():
        kind = "geography" if column.get("edges", "planar") != "planar" else "geometry"
        if column["encoding"] == "WKB":
            yield (name,), partial(typed, name=kind)


def _variant_edits(fields: list[pa.Field]) -> Iterator[tuple[FieldPath, Edit]]:
    """A variant is known by its fields, since PyArrow does not show its annotation and Spark 4.0 writes none."""
    leaves = dict(leaf_fields(fields))
    for path, field in leaves.items():
        if path[-1] == "metadata" and field.type == pa.large_binary() and not field.nullable:
            yield path[:-1], _as_variant


def _as_variant(field: pa.Field) -> pa.Field:
    names = {child.name for child in field.type} if pa.types.is_struct(field.type) else set()
    is_variant = {"metadata"} < names <= {"metadata", "value", "typed_value"}
    return typed(field, "variant") if is_variant else field
