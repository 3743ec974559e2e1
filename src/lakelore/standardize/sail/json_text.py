"""Functions on JSON text. Spark reformats what it extracts, and gives null for a document with any damage."""

import re

import pyarrow as pa

from lakelore.standardize.errors import SqlError
from lakelore.standardize.sail.casts import cast, field_of
from lakelore.standardize.sail.coercion import is_array, is_decimal, is_floating, is_integer, is_number, is_struct
from lakelore.standardize.sail.number_text import matches
from lakelore.standardize.sail.registry import function
from lakelore.standardize.sail.steps import RefusalError, Steps, Value, fresh_name, listed, literal_of, text
from lakelore.standardize.sail.time_text import formatted
from lakelore.standardize.sql.text import string
from lakelore.standardize.sql.types import BOOLEAN, DATE, DOUBLE, STRING, TIMESTAMP, parse_type, type_name

_CHARACTERS = r'(?:[^"\\]|\\.)*'
_TEXT = f'"{_CHARACTERS}"'
_CONTAINER = r"(?s)\s*[\[{].*"
_PATH = re.compile(r"\$(?:\.[\w-]+|\['[\w .-]+'\]|\[[0-9]+\])*")
_FRACTION = r"-?[0-9]+(?:\.[0-9]+(?:[eE][+-]?[0-9]+)?|[eE][+-]?[0-9]+)|-0"
# Numbers that Java prints in another form, even without their trailing zeros.
_REPRINTED = r"[0-9][eE]|[0-9]{8}\.|(?:^|[^0-9])0\.000|[0-9.]{17}|-0[^.]"


def _replace(value: object, pattern: str, replacement: str) -> str:
    return f"regexp_replace({value}, {string(pattern)}, {string(replacement)})"


def _document(steps: Steps, value: Value) -> Value:
    """Returns the text if it is valid JSON, and null otherwise."""
    if value.type != STRING:
        raise SqlError(f"JSON is read from a string, not {type_name(value.type)}")
    valid = steps.test(f"try_parse_json({value}) IS NOT NULL")
    with steps.when(f"NOT {valid}", rare=True):
        # Spark also accepts single quotes, raw control characters and repeated keys.
        tolerable = matches(value, r"(?s)\s*[\[{'].*(?:'|[\x00-\x1f]).*|\s*[\[{].*:.*,.*:.*[\]}]\s*")
        refused = steps.refusing(tolerable, Value("CAST(NULL AS STRING)", STRING), value)
    return steps.let(f"CASE WHEN {valid} THEN {value} ELSE {refused} END", STRING)


def _is_text(steps: Steps, document: Value, path: str) -> Value:
    emptied = _replace(document, rf'({_TEXT}\s*:)|("){_CHARACTERS}(")', "${1}${2}${3}")
    return steps.test(f"get_json_object({emptied}, {string(path)}) = ''")


def _extract(steps: Steps, document: Value, path: str) -> Value:
    found = steps.let(f"get_json_object({document}, {string(path)})", STRING)
    may_differ = steps.test(matches(found, rf"(?s)[\[{{].*|{_FRACTION}"))
    with steps.when(may_differ, rare=True):
        raw = steps.let(f"CASE WHEN NOT {_is_text(steps, document, path)} THEN {found} END", STRING)
        number = cast(steps, steps.let(f"try_cast({raw} AS DOUBLE)", DOUBLE), STRING)
        tidy = rf"({_TEXT})|\s+|(\.[0-9]*[1-9]|\.0)0+\b"
        compact = steps.let(_replace(raw, tidy, "${1}${2}"), STRING)
        escapes = string(r"\\[u/]")
        odd = f"{_replace(compact, _TEXT, '')} RLIKE {string(_REPRINTED)} OR {raw} RLIKE {escapes}"
        compact = steps.refusing(f"{raw} = '-0' OR ({number} IS NULL AND ({odd}))", compact, raw)
    return steps.let(f"coalesce({number}, {compact}, {found})", STRING)


@function("get_json_object")
def _get_json_object(steps: Steps, value: Value, path: Value) -> Value:
    route = literal_of(path, str)
    if not _PATH.fullmatch(route):
        raise RefusalError("its path has more than plain names and indexes")
    document = _document(steps, value)
    found = _extract(steps, document, route)
    if route.endswith("']") or not route.endswith(("$", "]")):
        return found
    # A null that is not a field's value comes out as text.
    without_nulls = f"replace({document}, 'null', 'true')"
    is_null = f"get_json_object({without_nulls}, {path}) = 'true'"
    return steps.let(f"coalesce({found}, CASE WHEN {is_null} THEN 'null' END)", STRING)


@function("from_json")
def _from_json(steps: Steps, value: Value, schema: Value) -> Value:
    declared = literal_of(schema, str).strip()
    kind = parse_type(declared if re.match(r"(?i)(struct|array|map)\s*<", declared) else f"struct<{declared}>")
    document = _document(steps, value)
    opening = "{" if is_struct(kind) else "["
    # Spark keeps some parts of a document that is damaged or has another shape, so those are refused.
    unclear = f"{matches(value, _CONTAINER)} AND NOT coalesce(startswith(ltrim({document}), '{opening}'), false)"
    document = steps.refusing(unclear if is_array(kind) else f"{unclear} AND contains({value}, ':')", document, value)
    if not is_struct(kind):
        return _read(steps, document, "$", kind)
    blank = matches(value, r"[ \t\r\n]*")
    return steps.let(f"CASE WHEN NOT {blank} THEN {_read_fields(steps, document, '$', kind)} END", kind)


def _read_fields(steps: Steps, document: Value, path: str, kind: pa.DataType) -> str:
    if not all(re.fullmatch(r"[\w -]+", name) for name in kind.names):
        raise RefusalError("a field's name has punctuation")
    values = (
        f"{string(field.name)}, {_read(steps, document, f'{path}[{field.name!r}]', field.type)}" for field in kind
    )
    return f"named_struct({listed(values)})"


def _read(steps: Steps, document: Value, path: str, kind: pa.DataType) -> Value:
    """Reads the value at `path`. It is null if its JSON type does not match the schema's."""
    if kind == STRING:
        return _extract(steps, document, path)
    found, is_text = steps.let(f"get_json_object({document}, {string(path)})", STRING), _is_text(steps, document, path)
    raw = steps.let(f"CASE WHEN NOT {is_text} THEN {found} END", STRING)
    if is_struct(kind):
        return steps.let(
            f"CASE WHEN startswith({raw}, '{{') THEN {_read_fields(steps, document, path, kind)} END", kind
        )
    if kind == BOOLEAN:
        return steps.test(f"CASE WHEN {raw} IN ('true', 'false') THEN {raw} = 'true' END")
    if is_integer(kind) and kind.bit_width >= 32:
        return cast(steps, raw, kind, lenient=True)
    if is_floating(kind) or is_decimal(kind):
        numeric_text = f"{is_text} AND {found} RLIKE '{'NaN|INF|Inf' if is_floating(kind) else '[0-9]'}'"
        return steps.refusing(numeric_text, cast(steps, raw, kind, lenient=True), found)
    if is_array(kind) and (kind.value_type == STRING or is_integer(kind.value_type)):
        shape = _TEXT if kind.value_type == STRING else f"-?[0-9]{{1,{kind.value_type.bit_width * 29 // 100}}}"
        item = rf"\s*(?:null|{shape})\s*"
        array = steps.let(f"CASE WHEN startswith({raw}, '[') THEN {raw} END", STRING)
        array = steps.refusing("NOT " + matches(array, rf"\[(?:{item}(?:,{item})*|\s*)\]"), array, array)
        return steps.let(f"from_json({array}, {string(type_name(kind))})", kind)
    raise RefusalError(f"it reads {type_name(kind)} from JSON")


@function("to_json")
def _to_json(steps: Steps, value: Value) -> Value:
    if not pa.types.is_nested(value.type):
        raise SqlError("to_json takes a struct, an array or a map")
    return _write(steps, value)


def _write(steps: Steps, value: Value) -> Value:
    """Returns the value as JSON text, or null if the value is null."""
    kind = value.type
    if is_struct(kind):
        written = {field.name: _write(steps, field_of(steps, value, field)) for field in kind}
        pairs = (f"concat({_write(steps, text(name))}, ':', {item})" for name, item in written.items())
        sql = f"concat('{{', concat_ws(',', {listed(pairs)}), '}}')"
    elif is_array(kind):
        element = Value(fresh_name(), kind.value_type)
        with steps.scope(inline=True):
            item = _write(steps, element)
        sql = f"concat('[', array_join(transform({value}, {element} -> {item}), ',', 'null'), ']')"
    elif kind == STRING:
        # Java writes these with capital hexadecimal digits.
        value = steps.refusing(f"{value} RLIKE " + string(r"[\x0b\x0e\x0f\x1a-\x1f]"), value, value)
        sql = _replace(f"to_json(named_struct('a', {value}))", r'^\{"a":|\}$', "")
    elif is_floating(kind):
        digits = cast(steps, value, STRING)
        sql = f"CASE WHEN {digits} RLIKE '[NI]' THEN concat('\"', {digits}, '\"') ELSE {digits} END"
    elif (is_number(kind) and not (is_decimal(kind) and kind.scale > 6)) or kind == BOOLEAN:
        sql = cast(steps, value, STRING).sql
    elif kind in (DATE, TIMESTAMP):
        pattern = "yyyy-MM-dd" if kind == DATE else "yyyy-MM-dd'T'HH:mm:ss.SSS'Z'"
        sql = f"concat('\"', {formatted(steps, value, pattern)}, '\"')"
    else:
        raise RefusalError(f"it writes {type_name(kind)} as JSON")
    return steps.let(f"CASE WHEN {value} IS NOT NULL THEN {sql} END", STRING)
