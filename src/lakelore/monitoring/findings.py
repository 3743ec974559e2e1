"""The rules of `check`, which find what is wrong with a table or with the tracked jobs."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta

from lakelore.model.checks import Finding, Thresholds
from lakelore.model.documents import TableDoc
from lakelore.model.keys import Links
from lakelore.model.record import from_millis, iso_time
from lakelore.model.tracking import Operation, Run
from lakelore.model.trends import KEY_CHANGES, SCHEMA_CHANGES, Change, TableTrend
from lakelore.monitoring.lateness import deadline_of
from lakelore.monitoring.null_rates import unusual_nulls
from lakelore.monitoring.trending import millis_of
from lakelore.monitoring.volume import unusual_volume
from lakelore.render.wording.changes import change_text, rhythm_text, unusual_text
from lakelore.render.wording.figures import count, counted, duration, moment, share, shortened

_UNFINISHED_FOR = timedelta(days=1)
_REPORTED_FOR = timedelta(days=7)
_LONGEST_ERROR = 300


def table_findings(
    doc: TableDoc, trend: TableTrend | None, links: Links, limits: Thresholds, now: datetime, since: datetime
) -> list[Finding]:
    """Returns the findings on the table as of `now`, with the changes that runs have found from `since` on."""
    table = _TableRules(doc, trend, limits, since)
    findings = (*table.late(now), *table.schema(), *table.keys(links), *table.volume(), *table.nulls())
    return list(dict.fromkeys(findings))


def run_findings(latest: Iterable[Run], now: datetime, since: datetime) -> Iterator[Finding]:
    """Judges only each job's latest run, so a later success clears a failure. Jobs that no longer run are skipped."""
    for run in latest:
        started, label = datetime.fromisoformat(run.started_at), f"The run of {moment(run.started_at)}"
        if datetime.fromisoformat(run.ended_at or run.started_at) < min(since, now - _REPORTED_FOR):
            continue
        failed = [operation for operation in run.operations if operation.status == "failed"]
        if run.status == "failed":
            yield Finding("run", f"{label} failed: {brief_error(run.error)}", job=run.name)
        elif run.status == "unfinished" and now - started > _UNFINISHED_FOR:
            yield Finding("run", f"{label} has not finished.", job=run.name)
        elif left := next((each for each in failed if not _was_retried(each, run)), None):
            yield Finding(
                "run", f"{label} failed to {left.type} {left.dataset}: {brief_error(left.error)}", job=run.name
            )


def _was_retried(failed: Operation, run: Run) -> bool:
    later = run.operations[run.operations.index(failed) + 1 :]
    return any((each.path, each.type, each.status) == (failed.path, failed.type, "success") for each in later)


def brief_error(error: str | None) -> str:
    return shortened(" ".join((error or "no cause was recorded").split()), _LONGEST_ERROR)


class _TableRules:
    def __init__(self, doc: TableDoc, trend: TableTrend | None, limits: Thresholds, since: datetime) -> None:
        self._doc, self._trend, self._limits = doc, trend, limits
        self._name, self._zone = doc.fully_qualified_name, doc.scan.options.timezone
        self._since = millis_of(since)
        sets = [each for each in trend.changes if millis_of(each.at) >= self._since] if trend else []
        self._changes = [change for each in reversed(sets) for change in each.changes]
        self._omitted = sum(each.omitted for each in sets if each.changes[-1].kind in SCHEMA_CHANGES)

    def late(self, now: datetime) -> Iterator[Finding]:
        found = iso_time(from_millis(self._trend.points[-1].changed_millis)) if self._trend else self._doc.updated_at
        last = self._doc.freshness.last_write if self._doc.freshness else found
        age = (now - datetime.fromisoformat(last)).total_seconds()
        if (limit := self._limits.late_after) is not None:
            why = f"The limit is {duration(limit)}." if age > limit else None
        elif (deadline := deadline_of(self._doc, self._trend)).has_passed(now):
            why = f"It is {rhythm_text(deadline)}, and was due by {moment(deadline.late_after or '')}."
        else:
            why = None
        if why:
            yield Finding("late", f"Not written for {duration(age)}, since {moment(last)}. {why}", self._name)

    def schema(self) -> Iterator[Finding]:
        for change in self._changes:
            if change.kind in SCHEMA_CHANGES:
                yield Finding("schema", change_text(change), self._name, change.columns)
        if self._omitted:
            yield Finding("schema", f"{counted(self._omitted, 'more change')} came with these.", self._name)

    def keys(self, links: Links) -> Iterator[Finding]:
        """Reports a declared key for as long as it is violated, and an inferred key only when it breaks."""
        broken = [change for change in self._changes if change.kind in KEY_CHANGES]
        if (check := links.check) and check.declared and (check.duplicate_rows or check.null_rows):
            faults = (check.duplicate_rows or 0) + (check.null_rows or 0)
            broken.append(Change("primary_key", links.primary_key, after=faults))
        broken += [
            Change("foreign_key", key.columns, after=1 - key.overlap, subject=key.parent_table)
            for key in links.outgoing
            if key.declared and key.overlap is not None and key.orphan_count
        ]
        for change in {(change.kind, change.columns, change.subject): change for change in broken}.values():
            orphans = change.after if change.kind == "foreign_key" and isinstance(change.after, int | float) else 1
            if change.kind == "primary_key" or round(orphans, 12) > self._limits.max_orphans:
                yield Finding("key", change_text(change), self._name, change.columns)

    def volume(self) -> Iterator[Finding]:
        rows, limits = self._doc.table_profile.row_count, self._limits
        if rows is not None and limits.min_rows is not None and rows < limits.min_rows:
            yield self._volume(f"It has {counted(rows, 'row')}; the least allowed is {count(limits.min_rows)}.")
        if rows is not None and limits.max_rows is not None and rows > limits.max_rows:
            yield self._volume(f"It has {counted(rows, 'row')}; the most allowed is {count(limits.max_rows)}.")
        points = [point for point in self._trend.points if point.rows is not None] if self._trend else []
        for at, point in enumerate(points):
            if point.seen_millis < self._since:
                continue
            if limits.max_row_change is None:
                if unusual := unusual_volume(points[: at + 1], self._doc.commits, self._zone):
                    yield self._volume(unusual_text(unusual))
                continue
            before, after = points[max(at - 1, 0)].rows or 0, point.rows or 0
            if abs(after - before) > limits.max_row_change * before:
                moved = change_text(Change("rows", (), before, after))
                yield self._volume(f"{moved} The limit is {100 * limits.max_row_change:g}%.")

    def _volume(self, message: str) -> Finding:
        return Finding("volume", message, self._name)

    def nulls(self) -> Iterator[Finding]:
        trend = self._trend if self._trend and self._trend.points[-1].seen_millis >= self._since else None
        for profile in self._doc.table_profile.column_profile:
            name, nulls = profile.name, profile.null_count or 0
            if (limit := self._limits.columns.get(name, self._limits.max_nulls)) is not None:
                rows = nulls + (profile.values_count or 0)
                if nulls and nulls / rows > limit:
                    message = f"{name} is null in {share(nulls, rows)} of the rows; the limit is {100 * limit:g}%."
                    yield Finding("nulls", message, self._name, (name,))
            elif trend and name in trend.columns and any(trend.columns[name].nulls):
                counts = trend.null_counts(name)
                for at, (point, _) in enumerate(counts):
                    is_new = point.seen_millis >= self._since
                    if is_new and (unusual := unusual_nulls(counts[: at + 1], self._doc.commits, self._zone)):
                        yield Finding("nulls", unusual_text(unusual, name), self._name, (name,))
