"""`profile`: the catalog's column statistics for one table or dataframe."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from lakelore.engines.chunks import Chunk, chunks_of
from lakelore.engines.workers import Workers
from lakelore.facts.arguments import checked
from lakelore.facts.profiling import measure_table
from lakelore.model.documents import ScanOptions, ValuesPolicy
from lakelore.model.profiles import Profile
from lakelore.model.schema import Column
from lakelore.privacy.masking import publishable_errors
from lakelore.render.terminal.profile import profile_report
from lakelore.render.terminal.text_report import Shown, TextReport
from lakelore.sources.columns import columns_of, pick_column
from lakelore.sources.resolve import open_table
from lakelore.sources.sampling import sampled
from lakelore.sources.table import Table
from lakelore.stats.correlation import Correlations
from lakelore.stats.periods import as_of
from lakelore.stats.values import is_numeric
from lakelore.storage.locator import Locator

_CORRELATION_CELLS = 1 << 19


class ProfileResult(Profile, Shown, frozen=True):
    """`result["amount"]` is one column's statistics."""

    def text_report(self) -> TextReport:
        return profile_report(self)


def profile(
    table: Any,
    *,
    columns: str | Iterable[str] | None = None,
    version: int | None = None,
    correlations: bool = False,
    sample_rows: int | None = None,
    values: ValuesPolicy = "safe",
    timezone: str = "UTC",
    spark: Any = None,
    memory: str | int | None = None,
    threads: int | None = None,
    storage_options: Mapping[str, object] | None = None,
) -> ProfileResult:
    """Exact statistics of a path, a URI, `catalog.schema.table`, or a pandas, Polars, Arrow or Spark dataframe."""
    options = checked(ScanOptions(values, timezone, sample_rows=sample_rows))
    with Workers(threads, memory, spark) as workers, publishable_errors(options.values):
        name, opened = open_table(table, Locator(storage_options), version, spark)
        return profile_opened(opened, str(name), options, workers, columns, correlations)


def profile_opened(
    table: Table,
    name: str,
    options: ScanOptions,
    workers: Workers,
    names: str | Iterable[str] | None = None,
    correlations: bool = False,
) -> ProfileResult:
    snapshot, now = table.read_snapshot(), datetime.now(UTC)
    columns = columns_of(snapshot)
    if names is not None:
        picked = (pick_column(columns, name) for name in ([names] if isinstance(names, str) else names))
        columns = list({column.name: column for column in picked}.values())
    measured = measure_table(table, name, columns, options, workers, now)
    measured = replace(
        measured, column_profile=[as_of(item, now, options.timezone) for item in measured.column_profile]
    )
    matrix = None
    if correlations and not snapshot.unreadable:
        part = sampled(table, options.sample_rows)[0] if options.sample_rows else table
        matrix = _correlations(part, columns, workers)
    return ProfileResult(name, table.uri, table.format, table.version, columns, measured, matrix)


def _correlations(table: Table, columns: Sequence[Column], workers: Workers) -> dict[str, dict[str, float | None]]:
    schema = table.read_snapshot().schema
    names = [column.name for column in columns if is_numeric(schema.field(column.name).type)]
    if not names:
        return {}
    if cluster := workers.cluster_for(table):
        from lakelore.engines.spark.measures import for_each_split

        found = Correlations(len(names))
        for part in for_each_split(cluster, table, names, partial(_correlated, names)):
            found.absorb(part)
    else:
        found = _correlated(names, chunks_of(table.scan(names)))
    return {name: dict(zip(names, row, strict=True)) for name, row in zip(names, found.matrix(), strict=True)}


def _correlated(names: list[str], chunks: Iterable[Chunk]) -> Correlations:
    found, step = Correlations(len(names)), _CORRELATION_CELLS // (len(names) + 1)
    for chunk in chunks:
        for start in range(0, chunk.rows, step):
            parts = (chunk[name,].slice(start, step).cast(pa.float64(), safe=False) for name in names)
            found.add(np.stack([part.to_numpy() for part in parts]))
    return found
