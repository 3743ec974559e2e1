"""Where to cut a histogram's bins."""

import math
from fractions import Fraction
from functools import partial
from itertools import pairwise

from lakelore.stats.integers import ceil_div
from lakelore.stats.number_counts import Number, NumberCounts
from lakelore.stats.split_numbers import Numbers

MAX_BINS = 20
# Tukey's fence for "far out", in interquartile ranges.
_FENCE = 3
_FEW_VALUES = 500


def histogram(numbers: Numbers, first: Fraction, third: Fraction) -> tuple[list[Number | Fraction], list[int]]:
    """Returns the bin boundaries from the lowest value to the highest, and the row count of each bin.

    Bins are equally wide. Where a few distant values would squeeze the rest together, they get an end bin instead.
    """
    lowest, highest = numbers.lowest, numbers.highest
    if lowest == highest:
        return [lowest, highest], [numbers.total]
    start, stop = lowest, highest
    if third > first and (numbers.is_float or highest - lowest >= MAX_BINS):
        quartiles = (float(first), float(third)) if numbers.is_float else (math.floor(first), math.ceil(third))
        reach = _FENCE * (quartiles[1] - quartiles[0])
        low_fence, high_fence = max(lowest, quartiles[0] - reach), min(highest, quartiles[1] + reach)
        core = high_fence - low_fence
        start = low_fence if low_fence - lowest > core / 2 else lowest
        stop = high_fence if highest - high_fence > core / 2 else highest
    bins = MAX_BINS - (start > lowest) - (stop < highest)
    cuts: list[Number | Fraction]
    if numbers.is_float:
        even = (start * (1 - step / bins) + stop * (step / bins) for step in range(bins + 1))
        cuts = sorted({cut for cut in even if lowest < cut < highest})
        below = numbers.rows_below(cuts)  # type: ignore[arg-type]
    else:
        # Widths are whole numbers: bins that held two and three integers in turn would look like a comb.
        step = _step(numbers)
        width = ceil_div(int(stop - start + step), bins * step) * step
        whole = [cut for cut in range(int(start), int(stop) + width + 1, width) if lowest < cut <= highest]
        below = numbers.rows_below(whole)
        cuts = [cut if cut < highest else cut - Fraction(1, 2) for cut in whole]
    rows = [0, *below.tolist(), numbers.total]
    return [lowest, *cuts, highest], [after - before for before, after in pairwise(rows)]


def _step(numbers: Numbers) -> int:
    """Returns the common step between the values, such as 100 for whole amounts in cents.

    It is 1 if there are many distinct values.
    """
    return 1 if numbers.distinct > _FEW_VALUES else math.gcd(*numbers.each(partial(_step_from, numbers.lowest)))


def _step_from(origin: Number, part: NumberCounts) -> int:
    few, step = part.explicit(), 0
    for index in range(few.distinct):
        if (step := math.gcd(step, int(few.value(index) - origin))) == 1:
            break
    return step
