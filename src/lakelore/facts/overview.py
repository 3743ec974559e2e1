"""`inspect`: what a table's metadata says about it."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from lakelore.errors import LakeloreError
from lakelore.facts.arguments import checked, zone_for
from lakelore.facts.commit_history import read_activity
from lakelore.facts.layout import attempt, layout_facts
from lakelore.model.documents import ScanOptions, ValuesPolicy
from lakelore.model.fact import Fact
from lakelore.model.reports import ColumnInfo, Overview, unmeasured
from lakelore.model.schema import Column
from lakelore.privacy.masking import publishable_error, publishable_errors
from lakelore.render.terminal.facts import overview_report
from lakelore.render.terminal.text_report import Shown, TextReport
from lakelore.sources.columns import columns_of
from lakelore.sources.resolve import open_table
from lakelore.sources.table import NOT_FOR_VIEWS, Snapshot, Table, count_rows
from lakelore.storage.locator import Locator
from lakelore.storage.secrets import scrub

_OBJECT_TYPES = ("MANAGED", "EXTERNAL", "VIEW", "MATERIALIZED_VIEW", "STREAMING_TABLE", "FOREIGN")
_COSTLY_TO_COUNT = ("VIEW", "MATERIALIZED_VIEW", "FOREIGN")
_DELTA_PROPERTIES = {
    "change_data_feed": "delta.enableChangeDataFeed",
    "log_retention": "delta.logRetentionDuration",
    "deleted_file_retention": "delta.deletedFileRetentionDuration",
}


class InspectResult(Overview, Shown, frozen=True):
    def text_report(self) -> TextReport:
        return overview_report(self)


def inspect(
    table: Any,
    *,
    spark: Any = None,
    count_views: bool = False,
    values: ValuesPolicy = "safe",
    timezone: str | None = None,
    storage_options: Mapping[str, object] | None = None,
) -> InspectResult:
    """Size, rows, schema, settings, history and physical state. A fact that cannot be had says why."""
    options = checked(ScanOptions(values, timezone or "UTC"))
    with publishable_errors(values):
        name, opened = open_table(table, Locator(storage_options), spark=spark)
    zone = zone_for(opened, timezone and options.timezone)
    commits, last_write = read_activity(opened, None, zone)
    try:
        snapshot = opened.read_snapshot()
    except LakeloreError as error:
        facts = unmeasured(Overview, "metadata", publishable_error(str(error), values))
    else:
        modified = snapshot.modified_at or (datetime.fromisoformat(last_write) if last_write else None)
        columns = columns_of(snapshot)
        facts = _described(opened, snapshot, modified, ZoneInfo(zone)) | _schema(columns)
        facts |= layout_facts(opened, snapshot, columns, name.table, values)
        facts["num_rows"] = _rows(opened, snapshot, count_views, values)
    facts |= {f"history_{key}": commits[key] for key in ("first_commit", "last_commit", "num_commits", "operations")}
    facts["format"] = _known(
        None if opened.format in ("view", "unknown") else opened.format.upper(), "It has no stored format"
    )
    facts["version"] = _known(opened.version, "Only a Delta table that is read from storage has one")
    return InspectResult(table=name, **facts)


def _known(value: Any, reason: str) -> Fact[Any]:
    return Fact.unavailable("metadata", reason) if value is None else Fact(value, "metadata")


def _described(table: Table, snapshot: Snapshot, modified: datetime | None, zone: ZoneInfo) -> dict[str, Any]:
    is_view = snapshot.object_type == "VIEW"
    about_rows = NOT_FOR_VIEWS if is_view else snapshot.unreadable

    def fact(field: str, value: Any, if_absent: str | None = None, of_rows: bool = True) -> Fact[Any]:
        """Without `if_absent`, None is a finding: the table has no such thing."""
        if reason := snapshot.gaps.get(field) or (about_rows if of_rows else None):
            return Fact.unavailable("metadata", reason)
        return _known(value, if_absent) if if_absent else Fact(value, "metadata")

    raw, size, files = snapshot.object_type, snapshot.size_bytes, snapshot.file_count
    uncatalogued, unrecorded = (
        "The table was not named through a catalog",
        f"Not recorded for the format {table.format}",
    )
    average = (
        Fact(size / files, "derived")
        if size is not None and files
        else Fact.unavailable("derived", "There are no files")
    )
    num_files = fact("stated_size", files, unrecorded)
    facts = {
        "object_type": fact("object_type", raw and (raw if raw in _OBJECT_TYPES else "UNKNOWN"), uncatalogued, False),
        "object_type_raw": fact("object_type", raw, uncatalogued, False),
        "owner": fact("owner", snapshot.owner, None if raw else uncatalogued, False),
        "comment": fact("description", snapshot.description and scrub(snapshot.description), None, False),
        "created": fact("created_at", snapshot.created_at and snapshot.created_at.astimezone(zone), unrecorded, False),
        "last_modified": fact("modified_at", modified and modified.astimezone(zone), "No change of data is on record"),
        "size_bytes": fact("stated_size", size, unrecorded),
        "num_files": num_files,
        "avg_file_size_bytes": average if num_files.available else num_files,
        "partition_columns": fact("partition_columns", tuple(snapshot.partition_columns)),
        "clustering_columns": fact("clustering_columns", tuple(snapshot.clustering_columns)),
        "protocol": fact("protocol", snapshot.protocol, unrecorded),
        "features": fact("features", tuple(snapshot.features)),
        "metadata_file": _known(snapshot.metadata_file, "Only an Iceberg table has one"),
        "commits_since_checkpoint": _known(snapshot.commits_since_checkpoint, "Only a Delta log on storage shows it"),
    }
    for name, key in _DELTA_PROPERTIES.items():
        applies = table.format in ("delta", "view", "unknown") or key in snapshot.properties
        facts[name] = fact("properties", snapshot.properties.get(key), None if applies else "A setting of Delta tables")
    return facts


def _schema(columns: list[Column]) -> dict[str, Any]:
    def fields_in(children: Iterable[Column], are_fields: bool) -> int:
        return sum(are_fields + fields_in(child.children or (), child.data_type == "STRUCT") for child in children)

    listed = (ColumnInfo(c.name, c.ordinal_position, c.data_type_display, c.nullable, c.description) for c in columns)
    return {
        "columns": Fact(tuple(listed), "metadata"),
        "num_columns": Fact(len(columns), "metadata"),
        "num_fields_nested": Fact(fields_in(columns, True), "metadata"),
    }


def _rows(table: Table, snapshot: Snapshot, count_views: bool, policy: ValuesPolicy) -> Fact[int]:
    stated = snapshot.stated_rows()
    if stated.available or snapshot.unreadable:
        return stated
    if not count_views and (snapshot.object_type in _COSTLY_TO_COUNT or "object_type" in snapshot.gaps):
        return Fact.unavailable("exact", "Counting may run a costly query; count_views=True does it")
    return attempt(lambda: Fact(count_rows(table), "exact"), policy)
