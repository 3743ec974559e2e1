"""Rewrites a lookup, MERGE, UPDATE or DELETE as a Spark SQL query that returns the changed table."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from lakelore.sources.catalogs.spark import quoted
from lakelore.standardize.config.model import Lookup
from lakelore.standardize.errors import SqlError
from lakelore.standardize.sql.conversions import strict_cast
from lakelore.standardize.sql.parsing import parse
from lakelore.standardize.sql.references import STAGING, mentioned_names
from lakelore.standardize.sql.statements import Clause, Statement
from lakelore.standardize.sql.text import parenthesized

_PRESENT = "lakelore_present"
_SOURCE = "lakelore_lookup"


def lookup_statement(column: str, lookup: Lookup, dependency_columns: Sequence[str]) -> Statement:
    is_column = lookup.value.lower() in map(str.lower, dependency_columns)
    outputs = [f"{quoted(theirs)} AS lakelore_key_{at}" for at, theirs in enumerate(lookup.pairs.values())]
    outputs.append(f"{quoted(lookup.value) if is_column else parenthesized(lookup.value)} AS lakelore_value")
    on = " AND ".join(f"{STAGING}.{quoted(ours)} = {_SOURCE}.lakelore_key_{at}" for at, ours in enumerate(lookup.pairs))
    clauses = [Clause("matched", values={column: f"{_SOURCE}.lakelore_value"})]
    if lookup.default.strip():
        clauses.append(Clause("only in target", values={column: lookup.default}))
    source = f"(SELECT {', '.join(outputs)} FROM {quoted(lookup.dependency)}) AS {_SOURCE}"
    return Statement(STAGING, clauses, source, _SOURCE, on)


def table_with(column: str, kind: str, statement: Statement) -> str:
    """Returns a query for the staging table and one more column, which is all that the statement sets."""
    tables, changes = _changes(statement)
    types, nulls = {column: kind}, {column: strict_cast("NULL", kind)}
    value = _outputs(changes, types, quoted(statement.source_alias), nulls)
    return f"SELECT {quoted(statement.alias)}.*, {value} FROM {tables}"


def table_after(statement: Statement, types: Mapping[str, str]) -> str:
    """Returns a query for the staging table after the statement. `types` has the type of each of its columns."""
    target, source = quoted(statement.alias), quoted(statement.source_alias)
    tables, changes = _changes(statement)
    unchanged = {name: f"{target}.{quoted(name)}" for name in types}
    query = f"SELECT {_outputs(changes, types, source, unchanged)} FROM {tables}"
    if any(clause.values == "delete" for _, clause in changes):
        is_kept = [(condition, str(clause.values != "delete")) for condition, clause in changes]
        query += f" WHERE {_case_when(is_kept, 'true')}"
    inserts = [(parenthesized(each.condition), each) for each in statement.clauses if each.rows == "only in source"]
    if not inserts:
        return query
    marked = f"(SELECT *, true AS {_PRESENT} FROM {STAGING}) AS {target}"
    joined = f"{statement.source}\n LEFT JOIN {marked} ON {parenthesized(statement.on)}"
    unmatched = f"(SELECT {source}.* FROM {joined} WHERE {target}.{_PRESENT} IS NULL) AS {source}"
    nulls = {name: strict_cast("NULL", kind) for name, kind in types.items()}
    added = f"SELECT {_outputs(inserts, types, source, nulls)} FROM {unmatched}"
    return f"{query} UNION ALL {added} WHERE {' OR '.join(condition for condition, _ in inserts)}"


def duplicate_matches(statement: Statement, columns: Sequence[str]) -> tuple[list[str], str] | None:
    """Returns the staging columns that the join uses, and a query for their values that match more than one row."""
    if not statement.joins:
        return None
    source_alias = statement.source_alias.lower()
    try:
        ours = (each for each in parse(statement.on).find_all(exp.Column) if each.table.lower() != source_alias)
        used = {part.name.lower() for column in ours for part in column.parts}
    except SqlError:  # Only Spark can parse it.
        used = {name.lower() for name in mentioned_names(statement.on)}
    keys = [name for name in columns if name.lower() in used] or list(columns[:1])
    target = quoted(statement.alias)
    qualified = ", ".join(f"{target}.{quoted(key)}" for key in keys)
    distinct = f"(SELECT DISTINCT {', '.join(map(quoted, keys))} FROM {STAGING}) AS {target}"
    joined = f"{distinct} JOIN {statement.source}\n ON {parenthesized(statement.on)}"
    return keys, f"SELECT {qualified} FROM {joined} GROUP BY {qualified} HAVING count(*) > 1"


def _changes(statement: Statement) -> tuple[str, list[tuple[str, Clause]]]:
    """Returns the tables to select from, and each clause for staging's own rows with the condition that picks it."""
    target, source = quoted(statement.alias), quoted(statement.source_alias)
    tables, row_filters = f"{STAGING} AS {target}", {"matched": "true"}
    if statement.joins:
        marked = f"(SELECT *, true AS {_PRESENT} FROM {statement.source}\n) AS {source}"
        tables += f" LEFT JOIN {marked} ON {parenthesized(statement.on)}"
        row_filters = {"matched": f"{source}.{_PRESENT} IS NOT NULL", "only in target": f"{source}.{_PRESENT} IS NULL"}
    changes = [
        (f"{row_filters[each.rows]} AND {parenthesized(each.condition)}", each)
        for each in statement.clauses
        if each.rows in row_filters
    ]
    return tables, changes


def _outputs(
    clauses: Sequence[tuple[str, Clause]], types: Mapping[str, str], source: str, unchanged: Mapping[str, str]
) -> str:
    def value(clause: Clause, name: str) -> str:
        if clause.values == "*":
            return strict_cast(f"{source}.{quoted(name)}", types[name])
        given = {key.lower(): sql for key, sql in clause.values.items()} if isinstance(clause.values, dict) else {}
        return strict_cast(given[name.lower()], types[name]) if name.lower() in given else unchanged[name]

    arms = {name: [(condition, value(clause, name)) for condition, clause in clauses] for name in types}
    return ", ".join(f"{_case_when(arms[name], unchanged[name])} AS {quoted(name)}" for name in types)


def _case_when(arms: Sequence[tuple[str, str]], otherwise: str) -> str:
    if all(value == otherwise for _, value in arms):
        return otherwise
    return f"CASE {' '.join(f'WHEN {condition} THEN {value}' for condition, value in arms)} ELSE {otherwise} END"
