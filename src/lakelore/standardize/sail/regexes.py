"""Functions that take a regular expression or a LIKE pattern."""

import re

import pyarrow as pa

from lakelore.standardize.errors import SqlError
from lakelore.standardize.sail.casts import expect
from lakelore.standardize.sail.regex_syntax import LINE_ENDS, Pattern, translate
from lakelore.standardize.sail.registry import function
from lakelore.standardize.sail.steps import RefusalError, Steps, Value, integer, literal_of, text
from lakelore.standardize.sql.text import string
from lakelore.standardize.sql.types import INT, STRING

_ONE_CLASS = re.compile(r"(?:\\[dDwWsS]|\[\^?(?:\w-\w|\\[dws.-]|[\w .,+@()])+-?\])[+*]?")
_STRINGS = pa.list_(STRING)
_ONE, _NO_LIMIT, _BACKSLASH = integer(1), integer(-1), text("\\")


def _input_text(steps: Steps, value: Value, pattern: Pattern) -> Value:
    value = expect(steps, value, STRING)
    if not pattern.ends_at_line_end:
        return value
    last_break = string(rf"[{LINE_ENDS}]\z")
    return steps.refusing(f"{value} RLIKE {last_break}", value, value)


def _never_empty(pattern: Pattern) -> Pattern:
    if pattern.may_be_empty:
        raise RefusalError("its regular expression can match empty text (write + for *, if that is what is meant)")
    return pattern


def _group(pattern: Pattern, group: int) -> int:
    if not 0 <= group <= pattern.groups:
        raise SqlError(f"the regular expression has no group {group}")
    return group


@function("rlike", "regexp", "regexp_like")
def _rlike(steps: Steps, value: Value, regex: Value) -> Value:
    pattern = translate(literal_of(regex, str), take_line_end=True)
    return steps.test(f"{_input_text(steps, value, pattern)} RLIKE {string(pattern.text)}")


@function("regexp_extract")
def _extract(steps: Steps, value: Value, regex: Value, index: Value = _ONE) -> Value:
    group = literal_of(index, int)
    pattern = translate(literal_of(regex, str), take_line_end=group > 0)
    input_text = _input_text(steps, value, pattern)
    return steps.let(f"regexp_extract({input_text}, {string(pattern.text)}, {_group(pattern, group)})", STRING)


@function("regexp_substr")
def _substring(steps: Steps, value: Value, regex: Value) -> Value:
    return steps.let(f"nullif({_extract(steps, value, regex, integer(0))}, '')", STRING)


@function("regexp_extract_all")
def _extract_all(steps: Steps, value: Value, regex: Value, index: Value = _ONE) -> Value:
    pattern = _never_empty(translate(literal_of(regex, str)))
    group = _group(pattern, literal_of(index, int))
    return steps.let(
        f"regexp_extract_all({_input_text(steps, value, pattern)}, {string(pattern.text)}, {group})", _STRINGS
    )


@function("regexp_count")
def _count(steps: Steps, value: Value, regex: Value) -> Value:
    found = _extract_all(steps, value, regex, integer(0))
    return steps.let(f"CASE WHEN {found} IS NOT NULL THEN size({found}) END", INT)


@function("regexp_replace")
def _replace(steps: Steps, value: Value, regex: Value, replacement: Value) -> Value:
    pattern, java = translate(literal_of(regex, str)), literal_of(replacement, str)
    if java:
        _never_empty(pattern)
    elif _ONE_CLASS.fullmatch(regex.literal):
        return _without(steps, expect(steps, value, STRING), regex.literal, pattern)

    def respelled(found: re.Match[str]) -> str:
        if found[0][0] == "\\" and len(found[0]) == 2:
            return found[0][1].replace("$", "$$")
        if not (digits := found[1]):
            raise RefusalError(f"its replacement has a {found[0]} that is not followed by a group's number")
        # Java takes as many digits as still name a group.
        taken = max((at for at in range(1, len(digits) + 1) if int(digits[:at]) <= pattern.groups), default=1)
        return f"${{{_group(pattern, int(digits[:taken]))}}}{digits[taken:]}"

    template = re.sub(r"\\.?|\$([0-9]*)", respelled, java, flags=re.DOTALL)
    if re.search(r"\\[0-9]", template):
        raise RefusalError("its replacement has a backslash before a digit")
    input_text = _input_text(steps, value, pattern)
    return steps.let(f"regexp_replace({input_text}, {string(pattern.text)}, {string(template)})", STRING)


def _without(steps: Steps, value: Value, java: str, pattern: Pattern) -> Value:
    """For ASCII text, a table of the characters to drop is several times faster than a search for each."""
    dropped = "".join(character for character in map(chr, range(128)) if re.fullmatch(java, character, re.ASCII))
    by_table = f"translate({value}, {string(dropped)}, '')"
    by_search = f"regexp_replace({value}, {string(pattern.text)}, '')"
    return steps.let(f"CASE WHEN octet_length({value}) = length({value}) THEN {by_table} ELSE {by_search} END", STRING)


@function("split")
def _split(steps: Steps, value: Value, regex: Value, limit: Value = _NO_LIMIT) -> Value:
    java, most = literal_of(regex, str), literal_of(limit, int)
    if not java and most <= 0:
        value = expect(steps, value, STRING)
        characters = f"regexp_extract_all({value}, '(?s).', 0)"
        return steps.let(f"CASE WHEN {value} = '' THEN array('') ELSE {characters} END", _STRINGS)
    pattern = _never_empty(translate(java))
    if java.startswith("^"):
        raise RefusalError("it splits at the start of the text")
    return steps.let(
        f"split({_input_text(steps, value, pattern)}, {string(pattern.text)}, {most if most > 0 else -1})", _STRINGS
    )


@function("like")
def _like(steps: Steps, value: Value, pattern: Value, escape: Value = _BACKSLASH) -> Value:
    value, pattern, mark = expect(steps, value, STRING), expect(steps, pattern, STRING), literal_of(escape, str)
    if len(mark) != 1:
        raise SqlError("the escape of LIKE is one character")
    if pattern.literal is None:
        if mark != "\\":
            raise RefusalError("it has an escape character and a computed pattern")
        result = steps.test(f"{value} LIKE {pattern}")
        return steps.refusing(f"contains({pattern}, {_BACKSLASH})", result, pattern)

    def respelled(found: re.Match[str]) -> str:
        if found[0][0] != mark:
            return "\\\\"
        if found[0][1:] not in ("%", "_", mark):
            raise SqlError(f"in a LIKE pattern, {mark} may only come before %, _ or itself")
        return found[0][1] if found[0][1] not in "%_\\" else "\\" + found[0][1]

    plain = re.sub(rf"{re.escape(mark)}.?|\\", respelled, pattern.literal, flags=re.DOTALL)
    return steps.test(f"{value} LIKE {string(plain)}")


@function("ilike")
def _ilike(steps: Steps, value: Value, pattern: Value, escape: Value = _BACKSLASH) -> Value:
    value, pattern = (
        text(each.literal.lower())
        if type(each.literal) is str
        else steps.let(f"lower({expect(steps, each, STRING)})", STRING)
        for each in (value, pattern)
    )
    return _like(steps, value, pattern, escape)
