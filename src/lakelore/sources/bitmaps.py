"""The bitmaps of deleted rows that Delta and Iceberg share."""

import zlib

import numpy as np
from numpy.typing import NDArray

from lakelore.errors import TableError
from lakelore.storage.location import Location

_PORTABLE_BITMAP = (1681511377).to_bytes(4, "little")


def read_bitmap(file: Location, offset: int, length: int, cardinality: int) -> NDArray[np.int64]:
    """Returns the deleted positions from a byte range that holds a length, the bitmap and a checksum."""
    framed = file.read(offset, length)
    if zlib.crc32(framed[4:-4]) != int.from_bytes(framed[-4:], "big"):
        raise TableError(f"The deletion vector {file.uri} is damaged: its checksum does not match.")
    return decode_bitmap(framed[4:-4], file.uri, cardinality)


def decode_bitmap(data: bytes, name: str, cardinality: int) -> NDArray[np.int64]:
    from pyroaring import BitMap64

    if not data.startswith(_PORTABLE_BITMAP):
        raise TableError(f"The deletion vector {name} is not a portable Roaring bitmap.")
    rows = np.asarray(BitMap64.deserialize(data[4:]).to_array(), np.int64)
    if len(rows) != cardinality:
        raise TableError(f"The deletion vector {name} has {len(rows)} rows, where the table says {cardinality}.")
    return rows
