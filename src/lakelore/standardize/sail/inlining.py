"""Sail moves a filter down by inlining every step of its columns. With a rounded amount, that takes minutes."""

import re
from contextvars import ContextVar

INLINED_LENGTHS: ContextVar[dict[str, int]] = ContextVar("inlined_lengths")
"""For each column of the query at hand, how long its SQL would be with all earlier steps written out."""
_COLUMN = re.compile(r"_v\d+|`(?:[^`]|``)*`")
_LONGEST_FILTER = 50_000


def inlined_length(sql: str) -> int:
    lengths = INLINED_LENGTHS.get()
    return len(sql) + sum(lengths.get(column, 0) for column in _COLUMN.findall(sql))


def record_length(column: str, sql: str) -> None:
    INLINED_LENGTHS.get()[column] = inlined_length(sql)


def is_too_long_to_inline(sql: str) -> bool:
    return inlined_length(sql) > _LONGEST_FILTER
