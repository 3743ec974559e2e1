"""The value counts of text that a cluster holds, in parts that share no value."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from operator import methodcaller
from typing import TypeVar

import numpy as np

from lakelore.lazy import lazy
from lakelore.stats.split_numbers import Ask
from lakelore.stats.text_counts import Lengths, ListedText, Predicate, Sample, TextCounts, ranked, spread

T = TypeVar("T")


@dataclass(frozen=True)
class TextPartStats:
    """The figures of one part that stay in memory."""

    total: int
    distinct: int
    highest_count: int
    lengths: Lengths

    @classmethod
    def of(cls, part: ListedText) -> "TextPartStats":
        return cls(part.total, part.distinct, part.highest_count, part.lengths)


class SplitText(TextCounts):
    def __init__(self, part_stats: Mapping[int, TextPartStats], ask: Ask) -> None:
        self._part_stats, self._ask = part_stats, ask
        self.total = sum(stats.total for stats in part_stats.values())
        self.distinct = sum(stats.distinct for stats in part_stats.values())
        self.highest_count = max(stats.highest_count for stats in part_stats.values())
        self.lengths = Lengths.merge([stats.lengths for stats in part_stats.values()])

    @lazy
    def sample(self) -> Sample:
        parts = sorted(self._part_stats)
        drawn = [parts[at] for at in spread(len(parts), np.array([self._part_stats[part].total for part in parts]))]
        answers = self._ask({part: partial(_some_rows, size) for part, size in Counter(drawn).items()})
        remaining = {part: iter(values) for part, values in answers.items()}
        return Sample([next(remaining[part]) for part in drawn])

    def each(self, question: Callable[[ListedText], T]) -> list[T]:
        return list(self._ask(dict.fromkeys(self._part_stats, question)).values())

    def rows_where(self, predicate: Predicate) -> int:
        return sum(self.each(methodcaller("rows_where", predicate)))

    def _look_up(self, limit: int, least_count: int) -> list[tuple[bytes, int]]:
        parts = [part for part, stats in self._part_stats.items() if stats.highest_count >= least_count]
        tops = self._ask(dict.fromkeys(parts, methodcaller("top", limit, least_count)))
        return ranked((item for top in tops.values() for item in top), limit)


def _some_rows(size: int, part: ListedText) -> list[bytes]:
    return part.sample.thinned(size)
