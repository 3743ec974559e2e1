"""Athena's partition projection: the table's parameters say which values a partition column can have."""

import re
from calendar import monthrange
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta

from lakelore.errors import TableError

_JAVA_FIELDS = {"yyyy": "%Y", "uuuu": "%Y", "YYYY": "%Y", "yy": "%y", "MMM": "%b", "DDD": "%j"}
_JAVA_FIELDS |= {letter * n: f"%{code}" for letter, code in zip("MdHms", "mdHMS", strict=True) for n in (1, 2)}
_RELATIVE = re.compile(r"(?i)NOW\s*(?:([+-])\s*(\d+)\s*(YEAR|MONTH|WEEK|DAY|HOUR|MINUTE|SECOND)S?)?")


def projected_values(parameters: Mapping[str, str], column: str) -> Callable[[str], bool]:
    """Returns a test of a folder's value. Athena never reads a folder that fails it."""
    prefix = f"projection.{column.lower()}."
    own = {key.lower().removeprefix(prefix): text for key, text in parameters.items() if key.lower().startswith(prefix)}
    kind = own.get("type", "").strip().lower()
    try:
        if kind == "enum":
            return set(own["values"].split(",")).__contains__
        if kind == "integer":
            low, high = map(int, own["range"].split(","))
            numbers = range(low, high + 1, int(own.get("interval", 1)))
            return lambda text: re.fullmatch(r"-?[0-9]+", text) is not None and int(text) in numbers
        if kind == "date":
            return _dates(own["range"], own["format"])
    except (KeyError, ValueError, OverflowError, re.error):
        raise TableError(
            f"The partition projection of {column} cannot be followed. Check its values, or its range and format."
        ) from None
    return lambda _: True  # An injected column takes whatever value a query asks for.


def _dates(bounds: str, java_format: str) -> Callable[[str], bool]:
    form = re.sub(r"'([^']*)'|([A-Za-z])\2*", lambda found: found[1] or _JAVA_FIELDS[found[0]], java_format.strip())

    def parsed(text: str) -> datetime:
        return datetime.strptime(text, form).replace(tzinfo=UTC)

    def bound(text: str) -> datetime:
        relative = _RELATIVE.fullmatch(text.strip())
        return parsed(_from_now(*relative.groups()).strftime(form) if relative else text.strip())

    first, last = map(bound, bounds.split(","))

    def is_within(text: str) -> bool:
        try:
            return first <= parsed(text) <= last
        except ValueError:
            return False

    return is_within


def _from_now(sign: str | None, amount: str | None, unit: str | None) -> datetime:
    now, steps, unit = datetime.now(UTC), int(f"{sign}{amount}") if sign else 0, (unit or "day").lower()
    if unit not in ("year", "month"):
        return now + timedelta(**{f"{unit}s": steps})
    year, month = divmod(now.year * 12 + now.month - 1 + steps * (12 if unit == "year" else 1), 12)
    return now.replace(year, month + 1, min(now.day, monthrange(year, month + 1)[1]))
