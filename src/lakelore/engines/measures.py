"""What an engine can be asked to count. A measure says which values, and what to make of their counts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import Any, Generic, Protocol, TypeVar, cast

import numpy as np
import pyarrow as pa

from lakelore.engines.chunks import Chunk
from lakelore.engines.counters.key_encoding import Encoding, key_values
from lakelore.engines.counters.memory_limit import DIGEST_BYTES, SORTED_BYTES, UNBOUNDED, MemoryLimit
from lakelore.engines.counters.numbers import NumberCounter
from lakelore.engines.counters.recorder import DigestRecorder
from lakelore.engines.counters.shards import Crew
from lakelore.engines.counters.text import TextCounter
from lakelore.model.schema import FieldPath
from lakelore.sources.arrays import number_array
from lakelore.stats.correlation import Correlations
from lakelore.stats.value_counts import ValueCounts
from lakelore.stats.values import is_bytes, is_countable, is_text

T = TypeVar("T")
S = TypeVar("S")

_CORRELATION_CELLS = 1 << 19


@dataclass(frozen=True)
class CounterPlan:
    """What a counter may expect and use."""

    expected_rows: int
    memory: MemoryLimit = UNBOUNDED
    rescan: Callable[[Sequence[str]], Iterator[Chunk]] | None = None
    """Reads some columns of the same rows again. Without it, the counts must be ones that can be merged."""
    recorder: DigestRecorder | None = None


@dataclass(frozen=True)
class Retention:
    """What the cache may keep of a measure's values, besides keyed digests."""

    keeps_numbers: bool = True
    shown: Collection[object] = ()
    """The text that may be kept, as a document writes it."""


class Counter(Protocol):
    def add(self, chunk: Chunk) -> None: ...

    def finish(self, rows: int) -> ValueCounts: ...


class Measure(ABC, Generic[T]):
    """Must survive pickling, since it travels to wherever the rows are."""

    columns: Sequence[str]
    type: pa.DataType
    """The type of the values that are counted."""
    cache_name: str | None = None
    """The name under which a table's cache keeps the counts. Without one, they are never cached."""
    hands_over_counts = False
    """Whether the result is the counts themselves, which the caller goes on to use."""
    is_per_row = True
    """Whether each row has one value. If not, as in a list, the `rows` of its counts are its own number of values."""

    @abstractmethod
    def counter(self, plan: CounterPlan) -> Counter: ...

    @abstractmethod
    def summarize(self, counts: ValueCounts) -> T: ...

    def summarized_by(
        self, summarize: Callable[[ValueCounts], S], retention: Callable[[S], Retention | None] | None = None
    ) -> "Measure[S]":
        return _Summarized(self, summarize, retention)

    def retention(self, result: T) -> Retention | None:
        """Returns None if the counts that gave this result must not be cached."""
        return Retention()

    def method(self) -> object:
        """Returns whatever decides the counts, besides the name and the columns."""
        return None

    @property
    def held_bytes(self) -> int:
        """What its counter holds for each row at worst, when every value differs."""
        if is_text(self.type) or is_bytes(self.type):
            return 20
        if not is_countable(self.type) or pa.types.is_boolean(self.type):
            return 1
        return 8 if pa.types.is_decimal(self.type) and self.type.precision <= 18 else int(self.type.byte_width)

    @property
    def peak_bytes(self) -> int:
        """The same, while its counter finishes."""
        return DIGEST_BYTES if is_text(self.type) or is_bytes(self.type) else SORTED_BYTES


class ValueCounter:
    """Counts the values that a function takes from each chunk, with the kernel that suits their type."""

    def __init__(self, measure: Measure[T], values_of: Callable[[Chunk], pa.ChunkedArray], plan: CounterPlan) -> None:
        self._type, self._values_of, self._nulls = measure.type, values_of, 0
        self._kernel: NumberCounter | TextCounter | None = None
        if is_text(self._type) or is_bytes(self._type):
            rescan = plan.rescan
            reread = (lambda: map(values_of, rescan(measure.columns))) if rescan else None
            self._kernel = TextCounter(is_text(self._type), plan.expected_rows, reread, plan.memory, plan.recorder)
        elif is_countable(self._type):
            self._kernel = NumberCounter(self._type, plan.expected_rows, plan.memory)

    def add(self, chunk: Chunk) -> None:
        self.add_values(self._values_of(chunk))

    def add_values(self, values: pa.ChunkedArray) -> None:
        self._nulls += values.null_count
        if self._kernel:
            self._kernel.add(values)

    def absorb(self, others: Sequence["ValueCounter"], crew: Crew) -> None:
        self._nulls += sum(other._nulls for other in others)
        if self._kernel:
            self._kernel.absorb(cast("Any", [other._kernel for other in others]), crew)

    def finish(self, rows: int) -> ValueCounts:
        if not (kernel := self._kernel):
            return ValueCounts(self._type, rows, self._nulls)
        self._kernel = None  # Its buffers are freed before the counts are summarized.
        return ValueCounts(self._type, rows, self._nulls, kernel.finish(), kernel.nans, kernel.infinities)


class ColumnValues(Measure[ValueCounts]):
    """The values of a column, or of a field of its structs."""

    hands_over_counts = True

    def __init__(self, path: FieldPath, kind: pa.DataType, is_cached: bool = False) -> None:
        self.columns, self.type, self._path = path[:1], kind, path
        self.cache_name = f"values of {list(path)}" if is_cached else None

    def counter(self, plan: CounterPlan) -> Counter:
        return ValueCounter(self, itemgetter(self._path), plan)

    def summarize(self, counts: ValueCounts) -> ValueCounts:
        return counts


class RowCount(Measure[int]):
    """Reads no column."""

    columns, type = (), pa.null()

    def counter(self, plan: CounterPlan) -> Counter:
        return ValueCounter(self, lambda chunk: pa.chunked_array([], self.type), plan)

    def summarize(self, counts: ValueCounts) -> int:
        return counts.rows


class EncodedKey(Measure[ValueCounts]):
    """A key's values, as integers that compare between tables."""

    hands_over_counts = True

    def __init__(self, columns: Sequence[str], encoding: Encoding, is_cached: bool = False) -> None:
        self.columns, self.type, self._encoding = columns, pa.int64(), encoding
        style = encoding if isinstance(encoding, str) else "packed"
        self.cache_name = f"{style} key of {list(columns)}" if is_cached else None

    def method(self) -> object:
        if isinstance(self._encoding, tuple):
            (low, _), *others = self._encoding
            return low, others  # The first column's span has no part in a key, so that column may grow.
        if self._encoding == "plain":
            return None
        from lakelore.engines.counters.digests import SEEDS, probe_of

        return probe_of(SEEDS)

    def counter(self, plan: CounterPlan) -> Counter:
        # The other side of the join needs half of the memory.
        halved = CounterPlan(plan.expected_rows, plan.memory.shared_by(2))
        return ValueCounter(self, partial(key_values, self.columns, self._encoding), halved)

    def summarize(self, counts: ValueCounts) -> ValueCounts:
        return counts


class Correlation(Measure[list[list[float | None]]]):
    """Pearson's coefficient for each pair of numeric columns."""

    def __init__(self, columns: Sequence[str]) -> None:
        self.columns, self.type = columns, pa.null()

    def counter(self, plan: CounterPlan) -> Counter:
        return _CorrelationCounter(self.columns)

    def summarize(self, counts: ValueCounts) -> list[list[float | None]]:
        return (counts.values if isinstance(counts.values, Correlations) else Correlations(len(self.columns))).matrix()


class _CorrelationCounter:
    def __init__(self, columns: Sequence[str]) -> None:
        self._columns, self._found = columns, Correlations(len(columns))
        self._nan = number_array(np.array([np.nan]))[0]

    def add(self, chunk: Chunk) -> None:
        step = _CORRELATION_CELLS // (len(self._columns) + 1)
        for start in range(0, chunk.rows, step):
            parts = (chunk[name,].slice(start, step).cast(pa.float64(), safe=False) for name in self._columns)
            self._found.add(np.stack([np.from_dlpack(part.fill_null(self._nan).combine_chunks()) for part in parts]))

    def absorb(self, others: Sequence["_CorrelationCounter"], crew: Crew) -> None:
        self._found = Correlations.merge([each._found for each in (self, *others)])

    def finish(self, rows: int) -> ValueCounts:
        return ValueCounts(pa.null(), rows, 0, self._found)


class _Summarized(Measure[T]):
    def __init__(
        self,
        measure: Measure[S],
        summarize: Callable[[ValueCounts], T],
        retention: Callable[[T], Retention | None] | None,
    ) -> None:
        self.columns, self.type, self.cache_name = measure.columns, measure.type, measure.cache_name
        self.is_per_row = measure.is_per_row
        self._counter, self._summarize, self._retention = measure.counter, summarize, retention

    def retention(self, result: T) -> Retention | None:
        return self._retention(result) if self._retention else None

    def counter(self, plan: CounterPlan) -> Counter:
        return self._counter(plan)

    def summarize(self, counts: ValueCounts) -> T:
        return self._summarize(counts)
