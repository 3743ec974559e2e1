"""What the SQL around a column wants of it."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import pyarrow as pa
from sqlglot import exp

from lakelore.standardize.errors import SqlError
from lakelore.standardize.sql.types import DATE, DOUBLE, NULL, STRING, type_of

Wanted: TypeAlias = pa.DataType | None
"""The type that is stated or implied, `NULL` if any will do, or None for a number or a time of the column's own."""

_ALL_TEXT = """ascii base64 bit_length char_length character_length collate concat concat_ws contains crc32 encode
    endswith find_in_set from_csv from_json from_xml get_json_object ilike initcap instr json_array_length
    json_object_keys json_tuple len length levenshtein like luhn_check mask md5 octet_length parse_json parse_url
    regexp regexp_count regexp_like regexp_substr replace reverse rlike sentences sha sha1 soundex startswith
    str_to_map string to_binary to_number translate try_parse_json try_parse_url try_to_binary try_to_number unbase64
    unhex url_decode url_encode xpath xpath_string"""
_FIRST_TEXT = """left lpad regexp_extract regexp_extract_all regexp_instr regexp_replace repeat right rpad sha2 split
    split_part substring_index"""
# These want text if they are given a pattern.
_PATTERNED = """to_date to_time to_timestamp to_timestamp_ltz to_timestamp_ntz to_unix_timestamp try_to_date
    try_to_time try_to_timestamp unix_timestamp"""
_FIRST_PASSES = "any_value btrim first first_value lag last last_value lcase lead lower ltrim nullif rtrim ucase upper"
_GIVE_TEXT = """btrim concat concat_ws date_format format_string get_json_object initcap left lower lpad ltrim
    regexp_extract regexp_replace replace right rpad rtrim split_part string translate upper"""
_NUMERIC = "abs avg bround ceil ceiling decimal double float floor format_number pow power round sqrt sum"
_FIRST_DAY = """add_months date date_format date_sub day dayofmonth dayofweek dayofyear hour last_day minute month
    months_between next_day quarter second timestamp to_date to_timestamp to_timestamp_ltz to_timestamp_ntz trunc
    try_to_date try_to_timestamp unix_timestamp weekday weekofyear year"""
_ONE_OF = ("coalesce", "nvl", "ifnull")
_TEXT_SYNTAX = (exp.DPipe, exp.Like, exp.ILike, exp.RegexpLike, exp.JSONExtract)
_EQUALITIES = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ)


def wanted_of(node: exp.Expr, guessed: pa.DataType, is_text: Callable[[exp.Column], bool]) -> Wanted:
    """`guessed` is the type of the node's cells, and `is_text` tells whether another column is a string."""

    def outside(value: exp.Expr | None) -> Wanted:
        return wanted_of(value, guessed, is_text) if value else None

    def compared_with(others: Sequence[exp.Expr]) -> Wanted:
        # '2024-01-31' and 'true' are how SQL spells a date and a boolean, however the file does.
        is_spelt = (pa.types.is_temporal(guessed) or pa.types.is_boolean(guessed)) and others[0].is_string
        return STRING if not is_spelt and all(_gives_text(each, is_text) for each in others) else None

    def one_of(choice: exp.Expr, results: Sequence[exp.Expr]) -> Wanted:
        # Beside a number, text would be cast to that number's type.
        return outside(choice) if all(_gives_text(each, lambda _: True) for each in results) else None

    parent, is_first = node.parent, node.arg_key == "this"
    if guessed == STRING and _computes(parent):
        return DOUBLE
    match parent:
        case exp.Cast():
            try:
                return type_of(parent.args["to"])
            except SqlError:
                return None
        case exp.Paren() | exp.Subquery() | exp.Trim() | exp.Window() | exp.IgnoreNulls() if is_first:
            return outside(parent)
        case exp.Alias():
            uses = (each for each in parent.root().find_all(exp.Column) if each.name == parent.alias)
            wants = {outside(use) for use in uses if _is_inside(node, use.parent_select)} - {NULL}
            return wants.pop() if len(wants) == 1 else None
        case exp.Select() if node.arg_key == "expressions" and isinstance(parent.parent, exp.Subquery):
            return outside(parent.parent)
        case exp.Is():
            return NULL if isinstance(parent.expression, exp.Null) else None
        case exp.In():
            return compared_with(
                parent.expressions or [parent.args.get("query") or node] if is_first else [parent.this]
            )
        case exp.Case() if is_first:
            return compared_with([arm.this for arm in parent.args["ifs"]])
        case exp.Case():
            return one_of(parent, _results(parent))
        case exp.If() if not is_first and isinstance(parent.parent, exp.Case):
            return one_of(parent.parent, _results(parent.parent))
        case exp.Substring() | exp.StrPosition() | exp.Overlay():
            return STRING if node.arg_key in ("this", "substr", "expression") else None
        case exp.Anonymous():
            name, arguments = parent.name.lower(), parent.expressions
            if _wants_text(name, node.index or 0, len(arguments)):
                return STRING
            if not pa.types.is_temporal(guessed) and _wants_day(name, node.index or 0, len(arguments)):
                return DATE
            if name in _ONE_OF or (name in ("if", "iff", "nvl2") and node.index):
                return one_of(parent, arguments if name in _ONE_OF else arguments[1:])
            return outside(parent) if name in _FIRST_PASSES.split() and not node.index else None
    if isinstance(parent, _EQUALITIES):
        return compared_with([parent.expression if is_first else parent.this])
    return STRING if isinstance(parent, _TEXT_SYNTAX) else None


def _computes(node: exp.Expr | None) -> bool:
    """Returns whether Spark takes a text in it for a number."""
    if isinstance(node, exp.GT | exp.GTE | exp.LT | exp.LTE | exp.Between):
        return any(each.is_number for each in node.iter_expressions())
    if isinstance(node, exp.Anonymous):
        return node.name.lower() in _NUMERIC.split()
    return isinstance(node, exp.Add | exp.Sub | exp.Mul | exp.Div | exp.Mod | exp.Neg)


def _is_inside(node: exp.Expr, select: exp.Expr | None) -> bool:
    """Returns whether the node lies in a subquery of the select."""
    inner = node.parent_select
    while inner and (inner := inner.parent_select):
        if inner is select:
            return True
    return False


def _wants_text(function: str, position: int, arguments: int) -> bool:
    if function in _ALL_TEXT.split() or (function == "locate" and position < 2):
        return True
    return position == 0 and (function in _FIRST_TEXT.split() or (function in _PATTERNED.split() and arguments > 1))


def _wants_day(function: str, position: int, arguments: int) -> bool:
    if function in ("datediff", "date_diff"):  # With three arguments, the first is a unit.
        return position >= arguments - 2
    if function in ("date_add", "dateadd"):
        return position == (0 if arguments == 2 else 2)
    if position == 1:
        return function in ("date_part", "date_trunc", "months_between")
    return position == 0 and function in _FIRST_DAY.split()


def _results(case: exp.Expr) -> list[exp.Expr]:
    return [each for each in (*(arm.args["true"] for arm in case.args["ifs"]), case.args.get("default")) if each]


def _gives_text(node: exp.Expr, is_text: Callable[[exp.Column], bool]) -> bool:
    while isinstance(node, exp.Paren):
        node = node.this
    if isinstance(node, exp.Column):
        return is_text(node)
    if isinstance(node, exp.Cast):
        return node.args["to"].is_type("text", "varchar", "char") is True
    if isinstance(node, exp.Case):
        return all(_gives_text(each, is_text) for each in _results(node))
    if isinstance(node, exp.Anonymous):
        name = node.name.lower()
        if name in (*_ONE_OF, "nullif", "if"):
            return all(_gives_text(each, is_text) for each in node.expressions[1 if name == "if" else 0 :])
        return name in _GIVE_TEXT.split()
    return node.is_string or isinstance(node, exp.Null | exp.DPipe | exp.Trim | exp.Substring)
