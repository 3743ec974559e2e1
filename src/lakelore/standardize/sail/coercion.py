"""Which type Spark's ANSI rules choose where values of different types meet."""

from functools import reduce

import pyarrow as pa

from lakelore.standardize.errors import SqlError
from lakelore.standardize.sql.types import (
    BIGINT,
    DATE,
    DOUBLE,
    MAX_PRECISION,
    NULL,
    STRING,
    TIMESTAMP,
    TIMESTAMP_NTZ,
    type_name,
)

# Intervals, each held as a whole number: of months, of days, and for the last two of microseconds.
MONTHS, DAYS, CLOCK_TIME, ELAPSED = pa.month_day_nano_interval(), pa.duration("s"), pa.duration("ms"), pa.duration("us")
INTERVALS = (MONTHS, DAYS, CLOCK_TIME, ELAPSED)
TIMES = (DATE, TIMESTAMP_NTZ, TIMESTAMP)
DAY_MICROS = 86_400_000_000

_DIGITS = {8: 3, 16: 5, 32: 10, 64: 20}

is_integer, is_floating, is_decimal = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal
is_array, is_map, is_struct, is_nested = pa.types.is_list, pa.types.is_map, pa.types.is_struct, pa.types.is_nested


def is_number(kind: pa.DataType) -> bool:
    return bool(is_integer(kind) or is_floating(kind) or is_decimal(kind))


def as_decimal(kind: pa.DataType) -> pa.DataType:
    return kind if is_decimal(kind) else pa.decimal128(_DIGITS[kind.bit_width], 0)


def bounded(precision: int, scale: int, least_scale: int = 6) -> pa.DataType:
    """Returns a decimal type within Spark's precision. One that is too wide loses fraction digits first."""
    if precision > MAX_PRECISION:
        scale = max(MAX_PRECISION - (precision - scale), min(scale, least_scale))
    return pa.decimal128(min(precision, MAX_PRECISION), scale)


def common_type(*kinds: pa.DataType) -> pa.DataType:
    return reduce(_wider, kinds, NULL)


def _wider(left: pa.DataType, right: pa.DataType) -> pa.DataType:
    if left == right or NULL in (left, right):
        return right if left == NULL else left
    if STRING in (left, right):
        other = right if left == STRING else left
        if not is_nested(other) and other not in INTERVALS:
            if is_integer(other):
                return BIGINT
            return DOUBLE if is_number(other) else other
    if is_number(left) and is_number(right):
        if is_floating(left) or is_floating(right):
            return DOUBLE
        if is_integer(left) and is_integer(right):
            return left if left.bit_width > right.bit_width else right
        pair = as_decimal(left), as_decimal(right)
        scale = max(kind.scale for kind in pair)
        return bounded(max(kind.precision - kind.scale for kind in pair) + scale, scale, least_scale=0)
    for family in (TIMES, INTERVALS[1:]):
        if left in family and right in family:
            return max(left, right, key=family.index)
    if is_array(left) and is_array(right):
        return pa.list_(_wider(left.value_type, right.value_type))
    raise SqlError(f"{type_name(left)} and {type_name(right)} do not go together; cast one of them")


def converts_implicitly(source: pa.DataType, target: pa.DataType) -> bool:
    """Whether a function that expects `target` accepts `source`."""
    if source in (target, NULL):
        return True
    if is_nested(source) or is_nested(target):
        return bool(is_array(source) and is_array(target) and converts_implicitly(source.value_type, target.value_type))
    return STRING in (source, target) or (is_number(source) and is_number(target)) or {source, target} <= set(TIMES)
