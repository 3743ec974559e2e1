"""What executors do: count a split into runs of value counts, cut those into parts, and merge each part."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import pyarrow as pa

from lakelore.engines.chunks import Chunk, chunks_of
from lakelore.engines.counters.numbers import NumberCounter
from lakelore.engines.counters.text import TextCounter
from lakelore.engines.spark.shuffle_records import ShuffleRecord
from lakelore.stats.number_counts import Number, NumberCounts
from lakelore.stats.split_numbers import SplitPoint, cuts_between, split_points
from lakelore.stats.text_counts import ListedText
from lakelore.stats.values import is_bytes, is_countable, is_text

Run = NumberCounts | ListedText

NOTES = -1
"""The part under which notes travel. Runs travel under 0 until they are cut."""

_RUN_BYTES = 128 << 20
_SPLIT_POINTS = 16
_TEXT_ENTRY_BYTES = 32
_SEED = 0x452821E638D01377


@dataclass(frozen=True)
class Measure:
    """Values to count, which come from some of a table's columns."""

    columns: Sequence[str]
    type: pa.DataType
    values: Callable[[Chunk], pa.ChunkedArray]


@dataclass(frozen=True)
class RunStats:
    """About one run, or about all runs of a measure."""

    rows: int = 0
    nulls: int = 0
    nans: int = 0
    infinities: int = 0
    entries: int = 0
    points: list[SplitPoint] = field(default_factory=list)
    cuts: Sequence[Number] = ()
    """Where its parts begin. Text is shared out by hash, so only their number matters."""


def count_split(
    measures: Sequence[Measure], side: int, number: int, batches: Iterator[pa.RecordBatch]
) -> Iterator[ShuffleRecord]:
    """For each measure and each stretch of rows that fits in memory, a note and a run."""
    chunks = chunks_of(batches)
    for serial, first in enumerate(chunks):
        counters = [_counter_for(measure.type, _RUN_BYTES * first.rows // (first.bytes + 1)) for measure in measures]
        rows, size, nulls = 0, 0, [0] * len(measures)
        for chunk in chain([first], chunks):
            rows += chunk.rows
            for slot, (measure, counter) in enumerate(zip(measures, counters, strict=True)):
                nulls[slot] += (values := measure.values(chunk)).null_count
                if counter:
                    counter.add(values)
            if (size := size + chunk.bytes) >= _RUN_BYTES:
                break
        origin = number << 24 | serial << 1 | side
        for slot in range(len(measures)):
            counter, counters[slot] = counters[slot], None
            run = counter.finish() if counter else None
            odd = (counter.nans, counter.infinities) if counter else (0, 0)
            if isinstance(run, NumberCounts):
                extent = len(run.values), split_points(run, number + 31 * serial, _SPLIT_POINTS)
            else:
                extent = (
                    max(run.distinct, run.values.nbytes // _TEXT_ENTRY_BYTES) if isinstance(run, ListedText) else 0,
                    [],
                )
            yield ShuffleRecord(slot, NOTES, origin, RunStats(rows, nulls[slot], *odd, *extent))
            if run:
                yield ShuffleRecord(slot, 0, origin, (side, run))


def _counter_for(kind: pa.DataType, expected_rows: int) -> NumberCounter | TextCounter | None:
    if is_text(kind) or is_bytes(kind):
        return TextCounter(is_text(kind), expected_rows, None)
    return NumberCounter(kind, max(expected_rows, 1 << 16)) if is_countable(kind) else None


def planned(notes: Iterable[RunStats], part_entries: int) -> RunStats:
    """The sum of the notes, with the cuts that give parts of about so many entries."""
    sums, points = np.zeros(5, np.int64), []
    for note in notes:
        sums += (note.rows, note.nulls, note.nans, note.infinities, note.entries)
        points += note.points
    rows, nulls, nans, infinities, entries = sums.tolist()
    cuts = cuts_between(points, part_entries) if points else range(max(0, entries - 1) // part_entries)
    return RunStats(rows, nulls, nans, infinities, entries, [], cuts)


def cut(cuts: Sequence[Number], record: ShuffleRecord) -> Iterator[ShuffleRecord]:
    side, run = record.content
    pieces: Iterable[Run | None]
    if isinstance(run, NumberCounts):
        pieces = (piece and piece.compact() for piece in run.cut(cuts))
    else:
        from lakelore.engines.counters.digests import as_series

        parts = (as_series(run.values).hash(_SEED).to_numpy() % np.uint64(len(cuts) + 1)).astype(np.int32)
        members = np.split(parts.argsort(kind="stable"), np.bincount(parts).cumsum()[:-1])
        pieces = (run.subset(positions) if len(positions) else None for positions in members)
    return (
        ShuffleRecord(record.slot, part, record.origin, (side, piece)) for part, piece in enumerate(pieces) if piece
    )


def merged(contents: Iterable[tuple[int, Run]], sides: int = 1) -> list[Run | None]:
    """For each side, its runs as one."""
    runs: list[list[Run]] = [[] for _ in range(sides)]
    for side, run in contents:
        runs[side].append(run)
    return [type(own[0]).merge(own) if own else None for own in runs]  # type: ignore[arg-type]
