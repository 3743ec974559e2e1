"""How a child's key values lie among a parent's."""

from collections.abc import Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

from lakelore.model.keys import Overlap

if TYPE_CHECKING:
    from lakelore.stats.number_counts import NumberCounts
    from lakelore.stats.split_numbers import Numbers


class Match(NamedTuple):
    """A child and its parent within one range of values."""

    rows: int
    matched_rows: int
    distinct: int
    matched_distinct: int
    parent_distinct: int
    parent_bounds: tuple[float, float] | None = None
    ends: tuple[tuple[int, float], ...] = ()
    """The rank among the parent's values, and the value, of the lowest and the highest match."""


def match(child: "NumberCounts | None", parent: "NumberCounts | None") -> Match:
    import numpy as np

    if parent is None:
        return Match(child.total if child else 0, 0, child.distinct if child else 0, 0, 0)
    bounds = (parent.lowest, parent.highest)
    if child is None:
        return Match(0, 0, 0, 0, parent.distinct, bounds)
    child = child.explicit()
    if parent.distinct != len(parent.values):
        parent = parent.explicit()
    assert child.counts is not None
    keys = parent.values.astype(np.result_type(parent.values, child.values), copy=False)
    if np.array_equal(keys, child.values):
        ends = ((0, bounds[0]), (len(keys) - 1, bounds[1]))
        return Match(child.total, child.total, len(keys), len(keys), len(keys), bounds, ends)
    ranks = keys.searchsorted(child.values).clip(max=len(keys) - 1)
    hits = keys[ranks] == child.values
    ranks = ranks[hits]
    found = tuple((rank, parent.value(rank)) for rank in ranks[:1].tolist() + ranks[-1:].tolist())
    return Match(child.total, int(child.counts[hits].sum()), child.distinct, len(ranks), parent.distinct, bounds, found)


def overlap_from(matches: Sequence[Match]) -> Overlap:
    """Adds up the matches, which must be in the order of their ranges."""
    counts = [sum(found[at] for found in matches) for at in range(5)]  # type: ignore[misc]
    before = accumulate((found.parent_distinct for found in matches), initial=0)
    ends = [(start + rank, value) for start, found in zip(before, matches, strict=False) for rank, value in found.ends]
    if not ends:
        return Overlap(*counts)  # type: ignore[arg-type]
    (first, low), (last, high) = ends[0], ends[-1]
    lowest, *_, highest = (bound for found in matches for bound in found.parent_bounds or ())
    return Overlap(*counts, first, last, (last - first + 1) / (high - low + 1), 2 * lowest > highest + 10)  # type: ignore[arg-type, call-arg]


def overlap_of(child: "Numbers | None", parent: "Numbers | None") -> Overlap:
    edges = sorted({start for side in (child, parent) for start in getattr(side, "starts", ())})
    ranges = (side.cut(edges) if side else [None] * (len(edges) + 1) for side in (child, parent))
    return overlap_from(list(map(match, *ranges)))


def overlap_within(rows: int, distinct: int, bounds: tuple[int, int], parent: tuple[int, int]) -> Overlap:
    """Returns the overlap of a child whose bounds lie within those of a parent without gaps.

    The parent holds every integer in its range, so no value needs to be read.
    """
    low, high = parent
    return Overlap(
        rows, rows, distinct, distinct, high - low + 1, bounds[0] - low, bounds[1] - low, 1, 2 * low > high + 10
    )
