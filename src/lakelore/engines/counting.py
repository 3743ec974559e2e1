"""The one loop that counts, in a thread of this machine or on a Spark executor."""

from collections.abc import Callable, Iterable
from functools import partial

from lakelore.engines.chunks import Chunk
from lakelore.engines.counters.memory_limit import MemoryLimit
from lakelore.engines.engine import Measures
from lakelore.engines.measures import CounterPlan
from lakelore.stats.value_counts import ValueCounts

Finish = Callable[[], ValueCounts]
"""May be called once, from any thread. It frees the counter's buffers."""


def count_chunks(measures: Measures, chunks: Iterable[Chunk], plan: CounterPlan) -> tuple[int, list[Finish]]:
    """Returns the number of rows, and for each measure a function that finishes its counts."""
    peaks = [measure.peak_bytes for measure in measures]
    total = sum(peaks)
    shares = {peak: MemoryLimit(plan.memory.bytes * peak // total, plan.memory.check) for peak in set(peaks)}
    plans = {peak: CounterPlan(plan.expected_rows, share, plan.rescan) for peak, share in shares.items()}
    counters = {slot: measure.counter(plans[peaks[slot]]) for slot, measure in enumerate(measures)}
    rows = 0
    for chunk in chunks:
        rows += chunk.rows
        for counter in counters.values():
            counter.add(chunk)

    def finish(slot: int) -> ValueCounts:
        return counters.pop(slot).finish(rows)

    return rows, [partial(finish, slot) for slot in counters]


def columns_read_by(measures: Measures) -> list[str]:
    return list(dict.fromkeys(name for measure in measures for name in measure.columns))
