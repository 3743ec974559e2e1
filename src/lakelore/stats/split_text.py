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
from lakelore.stats.text_counts import Lengths, ListedText, Sample, Test, TextCounts, ranked, spread

T = TypeVar("T")


@dataclass(frozen=True)
class TextOutline:
    """What is kept at hand of one part."""

    total: int
    distinct: int
    highest_count: int
    lengths: Lengths

    @classmethod
    def of(cls, part: ListedText) -> "TextOutline":
        return cls(part.total, part.distinct, part.highest_count, part.lengths)


class SplitText(TextCounts):
    def __init__(self, outlines: Mapping[int, TextOutline], ask: Ask) -> None:
        self._outlines, self._ask = outlines, ask
        self.total = sum(outline.total for outline in outlines.values())
        self.distinct = sum(outline.distinct for outline in outlines.values())
        self.highest_count = max(outline.highest_count for outline in outlines.values())
        self.lengths = Lengths.merge([outline.lengths for outline in outlines.values()])

    @lazy
    def sample(self) -> Sample:
        parts = sorted(self._outlines)
        drawn = [parts[at] for at in spread(len(parts), np.array([self._outlines[part].total for part in parts]))]
        answers = self._ask({part: partial(_some_rows, size) for part, size in Counter(drawn).items()})
        remaining = {part: iter(values) for part, values in answers.items()}
        return Sample([next(remaining[part]) for part in drawn])

    def each(self, question: Callable[[ListedText], T]) -> list[T]:
        return list(self._ask(dict.fromkeys(self._outlines, question)).values())

    def rows_where(self, test: Test) -> int:
        return sum(self.each(methodcaller("rows_where", test)))

    def _look_up(self, limit: int, least_count: int) -> list[tuple[bytes, int]]:
        parts = [part for part, outline in self._outlines.items() if outline.highest_count >= least_count]
        tops = self._ask(dict.fromkeys(parts, methodcaller("top", limit, least_count)))
        return ranked((item for top in tops.values() for item in top), limit)


def _some_rows(size: int, part: ListedText) -> list[bytes]:
    return part.sample.thinned(size)
