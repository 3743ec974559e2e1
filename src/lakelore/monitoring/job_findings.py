"""Finds the tracked jobs whose latest run failed."""

from collections.abc import Collection, Iterable, Iterator
from datetime import datetime, timedelta

from lakelore.model.checks import Finding
from lakelore.model.tracking import Operation, Run
from lakelore.monitoring.incidents import finding_id
from lakelore.render.wording.figures import moment, shortened

_UNFINISHED_FOR = timedelta(days=1)
_REPORTED_FOR = timedelta(days=7)
_LONGEST_ERROR = 300


def run_findings(latest: Iterable[Run], now: datetime, since: datetime, missed: Collection[str]) -> Iterator[Finding]:
    """Judges only each job's latest run, so a later success clears a failure.

    A job that no longer runs is skipped, unless it is among the `missed` ones, whose output is overdue.
    """
    for run in latest:
        is_recent = datetime.fromisoformat(run.ended_at or run.started_at) >= min(since, now - _REPORTED_FOR)
        if (is_recent or run.name in missed) and (fault := _fault_of(run, now)):
            message, id = f"The run of {moment(run.started_at)} {fault}", finding_id("job", run.name)
            yield Finding("run", message, job=run.name, id=id, severity="error", first_seen=run.started_at)


def brief_error(error: str | None) -> str:
    return shortened(" ".join((error or "no cause was recorded").split()), _LONGEST_ERROR)


def _fault_of(run: Run, now: datetime) -> str | None:
    if run.status == "failed" and (run.error or not any(each.status == "failed" for each in run.operations)):
        return f"failed: {brief_error(run.error)}"
    if run.status == "unfinished" and now - datetime.fromisoformat(run.started_at) > _UNFINISHED_FOR:
        return "has not finished."
    failed = (each for each in run.operations if each.status == "failed" and not _was_retried(each, run))
    return next((f"failed to {each.type} {each.dataset}: {brief_error(each.error)}" for each in failed), None)


def _was_retried(failed: Operation, run: Run) -> bool:
    later = run.operations[run.operations.index(failed) + 1 :]
    return any((each.path, each.type, each.status) == (failed.path, failed.type, "success") for each in later)
