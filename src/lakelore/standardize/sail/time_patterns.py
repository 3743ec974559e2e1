"""Spark's datetime patterns, such as dd/MM/yyyy."""

import re

from lakelore.standardize.sail.number_text import matches
from lakelore.standardize.sail.steps import RefusalError, Steps, Value
from lakelore.standardize.sail.time_text import (
    date_of,
    formatted,
    fraction_micros,
    from_micros,
    groups,
    micros_of,
    offset_micros,
)
from lakelore.standardize.sql.text import string
from lakelore.standardize.sql.types import INT, STRING

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_PRINTED = re.compile(r"y|yy|yyyy|M{1,4}|L{1,2}|D{1,3}|E{1,4}|Q{1,2}|S{1,9}|a|([dHhKkms])\1?")
_UTC = {
    "X": "Z",
    "XX": "Z",
    "XXX": "Z",
    "x": "+00",
    "xx": "+0000",
    "xxx": "+00:00",
    "Z": "+0000",
    "z": "UTC",
    "VV": "UTC",
}
# What each field looks like, and its width where that is fixed.
_FIELDS: dict[str, tuple[str, int | None]] = {
    "yyyy": ("[0-9]{4}", 4),
    "MMM": (f"(?i-u:{'|'.join(month[:3] for month in _MONTHS)})", 3),
    "MMMM": (f"(?i-u:{'|'.join(_MONTHS)})", None),
    "a": ("[AaPp][Mm]", 2),
    "DDD": ("[0-9]{3}", 3),
    "X": ("[Zz]|[+-][0-9]{2}(?:[0-9]{2})?", None),
    "XX": ("[Zz]|[+-][0-9]{4}", None),
    "XXX": ("[Zz]|[+-][0-9]{2}:[0-9]{2}", None),
    "Z": ("[+-][0-9]{4}", 5),
    **{letter * 2: ("[0-9]{2}", 2) for letter in "yMdHhms"},
    **dict.fromkeys("MdHhms", ("0{0,17}[0-9]{1,2}", None)),
    **{"S" * digits: (f"[0-9]{{1,{digits}}}", None) for digits in range(1, 10)},
}


def _pieces(pattern: str) -> list[tuple[str, str]]:
    """Splits a pattern into fields, as (letters, ""), and plain text, as ("", text)."""
    pieces = []
    for found in re.finditer(r"([A-Za-z])\1*|'((?:[^']|'')*)'|.", pattern, re.DOTALL):
        if found[0] in "[]{}#'":
            raise RefusalError(f"its pattern has the character {found[0]}")
        if found[1]:
            pieces.append((found[0], ""))
        elif found[2] is None:
            pieces.append(("", found[0]))
        else:  # Quoted text. Two quotes in a row stand for one.
            pieces.append(("", found[2].replace("''", "'") or "'"))
    return pieces


def write(steps: Steps, moment: Value, pattern: str) -> Value:
    respelled, plain = "", ""
    for letters, text in [*_pieces(pattern), ("", "")]:
        if text or letters in _UTC:
            plain += text or _UTC[letters]
            continue
        if letters and not _PRINTED.fullmatch(letters):
            raise RefusalError(f"its pattern has the field {letters}")
        escaped = plain.replace("'", "''")
        respelled += f"'{escaped}'" if plain.strip("'") else escaped
        respelled += letters
        plain = ""
    return formatted(steps, moment, respelled)


def read(steps: Steps, value: Value, pattern: str, *, local: bool = False) -> Value:
    """Parses a date or timestamp, or gives null if the text does not fit. A `local` time ignores its offset."""
    texts = _split(steps, value, _pieces(pattern))
    fields = {letters[0].replace("Z", "X"): (letters, part) for letters, part in texts}
    if len(fields) < len(texts) or {"H", "h"} <= set(fields) or ("D" in fields and {"M", "d"} & set(fields)):
        raise RefusalError("its pattern gives a field twice")
    if "a" in fields and "h" not in fields:
        raise RefusalError("its pattern has AM or PM without the field h")

    def number(letter: str, default: int) -> object:
        if letter not in fields:
            return default
        letters, part = fields[letter]
        if letters.startswith("MMM"):
            names = string(" ".join(month[:3] for month in _MONTHS))
            return steps.let(f"(instr({names}, lower(left({part}, 3))) + 3) DIV 4", INT)
        return steps.let(f"try_cast({part} AS INT) + {2000 if letters == 'yy' else 0}", INT)

    year = number("y", 1970)
    date = date_of(steps, year, number("M", 1), number("d", 1))
    if "D" in fields:
        date = steps.let(f"date_from_unix_date(unix_date({date}) + {number('D', 1)} - 1)", date.type)
        date = steps.let(f"CASE WHEN year({date}) = {year} THEN {date} END", date.type)
    if not set(fields) - set("yMdD"):
        return date
    hour = number("H", 0)
    if "h" in fields:
        afternoon = f"CASE WHEN lower({fields['a'][1]}) = 'pm' THEN 12 ELSE 0 END" if "a" in fields else 0
        hour = steps.let(
            f"CASE WHEN {number('h', 0)} BETWEEN 1 AND 12 THEN {number('h', 0)} % 12 + {afternoon} END", INT
        )
    fraction = fraction_micros(fields["S"][1]) if "S" in fields else 0
    micros = micros_of(steps, date, hour, number("m", 0), number("s", 0), fraction)
    offset = f"{offset_micros(steps, fields['X'][1])} * {int(not local)}" if "X" in fields else 0
    return from_micros(steps, f"{micros} - {offset}")


def _is_number(letters: str) -> bool:
    return bool(letters) and _FIELDS[letters][0].startswith(("0", "[0"))


def _split(steps: Steps, value: Value, pieces: list[tuple[str, str]]) -> list[tuple[str, Value]]:
    """Returns each field's letters with its text."""
    regex, start, previous = "", 1, ""
    spans: list[tuple[str, int, int | None]] = []
    for letters, plain in pieces:
        if letters and letters not in _FIELDS:
            raise RefusalError(f"its pattern has the field {letters}")
        shape, width = _FIELDS[letters] if letters else ("", len(plain))
        if _is_number(previous) and _is_number(letters) and not (width and _FIELDS[previous][1]):
            raise RefusalError(f"in its pattern, nothing tells where {previous} ends and {letters} starts")
        regex += f"({shape})" if letters else "(?i:" + "".join(f"\\x{{{ord(each):X}}}" for each in plain) + ")"
        if letters:
            spans.append((letters, start, width))
        start, previous = start + (width or 0), letters
    if not spans:
        raise RefusalError("its pattern has no field")
    usual = steps.test(matches(value, regex))
    far_year = matches(value, regex.replace("([0-9]{4})", "(-[0-9]{4,}|[+][0-9]{5,})"))
    usual = steps.refusing(f"CASE WHEN NOT {usual} THEN {far_year} END", usual, value)
    valid = steps.let(f"CASE WHEN {usual} THEN {value} END", STRING)
    if all(width for _, _, width in spans):
        # With fixed widths, substr is several times faster than extracting groups.
        return [(letters, Value(f"substr({valid}, {at}, {width})", STRING)) for letters, at, width in spans]
    return [(span[0], part) for span, part in zip(spans, groups(steps, valid, regex, len(spans)), strict=True)]
