"""Builds a query one named step at a time, so that a rewrite can use its operand often and compute it once."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from typing import Any, TypeVar

import pyarrow as pa

from lakelore.standardize.sql.text import string
from lakelore.standardize.sql.types import BIGINT, BOOLEAN, INT, NULL, STRING, type_name

T = TypeVar("T")

USE_SPARK = "Run it with --engine spark (in Python, pass spark=)."
_LONGEST_STEP = 200_000
_VOLATILE = re.compile(r"\b(?:uuid|rand)\(\)")
_numbers = count()


class RefusalError(Exception):
    """The expression cannot be translated. The message says why."""


@dataclass(frozen=True)
class Value:
    """SQL that is cheap to repeat, with the type that Spark gives it."""

    sql: str
    type: pa.DataType
    literal: Any = None

    def __str__(self) -> str:
        return self.sql


def text(value: str) -> Value:
    return Value(string(value), STRING, value)


def integer(value: int) -> Value:
    kind = INT if -(2**31) <= value < 2**31 else BIGINT
    return Value(f"CAST({value} AS {type_name(kind)})", kind, value)


def null(kind: pa.DataType = NULL) -> Value:
    return Value("NULL" if kind == NULL else f"CAST(NULL AS {stored(kind)})", kind)


def stored(kind: pa.DataType) -> str:
    """Returns the type that holds such values in Sail. Intervals are whole numbers there."""
    return "bigint" if type_name(kind) == "interval" else type_name(kind)


def fresh_name() -> str:
    return f"_v{next(_numbers)}"


def listed(values: Iterable[object]) -> str:
    return ", ".join(map(str, values))


def any_null(*values: Value) -> str:
    return "(" + (" OR ".join(f"{value} IS NULL" for value in values if value.literal is None) or "false") + ")"


def literal_of(value: Value, kind: type[T]) -> T:
    if type(value.literal) is not kind:
        raise RefusalError(f"it needs {'a quoted text' if kind is str else 'a plain constant'} where it has none")
    return value.literal


class Steps:
    """Columns computed on top of one relation."""

    def __init__(self, source: str) -> None:
        self.source = source
        self._levels: dict[str, int] = {}
        self._layers: dict[int, list[str]] = {}
        self._known: dict[str, list[tuple[set[str], str]]] = {}
        self._guards: list[tuple[str, bool]] = []
        self.inline = False

    def let(self, sql: str, kind: pa.DataType) -> Value:
        if (pa.types.is_primitive(kind) or pa.types.is_decimal(kind)) and kind not in (BOOLEAN, NULL):
            sql = f"CAST({sql} AS {stored(kind)})"
        if len(sql) > _LONGEST_STEP:
            raise RefusalError("it is too large")
        if self.inline:
            return Value(f"({sql})", kind)
        guards = [guard for guard, always in self._guards if always or "raise_error(" in sql]
        for earlier, name in self._known.get(sql, ()):
            if earlier <= set(guards):
                return Value(name, kind)
        name = fresh_name()
        if not _VOLATILE.search(sql):
            self._known.setdefault(sql, []).append((set(guards), name))
        sql = f"CASE WHEN {' AND '.join(guards)} THEN {sql} END" if guards else sql
        self._levels[name] = 1 + max((self._levels.get(used, 0) for used in re.findall(r"_v\d+", sql)), default=0)
        self._layers.setdefault(self._levels[name], []).append(f"{sql} AS {name}")
        return Value(name, kind)

    def test(self, sql: str) -> Value:
        return self.let(sql, BOOLEAN)

    def failing(self, condition: object, message: str, value: Value, shown: Value | None = None) -> Value:
        """Returns `value`, but fails on a row that meets the condition. `{}` in the message stands for `shown`."""
        before, _, after = message.partition("{}")
        parts = [string(before)]
        if shown:
            parts.append(f"left(CAST({shown} AS STRING), 80)")
        parts.append(string(after))
        error = f"raise_error(concat({listed(parts)}))"
        return self.let(f"CASE WHEN {condition} THEN {error} ELSE {value} END", value.type)

    def refusing(self, condition: object, value: Value, shown: Value) -> Value:
        """Returns `value`, but fails on a row that meets the condition, because Sail and Spark may differ on it."""
        message = f"The embedded engine may differ from Spark on the value '{{}}'. {USE_SPARK[:-1]}"
        return self.failing(condition, message, value, shown)

    def required(self, attempt: Value, inputs: list[Value], message: str) -> Value:
        """Turns the null of a failed attempt into the error that ANSI mode raises."""
        return self.failing(f"{attempt} IS NULL AND NOT {any_null(*inputs)}", message, attempt, inputs[0])

    @contextmanager
    def when(self, condition: object, *, rare: bool = False) -> Iterator[None]:
        """Makes the steps inside fail only on rows that meet the condition. With `rare`, other rows skip them."""
        self._guards.append((f"({condition})", rare))
        try:
            yield
        finally:
            self._guards.pop()

    @contextmanager
    def scope(self, *, inline: bool) -> Iterator[None]:
        """Suspends the `when` conditions. In a lambda or a join condition, steps are `inline`, not columns."""
        outer = self._guards, self.inline
        self._guards, self.inline = [], inline
        try:
            yield
        finally:
            self._guards, self.inline = outer

    def restart(self, source: str) -> None:
        """Continues from a relation that has every step so far as a column."""
        self.source, self._levels, self._layers = source, {}, {}

    def relation(self) -> str:
        """Returns the SQL to put after FROM, with the source's columns and every step."""
        relation = self.source
        for level in sorted(self._layers):
            relation = f"(SELECT *, {listed(self._layers[level])} FROM {relation})"
        return relation
