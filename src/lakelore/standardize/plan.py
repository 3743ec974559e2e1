"""A config as a chain of Spark SQL queries, the same for every engine."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from lakelore.sources.catalogs.spark import quoted
from lakelore.standardize.config.model import Config, NewColumn
from lakelore.standardize.errors import NewColumnAdditionError, SourceColumnsAdditionError, StandardizationError
from lakelore.standardize.rewrite import duplicate_matches, lookup_statement, table_after
from lakelore.standardize.sql.references import STAGING, with_staging_named
from lakelore.standardize.sql.statements import Statement, is_statement, parse_statements
from lakelore.standardize.sql.text import parenthesized
from lakelore.standardize.sql.types import parse_type, type_name

RAW = "lakelore_raw"


@dataclass(frozen=True)
class Step:
    """A query that reads the result of the step before as `STAGING`."""

    query: str
    error: type[StandardizationError]
    parts: Mapping[str, str] = field(default_factory=dict)
    """For each column that the step computes, a query for that column alone, to trace a failure to it."""
    duplicate_matches: tuple[list[str], str] | None = None
    """The join keys, and a query for their values that match more than one row."""
    rereads_staging: bool = False


def plan(config: Config, dependency_columns: Mapping[str, Sequence[str]]) -> list[Step]:
    """Returns the steps in order. The keys of `dependency_columns` are lower-case names."""
    all_types = {name: type_name(parse_type(kind)) for name, kind in config.types.items()}
    sourced = {
        column.standardized_name: parenthesized(column.sql_transformation)
        if column.sql_transformation.strip()
        else quoted(column.raw_name)
        for column in config.schema.source_columns
    }
    raw = f"{RAW} AS {quoted(config.raw_data_product_name)}"
    casts = {name: f"CAST({sql} AS {all_types[name]})" for name, sql in sourced.items()}
    # Name the columns in an outer query, so that no expression can mistake a standardized name for a raw one.
    computed = ", ".join(f"{sql} AS lakelore_{at}" for at, sql in enumerate(casts.values()))
    named = ", ".join(f"lakelore_{at} AS {quoted(name)}" for at, name in enumerate(casts))
    parts = {name: f"SELECT {sql} AS value FROM {raw}" for name, sql in casts.items()}
    steps = [Step(f"SELECT {named} FROM (SELECT {computed} FROM {raw})", SourceColumnsAdditionError, parts)]

    types = {name: all_types[name] for name in sourced}
    for column in config.schema.new_columns:
        types[column.name] = all_types[column.name]
        steps += _new_column(column, types, dependency_columns)
    return [
        *steps,
        Step(f"SELECT {', '.join(map(quoted, config.result_columns))} FROM {STAGING}", StandardizationError),
    ]


def _new_column(
    column: NewColumn, types: Mapping[str, str], dependency_columns: Mapping[str, Sequence[str]]
) -> Iterator[Step]:
    sql, initial = column.sql_transformation, "NULL"
    statements: list[Statement] = []
    if column.lookup:
        statements = [
            lookup_statement(column.name, column.lookup, dependency_columns[column.lookup.dependency.lower()])
        ]
    elif is_statement(sql):
        statements = parse_statements(sql)
    elif sql.strip():
        initial = parenthesized(with_staging_named(sql))
    value = f"CAST({initial} AS {types[column.name]}) AS {quoted(column.name)}"
    parts = {column.name: f"SELECT {value} FROM {STAGING}"}
    yield Step(f"SELECT *, {value} FROM {STAGING}", NewColumnAdditionError, parts, None, STAGING in initial)
    for statement in statements:
        query = table_after(statement, types)
        changed = list(types) if len(statement.assigned) != 1 or len(statement.clauses) > 1 else statement.assigned
        parts = {column.name: f"SELECT {', '.join(map(quoted, changed))} FROM ({query})"}
        rereads = not column.lookup and (with_staging_named(sql).count(STAGING) > 1 or " UNION ALL " in query)
        yield Step(query, NewColumnAdditionError, parts, duplicate_matches(statement, list(types)), rereads)
