"""Prepares a SQL rule, and decides what may be said of its result."""

import math
import re
from decimal import Decimal
from typing import cast

from sqlglot import exp

from lakelore.contracts.document import ITEMS, KEYS, VALUES, SchemaObject
from lakelore.contracts.loading import Contract
from lakelore.contracts.readings import Context, Figure, Verdict
from lakelore.contracts.rule import Rule, Sql
from lakelore.contracts.subject import Subject
from lakelore.errors import InputError, LakeloreError
from lakelore.model.schema import Column, column_paths
from lakelore.render.wording.figures import exact, shortened
from lakelore.rules.queries import ALL_ROWS, Query, read_query
from lakelore.rules.sandbox import ValuesError, run_query
from lakelore.rules.thresholds import Measured

_TABLE = ("object", "model", "table")
_COLUMN = ("property", "field", "column")
# What these stand for does not matter, since a table is known by the last part of its name.
_GROUP = ("schema", "dataset", "project", "catalog", "database")
_PLACEHOLDER = rf"""(["'`]?)\$?\{{({"|".join((*_TABLE, *_COLUMN, *_GROUP))})\}}\1"""
_HOW_TO_SEE = "To see it, run with --values all."

_Read = list[tuple[Subject, list[Column]]]


def query_figure(check: Sql, rule: Rule, contract: Contract, subject: Subject, context: Context) -> Figure | Verdict:
    assert rule.table
    # The rule's own object comes last, and so keeps a name that another also has.
    objects = {name.lower(): each for each in [*contract.document.schema, rule.table] for name in each.names}
    dialect = context.dialect_of(contract)
    sql = _filled_in(check.query, rule, subject, dialect)
    columns = {name: _column_names(contract, each, context) for name, each in objects.items()}
    query = read_query(sql, dialect, columns, [name.lower() for name in rule.table.names if subject.added])
    subjects = {name: context.subject_of(contract, objects[name.removesuffix(ALL_ROWS)]) for name in query.columns}
    tables = {name: each.rows if each is subject and name in objects else each.table for name, each in subjects.items()}
    read = [(each, [each.find((c,))[0] for c in query.columns[name]]) for name, each in subjects.items()]
    try:
        value = run_query(query, tables, context.budget, subject.options.timezone)
    except ValuesError as error:
        if _shows_all(read):
            return Verdict("error", shortened(str(error), 500))
        kind = found[0] if (found := re.match(r"[A-Za-z ]{1,30} Error(?=:)", str(error))) else "An error"
        return Verdict(
            "error",
            f"{kind} while the query ran. Its text may hold personal data. {_HOW_TO_SEE}",
        )
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return Verdict("failed", "The query gives no value.")
    figure = _comparable(value, rule)
    if _may_show(figure, query, read):
        return Figure(
            figure, "count" if query.only_counts else None, f"The query gives {shortened(_written(figure), 100)}."
        )
    return Figure(figure, None, f"The result may be personal data. {_HOW_TO_SEE}", is_withheld=True)


def _filled_in(sql: str, rule: Rule, subject: Subject, dialect: str) -> str:
    def filled(found: re.Match[str]) -> str:
        parts = [cast("SchemaObject", rule.table).name]
        if found[2] in _COLUMN:
            if not rule.path or {ITEMS, KEYS, VALUES} & set(rule.path):
                raise InputError(
                    f"{{{found[2]}}} needs a column. Put the rule on a property that is in no list or map."
                )
            parts = [column.name for column in subject.find(rule.path)]
        return ".".join(exp.to_identifier(part, quoted=True).sql(dialect) for part in parts)

    if variable := re.search(r"\$\{[^{}]*\}", re.sub(_PLACEHOLDER, "", sql)):
        raise InputError(f"lakelore does not fill in {variable[0]} from the environment. Write its value instead.")
    return re.sub(_PLACEHOLDER, filled, sql)


def _column_names(contract: Contract, table: SchemaObject, context: Context) -> list[str]:
    try:
        return [column.name for column in context.subject_of(contract, table).columns]
    except LakeloreError:
        return []  # It is raised again if the query reads that table.


def _comparable(value: object, rule: Rule) -> Measured:
    """A truth value is 1 or 0 to a number. Anything else that is no number is compared as text."""
    wants_text = [isinstance(each.bounds[0], str) for each in rule.thresholds]
    if isinstance(value, bool) or (isinstance(value, int | float | Decimal) and not any(wants_text)):
        return value
    if not isinstance(value, int | float | Decimal) and all(each.is_equality for each in rule.thresholds):
        return str(value)
    raise InputError("The query's result cannot be compared with the threshold: one is a number, and the other is not.")


def _written(value: Measured) -> str:
    return f"{value:,}" if type(value) is int else exact(value)


def _shows_all(read: _Read) -> bool:
    return all(subject.gate.shows_all_of(list(column_paths(columns))) for subject, columns in read)


def _may_show(value: Measured, query: Query, read: _Read) -> bool:
    if query.only_counts or isinstance(value, bool) or _shows_all(read):
        return True
    return not isinstance(value, str) and all(
        subject.gate.shows_figure(columns, subject.read_profiles) for subject, columns in read
    )
