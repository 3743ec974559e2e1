"""Turns the signals of a table's new loads into alerts."""

from collections.abc import Iterator

from lakelore.model.checks import Alert, TableFindingKind
from lakelore.model.loads import Load, LoadHistory, LoadVerdict, Rule, Signal
from lakelore.monitoring.loads.baseline import Baseline, Context
from lakelore.monitoring.loads.row_rules import judges_volume, takes_back
from lakelore.render.wording.loads import dated_column, signal_text

_KINDS: dict[Rule, TableFindingKind] = {
    "deleted": "rewrite",
    "restated": "rewrite",
    "repeats": "repeats",
    "future": "dates",
    "old": "dates",
    "ahead": "dates",
    "missing": "dates",
    "volume": "volume",
    "nulls": "nulls",
}


def load_verdict(history: LoadHistory, timezone: str, since_millis: int) -> LoadVerdict:
    if history.error:
        text = "Its loads could not be judged"
        return LoadVerdict([Alert("table", "unjudged", f"{text}: {history.error}", without_values=f"{text}.")])
    loads, context = history.loads, Context(timezone)
    new = [
        Baseline(load, loads[:at], context) for at, load in enumerate(loads) if (load.seen_millis or 0) > since_millis
    ]
    return LoadVerdict(load_alerts(history, since_millis), bool(new) and all(map(judges_volume, new)))


def load_alerts(history: LoadHistory, since_millis: int) -> list[Alert]:
    """Returns the alerts of the loads that were first seen after a moment, the most telling first.

    Those of the latest load with new rows last, until another such load comes or its rows are taken back.
    """
    seen = [load for load in history.loads if load.seen_millis is not None]
    is_merged = 3 * sum(load.mode == "update" for load in history.loads) > len(history.loads)
    filling = ("append", "whole", "update") if is_merged else ("append", "whole")
    latest = next((load for load in reversed(seen) if load.mode in filling), None)
    later = (load for load in seen if latest and load.written_millis > latest.written_millis)
    if latest and any(takes_back(load, latest) for load in later):
        latest = None
    alerts: dict[object, Alert] = {}
    for before, load in zip([None, *seen], seen, strict=False):
        is_new = (load.seen_millis or 0) > since_millis
        for alert in _alerts_of(load, load is latest, before) if is_new or load is latest else ():
            if is_new or alert.lasts:
                alerts[alert.rule, alert.columns] = alert
    return list(alerts.values())


def reported_signals(load: Load) -> Iterator[Signal]:
    """One signal speaks for each column, and one for all dates. What a cause explains is left out."""
    has_cause = any(_kind(signal) not in ("values", "nulls") for signal in load.signals)
    told: set[object] = set()
    for signal in load.signals:
        kind = _kind(signal)
        topic = kind if kind == "dates" or signal.column is None else ("column", signal.column)
        if topic in told or (has_cause and kind in ("values", "nulls") and not signal.gross):
            continue
        told |= {topic, ("column", signal.column)}
        yield signal


def _alerts_of(load: Load, is_latest: bool, before: Load | None) -> Iterator[Alert]:
    for signal in reported_signals(load):
        message, bare = (signal_text(load, signal, with_values) for with_values in (True, False))
        yield Alert(
            kind=_kind(signal),
            rule=signal.rule,
            message=message,
            columns=_columns(load, signal),
            severity="error" if signal.gross and signal.rule == "repeats" else "warning",
            version=load.version,
            lasts=is_latest and _is_state(signal, before),
            without_values=None if bare == message else bare,
        )


def _is_state(signal: Signal, before: Load | None) -> bool:
    """A burst of nulls is an event. It is a state once the column is empty, or the next load has them too."""
    if signal.rule == "nulls" and signal.value != 1:
        return bool(before and any((other.rule, other.column) == ("nulls", signal.column) for other in before.signals))
    return _kind(signal) not in ("rewrite", "volume")


def _kind(signal: Signal) -> TableFindingKind:
    return _KINDS.get(signal.rule, "values")


def _columns(load: Load, signal: Signal) -> tuple[str, ...]:
    """Returns the columns that the sentence tells of."""
    if _kind(signal) != "rewrite":
        return (signal.column,) if signal.column else ()
    return tuple(load.partitions[0]) if load.partitions else tuple(filter(None, [dated_column(load)]))
