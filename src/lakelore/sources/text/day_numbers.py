"""Dates that a spreadsheet saved as its own day numbers, such as 45306 for 2024-01-15."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from lakelore.sources.logical_types import with_numbers
from lakelore.sources.text.evidence import DAY_NUMBER, Evidence
from lakelore.sources.text.typing_rules import Verdict, Witness, decide

_EVENTS = (
    "created|updated|modified|changed|edited|deleted|inserted|loaded|imported|registered|submitted|published|"
    "sent|received|ordered|shipped|delivered|paid|approved|cancell?ed|completed|resolved|expire[sd]|occurred|born"
)
# With "at", these are as often followed by a price.
_DEALS = "sold|bought|purchased|listed|valued|issued|booked|billed|invoiced|opened|closed|started|ended|hired|due"
_DATE_NAME = re.compile(
    rf"\bdate(?: ?time)?$|datum$|\b(?:{_EVENTS}) (?:at|on)$|\b(?:{_DEALS}) on$|^(?:day|timestamp|date of .*)$"
)
# Such as sales_to_date, or "Balance at due date".
_AMOUNT_NAME = re.compile(r". (?:to|at|on|per|as of|since|before|after|above) (?:.* )?dat(?:e|um)$")
_YEAR_1920, _YEAR_1970, _YEAR_1990, _YEAR_2050 = 7_306, 25_569, 32_874, 54_789
_DAY_MILLIS = 86_400_000


def means_dates(name: str, witnesses: Sequence[Witness]) -> bool:
    """Returns whether the column's name says so beyond doubt, or one of its files does."""
    words = " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])|(?=Date)", " ", name))).lower()
    is_named_so = _DATE_NAME.search(words) and not _AMOUNT_NAME.search(words)
    return bool(is_named_so) or any(witness.evidence.kind == "time" for witness in witnesses)


def as_days(witnesses: Sequence[Witness]) -> Verdict | None:
    """Returns a date or a timestamp if the column's numbers can be days."""
    kinds = {witness.evidence.kind for witness in witnesses} - {None}
    if kinds - {"time"} != {"number"}:
        return None
    numbers = decide(_only("number", witnesses), is_json=False)
    # Other programs count days from 1970. Today's dates are then smaller numbers than a spreadsheet's 1990.
    is_in_range = numbers.needs.low >= _YEAR_1920 and _YEAR_1990 <= numbers.needs.high <= _YEAR_2050
    if not is_in_range or numbers.needs.codes or any(witness.evidence.currencies for witness in witnesses):
        return None
    times = decide(_only("time", witnesses), is_json=False) if "time" in kinds else numbers._replace(type=pa.date32())
    if times.type not in (pa.date32(), pa.timestamp("us")):  # A day number has no zone.
        return None
    spellings = [
        time if witness.evidence.kind == "time" else f"{number}{DAY_NUMBER}"
        for witness, number, time in zip(witnesses, numbers.spellings, times.spellings, strict=True)
    ]
    return Verdict(pa.timestamp("us") if numbers.needs.has_fraction else times.type, spellings)


def times_of(days: pa.Array, kind: pa.DataType) -> pa.Array:
    """Converts doubles. A spreadsheet keeps a time of day to the millisecond."""
    values = np.frombuffer(days.buffers()[1], np.float64, days.offset + len(days))
    with np.errstate(all="ignore"):  # The numbers behind nulls are arbitrary.
        millis = np.rint((values - _YEAR_1970) * _DAY_MILLIS).astype(np.int64)
    return with_numbers(days, millis // _DAY_MILLIS if kind == pa.date32() else millis * 1000, kind)


def with_days_as_dates(cells: pa.Array) -> pa.Array:
    """Prepares text for a cast to a date. SQL would take 45306 for a year, so a number becomes its day or fails."""
    import polars as pl

    text = pl.Series(cells)
    is_number = text.str.contains(r"^[0-9]{5,7}(?:[.,][0-9]+)?$").fill_null(False)
    if not is_number.any():
        return cells
    days = text.set(~is_number, None).str.replace(",", ".").cast(pl.Float64)
    times = pl.Series(times_of(days.rechunk().to_arrow(), pa.timestamp("us"))).dt.to_string()
    read = times.zip_with(days.is_between(_YEAR_1990, _YEAR_2050).fill_null(False), text + " days")
    return read.zip_with(is_number, text).rechunk().to_arrow()


def _only(kind: str, witnesses: Sequence[Witness]) -> list[Witness]:
    return [each if each.evidence.kind == kind else each._replace(evidence=Evidence()) for each in witnesses]
