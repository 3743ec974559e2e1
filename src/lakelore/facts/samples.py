"""A table's first rows, as JSON values, under the values policy."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
import pyarrow as pa

from lakelore.model.documents import ValuesPolicy
from lakelore.model.schema import Column
from lakelore.model.statistics import ColumnProfile, SampleData
from lakelore.privacy.personal_names import personal_reason
from lakelore.privacy.personal_values import MASK, kind_in, mask_personal
from lakelore.sources.table import Table
from lakelore.stats.values import is_bytes, is_countable, is_text, writer


def read_samples(
    table: Table,
    name: str,
    columns: Sequence[Column],
    profiles: Sequence[ColumnProfile],
    count: int,
    policy: ValuesPolicy,
) -> SampleData | None:
    if not count or policy == "none":
        return None
    personal = set()
    if policy == "safe":
        personal = {profile.path[0] for profile in profiles if profile.personal}
        personal |= {chain[0].name for chain in _chains(columns) if personal_reason(chain, name)}
    shown = [column for column in columns if column.name not in personal]
    cells = _Cells(masked=policy == "safe")
    rows: list[list[Any]] = []
    for batch in table.scan([column.name for column in shown]) if shown else ():
        head = batch.slice(0, count - len(rows))
        rows += map(
            list, zip(*([cells.of(value, column) for value in head[column.name]] for column in shown), strict=True)
        )
        if len(rows) == count:
            break
    withheld = [column.name for column in columns if column.name in personal]
    return SampleData([column.name for column in shown], rows, withheld)


def _chains(columns: Sequence[Column], parents: tuple[Column, ...] = ()) -> Iterator[tuple[Column, ...]]:
    """Also into lists and maps, whose fields have no profile that could have marked them."""
    for column in columns:
        yield (*parents, column)
        yield from _chains(column.children or (), (*parents, column))


class _Cells:
    def __init__(self, masked: bool) -> None:
        self._masked = masked

    def of(self, value: pa.Scalar, column: Column) -> str | int | float | bool | None:
        """Lists, maps and structs become JSON text."""
        plain = self._plain(value, column)
        return msgspec.json.encode(plain).decode() if isinstance(plain, list | dict) else plain

    def _plain(self, value: pa.Scalar, column: Column) -> Any:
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
            if self._masked and is_bytes(kind) and kind_in(data):
                return MASK
            return mask_personal(writer(kind)(data)) if self._masked else writer(kind)(data)
        if not is_countable(kind):
            return str(value.as_py())
        if pa.types.is_temporal(kind):
            return writer(kind)(value.value)
        plain = value.as_py()
        if pa.types.is_decimal(kind):
            return f"{plain:f}"
        return plain if math.isfinite(plain) else None

    def _entry(self, key: pa.Scalar, item: pa.Scalar, children: Sequence[Column]) -> tuple[str, Any]:
        """A map's key names its value as a column's name would."""
        name = str(self.of(key, children[0]))
        if self._masked and personal_reason([msgspec.structs.replace(children[1], name=name)], ""):
            return name, MASK
        return name, self._plain(item, children[1])
