"""The statistics of a table's columns."""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from msgspec.structs import replace

from lakelore.engines.workers import Workers
from lakelore.model.documents import ScanOptions
from lakelore.model.record import iso_time
from lakelore.model.schema import Column, FieldPath, column_paths, path_of
from lakelore.model.statistics import ColumnProfile, TableProfile
from lakelore.privacy.personal_names import personal_reason
from lakelore.sources.table import Table
from lakelore.stats.periods import with_repeats_marked

if TYPE_CHECKING:
    from lakelore.stats.value_counts import ValueCounts

Observer = Callable[[FieldPath, "ValueCounts"], None]

_NOT_READ = "No data file was read: only the table's metadata was asked for."


def measure_table(
    table: Table,
    name: str,
    columns: Sequence[Column],
    options: ScanOptions,
    workers: Workers,
    now: datetime,
    observe: Observer | None = None,
) -> TableProfile:
    """Under the values policy. Calendars still need `periods.as_of`. `observe` sees each column's counts."""
    chains = {path_of(chain): chain for chain in column_paths(columns)}
    timestamp = iso_time(now)
    blanks = {path: ColumnProfile(label, path, timestamp) for path, label in _labels(list(chains)).items()}
    snapshot = table.read_snapshot()
    if reason := snapshot.unreadable or (_NOT_READ if options.metadata_only else None):
        stated = snapshot.stated_rows()
        return TableProfile(
            timestamp=timestamp,
            row_count=stated.value,
            row_count_source=stated.source,
            column_count=len(columns),
            unavailable=reason
            if stated.available or snapshot.unreadable
            else f"{reason} Rows are unknown: {stated.reason}.",
            column_profile=[
                replace(blank, unavailable=reason, personal=bool(personal_reason(chains[path], name)))
                for path, blank in blanks.items()
            ],
        )

    from lakelore.engines.local.engine import count_columns
    from lakelore.privacy.personal_counts import publishable_summary
    from lakelore.sources.sampling import sampled

    part, total = sampled(table, options.sample_rows) if options.sample_rows else (table, None)
    cluster, names = workers.cluster_for(part), [column.name for column in columns]
    observe = observe if part is table and not cluster else None

    def summarize(path: FieldPath, counts: "ValueCounts") -> ColumnProfile:
        if observe:
            observe(path, counts)
        return publishable_summary(blanks[path], counts, chains[path], name, options.values, options.timezone)

    if cluster:
        from lakelore.engines.spark import measures

        rows, profiles = measures.count_columns(cluster, part, names, summarize)
    else:
        rows, profiles = count_columns(part, names, workers, summarize)
    return TableProfile(
        timestamp=timestamp,
        row_count=rows if part is table else total,
        sampled_rows=None if part is table else rows,
        row_count_source="exact",
        column_count=len(columns),
        column_profile=with_repeats_marked([profiles[path] for path in blanks]),
    )


def _labels(paths: list[FieldPath]) -> dict[FieldPath, str]:
    """Dotted paths. Where a column's own name has that dot, it keeps it and the struct's field is quoted."""
    taken = Counter(".".join(path) for path in paths)
    return {
        path: ".".join(f"`{part}`" if len(path) > 1 and taken[".".join(path)] > 1 else part for part in path)
        for path in paths
    }
