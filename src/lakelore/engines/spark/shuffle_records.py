"""Packs Python objects into the rows of a Spark dataframe, so that Spark can persist and shuffle them."""

import pickle
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from lakelore.stats.arrays import to_arrow, to_numpy

COLUMNS = ("slot", "part", "origin", "piece")
SCHEMA = ", ".join(f"{name} long" for name in COLUMNS) + ", data binary"

# Spark hands Python 10,000 rows at a time, however large they are.
_PIECE_BYTES = 8 << 10


class ShuffleRecord(NamedTuple):
    slot: int
    part: int
    origin: int
    """Tells apart the records of one slot and part."""
    content: Any


def packed(records: Iterable[ShuffleRecord]) -> Iterator[pa.RecordBatch]:
    for *address, content in records:
        data = pickle.dumps(content, pickle.HIGHEST_PROTOCOL)
        offsets = np.append(np.arange(0, len(data), _PIECE_BYTES), len(data)).astype(np.int32)
        size = len(offsets) - 1
        labels = [*(np.full(size, number, np.int64) for number in address), np.arange(size, dtype=np.int64)]
        pieces = pa.Array.from_buffers(pa.binary(), size, [None, pa.py_buffer(offsets), pa.py_buffer(data)])
        yield pa.RecordBatch.from_arrays([*map(to_arrow, labels), pieces], [*COLUMNS, "data"])


def unpacked(batches: Iterable[pa.RecordBatch]) -> Iterator[ShuffleRecord]:
    """Yields the records. The rows of each record must be adjacent and in order."""
    address: list[int] = []
    pieces: list[bytes] = []
    for batch in filter(len, batches):
        *labels, numbers = (to_numpy(batch[name]) for name in COLUMNS)
        for start, stop in pairwise(sorted({0, *(numbers == 0).nonzero()[0].tolist(), len(batch)})):
            if not numbers[start]:
                if pieces:
                    yield ShuffleRecord._make([*address, pickle.loads(b"".join(pieces))])
                address, pieces = [int(label[start]) for label in labels], []
            pieces += batch["data"][start:stop].to_pylist()
    if pieces:
        yield ShuffleRecord._make([*address, pickle.loads(b"".join(pieces))])
