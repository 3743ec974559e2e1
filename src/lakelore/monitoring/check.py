"""`check`: reports the findings of a catalog as its last `generate` left it. No table is read."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta

from lakelore.config import units
from lakelore.config.settings_file import Config, load_settings
from lakelore.errors import InputError
from lakelore.model.checks import CheckReport, Expectations, Finding, Findings
from lakelore.model.documents import Catalog
from lakelore.model.record import iso_time
from lakelore.model.tracking import Run
from lakelore.monitoring.findings import read_findings, stored_findings
from lakelore.monitoring.incidents import finding_id
from lakelore.monitoring.judging import Judging
from lakelore.monitoring.thresholds import read_thresholds
from lakelore.monitoring.verdict import accepted, is_ignored, job_findings, stored_state, verdict, with_first_times
from lakelore.output.catalog_files import CatalogReader, StoredTrends, read_stored_trends
from lakelore.output.damaged_files import DamagedFiles
from lakelore.output.folder import OutputFolder
from lakelore.privacy.gate import Gate
from lakelore.render.terminal.check import check_report
from lakelore.render.terminal.text_report import Displayable, TextReport
from lakelore.render.wording.figures import counted, duration, moment, shortened
from lakelore.render.wording.findings import affected_name
from lakelore.run_store.store import find_store
from lakelore.storage.location import PathOrUri
from lakelore.storage.locator import Locator
from lakelore.storage.secrets import scrub

_DAY = timedelta(days=1)
_MAX_NAMES = 200


class CheckResult(CheckReport, Displayable, frozen=True):
    def text_report(self) -> TextReport:
        return check_report(self)


def check(
    output: PathOrUri | None = None,
    *,
    thresholds: PathOrUri | None = None,
    since: str | datetime | timedelta | None = None,
    store: PathOrUri | None = None,
    notify: bool = False,
    junit: str | os.PathLike[str] | None = None,
    storage_options: Mapping[str, object] | None = None,
    config: Config = None,
) -> CheckResult:
    """Reports the open findings. With `since`, it adds those that began from that time on and have closed.

    `notify` sends the new ones to the addresses in `LAKELORE_NOTIFY`; the result's `notified` tells how that went.
    `junit` names a file for the report as JUnit XML.
    An argument that is None comes from `lakelore.yaml` or the file `config`.
    """
    now = datetime.now(UTC)
    start = units.moment(since, now) if since else now
    settings = load_settings(config, output=output, thresholds=thresholds, store=store, storage_options=storage_options)
    locator = Locator(settings.storage_options)
    files = CatalogReader(OutputFolder(settings.output, locator))
    catalog = files.require_catalog()
    generated = datetime.fromisoformat(catalog.generated_at)
    start = min(generated, start)
    trends = read_stored_trends(files.folder, is_expected=catalog.complete)
    if settings.thresholds is None:
        stored = read_findings(files.folder)
        expected = _expectations_of(stored)
    else:
        state = stored_state(files)
        expected = read_thresholds(settings, locator, state)
        judged = Judging(state, expected.tables).of_stored(iso_time(start))
        earlier, recovery = stored_findings(files.folder), trends.trends.last_recovery
        stored = verdict(state, judged, expected, files.read_lineage(), earlier, recovery)
    runs = [run for run in _latest_runs(settings.store, locator) if not is_ignored(run.name, expected.ignored_jobs)]
    failing = {each.job for each in (*stored.open, *stored.past) if each.job and not each.closed_at}
    every = _with_latest_runs(stored, runs, job_findings(runs, expected, now, start, failing))
    every = sorted((accepted(each, expected) for each in (*_catalog_findings(catalog, trends), *every)), key=_order)
    current = [each for each in every if not each.closed_at or datetime.fromisoformat(each.first_seen) >= start]
    notified = None
    if notify:
        from lakelore.monitoring.notifications import send_new_findings

        notified = send_new_findings(files.folder, catalog, every)
    tables = {each.fully_qualified_name for each in catalog.tables} | {
        each.fully_qualified_name for each in catalog.failures
    }
    result = CheckResult(
        generated_at=catalog.generated_at,
        tables=len(tables),
        jobs=len(runs),
        findings=[finding for finding in current if finding.accepted is None],
        accepted=[finding for finding in current if finding.accepted is not None],
        notes=[
            *expected.notes,
            *_notes(files.folder, now - generated),
            *_recently_closed(every, now - _DAY, start),
            *_stale_acceptances(expected, every, settings.thresholds is not None),
        ],
        notified=notified,
    )
    result = Gate().admit(result)
    if junit is not None:
        from lakelore.render.exports.check_junit import check_cases
        from lakelore.render.exports.junit import write_junit

        write_junit(junit, "lakelore check", check_cases(result, sorted(tables)))
    return result


def _expectations_of(stored: Findings) -> Expectations:
    """Without settings of its own, `check` keeps to those that `generate` had."""
    reasons = {finding.id: finding.accepted for finding in stored.past if finding.accepted is not None}
    return Expectations(ignored_jobs=stored.ignored_jobs, accepted=reasons)


def _with_latest_runs(stored: Findings, runs: Sequence[Run], of_runs: Iterable[Finding]) -> list[Finding]:
    """The store of runs knows more than the catalog does of the jobs that have run since it was made."""
    earlier = [each for each in (*stored.open, *stored.past) if not (each.job and each.closed_at)]
    ends = {run.name: run.ended_at for run in runs}
    unchanged = {each.id: each for each in earlier if (end := ends.get(each.job or "")) and end <= stored.generated_at}
    latest = (unchanged.get(finding.id, finding) for finding in with_first_times(of_runs, stored))
    return [*(finding for finding in earlier if finding.job not in ends), *latest]


def _order(finding: Finding) -> tuple[bool, bool, str]:
    return finding.kind != "catalog", finding.kind == "run", finding.table or ""


def _catalog_findings(catalog: Catalog, trends: StoredTrends) -> Iterator[Finding]:
    def finding(about: str, message: str) -> Finding:
        return Finding("catalog", message, id=finding_id(about), severity="error", first_seen=catalog.generated_at)

    if not catalog.complete:
        yield finding("unfinished", f"The generate of {moment(catalog.generated_at)} has not finished.")
    if trends.problem:
        outlook = "recover it from the last good copy" if trends.is_whole else "lose history: restore the file first"
        yield finding("trends", f"{trends.problem}. The next generate will {outlook}.")


def _notes(folder: OutputFolder, age: timedelta) -> Iterator[str]:
    for path in DamagedFiles(folder).paths():
        yield f"A damaged record is kept as {path}. Delete it when you no longer need it."
    if age > _DAY:
        yield f"The catalog is {duration(age.total_seconds())} old. Run `lakelore generate` first."


def _recently_closed(findings: Sequence[Finding], after: datetime, before: datetime) -> Iterator[str]:
    """Where a table is loaded every hour, a finding may come and go between two daily checks."""
    closed = (each for each in findings if each.table and each.closed_at and each.accepted is None)
    if missed := [each for each in closed if after <= datetime.fromisoformat(each.first_seen) < before]:
        names = shortened(", ".join(dict.fromkeys(map(affected_name, missed))), _MAX_NAMES)
        yield f"{counted(len(missed), 'finding')} opened and closed in the last 24 hours, in {names}. See --since 24h."


def _stale_acceptances(expected: Expectations, findings: Sequence[Finding], is_own: bool) -> Iterator[str]:
    lasting = {finding.id for finding in findings if not finding.closed_at}
    for id in expected.accepted if is_own else ():
        if id not in lasting:
            yield f"No open finding has the id {id}. You can remove it from `accept` in the settings."


def _latest_runs(location: PathOrUri | None, locator: Locator) -> Sequence[Run]:
    if not (store := find_store(location, locator)):
        if location is not None:
            raise InputError(f"There is no store of runs at {scrub(os.fspath(location))}.")
        return []
    from lakelore.run_store.reading import latest_runs

    return latest_runs(store)
