"""The base of every record, and its JSON form."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import cache
from typing import Any, TypeAlias, TypeVar

import msgspec

T = TypeVar("T")

Json: TypeAlias = dict[str, Any]
"""A JSON object, whose shape only its reader knows."""

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_ENCODER = msgspec.json.Encoder(decimal_format="number")


class Record(msgspec.Struct, frozen=True, rename="camel"):
    def to_dict(self) -> Json:
        """Returns the record's JSON as Python data. A number that a float cannot hold is a `Decimal`."""
        return from_json(_ENCODER.encode(self), Json)


def to_json(value: object) -> bytes:
    """Returns strict, indented JSON in which decimals are numbers with every digit."""
    return msgspec.json.format(_ENCODER.encode(value), indent=2) + b"\n"


def from_json(data: bytes, kind: type[T]) -> T:
    """Raises `msgspec.DecodeError` when the data is not JSON of that shape."""
    value: T = _decoder(kind).decode(data)  # type: ignore[arg-type]
    return value


def iso_time(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat()


def from_millis(millis: int) -> datetime:
    return EPOCH + timedelta(milliseconds=millis)


@cache
def _decoder(kind: type[T]) -> msgspec.json.Decoder[T]:
    return msgspec.json.Decoder(kind, float_hook=_lossless_number)


def _lossless_number(text: str) -> float | Decimal:
    number = float(text)
    return number if _ENCODER.encode(number).decode() == text else Decimal(text)
