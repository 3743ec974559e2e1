"""Mean and standard deviation that survive overflow, underflow and cancellation."""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import chain

import numpy as np

from lakelore.stats.number_counts import WIDE, Array, Counts, NumberCounts, widen
from lakelore.stats.split_numbers import Numbers

_LIMB = 1 << 32


def moments(numbers: Numbers) -> tuple[Fraction, float | None]:
    """Returns the mean and the sample standard deviation.

    The latter is None for one row, or if it overflows a float.
    """
    if numbers.lowest == numbers.highest:
        return Fraction(numbers.lowest), 0.0 if numbers.total > 1 else None
    magnitude = max(-numbers.lowest, numbers.highest)
    return _of_floats(numbers, magnitude) if numbers.is_float else _of_integers(numbers, int(magnitude))


def _of_integers(numbers: Numbers, magnitude: int) -> tuple[Fraction, float]:
    def sum_of(part: NumberCounts) -> int:
        fits = magnitude * part.total < 2**63 and part.values.dtype != WIDE
        total = 0
        for values, counts in part.blocks():
            weights = counts if counts is None or fits or part.total < 2**31 else counts.astype(object)
            block = 0
            for limb in [values.astype(np.int64, copy=False)] if fits else _limbs(values):
                block = block * _LIMB + int((limb if weights is None else limb * weights).sum())
            total += block
        return total

    total = sum(numbers.each(sum_of))
    center = total // numbers.total

    def offsets(values: Array) -> Array:
        if magnitude < 2**52 and values.dtype != WIDE:
            return np.subtract(values, float(center), dtype=np.float64)
        # Subtract limb by limb, so that the digits which a float could not hold cancel first.
        limbs = _limbs(widen(values) if magnitude >= 2**64 else values)
        result = np.zeros(len(values))
        for position, limb in zip(range(len(limbs) - 1, -1, -1), limbs, strict=True):
            digit = center >> 32 * position
            result = result * _LIMB + (limb - (digit if position == len(limbs) - 1 else digit % _LIMB))
        return result

    return Fraction(total, numbers.total), _deviation(numbers, offsets)


def _limbs(values: Array) -> list[Array]:
    """Splits integers into 32-bit limbs, the highest first. Only the highest is signed."""
    words = [values["high"], values["low"]] if values.dtype == WIDE else [values]
    words = [word if word.itemsize == 8 else word.astype(np.int64) for word in words]
    return [limb.astype(np.int64, copy=False) for word in words for limb in (word >> 32, word & (_LIMB - 1))]


def _of_floats(numbers: Numbers, magnitude: float) -> tuple[Fraction, float | None]:
    # Squares of extreme values leave the range of a float. Scaling by a power of two loses nothing.
    exponent = 0 if 1e-100 < magnitude < 1e100 else math.frexp(magnitude)[1]

    def scaled(values: Array) -> Array:
        return np.ldexp(values, -exponent) if exponent else values

    def terms(values: Array, counts: Counts | None) -> Array:
        return scaled(values) if counts is None else scaled(values) * counts

    def closest_sum(part: NumberCounts) -> tuple[float, float]:
        """Returns the rounded sum and its rounding error, which matters when the parts are added up."""

        def every_term() -> Iterator[float]:
            return chain.from_iterable(terms(*block).tolist() for block in part.blocks())

        rounded = math.fsum(every_term())
        return rounded, math.fsum(chain(every_term(), [-rounded]))

    total = math.fsum(numbers.each(lambda part: math.fsum(terms(*block).sum() for block in part.blocks())))
    if numbers.lowest < 0 < numbers.highest and abs(total) < 1e-6 * math.ldexp(magnitude, -exponent) * numbers.total:
        # The signs nearly cancel, and rounding errors would be most of what is left.
        total = math.fsum(chain.from_iterable(numbers.each(closest_sum)))
    center = total / numbers.total
    mean = min(max(Fraction(center) * Fraction(2) ** exponent, Fraction(numbers.lowest)), Fraction(numbers.highest))
    try:
        return mean, math.ldexp(_deviation(numbers, lambda values: scaled(values) - center), exponent)
    except OverflowError:
        return mean, None


def _deviation(numbers: Numbers, offsets_of: Callable[[Array], Array]) -> float:
    """Returns the standard deviation from each value's offset to a point near the mean.

    The sum of the offsets corrects for the distance between that point and the mean.
    """

    def sums_of(part: NumberCounts) -> tuple[float, float]:
        linear = squares = 0.0
        for values, counts in part.blocks():
            offsets = offsets_of(values)
            weighted = offsets if counts is None else offsets * counts
            linear += float(weighted.sum())
            squares += float(np.multiply(weighted, offsets, out=offsets).sum())
        return linear, squares

    linear, squares = map(sum, zip(*numbers.each(sums_of), strict=True))
    return math.sqrt(max(0.0, squares - linear * linear / numbers.total) / (numbers.total - 1))
