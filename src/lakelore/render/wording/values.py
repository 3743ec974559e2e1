"""A column's values as people read them. What is shown is the value itself, or is marked as cut or rounded."""

import math
import re
import struct
from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from zoneinfo import ZoneInfo

from lakelore.model.schema import Column
from lakelore.model.statistics import ColumnProfile, PathProfile, SampleData, Value
from lakelore.render.series import distance
from lakelore.render.wording.calendars import zone_of
from lakelore.render.wording.figures import counted, exact, number, rounded

# These count as printable, but draw nothing.
BLANK_LETTERS = "\u034f\u115f\u1160\u17b4\u17b5\u2800\u3164\uffa0"

_SPACE = "\N{OPEN BOX}"
_ESCAPES = {"\t": r"\t", "\n": r"\n", "\r": r"\r", '"': r"\"", "\\": "\\\\", _SPACE: r"\u2423"}
# Emoji and several scripts need joiners between their characters.
_JOINER = re.compile("(?<=[^\0-\u024f])[\u200c\u200d](?=[^\0-\u024f])")
_ODD_SPACES = re.compile(r"^ +| +\Z|  +")
_UNCLEAR = re.compile(rf'^[ "\ufe0f]| \Z|  |^(?i:null)\Z|[{BLANK_LETTERS}{_SPACE}]')
_TIMESTAMP = re.compile(r"(-?\d+-\d\d-\d\d)T(\d\d:\d\d:\d\d)(\.\d+)?(\+00:00)?")
_DURATION = re.compile(r"(-?)PT(\d+)(\.\d+)?S")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+")
# A name such as `id_cliente`, `customer_id`, `userid` or `l_orderkey`, but not `paid` or `num_orders`.
_LABEL = re.compile(
    r"^(id|cod|pk|fk) |\b(ids?|sk|pk|fk|no|nr|num|number|zip|port|version)$|(key|code)$"
    r"|(?<!pa)(?<!\bb)(?<!val)(?<!liqu)(?<!flu)(?<!\bm)(?<!\ba)id$"
)
_YEAR = re.compile(r"year|\b(yr|fy|jahr|a[nñ]o|anno|ann[eé]e|jaar)\b")
# 202401, 20240131 or 20240131235959. The years 2999 and 9999 stand for "never".
_DATE = re.compile(r"(19\d\d|2[01]\d\d|[29]999)(0[1-9]|1[0-2])((0[1-9]|[12]\d|3[01])([0-5]\d){0,3})?")
_NO_DATE = (-1, 0, 10101)
_LONGEST_WHOLE_NUMBER, _LONGEST_FRACTION = 26, 17


def is_plain(text: str) -> bool:
    """Most values are one word, which needs no closer look."""
    return text.isascii() and (text.isalnum() or text.isidentifier()) and text.lower() != "null"


def visible(text: str, limit: int = 200, in_list: bool = False) -> str:
    """Quotes text that would look like other text, like nothing or like a null, and spells out what cannot be seen."""
    if is_plain(text) and len(text) <= limit:
        return text
    if not text:
        return '"" (empty)'
    text, cut = text[:limit], "…" if len(text) > limit else ""
    is_printable = text.isprintable() or _JOINER.sub("", text).isprintable()
    if is_printable and not _UNCLEAR.search(text.rstrip(" ") if cut else text) and not (in_list and "," in text):
        return text + cut
    escaped = "".join(map(_escaped, text))
    return f'"{_ODD_SPACES.sub(lambda spaces: _SPACE * len(spaces[0]), escaped)}"{cut}'


def sample_rows(sample: SampleData, columns: Iterable[Column], timezone: str) -> list[list[str | None]]:
    """Formats each cell of the sample, but for nulls. Numbers stay as they are stored, without separators."""

    def cell(value: Value, data_type: str | None) -> str | None:
        if isinstance(value, str):
            return time_text(value, timezone) if data_type in ("TIMESTAMP", "DURATION") else visible(value)
        return None if value is None else exact(_shortest_single(value) if data_type == "FLOAT" else value)

    by_name = {column.name: column.data_type for column in columns}
    types = [by_name.get(name) for name in sample.columns]
    return [list(map(cell, row, types)) for row in sample.rows]


def time_text(stored: str, timezone: str) -> str:
    """Formats a stored date, time or interval. A timestamp that has a zone is given in `timezone`, which is named."""
    if found := _TIMESTAMP.fullmatch(stored):
        day, clock, fraction, is_zoned = found.groups("")
        if is_zoned:
            day, clock, timezone = _in_zone(day, clock, timezone)
        return f"{day} {clock}{fraction.rstrip('0')}" + (f" {timezone}" if is_zoned else "")
    if found := _DURATION.fullmatch(stored):
        sign, seconds, fraction = found.groups("")
        text = _interval(int(seconds), fraction.rstrip("0"))
        return f"-({text})" if sign and text.count(" ") > 1 else sign + text
    return visible(stored)


class ValueFormat:
    """Formats the values and figures of one column."""

    def __init__(self, profile: ColumnProfile, data_type: str = "") -> None:
        self._profile, self._is_single = profile, data_type == "FLOAT"
        bucketing = profile.distribution.bucketing if profile.distribution else None
        if isinstance(profile, PathProfile):
            bucketing = profile.bucketing
        self.timezone = zone_of(bucketing)
        self.is_grouped, self._spread = True, 0.0
        if _is_number(profile.min) and _is_number(profile.max):
            self.is_grouped = not is_label(profile.name, profile.min, profile.max)
            middle = (profile.first_quartile, profile.third_quartile)
            self._spread = (all(map(_is_number, middle)) and distance(*middle)) or distance(profile.min, profile.max)

    def exact(self, value: Value, limit: int = 200, in_list: bool = False) -> str:
        if type(value) is int:
            return f"{value:,}" if self.is_grouped else str(value)
        if isinstance(value, str):
            is_text = self._profile.min is None
            return visible(value, limit, in_list) if is_text else time_text(value, self.timezone or "UTC")
        if not _is_number(value):
            return exact(value)
        return number(_shortest_single(value) if self._is_single else value, self.is_grouped)

    def brief(self, value: Value) -> str:
        """Rounds a long number, and marks it so. It keeps the digits that tell the column's values apart."""
        whole = self.exact(value)
        if isinstance(value, str) or len(whole) <= (_LONGEST_FRACTION if "." in whole else _LONGEST_WHOLE_NUMBER):
            return whole
        short = rounded(float(value), self._spread, self.is_grouped)
        if Decimal(short.replace(",", "")) != value:
            short = f"≈{short}"
        is_beyond_floats = 0 < self._spread < abs(float(value)) * 1e-12
        return whole if is_beyond_floats or len(short) >= len(whole) else short

    def figure(self, value: Value) -> str:
        """Formats a mean or a quartile."""
        if not _is_number(value):
            return self.exact(value)
        return ("≈" if self._profile.coarsened else "") + rounded(value, self._spread, self.is_grouped)

    def bound(self, value: Value, sign: str) -> str:
        """A coarsened minimum or maximum is no value of the column, so it gets the sign `≥` or `≤`."""
        return f"{sign} {self.exact(value)}" if self._profile.coarsened else self.exact(value)

    def min_mean_max(self) -> list[str]:
        profile = self._profile
        return [self.bound(profile.min, "≥"), self.figure(profile.mean), self.bound(profile.max, "≤")]

    def range(self, is_brief: bool = False) -> list[str]:
        """Returns the two ends, or one for a constant. The zone is named once."""
        low, high = map(self.brief if is_brief else self.exact, (self._profile.min, self._profile.max))
        if self._profile.min == self._profile.max:
            return [low]
        if high.endswith(zone := f" {self.timezone or 'UTC'}"):
            low = low.removesuffix(zone)
        return [f"within {low}" if self._profile.coarsened else low, high]


def _escaped(letter: str) -> str:
    if letter not in _ESCAPES and letter.isprintable() and letter not in BLANK_LETTERS and letter != "\ufe0f":
        return letter
    return _ESCAPES.get(letter) or (f"\\u{ord(letter):04x}" if letter <= "\uffff" else f"\\U{ord(letter):08x}")


def _in_zone(day: str, clock: str, timezone: str) -> tuple[str, str, str]:
    """The years 1 and 9999 stay in UTC: they are placeholders, which a shift would disguise."""
    if timezone == "UTC" or len(day) != 10 or not "0002" <= day < "9999":
        return day, clock, "UTC"
    local = datetime.fromisoformat(f"{day}T{clock}+00:00").astimezone(ZoneInfo(timezone))
    text = local.isoformat()
    # When the clocks go back, an hour comes twice.
    is_ambiguous = local.replace(fold=1 - local.fold).utcoffset() != local.utcoffset()
    return text[:10], text[11:19], f"{timezone} (UTC{text[19:]})" if is_ambiguous else timezone


def _interval(seconds: int, fraction: str) -> str:
    minutes, seconds = divmod(seconds, 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    parts = (days and counted(days, "day"), hours and f"{hours} h", minutes and f"{minutes} min")
    return " ".join(filter(None, (*parts, (seconds or fraction) and f"{seconds}{fraction} s"))) or "0 s"  # type: ignore[arg-type]


def _is_number(value: Value) -> bool:
    return type(value) in (int, float, Decimal)


def is_label(name: str, low: Value, high: Value) -> bool:
    """Ids, years and dates such as 20240131 are names and not amounts, so their digits are not grouped."""
    if max(-low, high) < 1000 or not all(math.isfinite(end) and end == int(end) for end in (low, high)):
        return False
    words = _words(name)
    is_year = (low >= 1800 and high <= 2200) or (high <= 9999 and _YEAR.search(words))
    is_named_day = high <= 99991231 and re.search(r"date|\b(dt|day|month|period)$", words)
    first, last = str(int(low)), str(int(high))
    if low in _NO_DATE:
        is_day = high == 99991231 or (is_named_day and _DATE.fullmatch(last))
    else:
        are_dates = len(first) == len(last) and _DATE.fullmatch(first) and _DATE.fullmatch(last)
        is_day = are_dates or (is_named_day and low >= 190001)
    return bool(is_year or is_day or _LABEL.search(words))


@lru_cache(maxsize=1 << 12)
def _words(name: str) -> str:
    return " ".join(_WORD.findall(name)).lower()


def _shortest_single(value: Value) -> Value:
    """A 32-bit 0.1 is stored as 0.10000000149011612. Returns the fewest digits that read back as the same 32 bits."""
    if not 1e-37 < abs(value) < 1e38:
        return value
    candidates = (float(f"{value:.{digits}g}") for digits in range(6, 10))
    return next((short for short in candidates if struct.unpack("f", struct.pack("f", short))[0] == value), value)
