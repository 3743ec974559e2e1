"""A table's first rows, as JSON values, under the values policy."""

import math
from collections.abc import Sequence

import msgspec
import pyarrow as pa

from lakelore.model.schema import Column
from lakelore.model.statistics import ColumnProfile, SampleData
from lakelore.privacy.gate import Gate
from lakelore.privacy.personal_values import MASK
from lakelore.sources.table import Table
from lakelore.stats.values import is_bytes, is_countable, is_text, writer


def read_samples(
    table: Table, columns: Sequence[Column], profiles: Sequence[ColumnProfile], count: int, gate: Gate
) -> SampleData | None:
    if not count or not gate.shows_values:
        return None
    shown, cells = gate.sample_columns(columns, profiles), _CellConverter(gate)
    names = [column.name for column in shown]
    rows: list[list[object]] = []
    for batch in table.scan(names) if shown else ():
        head = batch.slice(0, count - len(rows))
        by_column = ([cells.of(value, column) for value in head[column.name]] for column in shown)
        rows += map(list, zip(*by_column, strict=True))
        if len(rows) == count:
            break
    return gate.admit(SampleData(names, rows, [column.name for column in columns if column.name not in names]))


class _CellConverter:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate

    def of(self, value: pa.Scalar, column: Column) -> object:
        """Lists, maps and structs become JSON text."""
        plain = self._plain(value, column)
        return msgspec.json.encode(plain).decode() if isinstance(plain, list | dict) else plain

    def _plain(self, value: pa.Scalar, column: Column) -> object:
        if isinstance(value, pa.DictionaryScalar) and value.is_valid:
            value = value.value
        kind, children = value.type, column.children or ()
        if not value.is_valid:
            return None
        if column.data_type == "VARIANT":
            return "[variant]"
        if column.data_type == "STRUCT":
            return {child.name: self._plain(value[child.name], child) for child in children}
        if column.data_type == "ARRAY":
            return [self._plain(item, children[0]) for item in value.values]
        if column.data_type == "MAP":
            return dict(self._entry(entry[0], entry[1], children) for entry in value.values)
        if is_text(kind) or is_bytes(kind):
            data = value.as_buffer().to_pybytes()
            return MASK if is_bytes(kind) and self._gate.hides_bytes(data) else self._gate.text(writer(kind)(data))
        if not is_countable(kind):
            return str(value.as_py())
        if pa.types.is_temporal(kind):
            return writer(kind)(value.value)
        plain = value.as_py()
        if pa.types.is_decimal(kind):
            return f"{plain:f}"
        return plain if math.isfinite(plain) else None

    def _entry(self, key: pa.Scalar, item: pa.Scalar, children: Sequence[Column]) -> tuple[str, object]:
        name = str(self.of(key, children[0]))
        return name, MASK if self._gate.hides_entry(name, children[1]) else self._plain(item, children[1])
