"""Examines one block of a column's cells, and converts cells once the whole table has settled their type."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

import pyarrow as pa

from lakelore.errors import TableError
from lakelore.sources.text import spellings
from lakelore.sources.text.cells import present
from lakelore.sources.text.day_numbers import times_of
from lakelore.sources.text.evidence import BOOLEAN, COMMA, DAY_NUMBER, ISO_DAY, POINT, ZONED, Evidence, Needs, Reading
from lakelore.sources.text.numbers import read_numbers
from lakelore.sources.text.plain_spellings import Found, read_plainly, without_null_words

if TYPE_CHECKING:
    import polars as pl

_HEAD_CELLS = 64
_NUMBER = r"[-+]?\d(?:[\d.,]*\d)?"
_WITH_UNIT = rf"^(?:-?(?:\p{{Sc}} ?|[A-Z]{{3}} ){_NUMBER}|{_NUMBER}(?:\s?[%\p{{Sc}}]|\s[\p{{L}}°/]{{1,4}}))$"
_LIKE_AN_AMOUNT = re.compile(r"\W{0,3}(?:[A-Z]{3} )?[-+]?\d[\d.,]*(?:\s?\W|\s\D{1,4})?")


def examine(text: pa.Array) -> tuple[Evidence, pa.Array]:
    """Returns the evidence of some cells, and their values if those are beyond doubt. Otherwise it returns the text."""
    head = _head(text)
    if not all(spellings.may_be_typed(cell) or cell.lower() in spellings.NO_VALUE for cell in head[:4]):
        return _as_text(text, text, head), text
    values, head = _without_usual_nulls(text, head)
    found = read_plainly(values, head) if head else None
    if not found and values is text and (values := without_null_words(text)) is not text and head:
        found = read_plainly(values, head)
    evidence = _counted(text, values)
    if not head:
        return evidence, text
    if found:
        evidence, typed = replace(evidence, spellings=found[0]), found[1]
    else:
        evidence, typed = _in_any_spelling(values, evidence)
    if not evidence.spellings:
        return _as_text(text, values, head), text
    if evidence.kind != "number":
        evidence = replace(evidence, strays=evidence.values, first_stray=0)
    is_rounded = typed.type == pa.float64() and any(needs.exceeds_double for needs in evidence.spellings.values())
    return evidence, text if is_rounded or evidence.unclear_row is not None else typed


def is_convertible(examined: pa.DataType, wanted: pa.DataType) -> bool:
    """Returns whether what `examine` returned can become the column. A number no longer knows how it was written."""
    if examined == pa.string() or pa.types.is_dictionary(examined) or examined == wanted:
        return True
    return wanted != pa.large_string() and not (examined == pa.float64() and pa.types.is_decimal(wanted))


def convert(cells: pa.Array, reading: Reading) -> pa.Array:
    """Converts text, or what `examine` made of it."""
    kind = reading.type
    if kind == pa.large_string():
        return cells
    if cells.null_count == len(cells):
        return pa.nulls(len(cells), kind)
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if reading.spelling and reading.spelling.endswith(DAY_NUMBER):
        return times_of(convert(cells, Reading(pa.float64(), reading.spelling.removesuffix(DAY_NUMBER))), kind)
    if cells.type != pa.string():
        return _widened(cells, kind)
    if reading.is_declared:
        return _as_declared(cells, kind)
    values, head = _without_usual_nulls(cells, _head(cells))
    if (
        head
        and not pa.types.is_decimal(kind)
        and (found := read_plainly(values, head))
        and reading.spelling in found[0]
    ):
        return convert(found[1], reading)
    import polars as pl

    assert reading.spelling
    text = pl.Series(without_null_words(values))
    read = spellings.read_as(text, reading.spelling)
    if read.count() != text.count():
        raise TableError("it changed while it was read. Try again.")
    return _arrow(read.str.strip_suffix(".0") if kind == pa.int64() else read).cast(kind)


def _widened(values: pa.Array, kind: pa.DataType) -> pa.Array:
    if values.type == kind:
        return values
    # Arrow casts an integer only to a decimal with room for 19 digits, and to a double only below 2^53.
    return values.cast(pa.string()).cast(kind) if pa.types.is_decimal(kind) else values.cast(kind, safe=False)


def _without_usual_nulls(text: pa.Array, head: list[str]) -> tuple[pa.Array, list[str]]:
    """Removes the words for null if there is one in the head. Most columns have none, and are spared the search."""
    if not spellings.NO_VALUE.isdisjoint(map(str.lower, head)):
        text = without_null_words(text)
        head = _head(text)
    return text, head


def _head(text: pa.Array) -> list[str]:
    start = present(text[: 16 * _HEAD_CELLS])
    head: list[str] = (start if len(start) >= _HEAD_CELLS else present(text))[:_HEAD_CELLS].to_pylist()
    return head


def _counted(text: pa.Array, values: pa.Array) -> Evidence:
    return Evidence(rows=len(text), cells=len(text) - text.null_count, values=len(values) - values.null_count)


def _in_any_spelling(values: pa.Array, evidence: Evidence) -> tuple[Evidence, pa.Array]:
    import polars as pl

    text = pl.Series(values)
    if len(text) > _HEAD_CELLS and not spellings.readings(text.drop_nulls().head(_HEAD_CELLS)):
        return evidence, values
    found: Found = {}, values
    unclear_row, first = None, None
    for spelling, read in spellings.readings(text).items():
        if spelling in (POINT, COMMA):
            needs, typed = read_numbers(_arrow(read))
        else:
            needs, typed = Needs(has_clock=read.dtype == pl.Datetime), _arrow(read)
        found = found[0] | {spelling: needs}, typed
        if first is None:
            first = pl.Series(typed)
        elif len(differing := (first != pl.Series(typed)).arg_true()):
            unclear_row = differing[0]
    evidence = replace(evidence, spellings=found[0], unclear_row=unclear_row)
    if evidence.kind == "number":
        currencies = spellings.currencies_in(text)
        evidence = replace(evidence, currencies=currencies, has_comma=text.str.contains(",", literal=True).any())
    return evidence, found[1]


def _as_text(text: pa.Array, values: pa.Array, head: list[str]) -> Evidence:
    """Counts the values that are not numbers, if the first ones suggest that some are."""
    if not any(map(_LIKE_AN_AMOUNT.fullmatch, head)):
        evidence = _counted(text, values)
        return replace(evidence, strays=evidence.values, first_stray=0)
    import polars as pl

    values = without_null_words(values)
    cells = pl.Series(values)
    strays = (~cells.str.contains(rf"^{_NUMBER}$")).arg_true()
    return replace(
        _counted(text, values),
        strays=len(strays),
        first_stray=strays[0] if len(strays) else None,
        with_units=int(cells.gather(strays).str.contains(_WITH_UNIT).sum()),
    )


def _as_declared(cells: pa.Array, kind: pa.DataType) -> pa.Array:
    """A cell that is not of the type becomes null, as it does in Hive."""
    import polars as pl

    if pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
        return cells.cast(kind)
    text = pl.Series(cells).str.strip_chars()
    if kind == pa.bool_():
        read = spellings.read_as(text, BOOLEAN).set(~text.str.contains(r"^(?i:true|false)$").fill_null(False), None)
    elif pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        zoned = spellings.read_as(text, ISO_DAY + ZONED).dt.replace_time_zone(None)
        read = spellings.read_as(text, ISO_DAY).fill_null(zoned)
        read = read.dt.date() if pa.types.is_date(kind) else read
    else:
        read = text.cast(pl.Series(pa.nulls(0, kind)).dtype, strict=False)
    return _arrow(read).cast(kind)


def _arrow(series: "pl.Series") -> pa.Array:
    array = series.rechunk().to_arrow()
    return array.cast(pa.string()) if array.type in (pa.large_string(), pa.string_view()) else array
