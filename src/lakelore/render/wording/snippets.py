"""SQL that joins and filters a table."""

import re
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from lakelore.model.keys import FAR_FUTURE, ForeignKey, History
from lakelore.model.statistics import ColumnProfile

# These words are reserved in PostgreSQL, DuckDB, Trino or ANSI Spark, and are likely to be used as names.
_RESERVED = frozenset(
    "all and any array as asc at between both by case cast check collate column constraint create cross cube "  # noqa: SIM905
    "current_date current_time current_timestamp current_user default delete desc describe distinct do drop else end "
    "escape except exists false fetch filter for foreign from full grant group having in inner insert intersect into "
    "is join leading left like limit natural not null offset on only or order outer pivot primary references returning "
    "right select show some table then time to trailing true union unique unknown user using values when where window "
    "with".split()
)


def join_condition(key: ForeignKey) -> str:
    """A table that refers to itself is called `parent` the second time."""
    child = identifier(key.table.split("."))
    parent = "parent" if key.table == key.parent_table else identifier(key.parent_table.split("."))
    return on_clause(key, child, parent)


def on_clause(key: ForeignKey, child: str, parent: str) -> str:
    """Takes both tables as SQL. A parent that keeps history gives its current version."""
    pairs = zip(key.columns, key.parent_columns, strict=True)
    terms = [f"{child}.{identifier([ours])} = {parent}.{identifier([theirs])}" for ours, theirs in pairs]
    if key.history:
        terms.append(current_condition(key.history, parent))
    return " AND ".join(terms)


def current_condition(history: History, table: str = "") -> str:
    """Returns the SQL that keeps at most one row for each natural key: the current one."""
    if history.current_flag:
        flag, value = _column(table, history.current_flag), history.current_value
        return f"{flag} = '{value}'" if isinstance(value, str) else f"{flag} = {str(value).upper()}"
    end = _column(table, history.valid_to or "")
    if history.open_end == "null":
        return f"{end} IS NULL"
    if history.open_end == "far":
        return f"({end} IS NULL OR {end} >= DATE '{FAR_FUTURE}')"
    return as_of_condition(history, "CURRENT_DATE", table)


def as_of_condition(history: History, moment: str, table: str = "") -> str:
    """Returns the SQL that keeps the version that was valid at a moment. The history must have a validity range."""
    start, end = (_column(table, name or "") for name in (history.valid_from, history.valid_to))
    before_end = f"{moment} {'<=' if history.includes_end else '<'} {end}"
    return f"{start} <= {moment} AND ({end} IS NULL OR {before_end})"


def _column(table: str, name: str) -> str:
    return f"{table}.{identifier([name])}" if table else identifier([name])


def time_filter(profile: ColumnProfile) -> tuple[str, str, str, str] | None:
    """Returns the latest month with rows, the column, and the SQL literals that start that month and the next."""
    if not (calendar := profile.distribution):
        return None
    months = [month for month in calendar.month if len(month) == 7 and "0001" <= month <= profile.timestamp[:7]]
    if not months:
        return None
    start = date.fromisoformat(f"{months[-1]}-01")
    bounds = (start, (start + timedelta(days=31)).replace(day=1))
    low, high = (_time_literal(day, calendar.bucketing) for day in bounds)
    return months[-1], identifier(profile.path), low, high


def _time_literal(day: date, bucketing: str) -> str:
    if bucketing == "date":
        return f"DATE '{day}'"
    if bucketing == "naive":
        return f"TIMESTAMP '{day} 00:00:00'"
    return f"TIMESTAMP WITH TIME ZONE '{datetime.combine(day, time(), ZoneInfo(bucketing)).isoformat(' ')}'"


def identifier(parts: Sequence[str]) -> str:
    return ".".join(
        part
        if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", part) and part.lower() not in _RESERVED
        else '"' + part.replace('"', '""') + '"'
        for part in parts
    )
