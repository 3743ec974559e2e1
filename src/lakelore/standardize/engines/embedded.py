"""The embedded engine: a Sail server in this process, reached over Arrow Flight SQL, so no pyspark is involved."""

import os
import re
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from itertools import count, takewhile
from operator import methodcaller
from pathlib import Path
from shutil import rmtree
from tempfile import TemporaryDirectory
from threading import Event, Lock, Thread
from typing import TYPE_CHECKING, TypeVar

import pyarrow as pa

from lakelore.extras import needs_extra
from lakelore.sources.catalogs.spark import quoted
from lakelore.standardize.config.model import Settings
from lakelore.standardize.engines.engine import FileFormat, checksum_query
from lakelore.standardize.engines.private_port import refuse_other_clients, stop_listening
from lakelore.standardize.errors import SqlError, UnsupportedSqlError
from lakelore.standardize.sail.python_steps import requested
from lakelore.standardize.sail.queries import Translated, translate_query
from lakelore.standardize.sail.steps import USE_SPARK, RefusalError
from lakelore.standardize.sql.parsing import parse
from lakelore.standardize.sql.text import string

if TYPE_CHECKING:
    from adbc_driver_manager import AdbcConnection

T = TypeVar("T")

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
_PING_SECONDS = 300
_VIEW = re.compile(r"lakelore_\d+")
_ALL_ROWS = methodcaller("read_all")
# Staged rows are read once and then encoded anew, so they get the cheapest encoding that still saves disk.
_PARQUET = (
    "compression 'lz4_raw', dictionary_enabled 'false', statistics_enabled 'none', "
    "write_batch_size '8192', max_row_group_size '65536'"
)


@contextmanager
def embedded_engine(settings: Settings, new_folder: Callable[[], Path] | None = None) -> Iterator["EmbeddedEngine"]:
    """`new_folder` names a folder for rows that passed through Python. By default it is a temporary one."""
    if not settings.ansi or settings.time_zone.upper() not in ("UTC", "ETC/UTC"):
        raise UnsupportedSqlError(
            f"The embedded engine runs only in ANSI mode and UTC, which the config's settings change. {USE_SPARK}"
        )
    with needs_extra("standardize", "The embedded engine"):
        # The driver's DB-API layer would import Polars, and prepare each statement in a round trip of its own.
        from adbc_driver_flightsql import DatabaseOptions, connect
        from adbc_driver_manager import AdbcConnection
        from pysail.flight import FlightSqlServer
    with ExitStack() as running:
        with _environment():
            server = FlightSqlServer(ip="127.0.0.1", port=0)
            server.start(background=True)
        running.callback(server.stop)
        host, port = address = server.listening_address or ("", 0)
        options = {DatabaseOptions.WITH_MAX_MSG_SIZE.value: str(2**31 - 1)}
        database = running.enter_context(connect(f"grpc://{host}:{port}", options))
        connection = running.enter_context(AdbcConnection(database))
        engine = EmbeddedEngine(connection, new_folder or (lambda: Path(running.enter_context(TemporaryDirectory()))))
        engine.ping()
        stop_listening(address)
        refuse_other_clients(address)
        running.enter_context(_kept_connected(engine))
        yield engine


@contextmanager
def _kept_connected(engine: "EmbeddedEngine") -> Iterator[None]:
    """gRPC drops a connection that is idle for half an hour, as during a long write, and no new one can be made."""

    def ping_until_done() -> None:
        while not done.wait(_PING_SECONDS):
            with suppress(SqlError):  # The run's next query reports it.
                engine.ping()

    done, pinger = Event(), Thread(target=ping_until_done, daemon=True)
    pinger.start()
    try:
        yield
    finally:
        done.set()
        pinger.join()


@contextmanager
def _environment() -> Iterator[None]:
    added = {name: value for name, value in _ENVIRONMENT.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)


def _reading(folder: Path, kind: FileFormat, schema: pa.Schema) -> str:
    columns = ", ".join(
        f"CAST({quoted(field.name)} AS STRING) AS {quoted(field.name)}"
        if field.type == pa.string()
        else quoted(field.name)
        for field in schema
    )
    return f"SELECT {columns} FROM {kind}.{quoted(folder.as_uri() + '/')}"


class EmbeddedEngine:
    name = "embedded"
    file_format: FileFormat = "arrow"

    def __init__(self, connection: "AdbcConnection", new_folder: Callable[[], Path]) -> None:
        self._connection, self._new_folder = connection, new_folder
        self._views: dict[str, Translated] = {}
        self._numbers = count()
        self._interrupted, self._one_query = Event(), Lock()

    def ping(self) -> None:
        self._execute("SELECT 1")

    def define(self, query: str) -> str:
        views = {name: self._views[name] for name in _VIEW.findall(query) if name in self._views}
        try:
            return self._view(translate_query(parse(query), views))
        except RecursionError:
            raise UnsupportedSqlError(f"the SQL is nested too deeply for the embedded engine. {USE_SPARK}") from None

    def read_files(self, folder: Path, kind: FileFormat, schema: pa.Schema) -> str:
        return self._view(Translated(_reading(folder, kind, schema), schema, {}, {}))

    def schema(self, view: str) -> pa.Schema:
        return self._views[view].schema

    def fetch(self, view: str, limit: int) -> pa.Table:
        return self._with_python(lambda: self._execute(f"SELECT * FROM {view} LIMIT {limit}"))

    def evaluate(self, view: str) -> None:
        self._with_python(lambda: self._execute(f"SELECT * FROM {view}", lambda rows: deque(rows, maxlen=0)))

    def checksum(self, view: str) -> object:
        query = checksum_query(view, self.schema(view))  # It need not give Spark's answer, so it is not translated.
        return self._with_python(lambda: self._execute(query))[0][0].as_py()

    def write_parquet(self, view: str, folder: Path) -> None:
        def write() -> Path:
            # A failed attempt may go on writing for a moment, so each has a folder of its own.
            attempt = folder.with_name(f"{folder.name}-{next(self._numbers)}")
            target = f"DIRECTORY {string(attempt.as_uri() + '/')} USING parquet OPTIONS ({_PARQUET})"
            try:
                self._execute(f"INSERT OVERWRITE {target} SELECT * FROM {view}")
            except SqlError:
                rmtree(attempt, ignore_errors=True)
                raise
            return attempt

        with suppress(FileNotFoundError):  # Without rows, Sail makes no folder.
            self._with_python(write).rename(folder)

    def _view(self, translated: Translated) -> str:
        view = f"lakelore_{next(self._numbers)}"
        self._execute(f"CREATE TEMPORARY VIEW {view} AS {translated.sql}")
        self._views[view] = translated
        return view

    def _with_python(self, attempt: Callable[[], T]) -> T:
        """Makes the attempt again after each Python step that it asks for."""
        while True:
            try:
                return attempt()
            except SqlError as error:
                step = requested(str(error))
                view = next((name for name, each in self._views.items() if step in each.layers), None)
                if view is None:
                    raise
            self._compute(view, step)

    def _compute(self, view: str, step: str) -> None:
        translated, layer = self._views[view], self._views[view].layers[step]

        def save(rows: pa.RecordBatchReader) -> str:
            batches = takewhile(lambda _: not self._interrupted.is_set(), layer.answered(rows))
            schema, folder = next(batches).schema, self._new_folder()
            folder.mkdir(exist_ok=True)
            with pa.ipc.new_file(str(folder / "0.arrow"), schema) as file:
                for batch in batches:
                    file.write_batch(batch)
            return f"({_reading(folder, 'arrow', schema)})"

        def answers() -> str:
            available = self._execute(f"SELECT * FROM {layer.source} LIMIT 0").column_names
            return str(self._execute(layer.input_query(available, translated.sql, translated.layers.values()), save))

        translated.replace(layer, layer.reading(self._with_python(answers)))
        stale = {view}  # A view keeps the plans of those that it reads.
        for name, each in self._views.items():
            if name == view or stale & set(_VIEW.findall(each.sql)):
                stale.add(name)
                self._execute(f"CREATE OR REPLACE TEMPORARY VIEW {name} AS {each.sql}")

    def _execute(self, sql: str, read: Callable[[pa.RecordBatchReader], object] = _ALL_ROWS) -> pa.Table:
        from adbc_driver_manager import AdbcStatement, Error

        def work() -> object:
            statement.set_sql_query(sql)
            with pa.RecordBatchReader.from_stream(statement.execute_query()[0]) as rows:
                return read(rows)

        try:
            # The query runs on another thread, so that this one can take Ctrl-C and cancel the query.
            with self._one_query, AdbcStatement(self._connection) as statement, ThreadPoolExecutor(1) as worker:
                self._interrupted.clear()
                running = worker.submit(work)
                try:
                    while not running.done():  # Sail's own signal handler keeps a plain wait from being interrupted.
                        wait([running], _POLL_SECONDS)
                except KeyboardInterrupt:
                    self._interrupted.set()
                    while not running.done():
                        with suppress(Error):
                            statement.cancel()
                        time.sleep(_POLL_SECONDS)  # Also lets its writers stop before their folder is removed.
                    raise
                return running.result()
        except RefusalError as reason:
            raise UnsupportedSqlError(f"the embedded engine may differ from Spark: {reason}. {USE_SPARK}") from None
        except (Error, OSError, pa.ArrowException) as error:
            cause = re.sub(r" \(\w+; (?:DoGet|Execute|Prepare).*", "", str(error), flags=re.DOTALL)
            raise SqlError(re.sub(r"^(?:\w+: |\[FlightSQL\] |(?:\w+ error|error in \w+): )+", "", cause)) from None
