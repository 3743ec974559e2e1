"""What an engine hands over for one column."""

from dataclasses import dataclass

import pyarrow as pa

from lakelore.stats.split_numbers import Numbers
from lakelore.stats.text_counts import TextCounts


@dataclass(frozen=True)
class ValueCounts:
    type: pa.DataType
    rows: int
    nulls: int
    values: Numbers | TextCounts | None = None
    """None when there is no finite value, and for types whose values are not counted."""
    nans: int = 0
    infinities: int = 0
