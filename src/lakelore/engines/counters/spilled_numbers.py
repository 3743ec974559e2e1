"""Sorted runs of value counts on disk, merged one range of values at a time."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from lakelore.engines.counters.spill import SpillFile
from lakelore.stats.number_counts import NumberCounts
from lakelore.stats.split_numbers import PartStats, SplitNumbers, SplitPoint, cuts_between, split_points

T = TypeVar("T")

_SPLIT_POINTS = 256
# Larger ranges merge no faster.
_MAX_ENTRIES = 1 << 21


class _Stored:
    def __init__(self, counted: NumberCounts, file: SpillFile) -> None:
        self._values = file.put(counted.values)
        self._counts = None if counted.counts is None else file.put(counted.counts)

    def read(self, start: int = 0, stop: int | None = None) -> NumberCounts:
        return NumberCounts(self._values.read(start, stop), self._counts.read(start, stop) if self._counts else None)


class SpilledRuns:
    def __init__(self) -> None:
        self._file = SpillFile()
        self._runs: list[_Stored] = []
        self._points: list[SplitPoint] = []

    def add(self, run: NumberCounts) -> None:
        self._points += split_points(run, len(self._runs), _SPLIT_POINTS)
        self._runs.append(_Stored(run, self._file))

    def merge(self, entries: int, check: Callable[[], None]) -> SplitNumbers:
        """Merges the runs, with about `entries` entries in memory at a time. `check` raises if the work must stop."""
        cuts, file = cuts_between(self._points, min(entries, _MAX_ENTRIES)), SpillFile()
        bounded = [(run, run.read().bounds_at(cuts)) for run in self._runs]
        part_stats, parts = {}, {}
        for at in range(len(cuts) + 1):
            check()
            slices = (run.read(*bounds[at : at + 2]) for run, bounds in bounded if bounds[at] < bounds[at + 1])
            if compact := [piece.compact() for piece in slices]:
                part = NumberCounts.merge(compact)
                part_stats[at], parts[at] = PartStats.of(part), _Stored(part, file)

        def ask(questions: Mapping[int, Callable[[NumberCounts], T]]) -> dict[int, T]:
            return {at: question(parts[at].read()) for at, question in questions.items()}

        return SplitNumbers(part_stats, ask)
