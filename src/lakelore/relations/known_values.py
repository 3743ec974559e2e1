"""Key values that profiling has already counted, held in memory so that they need not be read again."""

from typing import TYPE_CHECKING

from lakelore.engines.workers import Workers
from lakelore.model.schema import FieldPath
from lakelore.relations.words import column_readings

if TYPE_CHECKING:
    from lakelore.stats.number_counts import NumberCounts
    from lakelore.stats.value_counts import ValueCounts

_MOST_BYTES = 64 << 20


class KnownValues:
    """Of integer columns that are named like keys, for as many as there is room."""

    def __init__(self, workers: Workers) -> None:
        self._workers: Workers | None = workers if workers.hands_back_values else None
        self._values: dict[tuple[str, str], NumberCounts] = {}
        self._held = 0

    def offer(self, table: str, path: FieldPath, counts: "ValueCounts") -> None:
        import pyarrow as pa

        from lakelore.stats.number_counts import NumberCounts

        values = counts.values
        if isinstance(values, NumberCounts) and len(path) == 1 and pa.types.is_signed_integer(counts.type):
            ((reading, *_),) = column_readings(path)
            if reading.marker:
                self._keep((table, path[0]), NumberCounts(values.values, values.counts))

    def absorb(self, other: "KnownValues") -> None:
        for key, values in other._values.items():
            self._keep(key, values)

    def get(self, table: str, column: str) -> "NumberCounts | None":
        return self._values.get((table, column))

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_workers": None}

    def _keep(self, key: tuple[str, str], values: "NumberCounts") -> None:
        if self._workers and self._held + values.nbytes <= min(_MOST_BYTES, self._workers.room.bytes // 8):
            self._held += values.nbytes
            self._values[key] = values
