"""Dates that a spreadsheet saved as its own day numbers, such as 45306 for 2024-01-15."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from lakelore.sources.logical_types import with_numbers
from lakelore.sources.text.evidence import DAY_NUMBER, Evidence
from lakelore.sources.text.typing_rules import Verdict, Witness, decide

_DATE_NAME = re.compile(r"(?i:(?<![a-z])date(?:time)?$|datum$|[_ ](?:at|on)$|^(?:day|timestamp|date[_ ]of.*)$)|Date$")
_SUM_NAME = re.compile(r"(?i).[_ ]?to[_ ]?date$")  # Such as sales_to_date.
_YEAR_1920, _YEAR_1970, _YEAR_1990, _YEAR_2050 = 7_306, 25_569, 32_874, 54_789
_DAY_MILLIS = 86_400_000


def as_days(name: str, witnesses: Sequence[Witness]) -> Verdict | None:
    """Returns a date or a timestamp if the column's numbers are days. Its name must say so, or its other files."""
    kinds = {witness.evidence.kind for witness in witnesses} - {None}
    is_named_so = _DATE_NAME.search(name) and not _SUM_NAME.search(name)
    if kinds != {"number", "time"} and not (kinds == {"number"} and is_named_so):
        return None
    numbers = decide(_only("number", witnesses), is_json=False)
    # Other programs count days from 1970. Today's dates are then smaller numbers than a spreadsheet's 1990.
    is_in_range = numbers.needs.low >= _YEAR_1920 and _YEAR_1990 <= numbers.needs.high <= _YEAR_2050
    if not is_in_range or any(witness.evidence.currencies for witness in witnesses):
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


def _only(kind: str, witnesses: Sequence[Witness]) -> list[Witness]:
    return [each if each.evidence.kind == kind else each._replace(evidence=Evidence()) for each in witnesses]
