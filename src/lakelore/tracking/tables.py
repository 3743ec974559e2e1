"""A pipeline's data as a `Table`, without using it up or running its query for nothing."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from lakelore.errors import InputError
from lakelore.privacy.gate import Gate
from lakelore.sources.frames import FrameTable, arrow_rows, frame_table
from lakelore.sources.table import Table

_MOST_COLUMNS = 2000
_ROWS_FOR_TYPES = 1000
_UNCONVERTIBLE = (pa.ArrowException, InputError, OverflowError, TypeError, ValueError)


class Data(NamedTuple):
    table: Table | None = None
    rows: int | None = None
    """Where they are known without asking the table."""
    is_whole: bool = False
    """Otherwise the table only stands for the data's schema."""


def data_of(data: Any, needs_values: bool) -> Data:
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if hasattr(type(data), "to_spark"):  # pandas on Spark
        data = data.to_spark()
    if hasattr(type(data), "mapInArrow"):
        return Data(frame_table(data), None, not data.isStreaming)
    if pandas and isinstance(data, pandas.DataFrame | pandas.Series):
        part = data if needs_values else data.iloc[:: len(data) // _ROWS_FOR_TYPES + 1]
        return Data(FrameTable(_from_pandas(pandas.DataFrame(part))), len(data), needs_values)
    if polars and isinstance(data, polars.LazyFrame):
        return Data(frame_table(polars.DataFrame(schema=data.collect_schema())))
    if polars and isinstance(data, polars.DataFrame | polars.Series):
        return Data(frame_table(data if needs_values else data.clear()), len(data), needs_values)
    if isinstance(data, pa.Table | pa.RecordBatch):
        return Data(FrameTable(_named_apart(pa.table(data))), len(data), True)
    if isinstance(schema := getattr(data, "schema", None), pa.Schema):  # A reader, or a dataset.
        return Data(FrameTable(schema.empty_table()))
    if isinstance(data, Iterator):
        return Data()
    if isinstance(data, Mapping):
        data = [data]
    if isinstance(data, Sequence) and not isinstance(data, str | bytes):
        records = [_as_record(item) for item in data]
        if any(record is None for record in records):
            return Data(rows=len(data))
        return Data(FrameTable(_from_records(records)), len(data), True)
    if shape := getattr(data, "shape", None):
        return Data(rows=int(shape[0]))
    raise InputError(f"Data is a dataframe or a list of dictionaries, not {type(data).__name__}.")


def _as_record(item: Any) -> Any:
    if isinstance(item, Mapping):
        return item
    return item._asdict() if hasattr(item, "_asdict") else item.asDict(True) if hasattr(item, "asDict") else None


def _from_pandas(frame: Any) -> pa.Table:
    try:
        return _named_apart(arrow_rows(frame))
    except _UNCONVERTIBLE:
        columns = [_array(frame.iloc[:, at]) for at in range(frame.shape[1])]
        return _named_apart(pa.table(columns, list(map(str, frame.columns))))


def _named_apart(rows: pa.Table) -> pa.Table:
    """A pivot makes names of values, and a join may repeat a name."""
    from lakelore.sources.naming import numbered

    return rows.rename_columns(numbered(list(map(Gate("safe").text, rows.schema.names))))


def _from_records(records: Sequence[Mapping[Any, Any]]) -> pa.Table:
    columns: dict[str, list[Any]] = {}
    for at, record in enumerate(records):
        for name, value in _flattened(record, ""):
            if name not in columns:
                if len(columns) == _MOST_COLUMNS:
                    raise InputError(f"The dictionaries have more than {_MOST_COLUMNS} different keys.")
                columns[name] = [None] * len(records)
            columns[name][at] = value
    # A null in place of a nested dictionary is a null in each of its fields.
    parents = {name[:at] for name in columns for at, letter in enumerate(name) if letter == "."}
    kept = {name: _array(values) for name, values in columns.items()}
    return _named_apart(
        pa.table({name: array for name, array in kept.items() if name not in parents or array.type != pa.null()})
    )


def _flattened(record: Mapping[Any, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.") if value else [(f"{prefix}{key}", None)]
        else:
            yield f"{prefix}{key}", value


def _array(values: Iterable[Any]) -> pa.Array:
    """Values of several types, or of one that Arrow lacks, become text."""
    is_series = hasattr(values, "isna")
    try:
        return pa.array(values, from_pandas=is_series)
    except _UNCONVERTIBLE:
        missing = values.isna() if hasattr(values, "isna") else (value is None for value in values)
        texts = (str(value).encode(errors="backslashreplace") for value in values)
        return pa.array([None if gap else text for text, gap in zip(texts, missing, strict=True)], pa.large_string())
