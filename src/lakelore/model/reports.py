"""Facts about one table, as `inspect`, `analyze` and `history` report them."""

import json
from datetime import date, datetime
from typing import Self, get_origin

import msgspec

from lakelore.model.fact import Fact, Source
from lakelore.model.record import Json, Record

# A time outside the years 1 to 9999 is held as text.
Moment = datetime | date | str
# A partition's value, as JSON can hold it.
Label = int | str | None


class Report(Record, frozen=True, rename="lower"):
    """A record whose JSON keys are the names of its attributes."""

    @classmethod
    def unmeasured(cls, source: Source, reason: str, /, **known: object) -> Self:
        """Makes a report in which every fact but the known ones is unavailable, for this reason."""
        facts = (field.name for field in msgspec.structs.fields(cls) if get_origin(field.type) is Fact)
        return cls(**dict.fromkeys(facts, Fact.unavailable(source, reason)) | known)

    def to_dict(self) -> Json:
        plain = msgspec.to_builtins(self, builtin_types=(datetime,))
        result: Json = json.loads(json.dumps(plain, default=datetime.isoformat))
        return result


class TableRef(Report, frozen=True):
    """A table's name. `catalog` and `schema` are None for a table that was named by its path."""

    catalog: str | None
    schema: str | None
    table: str
    uri: str

    def __str__(self) -> str:
        return ".".join(filter(None, (self.catalog, self.schema, self.table)))


class ColumnInfo(Report, frozen=True):
    name: str
    position: int
    data_type: str
    nullable: bool
    comment: str | None


class FileSizes(Report, frozen=True):
    min: int
    p25: float
    median: float
    p75: float
    max: int


class Partition(Report, frozen=True):
    values: dict[str, Label]
    files: int
    rows: int
    size_bytes: int


class Overview(Report, frozen=True, kw_only=True):
    table: TableRef
    object_type: Fact[str]
    object_type_raw: Fact[str]
    format: Fact[str]
    owner: Fact[str]
    comment: Fact[str]
    created: Fact[datetime]
    last_modified: Fact[datetime]
    size_bytes: Fact[int]
    num_files: Fact[int]
    avg_file_size_bytes: Fact[float]
    num_rows: Fact[int]
    num_columns: Fact[int]
    num_fields_nested: Fact[int]
    partition_columns: Fact[tuple[str, ...]]
    clustering_columns: Fact[tuple[str, ...]]
    change_data_feed: Fact[str]
    log_retention: Fact[str]
    deleted_file_retention: Fact[str]
    history_first_commit: Fact[datetime]
    history_last_commit: Fact[datetime]
    history_num_commits: Fact[int]
    history_operations: Fact[dict[str, int]]
    columns: Fact[tuple[ColumnInfo, ...]]
    version: Fact[int]
    protocol: Fact[str]
    features: Fact[tuple[str, ...]]
    metadata_file: Fact[str]
    file_sizes: Fact[FileSizes]
    partitions: Fact[tuple[Partition, ...]]
    deleted_rows: Fact[int]
    commits_since_checkpoint: Fact[int]


class KeyAnalysis(Report, frozen=True):
    columns: tuple[str, ...]
    total_rows: Fact[int]
    rows_with_null_key: Fact[int]
    distinct_keys: Fact[int]
    duplicate_keys: Fact[int]
    rows_in_duplicate_keys: Fact[int]
    max_rows_per_key: Fact[int]
    median_rows_per_key: Fact[float]
    keys_with_1_row: Fact[int]
    keys_with_2_10_rows: Fact[int]
    keys_with_11_100_rows: Fact[int]
    keys_with_over_100_rows: Fact[int]


class DayCount(Report, frozen=True):
    day: date
    rows: int


class TimestampAnalysis(Report, frozen=True):
    column: str
    data_type: str
    days: int
    total_rows: Fact[int]
    null_rows: Fact[int]
    null_share: Fact[float]
    min_value: Fact[Moment]
    max_value: Fact[Moment]
    future_values: Fact[int]
    distinct_dates: Fact[int]
    far_dates: Fact[dict[str, int]]
    """The rows of each placeholder or lone day far from the rest. The gaps leave these days out."""
    min_gap_days: Fact[int]
    median_gap_days: Fact[float]
    mean_gap_days: Fact[float]
    max_gap_days: Fact[int]
    window_first_day: Fact[date]
    window_last_day: Fact[date]
    rows_per_day: Fact[tuple[DayCount, ...]]
    rows_per_day_min: Fact[int]
    rows_per_day_median: Fact[float]
    rows_per_day_mean: Fact[float]
    rows_per_day_max: Fact[int]
    notes: tuple[str, ...] = (
        "Gaps are in whole days, so a rhythm within the day does not show.",
        "Rows are counted by the value that the column has now, not by when they were written.",
    )


class ComparisonAnalysis(Report, frozen=True):
    first_column: str
    second_column: str
    first_data_type: str
    second_data_type: str
    second_after_first: Fact[int]
    second_equal_first: Fact[int]
    second_before_first: Fact[int]
    either_null: Fact[int]


class ColumnAnalysis(Report, frozen=True):
    table: TableRef
    time_zone: str
    primary_key: Fact[tuple[str, ...]] | None
    keys: tuple[KeyAnalysis, ...]
    timestamps: tuple[TimestampAnalysis, ...]
    comparison: ComparisonAnalysis | None


class HourCount(Report, frozen=True):
    hour: int
    commits: int


class RowStats(Report, frozen=True):
    operation: str
    kind: str
    commits: int
    commits_with_metric: int
    sum: int | None
    median: float | None
    max: int | None


class HistoryAnalysis(Report, frozen=True, kw_only=True):
    table: TableRef
    limit: int | None
    time_zone: Fact[str]
    first_commit: Fact[datetime]
    last_commit: Fact[datetime]
    num_commits: Fact[int]
    num_days: Fact[int]
    commits_per_day_median: Fact[float]
    commits_per_day_min: Fact[int]
    commits_per_day_max: Fact[int]
    commits_per_hour: Fact[tuple[HourCount, ...]]
    operations: Fact[dict[str, int]]
    row_stats: Fact[tuple[RowStats, ...]]
    notes: tuple[str, ...]
