"""Reads a column of text as numbers, times or booleans when all its cells are spelt as such."""

import polars as pl

from lakelore.errors import TableError

_SHEET_ERRORS = ["#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"]
NO_VALUE = ["na", "n/a", "null", "none", "\\n", "-", *_SHEET_ERRORS]
PROBE_ROWS = 64

# Neither pattern accepts a leading zero or a plus, which mark codes and phone numbers.
_WITH_POINT = (
    r"^-?(?:(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?|[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?)$"
    r"|^(?i:-?inf(?:inity)?|nan)$"
)
_WITH_COMMA = r"^-?(?:(?:0|[1-9]\d*)(?:,\d+)?(?:[eE][+-]?\d+)?|[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?)$"
_DAYS = (
    "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y",
    "%d %B %Y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y",
)  # fmt: skip
_CLOCKS = ("", " %H:%M:%S%.f", "T%H:%M:%S%.f", " %H:%M", "T%H:%M", " %I:%M:%S %p", " %I:%M %p")
_ZONED = ("T%H:%M:%S%.f%#z", " %H:%M:%S%.f%#z")


def typed(text: pl.Series, separator: str) -> pl.Series:
    """Raises `TableError` for numbers or dates that could be read in two ways."""
    if _read(text.drop_nulls().head(PROBE_ROWS), separator) == []:
        return text
    readings = _read(text, separator)
    return _unambiguous(text, readings) if readings else text


def as_times(text: pl.Series) -> pl.Series:
    """Converts only dates and times. This is for JSON, which has its own numbers and booleans."""
    return _unambiguous(text, readings) if text.count() and (readings := _times(text)) else text


def _read(text: pl.Series, separator: str) -> list[pl.Series] | None:
    """Returns every way of reading the cells as something other than text, or None if they hold no value."""
    lower = text.str.to_lowercase()
    present = text.set(lower.is_in(NO_VALUE).fill_null(False), None)
    if not present.count():
        return None
    if present.drop_nulls().str.contains(r"^(?i:true|false)$").all():
        return [(present.str.to_lowercase() == "true")]
    return _numbers(present, separator) or _times(present)


def _unambiguous(text: pl.Series, readings: list[pl.Series]) -> pl.Series:
    for other in readings[1:]:
        if len(differing := (readings[0] != other).arg_true()):
            # The value is not quoted: it may be personal, and the message goes into the catalog.
            ambiguity, remedy = (
                ("the day or the month comes first", "dates as 2024-12-31")
                if other.dtype.is_temporal()
                else ("its point or comma marks decimals or thousands", "numbers as 1234.5")
            )
            raise TableError(
                f"row {differing[0] + 1} of the column {text.name} can be read in two ways: no value settles "
                f"whether {ambiguity}. Write {remedy}."
            )
    return readings[0]


def _numbers(text: pl.Series, separator: str) -> list[pl.Series]:
    if text.str.contains(r"[^0-9.,eE+-]|.-$").any():
        bare = _without_currency(text.str.normalize("NFKC"))
        signed = bare.str.replace("\N{MINUS SIGN}", "-").str.replace(r"^\((.*)\)$|^([^-]+)-$", "-$1$2")
        grouped = signed.str.contains(r"^-?[1-9]\d{0,2}(?:[ ']\d{3})+(?:[.,]\d+)?$").fill_null(False)
        text = signed.str.replace_all(r"[ ']", "").zip_with(grouped, signed)
    readings = []
    if text.str.contains(_WITH_POINT).all():
        readings.append(text.str.replace_all(",", "", literal=True))
    # Where commas separate the cells, or no cell has one and no semicolon hints at it, a point is a decimal point.
    plain = readings and (separator == "," or (separator != ";" and not text.str.contains(",", literal=True).any()))
    if not plain and text.str.contains(_WITH_COMMA).all():
        readings.append(text.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True))
    # A number with more digits than an integer holds is an id. It stays text, since a float would round it.
    return [number for number in map(_cast, readings) if number.count() == text.count()]


def _without_currency(text: pl.Series) -> pl.Series:
    """Strips the currency symbol if there is only one.

    Amounts in several currencies do not add up, so they stay text.
    """
    if text.str.extract(r"(\p{Sc})").drop_nulls().n_unique() != 1:
        return text
    return text.str.replace(r"^([-\u2212(]?)\p{Sc} ?| ?\p{Sc}(\)?)$", "$1$2")


def _cast(digits: pl.Series) -> pl.Series:
    # pandas writes the integers of a column that has a null as 1.0.
    whole = digits.str.strip_suffix(".0")
    if whole.str.contains(r"[^\d-]").any():
        return digits.cast(pl.Float64, strict=False)
    return whole.cast(pl.Int64, strict=False)


def _times(text: pl.Series) -> list[pl.Series]:
    first = text.drop_nulls().head(1)
    if not first.str.contains(r"^(?:\d{4}[-/.]\d|.{3,14}[-/. ]\d{4}(?:$|[ T]))").all():
        return []

    def parsed(cells: pl.Series, day: str, clocks: tuple[str, ...]) -> pl.Series:
        attempts = (cells.str.to_datetime(day + clock, time_unit="us", strict=False) for clock in clocks)
        result = next(attempts)
        while result.count() < cells.count() and (attempt := next(attempts, None)) is not None:
            result = result.fill_null(attempt)
        return result

    has_clock = text.str.contains(":", literal=True).any()
    readings = []
    for day in _DAYS:
        for clocks in (_CLOCKS, _ZONED) if has_clock else (_CLOCKS[:1],):
            if parsed(first, day, clocks).count() and (times := parsed(text, day, clocks)).count() == text.count():
                readings.append(times if has_clock else times.dt.date())  # noqa: PERF401
    return [times for times in readings if (times.dt.year() >= 1000).all() or text.str.contains(r"^\d{4}").all()]
