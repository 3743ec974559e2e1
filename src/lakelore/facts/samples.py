"""A table's first rows, as JSON values, under the values policy."""

import math
from collections.abc import Sequence

import msgspec
import pyarrow as pa

from lakelore.model.paths import Path, members_of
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
    wanted = gate.sample_columns(columns, profiles, {})
    cells: dict[str, list[object]] = {column.name: [] for column in wanted}
    rows = 0
    for batch in table.scan(list(cells)) if wanted else ():
        head = batch.slice(0, count - rows)
        for column in wanted:
            cells[column.name] += (cell(gate, value, (column,)) for value in head[column.name])
        if (rows := rows + head.num_rows) == count:
            break
    names = [column.name for column in gate.sample_columns(wanted, profiles, cells)]
    shown = [list(row) for row in zip(*(cells[name] for name in names), strict=True)]
    return gate.admit(SampleData(names, shown, [column.name for column in columns if column.name not in names]))


def cell(gate: Gate, value: pa.Scalar, path: Path) -> object:
    """Lists, maps and structs become JSON text."""
    plain = _plain(gate, value, path)
    return msgspec.json.encode(plain).decode() if isinstance(plain, list | dict) else plain


def _plain(gate: Gate, value: pa.Scalar, path: Path) -> object:
    if isinstance(value, pa.DictionaryScalar) and value.is_valid:
        value = value.value
    if not value.is_valid:
        return None
    kind, data_type, inner = value.type, path[-1].data_type, [(*path, member) for member in members_of(path[-1])]
    if data_type == "VARIANT":
        return "[variant]"
    if data_type == "STRUCT":
        return {field[-1].name: _plain(gate, value[field[-1].name], field) for field in inner}
    if data_type == "ARRAY":
        return [_plain(gate, item, inner[0]) for item in value.values]
    if data_type == "MAP":
        entries = ((str(cell(gate, entry[0], inner[0])), entry[1]) for entry in value.values)
        return {key: MASK if gate.hides_entry(key, inner[1]) else _plain(gate, item, inner[1]) for key, item in entries}
    if is_text(kind) or is_bytes(kind):
        data = value.as_buffer().to_pybytes()
        return MASK if is_bytes(kind) and gate.hides_bytes(data) else gate.text(writer(kind)(data), path)
    if not is_countable(kind):
        return str(value.as_py())
    if pa.types.is_temporal(kind):
        return writer(kind)(value.value)
    plain = value.as_py()
    if pa.types.is_decimal(kind):
        return f"{plain:f}"
    if math.isfinite(plain):
        return plain
    return "NaN" if math.isnan(plain) else "Infinity" if plain > 0 else "-Infinity"
