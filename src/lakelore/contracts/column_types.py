"""Whether a column is of the type that a contract declares."""

import re
from typing import Literal

from lakelore.contracts.document import Member
from lakelore.contracts.rule import HasType
from lakelore.model.schema import Column

Fit = Literal["fits", "differs", "if whole", "unknown"]

_INTEGERS = ("TINYINT", "SMALLINT", "INT", "BIGINT")
_FRACTIONS = ("DECIMAL", "FLOAT", "DOUBLE")
_TIMES = ("DATE", "TIMESTAMP", "TIME")
# The model's types that each kind of declared type takes.
_TAKES = {
    "string": ("STRING", "UUID"),
    "integer": _INTEGERS,
    "number": (*_INTEGERS, *_FRACTIONS),
    "boolean": ("BOOLEAN",),
    "date": ("DATE",),
    "timestamp": ("TIMESTAMP",),
    "time": ("TIME",),
    "object": ("STRUCT", "MAP", "VARIANT"),
    "array": ("ARRAY",),
    "vector": ("ARRAY",),
    "map": ("MAP",),
    "binary": ("BINARY",),
    "json": ("STRING", "STRUCT", "MAP", "ARRAY", "VARIANT"),
}
# What databases call the types of each kind.
_PHYSICAL = {
    "string": "string str text varchar varchar2 nvarchar char nchar character bpchar clob uuid utf8 large_string",
    "integer": """int integer bigint smallint tinyint hugeint long short byte serial bigserial smallserial int2 int4
        int8 int16 int32 int64 uint8 uint16 uint32 uint64""",
    "number": "decimal numeric number dec float double real float4 float8 float32 float64 decimal128 money",
    "boolean": "bool boolean",
    "date": "date date32",
    "timestamp": "timestamp timestamptz timestamp_tz timestamp_ntz timestamp_ltz datetime datetime2",
    "time": "time",
    "object": "struct record row object",
    "array": "array list",
    "map": "map",
    "binary": "binary varbinary bytes bytea blob",
    "json": "json jsonb variant",
}
_KINDS = {name: kind for kind, names in _PHYSICAL.items() for name in names.split()}


def is_declared_text(member: Member) -> bool:
    """A text file's column may be declared a `date` that is stored as `text`. It is then tested as a date."""
    return (member.logical_type or _physical_type(member)[1]) == "string"


def _physical_type(member: Member) -> tuple[str, str | None]:
    """Returns it in lower case, and its kind if that is known."""
    physical = (member.physical_type or "").strip().lower()
    return physical, "array" if physical.endswith("]") and "[]" in physical else _KINDS.get(
        re.split(r"\W", physical)[0]
    )


def fit_of(declared: HasType, column: Column, table_format: str) -> Fit:
    """A physical type is held only to its kind, since each database has its own widths. A decimal's digits count."""
    logical: str | None = declared.member.logical_type
    physical, kind = _physical_type(declared.member)
    if kind == "json" and logical in ("object", "array"):
        logical = None
    if logical == "date" and declared.dates_have_times and column.data_type in _TIMES:
        logical = column.data_type.lower()
    if column.data_type == "NULL":  # Nothing but nulls was written, so no type was.
        return "fits"
    if not logical and not kind:
        return "fits" if physical == column.data_type_display.lower() else "unknown"
    fits = {_fit(each, column, table_format) for each in (logical, kind) if each}
    digits = re.fullmatch(r"(?:decimal|numeric|number)\s*\(\s*(\d+)\s*,\s*(\d+)\s*\)", physical)
    has_own_digits = digits and column.data_type == "DECIMAL" and table_format not in ("csv", "jsonl")
    if digits and has_own_digits and (int(digits[1]), int(digits[2])) != (column.precision, column.scale):
        return "differs"
    return "differs" if "differs" in fits else "if whole" if "if whole" in fits else "fits"


def _fit(kind: str, column: Column, table_format: str) -> Fit:
    actual = column.data_type
    if actual in _TAKES[kind] or (kind == "integer" and actual == "DECIMAL" and not column.scale):
        return "fits"
    if kind == "integer" and actual in _FRACTIONS:
        return "if whole"  # pandas stores integers as floats once one is missing.
    # The types of a text file are inferred, and what reads as a date or a number is text as well.
    is_inferred = table_format == "csv" or (table_format == "jsonl" and actual in _TIMES)
    return "fits" if is_inferred and (kind == "string" or (kind, actual) == ("timestamp", "DATE")) else "differs"
