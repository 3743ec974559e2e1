"""Has the engine count the rows that a load added and removed."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, cast

import pyarrow as pa
from msgspec.structs import replace

from lakelore.engines.engine import Engine
from lakelore.engines.measures import ColumnValues
from lakelore.engines.net_rows import NetRows, net_rows
from lakelore.model.documents import TableDoc
from lakelore.model.loads import Load, LoadColumn, Mode
from lakelore.model.paths import steps_of
from lakelore.model.schema import FieldPath, column_paths, path_of
from lakelore.model.statistics import ColumnProfile
from lakelore.monitoring.days import calendar_of, days_of
from lakelore.monitoring.loads.column_figures import Measured, from_profile, kind_of, measured
from lakelore.monitoring.loads.decoded_once import DecodedOnce
from lakelore.monitoring.loads.deliveries import Delivery
from lakelore.monitoring.loads.repeats import RepeatFinder
from lakelore.monitoring.trending import millis_of
from lakelore.sources.changes import Change
from lakelore.sources.columns import columns_of
from lakelore.sources.nesting import type_at
from lakelore.sources.selections import of_files
from lakelore.sources.table import DataFile, Snapshot, Table, expected_rows_in
from lakelore.stats.values import writer

# A rewritten table of more values than this is not read again: its document has the figures.
_REREAD_VALUES = 20_000_000
# Scanning file by file, as keeping them takes, fetches none ahead.
_FILES_KEPT = 8
_LISTED_PARTITIONS = 5

_Columns = dict[str, Measured]


class LoadProfiler:
    """`stored` is the table's document from the run before."""

    def __init__(self, engine: Engine, table: Table, doc: TableDoc, stored: TableDoc | None) -> None:
        self._engine, self._table, self._doc, self._stored = engine, table, doc, stored
        profiles = doc.table_profile.column_profile
        self._types = _types_in(table.read_snapshot())
        self._names = {profile.path: profile.name for profile in profiles if profile.path in self._types}
        self.repeats = RepeatFinder(engine, table, doc, stored)

    def values_in(self, delivery: Delivery) -> int:
        return expected_rows_in([*delivery.change.came, *delivery.change.went]) * len(self._names)

    def state_of(self, doc: TableDoc) -> Load:
        """Returns a whole table as one load, with the figures that its document has."""
        columns = {
            profile.name: from_profile(profile, kind_of(self._types[profile.path]))
            for profile in doc.table_profile.column_profile
            if profile.path in self._types and profile.values_count is not None
        }
        written = millis_of(doc.commits[0].timestamp if doc.commits else doc.updated_at)
        rows = doc.table_profile.row_count or 0
        return Load(
            written_millis=written, version=doc.version, mode="whole", added=rows, columns=columns, from_document=True
        )

    def whole_table(self) -> Load:
        """For a table whose change is not known."""
        load, files = self.state_of(self._doc), self._table.read_snapshot().files
        if not files or load.added * len(self._names) > _REREAD_VALUES:
            return load
        _, columns = self._count(self._table, None)
        repeated = self.repeats.in_load(Delivery(self._table, Change(files, (), None), (), 0), columns, False)
        return replace(load, columns=_figures(columns), repeated=repeated)

    def profile(self, delivery: Delivery, *, is_new: bool, against_table: bool, nets: bool) -> Load | None:
        """Without `nets`, a load that replaces all files is taken whole. Returns None if there is nothing to count."""
        came, went, earlier = delivery.change
        load = Load(
            written_millis=delivery.written_millis,
            version=delivery.version,
            commits=delivery.commits,
            mode="append",
            added=0,
        )
        if delivery.replaces_all and (not nets or not went or self.values_in(delivery) > 2 * _REREAD_VALUES):
            return self._whole(load, delivery, is_new)
        sides: list[tuple[Table, Sequence[DataFile] | None]] = [(delivery.table, came), (earlier or self._table, went)]
        copied = 0
        if came and went:
            net = self._net(delivery)
            sides, copied = [(net.added, None), (net.removed, None)], net.copied
            went = net.removed.read_snapshot().files
        removed, lost = self._count(*sides[1])
        if delivery.replaces_all and removed > copied:
            whole = self._whole(load, delivery, is_new)
            return whole and replace(whole, removed=removed, copied=copied, removed_columns=_figures(lost))
        added, columns = self._count(*sides[0])
        removed_columns = self._lost_days() if delivery.lost_rows else _figures(lost)
        load = replace(load, added=added, removed=removed + delivery.lost_rows, copied=copied)
        load = replace(load, columns=_figures(columns), removed_columns=removed_columns)
        if added:
            find = self.repeats.in_new_load if is_new else partial(self.repeats.in_load, against_table=against_table)
            load = replace(load, repeated=min(find(delivery, columns), added))
        if load.removed:
            partitions = (_partitions(came) or self._lost_partitions()) if delivery.lost_rows else _partitions(went)
            load = replace(load, partition_count=len(partitions), partitions=tuple(partitions[:_LISTED_PARTITIONS]))
        return replace(load, mode=_mode(load)) if added or load.removed or delivery.replaces_all else None

    def some_columns(self, delivery: Delivery, load: Load, names: Collection[str]) -> dict[str, LoadColumn]:
        """Counts the rows that a recorded load added."""
        if delivery.change.went and load.mode != "whole":
            return _figures(self._count(self._net(delivery).added, None, names)[1])
        return _figures(self._count(delivery.table, delivery.change.came, names)[1])

    def _net(self, delivery: Delivery) -> NetRows:
        table, (came, went, earlier) = delivery.table, delivery.change
        room = self._engine.spare_bytes // 2
        if earlier and len(came) + len(went) <= _FILES_KEPT and sum(file.size for file in (*came, *went)) < room:
            table, earlier = (cast("Table", DecodedOnce(each, room)) for each in (table, earlier))
        return net_rows(self._engine, table, Change(came, went, earlier))

    def _whole(self, load: Load, delivery: Delivery, is_new: bool) -> Load | None:
        if delivery.table.read_snapshot().expected_rows * len(self._names) > _REREAD_VALUES:
            is_current = is_new and delivery.version in (None, self._doc.commits and self._doc.commits[0].version)
            return replace(self.state_of(self._doc), written_millis=load.written_millis) if is_current else None
        rows, columns = self._count(delivery.table, None)
        alone = delivery._replace(change=delivery.change._replace(went=(), earlier=None))
        repeated = self.repeats.in_load(alone, columns, False)
        return replace(load, mode="whole", added=rows, repeated=repeated, columns=_figures(columns))

    def _count(
        self, table: Table, files: Sequence[DataFile] | None, only: Collection[str] = ()
    ) -> tuple[int, _Columns]:
        snapshot = table.read_snapshot()
        if not (snapshot.files if files is None else files):
            return 0, {}
        # The cache may have just counted these very files. But the counts of named files keep all their text.
        if files and sum(file.size for file in files) > self._engine.spare_bytes:
            table, files = of_files(table, files), None
        summarize = partial(measured, self._doc.scan.options.timezone)
        measures = {
            self._names[path]: ColumnValues(path, kind, is_cached=files is not None).summarized_by(summarize)
            for path, kind in _types_in(snapshot).items()
            if path in self._names and (not only or self._names[path] in only)
        }
        if not measures:
            return 0, {}
        found = self._engine.count(table, list(measures.values()), files)
        return found.rows, {name: found[measure] for name, measure in measures.items()} if found.rows else {}

    def _lost_days(self) -> dict[str, LoadColumn]:
        """The rows of a plain file that went cannot be read, but the table's calendars tell their days."""
        lost = ((now.name, Counter(calendar_of(old)) - Counter(calendar_of(now))) for old, now in self._profile_pairs())
        return {name: LoadColumn("time", days.total(), days=days_of(days)) for name, days in lost if days}

    def _lost_partitions(self) -> list[dict[str, str]]:
        def rows(profile: ColumnProfile) -> Counter[str]:
            listed = {str(top.value): top.count for top in profile.top_values or () if not profile.values_left_out}
            return Counter(profile.distribution.day if profile.distribution else listed)

        pairs = (
            pair for pair in self._profile_pairs() if [pair[0].name] == self._doc.partition_columns and rows(pair[1])
        )
        return [{now.name: value} for old, now in pairs for value in sorted(rows(old) - rows(now))]

    def _profile_pairs(self) -> Iterator[tuple[ColumnProfile, ColumnProfile]]:
        earlier = {each.name: each for each in self._stored.table_profile.column_profile} if self._stored else {}
        return ((earlier[each.name], each) for each in self._doc.table_profile.column_profile if each.name in earlier)


def _types_in(snapshot: Snapshot) -> dict[FieldPath, pa.DataType]:
    return {path_of(path): type_at(snapshot.schema, steps_of(path)) for path in column_paths(columns_of(snapshot))}


def _figures(columns: _Columns) -> dict[str, LoadColumn]:
    return {name: each.figures for name, each in columns.items()}


def _mode(load: Load) -> Mode:
    if not load.added:
        return "delete" if load.removed else "append"
    pairs = ((column.days, load.removed_columns.get(name)) for name, column in load.columns.items())
    gone = [(days, old.days) for days, old in pairs if days and old and old.days]
    # A window that moves on takes old days away and brings new ones. An update keeps some date of its rows.
    moves_on = bool(gone) and all(days.median > old.late for days, old in gone)
    return "append" if load.removed < load.added / 2 or moves_on else "update"


def _partitions(files: Sequence[DataFile]) -> list[dict[str, str]]:
    found = {tuple(_labels(file).items()) for file in files}
    return [dict(labels) for labels in sorted(found) if labels]


def _labels(file: DataFile) -> Mapping[str, str]:
    def label(value: pa.Scalar) -> Any:
        return writer(value.type)(value.value) if value.is_valid and pa.types.is_temporal(value.type) else value.as_py()

    return {name: "null" if (text := label(value)) is None else str(text) for name, value in file.partition.items()}
