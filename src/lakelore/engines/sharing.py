"""Shares out a lake's small tables whole. They are mostly work for the interpreter, which threads cannot share."""

from collections.abc import Callable, Sequence
from threading import Semaphore
from typing import TypeVar

from lakelore.engines.helper_processes import HelperProcesses
from lakelore.engines.workers import Workers
from lakelore.sources.naming import NamedTable
from lakelore.sources.table import PortableTable, Table

T = TypeVar("T")

SMALL_FOR_SPARK = 32 << 20
_SMALL_FOR_HELPERS = 4 << 20
_TABLES_PER_HELPER = 30
_MOST_HELPERS = 8
_REMOTE_TABLES_AT_ONCE = 16
_SPARK_TABLES_AT_ONCE = 256


class Sharing:
    def __init__(self, workers: Workers, tables: Sequence[NamedTable]) -> None:
        self._workers = workers
        local = 0 if workers.cluster else sum(not table.found.remote for table in tables)
        self._helpers = HelperProcesses(workers.reserve_processes(min(local // _TABLES_PER_HELPER, _MOST_HELPERS)))
        # Tables in an object store mostly wait, so more are opened than there are cores.
        here = workers.affordable(max(workers.cores + 1, _REMOTE_TABLES_AT_ONCE * (local < len(tables))))
        self._here = Semaphore(here)
        self.tables_at_once = _SPARK_TABLES_AT_ONCE if workers.cluster else here

    def close(self) -> None:
        self._helpers.close()

    def read(self, table: Table, read: Callable[[Table, Workers], T], reads_rows: bool = True) -> T:
        """`read` and its result must survive pickling."""
        result: T | None = None
        if isinstance(table, PortableTable):
            if cluster := self._workers.cluster:
                result = cluster.call(_read_if_small, table, read, SMALL_FOR_SPARK if reads_rows else None, False)
            elif self._helpers.count and not table.remote:
                result = self._helpers.call(
                    _read_if_small, table, read, _SMALL_FOR_HELPERS if reads_rows else None, True
                )
        if result is not None:
            return result
        with self._here:
            return read(table, self._workers)


def _read_if_small(
    table: Table, read: Callable[[Table, Workers], T], most_bytes: int | None, is_near: bool
) -> T | None:
    """Large tables are left to the run's own workers, which bound their memory."""
    if most_bytes is not None and (table.read_snapshot().size_bytes or 0) > most_bytes:
        return None
    with Workers.of_one_task(is_near) as workers:
        return read(table, workers)
