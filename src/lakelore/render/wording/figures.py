"""Figures as people read them."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal

from lakelore.model.statistics import ColumnProfile

UNKNOWN = "\N{EN DASH}"

# Control characters, lone surrogates, and the marks that reorder the text around them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_DURATIONS = (("year", 365 * 86400), ("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))


def printable(text: str) -> str:
    """Escapes line breaks, and anything else that a terminal would act on."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def count(number: float | None) -> str:
    if number is None:
        return UNKNOWN
    return f"{number:,.0f}" if isinstance(number, float) else f"{number:,}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def left_out(profile: ColumnProfile, listed: int) -> str | None:
    """Says how many of a column's values are not among the `listed` that an output shows."""
    missing = (profile.distinct_count or 0) - listed
    return f"{counted(missing, 'more value' if listed else 'value')} not listed" if missing > 0 else None


def exact(value: object) -> str:
    """Formats a value with every digit."""
    if value is None:
        return UNKNOWN
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:f}" if isinstance(value, Decimal) and abs(value.adjusted()) < 40 else str(value)


def number(value: float | Decimal, is_grouped: bool = True) -> str:
    """Formats a number with every digit, and with separators between its thousands."""
    if not isinstance(value, Decimal):
        text = f"{value:,}" if is_grouped and not -1000 < value < 1000 else str(value)
        if "e" not in text or not 1e-7 <= abs(value) < 1:
            return text.removesuffix(".0")
        value = Decimal(text)
    return format(value, ",f" if is_grouped else "f").removesuffix(".0") if abs(value.adjusted()) < 40 else str(value)


def rounded(value: float | Decimal | None, spread: float = 0, is_grouped: bool = True) -> str:
    """Formats a computed figure with the digits that matter. Nothing is rounded to zero.

    Figures that are a hundredth of `spread` apart stay different.
    """
    if value is None:
        return UNKNOWN
    if not isinstance(value, float) or not 0 < abs(value) < math.inf:
        return number(value, is_grouped)
    places = 2 - math.floor(math.log10(spread)) if 0 < spread < math.inf else -math.inf
    if 1 <= abs(value) < 1e15:
        return number(round(value, int(max(places, 4 if abs(value) < 100 else 2))), is_grouped)
    text = f"{value:.{min(17, max(4, math.floor(math.log10(abs(value))) + 1 + places))}g}"
    return text if abs(value) > 1 and "e" in text else number(float(text), is_grouped)


def share(part: float, whole: float) -> str:
    """Formats a percentage. It is 0% or 100% only when that is exact."""
    if not part:
        return "0%"
    if part == whole:
        return "100%"
    percent = 100 * part / whole
    if percent < 0.1:
        return "<0.1%"
    return ">99.9%" if percent > 99.9 else f"{percent:.1f}%"


def size(amount: float | None) -> str:
    if amount is None:
        return UNKNOWN
    for unit in ("B", "kB", "MB", "GB", "TB"):
        if amount < 999.5:
            return f"{amount:.0f} {unit}" if unit == "B" or amount >= 100 else f"{amount:.1f} {unit}"
        amount /= 1000
    return f"{amount:,.1f} PB"


def duration(seconds: float) -> str:
    for unit, length in _DURATIONS:
        if seconds >= length * 0.95:
            return counted(round(seconds / length), unit)
    return "under a second"


def moment(timestamp: str) -> str:
    """Formats one of the model's UTC timestamps to the minute."""
    return f"{timestamp[:10]} {timestamp[11:16]} UTC"


def in_prose(words: Sequence[str]) -> str:
    """Returns "a, b and c"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
