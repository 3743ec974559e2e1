"""`read_table`: a table's rows, as every statistic sees them."""

from collections.abc import Iterable, Mapping

import pyarrow as pa

from lakelore.errors import InputError, TableError
from lakelore.facts.arguments import checked_options
from lakelore.facts.opening import TableArgument, opened_table
from lakelore.model.documents import ScanOptions
from lakelore.sources.column_names import pick_name
from lakelore.sources.nesting import child_fields, with_child_fields
from lakelore.sources.table import SparkSession, Table

Columns = str | Iterable[str] | None


def read_table(
    table: TableArgument,
    *,
    columns: Columns = None,
    limit: int | None = None,
    timezone: str = "UTC",
    spark: SparkSession | None = None,
    storage_options: Mapping[str, object] | None = None,
) -> pa.Table:
    """Reads a table's rows into memory, with the columns and types that the catalog shows. No value is withheld.

    `table` is a path, a URI or `catalog.schema.table`, and may end in `@VERSION`. `limit` keeps only the first rows.
    """
    options = checked_options(ScanOptions(timezone=timezone))
    with opened_table(table, options.values, storage_options, spark, timezone=options.timezone) as (_, opened, _):
        return rows_of(opened, columns, limit)


def rows_of(table: Table, columns: Columns, limit: int | None) -> pa.Table:
    if limit is not None and (not isinstance(limit, int) or limit < 0):
        raise InputError("limit must be a whole number of rows, or None for all.")
    snapshot = table.read_snapshot()
    if snapshot.unreadable:
        raise TableError(snapshot.unreadable)
    names = snapshot.schema.names
    if columns is not None:
        wanted = [columns] if isinstance(columns, str) else columns
        names = list(dict.fromkeys(pick_name(names, name) for name in wanted))
    schema = pa.schema(_plain(snapshot.schema.field(name)) for name in names)
    batches, rows = [], 0
    for batch in table.scan(names):
        kept = batch.select(names).slice(0, None if limit is None else limit - rows)
        batches.append(kept.cast(schema) if names else kept)
        if (rows := rows + kept.num_rows) == limit:
            break
    return pa.Table.from_batches(batches, schema)


def _plain(field: pa.Field, is_key: bool = False) -> pa.Field:
    """Drops the metadata, which only lakelore can read, and allows nulls, which a file may hold against its schema."""
    kind = field.type
    if pa.types.is_struct(kind) or pa.types.is_map(kind) or pa.types.is_large_list(kind):
        children = enumerate(child_fields(kind))
        kind = with_child_fields(kind, [_plain(child, pa.types.is_map(kind) and at == 0) for at, child in children])
    return pa.field(field.name, kind, nullable=not is_key)
