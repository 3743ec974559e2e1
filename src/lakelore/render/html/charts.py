"""Charts as inline SVG. Each is a path or two; the script reads a bar's label and value from the chart's data."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from math import ceil

from lakelore.model.statistics import ColumnProfile
from lakelore.model.trends import Point
from lakelore.render.html.markup import Content, Html, escape, tag
from lakelore.render.series import outlier_bins, shape_of
from lakelore.render.wording.columns import outliers
from lakelore.render.wording.figures import counted, moment
from lakelore.render.wording.values import ValueFormat

HEIGHT = 100
_FEWEST_SLOTS = 8


def sparkline(profile: ColumnProfile) -> Html | None:
    if profile.histogram or profile.distribution:
        if not (counts := shape_of(profile)):
            return None
        return svg("spark", max(len(counts), _FEWEST_SLOTS) * 10, _bar_paths(tuple(counts), outlier_bins(profile), 8))
    if not profile.top_values or not profile.values_count:
        return None
    left, parts = 0.0, ""
    for item in profile.top_values:
        width = 200 * item.count / profile.values_count
        parts += f"M{left:.1f} 0h{max(width - 2, width / 2):.1f}v100H{left:.1f}z"
        left += width
    return svg("spark shares", 200, f'<path d="{parts}"/>')


def histogram(profile: ColumnProfile, values: ValueFormat, is_integer: bool, unit: str) -> Html:
    """The axis spans the bins of equal width. An outlier bin stands outside it, and is described below it."""
    assert profile.histogram
    edges, counts, apart = profile.histogram.boundaries, profile.histogram.frequencies, outlier_bins(profile)
    before, after = int(0 in apart), int(len(counts) - 1 in apart)
    low, high = edges[before], edges[-1 - after]
    if is_integer and after:
        high = ceil(high) - 1
    plot = _bar_plot(
        "Histogram",
        counts,
        unit,
        apart,
        data_edges="|".join(map(str, edges)),
        data_integers=is_integer,
        data_ungrouped=not values.is_grouped,
        data_outliers="|".join(map(str, apart)) or None,
    )
    axis = list(dict.fromkeys(map(values.brief, (low, high))))
    chart = figure("Histogram", _tallest(counts, unit), plot, axis, even=len(axis) == 1)
    if not apart:
        return chart
    notes = [tag("p.outliers", text) for text in outliers(profile, values)]
    return tag("div", chart, notes, style=f"--before:{before / len(counts):.2%};--after:{after / len(counts):.2%}")


def bars(title: str, counts: Sequence[int], axis: Sequence[str], unit: str = "row", **data: object) -> Html:
    """`data` has the bars' `data_labels`, joined by `|`."""
    plot = _bar_plot(title, counts, unit, (), **data)
    return figure(title, _tallest(counts, unit), plot, axis, even=len(axis) == len(counts))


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
    is_one_day = first.at[:10] == last.at[:10]
    ends = (moment(first.at), moment(last.at)[11:]) if is_one_day else (first.at[:10], f"{last.at[:10]} UTC")
    scale = f"highest {show(high)}" if from_zero else f"lowest {show(low)}, highest {show(high)}"
    return figure(title, scale, plot, ends)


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


def _tallest(counts: Sequence[int], unit: str) -> str:
    return f"tallest bar: {counted(max(counts), unit)}"


def _bar_plot(title: str, counts: Sequence[int], unit: str, apart: tuple[int, ...], **data: object) -> Html:
    return tag(
        "div.plot",
        svg("bars", len(counts) * 10, _bar_paths(tuple(counts), apart, min(8, len(counts) + 2))),
        role="img",
        aria_label=f"{title}; {_tallest(counts, unit)}",
        data_values="|".join(map(str, counts)),
        data_unit=None if unit == "row" else unit,
        **data,
    )


# A column's small chart has the same bars as its histogram.
@lru_cache(maxsize=2)
def _bar_paths(counts: tuple[int, ...], apart: tuple[int, ...], width: int) -> str:
    """Each bar has a slot 10 units wide. A bar with any rows stays visible. A dashed line sets off those `apart`."""
    highest, strokes, left = max(counts) or 1, _strokes(width), 5 - width / 2
    steps = [strokes[ceil(rows * HEIGHT / highest)] for rows in counts]
    marked = ""
    for at in apart:
        marked += f'<path class="break" d="M{10 * at or 10} 0V{HEIGHT}"/>'
        marked += f'<path class="outlier" d="M{10 * at + left:g} {HEIGHT}{steps[at]}"/>'
        steps[at] = strokes[0]
    return f'<path d="M{left:g} {HEIGHT}{"".join(steps)}"/>{marked}'


@cache
def _strokes(width: int) -> list[str]:
    """Returns, for each height, the path commands that draw a bar and move to the next."""
    heights = [0, *(max(3, height) for height in range(1, HEIGHT + 1))]
    return [f"v-{height}h{width}v{height}zm10 0" for height in heights]
