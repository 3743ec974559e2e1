"""A finding's life: alerts of one cause open an incident, which stays open while any of them is raised again."""

from collections.abc import Collection, Iterable, Sequence
from itertools import count

from msgspec.structs import replace

from lakelore.model.checks import Alert, Finding, Incident, Thresholds
from lakelore.monitoring.limits import LIMIT_RULES, is_overruled
from lakelore.output.built_files import digest
from lakelore.render.wording.figures import counted

MAX_CLOSED = 30

_MAX_CLOSED_ALERTS = 300
_SENTENCES = 4
# An incident has the first of these kinds that one of its alerts has.
_KINDS = ("table", "contract", "schema", "key", "late", "volume", "nulls", "repeats", "rewrite", "dates", "values")
# The kinds of alert that a fault of each kind sets off as well.
_SYMPTOMS = {
    "schema": ("rewrite",),
    "key": ("volume", "repeats", "dates"),
    "late": ("volume", "dates"),
    "volume": ("repeats", "rewrite", "dates", "values"),
    "nulls": ("rewrite", "values"),
    "repeats": ("dates", "values"),
    "rewrite": ("repeats", "dates", "values"),
    "dates": ("values",),
}

Identity = tuple[str, str, tuple[str, ...], str]


def identity(alert: Alert) -> Identity:
    return alert.kind, alert.rule, alert.columns, alert.subject


def finding_id(*parts: object) -> str:
    # The prefix keeps YAML from reading it as a number.
    return f"f-{digest(*parts)[:10]}"


def advanced(
    table: str,
    incidents: Sequence[Incident],
    alerts: Iterable[Alert],
    now: str,
    version: int | None,
    *,
    is_written: bool = True,
) -> tuple[Incident, ...]:
    """Returns the incidents, oldest first, after a run that raised exactly these alerts.

    Of alerts about the same fault, a lasting one counts, and else the first. `is_written` says whether the table's data
    has changed since the run before. If it has, an event that is raised again has happened again.
    """
    raised: dict[Identity, Alert] = {}
    for alert in sorted(alerts, key=lambda alert: not alert.lasts):
        raised.setdefault(identity(alert), alert)
    result = [each if each.closed_at else _continued(each, raised, now, is_written) for each in incidents]
    for group in _grouped(raised.values()):
        began = next((alert.version for alert in group if alert.version is not None), version)
        taken = {incident.id for incident in result}
        result.append(Incident(_new_id(table, group[0], now if began is None else began, taken), now, group, began))
    return _bounded(result)


def finding_of(table: str, incident: Incident, limits: Thresholds) -> Finding | None:
    """Returns None if the settings overrule all of the incident's alerts."""
    alerts = (*incident.ended, *incident.alerts) if incident.closed_at else incident.alerts
    if not (shown := _in_order(alert for alert in alerts if not is_overruled(alert, limits))):
        return None
    # Repeated rows are the cause of a load's size, and say more than it.
    told = sorted(shown, key=lambda alert: alert.kind != "repeats") if shown[0].kind == "volume" else shown
    sentences = [alert.message for alert in told[:_SENTENCES]]
    if more := len(shown) - len(sentences):
        sentences.append(f"{counted(more, 'more symptom')} came with these.")
    return Finding(
        kind=shown[0].kind,
        message=" ".join(sentences),
        table=table,
        columns=tuple(dict.fromkeys(name for alert in shown for name in alert.columns)),
        id=incident.id,
        severity="error" if any(alert.severity == "error" for alert in shown) else "warning",
        first_seen=incident.first_seen,
        version=incident.version,
        closed_at=incident.closed_at,
    )


def _continued(incident: Incident, raised: dict[Identity, Alert], now: str, is_written: bool) -> Incident:
    """Takes the incident's alerts out of `raised`."""
    again, ended = [], []
    for alert in incident.alerts:
        if (alert.lasts or not is_written or incident.first_seen == now) and identity(alert) in raised:
            again.append(raised.pop(identity(alert)))
        else:
            ended.append(alert)
    if not again:
        return replace(incident, closed_at=now)
    return replace(incident, alerts=tuple(again), ended=(*incident.ended, *ended))


def _in_order(alerts: Iterable[Alert]) -> list[Alert]:
    return sorted(alerts, key=lambda alert: _KINDS.index(alert.kind))


def _grouped(alerts: Iterable[Alert]) -> list[tuple[Alert, ...]]:
    groups: list[list[Alert]] = []
    for alert in _in_order(alerts):
        if group := next((group for group in groups if any(_explains(first, alert) for first in group)), None):
            group.append(alert)
        else:
            groups.append([alert])
    return list(map(tuple, groups))


def _explains(first: Alert, other: Alert) -> bool:
    if first.rule in LIMIT_RULES or other.rule in LIMIT_RULES:
        return (first.rule, first.subject) == (other.rule, other.subject)
    if first.kind == other.kind:
        # Each key and each rule of a contract is a promise of its own.
        return first.kind not in ("key", "contract")
    if first.kind in ("schema", "key") and other.kind in ("key", "nulls", "values"):
        return not set(first.columns).isdisjoint(other.columns)
    return first.rule != "foreign_key" and other.kind in _SYMPTOMS.get(first.kind, ())


def _new_id(table: str, alert: Alert, began: object, taken: Collection[str]) -> str:
    """A lasting fault has the same id in a catalog that is made anew, and another if it comes back after closing."""
    ids = (finding_id(table, identity(alert), None if alert.lasts else began, turn) for turn in count())
    return next(id for id in ids if id not in taken)


def _bounded(incidents: Sequence[Incident]) -> tuple[Incident, ...]:
    """Keeps every open incident, and those that closed last."""
    closed = sorted((each for each in incidents if each.closed_at), key=lambda each: each.closed_at or "", reverse=True)
    kept, alerts = set(), 0
    for incident in closed[:MAX_CLOSED]:
        kept.add(incident.id)
        if (alerts := alerts + len(incident.alerts) + len(incident.ended)) >= _MAX_CLOSED_ALERTS:
            break
    return tuple(incident for incident in incidents if not incident.closed_at or incident.id in kept)
