"""Key values that profiling has already counted, held in memory so that they need not be read again."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from lakelore.engines.engine import Engine
from lakelore.model.schema import FieldPath
from lakelore.relations.words import parse_column_names

if TYPE_CHECKING:
    from lakelore.stats.number_counts import NumberCounts
    from lakelore.stats.value_counts import ValueCounts


class KnownValues:
    """Holds integer columns that are named like keys, as far as the engine has memory to spare."""

    def __init__(self) -> None:
        self._values: dict[tuple[str, str], NumberCounts] = {}
        self._held = 0

    def observer(self, table: str, engine: Engine) -> Callable[[FieldPath, "ValueCounts"], None] | None:
        """Returns the callback that profiling should pass each column's counts to, or None without spare memory."""
        return partial(self._offer, table, engine.spare_bytes) if engine.spare_bytes else None

    def absorb(self, other: "KnownValues", engine: Engine) -> None:
        for key, values in other._values.items():
            self._keep(key, values, engine.spare_bytes)

    def get(self, table: str, column: str) -> "NumberCounts | None":
        return self._values.get((table, column))

    def _offer(self, table: str, limit: int, path: FieldPath, counts: "ValueCounts") -> None:
        import pyarrow as pa

        from lakelore.stats.number_counts import NumberCounts

        values = counts.values
        if isinstance(values, NumberCounts) and len(path) == 1 and pa.types.is_signed_integer(counts.type):
            ((parsed, *_),) = parse_column_names(path)
            if parsed.marker:
                self._keep((table, path[0]), NumberCounts(values.values, values.counts), limit)

    def _keep(self, key: tuple[str, str], values: "NumberCounts", limit: int) -> None:
        if self._held + values.nbytes <= limit:
            self._held += values.nbytes
            self._values[key] = values
