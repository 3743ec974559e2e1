"""The embedded engine: a Sail server in this process, reached over Arrow Flight SQL, so no pyspark is involved."""

import os
import re
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from operator import methodcaller
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from lakelore.extras import needs_extra
from lakelore.sources.catalogs.spark import quoted
from lakelore.standardize.config.model import Settings
from lakelore.standardize.engines.engine import FileFormat
from lakelore.standardize.errors import SqlError, UnsupportedSqlError
from lakelore.standardize.sail.queries import translate_query
from lakelore.standardize.sail.steps import USE_SPARK
from lakelore.standardize.sql.parsing import parse
from lakelore.standardize.sql.text import string

if TYPE_CHECKING:
    from adbc_driver_manager.dbapi import Connection, Cursor

# Sail takes its settings only from the environment, when it starts.
_ENVIRONMENT = {
    "RUST_LOG": "off",
    "SAIL_MODE": "local",
    "SAIL_RUNTIME__STACK_SIZE": str(256 << 20),
    "SAIL_TELEMETRY__EXPORT_TRACES": "false",
    "SAIL_TELEMETRY__EXPORT_METRICS": "false",
    "SAIL_TELEMETRY__EXPORT_LOGS": "false",
    "SAIL_FLIGHT__SESSION_TIMEOUT_SECS": str(30 * 86400),
}
_POLL_SECONDS = 0.25
_ALL_ROWS = methodcaller("fetch_arrow_table")
# Staged rows are read once and then encoded anew, so they get the cheapest encoding that still saves disk.
_PARQUET = (
    "compression 'lz4_raw', dictionary_enabled 'false', statistics_enabled 'none', "
    "write_batch_size '8192', max_row_group_size '65536'"
)


@contextmanager
def embedded_engine(settings: Settings) -> Iterator["EmbeddedEngine"]:
    if not settings.ansi or settings.time_zone.upper() not in ("UTC", "ETC/UTC"):
        raise UnsupportedSqlError(
            f"The embedded engine runs only in ANSI mode and UTC, which the config's settings change. {USE_SPARK}"
        )
    with needs_extra("standardize", "The embedded engine"):
        from adbc_driver_flightsql import DatabaseOptions, dbapi
        from pysail.flight import FlightSqlServer
    with ExitStack() as running:
        with _environment():
            server = FlightSqlServer(ip="127.0.0.1", port=0)
            server.start(background=True)
        running.callback(server.stop)
        host, port = server.listening_address or ("", 0)
        options = {DatabaseOptions.WITH_MAX_MSG_SIZE.value: str(2**31 - 1)}
        yield EmbeddedEngine(running.enter_context(dbapi.connect(f"grpc://{host}:{port}", options, autocommit=True)))


@contextmanager
def _environment() -> Iterator[None]:
    added = {name: value for name, value in _ENVIRONMENT.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)


class EmbeddedEngine:
    name = "embedded"
    file_format: FileFormat = "arrow"

    def __init__(self, connection: "Connection") -> None:
        self._connection = connection
        self._schemas: dict[str, pa.Schema] = {}
        self._numbers = count()

    def define(self, query: str) -> str:
        try:
            return self._view(*translate_query(parse(query), self._schemas))
        except RecursionError:
            raise UnsupportedSqlError(f"the SQL is nested too deeply for the embedded engine. {USE_SPARK}") from None

    def read_files(self, folder: Path, kind: FileFormat, schema: pa.Schema) -> str:
        columns = ", ".join(
            f"CAST({quoted(field.name)} AS STRING) AS {quoted(field.name)}"
            if field.type == pa.string()
            else quoted(field.name)
            for field in schema
        )
        return self._view(f"SELECT {columns} FROM {kind}.{quoted(folder.as_uri() + '/')}", schema)

    def schema(self, view: str) -> pa.Schema:
        return self._schemas[view]

    def fetch(self, view: str, limit: int) -> pa.Table:
        return self._execute(f"SELECT * FROM {view} LIMIT {limit}")

    def evaluate(self, view: str) -> None:
        self._execute(f"SELECT * FROM {view}", lambda cursor: deque(cursor.fetch_record_batch(), maxlen=0))

    def write_parquet(self, view: str, folder: Path) -> None:
        directory = string(folder.as_uri() + "/")
        self._execute(f"INSERT OVERWRITE DIRECTORY {directory} USING parquet OPTIONS ({_PARQUET}) SELECT * FROM {view}")

    def _view(self, sql: str, schema: pa.Schema) -> str:
        view = f"lakelore_{next(self._numbers)}"
        self._execute(f"CREATE TEMPORARY VIEW {view} AS {sql}")
        self._schemas[view] = schema
        return view

    def _execute(self, sql: str, read: Callable[["Cursor"], object] = _ALL_ROWS) -> pa.Table:
        from adbc_driver_manager import Error

        def work() -> object:
            cursor.execute(sql)
            return read(cursor)

        try:
            # The query runs on another thread, so that this one can take Ctrl-C and cancel the query.
            with self._connection.cursor() as cursor, ThreadPoolExecutor(1) as worker:
                running = worker.submit(work)
                try:
                    while not running.done():  # Sail's own signal handler keeps a plain wait from being interrupted.
                        wait([running], _POLL_SECONDS)
                except KeyboardInterrupt:
                    while not running.done():
                        with suppress(Error):
                            cursor.adbc_cancel()
                        time.sleep(_POLL_SECONDS)  # Also lets its writers stop before their folder is removed.
                    raise
                return running.result()
        except (Error, OSError, pa.ArrowException) as error:
            cause = re.sub(r" \(\w+; (?:DoGet|Execute|Prepare).*", "", str(error), flags=re.DOTALL)
            raise SqlError(re.sub(r"^(?:\w+: |\[FlightSQL\] |(?:\w+ error|error in \w+): )+", "", cause)) from None
