"""The one definition of a quantile."""

from collections.abc import Callable, Sequence
from fractions import Fraction


def quantile(value_at: Callable[[int], int | float], size: int, percent: int) -> Fraction:
    """Interpolates linearly, and exactly, between the two nearest of `size` ascending values."""
    rank, remainder = divmod((size - 1) * percent, 100)
    low = value_at(rank)
    if not remainder or (high := value_at(rank + 1)) == low:
        return Fraction(low)
    return (Fraction(low) * (100 - remainder) + Fraction(high) * remainder) / 100


def quartiles(values_at: Callable[[list[int]], list[int | float]], size: int) -> list[Fraction]:
    """Returns the three quartiles. It calls `values_at` only once, since a lookup may be remote."""
    percents = (25, 50, 75)
    ranks = [min((size - 1) * percent // 100 + step, size - 1) for percent in percents for step in (0, 1)]
    found = dict(zip(ranks, values_at(ranks), strict=True))
    return [quantile(found.__getitem__, size, percent) for percent in percents]


def quantile_of(ascending: Sequence[int | float], percent: int) -> float:
    return float(quantile(ascending.__getitem__, len(ascending), percent))
