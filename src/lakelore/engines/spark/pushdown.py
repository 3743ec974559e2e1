"""Has Spark SQL count the measures that it can express, for a table that a session has opened by name.

This needs no lakelore on the executors and no `persist`, so it also works on serverless compute.
"""

import numpy as np
import pyarrow as pa

from lakelore.engines.analysis_measures import Cadence, KeyGrain, Order
from lakelore.engines.engine import Counted, Measures
from lakelore.sources.spark_rows import quoted
from lakelore.sources.table import Row, SessionTable, count_rows
from lakelore.stats.analysis_counts import KeyCounts, OrderCounts, TimeCounts
from lakelore.stats.number_counts import NumberCounts

_WALL_EPOCH = "TIMESTAMP_NTZ '1970-01-01 00:00:00'"


def can_count(measures: Measures) -> bool:
    return all(isinstance(measure, KeyGrain | Cadence | Order) for measure in measures)


def count(table: SessionTable, measures: Measures) -> Counted:
    found: dict[object, object] = {}
    for measure in measures:
        match measure:
            case KeyGrain():
                found[measure] = _key_counts(table, measure)
            case Cadence():
                found[measure] = _time_counts(table, measure)
            case Order():
                found[measure] = _order_counts(table, measure)
    return Counted(count_rows(table), found)


def _order_counts(table: SessionTable, order: Order) -> OrderCounts:
    is_zoned = any(getattr(field.type, "tz", None) for field in order.fields)
    first, second = (_wall_clock(field, "'UTC'", ":zone" if is_zoned else "'UTC'") for field in order.fields)
    tests = ", ".join(f"count_if({second} {sign} {first}) AS `{sign}`" for sign in ">=<")
    arguments = {"zone": order.timezone} if ":zone" in first + second else {}
    (found,) = table.query(f"SELECT {tests} FROM {table.source}", **arguments)
    return OrderCounts(found[">"], found["="], found["<"])


def _key_counts(table: SessionTable, key: KeyGrain) -> KeyCounts:
    columns = list(map(quoted, key.columns))
    has_null = " OR ".join(f"{column} IS NULL" for column in columns)
    sizes = f"SELECT {has_null} AS has_null, count(*) AS size FROM {table.source} GROUP BY {', '.join(columns)}"
    rows = table.query(f"SELECT has_null, size, count(*) AS n FROM ({sizes}) GROUP BY has_null, size")
    null_rows = sum(row["size"] * row["n"] for row in rows if row["has_null"])
    return KeyCounts(null_rows, _counted([row for row in rows if not row["has_null"]], "size"))


def _time_counts(table: SessionTable, cadence: Cadence) -> TimeCounts:
    field = cadence.field
    column, wall = quoted(field.name), _wall_clock(field, ":zone", ":zone")
    if pa.types.is_date(field.type):
        stored = f"unix_date({column})"
    else:
        stored = f"unix_micros({column})" if field.type.tz else f"timestampdiff(MICROSECOND, {_WALL_EPOCH}, {column})"
    now = int(cadence.now.timestamp() * 10**6)
    future = f"{stored} > {now}" if getattr(field.type, "tz", None) else f"{wall} > {_from_micros(str(now), ':zone')}"
    rows = table.query(
        f"SELECT unix_date(CAST({wall} AS DATE)) AS day, count(*) AS n, count_if({future}) AS future, "
        f"min({stored}) AS low, max({stored}) AS high FROM {table.source} GROUP BY 1",
        zone=cadence.timezone,
    )
    days = [row for row in rows if row["day"] is not None]
    bounds = (min(row["low"] for row in days), max(row["high"] for row in days)) if days else None
    null_rows = sum(row["n"] for row in rows if row["day"] is None)
    return TimeCounts(null_rows, sum(row["future"] for row in days), bounds, _counted(days, "day"))


def _wall_clock(field: pa.Field, zone: str, own_zone: str) -> str:
    """Returns SQL for a column's local time in `zone`, whatever the session's zone is.

    A column without a zone is taken to be in `own_zone`.
    """
    if getattr(field.type, "tz", None):
        return _from_micros(f"unix_micros({quoted(field.name)})", zone)
    plain = f"CAST({quoted(field.name)} AS TIMESTAMP_NTZ)"
    return plain if zone == own_zone else f"convert_timezone({own_zone}, {zone}, {plain})"


def _from_micros(micros: str, zone: str) -> str:
    return f"convert_timezone('UTC', {zone}, {_WALL_EPOCH} + INTERVAL '0.000001' SECOND * {micros})"


def _counted(rows: list[Row], key: str) -> NumberCounts | None:
    pairs = np.array(sorted((row[key], row["n"]) for row in rows), np.int64)
    return NumberCounts(pairs[:, 0].copy(), pairs[:, 1].copy()) if rows else None
