"""Sorting numbers, which is most of the work of counting them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# NumPy's sort needs wide vectors. With NEON's narrow ones, Polars sorts 64-bit values 1.7 times as fast.
_HAS_NARROW_VECTORS = "NEON" in np.show_config("dicts").get("SIMD Extensions", {}).get("baseline", ())
_FEW_VALUES = 1 << 15
# Sorting so many values with NumPy loses as much time as it takes to import Polars.
_WORTH_AN_IMPORT = 1 << 22
_sorted_so_far = 0


def ascending(values: Array) -> Array:
    """NaNs come last. `values` may be changed, and the result may be read-only."""
    global _sorted_so_far
    if _HAS_NARROW_VECTORS and values.itemsize == 8 and len(values) > _FEW_VALUES:
        _sorted_so_far += len(values)
        if _sorted_so_far > _WORTH_AN_IMPORT:
            return _by_polars(values)
    values.sort()
    return values


def _by_polars(values: Array) -> Array:
    import polars as pl

    if values.dtype.kind != "f" or np.isnan(values.min()):
        return pl.Series(values).sort(multithreaded=False).to_numpy()
    # Integers compare faster. Read as integers, negative floats stand first and backwards.
    bits = _by_polars(values.view(np.int64))
    negative = int(bits.searchsorted(0))
    if not negative:
        return bits.view(np.float64)
    values[:negative], values[negative:] = bits[:negative][::-1].view(np.float64), bits[negative:].view(np.float64)
    return values
