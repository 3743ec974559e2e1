"""`inspect`: what a table's metadata says about it."""

from collections.abc import Iterable
from datetime import datetime
from typing import TypeVar
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from lakelore.errors import LakeloreError
from lakelore.facts import layout
from lakelore.facts.commit_history import read_activity
from lakelore.model.documents import ScanOptions
from lakelore.model.fact import Fact
from lakelore.model.reports import ColumnInfo, Overview, TableRef
from lakelore.model.schema import Column
from lakelore.privacy import log
from lakelore.privacy.gate import Gate
from lakelore.privacy.verdicts import Judge
from lakelore.render.terminal.facts import overview_report
from lakelore.render.terminal.text_report import Displayable, TextReport
from lakelore.sources.columns import columns_of
from lakelore.sources.formats import NOT_FOR_VIEWS, format_named
from lakelore.sources.table import Snapshot, Table, count_rows

T = TypeVar("T")

_OBJECT_TYPES = ("MANAGED", "EXTERNAL", "VIEW", "MATERIALIZED_VIEW", "STREAMING_TABLE", "FOREIGN")
_COSTLY_TO_COUNT = ("VIEW", "MATERIALIZED_VIEW", "FOREIGN")
_UNCATALOGUED = "The table was not named through a catalog"


class InspectResult(Overview, Displayable, frozen=True):
    def text_report(self) -> TextReport:
        return overview_report(self)


def inspect_opened(name: TableRef, opened: Table, options: ScanOptions, zone: str, count_views: bool) -> InspectResult:
    gate = Gate(options.values, name.table, judge=Judge.of(name.table, rules=options.column_rules))
    history, last_write = read_activity(opened, name, None, zone)
    try:
        snapshot = opened.read_snapshot()
    except LakeloreError as error:
        log.failure(error)
        result = InspectResult.unmeasured("metadata", str(error), table=name)
    else:
        result = _overview(name, opened, snapshot, last_write, ZoneInfo(zone), count_views, gate)
    stored_format = opened.format.upper() if format_named(opened.format).is_stored else None
    result = replace(
        result,
        format=_known(stored_format, "It has no stored format"),
        version=_known(opened.version, "Only a Delta table that is read from storage has one"),
        history_first_commit=history.first_commit,
        history_last_commit=history.last_commit,
        history_num_commits=history.num_commits,
        history_operations=history.operations,
    )
    return gate.admit(result)


def _overview(
    name: TableRef,
    table: Table,
    snapshot: Snapshot,
    last_write: datetime | None,
    zone: ZoneInfo,
    count_views: bool,
    gate: Gate,
) -> InspectResult:
    """Leaves out the facts that need no snapshot, which the caller fills in."""
    about_rows = NOT_FOR_VIEWS if snapshot.object_type == "VIEW" else snapshot.unreadable

    def fact(field: str, value: T | None, if_absent: str | None = None, of_rows: bool = True) -> Fact[T]:
        """A value of None is unavailable for the reason `if_absent`. Without one, it means the table has none."""
        if reason := snapshot.gaps.get(field) or (about_rows if of_rows else None):
            return Fact.unavailable("metadata", reason)
        return _known(value, if_absent) if if_absent else Fact(value, "metadata")

    def delta_setting(key: str) -> Fact[str]:
        applies = format_named(table.format).has_delta_settings
        return fact("properties", snapshot.properties.get(key), None if applies else "A setting of Delta tables")

    columns, unrecorded = columns_of(snapshot), f"Not recorded for the format {table.format}"
    kind, created, modified = snapshot.object_type, snapshot.created_at, snapshot.modified_at or last_write
    num_files = fact("stated_size", snapshot.file_count, unrecorded)
    known_kind = "UNKNOWN" if kind and kind not in _OBJECT_TYPES else kind
    listed = (ColumnInfo(c.name, c.ordinal_position, c.data_type_display, c.nullable, c.description) for c in columns)
    return InspectResult.unmeasured(
        "metadata",
        "Not read",
        table=name,
        object_type=fact("object_type", known_kind, _UNCATALOGUED, False),
        object_type_raw=fact("object_type", kind, _UNCATALOGUED, False),
        owner=fact("owner", snapshot.owner, None if kind else _UNCATALOGUED, False),
        comment=fact("description", snapshot.description, None, False),
        created=fact("created_at", created.astimezone(zone) if created else None, unrecorded, False),
        last_modified=fact(
            "modified_at", modified.astimezone(zone) if modified else None, "No change of data is on record"
        ),
        size_bytes=fact("stated_size", snapshot.size_bytes, unrecorded),
        num_files=num_files,
        avg_file_size_bytes=layout.average_file_size(snapshot) if num_files.available else num_files,
        num_rows=_rows(table, snapshot, count_views),
        num_columns=Fact(len(columns), "metadata"),
        num_fields_nested=Fact(_fields_in(columns, are_fields=True), "metadata"),
        columns=Fact(tuple(listed), "metadata"),
        partition_columns=fact("partition_columns", tuple(snapshot.partition_columns)),
        clustering_columns=fact("clustering_columns", tuple(snapshot.clustering_columns)),
        change_data_feed=delta_setting("delta.enableChangeDataFeed"),
        log_retention=delta_setting("delta.logRetentionDuration"),
        deleted_file_retention=delta_setting("delta.deletedFileRetentionDuration"),
        protocol=fact("protocol", snapshot.protocol, unrecorded),
        features=fact("features", tuple(snapshot.features)),
        metadata_file=_known(snapshot.metadata_file, "Only an Iceberg table has one"),
        commits_since_checkpoint=_known(snapshot.commits_since_checkpoint, "Only a Delta log on storage shows it"),
        file_sizes=layout.file_sizes(snapshot),
        partitions=layout.partitions(table, columns, gate),
        deleted_rows=layout.deleted_rows(snapshot),
    )


def _known(value: T | None, reason: str) -> Fact[T]:
    return Fact.unavailable("metadata", reason) if value is None else Fact(value, "metadata")


def _fields_in(columns: Iterable[Column], are_fields: bool) -> int:
    """Counts columns and the fields of structs. A list's element is not a field, but may contain fields."""
    own = 1 if are_fields else 0
    return sum(own + _fields_in(each.children or (), each.data_type == "STRUCT") for each in columns)


def _rows(table: Table, snapshot: Snapshot, count_views: bool) -> Fact[int]:
    stated = snapshot.stated_rows()
    if stated.available or snapshot.unreadable:
        return stated
    if not count_views and (snapshot.object_type in _COSTLY_TO_COUNT or "object_type" in snapshot.gaps):
        return Fact.unavailable("exact", "Counting may run a costly query; count_views=True does it")
    return layout.attempt(lambda: Fact(count_rows(table), "exact"))
