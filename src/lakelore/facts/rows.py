"""`read_table`: a table's rows, as every statistic sees them."""

from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa

from lakelore.engines.router import Router
from lakelore.errors import InputError, TableError
from lakelore.facts.arguments import checked_options
from lakelore.facts.opening import TableArgument, opened_table
from lakelore.model.documents import ScanOptions
from lakelore.sources.column_names import pick_name
from lakelore.sources.nesting import child_fields, with_child_fields
from lakelore.sources.table import SparkSession, Table

Columns = str | Iterable[str] | None
# Of each file. With less, opening it again costs more than a thread saves.
_BYTES_FOR_A_THREAD = 512 << 10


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
    with Router() as engine:
        engine.prepare(table)
        return _rows(table, columns, limit)


def _rows(table: Table, columns: Columns, limit: int | None) -> pa.Table:
    snapshot = table.read_snapshot()
    if snapshot.unreadable:
        raise TableError(snapshot.unreadable)
    names = snapshot.schema.names
    if columns is not None:
        wanted = [columns] if isinstance(columns, str) else columns
        names = list(dict.fromkeys(pick_name(names, name) for name in wanted))
    schema = pa.schema(_plain(snapshot.schema.field(name)) for name in names)
    mean_size = sum(file.size for file in snapshot.files) // (len(snapshot.files) or 1)
    shares = min(pa.cpu_count(), len(names), mean_size // _BYTES_FOR_A_THREAD)
    if limit is not None or shares < 2:
        return _read(table, schema, limit)
    # Each thread reads some columns of every file, so that one large file is shared too.
    parts = [pa.schema(list(schema)[at::shares]) for at in range(shares)]
    with ThreadPoolExecutor(shares) as threads:
        read = list(threads.map(lambda part: _read(table, part, None), parts))
    return pa.table([read[at % shares][at // shares] for at in range(len(names))], schema=schema)


def _read(table: Table, schema: pa.Schema, limit: int | None) -> pa.Table:
    batches, rows, names = [], 0, schema.names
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
