"""Answers what `analyze` asks inside Spark: only counts, and the bounds of time columns, leave the cluster."""

import numpy as np
import pyarrow as pa

from lakelore.sources.catalogs.spark import Row, quoted
from lakelore.sources.table import SessionTable
from lakelore.stats.number_counts import NumberCounts
from lakelore.stats.requests import Answers, KeyCounts, Request, TimeCounts

_WALL_EPOCH = "TIMESTAMP_NTZ '1970-01-01 00:00:00'"


def answer(table: SessionTable, request: Request) -> Answers:
    schema = table.read_snapshot().schema
    keys = [_key_counts(table, key) for key in request.keys]
    times = [_time_counts(table, schema.field(name), request) for name in request.times]
    tests, arguments = "", {}
    if request.pair:
        fields = [schema.field(name) for name in request.pair]
        is_zoned = any(getattr(field.type, "tz", None) for field in fields)
        first, second = (_wall_clock(field, "'UTC'", ":zone" if is_zoned else "'UTC'") for field in fields)
        tests = "".join(f", count_if({second} {sign} {first}) AS `{sign}`" for sign in ">=<")
        arguments = {"zone": request.timezone} if ":zone" in first + second else {}
    (found,) = table.query(f"SELECT count(*) AS n{tests} FROM {table.source}", **arguments)
    return Answers(found["n"], keys, times, (found[">"], found["="], found["<"]) if request.pair else None)


def _key_counts(table: SessionTable, key: tuple[str, ...]) -> KeyCounts:
    columns = list(map(quoted, key))
    has_null = " OR ".join(f"{column} IS NULL" for column in columns)
    sizes = f"SELECT {has_null} AS has_null, count(*) AS size FROM {table.source} GROUP BY {', '.join(columns)}"
    rows = table.query(f"SELECT has_null, size, count(*) AS n FROM ({sizes}) GROUP BY has_null, size")
    null_rows = sum(row["size"] * row["n"] for row in rows if row["has_null"])
    return KeyCounts(null_rows, _counted([row for row in rows if not row["has_null"]], "size"))


def _time_counts(table: SessionTable, field: pa.Field, request: Request) -> TimeCounts:
    column, wall = quoted(field.name), _wall_clock(field, ":zone", ":zone")
    if pa.types.is_date(field.type):
        stored = f"unix_date({column})"
    else:
        stored = f"unix_micros({column})" if field.type.tz else f"timestampdiff(MICROSECOND, {_WALL_EPOCH}, {column})"
    now = int(request.now.timestamp() * 10**6)
    future = f"{stored} > {now}" if getattr(field.type, "tz", None) else f"{wall} > {_from_micros(str(now), ':zone')}"
    rows = table.query(
        f"SELECT unix_date(CAST({wall} AS DATE)) AS day, count(*) AS n, count_if({future}) AS future, "
        f"min({stored}) AS low, max({stored}) AS high FROM {table.source} GROUP BY 1",
        zone=request.timezone,
    )
    days = [row for row in rows if row["day"] is not None]
    bounds = (min(row["low"] for row in days), max(row["high"] for row in days)) if days else None
    null_rows = sum(row["n"] for row in rows if row["day"] is None)
    return TimeCounts(null_rows, sum(row["future"] for row in days), bounds, _counted(days, "day"))


def _wall_clock(field: pa.Field, zone: str, own_zone: str) -> str:
    """A column on the clocks of `zone`, whatever the session's is. One without a zone is taken to be in `own_zone`."""
    if getattr(field.type, "tz", None):
        return _from_micros(f"unix_micros({quoted(field.name)})", zone)
    plain = f"CAST({quoted(field.name)} AS TIMESTAMP_NTZ)"
    return plain if zone == own_zone else f"convert_timezone({own_zone}, {zone}, {plain})"


def _from_micros(micros: str, zone: str) -> str:
    return f"convert_timezone('UTC', {zone}, {_WALL_EPOCH} + INTERVAL '0.000001' SECOND * {micros})"


def _counted(rows: list[Row], key: str) -> NumberCounts | None:
    pairs = np.array(sorted((row[key], row["n"]) for row in rows), np.int64)
    return NumberCounts(pairs[:, 0].copy(), pairs[:, 1].copy()) if rows else None
