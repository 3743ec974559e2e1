"""A catalog's findings, indexed for its pages."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from lakelore.model.checks import Finding, Findings
from lakelore.model.tracking import Job, Lineage
from lakelore.render.wording.figures import counted, shortened

_LONGEST_TITLE = 300
# An outage can fail thousands of jobs, each of them upstream of thousands of tables.
_JOBS_LISTED = 10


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
        by_distance: defaultdict[int, list[tuple[Finding, list[str]]]] = defaultdict(list)
        for job, distance, datasets in _behind([job for job in lineage.jobs if job.name in self._jobs], lineage):
            self._behind[job.name] += datasets
            by_distance[distance].append((self._jobs[job.name], datasets))
        for finding, datasets in (each for distance in sorted(by_distance) for each in by_distance[distance]):
            for name in datasets:
                self._open[name].append(finding)

    def of(self, table: str) -> list[Finding]:
        """Returns its open findings, errors first, and then those of the jobs upstream, the nearest first."""
        return self._open.get(table, [])

    def listed_of(self, table: str) -> tuple[list[Finding], int]:
        """Returns the open findings that its page lists, and how many more jobs have failed further upstream."""
        findings = self.of(table)
        end = next((at for at, each in enumerate(findings) if each.job), len(findings)) + _JOBS_LISTED
        return findings[:end], max(0, len(findings) - end)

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
        findings, _ = self.listed_of(table)
        own = [each for each in findings if each.table]
        if other := next((each for each in own if each.kind != "late" and not _is_unreadable(each)), None):
            yield _mark(counted(len(own), "finding"), other)
        if failed := next((each for each in findings if each.job), None):
            yield _mark("job failed", failed, f"Upstream, job {failed.job}. ")
        yield from (_mark("late", each) for each in own if each.kind == "late")

    def mark_of_job(self, job: str) -> Mark | None:
        return _mark("failed", self._jobs[job]) if job in self._jobs else None

    def is_late(self, table: str) -> bool:
        return any(finding.kind == "late" for finding in self.listed_of(table)[0])

    def concern(self, table: str) -> bool:
        return table in self._open or table in self._past or table in self.due

    def inputs_of(self, table: str) -> object:
        return self.listed_of(table), self.past_of(table), self.due.get(table, "")


def tone_of(finding: Finding) -> str:
    if not finding.is_open:
        return "plain"
    return "bad" if finding.severity == "error" else "warn"


def _mark(label: str, finding: Finding, subject: str = "") -> Mark:
    return Mark(label, tone_of(finding), shortened(subject + finding.message, _LONGEST_TITLE))


def _is_unreadable(finding: Finding) -> bool:
    return finding.kind == "table" and finding.message.startswith("It could not be read")


def _behind(jobs: list[Job], lineage: Lineage) -> Iterator[tuple[Job, int, list[str]]]:
    """Yields what each job writes, and then what lies at each further step downstream."""
    targets = defaultdict(list)
    for edge in lineage.edges if jobs else ():
        targets[edge.source].append(edge.target)
    for job in jobs:
        datasets, distance = meant_to_write(job), 0
        reached = set(datasets)
        while datasets:
            yield job, distance, datasets
            onward = dict.fromkeys(target for name in datasets for target in targets[name] if target not in reached)
            datasets, distance = list(onward), distance + 1
            reached.update(onward)


def meant_to_write(job: Job) -> list[str]:
    """A job whose every write of a table failed is not its writer, but still concerns it."""
    tried = (each.dataset for run in job.runs[:1] for each in run.operations if each.type != "read")
    return list(dict.fromkeys((*job.writes, *tried)))
