"""Spark's types, held as Arrow types."""

import pyarrow as pa
from sqlglot import exp

from lakelore.sources.catalogs.spark import quoted
from lakelore.sources.logical_types import TYPE_NAME
from lakelore.sources.nesting import child_fields, with_child_fields
from lakelore.standardize.errors import SqlError
from lakelore.standardize.sql.parsing import parse, to_sql

NULL, BOOLEAN, STRING, BINARY = pa.null(), pa.bool_(), pa.string(), pa.binary()
TINYINT, SMALLINT, INT, BIGINT = pa.int8(), pa.int16(), pa.int32(), pa.int64()
FLOAT, DOUBLE = pa.float32(), pa.float64()
DATE, TIMESTAMP, TIMESTAMP_NTZ = pa.date32(), pa.timestamp("us", "UTC"), pa.timestamp("us")
# How Spark stores it. No other struct has fields that cannot be null.
VARIANT = pa.struct([pa.field("value", BINARY, False), pa.field("metadata", BINARY, False)])
MAX_PRECISION = 38

NAMED = {
    "void": NULL,
    "boolean": BOOLEAN,
    "string": STRING,
    "binary": BINARY,
    "tinyint": TINYINT,
    "smallint": SMALLINT,
    "int": INT,
    "bigint": BIGINT,
    "float": FLOAT,
    "double": DOUBLE,
    "date": DATE,
    "timestamp": TIMESTAMP,
    "timestamp_ntz": TIMESTAMP_NTZ,
}
_NAMES = {kind: name for name, kind in NAMED.items()}
_PARSED = {name.upper().replace("_", ""): kind for name, kind in NAMED.items() if kind != NULL} | {
    "TEXT": STRING,
    "VARCHAR": STRING,
    "CHAR": STRING,
    "TIMESTAMPTZ": TIMESTAMP,
    "TIMESTAMPLTZ": TIMESTAMP,
}
_WIDER_THAN_UNSIGNED = {8: SMALLINT, 16: INT, 32: BIGINT, 64: pa.decimal128(20, 0)}
_CHOICES = ", ".join([*list(NAMED)[1:], "decimal(p,s)", "array<...>", "map<...>", "struct<...>"])


def parse_type(text: str, **more: pa.DataType) -> pa.DataType:
    """Raises `SqlError`. `more` is as for `type_of`."""
    try:
        node = parse(text, exp.DataType)
    except SqlError:
        raise SqlError(f"{text} is not a type. Use one of {_CHOICES}") from None
    return type_of(node, VARIANT=VARIANT, **more)


def type_of(node: exp.Expr, **more: pa.DataType) -> pa.DataType:
    """`more` are types that not every engine has, by their names in upper case. DECIMAL is one without digits."""
    name = node.this.name if isinstance(node.this, exp.DType) else ""
    match name, node.expressions:
        case "DECIMAL", [] if name in more:
            return more[name]
        case "DECIMAL", sizes if len(sizes) <= 2 and all(size.name.isdigit() for size in sizes):
            precision = int(sizes[0].name) if sizes else 10
            scale = int(sizes[1].name) if len(sizes) == 2 else 0
            if not (0 < precision <= MAX_PRECISION and scale <= precision):
                raise SqlError(f"a decimal has 1 to {MAX_PRECISION} digits, and a scale no larger than that")
            return pa.decimal128(precision, scale)
        case "ARRAY", [element]:
            return pa.list_(type_of(element, **more))
        case "MAP", [key, value]:
            return pa.map_(type_of(key, **more), type_of(value, **more))
        case "STRUCT", [*fields] if fields and all(field.args.get("kind") for field in fields):
            return pa.struct([(field.name, type_of(field.args["kind"], **more)) for field in fields])
        case _ if name in _PARSED | more:
            return (_PARSED | more)[name]
    raise SqlError(f"{to_sql(node)} is not a type that can be used here. Use one of {_CHOICES}")


def type_name(kind: pa.DataType) -> str:
    """Returns the type's name in Spark SQL."""
    if kind == VARIANT:
        return "variant"
    if pa.types.is_decimal(kind):
        return f"decimal({kind.precision},{kind.scale})"
    if pa.types.is_map(kind):
        return f"map<{type_name(kind.key_type)},{type_name(kind.item_type)}>"
    if pa.types.is_list(kind):
        return f"array<{type_name(kind.value_type)}>"
    if pa.types.is_struct(kind):
        names = [name if name.isidentifier() and name.isascii() else quoted(name) for name in kind.names]
        return f"struct<{','.join(f'{name}:{type_name(field.type)}' for name, field in zip(names, kind, strict=True))}>"
    return _NAMES.get(kind, "interval")


def field_as_spark_reads(field: pa.Field) -> pa.DataType:
    """Like `as_spark_reads`, for a field that lakelore read, whose metadata tells a variant from a struct."""
    if (field.metadata or {}).get(TYPE_NAME) == b"variant":
        return VARIANT
    kind = as_spark_reads(field.type)
    stored = child_fields(field.type)
    children = [
        own.with_type(field_as_spark_reads(each)) for own, each in zip(child_fields(kind), stored, strict=False)
    ]
    return with_children(kind, children) if stored else kind


def with_children(kind: pa.DataType, children: list[pa.Field]) -> pa.DataType:
    return pa.list_(children[0]) if pa.types.is_list(kind) else with_child_fields(kind, children)


def as_spark_reads(kind: pa.DataType) -> pa.DataType:
    """Returns the type that Spark gives to stored data of this type. Raises `SqlError` if it has none."""
    types = pa.types
    if types.is_dictionary(kind):
        return as_spark_reads(kind.value_type)
    if types.is_map(kind):
        return pa.map_(as_spark_reads(kind.key_type), as_spark_reads(kind.item_type))
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        return pa.list_(as_spark_reads(kind.value_type))
    if types.is_struct(kind):
        return pa.struct([(field.name, as_spark_reads(field.type)) for field in kind])
    if types.is_timestamp(kind):
        return TIMESTAMP if kind.tz else TIMESTAMP_NTZ
    if types.is_decimal(kind) and kind.precision <= MAX_PRECISION:
        return pa.decimal128(kind.precision, kind.scale)
    if types.is_unsigned_integer(kind):
        return _WIDER_THAN_UNSIGNED[kind.bit_width]
    if kind in (NULL, pa.large_string(), pa.string_view()):
        return STRING
    if kind in (pa.large_binary(), pa.binary_view()) or types.is_fixed_size_binary(kind):
        return BINARY
    if kind not in _NAMES:
        raise SqlError(f"Spark SQL has no type for {kind}")
    return kind
