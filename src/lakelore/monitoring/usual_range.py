"""The range in which a series' next figure is expected, given its level, its drift and its seasons."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from statistics import median

FEWEST_FIGURES = 6

_DAY = 86400
_WEEK = 7 * _DAY
_MOST_ERRORS = 40
_FEWEST_ERRORS = 5
_SCHEDULED_SECONDS = 600


@dataclass(frozen=True)
class Leeway:
    """In the series' own unit."""

    least: float
    """A smaller move never matters."""
    gross: float
    """A larger one matters even while the history is too short to tell."""
    weekend: float
    """The same, for the first weekend, or the first working day."""
    caution: float = 1


def broken_range(times: Sequence[float], figures: Sequence[float], leeway: Leeway) -> tuple[float, float] | None:
    """The range that the last figure left, or None. Times ascend, in seconds on the wall clock."""
    *earlier, figure = figures
    if not earlier or all(abs(figure - other) <= leeway.least for other in earlier[-_MOST_ERRORS:]):
        return None
    series = _Series(times, figures)
    ranges = [found for peers in series.seasons() if (found := series.range_by(peers, leeway))]
    is_scheduled, span = series.step >= _SCHEDULED_SECONDS, times[-1] - times[0]
    is_new_day = is_scheduled and span < _WEEK and not series.like_days(len(earlier))
    is_new_day &= len(set(map(_is_weekend, times))) > 1
    if len(earlier) < FEWEST_FIGURES or is_new_day or (is_scheduled and span < _DAY) or not ranges:
        reach = leeway.weekend if is_new_day else leeway.gross
        low, high = min(earlier) - reach, max(earlier) + reach
        return None if low <= figure <= high else (low, high)
    low, high = min(ranges, key=lambda found: found[1] - found[0])
    if low <= figure <= high:
        return None
    reach = (high - low) / 2
    # The third such figure in a row is the new normal.
    if all(abs(figure - other) <= reach for other in earlier[-2:]) and not low <= earlier[-2] <= high:
        return None
    for period in (_DAY, _WEEK):
        # Until a season has come round often enough to be learnt, what happened last time is no surprise.
        is_young = series.step < period / 2 and times[-1] - times[0] < 3 * period
        if is_young and any(abs(figure - figures[at]) <= reach for at in series.back(len(earlier), period, 2)):
            return None
    return low, high


def _is_weekend(time: float) -> bool:
    return (time // _DAY + 3) % 7 >= 5


Peers = Callable[[int], Sequence[int]]


class _Series:
    def __init__(self, times: Sequence[float], figures: Sequence[float]) -> None:
        self._times, self._figures = times, figures
        self.step = median(later - earlier for earlier, later in pairwise(times))

    def back(self, at: int, period: int, most: int) -> Iterator[int]:
        """The figures from the same time in earlier periods, latest first."""
        slack = min(self.step, _DAY) / 2
        for periods in range(1, most + 1):
            wanted = self._times[at] - periods * period
            if (found := bisect_left(self._times, wanted - slack)) < at and self._times[found] <= wanted + slack:
                yield found

    def seasons(self) -> Iterator[Peers]:
        """Ways of choosing the earlier figures that a figure should resemble."""
        yield lambda at: range(max(0, at - 15), at)
        yield lambda at: range(max(0, at - 3), at)
        if _SCHEDULED_SECONDS <= self.step < _WEEK / 2:
            yield lambda at: list(islice(self.back(at, _WEEK, 8), 5))
            yield self.like_days
            if self.step < _DAY * 0.75:
                yield lambda at: list(self.back(at, _DAY, 7))

    def like_days(self, at: int) -> list[int]:
        is_weekend = _is_weekend(self._times[at])
        return [other for other in self.back(at, _DAY, 21) if _is_weekend(self._times[other]) == is_weekend][:9]

    def range_by(self, peers_of: Peers, leeway: Leeway) -> tuple[float, float] | None:
        """As wide as these peers were wrong about the earlier figures. The worst few errors were faults themselves."""
        figures, last = self._figures, len(self._figures) - 1

        def guess(at: int) -> float | None:
            return median(figures[peer] for peer in peers) if (peers := peers_of(at)) else None

        guesses = ((at, guess(at)) for at in range(max(0, last - _MOST_ERRORS), last))
        errors = [figures[at] - guessed for at, guessed in guesses if guessed is not None]
        if (expected := guess(last)) is None or len(errors) < _FEWEST_ERRORS:
            return None
        drift = median(errors)
        spread = sorted(abs(error - drift) for error in errors)[-1 - len(errors) // 9]
        reach = max(leeway.least, leeway.caution * (2.2 + 12 / len(errors)) * spread)
        # Growth may slow down or end.
        return expected + drift - max(reach, min(drift, 2 * reach)), expected + drift + reach
