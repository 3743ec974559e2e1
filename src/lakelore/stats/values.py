"""How a counted number or byte string is written in a document, for each type of column."""

from collections.abc import Callable
from decimal import Context, Decimal
from fractions import Fraction

import numpy as np
import pyarrow as pa

from lakelore.model.statistics import Value

TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
SECONDS_PER_DAY = 86_400

_EVERY_DIGIT = Context(prec=100)


def is_numeric(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_large_string(kind) or pa.types.is_string(kind) or pa.types.is_string_view(kind))


def is_bytes(kind: pa.DataType) -> bool:
    return bool(pa.types.is_large_binary(kind) or pa.types.is_binary(kind) or pa.types.is_binary_view(kind))


def is_countable(kind: pa.DataType) -> bool:
    """Returns whether values of this type are counted. For any other type only the nulls are."""
    if pa.types.is_decimal256(kind) or pa.types.is_interval(kind):
        return False
    return (
        is_numeric(kind) or is_text(kind) or is_bytes(kind) or pa.types.is_boolean(kind) or pa.types.is_temporal(kind)
    )


def writer(kind: pa.DataType) -> Callable[[Value], Value]:
    """Returns a function that formats a value: numbers keep every digit, times are ISO 8601, bytes are hexadecimal."""
    if is_text(kind):
        return lambda value: value.decode(errors="backslashreplace")
    if is_bytes(kind):
        return lambda value: f"0x{value.hex()}"
    if pa.types.is_boolean(kind):
        return bool
    if pa.types.is_decimal(kind):
        scale = kind.scale
        return lambda value: _decimal(value).scaleb(-scale, _EVERY_DIGIT)
    if pa.types.is_integer(kind):
        return lambda value: value if isinstance(value, int) else _decimal(value)
    if pa.types.is_date(kind):
        return iso_day
    if pa.types.is_timestamp(kind):
        ticks, zone = TICKS_PER_SECOND[kind.unit], "+00:00" if kind.tz else ""
        return lambda value: f"{iso_day(value // ticks // SECONDS_PER_DAY)}T{_clock(value, ticks)}{zone}"
    if pa.types.is_time(kind):
        return lambda value: _clock(value, TICKS_PER_SECOND[kind.unit])
    if pa.types.is_duration(kind):
        ticks = TICKS_PER_SECOND[kind.unit]
        return lambda value: f"{'-' if value < 0 else ''}PT{abs(value) // ticks}{_fraction(abs(value), ticks)}S"
    return float


def iso_day(day: int) -> str:
    """Formats days since 1970. Unlike `datetime.date`, it also works before the year 1 and after 9999."""
    return str(np.datetime64(day, "D"))


def _decimal(value: int | Fraction) -> Decimal:
    return _EVERY_DIGIT.divide(value.numerator, value.denominator)


def _clock(value: int, ticks: int) -> str:
    minutes, second = divmod(value // ticks % SECONDS_PER_DAY, 60)
    return f"{minutes // 60:02}:{minutes % 60:02}:{second:02}{_fraction(value, ticks)}"


def _fraction(value: int, ticks: int) -> str:
    nanos = value % ticks * (10**9 // ticks)
    if not nanos:
        return ""
    return f".{nanos:09}" if nanos % 1000 else f".{nanos // 1000:06}"
