"""The threads, the memory and, where there is one, the cluster that a run counts with."""

import os
from concurrent.futures import CancelledError, ThreadPoolExecutor
from threading import Event
from typing import TYPE_CHECKING, Any, Self

from lakelore.engines import budget
from lakelore.engines.counters.memory_limit import MemoryLimit
from lakelore.errors import InputError
from lakelore.lazy import lazy
from lakelore.sources.table import PortableTable, SparkRows, Table

if TYPE_CHECKING:
    from lakelore.engines.spark.cluster import Cluster

_TASK_BYTES = 1 << 30


class Workers:
    """Shared by all tables of a run, so that large tables together hold no more than one would."""

    def __init__(self, threads: int | None = None, memory: str | int | None = None, spark: Any = None) -> None:
        if threads is not None and (isinstance(threads, bool) or not isinstance(threads, int) or threads < 1):
            raise InputError(f"threads must be a whole number, 1 or more, not {threads!r}.")
        self.cores = threads or usable_cores()
        self._memory = None if memory is None else budget.parse_memory(memory)
        self._spark = spark
        self._reserved = budget.PROCESS_BYTES
        self.stopping = Event()
        self.hands_back_values = spark is None

    @classmethod
    def of_one_task(cls, is_near: bool) -> Self:
        """For small tables in another process. From one that is not on this machine, only summaries come back."""
        workers = cls(1, _TASK_BYTES)
        workers.hands_back_values = is_near
        return workers

    @lazy
    def memory(self) -> int:
        return self._memory or budget.default_memory()

    @lazy
    def threads(self) -> int:
        """Fewer than were allowed, where memory would not go round."""
        return max(
            1, min(self.cores, (self.memory - self._reserved) // (budget.SCAN_BYTES + 2 * budget.LEAST_COUNTER_BYTES))
        )

    @lazy
    def room(self) -> MemoryLimit:
        """For the counters of each thread."""
        share = (self.memory - self._reserved) // self.threads - budget.SCAN_BYTES
        return MemoryLimit(max(share, budget.LEAST_COUNTER_BYTES), self.check)

    @lazy
    def pool(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(self.threads, thread_name_prefix="lakelore-count")

    @property
    def cluster(self) -> "Cluster | None":
        return None if self._spark is None else self._cluster

    def cluster_for(self, table: Table) -> "Cluster | None":
        """Rows that only Spark can read are counted there. Those that are in this process are counted here."""
        if isinstance(table, SparkRows):
            self._spark = self._spark or table.session
            return self.cluster
        return self.cluster if self._spark is not None and isinstance(table, PortableTable) else None

    def reserve_processes(self, wanted: int) -> int:
        """Sets memory aside for up to so many further processes, before any counting. Returns for how many."""
        each = budget.PROCESS_BYTES + budget.LEAST_COUNTER_BYTES
        count = min(wanted, self.cores, (self.memory - budget.LEAST_BYTES) // each) if wanted > 1 else 0
        count = count if count > 1 else 0
        self._reserved += count * each
        return count

    def affordable(self, tables: int) -> int:
        """How many of so many tables may be open at once. Small ones are counted outside the pool."""
        return tables if self._memory is None else max(1, min(tables, self._memory // (3 * budget.SCAN_BYTES)))

    def check(self) -> None:
        """Called between two steps of any long work."""
        if self.stopping.is_set():
            raise CancelledError
        self._tidier.tidy()

    @lazy
    def _tidier(self) -> budget.AllocatorTrimmer:
        return budget.AllocatorTrimmer(self.memory)

    @lazy
    def _cluster(self) -> "Cluster":
        from lakelore.engines.spark.cluster import Cluster

        return Cluster(self._spark)

    def __enter__(self) -> Self:
        return self

    def stop(self) -> None:
        """Scans that are under way end at their next batch."""
        self.stopping.set()
        if cluster := vars(self).get("_cluster"):
            cluster.cancel()

    def __exit__(self, *_: object) -> None:
        self.stop()
        if pool := vars(self).get("pool"):
            pool.shutdown()


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
