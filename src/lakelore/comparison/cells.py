"""Compares two arrays of one column, cell by cell."""

import math
import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lakelore.engines.hash_join.keys import Mask, Positions
from lakelore.engines.row_digests import folded_names, has_nulls, validity, value_digests
from lakelore.errors import InputError
from lakelore.sources.layouts import decoded
from lakelore.sources.nesting import child_fields
from lakelore.stats.arrays import to_arrow, to_numpy
from lakelore.stats.values import is_numeric

# In binary, 1.01 - 1.00 is a little more than 0.01.
_SLACK = 1 + 1e-9
_EXACT_DIGITS = 75
_LISTS = (pa.ListArray, pa.LargeListArray)


@dataclass(frozen=True)
class Tolerance:
    """How far two numbers may lie apart and still be equal."""

    amount: float
    is_relative: bool = False

    @classmethod
    def parse(cls, given: object) -> "Tolerance":
        found = re.fullmatch(r"\s*(\d*[.]?\d+(?:[eE][-+]?\d+)?)\s*(%?)\s*", str(given))
        if not found or not math.isfinite(amount := float(found[1])):
            raise InputError(f"{given} is no tolerance. Write an amount such as 0.01, or a share such as 0.5%.")
        return cls(amount / 100, True) if found[2] else cls(amount)

    def __str__(self) -> str:
        return f"{self.amount * 100:g}%" if self.is_relative else f"{self.amount:g}"

    def covers(self, old: pa.Array, new: pa.Array) -> Mask:
        """Marks the cells that are not null, and differ only in numbers that are near enough."""
        old, new = decoded(old), decoded(new)
        if is_numeric(old.type) and is_numeric(new.type):
            return self._covers_numbers(old, new)
        if isinstance(old, pa.StructArray) and isinstance(new, pa.StructArray):
            return self._covers_fields(old, new) & validity(old) & validity(new)
        if isinstance(old, _LISTS) and isinstance(new, _LISTS):
            return self._covers_items(old, new)
        return np.zeros(len(old), np.bool_)

    def _covers_fields(self, old: pa.StructArray, new: pa.StructArray) -> Mask:
        before, after = (dict(zip(folded_names(side.type.names), side.flatten(), strict=True)) for side in (old, new))
        everywhere, absent, differs = np.ones(len(old), np.bool_), pa.nulls(len(old)), np.zeros(len(old), np.bool_)
        for name in before | after:
            differs |= differing(before.get(name, absent), after.get(name, absent), everywhere, self)
        return ~differs

    def _covers_items(self, old: pa.Array, new: pa.Array) -> Mask:
        sizes, new_sizes = (np.diff(to_numpy(side.offsets)) for side in (old, new))
        covered = (sizes == new_sizes) & validity(old) & validity(new)
        rows = covered.nonzero()[0]
        owners = np.repeat(rows, sizes[rows])
        before, after = (_items(side.take(to_arrow(rows)), owners) for side in (old, new))
        differs = np.zeros(len(owners), np.bool_)
        if isinstance(old, pa.MapArray) and isinstance(new, pa.MapArray):
            differs = differing(before.field(0), after.field(0), ~differs)
            before, after = before.field(1), after.field(1)
        covered[owners[differs | differing(before, after, ~differs, self)]] = False
        return np.asarray(covered)

    def _covers_numbers(self, old: pa.Array, new: pa.Array) -> Mask:
        before, after = (to_numpy(side.cast(pa.float64(), safe=False)) for side in (old, new))
        exact = _exact_type(old.type, new.type)
        with np.errstate(all="ignore"):
            if exact:  # As doubles, large numbers that differ might not.
                distance = np.abs(to_numpy(pc.subtract(old.cast(exact), new.cast(exact)).cast(pa.float64())))
            else:
                distance = np.abs(before - after)
            limit = self.amount * _SLACK * (np.maximum(np.abs(before), np.abs(after)) if self.is_relative else 1)
            return np.asarray((distance <= limit) & np.isfinite(distance) & validity(old) & validity(new))


def has_numbers(kind: pa.DataType) -> bool:
    return is_numeric(kind) or any(has_numbers(field.type) for field in child_fields(kind))


def _items(lists: pa.Array, owners: Positions) -> pa.Array:
    """A map's entries are put in one order, since their own does not count."""
    if not isinstance(lists, pa.MapArray):
        return lists.flatten()
    entries = lists.view(pa.list_(lists.type.field(0))).flatten()
    return entries.take(to_arrow(np.lexsort((value_digests(entries.field(0))[0], owners))))


def differing(old: pa.Array, new: pa.Array, among: Mask, tolerance: Tolerance | None = None) -> Mask:
    """Marks the cells that differ, among some. Two nulls are equal, and so are two NaNs."""
    differs = _differ(old, new)
    if has_nulls(old) or has_nulls(new):
        is_old, is_new = validity(old), validity(new)
        differs = (differs & is_old) | (is_old != is_new)
    differs = differs & among
    if tolerance and len(rows := differs.nonzero()[0]):
        differs[rows] = ~tolerance.covers(old.take(to_arrow(rows)), new.take(to_arrow(rows)))
    return differs


def _differ(old: pa.Array, new: pa.Array) -> Mask:
    """The result is arbitrary where either is null."""
    if len(old) in (old.null_count, new.null_count):
        return np.zeros(len(old), np.bool_)
    if all(isinstance(side, pa.DictionaryArray) and len(side.dictionary) <= len(side) for side in (old, new)):
        return _codes_differ(old, new)
    if not pa.types.is_nested(old.type) and (old := decoded(old)).type == (new := decoded(new)).type:
        if pa.types.is_floating(old.type):
            before, after = to_numpy(old), to_numpy(new)
            return np.asarray((before != after) & ~(np.isnan(before) & np.isnan(after)))
        if not pa.types.is_interval(old.type):
            return to_numpy(pc.not_equal(old, new))
    return np.asarray((value_digests(old) != value_digests(new)).any(axis=0))


def _codes_differ(old: pa.DictionaryArray, new: pa.DictionaryArray) -> Mask:
    entries = pa.concat_arrays([side.dictionary.cast(pa.large_binary()) for side in (old, new)])
    numbers, count = to_numpy(entries.dictionary_encode().indices), len(old.dictionary)
    before, after = (
        its.take(to_numpy(side.indices), mode="clip") for its, side in ((numbers[:count], old), (numbers[count:], new))
    )
    return np.asarray(before != after)


def _exact_type(*kinds: pa.DataType) -> pa.DataType | None:
    """Returns a decimal that holds both kinds of number, if there is one."""
    if any(map(pa.types.is_floating, kinds)):
        return None
    scale = max(getattr(kind, "scale", 0) for kind in kinds)
    whole = max(kind.precision - kind.scale if pa.types.is_decimal(kind) else 20 for kind in kinds)
    return pa.decimal256(_EXACT_DIGITS, scale) if whole + scale <= _EXACT_DIGITS else None
