"""Maintains the trends, the one part of a catalog that cannot be rebuilt from the lake."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import datetime, timedelta

from msgspec.structs import replace

from lakelore.model.documents import ScanOptions, TableDoc
from lakelore.model.keys import Relations
from lakelore.model.record import iso_time
from lakelore.model.trends import Change, Recovery, TableTrend
from lakelore.monitoring.key_changes import KeyChanges
from lakelore.monitoring.trend_store import TrendStore
from lakelore.monitoring.trending import trend_held_to_policy, with_changes, with_new_point
from lakelore.privacy.gate import Gate
from lakelore.sources.naming import has_partition_value

_LEFT_OUT = "/"
_KEPT_WHEN_GONE = timedelta(days=30)


class TrendRecord:
    """One run's update of the trends.

    `found` names the lake's tables, with those that could not be seen and those that the globs leave out.
    `options_of` gives the options for any name, or None if the globs leave it out. Values that the run may not show
    are removed from the files at once, so that they are gone even if the run is killed.
    """

    def __init__(
        self,
        store: TrendStore,
        found: Collection[str],
        new_names: Mapping[str, str],
        options_of: Callable[[str], ScanOptions | None],
        now: datetime,
    ) -> None:
        self._store, self._found, self._options_of, self._now = store, found, options_of, now
        self._withholds = any(not options or _hides_values(options) for options in map(options_of, found))
        names = {_digest(name): name for name in found} if any(map(is_left_out, store.tables)) else {}
        stored = {names.get(key, key): trend for key, trend in store.tables.items()}
        renamed = {new: stored.pop(old) for old, new in new_names.items() if old in stored}
        allowed: dict[str, TableTrend] = {}
        gone = set()
        for name, trend in (stored | renamed).items():
            if name in found or not has_partition_value(name):
                key, allowed[key] = self._allowed(name, self._with_allowed_parents(trend, new_names))
                gone |= set() if name in found else {key}
        if allowed != store.tables or not store.is_sound:
            store.save(allowed, self._withholds)
        self._tables = {}
        self._dropped_at = {key: trend.gone_at for key, trend in allowed.items() if trend.gone_at}
        for key, trend in allowed.items():
            gone_at = (trend.gone_at or iso_time(now)) if key in gone else None
            if not gone_at or now - datetime.fromisoformat(gone_at) < _KEPT_WHEN_GONE:
                self._tables[key] = replace(trend, gone_at=gone_at)

    def rename_snapshots(self, new: Mapping[tuple[str, str], str]) -> None:
        """`new` has today's fingerprints of unchanged tables, by the table's name and its earlier fingerprint."""

        def renamed(table: str, snapshot: str) -> str:
            return new.get((table, snapshot), snapshot)

        for name, trend in self._tables.items() if new else ():
            keys = tuple(
                replace(
                    key,
                    snapshot=renamed(name, key.snapshot),
                    parent_snapshot=key.parent_snapshot and renamed(key.parent or "", key.parent_snapshot),
                )
                for key in trend.keys
            )
            self._tables[name] = replace(trend, snapshot=renamed(name, trend.snapshot), keys=keys)

    def record(
        self, docs: Iterable[TableDoc], relations: Relations | None, declared: Collection[str] = ()
    ) -> Mapping[str, TableTrend]:
        """Adds the tables that were read or reused. Nothing is written yet. `declared` is as for `KeyChanges`."""
        by_name = {doc.fully_qualified_name: doc for doc in docs}
        current = {name: doc for name, doc in by_name.items() if not doc.out_of_date}
        self._withholds |= any(each.personal for doc in by_name.values() for each in doc.table_profile.column_profile)
        for name in self._tables.keys() - current.keys():
            if name in self._found and (options := self._options_of(name)):
                self._tables[name] = _held(self._tables[name], name, options, by_name.get(name))
        keys = KeyChanges(current, relations, declared) if relations else None
        for name, doc in current.items():
            earlier = self._tables.get(name)
            trend, changes = with_new_point(earlier, doc, self._now)
            if name in self._dropped_at:
                changes.append(Change("restored", before=self._dropped_at[name]))
            if keys:
                states, broken = keys.of(doc, trend)
                trend, changes = replace(trend, keys=states), changes + broken
            self._tables[name] = with_changes(trend, changes, self._now, earlier.points[-1].at) if earlier else trend
        return self._tables

    @property
    def last_recovery(self) -> Recovery | None:
        return self._store.last_recovery

    def keep_incidents(self, judged: Mapping[str, TableTrend]) -> None:
        """The mapping that `record` returned shows them too."""
        self._tables.update(judged)

    def save(self) -> None:
        """Call this after the catalog is finished, so that the next run finds and reports a killed run's changes."""
        self._store.save(self._tables, self._withholds)

    def _allowed(self, name: str, trend: TableTrend) -> tuple[str, TableTrend]:
        """Returns the key to store the trend under, and as much of it as the options allow."""
        if is_left_out(name):
            return name, trend
        if not (options := self._options_of(name)):
            # The catalog must not name an excluded table or its columns, but one narrow run must not erase its history.
            counts = TableTrend(
                trend.snapshot, trend.points, {}, gone_at=trend.gone_at, hours=trend.hours, incidents=()
            )
            return _digest(name), counts
        if name not in self._found:
            # A table may be dropped for the text that it holds. Its shares are measured again if it comes back.
            columns = {column: replace(each, shares=None) for column, each in trend.columns.items()}
            incidents = trend.incidents and tuple(each.without_values(lambda _: True) for each in trend.incidents)
            trend = replace(trend, columns=columns, has_values=False, incidents=incidents)
            return name, _held(trend, name, options, None)
        return name, _held(trend, name, options, None) if _hides_values(options) else trend

    def _with_allowed_parents(self, trend: TableTrend, new_names: Mapping[str, str]) -> TableTrend:
        """Leaves out the foreign keys that would name a table which the catalog must not name."""

        def may_name(parent: str | None) -> bool:
            if parent is None:
                return True
            is_outdated = parent in new_names or (parent not in self._found and has_partition_value(parent))
            return not is_outdated and self._options_of(parent) is not None

        keys = tuple(key for key in trend.keys if may_name(key.parent))
        changes = trend.changes_where(lambda change: change.kind != "foreign_key" or may_name(change.subject))
        incidents = trend.incidents and tuple(
            incident
            for incident in trend.incidents
            if all(
                alert.rule != "foreign_key" or may_name(alert.subject) for alert in (*incident.alerts, *incident.ended)
            )
        )
        return replace(trend, keys=keys, changes=changes, incidents=incidents)


def is_same_state(stored: TableDoc, doc: TableDoc) -> bool:
    """Versions of lakelore take fingerprints in their own ways. An upgrade must not look like a load of no rows."""
    before, now = ((each.version, each.size_bytes, each.file_count) for each in (stored, doc))
    rows = {each.table_profile.row_count for each in (stored, doc)} - {None}
    return stored.scan.lakelore_version != doc.scan.lakelore_version and before == now and len(rows) <= 1


def is_left_out(key: str) -> bool:
    return key.startswith(_LEFT_OUT)


def _hides_values(options: ScanOptions) -> bool:
    return bool(options.column_rules) or not Gate(options.values).shows_values


def _held(trend: TableTrend, name: str, options: ScanOptions, doc: TableDoc | None) -> TableTrend:
    return trend_held_to_policy(trend, doc.name if doc else name.rpartition(".")[2], options, doc)


def _digest(name: str) -> str:
    return _LEFT_OUT + hashlib.sha256(name.encode(errors="replace")).hexdigest()[:16]
