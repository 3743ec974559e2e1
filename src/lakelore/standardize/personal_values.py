"""Finds the columns of an input that only their values show to be personal, by the catalog's own rules."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa

from lakelore.engines.router import Router
from lakelore.facts.profiling import measure_table
from lakelore.model.documents import ScanOptions
from lakelore.model.schema import Column, column_paths
from lakelore.model.statistics import ColumnProfile
from lakelore.sources.arrays import take
from lakelore.sources.catalogs.spark import quoted
from lakelore.sources.columns import columns_of
from lakelore.sources.frames import FrameTable
from lakelore.standardize.engines.engine import SqlEngine
from lakelore.standardize.sql.text import listed
from lakelore.standardize.sql.types import MAX_PRECISION

_VALUES_JUDGED = 512
_ROWS_FETCHED = 8192
_TELLING = {"STRING", "BINARY", "INT", "BIGINT", "DOUBLE", "DECIMAL"}
_OTHER_TYPES = {"STRUCT", "ARRAY", "MAP", "TINYINT", "SMALLINT", "FLOAT", "BOOLEAN", "DATE", "TIMESTAMP", "NULL"}


def personal_profiles(view: str, columns: Sequence[Column], table_name: str, engine: SqlEngine) -> list[ColumnProfile]:
    """Returns the profiles of those of these columns, and of the paths within them, that are personal."""
    samples = dict(_samples(view, [column.name for column in columns if _may_tell(column)], engine))
    if not samples:
        return []
    rows = max(map(len, samples.values()))
    padded = (pa.concat_arrays([each, pa.nulls(rows - len(each), each.type)]) for each in samples.values())
    table = FrameTable(pa.Table.from_arrays(list(padded), list(samples)))
    with Router() as counter:
        sampled = columns_of(table.read_snapshot())
        measured = measure_table(table, table_name, sampled, ScanOptions("all"), counter, datetime.now(UTC))
    within = (each for profile in measured.column_profile for each in (profile, *profile.inner_paths()))
    return [each for each in within if each.personal and not each.inside]


def _may_tell(column: Column) -> bool:
    """Only text and long numbers can look personal, and every engine must have a type for all that is beside them."""
    parts = [path[-1] for path in column_paths([column], into_collections=True)]
    kinds = {part.data_type for part in parts}
    fits = kinds <= _TELLING | _OTHER_TYPES and all((part.precision or 0) <= MAX_PRECISION for part in parts)
    return fits and bool(kinds & _TELLING)


def _samples(view: str, names: Sequence[str], engine: SqlEngine) -> Iterator[tuple[str, pa.Array]]:
    """Yields values from the first rows. For a column that is null in those, it looks further."""
    condition = "true"
    while names:
        rows = engine.fetch(engine.define(f"SELECT {listed(names)} FROM {view} WHERE {condition}"), _ROWS_FETCHED)
        present = {name: rows[name].drop_null().combine_chunks() for name in names}
        for name, values in present.items():
            if count := len(values):
                yield name, take(values, np.linspace(0, count - 1, min(count, _VALUES_JUDGED), dtype=np.int64))
        names = [name for name in names if not len(present[name])] if rows.num_rows == _ROWS_FETCHED else []
        # A chain of hundreds of ORs would be nested too deeply.
        condition = f"array_contains(array({', '.join(f'{quoted(name)} IS NULL' for name in names)}), false)"
