"""A config as a chain of Spark SQL queries, the same for every engine."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sqlglot import exp

from lakelore.sources.catalogs.spark import quoted
from lakelore.standardize.config.model import Config, Lookup, NewColumn
from lakelore.standardize.errors import (
    NewColumnAdditionError,
    SourceColumnsAdditionError,
    SqlError,
    StandardizationError,
)
from lakelore.standardize.rewrite import duplicate_matches, lookup_statement, table_after, table_with
from lakelore.standardize.sql.conversions import LOST_FRACTION, lenient_cast, loses_fraction, strict_cast
from lakelore.standardize.sql.file_names import FILE_NAME, with_file_name_as
from lakelore.standardize.sql.references import STAGING, parse_expression, with_staging_named
from lakelore.standardize.sql.statements import Statement, is_statement, parse_statements
from lakelore.standardize.sql.text import listed, parenthesized, string
from lakelore.standardize.sql.types import parse_type, type_name

RAW = "lakelore_raw"
# With a quarantine, each row carries why it is bad, or an empty text, and its raw values.
REASON, RAW_ROW = "lakelore_reason", "lakelore_raw_row"
_FILE = "lakelore_file"
_GENERATOR = re.compile(r"\s*explode(?:_outer)?\s*\(", re.IGNORECASE)


@dataclass(frozen=True)
class Step:
    """A query that reads the result of the step before as `STAGING`."""

    query: str
    error: type[StandardizationError]
    parts: Mapping[str, str] = field(default_factory=dict)
    """For each thing that the step computes, such as `Column id`, a query for that alone, to trace a failure to it."""
    duplicate_matches: tuple[list[str], str] | None = None
    """The join keys, and a query for their values that match more than one row."""
    rereads_staging: bool = False
    lookup: Lookup | None = None

    def rewritten(self, rewrite: Callable[[str], str]) -> "Step":
        matches = self.duplicate_matches and (self.duplicate_matches[0], rewrite(self.duplicate_matches[1]))
        parts = {name: rewrite(query) for name, query in self.parts.items()}
        return replace(self, query=rewrite(self.query), parts=parts, duplicate_matches=matches)


def plan(
    config: Config, dependency_columns: Mapping[str, Sequence[str]], raw_row: Mapping[str, str] | None = None
) -> list[Step]:
    """Returns the steps that give every column, dropped ones too. The keys of `dependency_columns` are in lower case.

    `raw_row` has the raw columns to keep for the quarantine, with their types there. With it, a failed cast gives null
    and a `REASON`.
    """
    return list(_Planner(config, dependency_columns, raw_row).steps())


def with_reason(condition: str, reason: str, earlier: str = REASON) -> str:
    """Returns an expression for the reasons so far and, where the condition holds, this one. Each ends in `; `."""
    return (
        f"concat({earlier}, CASE WHEN {condition} THEN {string(reason + '; ')} ELSE '' END)" if condition else earlier
    )


class _Planner:
    def __init__(
        self, config: Config, dependency_columns: Mapping[str, Sequence[str]], raw_row: Mapping[str, str] | None
    ) -> None:
        self._config, self._dependency_columns, self._raw_row = config, dependency_columns, raw_row
        self._all_types = config.types
        self._types: dict[str, str] = {}  # The columns so far.
        self._filters_raw_rows = _names_raw_columns(config)

    def steps(self) -> Iterator[Step]:
        config = self._config
        yield self._source_columns()
        for column in config.schema.new_columns:
            yield from [self._lookup(column.name, column.lookup)] if column.lookup else self._new_column(column)
        if config.filter.strip() and not self._filters_raw_rows:
            # What a bad row's null does to the filter says nothing about the row.
            is_bad = "" if self._raw_row is None else f"{REASON} <> '' OR "
            query = f"SELECT * FROM {STAGING} WHERE {is_bad}{parenthesized(with_staging_named(config.filter))}"
            yield Step(query, StandardizationError, {"filter": query}, None, query.count(STAGING) > 1)

    def _cast(self, name: str, sql: str, reasons: str) -> tuple[str, str]:
        """Returns the value of a column, and the reasons with its own."""
        data_type = self._all_types[name]
        if self._raw_row is None:
            return strict_cast(sql, data_type), reasons
        value, failed = lenient_cast(sql, kind := type_name(parse_type(data_type)))
        reasons = with_reason(failed, f"{name} cannot be cast to {kind}", reasons)
        return value, with_reason(loses_fraction(sql, data_type, lenient=True), f"{name} {LOST_FRACTION}", reasons)

    def _source_columns(self) -> Step:
        config, parts = self._config, {}
        raw = f"{RAW} AS {quoted(config.raw_data_product_name)}"
        if explode := config.exploded:
            name = explode.column
            array = name if re.search(r"[(.`\[]", name) else quoted(name)
            outer = "OUTER " if explode.keep_empty else ""
            raw += f" LATERAL VIEW {outer}explode({array}\n) lakelore_exploded AS {quoted(explode.element)}"
            parts["explode"] = f"SELECT {quoted(explode.element)} FROM {raw}"
        where = f" WHERE {parenthesized(config.filter)}" if self._filters_raw_rows else ""
        if where:
            parts["filter"] = f"SELECT 1 AS value FROM {raw}{where}"
        values, reasons, generators = {}, [], ""
        for at, column in enumerate(config.schema.source_columns):
            name = column.standardized_name
            sql, generator = _ungenerated(column.sql_transformation.strip() or quoted(column.raw_name), at)
            values[name], reason = self._cast(name, sql, "''")
            reasons.append(reason)
            generators += generator
            parts[f"Column {name}"] = f"SELECT {values[name]} AS value FROM {raw}{generator}{where}"
            self._types[name] = self._all_types[name]
        if any(with_file_name_as(sql := each.sql_transformation, "") != sql for each in config.schema.new_columns):
            values[_FILE], self._types[_FILE] = FILE_NAME, "string"
        if self._raw_row is not None:
            cells = (f"{string(name)}, CAST({quoted(name)} AS {kind})" for name, kind in self._raw_row.items())
            values |= {REASON: f"concat({', '.join(reasons)})", RAW_ROW: f"named_struct({', '.join(cells)})"}
            fields = ",".join(f"{quoted(name)}:{kind}" for name, kind in self._raw_row.items())
            self._types |= {REASON: "string", RAW_ROW: f"struct<{fields}>"}
        # Name the columns in an outer query, so that no expression can mistake a standardized name for a raw one.
        computed = ", ".join(f"{sql} AS lakelore_{at}" for at, sql in enumerate(values.values()))
        named = ", ".join(f"lakelore_{at} AS {quoted(name)}" for at, name in enumerate(values))
        query = f"SELECT {named} FROM (SELECT {computed} FROM {raw}{generators}{where})"
        return Step(query, SourceColumnsAdditionError, parts)

    def _lookup(self, name: str, lookup: Lookup) -> Step:
        statement = lookup_statement(name, lookup, self._dependency_columns[lookup.dependency.lower()])
        self._types[name] = self._all_types[name]
        query = table_with(name, self._types[name], statement)
        parts = {f"Column {name}": f"SELECT {quoted(name)} FROM ({query})"}
        return Step(
            query, NewColumnAdditionError, parts, duplicate_matches(statement, list(self._types)), lookup=lookup
        )

    def _new_column(self, column: NewColumn) -> Iterator[Step]:
        sql, initial, generator = with_file_name_as(column.sql_transformation, _FILE), "NULL", ""
        label, types = f"Column {column.name}", self._types
        statements: list[Statement] = []
        if is_statement(sql):
            statements = [self._without_stars(each, column.name) for each in parse_statements(sql)]
        elif sql.strip():
            initial, generator = _ungenerated(with_staging_named(sql), 0)
        value, reasons = self._cast(column.name, initial, REASON)
        before = f"{STAGING}.*"
        if reasons != REASON:
            before = ", ".join(f"{reasons} AS {REASON}" if name == REASON else quoted(name) for name in types)
        value += f" AS {quoted(column.name)} FROM {STAGING}{generator}"
        yield Step(
            f"SELECT {before}, {value}", NewColumnAdditionError, {label: f"SELECT {value}"}, None, STAGING in initial
        )
        types[column.name] = self._all_types[column.name]
        for statement in statements:
            query = table_after(statement, types)
            changed = list(types) if len(statement.assigned) != 1 or len(statement.clauses) > 1 else statement.assigned
            parts = {label: f"SELECT {listed(changed)} FROM ({query})"}
            rereads = with_staging_named(sql).count(STAGING) > 1 or " UNION ALL " in query
            yield Step(query, NewColumnAdditionError, parts, duplicate_matches(statement, list(types)), rereads)

    def _without_stars(self, statement: Statement, new: str) -> Statement:
        """Spells out `SET *` and `INSERT *`, which must not reach the columns that only lakelore has."""
        own = [name for name in (*self._types, new) if name in self._all_types]
        values = {name: f"{quoted(statement.source_alias)}.{quoted(name)}" for name in own}
        clauses = [replace(each, values=values) if each.values == "*" else each for each in statement.clauses]
        return replace(statement, clauses=clauses)


def _ungenerated(sql: str, number: int) -> tuple[str, str]:
    """Spark cannot cast a call of explode. Returns the element instead, and what to add to the FROM clause."""
    if not _GENERATOR.match(sql):
        return sql, ""
    return f"lakelore_element_{number}", f" LATERAL VIEW {sql}\n lakelore_view_{number} AS lakelore_element_{number}"


def _names_raw_columns(config: Config) -> bool:
    """Returns whether the filter names a column that the config does not define."""
    defined = {name.lower() for name in config.types}
    try:
        tree = parse_expression(config.filter)
    except SqlError:
        return False
    columns = (each for each in tree.walk(prune=lambda node: isinstance(node, exp.Query | exp.Lambda)))
    return any(isinstance(each, exp.Column) and each.parts[0].name.lower() not in defined for each in columns)
