"""Charts as inline SVG. Each is a path or two; the script reads a bar's label and value from the chart's data."""

from collections.abc import Callable, Sequence
from functools import cache
from math import ceil

from lakelore.model.statistics import ColumnProfile, Histogram
from lakelore.model.trends import Point
from lakelore.render.html.markup import Content, Html, escape, tag
from lakelore.render.series import shape_of
from lakelore.render.wording.figures import moment, rounded

HEIGHT = 100
_FEWEST_SLOTS = 8


def sparkline(profile: ColumnProfile) -> Html | None:
    if profile.histogram or profile.distribution:
        counts = shape_of(profile)
        return svg("spark", max(len(counts), _FEWEST_SLOTS) * 10, _bar_path(counts))
    if not profile.top_values or not profile.values_count:
        return None
    left, parts = 0.0, ""
    for item in profile.top_values:
        width = 200 * item.count / profile.values_count
        parts += f"M{left:.1f} 0h{max(width - 2, width / 2):.1f}v100H{left:.1f}z"
        left += width
    return svg("spark shares", 200, f'<path d="{parts}"/>')


def histogram(chart: Histogram, is_integer: bool) -> Html:
    ends = chart.boundaries
    axis, edges = (rounded(ends[0]), rounded(ends[-1])), "|".join(map(str, ends))
    first, inner, last = (float(ends[at]) - float(ends[at - 1]) for at in (1, len(ends) // 2, -1))
    title = "Histogram, with outliers in an end bar" if max(first, last) > 2 * inner > 0 else "Histogram"
    return bars(title, chart.frequencies, axis, data_edges=edges, data_integers=is_integer)


def bars(title: str, counts: Sequence[int], axis: Sequence[str], **data: object) -> Html:
    """`data` has the bars' `data_labels`, joined by `|`, or their `data_edges`."""
    peak = f"{max(counts):,}"
    plot = tag(
        "div.plot",
        svg("bars", len(counts) * 10, _bar_path(counts, width=min(8, len(counts) + 2))),
        role="img",
        aria_label=f"{title}; the highest bar has {peak} rows",
        data_values="|".join(map(str, counts)),
        **data,
    )
    return figure(title, peak, plot, axis, even=len(axis) == len(counts) and "data_labels" in data)


def line(
    title: str, series: Sequence[tuple[Point, float]], show: Callable[[float], str], from_zero: bool = True
) -> Content:
    """Draws a figure from run to run on a time axis."""
    if len(series) < 2:
        return None
    values, (first, last) = [value for _, value in series], (series[0][0], series[-1][0])
    low, high = 0 if from_zero else min(values), max(values)
    span = last.seen_millis - first.seen_millis or 1
    xs = [round(1000 * (point.seen_millis - first.seen_millis) / span) for point, _ in series]
    # Halve first: the difference between two floats can overflow.
    ys = [
        round(HEIGHT * (high / 2 - value / 2) / (high / 2 - low / 2 or 1)) if high > low else HEIGHT for value in values
    ]
    course = "M" + "L".join(map("{} {}".format, xs, ys))
    dots = "".join(map("M{} {}h0".format, xs, ys))
    paths = f'<path class="area" d="{course}V{HEIGHT}H0z"/><path class="course" d="{course}"/>'
    paths += f'<path class="dots" d="{dots}"/>'
    plot = tag(
        "div.plot",
        svg("line", 1000, paths),
        role="img",
        aria_label=f"{title}, from {show(values[0])} to {show(values[-1])}",
        data_xs="|".join(map(str, xs)),
        data_values="|".join(map(show, values)),
        data_labels="|".join(moment(point.at) for point, _ in series),
    )
    ends = (first.at[:10], last.at[:10]) if first.at[:10] != last.at[:10] else (moment(first.at), moment(last.at)[11:])
    return figure(title, f"{show(low)} to {show(high)}" if low else show(high), plot, ends)


def figure(title: str, scale: str, plot: Html, axis: Sequence[str], even: bool = False) -> Html:
    """`scale` goes in the corner and says what it is, as in "highest 1,200 rows". `even` centres a tick on each bar."""
    caption = f"<figcaption>{escape(title)}<span>{escape(scale)}</span></figcaption>"
    ticks = "".join([f"<span>{escape(tick)}</span>" for tick in axis])
    classes = "axis even" if even else "axis"
    return Html(f'<figure>{caption}{plot}<div class="{classes}">{ticks}</div></figure>')


def svg(kind: str, width: int, body: str) -> Html:
    """Stretches `body`, drawn `width` by `HEIGHT` units, over its box. It is markup, so it must hold no user's text."""
    box = f'viewBox="0 0 {width} {HEIGHT}" preserveAspectRatio="none"'
    return Html(f'<svg class="{kind}" {box} aria-hidden="true">{body}</svg>')


def _bar_path(counts: Sequence[int], width: int = 8) -> str:
    """Each bar has a slot 10 units wide. A bar with any rows stays visible."""
    highest, strokes = max(counts) or 1, _strokes(width)
    steps = "".join([strokes[ceil(rows * HEIGHT / highest)] for rows in counts])
    return f'<path d="M{5 - width / 2:g} {HEIGHT}{steps}"/>'


@cache
def _strokes(width: int) -> list[str]:
    """Returns, for each height, the path commands that draw a bar and move to the next."""
    heights = [0, *(max(3, height) for height in range(1, HEIGHT + 1))]
    return [f"v-{height}h{width}v{height}zm10 0" for height in heights]
