"""The cells of a column's closed row: its small chart, a few of its values, and its share of nulls."""

from lakelore.model.schema import Column
from lakelore.model.statistics import ColumnProfile
from lakelore.render.html import charts
from lakelore.render.html.markup import Content, Html, escape, tag
from lakelore.render.series import ends
from lakelore.render.wording.calendars import far_days
from lakelore.render.wording.columns import null_share
from lakelore.render.wording.figures import UNKNOWN, count, counted
from lakelore.render.wording.paths import path_facts
from lakelore.render.wording.values import ValueFormat

_VALUES_SHOWN, _ROOM_FOR_VALUES = 4, 44


def shape_cell(profile: ColumnProfile) -> Html:
    if chart := charts.sparkline(profile):
        return chart
    if profile.withheld:
        return tag("span", "withheld", title=profile.withheld)
    return tag("span", "unavailable", title=profile.unavailable) if profile.unavailable else Html()


def values_cell(column: Column, profile: ColumnProfile, values: ValueFormat) -> Content:
    if column.data_type == "STRUCT":
        return counted(len(profile.inside.paths if profile.inside else column.children or ()), "field")
    if profile.inside and (size := dict(path_facts(profile)).get("Size")):
        return size
    if profile.inside and profile.inside.document_types and (paths := len(list(profile.inner_paths()))):
        return counted(paths, "path")
    others = [word for word, rows in (("NaN", profile.nan_count), ("infinity", profile.infinite_count)) if rows]
    if profile.min is not None:
        return _range(profile, values, others)
    if profile.top_values:
        return _first_values(profile, values)
    if profile.pattern:
        return f"pattern: {profile.pattern}"
    return "only nulls" if profile.null_count and not profile.values_count else ", ".join(others)


def _range(profile: ColumnProfile, values: ValueFormat, others: list[str]) -> Content:
    """Each end is a box of its own, so that a range too long for its line breaks between them and is never cut."""
    calendar = profile.distribution
    if calendar and calendar.far_dates and (days := calendar.without_far_dates().day) and not calendar.unlisted:
        parts, far = list(dict.fromkeys(ends(days))), list(far_days(calendar))
        parts[-1] += f" {values.timezone}" if values.timezone else ""
        others = far if len(far) <= 2 else [f"{len(far)} far-off dates"]
    else:
        parts = values.range(is_brief=True)
    boxes = Html(" to ".join([f"<span>{escape(part)}</span>" for part in parts]))
    return (boxes, " ", tag("small", f"and {', '.join(others)}")) if others else boxes


def _first_values(profile: ColumnProfile, values: ValueFormat) -> str:
    shown: list[str] = []
    for item in (profile.top_values or [])[:_VALUES_SHOWN]:
        text = values.exact(item.value, _ROOM_FOR_VALUES, in_list=True)
        if shown and len(text) + sum(map(len, shown)) > _ROOM_FOR_VALUES:
            break
        shown.append(text)
    more = (profile.distinct_count or 0) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if more > 0 else "")


def nulls_cell(profile: ColumnProfile, unit: str) -> Html:
    if not profile.null_count:
        return tag("span.nulls.none", UNKNOWN if profile.null_count is None else "0%")
    if profile.values_count is None:
        return tag("span.nulls", count(profile.null_count))
    part = profile.null_count / (profile.null_count + profile.values_count)
    return tag("span.nulls", null_share(profile), " ", tag("small", f"of {unit}s"), style=f"--share:{part:.1%}")
