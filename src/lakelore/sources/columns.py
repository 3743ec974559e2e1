"""Converts an Arrow schema to the model's columns, in the same way for every format."""

import re
from collections.abc import Iterable, Mapping, Sequence

import msgspec
import pyarrow as pa

from lakelore.errors import TableError
from lakelore.model.schema import Column
from lakelore.sources.column_names import pick_name
from lakelore.sources.table import Snapshot

MAX_COLUMNS = 20_000
MAX_LEVELS = 64

# The metadata key under which Spark keeps a field's comment and tags in Arrow, as one JSON object.
_NOTES = b"SPARK::metadata::json"
# The metadata key for the name of a type that Arrow lacks. The field itself has a substitute type.
TYPE_NAME = b"lakelore:type"
# Only a variant's nulls are counted, and every variant has this field, whether or not it is shredded.
VARIANT_TYPE = pa.struct([("metadata", pa.large_binary())])

_PRIMITIVES = {
    pa.int8(): "TINYINT",
    pa.uint8(): "TINYINT",
    pa.int16(): "SMALLINT",
    pa.uint16(): "SMALLINT",
    pa.int32(): "INT",
    pa.uint32(): "INT",
    pa.int64(): "BIGINT",
    pa.uint64(): "BIGINT",
    pa.float32(): "FLOAT",
    pa.float64(): "DOUBLE",
    pa.bool_(): "BOOLEAN",
    pa.large_string(): "STRING",
    pa.large_binary(): "BINARY",
    pa.date32(): "DATE",
    pa.null(): "NULL",
}
_PLAIN = {
    pa.string(): pa.large_string(),
    pa.string_view(): pa.large_string(),
    pa.binary(): pa.large_binary(),
    pa.binary_view(): pa.large_binary(),
    pa.float16(): pa.float32(),
    pa.date64(): pa.date32(),
}


def notes_metadata(notes: Mapping[str, object]) -> dict[bytes, bytes]:
    """Returns Arrow field metadata that carries a column's description and tags."""
    return {_NOTES: msgspec.json.encode(notes)} if notes else {}


def with_description(field: pa.Field, description: str) -> pa.Field:
    metadata = field.metadata or {}
    notes = msgspec.json.decode(metadata.get(_NOTES, b"{}"))
    return field.with_metadata(metadata | notes_metadata(notes | {"description": description, "comment": None}))


def plain_field(field: pa.Field) -> pa.Field:
    """Normalizes a field from a file or a dataframe to one type for each kind of value, whatever its layout."""
    metadata = field.metadata or {}
    notes = {
        key.decode(): metadata[key].decode(errors="replace") for key in (b"description", b"comment") if key in metadata
    }
    kept = {key: metadata[key] for key in (_NOTES, TYPE_NAME) if key in metadata} or notes_metadata(notes)
    kind = _plain_type(field.type)
    return pa.field(field.name, kind, field.nullable or pa.types.is_null(kind), kept or None)


def _plain_type(kind: pa.DataType) -> pa.DataType:
    if isinstance(kind, pa.BaseExtensionType):
        return _plain_type(kind.storage_type)
    if pa.types.is_dictionary(kind) or pa.types.is_run_end_encoded(kind):
        return _plain_type(kind.value_type)
    if pa.types.is_struct(kind):
        return pa.struct(map(plain_field, kind))
    if pa.types.is_map(kind):
        return pa.map_(_plain_type(kind.key_type), _plain_type(kind.item_type))
    if pa.types.is_nested(kind) and not pa.types.is_union(kind):
        return pa.large_list(plain_field(kind.value_field).with_name("element"))
    if pa.types.is_decimal(kind) and kind.precision <= 38:
        return pa.decimal128(kind.precision, kind.scale)
    return pa.large_binary() if pa.types.is_fixed_size_binary(kind) else _PLAIN.get(kind, kind)


def pick_column(columns: Sequence[Column], name: str) -> Column:
    names = [column.name for column in columns]
    return columns[names.index(pick_name(names, name))]


def check_size(schema: pa.Schema) -> None:
    """Raises `TableError` if the schema has too many columns or is nested too deeply."""
    kinds, count = schema.types, 0
    for _ in range(MAX_LEVELS):
        if (count := count + len(kinds)) > MAX_COLUMNS:
            raise TableError(f"The table has more than {MAX_COLUMNS:,} columns and fields, which is the limit.")
        kinds = [kind.field(at).type for kind in kinds for at in range(kind.num_fields)]
        if not kinds:
            return
    raise TableError(f"The table's columns are nested more than {MAX_LEVELS} levels deep, which is the limit.")


def columns_of(snapshot: Snapshot) -> list[Column]:
    check_size(snapshot.schema)
    return list(_columns(snapshot.schema, set(snapshot.partition_columns)))


def _columns(fields: Iterable[pa.Field], partitions: set[str]) -> tuple[Column, ...]:
    return tuple(_column(field, position, field.name in partitions) for position, field in enumerate(fields, 1))


def _column(field: pa.Field, position: int, partitioned: bool) -> Column:
    metadata = field.metadata or {}
    notes = msgspec.json.decode(metadata[_NOTES]) if _NOTES in metadata else {}
    description_key = "description" if notes.get("description") else "comment"
    description = notes.pop(description_key, None)
    kind = field.type
    own_name = metadata.get(TYPE_NAME, b"").decode()
    data_type = re.split(r"[(<]", own_name)[0].upper() or _data_type(kind)
    children = None
    if pa.types.is_map(kind):
        children = _columns([kind.key_field, kind.item_field], set())
    elif data_type in ("STRUCT", "ARRAY") and not own_name:
        children = _columns((kind.field(index) for index in range(kind.num_fields)), set())
    return Column(
        name=field.name,
        data_type=data_type,
        data_type_display=own_name or _display(data_type, kind, children or ()),
        nullable=field.nullable,
        ordinal_position=position,
        precision=kind.precision if pa.types.is_decimal(kind) else None,
        scale=kind.scale if pa.types.is_decimal(kind) else None,
        partitioned=partitioned,
        description=str(description) if description else None,
        tags={key: value for key, value in notes.items() if key != "description" and value not in (None, "")},
        children=children,
    )


def _data_type(kind: pa.DataType) -> str:
    if name := _PRIMITIVES.get(kind):
        return name
    for is_kind, name in (
        (pa.types.is_timestamp, "TIMESTAMP"),
        (pa.types.is_decimal, "DECIMAL"),
        (pa.types.is_struct, "STRUCT"),
        (pa.types.is_map, "MAP"),
        (pa.types.is_large_list, "ARRAY"),
        (pa.types.is_time, "TIME"),
        (pa.types.is_duration, "DURATION"),
    ):
        if is_kind(kind):
            return name
    return str(kind).upper()


def _display(data_type: str, kind: pa.DataType, children: tuple[Column, ...]) -> str:
    """Returns the type's name as Spark SQL spells it."""
    if data_type == "DECIMAL":
        return f"decimal({kind.precision},{kind.scale})"
    if data_type == "TIMESTAMP" and kind.tz is None:
        return "timestamp_ntz"
    if data_type == "STRUCT":
        return f"struct<{','.join(f'{child.name}:{child.data_type_display}' for child in children)}>"
    if children:
        return f"{data_type.lower()}<{','.join(child.data_type_display for child in children)}>"
    return data_type.lower() + (" unsigned" if pa.types.is_unsigned_integer(kind) else "")
