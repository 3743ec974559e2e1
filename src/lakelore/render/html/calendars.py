"""The section on a table's date and timestamp columns."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from datetime import date
from functools import cache, lru_cache

from lakelore.model.statistics import ColumnProfile, Distribution
from lakelore.render.html.charts import bars
from lakelore.render.html.frame import PageSection, column_id
from lakelore.render.html.markup import Content, Html, deferred, pairs, tag
from lakelore.render.series import ends, over_time
from lakelore.render.wording.calendars import MONTHS, busiest_years, calendar_facts, year_count
from lakelore.render.wording.figures import count
from lakelore.render.wording.values import ValueFormat

_YEARS_DRAWN = 8
_OPEN_AT_FIRST = 2
_CELL, _STEP, _LEFT, _TOP = 11, 13, 34, 16
_LEVELS = ("gap", "l1", "l2", "l3", "l4")


def calendar_id(column: str) -> str:
    return f"time-{column_id(column)}"


def time_section(profiles: Sequence[ColumnProfile]) -> PageSection | None:
    timed = [(profile, profile.distribution) for profile in profiles if profile.distribution]
    timed.sort(key=lambda pair: pair[1].same_as is not None)
    cards = [
        tag(
            "details.card.calendar",
            tag(
                "summary",
                tag("b", profile.name),
                " ",
                tag("span.muted", " to ".join(ValueFormat(profile).range())),
            ),
            _inside(calendar) if position < _OPEN_AT_FIRST else deferred(_inside(calendar)),
            id=calendar_id(profile.name),
            open=position < _OPEN_AT_FIRST,
        )
        for position, (profile, calendar) in enumerate(timed)
    ]
    return PageSection("time", "Time", cards, "rows by calendar period") if cards else None


def _inside(calendar: Distribution) -> Html:
    return tag("div.inside", _calendar(calendar))


def _calendar(whole: Distribution) -> Content:
    if same := whole.same_as:
        link = tag("a", same.column, href=f"#{calendar_id(same.column)}")
        return tag("p.muted", "Same rows per day as ", link, f" ({same.relation}).")
    calendar, facts = whole.without_far_dates(), calendar_facts(whole)
    listed = bool(facts) and pairs("dl.facts", facts)
    if not calendar.year:
        return listed
    unit, periods = over_time(calendar)
    title = f"By {unit}, coarsened" if calendar.grain == "yearly" else f"By {unit}"
    charts = [_periods(title, periods, list(dict.fromkeys(ends(periods))))]
    has_days = calendar.grain not in ("yearly", "monthly")
    if has_days:
        charts.append(_periods("By weekday", calendar.weekday, list(calendar.weekday)))
    if calendar.hour:
        charts.append(_periods("By hour", calendar.hour, ["00", "06", "12", "18", "23"]))
    return listed, has_days and bool(calendar.day) and _heatmaps(calendar), tag("div.charts", charts)


def _periods(title: str, rows: Mapping[str, int], axis: Sequence[str]) -> Html:
    return bars(title, list(rows.values()), axis, data_labels="|".join(rows))


def _heatmaps(calendar: Distribution) -> Content:
    """Draws a square for each day, in the years with the most rows."""
    counts = sorted(calendar.day.values())
    # Shades are in proportion to a busy day, so that steady data looks steady and one spike does not wash it out.
    thresholds = [counts[len(counts) * 19 // 20] * part // 4 for part in (0, 1, 2, 3)]
    years = [int(year) for year in busiest_years(calendar, _YEARS_DRAWN) if 1 <= int(year) <= 9999]
    if not years:
        return None
    note = None
    if len(years) < len(calendar.year):
        note = f"The {len(years)} busiest of {count(year_count(calendar))} years."
    return [_heatmap(year, calendar, thresholds) for year in years], tag("p.legend", _legend(), note)


def _heatmap(year: int, calendar: Distribution, thresholds: list[int]) -> Html:
    background, names, squares = _year(year)
    first, last = ends(calendar.day)
    start = bisect_left(names, first) if int(first[:-6]) == year else 0
    stop = bisect_right(names, last) if int(last[:-6]) == year else len(names)
    counts = [calendar.day.get(name, 0) for name in names[start:stop]]
    shapes = [""] * len(_LEVELS)
    for square, rows in zip(squares[start:stop], counts, strict=True):
        shapes[bisect_left(thresholds, rows)] += square
    paths = "".join(
        f'<path class="{level}" d="{shape}"/>' for level, shape in zip(_LEVELS, shapes, strict=True) if shape
    )
    return tag(
        "svg.heatmap",
        Html(background + paths),
        viewBox=f"0 0 {_LEFT + 54 * _STEP} {_TOP + 7 * _STEP}",
        role="img",
        aria_label=f"Rows per day in {year}",
        data_first=names[start],
        data_slot=date(year, 1, 1).weekday() + start,
        data_grid=f"{_LEFT}|{_TOP}|{_STEP}",
        data_values="|".join(map(str, counts)),
    )


@lru_cache(maxsize=64)
def _year(year: int) -> tuple[str, list[str], list[str]]:
    """Returns the SVG of the labels and empty squares, each day's ISO date, and each day's square."""
    new_year, offset = date(year, 1, 1).toordinal(), date(year, 1, 1).weekday()
    days = range(new_year, date(year, 12, 31).toordinal() + 1)

    def corner(day: int) -> tuple[int, int]:
        week, weekday = divmod(day - new_year + offset, 7)
        return _LEFT + week * _STEP, _TOP + weekday * _STEP

    parts = [f'<text class="year" x="0" y="10">{year}</text>']
    parts += [f'<text y="{_TOP + row * _STEP + 9}">{name}</text>' for row, name in ((0, "Mon"), (2, "Wed"), (4, "Fri"))]
    for month, name in enumerate(MONTHS, 1):
        parts.append(f'<text x="{corner(date(year, month, 1).toordinal())[0]}" y="10">{name}</text>')
    # Seven dashed lines stand in for the year's empty squares.
    lines = [(*corner(day), (days[-1] - day) // 7 * _STEP + _CELL) for day in days[:7]]
    parts.append(
        '<path class="blank" d="' + "".join(f"M{x} {y + _CELL / 2}h{length}" for x, y, length in lines) + '"/>'
    )
    squares = [f"M{x} {y}h{_CELL}v{_CELL}h-{_CELL}z" for x, y in map(corner, days)]
    return "".join(parts), [date.fromordinal(day).isoformat() for day in days], squares


@cache
def _legend() -> Content:
    gap, *shades = (tag(f"i.{level}") for level in _LEVELS)
    return tag("span", "Fewer rows ", shades, " more"), tag("span", gap, " No rows")
