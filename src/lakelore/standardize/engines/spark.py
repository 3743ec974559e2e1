"""Runs the plan on a Spark session, and leaves the session as it found it."""

import re
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from lakelore.sources.catalogs.spark import quoted, unlogged
from lakelore.sources.spark_schema import arrow_schema
from lakelore.sources.table import SparkDataFrame, SparkSession
from lakelore.standardize.config.model import Settings
from lakelore.standardize.engines.engine import FileFormat, checksum_query
from lakelore.standardize.errors import SqlError
from lakelore.standardize.sql.text import parenthesized
from lakelore.standardize.sql.types import field_as_spark_reads, type_name
from lakelore.storage.secrets import scrub

# With these options, other readers get the same dates, times and variants from Spark's Parquet files as Spark does.
_PORTABLE_FILES = {
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
    "spark.sql.variant.writeShredding.enabled": "false",
}


@contextmanager
def spark_engine(session: SparkSession, settings: Settings) -> Iterator["SparkSqlEngine"]:
    options = {"spark.sql.ansi.enabled": str(settings.ansi).lower(), "spark.sql.session.timeZone": settings.time_zone}
    with ExitStack() as cleanup:
        with spark_errors():
            cleanup.enter_context(configured(session, options))
        yield SparkSqlEngine(session, cleanup)


@contextmanager
def configured(session: SparkSession, options: Mapping[str, str]) -> Iterator[None]:
    with ExitStack() as restore:
        for key, value in options.items():
            before = session.conf.get(key, None)
            session.conf.set(key, value)
            if before is None:
                restore.callback(session.conf.unset, key)
            else:
                restore.callback(session.conf.set, key, before)
        yield


@contextmanager
def spark_errors() -> Iterator[None]:
    """Turns Spark's errors into `SqlError`, with Spark's own message and without the JVM's stack trace."""
    try:
        with unlogged():
            yield
    except Exception as error:
        if not type(error).__module__.startswith(("pyspark", "py4j")):
            raise
        causes = re.findall(r"\[[A-Z_.]{6,}\] .*", str(error)) or [" ".join(str(error).strip().splitlines()[:2])]
        raise SqlError(scrub(re.sub(r" SQLSTATE: \w+.*", "", causes[-1]))) from None


def parses_on(session: SparkSession, expression: str) -> bool:
    """Returns whether Spark's own parser takes the expression. Without a session, it does not."""
    if session is None:
        return False
    try:
        with spark_errors():
            session.sql(f"SELECT {parenthesized(expression)}")
    except SqlError as error:
        return "SYNTAX" not in str(error).partition("]")[0]
    return True


def _plain(value: Any) -> Any:
    """Returns what Spark collected as data that Arrow takes."""
    if type(value).__name__ == "VariantVal":
        return {"metadata": bytes(value.metadata), "value": bytes(value.value)}
    if hasattr(value, "asDict"):
        value = value.asDict()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return list(map(_plain, value)) if isinstance(value, list) else value


class SparkSqlEngine:
    name = "spark"
    file_format: FileFormat = "parquet"

    def __init__(self, session: SparkSession, cleanup: ExitStack) -> None:
        self.session = session
        self._cleanup = cleanup

    def register(self, frame: SparkDataFrame) -> str:
        view = f"lakelore_{uuid.uuid4().hex}"
        frame.createTempView(view)
        self._cleanup.callback(self.session.catalog.dropTempView, view)
        return view

    def define(self, query: str) -> str:
        # Spark would replace ${name} before it parses, even inside quotes.
        verbatim = {"spark.sql.variable.substitute": "false"} if "${" in query else {}
        with spark_errors(), configured(self.session, verbatim):
            return self.register(self.session.sql(query))

    def read_files(self, folder: Path, kind: FileFormat, schema: pa.Schema) -> str:
        columns = ", ".join(f"{quoted(field.name)} {type_name(field.type)}" for field in schema)
        not_a_glob = re.sub(r"[\[\]{}*?\\]", r"\\\g<0>", folder.as_posix())
        with spark_errors():
            reader = self.session.read.schema(columns).option("datetimeRebaseMode", "CORRECTED")
            return self.register(reader.parquet(f"file:{not_a_glob}"))

    def schema(self, view: str) -> pa.Schema:
        with spark_errors():
            stored = arrow_schema(self.session.table(view).schema.json())
        return pa.schema((field.name, field_as_spark_reads(field)) for field in stored)

    def fetch(self, view: str, limit: int) -> pa.Table:
        with spark_errors():
            rows = self.session.table(view).limit(limit)
            # Spark 3 has no toArrow.
            return pa.Table.from_pylist([_plain(row) for row in rows.collect()], self.schema(view))

    def evaluate(self, view: str) -> None:
        with spark_errors():
            self.session.table(view).write.format("noop").mode("overwrite").save()

    def checksum(self, view: str) -> object:
        with spark_errors():
            return self.session.sql(checksum_query(view, self.schema(view))).first()[0]

    def write_parquet(self, view: str, folder: Path) -> None:
        with spark_errors(), configured(self.session, _PORTABLE_FILES):
            self.session.table(view).write.parquet(f"file:{folder.as_posix()}")
