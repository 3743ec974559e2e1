"""Maintains `trends.json`, the one file of a catalog that cannot be rebuilt from the lake."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import datetime, timedelta

import msgspec
from msgspec.structs import replace

from lakelore.model.documents import TableDoc, ValuesPolicy
from lakelore.model.keys import Relations
from lakelore.model.record import iso_time
from lakelore.model.trends import TableTrend, Trends
from lakelore.monitoring.key_changes import KeyChanges
from lakelore.monitoring.trending import with_changes, with_new_point
from lakelore.output.catalog_files import TRENDS, read_trends
from lakelore.output.folder import OutputFolder
from lakelore.privacy.gate import Gate

_LEFT_OUT = "/"
_KEPT_WHEN_GONE = timedelta(days=30)


class TrendRecord:
    """One run's update of the trends. Create it after the folder is locked and `TRENDS` is claimed.

    `policies` has the tables of this run, and `found` also those that its globs leave out. Values that the run may not
    show are removed from the file at once, so that they are gone even if the run is killed or the table fails.
    """

    def __init__(
        self,
        folder: OutputFolder,
        policies: Mapping[str, ValuesPolicy],
        found: Collection[str],
        now: datetime,
        warn: Callable[[str], None],
    ) -> None:
        self._folder, self._now = folder, now
        stored = read_trends(folder, lambda problem: warn(f"{problem} The trends start anew."))
        self._stored = stored or None
        allowed = dict(stored)
        for name in found:
            if name not in policies and (trend := allowed.pop(name, None)):
                # The catalog must not name an excluded table or its columns, but one narrow run must not erase its
                # history.
                allowed[_digest(name)] = TableTrend(trend.snapshot, trend.points, {}, hours=trend.hours)
        names = {_digest(name): name for name in found} if any(not each.columns for each in allowed.values()) else {}
        allowed = {names[key] if names.get(key) in policies else key: trend for key, trend in allowed.items()}
        for name, trend in allowed.items():
            if not (gate := Gate(policies.get(name, "none"))).shows_values:
                allowed[name] = gate.trend(trend)
        if allowed != stored:
            self._write(allowed)
        self._tables = {}
        for name, trend in allowed.items():
            is_found = name in policies or name in names
            gone_at = None if is_found else (trend.gone_at or iso_time(now))
            if not gone_at or now - datetime.fromisoformat(gone_at) < _KEPT_WHEN_GONE:
                self._tables[name] = replace(trend, gone_at=gone_at)

    def record(self, docs: Iterable[TableDoc], relations: Relations | None) -> Mapping[str, TableTrend]:
        """Adds the tables that were read or reused. Nothing is written yet."""
        by_name = {doc.fully_qualified_name: doc for doc in docs}
        keys = KeyChanges(by_name, relations) if relations else None
        for name, doc in by_name.items():
            earlier = self._tables.get(name)
            trend, changes = with_new_point(earlier, doc, self._now)
            if keys:
                states, broken = keys.of(doc, trend.keys)
                trend, changes = replace(trend, keys=states), changes + broken
            self._tables[name] = with_changes(trend, changes, self._now, earlier.points[-1].at) if earlier else trend
        return self._tables

    def save(self) -> None:
        """Call this after the catalog is finished, so that the next run finds and reports a killed run's changes."""
        if self._tables != self._stored:
            self._write(self._tables)

    def _write(self, tables: dict[str, TableTrend]) -> None:
        self._folder.write(TRENDS, msgspec.json.encode(Gate().admit(Trends(tables=tables))))
        self._stored = dict(tables)


def is_left_out(key: str) -> bool:
    return key.startswith(_LEFT_OUT)


def _digest(name: str) -> str:
    return _LEFT_OUT + hashlib.sha256(name.encode(errors="replace")).hexdigest()[:16]
