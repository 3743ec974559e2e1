"""A catalog's findings and latest changes, indexed for its pages."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from lakelore.model.checks import Finding, Findings
from lakelore.model.tracking import Job, Lineage
from lakelore.model.trends import TableTrend
from lakelore.render.wording.figures import counted, shortened

_LONGEST_TITLE = 300


class Mark(NamedTuple):
    """A word beside a name, wherever it is listed or drawn."""

    label: str
    tone: str
    title: str


class SiteFindings:
    def __init__(self, findings: Findings | None, lineage: Lineage) -> None:
        self.open = findings.open if findings else []
        self.past = findings.past if findings else []
        self.due = findings.due if findings else {}
        self._open: defaultdict[str | None, list[Finding]] = defaultdict(list)
        self._past: defaultdict[str | None, list[Finding]] = defaultdict(list)
        for finding in sorted(self.open, key=lambda each: each.severity != "error"):
            self._open[finding.table].append(finding)
        for finding in sorted(self.past, key=lambda each: each.first_seen, reverse=True):
            self._past[finding.table].append(finding)
        self._jobs = {finding.job: finding for finding in self.open if finding.job}
        self._past_of_jobs = {finding.job: finding for finding in self.past if finding.job}
        self._behind: defaultdict[str | None, list[str]] = defaultdict(list)
        for table, job in _behind([job for job in lineage.jobs if job.name in self._jobs], lineage):
            self._open[table].append(self._jobs[job.name])
            self._behind[job.name].append(table)

    def of(self, table: str) -> list[Finding]:
        """Returns its open findings, errors first, and then those of the jobs that write it or what it is made from."""
        return self._open.get(table, [])

    def past_of(self, table: str) -> list[Finding]:
        """Returns those that have closed or are accepted, newest first."""
        return self._past.get(table, [])

    def of_job(self, job: str) -> list[Finding]:
        return [self._jobs[job]] if job in self._jobs else []

    def past_of_job(self, job: str) -> list[Finding]:
        return [self._past_of_jobs[job]] if job in self._past_of_jobs else []

    def behind(self, job: str) -> list[str]:
        """Returns the datasets that the job's failure reaches, the nearest first."""
        return self._behind.get(job, [])

    def marks_of(self, table: str) -> Iterator[Mark]:
        """That a table cannot be read is marked by the catalog, whatever the settings ignore."""
        findings = self.of(table)
        own = [each for each in findings if each.table]
        if other := next((each for each in own if each.kind != "late" and not _is_unreadable(each)), None):
            yield _mark(counted(len(own), "finding"), other)
        if failed := next((each for each in findings if each.job), None):
            yield _mark("job failed", failed, f"Upstream, job {failed.job}. ")
        yield from (_mark("late", each) for each in own if each.kind == "late")

    def mark_of_job(self, job: str) -> Mark | None:
        return _mark("failed", self._jobs[job]) if job in self._jobs else None

    def is_late(self, table: str) -> bool:
        return any(finding.kind == "late" for finding in self.of(table))

    def concern(self, table: str) -> bool:
        return table in self._open or table in self._past or table in self.due

    def inputs_of(self, table: str) -> object:
        return self.of(table), self.past_of(table), self.due.get(table, "")


def tone_of(finding: Finding) -> str:
    if not finding.is_open:
        return "plain"
    return "bad" if finding.severity == "error" else "warn"


def _mark(label: str, finding: Finding, subject: str = "") -> Mark:
    return Mark(label, tone_of(finding), shortened(subject + finding.message, _LONGEST_TITLE))


def _is_unreadable(finding: Finding) -> bool:
    return finding.kind == "table" and finding.message.startswith("It could not be read")


def _behind(jobs: list[Job], lineage: Lineage) -> Iterator[tuple[str, Job]]:
    """Yields what each job writes, and then all that is downstream of that."""
    targets = defaultdict(list)
    for edge in lineage.edges if jobs else ():
        targets[edge.source].append(edge.target)
    for job in jobs:
        waiting = deque(meant_to_write(job))
        reached = set(waiting)
        while waiting:
            yield (dataset := waiting.popleft()), job
            onward = [target for target in dict.fromkeys(targets[dataset]) if target not in reached]
            reached.update(onward)
            waiting += onward


def meant_to_write(job: Job) -> list[str]:
    """A job whose every write of a table failed is not its writer, but still concerns it."""
    tried = (each.dataset for run in job.runs[:1] for each in run.operations if each.type != "read")
    return list(dict.fromkeys((*job.writes, *tried)))


class TableNews:
    """What happened to each table that a list of changes in its figures would not show."""

    def __init__(self, trends: Mapping[str, TableTrend], generated_at: str) -> None:
        self._trends, self._generated_at = trends, generated_at

    def is_new(self, table: str) -> bool:
        """Returns whether it has not changed since a run, other than the catalog's first, found it."""
        points = self._trends[table].points if table in self._trends else ()
        return len(points) == 1 and points[0].seen_millis > self._first_run

    def has_changed(self, table: str) -> bool:
        """Returns whether the last run found it new, written or changed."""
        if not (trend := self._trends.get(table)):
            return False
        if trend.changes and trend.changes[0].at == self._generated_at:
            return True
        return trend.points[-1].seen_millis == self._last_run and (self.is_new(table) or was_written(trend))

    def just_dropped(self) -> list[str]:
        """A table that the settings leave out has no columns on record, and no name either."""
        return [name for name, trend in self._trends.items() if trend.gone_at == self._generated_at and trend.columns]

    @cached_property
    def _first_run(self) -> int:
        return min(trend.points[0].seen_millis for trend in self._trends.values())

    @cached_property
    def _last_run(self) -> int:
        return round(datetime.fromisoformat(self._generated_at).timestamp() * 1000)


def was_written(trend: TableTrend) -> bool:
    """Returns whether its last state came from a write of data, and not from a compaction."""
    return len(trend.points) > 1 and trend.points[-1].writes != 0
