"""Conversions between time zones."""

import re
from functools import cache
from zoneinfo import available_timezones

from lakelore.standardize.sail.casts import cast, expect
from lakelore.standardize.sail.coercion import DAY_MICROS
from lakelore.standardize.sail.registry import function
from lakelore.standardize.sail.steps import RefusalError, Steps, Value, literal_of
from lakelore.standardize.sail.time_text import from_micros, to_micros
from lakelore.standardize.sql.text import string
from lakelore.standardize.sql.types import BIGINT, TIMESTAMP, TIMESTAMP_NTZ

# After these years Sail's table of rules ends; before them, it differs from Java's.
_YEARS = "BETWEEN 1970 AND 2098"
# These abbreviations mean what they mean in Java.
_ABBREVIATIONS = {
    **dict.fromkeys(("UTC", "GMT", "Z"), "+00:00"),
    "EST": "-05:00",
    "MST": "-07:00",
    "HST": "-10:00",
    "PST": "America/Los_Angeles",
    "CST": "America/Chicago",
    "IST": "Asia/Kolkata",
    "JST": "Asia/Tokyo",
    "CET": "Europe/Brussels",
}
_OFFSET = re.compile(r"(?:UTC|GMT)?([+-])(0?[0-9]|1[0-7])(?::([0-5][0-9]))?")
_regions = cache(available_timezones)


def _offsets(steps: Steps, moment: Value, zone: Value, *shifts: object) -> list[Value]:
    """Returns the zone's UTC offset at each shift after the moment, all in microseconds."""
    name = _ABBREVIATIONS.get(literal_of(zone, str), zone.literal)
    if fixed := _OFFSET.fullmatch(name):
        minutes = int(fixed[2]) * 60 + int(fixed[3] or 0)
        return [Value(f"CAST({fixed[1]}{minutes * 60_000_000} AS BIGINT)", BIGINT)] * len(shifts)
    if "/" not in name or name not in _regions():
        raise RefusalError("its time zone is neither a region, such as Europe/Paris, nor an offset, such as +05:30")
    micros = to_micros(steps, steps.refusing(f"year({moment}) NOT {_YEARS}", moment, moment))
    instants = [steps.let(f"{micros} + {shift}", BIGINT) for shift in shifts]
    local = "unix_micros(from_utc_timestamp(timestamp_micros({0}), {1})) - {0}"
    return [steps.let(local.format(instant, string(name)), BIGINT) for instant in instants]


@function("from_utc_timestamp")
def _from_utc(steps: Steps, value: Value, zone: Value) -> Value:
    moment = expect(steps, value, TIMESTAMP)
    return from_micros(steps, f"{to_micros(steps, moment)} + {_offsets(steps, moment, zone, 0)[0]}")


@function("to_utc_timestamp")
def _to_utc(steps: Steps, value: Value, zone: Value) -> Value:
    """A time that is skipped or repeated when the clocks change takes the offset from before the change."""
    moment = expect(steps, value, TIMESTAMP)
    before, after = _offsets(steps, moment, zone, -DAY_MICROS, DAY_MICROS)
    with_before, with_after = _offsets(steps, moment, zone, f"(0 - {before})", f"(0 - {after})")
    offset = f"CASE WHEN {with_before} = {before} OR {with_after} <> {after} THEN {before} ELSE {after} END"
    return from_micros(steps, f"{to_micros(steps, moment)} - {offset}")


@function("convert_timezone")
def _convert(steps: Steps, source: Value, target: Value, value: Value) -> Value:
    instant = _to_utc(steps, expect(steps, value, TIMESTAMP_NTZ), source)
    return cast(steps, _from_utc(steps, instant, target), TIMESTAMP_NTZ)
