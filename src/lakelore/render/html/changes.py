"""Trends, and what changed from run to run."""

from lakelore.model.trends import KEY_CHANGES, SCHEMA_CHANGES, Change, ChangeSet, TableTrend
from lakelore.render.html import charts
from lakelore.render.html.frame import PageSection
from lakelore.render.html.markup import Content, Html, tag
from lakelore.render.html.widgets import age, badge, notice
from lakelore.render.wording.changes import change_text
from lakelore.render.wording.figures import count, counted, moment, size


def trends_section(trend: TableTrend | None) -> PageSection | None:
    if not trend:
        return None
    rows = [(point, float(point.rows)) for point in trend.points if point.rows is not None]
    sizes = [(point, float(point.size_bytes)) for point in trend.points if point.size_bytes is not None]
    is_stated = any(point.basis == "metadata" for point, _ in rows)
    stated = " (partly as the metadata states them)" if is_stated else ""
    lines = [charts.line(f"Rows{stated}", rows, count), charts.line("Size", sizes, size)]
    body = (
        any(lines) and tag("div.card.inside.charts", lines),
        bool(trend.changes) and tag("ol.card.timeline", map(_change_set, trend.changes)),
    )
    return PageSection("trends", "Trends", body, f"and what changed, since {trend.points[0].at[:10]}")


def new_changes_notice(changes: ChangeSet | None) -> Content:
    if not changes or not changes.changes:
        return None
    link = tag("a", more_changes(changes) or "See the trends", href="#trends")
    return notice((tag("b", "Changed since the last run. "), change_text(changes.changes[0]), " ", link), "info")


def more_changes(found: ChangeSet) -> str:
    """Returns how many changes there are besides the first, in words, or "" if there are none."""
    more = len(found.changes) - 1 + found.omitted
    return counted(more, "more change") if more else ""


def change_badge(change: Change) -> Html:
    if change.kind in KEY_CHANGES:
        return badge("key", "bad")
    if change.kind in SCHEMA_CHANGES:
        return badge("schema", "private")
    return badge({"rows": "volume", "nulls": "nulls"}.get(change.kind, "values"), "link")


def _change_set(found: ChangeSet) -> Html:
    items = [tag("li", change_badge(change), tag("span", change_text(change))) for change in found.changes]
    omitted = tag("li.muted", f"And {found.omitted:,} more.") if found.omitted > 0 else None
    return tag("li", tag("div", age(found.at), tag("small", f"since {moment(found.since)}")), tag("ul", items, omitted))
