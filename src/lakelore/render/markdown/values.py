"""A column's values, spelt so that a WHERE clause can be written from them."""

import re
from collections.abc import Iterator, Sequence

from lakelore.model.statistics import ColumnProfile, PathProfile, Value
from lakelore.render.markdown.markup import listed, text
from lakelore.render.wording import tables as wording
from lakelore.render.wording.figures import UNKNOWN, exact, left_out, printable
from lakelore.render.wording.values import BLANK_LETTERS, ValueFormat, is_plain

_MAX_LENGTH = 300
# Text that a list of values would not give back exactly, or that could be taken for part of the list.
_UNCLEAR = re.compile(r"^$|^\s|\s$|\s\s|[,;'()]|^(?i:null)$")
_HTML_TAG = re.compile(r"<(?=[A-Za-z/!?])")
_BY_CODE = re.compile(
    rf"([^\S ]|[\x00-\x1f\x7f-\x9f\xad\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff{BLANK_LETTERS}]"
    rf"|{_HTML_TAG.pattern})"
)


def listed_values(profile: ColumnProfile, values: ValueFormat, is_sample: bool) -> str:
    """Lists every value that the profile has, and says whether that is all of them."""
    top = wording.common_values(profile)
    spell = values.exact if isinstance(profile.min, str) else _spelt
    items = ", ".join(f"{text(spell(item.value))} ({item.count:,})" for item in top)
    if not top or left_out(profile, len(top)):
        return "; ".join(filter(None, (items, left_out(profile, len(top))))) or UNKNOWN
    is_whole = profile.distinct_count is not None and not (is_sample or profile.nan_count or profile.infinite_count)
    return f"{items}; {'complete' if is_whole else 'there may be more'}"


def exact_spellings(profiles: Sequence[ColumnProfile]) -> Iterator[str]:
    """Repeats the values that Markdown had to escape, for whoever reads the file as it is."""
    lines = []
    for profile in profiles:
        values = [item.value for item in wording.common_values(profile) if isinstance(item.value, str)]
        if escaped := [_literal(value) for value in values if text(_spelt(value)) != _spelt(value)]:
            lines.append(f"{profile.name}: {', '.join(escaped)}")
    if lines:
        yield "The values above that have escapes of Markdown, as standard SQL:"
        yield from code(lines)


def path_expressions(paths: Sequence[PathProfile]) -> Iterator[str]:
    for dialect, pairs in (
        ("DuckDB", [(path.name, path.sql.duckdb) for path in paths]),
        ("Spark", [(path.name, path.sql.spark) for path in paths]),
    ):
        yield f"In {dialect}:"
        yield from code([f"{sql} -- {name}" for name, sql in pairs])


def code(lines: Sequence[str]) -> Iterator[str]:
    """A line that could end the fence, or be taken for HTML by a careless reader, is escaped outside it."""
    odd = [line for line in lines if "```" in line or printable(line) != line or _has_tag(line)]
    if plain := [line for line in lines if line not in odd]:
        yield "\n".join(["```sql", *plain, "```"])
    if odd:
        yield listed(map(text, odd))


def _has_tag(line: str) -> bool:
    return _HTML_TAG.search(re.sub(r"'(?:array<\w+|map<string, \w+)>'", "", line)) is not None


def _spelt(value: Value) -> str:
    if not isinstance(value, str):
        return exact(value)
    if is_plain(value) and len(value) <= _MAX_LENGTH:
        return value
    is_unclear = len(value) > _MAX_LENGTH or _UNCLEAR.search(value) or _BY_CODE.search(value.replace("<", ""))
    return _literal(value) if is_unclear else value


def _literal(value: str) -> str:
    """A character that cannot be seen, and the start of what looks like an HTML tag, are calls of `chr`."""
    if len(value) > _MAX_LENGTH:
        return f"{len(value):,} characters that start with {_literal(value[:_MAX_LENGTH])}"
    parts = []
    for at, piece in enumerate(_BY_CODE.split(value)):
        if piece:
            parts.append(f"chr({ord(piece)})" if at % 2 else "'" + piece.replace("'", "''") + "'")
    return " || ".join(parts) or "''"
