"""Trends, and what changed from run to run."""

from typing import NamedTuple

from lakelore.model.trends import KEY_CHANGES, SCHEMA_CHANGES, Change, ChangeSet, TableTrend
from lakelore.render.html import charts
from lakelore.render.html.frame import Page, PageSection
from lakelore.render.html.markup import Content, Html, tag
from lakelore.render.html.widgets import age, badge, feed, feed_item, mark_badge, notice
from lakelore.render.site_news import was_written
from lakelore.render.wording.changes import change_text
from lakelore.render.wording.figures import count, counted, moment, size

_MAX_RECENT = 100


class _News(NamedTuple):
    at: str
    is_notable: bool
    mark: Html
    text: str


def changes_section(page: Page) -> PageSection | None:
    """Lists each table's latest change, newest first. Within one run, plain loads come last."""
    site, items = page.site, []
    found = [(news, name) for name, trend in site.trends.items() if (news := _latest_news(page, name, trend))]
    found.sort(key=lambda each: (each[0].at[:19], each[0].is_notable), reverse=True)
    for news, name in found[:_MAX_RECENT]:
        entry = site.entries.get(name)
        anchor = "#trends" if site.trend_of(name) else ""
        link = tag("a", name, href=page.href(entry.path(".html")) + anchor) if entry else tag("b", name)
        marks = [(" ", mark_badge(mark)) for mark in site.marks_of(name)[:1] if entry]
        items.append(feed_item(news.mark, link, (news.text, marks), news.at))
    everything = tag("a", "List all that the last run found changed", href="?show=changed#tables")
    note = len(found) > len(items) and (f"the latest {len(items):,} of {counted(len(found), 'table')}. ", everything)
    return PageSection("changes", "Recent changes", feed(items), note) if items else None


def _latest_news(page: Page, name: str, trend: TableTrend) -> _News | None:
    if trend.gone_at:
        return _News(trend.gone_at, True, badge("dropped"), "It is no longer found.") if trend.columns else None
    if name not in page.site.entries:
        return None
    last, latest = trend.points[-1], trend.changes[0] if trend.changes else None
    if latest and latest.changes and (latest.at[:19] >= last.at[:19] or not was_written(trend)):
        first, more = latest.changes[0], more_changes(latest)
        text = f"{change_text(first)} And {more}." if more else change_text(first)
        return _News(latest.at, first.kind != "rows", change_badge(first), text)
    if page.site.news.is_new(name):
        return _News(last.at, True, badge("new", "good"), "It was added to the catalog.")
    if was_written(trend):
        return _News(last.at, False, badge("written", "link"), "It was written, and has as many rows as before.")
    return None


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
    if change.kind == "restored":
        return badge("restored", "good")
    if change.kind in KEY_CHANGES:
        return badge("key", "bad")
    if change.kind in SCHEMA_CHANGES:
        return badge("schema", "private")
    return badge(change.kind if change.kind in ("rows", "nulls") else "values", "link")


def _change_set(found: ChangeSet) -> Html:
    items = [tag("li", change_badge(change), tag("span", change_text(change))) for change in found.changes]
    omitted = tag("li.muted", f"And {found.omitted:,} more.") if found.omitted > 0 else None
    return tag("li", tag("div", age(found.at), tag("small", f"since {moment(found.since)}")), tag("ul", items, omitted))
