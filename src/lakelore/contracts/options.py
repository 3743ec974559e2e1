"""Turns one of the `logicalTypeOptions` into conditions on a column's values."""

import re
from fractions import Fraction
from typing import cast

import pyarrow as pa

from lakelore.contracts.rule import NotTested, Option
from lakelore.errors import InputError
from lakelore.facts.arguments import time_zone
from lakelore.rules.conditions import (
    Condition,
    DistinctItems,
    HasMember,
    LengthWithin,
    Matches,
    MultipleOf,
    OneOf,
    SizeWithin,
    Within,
)
from lakelore.rules.literals import stored_literal
from lakelore.sources.column_names import pick_name
from lakelore.stats.values import is_countable, is_numeric, is_text

_OCTET = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_IPV4 = rf"{_OCTET}(?:\.{_OCTET}){{3}}"
_GROUP = "[0-9a-f]{1,4}"
_IPV6 = "|".join(
    [
        f"(?:{_GROUP}:){{7}}{_GROUP}",
        f"(?:(?:{_GROUP}:){{6}}|::(?:{_GROUP}:){{0,5}}|(?:{_GROUP}:){{1,5}}:){_IPV4}",
        f"::(?:{_GROUP}(?::{_GROUP}){{0,6}})?",
        *(f"(?:{_GROUP}:){{{n}}}:(?:{_GROUP}(?::{_GROUP}){{0,{6 - n}}})?" for n in range(1, 7)),
        f"(?:{_GROUP}:){{7}}:",
    ]
)
_LABEL = "[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?"
_DAY_OF_ANY_YEAR = r"(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31"
_LEAP_YEAR = r"\d\d(?:0[48]|[2468][048]|[13579][26])|(?:[02468][048]|[13579][26])00"
_DATE = rf"(?:\d{{4}}-(?:{_DAY_OF_ANY_YEAR})|(?:{_LEAP_YEAR})-02-29)"
_TEXT_FORMATS = {
    "email": r"[^@\s]+@[^@\s.]+(?:\.[^@\s.]+)+",
    "uuid": "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    "uri": r"[a-z][a-z0-9+.-]*:\S+",
    "url": r"[a-z][a-z0-9+.-]*://\S+",
    "hostname": rf"{_LABEL}(?:\.{_LABEL})*\.?",
    "ipv4": _IPV4,
    "ipv6": _IPV6,
    "date": _DATE,
    "date-time": rf"{_DATE}[t ](?:[01]\d|2[0-3]):[0-5]\d:[0-6]\d(?:\.\d+)?(?:z|[+-]\d\d:\d\d)",
}
_FLOAT_LIMITS = {"f32": "3.4028235e38", "f64": "1.7976931348623157e308"}


def conditions_of(option: Option, kind: pa.DataType, zone: str) -> list[Condition] | NotTested:
    """Raises `InputError` if the option does not suit the column's type."""
    name, text = option.name, str(option.value)
    zone = time_zone(option.options.default_timezone or zone)
    if pa.types.is_null(kind):
        return [Within(Fraction(0))]  # No value can break it.
    if name in ("minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum"):
        bound, is_exclusive = stored_literal(text, kind, zone), name.startswith("exclusive")
        return [Within(bound, None, is_exclusive) if name.endswith("inimum") else Within(None, bound, is_exclusive)]
    if name == "multipleOf":
        _require(is_numeric(kind), name, "numbers")
        return [MultipleOf(stored_literal(text, kind, zone))]
    if name == "enum":
        return [one_of(cast("list[str | None]", option.value), kind, zone)]
    if name == "format":
        return _of_format(text.strip().lower(), kind)
    if name == "pattern":
        return [matches(text, kind)]
    if name in ("minLength", "maxLength"):
        _require(is_countable(kind), name, "text")
        return [LengthWithin(*_range(name, text))]
    if name in ("minItems", "maxItems", "dimensions", "uniqueItems"):
        _require(pa.types.is_large_list(kind), name, "lists")
        return [DistinctItems() if name == "uniqueItems" else SizeWithin(*_range(name, text))]
    _require(pa.types.is_struct(kind) or pa.types.is_map(kind), name, "structs and maps")
    if name != "required":
        return [SizeWithin(*_range(name, text))]
    names = option.options.required
    return [HasMember(each if pa.types.is_map(kind) else pick_name(kind.names, each)) for each in names]


def matches(pattern: str, kind: pa.DataType) -> Matches:
    _require(is_countable(kind) or pa.types.is_null(kind), "A pattern", "text")
    return Matches(pattern)


def one_of(values: list[str | None], kind: pa.DataType, zone: str) -> OneOf:
    return OneOf.written((value for value in values if value is not None), kind, zone)


def _range(name: str, text: str) -> tuple[Fraction | None, Fraction | None]:
    return None if name.startswith("max") else Fraction(text), None if name.startswith("min") else Fraction(text)


def _of_format(name: str, kind: pa.DataType) -> list[Condition] | NotTested:
    if is_text(kind) and name in _TEXT_FORMATS:
        return [Matches(f"(?i)^(?:{_TEXT_FORMATS[name]})$")]
    if is_numeric(kind) and (width := re.fullmatch("([iu])(8|16|32|64|128)", name)):
        low = -(2 ** (int(width[2]) - 1)) if width[1] == "i" else 0
        ends = [str(low), str(low + 2 ** int(width[2]) - 1)]
    elif is_numeric(kind) and name in _FLOAT_LIMITS:
        ends = [f"-{_FLOAT_LIMITS[name]}", _FLOAT_LIMITS[name]]
    elif pa.types.is_temporal(kind):
        return NotTested("skipped", "The column holds dates or times, and no text that could have a format.")
    else:
        return NotTested("skipped", "lakelore has no test for that format.")
    return [Within(stored_literal(ends[0], kind, "UTC"), stored_literal(ends[1], kind, "UTC"))]


def _require(suits: bool, name: str, what: str) -> None:
    if not suits:
        raise InputError(f"{name} is for {what}, and the column has another type.")
