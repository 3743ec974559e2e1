"""Encodes events as Parquet. `pa.array` would import pandas, which takes longer than fifty commits."""

from array import array
from collections.abc import Sequence
from datetime import timedelta
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from lakelore.model.events import COLUMNS, Event, arrow_schema
from lakelore.model.record import EPOCH

if TYPE_CHECKING:
    import pyarrow as pa

_MICROSECOND = timedelta(microseconds=1)


def as_parquet(events: Sequence[Event]) -> bytes:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def column(field: "pa.Field") -> "pa.Array":
        buffers = _buffers([getattr(event, field.name) for event in events], COLUMNS[field.name])
        return pa.Array.from_buffers(field.type, len(events), list(map(pa.py_buffer, buffers)))

    rows, sink = pa.Table.from_arrays(list(map(column, arrow_schema())), schema=arrow_schema()), pa.BufferOutputStream()
    pq.write_table(rows, sink, compression="none", use_dictionary=False, write_statistics=False, store_schema=False)
    return bytes(sink.getvalue())


def _buffers(values: Sequence[Any], kind: str) -> list[bytes]:
    """Returns the values in Arrow's layout."""
    present = _bitmap([value is not None for value in values])
    if kind == "boolean":
        return [present, _bitmap(values)]
    if kind == "string":
        texts = [(value or "").encode() for value in values]
        return [present, array("i", accumulate(map(len, texts), initial=0)).tobytes(), b"".join(texts)]
    if kind == "timestamp":
        values = [value and (value - EPOCH) // _MICROSECOND for value in values]
    return [present, array("q", [value or 0 for value in values]).tobytes()]


def _bitmap(flags: Sequence[bool]) -> bytes:
    return sum(1 << at for at, flag in enumerate(flags) if flag).to_bytes(len(flags) // 8 + 1, "little")
