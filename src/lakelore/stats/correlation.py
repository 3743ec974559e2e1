"""Pearson correlations, gathered batch by batch."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]


class Correlations:
    """Each pair of columns is measured over the rows in which both are finite."""

    def __init__(self, columns: int) -> None:
        self._pairs, self._sums, self._squares, self._products = np.zeros((4, columns, columns))
        self._center, self._scale = np.full(columns, np.nan), np.ones(columns)

    def add(self, values: Matrix) -> None:
        """Adds a batch. `values` has one matrix row for each column, with NaN for null."""
        finite = np.isfinite(values)
        for column in (np.isnan(self._center) & finite.any(axis=1)).nonzero()[0]:
            # Sums of squares lose their digits far from zero, so each column is moved and scaled by its first values.
            first = values[column, finite[column]]
            self._center[column] = np.partition(first, len(first) // 2)[len(first) // 2]
            self._scale[column] = np.abs(first).max() or 1
        offsets = np.where(finite, (values / 2 - self._center[:, None] / 2) / self._scale[:, None], 0)
        self._products += offsets @ offsets.T
        if finite.all():
            self._pairs += values.shape[1]
            self._sums += offsets.sum(axis=1)[:, None]
            self._squares += np.square(offsets).sum(axis=1)[:, None]
        else:
            present = finite.astype(np.float64).T
            self._pairs += present.T @ present
            self._sums += offsets @ present
            self._squares += np.square(offsets) @ present

    @classmethod
    def merge(cls, parts: Sequence["Correlations"]) -> "Correlations":
        merged = cls(len(parts[0]._center))
        for part in parts:
            merged._absorb(part)
        return merged

    def _absorb(self, other: "Correlations") -> None:
        """Adds the rows that `other` has seen, converted from its centers and scales to ours."""
        fresh = np.isnan(self._center)
        self._center[fresh], self._scale[fresh] = other._center[fresh], other._scale[fresh]
        factor = (other._scale / self._scale)[:, None]
        shift = np.nan_to_num((other._center / 2 - self._center / 2) / self._scale)[:, None]
        sums, moved = factor * other._sums, shift * other._pairs
        self._pairs += other._pairs
        self._sums += sums + moved
        self._squares += factor**2 * other._squares + shift * (2 * sums + moved)
        self._products += factor * factor.T * other._products + sums * shift.T + shift * (sums + moved).T

    def matrix(self) -> list[list[float | None]]:
        """Returns the correlations, with None where a column does not vary over the rows that the pair shares."""
        with np.errstate(all="ignore"):
            spread = self._squares - self._sums**2 / self._pairs
            spread[spread <= 1e-12 * self._squares] = np.nan
            result = (self._products - self._sums * self._sums.T / self._pairs) / np.sqrt(spread * spread.T)
        return [[float(np.clip(value, -1, 1)) if np.isfinite(value) else None for value in row] for row in result]
