"""Warns of columns that were read as they are written, though their author may have meant another type."""

import re
from collections.abc import Iterator

import polars as pl

from lakelore.sources.text.spellings import NO_VALUE, PROBE_ROWS

_NUMBER = r"[-+]?\d(?:[\d.,]*\d)?"
_WITH_UNIT = rf"^(?:-?(?:\p{{Sc}} ?|[A-Z]{{3}} ){_NUMBER}|{_NUMBER}(?:\s?[%\p{{Sc}}]|\s[\p{{L}}°/]{{1,4}}))$"
_TIME_NAME = re.compile(r"(?i:(?<![a-z])(?:date|day|datum|time|timestamp|datetime)|[_ ](?:at|on))$|Date$|^(?i:date)")
_SERIAL_DAYS = (18_264, 54_789)  # 1950 to 2050, as spreadsheets count.
_MAX_NON_NUMBER_SHARE = 0.25


def type_warnings(rows: pl.DataFrame) -> Iterator[str]:
    """No message quotes a value, which may be personal."""
    for column in rows:
        if column.dtype == pl.String and (cause := _why_text(column)):
            yield f"the column {column.name} is read as text, not as numbers, because {cause}."
        elif column.dtype.is_numeric() and _TIME_NAME.search(column.name) and _are_serial_days(column):
            yield (
                f"the column {column.name} is read as numbers, which look like a spreadsheet's day numbers. "
                "To have dates, format the cells as dates and save the file again."
            )


def _are_serial_days(column: pl.Series) -> bool:
    return column.count() > 0 and column.is_between(*_SERIAL_DAYS).all()


def _why_text(column: pl.Series) -> str | None:
    if not column.drop_nulls().head(PROBE_ROWS).str.contains(rf"^{_NUMBER}$|{_WITH_UNIT}").any():
        return None
    cells = column.set(column.str.to_lowercase().is_in(NO_VALUE).fill_null(False), None)
    if cells.str.contains(_WITH_UNIT).all():
        return "they have units, or several currencies"
    non_numbers = (~cells.str.contains(rf"^{_NUMBER}$")).arg_true()
    if 0 < len(non_numbers) <= _MAX_NON_NUMBER_SHARE * cells.count():
        others = f", nor are {len(non_numbers) - 1:,} more" if len(non_numbers) > 1 else ""
        return f"row {non_numbers[0] + 1} is not a number{others}"
    return None
