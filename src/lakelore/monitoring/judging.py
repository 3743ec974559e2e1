"""Runs the rules on every table, and keeps what they find in the tables' trends."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import replace

from lakelore.model.checks import Alert, Incident, Thresholds
from lakelore.model.documents import Catalog, TableDoc
from lakelore.model.keys import Links, Relations, links_by_table
from lakelore.model.loads import LoadVerdict
from lakelore.model.record import from_millis
from lakelore.model.trends import HOUR_MILLIS, Deadline, TableTrend
from lakelore.monitoring.incidents import advanced, identity
from lakelore.monitoring.lateness import deadline_of
from lakelore.monitoring.limits import LIMIT_RULES, limit_alerts
from lakelore.monitoring.renames import is_still_abandoned
from lakelore.monitoring.rules import (
    RENAMED,
    STATE_RULES,
    USUAL_VOLUME,
    event_alerts,
    released_null_alerts,
    table_alerts,
    without_echoes,
)
from lakelore.monitoring.trend_record import is_left_out
from lakelore.monitoring.trending import MAX_COLUMN_POINTS, basis_of, millis_of, with_new_point

LoadAlerts = Callable[[TableDoc, int], LoadVerdict]
"""Judges a table's loads that were first seen after a time, in milliseconds."""

# Their causes may quote a table, so they are not stored with the trends. The verdict adds them.
UNREADABLE = Alert("table", "unreadable", "It could not be read.", severity="error", lasts=True)
UNCHECKED = Alert("table", "unchecked", "Its keys could not be checked.", severity="error", lasts=True)
_GONE = Alert("table", "gone", "It is no longer found.", severity="error")
# An event stays open until its table is written again, which may be never.
_EVENT_MILLIS = 7 * 24 * HOUR_MILLIS
_GONE_MILLIS = 24 * HOUR_MILLIS


@dataclass
class LakeState:
    """What one run of `generate` saw. The mappings are by qualified name."""

    catalog: Catalog
    docs: Mapping[str, TableDoc]
    trends: Mapping[str, TableTrend]
    relations: Relations | None

    @cached_property
    def deadlines(self) -> dict[str, Deadline]:
        return {name: deadline_of(doc, self.trends.get(name)) for name, doc in self.docs.items()}

    @cached_property
    def links(self) -> Mapping[str, Links]:
        return links_by_table(self.relations)

    @cached_property
    def failures(self) -> dict[str, str]:
        return {failure.fully_qualified_name: failure.error for failure in self.catalog.failures}

    @cached_property
    def known(self) -> dict[str, TableDoc | None]:
        """The tables that may have findings. One that is gone, or has never been read, has no document."""
        gone = (name for name, trend in self.trends.items() if trend.gone_at and not is_left_out(name))
        return {**dict.fromkeys([*gone, *self.failures]), **self.docs}


@dataclass(frozen=True)
class Judging:
    state: LakeState
    limits: Mapping[str, Thresholds]
    load_alerts: LoadAlerts | None = None
    contract_alerts: Mapping[str, Sequence[Alert]] = field(default_factory=dict)
    """Every rule of a contract that fails now, by table."""

    def after_run(self) -> dict[str, TableTrend]:
        """Returns the trends with the incidents as this run leaves them."""
        trends = dict(self.state.trends)
        for name in self.state.known.keys() & trends.keys():
            if (incidents := self._advanced(name, trends[name])) != trends[name].incidents:
                trends[name] = replace(trends[name], incidents=incidents)
        return trends

    def of_stored(self, since: str | None) -> dict[str, TableTrend]:
        """Returns a stored catalog's trends, held to these limits and not to those that its `generate` had.

        `since` is the time of the first run whose change in rows is judged. Without it, the stored limits stand.
        """
        trends, now = dict(self.state.trends), self.state.catalog.generated_at
        for name, doc in self.state.known.items():
            # The trends are written last, so a run that was killed may have left a table without one.
            trend = trends.get(name) or (doc and with_new_point(None, doc, from_millis(millis_of(now)))[0])
            if trend and trend.incidents is None:
                trends[name] = trend = replace(trend, incidents=self._advanced(name, trend))
            if trend and since and doc and not doc.out_of_date:
                trends[name] = replace(trend, incidents=self._held_to_limits(doc, trend, since))
        return trends

    def _advanced(self, name: str, trend: TableTrend) -> tuple[Incident, ...]:
        doc, now = self.state.docs.get(name), self.state.catalog.generated_at
        earlier = _replayed(name, doc, trend, now) if trend.incidents is None else trend.incidents
        lasting = [alert for each in earlier if not each.closed_at for alert in each.alerts if alert.lasts]
        if doc and not doc.out_of_date:
            alerts = self._alerts(doc, trend, lasting)
        elif trend.gone_at:
            alerts = [_GONE] if millis_of(now) - millis_of(trend.gone_at) < _GONE_MILLIS else []
            alerts += self.contract_alerts.get(name, ())
        else:
            # What was wrong with its rows still is, for all that is known. It may have been written, though.
            alerts = [UNREADABLE, *(alert for alert in lasting if alert.kind not in ("late", "table"))]
        if not alerts and all(each.closed_at for each in earlier):
            return earlier
        is_written = _write_seen_at(trend, now) == millis_of(now)
        if not is_written and not trend.gone_at:
            alerts += _open_events(earlier, now)
        return advanced(name, earlier, alerts, now, doc.version if doc else None, is_written=is_written)

    def _alerts(self, doc: TableDoc, trend: TableTrend, lasting: Sequence[Alert]) -> list[Alert]:
        state, name, now = self.state, doc.fully_qualified_name, self.state.catalog.generated_at
        is_new = trend.points[-1].seen_millis == millis_of(now)
        alerts = table_alerts(doc, trend, state.links[name], state.deadlines[name], now)
        alerts += [
            alert
            for alert in lasting
            if alert.rule == RENAMED and (not is_new or is_still_abandoned(trend, alert.columns[0]))
        ]
        if trend.incidents is None and not self.load_alerts:
            alerts += released_null_alerts(doc, trend, millis_of(now))
        if not is_new:
            alerts += filter(_is_of_a_load, lasting)
        # A load that a sampled run saw first is judged by the next run that reads all its rows.
        if self.load_alerts and (is_new or millis_of(doc.table_profile.timestamp) >= millis_of(now)):
            before = trend.points[-2].seen_millis if len(trend.points) > 1 else 0
            loads = self.load_alerts(doc, before if is_new else millis_of(now) - 1)
            alerts = [alert for alert in alerts if not (loads.covers_volume and alert.rule == USUAL_VOLUME)]
            alerts += loads.alerts
        if state.relations and name in state.relations.unchecked:
            alerts.append(UNCHECKED)
        if not state.relations or UNCHECKED in alerts or basis_of(doc) != "exact":
            # A run that does not measure a key has not seen it mended.
            alerts += [alert for alert in lasting if alert.kind == "key"]
        if basis_of(doc) == "metadata" and name not in self.contract_alerts:
            alerts += [alert for alert in lasting if alert.kind == "contract"]
        alerts = without_echoes(alerts) if alerts else alerts
        if limits := self.limits.get(name):
            alerts += limit_alerts(doc, trend, limits, now, _write_seen_at(trend, now))
        return [*alerts, *self.contract_alerts.get(name, ())]

    def _held_to_limits(self, doc: TableDoc, trend: TableTrend, since: str) -> tuple[Incident, ...]:
        name, now, stored = doc.fully_qualified_name, self.state.catalog.generated_at, trend.incidents or ()
        past = {identity(alert) for each in stored if each.closed_at for alert in each.alerts if not alert.lasts}
        written = _write_seen_at(trend, now)
        raised = limit_alerts(doc, trend, self.limits.get(name, Thresholds()), now, min(millis_of(since), written))
        alerts = [alert for alert in raised if identity(alert) not in past]
        of_limits = [each for each in stored if each.alerts[0].rule in LIMIT_RULES]
        others = [each for each in stored if each.alerts[0].rule not in LIMIT_RULES]
        # What breaks only the limits that `generate` had has not closed: it was never a finding under these.
        were_open = {each.id for each in of_limits if not each.closed_at}
        held = advanced(name, of_limits, alerts, now, doc.version, is_written=written == millis_of(now))
        return (*others, *(each for each in held if not (each.closed_at and each.id in were_open)))


def _write_seen_at(trend: TableTrend, now: str) -> int:
    """Returns when a run found the table's last change of data, in milliseconds. No event is open from before."""
    last = trend.points[-1]
    first = next(point for point in trend.points if point.changed_millis == last.changed_millis)
    return max(first.seen_millis, millis_of(now) - _EVENT_MILLIS)


def _open_events(incidents: Sequence[Incident], now: str) -> Iterator[Alert]:
    """Leaves out the events that every run works out afresh."""
    for incident in incidents:
        if not incident.closed_at and millis_of(now) - millis_of(incident.first_seen) < _EVENT_MILLIS:
            yield from (
                each for each in incident.alerts if not each.lasts and each.rule not in (_GONE.rule, *LIMIT_RULES)
            )


def _is_of_a_load(alert: Alert) -> bool:
    return alert.kind not in ("table", "contract") and alert.rule not in (*STATE_RULES, *LIMIT_RULES)


def _replayed(name: str, doc: TableDoc | None, trend: TableTrend, now: str) -> tuple[Incident, ...]:
    """Returns the incidents of the runs before `now`, for a trend from a release that kept only figures."""
    runs = {point.seen_millis: point.at for point in trend.points[-MAX_COLUMN_POINTS:]}
    runs |= {millis_of(each.at): each.at for each in trend.changes}
    versions = {point.seen_millis: point.version for point in trend.points}
    incidents: tuple[Incident, ...] = ()
    for millis in sorted(runs):
        if doc and millis < millis_of(now):
            alerts = without_echoes([*event_alerts(doc, trend, millis), *released_null_alerts(doc, trend, millis)])
            incidents = advanced(name, incidents, alerts, runs[millis], versions.get(millis))
    if trend.gone_at and trend.gone_at != now:
        incidents = advanced(name, incidents, [_GONE], trend.gone_at, None)
    return incidents
