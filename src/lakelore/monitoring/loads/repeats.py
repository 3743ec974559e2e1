"""Counts the rows of a load that equal another of its rows, or one that the table had."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa

from lakelore.engines.chunks import Chunk
from lakelore.engines.engine import Engine
from lakelore.engines.measures import Counter, CounterPlan, Measure, ValueCounter
from lakelore.model.documents import TableDoc
from lakelore.model.loads import Load
from lakelore.monitoring.loads.column_figures import Measured
from lakelore.monitoring.loads.deliveries import Delivery
from lakelore.sources.identities import partition_key
from lakelore.sources.table import DataFile, Table, expected_rows_in
from lakelore.stats.arrays import to_arrow
from lakelore.stats.value_counts import ValueCounts

# A load is compared with the table's newest rows: this many values of them, or this many times its own rows.
_OLD_VALUES = 4_000_000
_OLD_LOADS = 3
_COPIES = 30
# The last file may be far larger, as after a compaction.
_LARGEST_FILE_VALUES = 100_000_000
# Columns in which more of a load's own rows are alike cannot tell its rows from old ones.
_CHANCE_REPEATS = 0.05
# A column with this share of different values gains one for nearly every new row.
_NEARLY_UNIQUE = 0.9
_NOTABLE_SHARE = 0.02
_WHOLE_LOAD = 0.9
_WHOLE_SEARCHES = 4


class RepeatedRows(Measure[int]):
    """The rows less the different rows. Two of a million share a 64-bit digest by chance once in 30 million loads."""

    def __init__(self, columns: Sequence[str]) -> None:
        self.columns, self.type = columns, pa.int64()

    def counter(self, plan: CounterPlan) -> Counter:
        # Decoding every column at once takes the rest of the memory.
        return ValueCounter(self, self._digests, replace(plan, memory=plan.memory.shared_by(4)))

    def summarize(self, counts: ValueCounts) -> int:
        return counts.rows - counts.distinct

    def _digests(self, chunk: Chunk) -> pa.ChunkedArray:
        from lakelore.engines.row_digests import row_digests

        first, _ = row_digests(pa.table({name: chunk[name,] for name in self.columns}), self.columns)
        return pa.chunked_array([to_arrow(first.view(np.int64))])


class RepeatFinder:
    """Reads old files only where the figures at hand leave open that a load has their rows."""

    def __init__(self, engine: Engine, table: Table, doc: TableDoc, stored: TableDoc | None) -> None:
        self._engine, self._files = engine, table.read_snapshot().files
        self._timestamps = {field.name for field in table.read_snapshot().schema if pa.types.is_timestamp(field.type)}
        profiles = [each for each in doc.table_profile.column_profile if len(each.path) == 1]
        self._names = [each.name for each in profiles]
        self._unique = {each.name for each in profiles if each.distinct_count == doc.table_profile.row_count}
        earlier = stored.table_profile.column_profile if stored else ()
        self._highest = {each.name: each.max for each in earlier if each.max is not None and not each.coarsened}
        self._gains = _Gains(stored, doc) if stored else None
        self._whole_searches = _WHOLE_SEARCHES
        self._new: dict[tuple[int, int | None], tuple[Delivery, set[str]]] = {}

    def in_new_load(self, delivery: Delivery, columns: Mapping[str, Measured]) -> int:
        """Call it for the new loads in their order."""
        beyond, is_latest = set(), False
        for name, (figures, bounds) in columns.items():
            if bounds and name in self._highest:
                with suppress(TypeError):  # The column may have had another type.
                    beyond |= {name} if bounds[0] > self._highest[name] else set()
                    is_latest |= bool(figures.days) and bounds[0] == self._highest[name]
                    self._highest[name] = max(self._highest[name], bounds[1])
        self._new[delivery.written_millis, delivery.version] = delivery, beyond
        # A row with a greater day or id than the table had is not one of its rows.
        against_table = not beyond - self._stamps(columns)
        repeats = self.in_load(delivery, columns, against_table)
        return self._in_whole_table(delivery, columns, repeats) if against_table and not is_latest else repeats

    def _in_whole_table(self, delivery: Delivery, columns: Mapping[str, Measured], repeats: int) -> int:
        """Searches all files if the table has gained too few different values. `repeats` are those in the newest."""
        compared, came = self._compared(columns), delivery.change.came
        if not self._gains or not self._whole_searches or delivery.change.went or self._is_keyed(delivery, compared):
            return repeats
        rows, lacking = expected_rows_in(came), self._gains.lacking(compared)
        if lacking is None:
            # Rows of a few common values repeat by chance, so only a load that was sent again as a whole counts.
            is_in_doubt, least = not repeats and self._gains.has_no_new_value(compared), _WHOLE_LOAD * rows
        else:
            is_in_doubt, least = lacking - repeats > _NOTABLE_SHARE * rows, repeats
        if not is_in_doubt or len(old := _alike(delivery, compared)) == len(_likeliest(delivery, compared)):
            return repeats
        self._whole_searches -= 1
        found = self._among(delivery.table, [*old, *came], compared) - self._among(delivery.table, old, compared)
        return found if found >= least else repeats

    def in_load(self, delivery: Delivery, columns: Mapping[str, Measured], against_table: bool) -> int:
        compared = self._compared(columns)
        if self._is_keyed(delivery, compared):
            return 0
        came, went, earlier = delivery.change
        figures = (columns[name].figures for name in compared)
        if not against_table and not went and any(each.distinct == each.values + each.nulls for each in figures):
            return 0
        old = _likeliest(delivery, compared) if against_table else []
        if not (repeats := self._among(delivery.table, [*old, *came], compared)):
            return 0
        repeats -= self._among(delivery.table, old, compared)
        return max(repeats - (self._among(earlier, went, compared) if earlier else 0), 0)

    def replayed(self, load: Load, dates: Collection[str]) -> int:
        """Counts the rows of a new load that the table had, but for what a job makes: ids, labels and stamps.

        `dates` are the columns in which the load goes back in time.
        """
        if not (found := self._new.get((load.written_millis, load.version))) or load.removed or load.copied:
            return 0
        delivery, beyond = found
        made = beyond | self._unique | {name for name, each in load.columns.items() if each.distinct <= 1}
        compared = [name for name in self._names if name in dates or name not in made]
        table, came, old = delivery.table, delivery.change.came, _likeliest(delivery, compared)
        if not old or (own := self._among(table, came, compared)) > _CHANCE_REPEATS * load.added:
            return 0
        return self._among(table, [*old, *came], compared) - self._among(table, old, compared) - own

    def _compared(self, columns: Mapping[str, Measured]) -> list[str]:
        stamps = self._stamps(columns)
        return [name for name in self._names if name in columns and name not in stamps]

    def _is_keyed(self, delivery: Delivery, compared: Sequence[str]) -> bool:
        """Where a column has no value twice, neither has the table a row twice."""
        return delivery.table.read_snapshot().files is self._files and not self._unique.isdisjoint(compared)

    def _stamps(self, columns: Mapping[str, Measured]) -> set[str]:
        """Returns the columns that say when the load ran. A row that is loaded again differs in those."""
        times = [name for name, each in columns.items() if each.figures.days]
        stamps = {name for name in times if name in self._timestamps and columns[name].figures.distinct == 1}
        return stamps if len(stamps) < len(times) else set()

    def _among(self, table: Table, files: Sequence[DataFile], columns: Sequence[str]) -> int:
        names = set(table.read_snapshot().schema.names)
        measure = RepeatedRows([name for name in columns if name in names])
        return self._engine.count(table, [measure], files)[measure] if files and measure.columns else 0


class _Gains:
    """The different values that each column has gained since the last run. A repeated row brings none."""

    def __init__(self, before: TableDoc, now: TableDoc) -> None:
        self._rows = before.table_profile.row_count or 0
        self._added = (now.table_profile.row_count or 0) - self._rows
        self._before, after = (
            {each.name: each.distinct_count for each in doc.table_profile.column_profile if each.distinct_count}
            for doc in (before, now)
        )
        self._gains = {name: after[name] - self._before[name] for name in self._before.keys() & after.keys()}

    def has_no_new_value(self, columns: Sequence[str]) -> bool:
        return self._added > 0 and not any(self._gains.get(name) for name in columns)

    def lacking(self, columns: Sequence[str]) -> float | None:
        """Returns how many values too few the nearly unique columns have gained, or None if there is no such column."""
        shares = {name: self._before[name] / self._rows for name in columns if name in self._gains}
        # A column that is filling up gains new values more slowly than it has on average.
        lacking = [(2 * s - 1) * self._added - self._gains[name] for name, s in shares.items() if s >= _NEARLY_UNIQUE]
        return min(lacking, default=None)


def _alike(delivery: Delivery, columns: Sequence[str]) -> list[DataFile]:
    """Equal rows lie in the same partition."""

    def partition(file: DataFile) -> str:
        return partition_key(replace(file, partition={k: v for k, v in file.partition.items() if k in columns}))

    partitions = set(map(partition, delivery.change.came))
    return [file for file in delivery.stayed if partition(file) in partitions]


def _likeliest(delivery: Delivery, columns: Sequence[str]) -> list[DataFile]:
    """Returns the newest files, and those of exactly a new file's size, which it may be a copy of."""
    sizes, width = {file.size for file in delivery.change.came}, len(columns) or 1
    wanted = max(_OLD_VALUES // width, _OLD_LOADS * expected_rows_in(delivery.change.came))
    chosen, rows = [], 0
    copies: list[DataFile] = []
    for file in reversed(_alike(delivery, columns)):
        size = expected_rows_in([file])
        if rows < wanted and size <= max(wanted, _LARGEST_FILE_VALUES // width):
            chosen.append(file)
            rows += size
        elif file.size in sizes and len(copies) < _COPIES * len(delivery.change.came):
            copies.append(file)
    return [*chosen, *copies]
