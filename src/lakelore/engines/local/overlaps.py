"""Measures how children's keys lie among their parents'."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from threading import Lock
from typing import TYPE_CHECKING

from lakelore.engines import sharing
from lakelore.engines.workers import Workers
from lakelore.errors import SpillError
from lakelore.model.keys import Overlap
from lakelore.sources.table import PortableTable, Table
from lakelore.stats.overlap import overlap_of

if TYPE_CHECKING:
    from lakelore.engines.counters.key_encoding import Encoding
    from lakelore.engines.spark.cluster import Cluster
    from lakelore.stats.split_numbers import Numbers

_REMOTE_AT_ONCE = 8
_SPARK_AT_ONCE = 64


@dataclass(frozen=True)
class Key:
    table_name: str
    columns: tuple[str, ...]
    encoding: "Encoding"
    sample_rows: int | None
    table: Table = field(compare=False)
    known: "Numbers | None" = field(compare=False)
    """Its values, where they are at hand."""


def read_overlaps(
    pairs: Sequence[tuple[Key, Key]], workers: Workers
) -> tuple[list[Overlap | None], dict[str, Exception]]:
    """None for a pair that cannot be read; and the errors, by table."""
    reader = _Reader(pairs, workers)
    remote = any(key.table.remote for pair in pairs for key in pair)
    at_once = _SPARK_AT_ONCE if workers.cluster else max(workers.threads, workers.affordable(_REMOTE_AT_ONCE * remote))
    with ThreadPoolExecutor(at_once) as pool:
        try:
            return list(pool.map(reader.overlap, pairs)), reader.errors
        except BaseException:
            workers.stop()
            raise


class _UnreadableError(Exception):
    pass


class _Reader:
    """Reads each key once and drops it after its last pair, as far as there is room to hold it until then."""

    def __init__(self, pairs: Sequence[tuple[Key, Key]], workers: Workers) -> None:
        self._workers = workers
        self._uses = Counter(key for pair in pairs for key in pair)
        self._table_uses = Counter(key.table_name for pair in pairs for key in pair)
        self._values: dict[Key, Numbers | None] = {}
        self._held = 0
        self._tables: dict[str, Table] = {}
        self._locks: Mapping[object, Lock] = defaultdict(Lock)
        self.errors: dict[str, Exception] = {}

    def overlap(self, pair: tuple[Key, Key]) -> Overlap | None:
        self._workers.check()
        with suppress(_UnreadableError):
            if cluster := self._workers.cluster:
                return self._on_cluster(cluster, pair)
            return overlap_of(*map(self._take, pair))
        return None

    def _take(self, key: Key) -> "Numbers | None":
        with self._locks[key]:
            values = key.known or (self._values[key] if key in self._values else self._read(key))
            self._uses[key] -= 1
            size = getattr(values, "nbytes", 0)
            if key in self._values:
                if not self._uses[key]:
                    self._held -= size
                    del self._values[key]
            elif self._uses[key] and not key.known and self._held + size <= self._workers.room.bytes // 3:
                self._held += size
                self._values[key] = values
        with self._locks[key.table_name]:
            self._table_uses[key.table_name] -= 1
            if not self._table_uses[key.table_name]:
                self._tables.pop(key.table_name, None)
        return values

    def _read(self, key: Key) -> "Numbers | None":
        from lakelore.engines.counters.key_encoding import read_key_values

        try:
            return read_key_values(self._opened(key), key.columns, key.encoding, self._workers)
        except SpillError:
            raise
        except Exception as error:
            self.errors[key.table_name] = error
            raise _UnreadableError from error

    def _opened(self, key: Key) -> Table:
        from lakelore.sources.sampling import sampled

        with self._locks[key.table_name]:
            table = self._tables[key.table_name] = self._tables.get(key.table_name) or copy(key.table)
            table.read_snapshot()
        return sampled(table, key.sample_rows)[0] if key.sample_rows else table

    def _on_cluster(self, cluster: "Cluster", pair: tuple[Key, Key]) -> Overlap | None:
        from lakelore.engines.spark import counting, measures

        try:
            if all(isinstance(key.table, PortableTable) for key in pair) and (
                small := cluster.call(_if_small, pair, sharing.SMALL_FOR_SPARK)
            ):
                self.errors |= small[1]
                return small[0][0]
            sides = [(self._opened(key), measures.encoded_key(key.columns, key.encoding)) for key in pair]
            return counting.overlap(cluster, *sides)
        except Exception as error:
            self.errors[pair[0].table_name] = error
            return None


def _if_small(pair: tuple[Key, Key], most_bytes: int) -> tuple[list[Overlap | None], dict[str, Exception]] | None:
    if any((key.table.read_snapshot().size_bytes or 0) > most_bytes for key in pair):
        return None
    with Workers.of_one_task(is_near=False) as workers:
        return read_overlaps([pair], workers)
