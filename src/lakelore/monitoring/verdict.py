"""The one list of a catalog's findings, which `check`, the pages, the Markdown and the MCP server all show."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from fnmatch import fnmatchcase

from msgspec.structs import replace

from lakelore.model.checks import Alert, Expectations, Finding, Findings, Incident, Thresholds
from lakelore.model.record import from_millis, iso_time
from lakelore.model.tracking import Lineage, Run
from lakelore.model.trends import Recovery, TableTrend
from lakelore.monitoring.incident_file import IncidentFile
from lakelore.monitoring.incidents import advanced, finding_id, finding_of
from lakelore.monitoring.job_findings import brief_error, run_findings
from lakelore.monitoring.judging import UNCHECKED, UNREADABLE, Judging, LakeState
from lakelore.monitoring.rules import last_write_of
from lakelore.monitoring.trending import millis_of
from lakelore.output.catalog_files import CatalogReader, read_trends
from lakelore.privacy.gate import Gate
from lakelore.render.site_findings import meant_to_write
from lakelore.render.wording.figures import moment


def verdict(
    state: LakeState,
    trends: Mapping[str, TableTrend],
    expected: Expectations,
    lineage: Lineage | None,
    earlier: Findings | None,
    recovery: Recovery | None = None,
    contract_alerts: Mapping[str, Sequence[Alert]] | None = None,
) -> Findings:
    """Takes trends that have been judged. Jobs, and tables that were never read, get first times from `earlier`.

    Without `contract_alerts`, what `earlier` says of contracts whose tables the lake lacks still holds.
    """
    now = state.catalog.generated_at
    found = [recovery_finding(recovery, now)] if recovery else []
    for name in sorted(state.known):
        if incidents := _incidents_of(state, name, trends.get(name)):
            limits = expected.tables.get(name, Thresholds())
            found += filter(None, (finding_of(name, _with_cause(each, state, name), limits) for each in incidents))
    found += _without_a_table(trends, contract_alerts, earlier, now)
    runs = [job.runs[0] for job in lineage.jobs if job.runs] if lineage else []
    late = {finding.table for finding in found if finding.kind == "late" and not finding.closed_at}
    missed = [job.name for job in lineage.jobs if not late.isdisjoint(meant_to_write(job))] if lineage else []
    found += job_findings(runs, expected, datetime.fromisoformat(now), datetime.fromisoformat(now), missed)
    tables = (name for name in state.known if "table" not in expected.tables.get(name, Thresholds()).ignore)
    jobs = (run.name for run in runs if not is_ignored(run.name, expected.ignored_jobs))
    found += _ended(earlier, found, {*tables, *jobs}, now)
    found = [accepted(finding, expected) for finding in with_first_times(found, earlier)]
    result = Findings(
        generated_at=now,
        open=[finding for finding in found if finding.is_open],
        past=[finding for finding in found if not finding.is_open],
        due=dict(_own_deadlines(state, trends, expected)),
        ignored_jobs=expected.ignored_jobs,
    )
    return Gate().admit(result)


def stored_state(files: CatalogReader) -> LakeState:
    catalog, docs = files.read_whole()
    by_name = {doc.fully_qualified_name: doc for doc in docs.values()}
    trends = IncidentFile(files.folder).added_to(read_trends(files.folder))
    return LakeState(catalog, by_name, trends, files.read_relations())


def judged_again(files: CatalogReader) -> Findings:
    """Returns the findings of a catalog that does not have them on file, such as one of lakelore 0.1."""
    state = stored_state(files)
    return verdict(state, Judging(state, {}).of_stored(None), Expectations(), files.read_lineage(), None)


def job_findings(
    runs: Iterable[Run], expected: Expectations, now: datetime, since: datetime, missed: Collection[str]
) -> Iterator[Finding]:
    return run_findings((run for run in runs if not is_ignored(run.name, expected.ignored_jobs)), now, since, missed)


def is_ignored(job: str, globs: Sequence[str]) -> bool:
    return any(job == glob or fnmatchcase(job.lower(), glob.lower()) for glob in globs)


def with_first_times(findings: Iterable[Finding], earlier: Findings | None) -> Iterator[Finding]:
    lasting = (each for each in (*earlier.open, *earlier.past) if not each.closed_at) if earlier else ()
    times = {each.id: each.first_seen for each in lasting}
    for finding in findings:
        first = min(finding.first_seen, times.get(finding.id, finding.first_seen))
        yield finding if first == finding.first_seen else replace(finding, first_seen=first)


def accepted(finding: Finding, expected: Expectations) -> Finding:
    return replace(finding, accepted=expected.accepted[finding.id]) if finding.id in expected.accepted else finding


def recovery_finding(recovery: Recovery, now: str) -> Finding:
    id, closed_at = finding_id("recovery", recovery.at), None if recovery.at == now else now
    return Finding("catalog", recovery.message, id=id, first_seen=recovery.at, closed_at=closed_at)


def _without_a_table(
    trends: Mapping[str, TableTrend], alerts: Mapping[str, Sequence[Alert]] | None, earlier: Findings | None, now: str
) -> Iterator[Finding]:
    if alerts is None:
        for each in (*earlier.open, *earlier.past) if earlier else ():
            if each.kind == "contract" and each.table not in trends:
                yield replace(each, accepted=None)
        return
    for name in sorted(alerts.keys() - trends.keys()):
        incidents = advanced(name, (), alerts[name], now, None)
        yield from filter(None, (finding_of(name, incident, Thresholds()) for incident in incidents))


def _ended(earlier: Findings | None, found: Sequence[Finding], names: Collection[str], now: str) -> list[Finding]:
    """Returns the closed findings that no trend holds: the last one of each job, and of a table before it was read.

    They lose their causes, which may quote what a later run must withhold.
    """
    ids, result = {finding.id for finding in found}, []
    for each in (*earlier.open, *earlier.past) if earlier else ():
        if each.id not in ids and (each.job or each.table) in names and (each.job or _was_never_read(each)):
            message = each.message.partition(": ")[0].partition(" to ")[0].removesuffix(".") + "."
            result.append(replace(each, message=message, closed_at=each.closed_at or now))
    return result


def _was_never_read(finding: Finding) -> bool:
    return finding.kind == "table" and finding.id == _unread(finding.table or "", "")[0].id


def _unread(table: str, now: str) -> tuple[Incident, ...]:
    return advanced(table, (), [UNREADABLE], now, None)


def _incidents_of(state: LakeState, name: str, trend: TableTrend | None) -> Sequence[Incident]:
    return (trend.incidents or ()) if trend else _unread(name, state.catalog.generated_at)


def _with_cause(incident: Incident, state: LakeState, name: str) -> Incident:
    if incident.closed_at or (alert := incident.alerts[0]) not in (UNREADABLE, UNCHECKED):
        return incident
    cause, doc = None, state.docs.get(name)
    if alert == UNCHECKED:
        cause = state.relations.unchecked.get(name) if state.relations else None
    elif doc and doc.out_of_date:
        since = moment(doc.out_of_date.since)
        message = f"It could not be read: {brief_error(doc.out_of_date.cause)} Its pages are out of date since {since}."
        return replace(incident, alerts=(replace(alert, message=message),))
    else:
        cause = state.failures.get(name)
    return replace(incident, alerts=(replace(alert, message=f"{alert.message[:-1]}: {brief_error(cause)}"),))


def _own_deadlines(
    state: LakeState, trends: Mapping[str, TableTrend], expected: Expectations
) -> Iterator[tuple[str, str | None]]:
    for name, limits in expected.tables.items():
        if "late" in limits.ignore:
            yield name, None
        elif limits.late_after is not None and name in state.docs and name in trends:
            last = millis_of(last_write_of(state.docs[name], trends[name]))
            due = None
            with suppress(OverflowError):
                due = iso_time(from_millis(last + round(1000 * limits.late_after)))
            yield name, due
