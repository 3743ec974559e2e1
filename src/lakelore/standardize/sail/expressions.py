"""Walks an expression's parse tree. A node or an option that is not named here is refused."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from importlib import import_module

import pyarrow as pa
from sqlglot import exp

from lakelore.standardize.errors import SqlError, UnsupportedSqlError
from lakelore.standardize.sail import branches, literals, names
from lakelore.standardize.sail.arrays import zipped
from lakelore.standardize.sail.casts import cast, expect
from lakelore.standardize.sail.collections import member, subscript
from lakelore.standardize.sail.intervals import interval, interval_span
from lakelore.standardize.sail.lambdas import call_with_lambda
from lakelore.standardize.sail.names import NamedValue
from lakelore.standardize.sail.registry import call
from lakelore.standardize.sail.steps import (
    USE_SPARK,
    RefusalError,
    Steps,
    Value,
    integer,
    null,
    text,
)
from lakelore.standardize.sail.strings import recode
from lakelore.standardize.sql.parsing import to_sql
from lakelore.standardize.sql.types import BINARY, BOOLEAN, NAMED, STRING, type_name, type_of

for _family in ("arithmetic", "json_text", "json_writing", "regexes", "times", "zones", "python_functions"):
    import_module(f"{__package__}.{_family}")  # Each registers its functions.

# Nodes that are calls in another spelling: the function, and the node's parts that are its arguments.
_PAIR = ("this", "expression")
_CALLS: dict[type[exp.Expr], tuple[str, tuple[str, ...]]] = {
    exp.Add: ("+", _PAIR),
    exp.Sub: ("-", _PAIR),
    exp.Mul: ("*", _PAIR),
    exp.Div: ("/", _PAIR),
    exp.Mod: ("%", _PAIR),
    exp.IntDiv: ("div", _PAIR),
    exp.DPipe: ("concat", _PAIR),
    exp.EQ: ("=", _PAIR),
    exp.NEQ: ("<>", _PAIR),
    exp.LT: ("<", _PAIR),
    exp.LTE: ("<=", _PAIR),
    exp.GT: (">", _PAIR),
    exp.GTE: (">=", _PAIR),
    exp.NullSafeEQ: ("<=>", _PAIR),
    exp.BitwiseAnd: ("&", _PAIR),
    exp.BitwiseOr: ("|", _PAIR),
    exp.BitwiseXor: ("^", _PAIR),
    exp.BitwiseLeftShift: ("shiftleft", _PAIR),
    exp.BitwiseRightShift: ("shiftright", _PAIR),
    exp.BitwiseNot: ("~", ("this",)),
    exp.Neg: ("negative", ("this",)),
    exp.Not: ("not", ("this",)),
    exp.RegexpLike: ("rlike", _PAIR),
    exp.Substring: ("substring", ("this", "start", "length")),
    exp.StrPosition: ("locate", ("substr", "this", "position")),
    exp.Overlay: ("overlay", ("this", "expression", "from_", "for_")),
    exp.CurrentDate: ("current_date", ()),
    exp.CurrentTimestamp: ("current_timestamp", ()),
}
# sqlglot may give these operators another precedence than Spark does.
_UNCERTAIN_PRECEDENCE = (
    exp.DPipe,
    exp.BitwiseAnd,
    exp.BitwiseOr,
    exp.BitwiseXor,
    exp.BitwiseLeftShift,
    exp.BitwiseRightShift,
)
_BY_UNIT = dict.fromkeys(("timestampadd", "dateadd", "date_add"), "timestampadd") | dict.fromkeys(
    ("timestampdiff", "timediff", "datediff", "date_diff"), "timestampdiff"
)


def allow_only(node: exp.Expr, *parts: str) -> None:
    """Refuses a node that has any part other than these."""
    if others := [part for part, value in node.args.items() if value and part not in parts]:
        raise RefusalError(f"its {others[0].strip('_').upper()} part is not translated")


def refusal(node: exp.Expr, reason: RefusalError) -> UnsupportedSqlError:
    return UnsupportedSqlError(
        f"the embedded engine cannot give Spark's answer for {to_sql(node)}: {reason}. {USE_SPARK}"
    )


class Expressions:
    """Translates expressions over some columns into steps."""

    def __init__(
        self, steps: Steps, fields: Sequence[NamedValue], special: Callable[["Expressions", exp.Expr], Value | None]
    ) -> None:
        """`special` translates the nodes that depend on the query: windows, aggregates and subqueries."""
        self.steps = steps
        self.fields = fields
        self._special = special
        self._variables: list[NamedValue] = []

    @property
    def fields(self) -> Sequence[NamedValue]:
        return self._fields

    @fields.setter
    def fields(self, fields: Sequence[NamedValue]) -> None:
        self._fields, self._namesakes = fields, names.by_name(fields)

    def __call__(self, node: exp.Expr) -> Value:
        try:
            return self._special(self, node) or self._translate(node)
        except RefusalError as reason:
            raise refusal(node, reason) from None

    def _deferred(self, node: exp.Expr) -> branches.Operand:
        return partial(self, node)

    def _call(self, name: str, *operands: exp.Expr | Value | None) -> Value:
        values = [each if isinstance(each, Value) else self(each) for each in operands if each is not None]
        return call(self.steps, name, *values)

    def _translate(self, node: exp.Expr) -> Value:
        steps, args = self.steps, node.args
        match node:
            case exp.Paren():
                return self(node.this)
            case exp.Column() if not node.is_star:
                return self._column([part.name for part in node.parts])
            case exp.Identifier():
                return self._column([node.name])
            case exp.Dot(expression=exp.Identifier()):
                return member(steps, self(node.this), node.expression.name)
            case exp.Bracket(expressions=[key]):
                return subscript(steps, self(node.this), self(key))
            case exp.Cast():
                allow_only(node, "this", "to", "safe", "requires_string")
                return cast(steps, self(node.this), type_of(node.to), lenient=isinstance(node, exp.TryCast))
            case exp.And() | exp.Or():
                return branches.logical(steps, node.key.upper(), [self._deferred(each) for each in node.flatten()])
            case exp.Case():
                return self._case(node)
            case exp.Anonymous():
                return self._function(node.name.lower(), node.expressions)
            case exp.Extract():
                return self._call("date_part", text(node.this.name), node.expression)
            case exp.Trim():
                name = {"LEADING": "ltrim", "TRAILING": "rtrim"}.get(str(args.get("position")).upper(), "trim")
                return self._call(name, node.expression, node.this)
        return _constant(node) or self._predicate(node) or self._operator(node)

    def _operator(self, node: exp.Expr) -> Value:
        if type(node) not in _CALLS:
            raise RefusalError("this kind of expression is not translated")
        name, parts = _CALLS[type(node)]
        if isinstance(node, _UNCERTAIN_PRECEDENCE):
            mixed = isinstance(node.this, _UNCERTAIN_PRECEDENCE) and type(node.this) is not type(node)
            if mixed or (isinstance(node, exp.DPipe) and isinstance(node.expression, exp.Add | exp.Sub)):
                raise RefusalError("its operators need parentheses")
        return self._call(name, *(node.args.get(part) for part in parts))

    def _predicate(self, node: exp.Expr) -> Value | None:
        match node:
            case exp.NullSafeNEQ():
                return self._call("not", self._call("<=>", node.this, node.expression))
            case exp.Is(expression=exp.Null()):
                result = self._call("isnull", node.this)
            case exp.Is(expression=exp.Boolean()):
                result = self._call("<=>", expect(self.steps, self(node.this), BOOLEAN), node.expression)
            case exp.In():
                allow_only(node, "this", "expressions")
                return self._call("in", node.this, *node.expressions)
            case exp.Between():
                allow_only(node, "this", "low", "high")
                value = self(node.this)
                bounds = [
                    partial(self._call, *each)
                    for each in ((">=", value, node.args["low"]), ("<=", value, node.args["high"]))
                ]
                return branches.logical(self.steps, "AND", bounds)
            case exp.Escape(this=exp.Like() | exp.ILike()):
                return self._like(node.this, node.expression)
            case exp.Like() | exp.ILike():
                return self._like(node, None)
            case _:
                return None
        return self._call("not", result) if node.args.get("negate") else result

    def _like(self, node: exp.Expr, escape: exp.Expr | None) -> Value:
        value, patterns = self(node.this), node.expression

        def test(pattern: exp.Expr) -> Value:
            result = self._call(node.key, value, pattern, escape)
            return self._call("not", result) if node.args.get("negate") else result

        if isinstance(patterns, exp.Any | exp.All):
            each = patterns.this.expressions if isinstance(patterns.this, exp.Tuple) else [patterns.this]
            operator = "OR" if isinstance(patterns, exp.Any) else "AND"
            return branches.logical(self.steps, operator, [partial(test, pattern) for pattern in each])
        return test(patterns)

    def _column(self, parts: Sequence[str]) -> Value:
        inner = (names.find([variable], parts) for variable in reversed(self._variables))
        likely = [field for name in {part.lower() for part in parts[:2]} for field in self._namesakes.get(name, ())]
        found = next(filter(None, inner), None) or names.find(likely, parts)
        if found is None:
            raise names.missing(self.fields, parts)
        field, members = found
        return reduce(partial(member, self.steps), members, field.value)

    def _case(self, node: exp.Case) -> Value:
        operand = self(node.this) if node.this else None
        arms = [
            (
                partial(self._call, "=", operand, arm.this) if operand else self._deferred(arm.this),
                self._deferred(arm.args["true"]),
            )
            for arm in node.args["ifs"]
        ]
        return branches.case(self.steps, arms, self._deferred(node.args.get("default") or exp.Null()))

    def _function(self, name: str, nodes: list[exp.Expr]) -> Value:
        steps, deferred = self.steps, [self._deferred(node) for node in nodes]
        match name, nodes:
            case "if", [_, _, _]:
                return branches.case(steps, [(deferred[0], deferred[1])], deferred[2])
            case "nvl2", [value, _, _]:
                return branches.case(steps, [(partial(self._call, "isnotnull", value), deferred[1])], deferred[2])
            case ("coalesce", [_, *_]) | ("nvl" | "ifnull", [_, _]):
                return branches.coalesce(steps, deferred)
            case "zeroifnull", [_]:
                return branches.coalesce(steps, [*deferred, partial(integer, 0)])
            case "decode", [value, charset]:
                return recode(STRING, steps, self(value), self(charset))
            case "decode", [value, *pairs] if pairs:
                tests = [partial(self._call, "<=>", value, search) for search in pairs[:-1:2]]
                return branches.case(
                    steps,
                    list(zip(tests, deferred[2::2], strict=True)),
                    deferred[-1] if len(pairs) % 2 else partial(null, STRING),
                )
            case "struct", [_, *_]:
                return self._call("named_struct", *_labelled(nodes))
            case "raise_error", [message]:
                return steps.failing("true", "{}", null(), expect(steps, self(message), STRING))
            case "typeof", [value]:
                return Value(text(type_name(self(value).type)).sql, STRING)
            case _, [exp.Column(table="") | exp.Var() as unit, first, second] if name in _BY_UNIT:
                return self._call(_BY_UNIT[name], text(unit.name), first, second)
            case "arrays_zip", [_, *_]:
                labels = [each.name if isinstance(each, exp.Column) else str(at) for at, each in enumerate(nodes)]
                if len(set(labels)) < len(labels):
                    raise RefusalError("two of its fields have the same name")
                return zipped(steps, dict(zip(labels, map(self, nodes), strict=True)))
            case _, [value] if name in NAMED or name == "decimal":
                return cast(steps, self(value), NAMED.get(name) or pa.decimal128(10, 0))
        if lambdas := [partial(self._lambda, node) for node in nodes if isinstance(node, exp.Lambda)]:
            return call_with_lambda(steps, name, [self(node) for node in nodes[: -len(lambdas)]], list(lambdas))
        return self._call(name, *nodes)

    def _lambda(self, node: exp.Lambda, *values: Value) -> Value:
        if len(node.expressions) > len(values):
            raise SqlError(f"the lambda {to_sql(node)} has too many parameters")
        outer = self._variables
        parameters = zip(node.expressions, values, strict=False)
        self._variables = [*outer, *(NamedValue(each.name, value) for each, value in parameters)]
        try:
            return self(node.this)
        finally:
            self._variables = outer


def _labelled(nodes: list[exp.Expr]) -> Iterator[exp.Expr | Value]:
    for at, node in enumerate(nodes, 1):
        yield text(node.output_name if isinstance(node, exp.Alias | exp.Column) else f"col{at}")
        yield node.unalias()


def _constant(node: exp.Expr) -> Value | None:
    match node:
        case exp.Null():
            return null()
        case exp.Boolean():
            return literals.boolean(node.this)
        case exp.RawString() | exp.Literal(is_string=True):
            return text(node.this)
        case exp.Literal():
            return literals.numeric(node.this)
        case exp.Neg(this=exp.Literal(is_string=False)):
            return literals.numeric(f"-{node.this.this}")
        case exp.Concat():  # Adjacent string literals.
            return text("".join(part.this for part in node.expressions))
        case exp.HexString():
            return Value(f"X'{node.this}'", BINARY)
        case exp.Interval(this=exp.Literal() | exp.Neg(this=exp.Literal()), unit=exp.Var()):
            return interval(to_sql(node.this).strip("'"), node.text("unit"))
        case exp.Interval(this=exp.Literal(), unit=exp.IntervalSpan() as span):
            return interval_span(node.name, span.this.name, span.expression.name)
    return None
