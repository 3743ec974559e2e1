"""Casts to a config's types. A lenient cast gives null where it fails, and tells those rows from true nulls."""

from typing import NamedTuple

import pyarrow as pa
from sqlglot import exp

from lakelore.sources.catalogs.spark import quoted
from lakelore.standardize.errors import SqlError
from lakelore.standardize.sql.parsing import parse, to_sql
from lakelore.standardize.sql.text import parenthesized, string
from lakelore.standardize.sql.types import DOUBLE, parse_type, type_name

_PARSERS = ("to_date", "to_timestamp", "to_number", "to_binary")
_SHORT_CASTS = ("tinyint", "smallint", "int", "bigint", "float", "double", "decimal", "date", "timestamp", "boolean")
FRACTION_ERROR = "lakelore_lost_fraction"
LOST_FRACTION = "has a fraction, which a decimal without digits would lose. Write decimal(p,s), such as decimal(12,2)"


class Lenient(NamedTuple):
    value: str
    failed: str
    """A condition that is true for the rows on which the strict expression would have failed."""


def strict_cast(sql: str, data_type: str) -> str:
    """`data_type` is as the config has it."""
    value = f"CAST({parenthesized(sql)} AS {type_name(parse_type(data_type))})"
    if is_rounded := loses_fraction(sql, data_type):
        return f"CASE WHEN {is_rounded} THEN raise_error({string(FRACTION_ERROR)}) ELSE {value} END"
    return value


def loses_fraction(sql: str, data_type: str, *, lenient: bool = False) -> str:
    """Returns a condition, or an empty text if it cannot hold. To Spark, a plain `decimal` is decimal(10,0)."""
    kind, unrounded = parse_type(data_type), parse_type(data_type, DECIMAL=DOUBLE)
    if kind == unrounded or sql == "NULL":
        return ""
    exact = f"TRY_CAST({parenthesized(_lenient(sql).value if lenient else sql)} AS {type_name(unrounded)})"
    return _has_fraction(exact, kind, unrounded)


def _has_fraction(value: str, kind: pa.DataType, unrounded: pa.DataType) -> str:
    if unrounded == DOUBLE:  # As doubles, 19.99 * 100 is not quite 1999.
        return f"abs({value} - rint({value})) > abs({value}) * 1e-15"
    if pa.types.is_struct(kind):
        parts = [(f"{value}.{quoted(a.name)}", a.type, b.type) for a, b in zip(kind, unrounded, strict=True)]
    elif pa.types.is_map(kind):
        parts = [
            (f"map_keys({value})", pa.list_(kind.key_type), pa.list_(unrounded.key_type)),
            (f"map_values({value})", pa.list_(kind.item_type), pa.list_(unrounded.item_type)),
        ]
    else:
        return f"exists({value}, element -> {_has_fraction('element', kind.value_type, unrounded.value_type)})"
    return " OR ".join(_has_fraction(*part) for part in parts if part[1] != part[2])


def lenient_cast(sql: str, kind: str) -> Lenient:
    inner = _lenient(sql)
    value = f"TRY_CAST({parenthesized(inner.value)} AS {kind})"
    # Every value has a text.
    own = [] if kind == "string" else [f"({parenthesized(inner.value)} IS NOT NULL AND {value} IS NULL)"]
    return Lenient(value, " OR ".join(filter(None, [inner.failed, *own])))


def _lenient(sql: str) -> Lenient:
    """SQL that would not be written back as it was read stays strict."""
    try:
        root = exp.Paren(this=parse(sql))
        if parse(to_sql(root)) != root:
            return Lenient(sql, "")
    except SqlError:
        return Lenient(sql, "")
    nodes = root.walk(prune=lambda node: isinstance(node, exp.Query | exp.Lambda | exp.Window))
    changed = [node.replace(tried) for node in reversed(list(nodes)) if (tried := _tried(node))]
    failures = (
        " AND ".join([*_guards(node), f"({to_sql(_argument(node))}) IS NOT NULL", f"{to_sql(node)} IS NULL"])
        for node in changed
    )
    return Lenient(to_sql(root) if changed else sql, " OR ".join(f"({failure})" for failure in failures))


def _tried(node: exp.Expr) -> exp.Expr | None:
    if type(node) is exp.Cast:
        return exp.TryCast(this=node.this, to=node.args["to"], safe=True)
    name = node.name.lower() if isinstance(node, exp.Anonymous) and node.expressions else ""
    if name in _PARSERS:
        return exp.Anonymous(this=f"try_{name}", expressions=node.expressions)
    if name in _SHORT_CASTS:
        return exp.TryCast(this=node.expressions[0], to=parse(name, exp.DataType), safe=True)
    return None


def _argument(conversion: exp.Expr) -> exp.Expr:
    argument: exp.Expr = conversion.this if isinstance(conversion, exp.Cast) else conversion.expressions[0]
    return argument


def _guards(node: exp.Expr) -> list[str]:
    """Returns the conditions under which the node is evaluated at all."""
    guards = []
    while parent := node.parent:
        name = parent.name.lower() if isinstance(parent, exp.Anonymous) else ""
        if isinstance(parent, exp.Case) and node.arg_key != "this":
            guards += [_is(False, _test(arm)) for arm in parent.args["ifs"][: node.index]]
        elif isinstance(parent, exp.If) and node.arg_key != "this":
            guards.append(_is(node.arg_key == "true", _test(parent)))
        elif name == "if" and node.index:
            guards.append(_is(node.index == 1, to_sql(parent.expressions[0])))
        elif name == "nvl2" and node.index:
            guards.append(_is(node.index == 2, f"({to_sql(parent.expressions[0])}) IS NULL"))
        elif name in ("coalesce", "nvl", "ifnull"):
            guards += [f"({to_sql(earlier)}) IS NULL" for earlier in parent.expressions[: node.index]]
        elif isinstance(parent, exp.And | exp.Or) and node.arg_key == "expression":
            guards.append(_is(False, f"{'NOT ' if isinstance(parent, exp.And) else ''}({to_sql(parent.this)})"))
        node = parent
    return guards


def _test(arm: exp.Expr) -> str:
    subject = arm.parent.this if isinstance(arm.parent, exp.Case) and arm.arg_key == "ifs" else None
    return f"({to_sql(subject)}) = ({to_sql(arm.this)})" if subject else to_sql(arm.this)


def _is(truth: bool, condition: str) -> str:
    return f"{'' if truth else 'NOT '}coalesce({condition}, false)"
