"""What executors do: count a split into runs of value counts, cut those into parts, and merge each part."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np
import pyarrow as pa

from lakelore.engines.chunks import Chunk, chunks_of
from lakelore.engines.counting import count_chunks
from lakelore.engines.engine import Measures
from lakelore.engines.measures import CounterPlan
from lakelore.engines.spark.shuffle_records import ShuffleRecord
from lakelore.stats.number_counts import Number, NumberCounts
from lakelore.stats.split_numbers import SplitPoint, cuts_between, split_points
from lakelore.stats.text_counts import ListedText
from lakelore.stats.value_counts import Mergeable, ValueCounts, merge_values

STATS = -1
"""The part number of records that hold `RunStats`. Runs have the part number 0 until they are cut."""

_RUN_BYTES = 128 << 20
_MIN_RUN_ROWS = 1 << 16
_SPLIT_POINTS = 16
_TEXT_ENTRY_BYTES = 32
_SEED = 0x452821E638D01377


@dataclass(frozen=True)
class RunStats:
    """Describes one run, or all runs of a measure."""

    totals: ValueCounts
    """The counts without their values."""
    entries: int = 0
    points: list[SplitPoint] = field(default_factory=list)
    cuts: Sequence[Number] = ()
    """The values at which the parts begin. Text is partitioned by hash, so for text only the number of cuts matters."""


def count_split(
    measures: Measures, side: int, number: int, batches: Iterator[pa.RecordBatch]
) -> Iterator[ShuffleRecord]:
    """Yields a run and its statistics, for each measure and each stretch of rows that fits in memory."""
    chunks = chunks_of(batches)
    for serial, first in enumerate(chunks):
        plan = CounterPlan(max(_RUN_BYTES * first.rows // (first.bytes + 1), _MIN_RUN_ROWS))
        _, finishes = count_chunks(measures, _one_run_of(chain([first], chunks)), plan)
        origin = number << 24 | serial << 1 | side
        for slot, finish in enumerate(finishes):
            counts = finish()
            yield ShuffleRecord(slot, STATS, origin, _stats_of(counts, number + 31 * serial))
            if counts.values:
                yield ShuffleRecord(slot, 0, origin, (side, counts.values))


def _one_run_of(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    size = 0
    for chunk in chunks:
        yield chunk
        if (size := size + chunk.bytes) >= _RUN_BYTES:
            return


def _stats_of(counts: ValueCounts, serial: int) -> RunStats:
    totals, run = replace(counts, values=None), counts.values
    if isinstance(run, NumberCounts):
        return RunStats(totals, len(run.values), split_points(run, serial, _SPLIT_POINTS))
    if isinstance(run, ListedText):
        return RunStats(totals, max(run.distinct, run.values.nbytes // _TEXT_ENTRY_BYTES))
    return RunStats(totals, 1 if run else 0)


def planned(runs: Iterable[RunStats], part_entries: int) -> RunStats:
    """Adds up the runs' statistics, and chooses the cuts that give parts of about `part_entries` entries."""
    runs = list(runs)
    entries, points = sum(run.entries for run in runs), [point for run in runs for point in run.points]
    cuts = cuts_between(points, part_entries) if points else range(max(0, entries - 1) // part_entries)
    return RunStats(ValueCounts.merge([run.totals for run in runs]), entries, [], cuts)


def cut(cuts: Sequence[Number], record: ShuffleRecord) -> Iterator[ShuffleRecord]:
    side, run = record.content
    pieces: Iterable[Mergeable | None]
    if isinstance(run, NumberCounts):
        pieces = (piece.compact() if piece else None for piece in run.cut(cuts))
    else:
        from lakelore.engines.counters.digests import as_series

        parts = (as_series(run.values).hash(_SEED).to_numpy() % np.uint64(len(cuts) + 1)).astype(np.int32)
        members = np.split(parts.argsort(kind="stable"), np.bincount(parts).cumsum()[:-1])
        pieces = (run.subset(positions) if len(positions) else None for positions in members)
    return (
        ShuffleRecord(record.slot, part, record.origin, (side, piece)) for part, piece in enumerate(pieces) if piece
    )


def merged(contents: Iterable[tuple[int, Mergeable]], sides: int = 1) -> list[Mergeable | None]:
    """Merges the runs into one for each side of a join."""
    runs: list[list[Mergeable]] = [[] for _ in range(sides)]
    for side, run in contents:
        runs[side].append(run)
    return list(map(merge_values, runs))
