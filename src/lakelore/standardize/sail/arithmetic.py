"""The operators on numbers. Sail wraps on overflow and cuts decimals short; Spark fails and rounds."""

from functools import partial

import pyarrow as pa

from lakelore.standardize.errors import SqlError
from lakelore.standardize.sail import intervals
from lakelore.standardize.sail.casts import cast, number, unify
from lakelore.standardize.sail.coercion import (
    INTERVALS,
    TIMES,
    as_decimal,
    bounded,
    common_type,
    is_decimal,
    is_floating,
    is_integer,
    is_number,
)
from lakelore.standardize.sail.registry import function
from lakelore.standardize.sail.steps import RefusalError, Steps, Value, any_null, integer
from lakelore.standardize.sql.types import BIGINT, DOUBLE, INT, MAX_PRECISION, NULL, STRING, type_name

_WIDEST = 76
# Arrow's decimal division adds this many digits to the dividend's scale, and truncates.
_QUOTIENT_DIGITS = 4


def operate(operator: str, steps: Steps, left: Value, right: Value, *, lenient: bool = False) -> Value:
    """Translates one of + - * / % DIV. A `lenient` operation gives null instead of failing."""
    if {left.type, right.type} & {*TIMES, *INTERVALS}:
        return intervals.operate(operator, steps, left, right)
    left, right = _operands(operator, steps, left, right)
    if operator in ("/", "%", "DIV") and not right.literal:
        zero = steps.test(f"{right} = 0")
        if not lenient:
            left = steps.failing(f"{zero} AND {left} IS NOT NULL", "Division by zero", left)
        right = steps.let(f"CASE WHEN NOT {zero} THEN {right} END", right.type)
    if is_floating(left.type):
        return steps.let(f"{left} {operator} {right}", left.type)
    compute = _on_decimals if is_decimal(left.type) else _on_integers
    attempt = compute(operator, steps, left, right)
    if lenient or operator == "%":
        return attempt
    return steps.required(attempt, [left, right], f"The result for {{}} overflows {type_name(attempt.type)}")


def _operands(operator: str, steps: Steps, left: Value, right: Value) -> list[Value]:
    kinds = left.type, right.type
    if any(map(is_decimal, kinds)) and all(is_decimal(kind) or is_integer(kind) for kind in kinds):
        return [_exact(steps, left), _exact(steps, right)]
    kind = DOUBLE if set(kinds) == {NULL} else common_type(*kinds)
    if not is_number(kind) or (operator == "DIV" and is_floating(kind)):
        raise SqlError(f"{operator} does not apply to {type_name(left.type)} and {type_name(right.type)}")
    values = unify(steps, left, right)
    if operator == "DIV" and is_integer(kind):
        kind = BIGINT
    return [cast(steps, value, DOUBLE if operator == "/" and not is_decimal(kind) else kind) for value in values]


def _exact(steps: Steps, value: Value) -> Value:
    if type(value.literal) is int and value.type.bit_width > 8:
        kind = pa.decimal128(len(str(abs(value.literal))), 0)
        return Value(f"CAST({value.literal} AS {type_name(kind)})", kind, value.literal)
    return cast(steps, value, as_decimal(value.type))


def _on_integers(operator: str, steps: Steps, left: Value, right: Value) -> Value:
    kind = left.type

    def computed_as(wide: str) -> str:
        return f"(CAST({left} AS {wide}) {operator} CAST({right} AS {wide}))"

    if kind != BIGINT:
        return steps.let(f"try_cast({computed_as('BIGINT')} AS {type_name(kind)})", kind)
    if operator in ("%", "DIV"):
        by_minus_one = f"{left} * 0" if operator == "%" else f"try_cast(-CAST({left} AS DECIMAL(20, 0)) AS BIGINT)"
        return steps.let(f"CASE WHEN {right} = -1 THEN {by_minus_one} ELSE {left} {operator} {right} END", kind)
    exactly = f"try_cast({computed_as('DECIMAL(19, 0)')} AS BIGINT)"
    far_from_limit = f"abs({computed_as('DOUBLE')}) < 9e18"
    return steps.let(f"CASE WHEN {far_from_limit} THEN {computed_as('BIGINT')} ELSE {exactly} END", kind)


def _on_decimals(operator: str, steps: Steps, left: Value, right: Value) -> Value:
    """Computes exactly, in 256 bits where 128 are too few, and then rounds once."""
    (p1, s1), (p2, s2) = ((value.type.precision, value.type.scale) for value in (left, right))
    scale, left_scale = max(s1, s2), s1
    if operator == "*":
        digits = p1 + p2 + 1
        kind = bounded(digits, s1 + s2)
    elif operator in ("/", "DIV"):
        scale = max(6, s1 + p2 + 1)
        kind = BIGINT if operator == "DIV" else bounded(p1 - s1 + s2 + scale, scale)
        left_scale = s1 if operator == "DIV" else max(s1, kind.scale + 1 - _QUOTIENT_DIGITS)
        digits = p1 - s1 + left_scale + _QUOTIENT_DIGITS + s2
    elif operator == "%" and p1 - s1 + s2 > MAX_PRECISION:
        raise RefusalError(f"its quotient may have more than {MAX_PRECISION} digits")
    else:
        digits = max(p1 - s1, p2 - s2) + scale + 1
        kind = bounded(min(p1 - s1, p2 - s2) + scale if operator == "%" else digits, scale)
    least = MAX_PRECISION + 1 if digits > MAX_PRECISION else 0
    first = f"CAST({left} AS DECIMAL({min(max(p1 - s1 + left_scale, least), _WIDEST)}, {left_scale}))"
    second = f"CAST({right} AS DECIMAL({max(p2, least)}, {s2}))"
    return steps.let(f"try_cast({first} {operator.replace('DIV', '/')} {second} AS {type_name(kind)})", kind)


for _name, _operator in {"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "mod": "%"}.items():
    function(_operator)(partial(operate, _operator))
    function(f"try_{_name}")(partial(operate, _operator, lenient=True))
function("mod")(partial(operate, "%"))
function("div")(partial(operate, "DIV"))


@function("pmod")
def _pmod(steps: Steps, left: Value, right: Value) -> Value:
    rest = operate("%", steps, left, right)
    divisor = _operands("%", steps, left, right)[1]
    with steps.when(f"{rest} < 0", rare=True):
        raised = cast(
            steps,
            operate("%", steps, steps.let(f"{rest} + {divisor}", common_type(rest.type, divisor.type)), divisor),
            rest.type,
        )
    return steps.let(f"CASE WHEN {rest} < 0 THEN {raised} ELSE {rest} END", rest.type)


@function("positive")
def _positive(steps: Steps, value: Value) -> Value:
    return number(steps, value)


def _signed(template: str, steps: Steps, value: Value) -> Value:
    value = value if value.type in INTERVALS else number(steps, value)
    if is_integer(value.type):
        smallest = integer(-(2 ** (value.type.bit_width - 1)))
        value = steps.failing(
            f"{value} = {smallest}", f"The result for {{}} overflows {type_name(value.type)}", value, value
        )
    return steps.let(template.format(value), value.type)


function("negative")(partial(_signed, "-({})"))
function("abs")(partial(_signed, "abs({})"))


def _bitwise(operator: str, steps: Steps, left: Value, right: Value) -> Value:
    left, right = unify(steps, left, right)
    if not is_integer(left.type):
        raise SqlError(f"{operator} applies only to whole numbers")
    return steps.let(f"{left} {operator} {right}", left.type)


def _shift(name: str, steps: Steps, value: Value, by: Value) -> Value:
    if value.type not in (INT, BIGINT) or by.type == STRING:
        raise RefusalError("it shifts something other than an int or a bigint")
    bits = f"CAST({cast(steps, by, INT)} & {value.type.bit_width - 1} AS {type_name(value.type)})"
    return steps.let(f"CASE WHEN NOT {any_null(value, by)} THEN {name}({value}, {bits}) END", value.type)


for _operator in "&|^":
    function(_operator)(partial(_bitwise, _operator))
for _name in ("shiftleft", "shiftright"):
    function(_name)(partial(_shift, _name))
function("~")(lambda steps, value: _bitwise("^", steps, value, cast(steps, integer(-1), value.type)))
