"""Converts plainly written numbers, and finds out which type would keep all their digits."""

from contextlib import suppress
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lakelore.sources.text.cells import as_mask, bytes_of, numbers_of, offsets_of, present
from lakelore.sources.text.evidence import Needs

# A double holds any number of so many digits, and any integer up to this one.
_SAFE_DIGITS = 15
_SAFE_INTEGER = 1 << 53
# What the last digit is worth, by the number of digits after the point.
_STEPS = np.append(10.0 ** -np.arange(300), 0)
# Programs give an exponent a sign, or its number a point. People type 1e6.
_CODE = r"^(?:\d+E|\d\d+e)\d+$"


def read_numbers(text: pa.Array) -> tuple[Needs, pa.Array]:
    """Returns integers if all the numbers are whole, and else doubles. Raises `pyarrow.ArrowInvalid` for other text."""
    cells = present(text)
    data = bytes_of(cells)
    has_letters, points = data.max() > ord("9"), int(np.count_nonzero(data == ord(".")))
    is_whole = not has_letters and (not points or _has_only_point_zero(cells, points))
    if is_whole:
        with suppress(pa.ArrowInvalid):
            return _integers(pc.replace_substring(text, ".0", "") if points else text, scale=1 if points else 0)
    doubles = text.cast(pa.float64())
    values = numbers_of(present(doubles), np.float64)
    finite = values[np.isfinite(values)] if has_letters else values
    scales = _scales_with_exponents(cells) if has_letters else _scales(cells)
    needs = Needs(
        has_fraction=not is_whole,
        is_finite=len(finite) == len(values),
        exceeds_integer=is_whole,
        exceeds_double=_loses_digits(cells, values, scales),
        scale=int(scales.max(initial=0)),
        low=float(finite.min(initial=np.inf)),
        high=float(finite.max(initial=-np.inf)),
    )
    return needs if points else _with_codes(needs, cells), doubles


def _with_codes(needs: Needs, cells: pa.Array) -> Needs:
    if pc.match_substring_regex(cells, "[^0-9eE]").true_count:
        return needs
    lengths = np.diff(offsets_of(cells))
    codes = pc.match_substring_regex(cells, _CODE).true_count
    return replace(needs, codes=codes, code_lengths=frozenset([int(lengths.min()), int(lengths.max())]))


def _has_only_point_zero(cells: pa.Array, points: int) -> bool:
    """pandas writes the integers of a column that has a null as 1.0."""
    first = cells[0].as_py()
    return ("." not in first or first.endswith(".0")) and int(pc.ends_with(cells, ".0").true_count) == points


def _integers(text: pa.Array, scale: int) -> tuple[Needs, pa.Array]:
    integers = text.cast(pa.int64())
    values = numbers_of(present(integers), np.int64)
    needs = Needs(scale=scale, low=int(values.min()), high=int(values.max()))
    if needs.low >= 0 and not scale:
        needs = replace(needs, code_lengths=frozenset(len(str(end)) for end in (needs.low, needs.high)))
    if max(-needs.low, needs.high) > _SAFE_INTEGER:
        needs = replace(needs, exceeds_double=any(float(value) != value for value in map(int, values)))
    return needs, integers


def _scales(cells: pa.Array) -> NDArray[np.integer]:
    """Returns how many digits each number has after its point."""
    points = numbers_of(pc.find_substring(cells, "."), np.int32)
    scales: NDArray[np.integer] = (np.diff(offsets_of(cells)) - points - 1) * (points >= 0)
    return scales


def _scales_with_exponents(cells: pa.Array) -> NDArray[np.integer]:
    import polars as pl

    text, scales = pl.Series(cells), _scales(cells)
    rows = text.str.contains_any(["e", "E"]).arg_true()
    parts = text.gather(rows).str.extract_groups(r"^[^.eE]*\.?(\d*)[eE](.*)").struct
    exponents = parts[1].cast(pl.Int16, strict=False).fill_null(0)
    scales[rows.to_numpy()] = (parts[0].str.len_bytes().cast(pl.Int32) - exponents).to_numpy()
    return scales


def _loses_digits(cells: pa.Array, doubles: NDArray[np.float64], scales: NDArray[np.integer]) -> bool:
    """Returns whether a number has digits that no double was printed with."""
    is_suspect = np.diff(offsets_of(cells)) > _SAFE_DIGITS
    if not is_suspect.any():
        return False
    import polars as pl

    # The last digit is safe if the doubles around the number lie closer together than its steps.
    with np.errstate(invalid="ignore", over="ignore"):
        is_suspect &= ~(np.spacing(np.abs(doubles)) < _STEPS.take(scales, mode="clip"))
    text = pl.Series(cells.filter(as_mask(is_suspect)))
    text = text.filter(text != pl.Series(doubles[is_suspect]).cast(pl.String))
    text = text.filter(text.str.strip_chars_end("0").str.len_bytes() > _SAFE_DIGITS)
    return not all(map(_is_a_double, text))


def _is_a_double(cell: str) -> bool:
    exact, double = Decimal(cell), float(cell)
    digits = len(cell.lower().partition("e")[0].replace(".", "").strip("-0"))
    return exact == Decimal(f"{double:.{max(0, digits - 1)}e}") or exact == Decimal(repr(double))
