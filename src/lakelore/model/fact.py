"""A measurement, or the reason why it is unavailable."""

from typing import Generic, Literal, TypeVar

from lakelore.model.record import Record

T = TypeVar("T")
Source = Literal["metadata", "exact", "derived"]


class Fact(Record, Generic[T], frozen=True):
    value: T | None
    source: Source
    available: bool = True
    reason: str | None = None

    @classmethod
    def unavailable(cls, source: Source, reason: str) -> "Fact[T]":
        return cls(None, source, available=False, reason=reason)
