"""The one loop that counts, in a thread of this machine or on a Spark executor."""

from collections import deque
from collections.abc import Iterable, Iterator

from lakelore.engines.chunks import Chunk
from lakelore.engines.counters.memory_limit import MemoryLimit
from lakelore.engines.engine import Measures
from lakelore.engines.measures import CounterPlan
from lakelore.stats.value_counts import ValueCounts


def count_chunks(measures: Measures, chunks: Iterable[Chunk], plan: CounterPlan) -> tuple[int, Iterator[ValueCounts]]:
    """Returns the number of rows, and each measure's counts. Those are finished in turn, to hold one at a time."""
    peaks = [measure.peak_bytes for measure in measures]
    total = sum(peaks)
    shares = {peak: MemoryLimit(plan.memory.bytes * peak // total, plan.memory.check) for peak in set(peaks)}
    plans = {peak: CounterPlan(plan.expected_rows, share, plan.rescan) for peak, share in shares.items()}
    counters = deque(measure.counter(plans[peak]) for measure, peak in zip(measures, peaks, strict=True))
    rows = 0
    for chunk in chunks:
        rows += chunk.rows
        for counter in counters:
            counter.add(chunk)
    return rows, (counters.popleft().finish(rows) for _ in measures)


def columns_read_by(measures: Measures) -> list[str]:
    return list(dict.fromkeys(name for measure in measures for name in measure.columns))
