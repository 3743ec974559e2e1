"""Charts that have a slot for each load. Their tips take each slot's label from the element around them."""

from collections.abc import Collection, Iterable, Sequence
from itertools import accumulate, pairwise
from statistics import median
from typing import NamedTuple

from lakelore.render.html import charts
from lakelore.render.html.markup import Html, tag

_WIDTH = 1000
_MARGIN = 8
_THINNEST = 3
_MOST_EMPTY = 4
_SHORTEST_GAP_MILLIS = 60_000


class Slots(NamedTuple):
    centres: list[int]
    width: float


def slots_for(times: Sequence[int]) -> Slots:
    """Leaves a slot empty for each load that was skipped, but only a few in a row. Takes at least two times."""
    gaps = [later - earlier for earlier, later in pairwise(times)]
    usual = max(median(gaps), _SHORTEST_GAP_MILLIS)
    places = list(accumulate((min(max(round(gap / usual), 1), _MOST_EMPTY + 1) for gap in gaps), initial=0))
    width = _WIDTH / (places[-1] + 1)
    return Slots([round(width * (place + 0.5)) for place in places], width)


def load_bars(
    slots: Slots, added: Sequence[int], removed: Sequence[int], marked: Collection[int], tips: Sequence[str]
) -> Html:
    """Draws the rows that each load added and, beside them, those that it removed."""
    (centres, slot), highest = slots, max(*added, *removed) or 1
    width = min(slot * 0.7, 40) / (2 if any(removed) else 1)

    def bars(counts: Sequence[int], shift: float, slots: Iterable[int]) -> str:
        heights = {at: max(_THINNEST, round(charts.HEIGHT * counts[at] / highest)) for at in slots if counts[at]}
        return "".join(
            f"M{centres[at] + shift:.0f} {charts.HEIGHT}v-{height}h{width:.0f}v{height}z"
            for at, height in heights.items()
        )

    # The backdrop shows a marked load that has next to no rows.
    backdrop = "".join(f"M{centres[at] - slot / 2:.0f} 0h{slot:.0f}v{charts.HEIGHT}h-{slot:.0f}z" for at in marked)
    every, shift = range(len(added)), -width if any(removed) else -width / 2
    paths = _path("backdrop", backdrop) + _path("added", bars(added, shift, every))
    paths += _path("removed", bars(removed, 0, every)) + _path("flagged", bars(added, shift, marked))
    return _plot(charts.svg("bars", _WIDTH, paths), f"Rows in each load; the last added {added[-1]:,}", tips)


def against_range(
    slots: Slots,
    title: str,
    values: Sequence[float | None],
    usual: tuple[float, float] | None,
    marked: Collection[int],
    tips: Sequence[str],
) -> Html:
    """Draws a figure as a line over the band of its usual range."""
    known = {at: value for at, value in enumerate(values) if value is not None}
    low, high = (bound([*known.values(), *(usual or ())]) for bound in (min, max))
    centres, room = slots.centres, charts.HEIGHT - 2 * _MARGIN

    def y(value: float) -> int:
        # Halve first: the difference between two floats can overflow.
        span = high / 2 - low / 2
        return round(_MARGIN + room * ((high / 2 - value / 2) / span if span else 0.5))

    points = {at: f"{centres[at]} {y(value)}" for at, value in known.items()}
    band = f"M0 {y(usual[1]) - _MARGIN // 2}H{_WIDTH}V{y(usual[0]) + _MARGIN // 2}H0z" if usual else ""
    paths = _path("usual", band) + _path("course", f"M{'L'.join(points.values())}h0")
    paths += _path("dots.flagged", "".join(f"M{points[at]}h0" for at in marked if at in points))
    return _plot(charts.svg("line", _WIDTH, paths), title, tips)


def _path(classes: str, shape: str) -> str:
    return shape and tag(f"path.{classes}", d=shape)


def _plot(drawing: Html, title: str, tips: Sequence[str]) -> Html:
    return tag("div.plot", drawing, role="img", aria_label=title, data_values="|".join(tips))
