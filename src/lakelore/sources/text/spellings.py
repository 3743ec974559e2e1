"""The ways in which people and spreadsheets spell numbers, times and booleans."""

import re
from typing import TYPE_CHECKING

from lakelore.sources.text.evidence import BOOLEAN, COMMA, POINT, ZONED

if TYPE_CHECKING:
    import polars as pl

_SHEET_ERRORS = ["#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"]
NO_VALUE = frozenset(["", "na", "n/a", "null", "none", "\\n", "-", *_SHEET_ERRORS])

# Neither pattern accepts a leading zero or a plus, which mark codes and phone numbers.
_WITH_POINT = (
    r"^-?(?:(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
    r"|[1-9][0-9]{0,2}(?:,[0-9]{3})+(?:\.[0-9]*)?)$|^(?i:-?inf(?:inity)?|nan)$"
)
WITH_COMMA = r"^-?(?:(?:0|[1-9][0-9]*)(?:,[0-9]+)?(?:[eE][+-]?[0-9]+)?|[1-9][0-9]{0,2}(?:\.[0-9]{3})+(?:,[0-9]+)?)$"
_NUMBERS = {POINT: _WITH_POINT, COMMA: WITH_COMMA}
_DAYS = (
    "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y",
    "%d %B %Y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y",
)  # fmt: skip
_CLOCKS = ("", " %H:%M:%S%.f", "T%H:%M:%S%.f", " %H:%M", "T%H:%M", " %I:%M:%S %p", " %I:%M %p")
_ZONED_CLOCKS = ("T%H:%M:%S%.f%#z", " %H:%M:%S%.f%#z", "T%H:%M%#z", " %H:%M%#z")
_LIKE_A_TIME = re.compile(r"\d{4}[-/.]\d|.{3,14}[-/. ]\d{4}(?:$|[ T])")
_LIKE_A_NUMBER = re.compile(r"(?i)[^a-df-z]*\d[^a-df-z]*|-?inf(?:inity)?|nan|true|false|[$€£¥] *-|- *[$€£¥]")


def may_be_typed(cell: str) -> bool:
    """A quick test that most text fails."""
    return bool(_LIKE_A_NUMBER.fullmatch(cell) or _LIKE_A_TIME.match(cell))


def readings(text: "pl.Series") -> dict[str, "pl.Series"]:
    """Returns the cells in each spelling that they all fit. Numbers stay text, but plainly written."""
    first = text.drop_nulls()[0]
    if first.lower() in ("true", "false"):
        return {BOOLEAN: read_as(text, BOOLEAN)} if text.str.contains(r"^(?i:true|false)$").all() else {}
    if _LIKE_A_NUMBER.fullmatch(first):
        bare = _bare_numbers(text)
        if fits := [
            key for key, form in _NUMBERS.items() if all(each.str.contains(form).all() for each in (bare[:9], bare))
        ]:
            return {spelling: _digits(bare, spelling) for spelling in fits}
    return _times(text) if _LIKE_A_TIME.match(first) else {}


def read_as(text: "pl.Series", spelling: str) -> "pl.Series":
    """Like `readings`, for one spelling. A time that does not fit it becomes null."""
    if spelling == BOOLEAN:
        return text.str.to_lowercase() == "true"
    if spelling in (POINT, COMMA):
        return _digits(_bare_numbers(text), spelling)
    day = spelling.removesuffix(ZONED)
    attempts = (
        text.str.to_datetime(day + clock, time_unit="us", strict=False)
        for clock in (_CLOCKS if day == spelling else _ZONED_CLOCKS)
    )
    times = next(attempts)
    while times.count() < text.count() and (attempt := next(attempts, None)) is not None:
        times = times.fill_null(attempt)
    return times


def numbers_among(text: "pl.Series") -> dict[str, "pl.Series"]:
    """Like `readings`, but for each spelling of numbers. A cell that does not fit it becomes null."""
    bare = _bare_numbers(text)
    return {key: _digits(bare.set(~bare.str.contains(form), None), key) for key, form in _NUMBERS.items()}


def currencies_in(text: "pl.Series") -> frozenset[str]:
    if not text.str.contains(r"\p{Sc}").any():
        return frozenset()
    return frozenset(text.str.extract(r"(\p{Sc})").drop_nulls().unique().str.normalize("NFKC"))


def _bare_numbers(text: "pl.Series") -> "pl.Series":
    """Takes off currency signs, an accountant's brackets, and the spaces between thousands."""
    if not text.str.contains(r"[^0-9.,eE+-]|.-$").any():
        return text
    # A spreadsheet's accounting format writes zero as a dash beside the currency sign.
    bare = text.str.normalize("NFKC").str.replace(r"^(?:\p{Sc} *-|- *\p{Sc})$", "0")
    bare = bare.str.replace(r"^([-\u2212(]?)\p{Sc} *| *\p{Sc}(\)?)$", "$1$2")
    signed = bare.str.replace("\N{MINUS SIGN}", "-").str.replace(r"^\((.*)\)$|^([^-]+)-$", "-$1$2")
    grouped = signed.str.contains(r"^-?[1-9]\d{0,2}(?:[ ']\d{3})+(?:[.,]\d+)?$").fill_null(False)
    return signed.str.replace_all(r"[ ']", "").zip_with(grouped, signed)


def _digits(bare: "pl.Series", spelling: str) -> "pl.Series":
    if spelling == POINT:
        return bare.str.replace_all(",", "", literal=True)
    return bare.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True)


def _times(text: "pl.Series") -> dict[str, "pl.Series"]:
    first = text.drop_nulls().head(1)
    has_clock = text.str.contains(":", literal=True).any()
    found = {}
    for day in (day for day in _DAYS if day[2] == " " or day[2] in first[0]):
        for spelling in (day, day + ZONED) if has_clock else (day,):
            if read_as(first, spelling).count() and (times := read_as(text, spelling)).count() == text.count():
                found[spelling] = times if has_clock else times.dt.date()
    # A year of two digits would be read as one of the first century.
    return {
        spelling: times
        for spelling, times in found.items()
        if (times.dt.year() >= 1000).all() or text.str.contains(r"^\d{4}").all()
    }
