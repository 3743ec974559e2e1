"""The rules that hold a table to the user's own thresholds, and what those thresholds overrule."""

from collections.abc import Iterator
from itertools import pairwise

from lakelore.model.checks import Alert, Thresholds
from lakelore.model.documents import TableDoc
from lakelore.model.trends import Change, TableTrend
from lakelore.monitoring.rules import KEY_WORSE, ORPHANS, RHYTHM, last_write_of
from lakelore.monitoring.trending import millis_of
from lakelore.render.wording.changes import change_text, not_written_text
from lakelore.render.wording.figures import count, counted, duration, share

LIMIT_RULES = ("late_after", "min_rows", "max_rows", "max_row_change", "max_nulls")


def limit_alerts(doc: TableDoc, trend: TableTrend, limits: Thresholds, now: str, since_millis: int) -> Iterator[Alert]:
    """Changes in the number of rows are judged for the runs from `since_millis` on."""
    if (limit := limits.late_after) is not None:
        last = last_write_of(doc, trend)
        if (millis_of(now) - millis_of(last)) / 1000 > limit:
            message = f"{not_written_text(last, now)} The limit is {duration(limit)}."
            yield Alert("late", "late_after", message, severity="error", lasts=True, subject=str(millis_of(last)))
    if (rows := doc.table_profile.row_count) is not None:
        yield from _row_bounds(rows, limits)
    if limits.max_row_change is not None:
        yield from _row_changes(trend, limits.max_row_change, since_millis)
    if limits.columns or limits.max_nulls is not None:
        yield from _nulls(doc, limits)


def is_overruled(alert: Alert, limits: Thresholds) -> bool:
    """Returns whether the settings ignore the alert, or put a limit in the place of the rule that raised it."""
    if alert.kind in limits.ignore or (alert.rule == KEY_WORSE and "key" in limits.ignore):
        return True
    if alert.kind == "nulls" and alert.rule not in LIMIT_RULES:
        return limits.max_nulls is not None or limits.columns.keys() >= set(alert.columns or [""])
    if alert.kind == "key" and alert.rule == ORPHANS:
        return round(1 if alert.share is None else alert.share, 12) <= limits.max_orphans
    if alert.kind == "volume" and alert.rule not in LIMIT_RULES:
        return limits.max_row_change is not None
    return alert.rule == RHYTHM and limits.late_after is not None


def _row_bounds(rows: int, limits: Thresholds) -> Iterator[Alert]:
    has = f"It has {counted(rows, 'row')}"
    if limits.min_rows is not None and rows < limits.min_rows:
        message = f"{has}; the minimum is {count(limits.min_rows)}."
        yield Alert("volume", "min_rows", message, severity="error", lasts=True)
    if limits.max_rows is not None and rows > limits.max_rows:
        message = f"{has}; the maximum is {count(limits.max_rows)}."
        yield Alert("volume", "max_rows", message, severity="error", lasts=True)


def _row_changes(trend: TableTrend, limit: float, since_millis: int) -> Iterator[Alert]:
    for earlier, point in pairwise(point for point in trend.points if point.rows is not None):
        before, after = earlier.rows or 0, point.rows or 0
        if point.seen_millis >= since_millis and abs(after - before) > limit * before:
            message = f"{change_text(Change('rows', (), before, after))} The limit is {100 * limit:g}%."
            yield Alert("volume", "max_row_change", message, (), "error", point.version, subject=point.at)


def _nulls(doc: TableDoc, limits: Thresholds) -> Iterator[Alert]:
    for profile in doc.table_profile.column_profile:
        name, nulls = profile.name, profile.null_count or 0
        limit, rows = limits.columns.get(name, limits.max_nulls), nulls + (profile.values_count or 0)
        if limit is not None and nulls and nulls / rows > limit:
            message = f"{name} is null in {share(nulls, rows)} of the rows; the limit is {100 * limit:g}%."
            yield Alert("nulls", "max_nulls", message, (name,), "error", lasts=True)
