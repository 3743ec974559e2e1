"""Asks an engine for an expression's value in each row, in a form that compares across engines."""

import math
import re
from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa

from lakelore.sources.catalogs.spark import unlogged
from lakelore.standardize.errors import SqlError
from lakelore.standardize.sql.types import type_name


def plain(value):
    """Spark's rows and Arrow's values as the same Python data."""
    if hasattr(value, "asDict"):
        value = value.asDict()
    if isinstance(value, dict):
        return [[key, plain(item)] for key, item in value.items()]
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, datetime):
        return value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
    return bytes(value) if isinstance(value, bytearray) else value


def same(ours, theirs):
    if isinstance(ours, list) and isinstance(theirs, list):
        return len(ours) == len(theirs) and all(map(same, ours, theirs))
    if isinstance(ours, float) and isinstance(theirs, float):
        return math.isclose(ours, theirs, rel_tol=1e-14) or (math.isnan(ours) and math.isnan(theirs))
    return ours == theirs and (type(ours) is type(theirs) or isinstance(ours, Decimal))


def query(expression, view, ids=None):
    rows = view if ids is None else f"(SELECT * FROM {view} WHERE id IN ({', '.join(map(str, ids))}))"
    return f"SELECT id, {re.sub(r'(?<= )odd(?=[ )])', view, expression)} AS v FROM {rows} AS here"


def embedded_answer(engine, sql):
    """The type and the values by id. Raises `SqlError`."""
    view = engine.define(sql)
    kind = engine.schema(view).field("v").type
    rows = engine.fetch(view, 10_000)
    values = rows["v"].cast(kind) if not pa.types.is_null(kind) else rows["v"]
    return type_name(kind).replace("`", ""), dict(zip(rows["id"].to_pylist(), plain(values.to_pylist()), strict=True))


def spark_answers(spark, sql):
    """The same, for each column after the first."""
    from py4j.protocol import Py4JJavaError
    from pyspark.errors import PySparkException

    try:
        with unlogged():
            frame = spark.sql(sql)
            rows = frame.collect()
    except (PySparkException, Py4JJavaError) as error:
        raise SqlError(str(error)[:300]) from None
    kinds = [field.dataType.simpleString() for field in frame.schema]
    return [(kinds[at], {row[0]: plain(row[at]) for row in rows}) for at in range(1, len(kinds))]


def spark_answer(spark, sql):
    return spark_answers(spark, sql)[0]
