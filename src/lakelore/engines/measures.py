"""What an engine can be asked to count. A measure says which values, and what to make of their counts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import Generic, Protocol, TypeVar

import numpy as np
import pyarrow as pa

from lakelore.engines.chunks import Chunk
from lakelore.engines.counters.key_encoding import Encoding, key_values
from lakelore.engines.counters.memory_limit import DIGEST_BYTES, SORTED_BYTES, UNBOUNDED, MemoryLimit
from lakelore.engines.counters.numbers import NumberCounter
from lakelore.engines.counters.text import TextCounter
from lakelore.model.schema import FieldPath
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


class Counter(Protocol):
    def add(self, chunk: Chunk) -> None: ...

    def finish(self, rows: int) -> ValueCounts: ...


class Measure(ABC, Generic[T]):
    """Must survive pickling, since it travels to wherever the rows are."""

    columns: Sequence[str]
    type: pa.DataType
    """The type of the values that are counted."""

    @abstractmethod
    def counter(self, plan: CounterPlan) -> Counter: ...

    @abstractmethod
    def summarize(self, counts: ValueCounts) -> T: ...

    def summarized_by(self, summarize: Callable[[ValueCounts], S]) -> "Measure[S]":
        return _Summarized(self, summarize)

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
            self._kernel = TextCounter(is_text(self._type), plan.expected_rows, reread, plan.memory)
        elif is_countable(self._type):
            self._kernel = NumberCounter(self._type, plan.expected_rows, plan.memory)

    def add(self, chunk: Chunk) -> None:
        values = self._values_of(chunk)
        self._nulls += values.null_count
        if self._kernel:
            self._kernel.add(values)

    def finish(self, rows: int) -> ValueCounts:
        if not (kernel := self._kernel):
            return ValueCounts(self._type, rows, self._nulls)
        self._kernel = None  # Its buffers are freed before the counts are summarized.
        return ValueCounts(self._type, rows, self._nulls, kernel.finish(), kernel.nans, kernel.infinities)


class ColumnValues(Measure[ValueCounts]):
    """The values of a column, or of a field of its structs."""

    def __init__(self, path: FieldPath, kind: pa.DataType) -> None:
        self.columns, self.type, self._path = path[:1], kind, path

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

    def __init__(self, columns: Sequence[str], encoding: Encoding) -> None:
        self.columns, self.type, self._encoding = columns, pa.int64(), encoding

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

    def add(self, chunk: Chunk) -> None:
        step = _CORRELATION_CELLS // (len(self._columns) + 1)
        for start in range(0, chunk.rows, step):
            parts = (chunk[name,].slice(start, step).cast(pa.float64(), safe=False) for name in self._columns)
            self._found.add(np.stack([part.to_numpy() for part in parts]))

    def finish(self, rows: int) -> ValueCounts:
        return ValueCounts(pa.null(), rows, 0, self._found)


class _Summarized(Measure[T]):
    def __init__(self, measure: Measure[S], summarize: Callable[[ValueCounts], T]) -> None:
        self.columns, self.type = measure.columns, measure.type
        self._counter, self._summarize = measure.counter, summarize

    def counter(self, plan: CounterPlan) -> Counter:
        return self._counter(plan)

    def summarize(self, counts: ValueCounts) -> T:
        return self._summarize(counts)
