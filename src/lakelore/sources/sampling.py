"""A repeatable sample of a table's rows, itself a `Table`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from lakelore.model.fact import Fact
from lakelore.sources.arrays import number_array
from lakelore.sources.conform import without_views
from lakelore.sources.selections import PartOfTable
from lakelore.sources.table import DataFile, Table, count_rows

_MAX_FILES = 128
_SEED = 0


def sampled(table: Table, rows: int) -> tuple[Table, int]:
    """Returns a sample of at most `rows` rows, each as likely as any other, and the whole table's row count."""
    snapshot = table.read_snapshot()
    if snapshot.rows and not snapshot.files:
        counts = [count_rows(table) if snapshot.rows.value is None else snapshot.rows.value]
    else:
        counts = [count_rows(table, [file]) if file.live_rows is None else file.live_rows for file in snapshot.files]
    total = sum(counts)
    return (table if total <= rows else _Sample(table, np.array(counts), rows)), total


class _Sample(PartOfTable):
    def __init__(self, table: Table, counts: "np.typing.NDArray[np.int64]", rows: int) -> None:
        whole, random = table.read_snapshot(), np.random.default_rng(_SEED)
        chosen, weights = np.arange(len(counts)), counts.astype(np.float64)
        # Pick enough files to hold twice the sample, at even steps through the rows, so larger files are hit more
        # often.
        steps = max(_MAX_FILES, 2 * rows * len(counts) // int(counts.sum()))
        if len(counts) > steps:
            marks = (np.arange(steps) + random.random()) * counts.sum() / steps
            chosen, hits = np.unique(counts.cumsum().searchsorted(marks, "right"), return_counts=True)
            weights = hits.astype(np.float64)
        sizes = counts[chosen]
        quotas = np.minimum(
            np.diff(np.round(weights.cumsum() * rows / weights.sum()), prepend=0).astype(np.int64), sizes
        )
        chosen, sizes, quotas = chosen[quotas > 0], sizes[quotas > 0], quotas[quotas > 0]
        # For each chosen file, the ascending positions of its sampled rows. Rows without files count as one file.
        picks = [np.sort(random.choice(size, n, replace=False)) for size, n in zip(sizes, quotas, strict=True)]
        self._sources = [whole.files[index] for index in chosen] if whole.files else []
        self._picks, self._sizes = picks, sizes
        files = [
            replace(file, rows=len(picked), deleted_rows=0, read_deleted=None)
            for file, picked in zip(self._sources, picks, strict=False)
        ]
        self._numbers = {id(file): at for at, file in enumerate(files)}
        super().__init__(table, replace(whole, files=files, rows=Fact(int(quotas.sum()), "exact")))

    def scan(self, columns: Sequence[str], files: Sequence[DataFile] | None = None) -> Iterator[pa.RecordBatch]:
        chosen = range(len(self._picks)) if files is None else [self._numbers[id(file)] for file in files]
        if not chosen:
            return
        sizes = self._sizes[chosen]
        starts = sizes.cumsum() - sizes
        positions = np.concatenate([start + self._picks[at] for start, at in zip(starts, chosen, strict=True)])
        start = 0
        for batch in self._table.scan(columns, [self._sources[at] for at in chosen] if self._sources else None):
            first, last = positions.searchsorted([start, start + batch.num_rows])
            if last > first:
                picked = positions[first:last] - start
                yield (
                    without_views(batch).take(number_array(picked))
                    if batch.num_columns
                    else batch.slice(0, len(picked))
                )
            start += batch.num_rows
