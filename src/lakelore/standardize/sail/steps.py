"""Builds a query one named step at a time, so that a rewrite can use its operand often and compute it once."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import reduce
from itertools import count
from typing import Any, TypeVar

import pyarrow as pa

from lakelore.standardize.sail.inlining import record_length
from lakelore.standardize.sail.python_steps import LAYERS, Layer, PythonCall, request
from lakelore.standardize.sql.text import string
from lakelore.standardize.sql.types import BIGINT, BOOLEAN, INT, NULL, STRING, type_name

T = TypeVar("T")

USE_SPARK = "Run it with --engine spark (in Python, pass spark=)."
_LONGEST_STEP = 200_000
_VOLATILE = re.compile(r"\b(?:uuid|rand)\(\)")
_RESULT = "\0"  # Where a step takes Python's result. No quoted text has this character.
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


@dataclass(frozen=True)
class Elements:
    """A lambda over an array's elements."""

    array: Value
    element: Value
    index: Value
    conditions: tuple[str, ...]
    """Under which the array is reached."""

    def apply(self, function: str, body: object) -> str:
        return f"{function}({self.array}, ({self.element}, {self.index}) -> {body})"


def _only_if(conditions: Iterable[str], sql: str) -> str:
    """Tests each condition only where those before it hold."""
    return reduce(lambda inner, condition: f"CASE WHEN {condition} THEN {inner} END", reversed(list(conditions)), sql)


class Steps:
    """Columns computed on top of one relation."""

    def __init__(self, source: str) -> None:
        self.source = source
        self._levels: dict[str, int] = {}
        self._layers: dict[int, list[str]] = {}
        self._calls: dict[str, PythonCall] = {}
        self._known: dict[tuple[str, PythonCall | None], list[tuple[set[str], str]]] = {}
        self._guards: list[tuple[str, bool]] = []
        self._lambdas: list[Elements | None] = []

    @property
    def inline(self) -> bool:
        """In a lambda or a join condition, steps are expressions, not columns."""
        return bool(self._lambdas)

    def let(self, sql: str, kind: pa.DataType, call: PythonCall | None = None) -> Value:
        if (pa.types.is_primitive(kind) or pa.types.is_decimal(kind)) and kind not in (BOOLEAN, NULL):
            sql = f"CAST({sql} AS {stored(kind)})"
        if len(sql) > _LONGEST_STEP:
            raise RefusalError("it is too large")
        if self.inline:
            return Value(f"({sql})", kind)
        guards = [guard for guard, always in self._guards if always or call or "raise_error(" in sql]
        for earlier, name in self._known.get((sql, call), ()):
            if earlier <= set(guards):
                return Value(name, kind)
        name = fresh_name()
        if not _VOLATILE.search(sql):
            self._known.setdefault((sql, call), []).append((set(guards), name))
        sql = f"CASE WHEN {' AND '.join(guards)} THEN {sql} END" if guards else sql
        inputs = re.findall(r"_v\d+", sql + (call.arguments if call else ""))
        self._levels[name] = 1 + max((self._levels.get(used, 0) for used in inputs), default=0)
        record_length(name, sql)
        if call:
            self._calls[name] = replace(call, arguments=_only_if(guards, call.arguments))
            sql = sql.replace(_RESULT, request(name))
        self._layers.setdefault(self._levels[name], []).append(f"{sql} AS {name}")
        return Value(name, kind)

    def in_python(self, kind: pa.DataType, compute: Callable[..., Any], *arguments: object) -> Value:
        """Returns what Python computes from some constants and then some values. It is null if one of the values is."""
        if None in self._lambdas:
            raise RefusalError("it cannot stand in a join condition over both tables, or in the lambda of aggregate")
        values = [each for each in arguments if isinstance(each, Value)]
        return self.patched(f"NOT {any_null(*values)}", null(kind), compute, *arguments)

    def patched(self, condition: object, value: Value, compute: Callable[..., Any], *arguments: object) -> Value:
        """Returns `value`, but on the rows that meet the condition, what Python computes from the arguments."""
        values = [each for each in arguments if isinstance(each, Value)]
        lambdas = [each for each in self._lambdas if each]
        if len(lambdas) < len(self._lambdas):
            return self.refusing(condition, value, values[-1])
        fields = listed(f"'a{at}', {each}" for at, each in enumerate(values))
        constants = tuple(each for each in arguments if not isinstance(each, Value))
        call = PythonCall(compute, constants, _only_if([f"{condition}"], f"named_struct({fields})"), value.type, 0)
        if not lambdas:
            return self.let(f"CASE WHEN {condition} THEN {_RESULT} ELSE {value} END", value.type, call)
        # The call moves out of the lambdas. It takes an array of arguments, and gives an array of results.
        reached = [guard for guard, _ in self._guards]
        given, needed = _only_if(reached, call.arguments), _only_if(reached, f"{condition}")
        kind = value.type
        for each in reversed(lambdas):
            given = _only_if(each.conditions, each.apply("transform", given))
            needed = _only_if(each.conditions, f"exists({each.apply('transform', needed)}, x -> x)")
            kind = pa.list_(kind)
        with self.scope(inline=False):
            call = replace(call, arguments=given, depth=len(lambdas))
            results = self.let(f"CASE WHEN {needed} THEN {_RESULT} ELSE {null(kind)} END", kind, call)
        result = reduce(lambda array, each: f"try_element_at({array}, {each.index} + 1)", lambdas, results.sql)
        return self.let(f"CASE WHEN {condition} THEN {result} ELSE {value} END", value.type)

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
    def scope(self, *, inline: bool, over: Elements | None = None) -> Iterator[None]:
        """Suspends the `when` conditions, for steps that are `inline` or for ones that are columns."""
        outer = self._guards, self._lambdas
        self._guards, self._lambdas = [], [*self._lambdas, over] if inline else []
        try:
            yield
        finally:
            self._guards, self._lambdas = outer

    def each(self, array: Value, body: Callable[[Value, Value], Value], function: str = "transform") -> Value:
        """Transforms or filters an array. `body` translates the lambda, from the element and its index."""
        parameters = Value(fresh_name(), array.type.value_type), Value(fresh_name(), INT)
        elements = Elements(array, *parameters, tuple(guard for guard, _ in self._guards))
        with self.scope(inline=True, over=elements):
            result = body(*parameters)
        return self.let(elements.apply(function, result), array.type if function == "filter" else pa.list_(result.type))

    def restart(self, source: str) -> None:
        """Continues from a relation that has every step so far as a column."""
        self.source, self._levels, self._layers, self._calls = source, {}, {}, {}

    def relation(self) -> str:
        """Returns the SQL to put after FROM, with the source's columns and every step."""
        relation = self.source
        for level in sorted(self._layers):
            calls = {name: call for name, call in self._calls.items() if self._levels[name] == level}
            layer = Layer(listed(self._layers[level]), relation, calls)
            LAYERS.get().update(dict.fromkeys(calls, layer))
            relation = str(layer)
        return relation
