"""Translates a SELECT: its tables, joins, filters, groups and subqueries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import pyarrow as pa
from sqlglot import exp

from lakelore.sources.catalogs.spark import quoted
from lakelore.standardize.errors import SqlError
from lakelore.standardize.sail import names, windows
from lakelore.standardize.sail.casts import cast, expect
from lakelore.standardize.sail.coercion import INTERVALS, common_type, is_nested
from lakelore.standardize.sail.expressions import Expressions, allow_only, refusal
from lakelore.standardize.sail.generators import generate, is_generator
from lakelore.standardize.sail.inlining import INLINED_LENGTHS, inlined_length, is_too_long_to_inline
from lakelore.standardize.sail.names import NamedValue
from lakelore.standardize.sail.numbers import comparable
from lakelore.standardize.sail.python_steps import LAYERS, Layer
from lakelore.standardize.sail.relation import Relation, project
from lakelore.standardize.sail.steps import RefusalError, Steps, Value, fresh_name, listed
from lakelore.standardize.sail.subqueries import Subqueries
from lakelore.standardize.sql.parsing import to_sql
from lakelore.standardize.sql.types import BOOLEAN

# Sail holds a join's left table in memory. The table that is looked up is the small one, so the two are swapped.
_MIRRORED = {"": "INNER", "LEFT": "RIGHT", "RIGHT": "LEFT", "FULL": "FULL"}


@dataclass
class Translated:
    sql: str
    schema: pa.Schema
    """As Spark gives it."""
    layers: dict[str, Layer]
    """Of the steps that Python has not computed yet."""
    inlined_lengths: dict[str, int]
    """By the columns' quoted names."""

    def replace(self, layer: Layer, sql: str) -> None:
        old = str(layer)
        self.sql = self.sql.replace(old, sql)
        self.layers = {step: each for step, each in self.layers.items() if each is not layer}
        for each in self.layers.values():
            each.source = each.source.replace(old, sql)


def translate_query(query: exp.Expr, views: Mapping[str, Translated]) -> Translated:
    """Translates a query over these views."""
    LAYERS.set({})
    # Of two columns with one name, the longer counts.
    INLINED_LENGTHS.set(dict(sorted(pair for view in views.values() for pair in view.inlined_lengths.items())))
    tables = {
        name.lower(): Relation(
            quoted(name), [NamedValue(each.name, Value(quoted(each.name), each.type)) for each in view.schema]
        )
        for name, view in views.items()
    }
    result = _Queries(tables).query(query)
    if any(field.value.type in INTERVALS for field in result.fields):
        raise refusal(query, RefusalError("its result is an interval"))
    columns = listed(f"{field.value} AS {quoted(field.name)}" for field in result.fields)
    schema = pa.schema((field.name, field.value.type) for field in result.fields)
    lengths = {quoted(field.name): inlined_length(field.value.sql) for field in result.fields}
    return Translated(f"SELECT {columns} FROM {result.sql}", schema, LAYERS.get(), lengths)


class _Queries:
    def __init__(self, tables: Mapping[str, Relation]) -> None:
        self._tables = dict(tables)

    def query(self, node: exp.Expr) -> Relation:
        inner = _Queries(self._tables)
        try:
            if isinstance(node, exp.Query):
                for cte in node.ctes:
                    inner._tables[cte.alias.lower()] = inner.query(cte.this).named(cte.args["alias"])
            return inner._relation(node)
        except RefusalError as reason:
            raise refusal(node, reason) from None

    def _relation(self, node: exp.Expr) -> Relation:
        match node:
            case exp.Select():
                return self._select(node)
            case exp.Table() if node.name.lower() in self._tables:
                allow_only(node, "this", "alias")
                return self._tables[node.name.lower()].named(node.args.get("alias"), node.name)
            case exp.Subquery():
                allow_only(node, "this", "alias")
                return self.query(node.this).named(node.args.get("alias"))
            case exp.Union():
                allow_only(node, "this", "expression", "distinct", "with_")
                both = _union([self.query(node.this), self.query(node.expression)])
                return _distinct(both) if node.args.get("distinct") else both
            case exp.Values():
                rows = [exp.Select(expressions=[each.copy() for each in row.expressions]) for row in node.expressions]
                whole = _union([self._select(row) for row in rows])
                numbered = [replace(field, name=f"col{at}") for at, field in enumerate(whole.fields, 1)]
                return Relation(whole.sql, numbered).named(node.args.get("alias"))
        raise RefusalError("this kind of query is not translated")

    def _tables_of(self, node: exp.Select) -> Relation:
        source = node.args.get("from_")
        rows = self.query(source.this) if source else Relation("(SELECT 1)", [])
        rows = reduce(self._join, node.args.get("joins") or (), rows)
        return reduce(self._lateral_view, node.args.get("laterals") or (), rows)

    def _lateral_view(self, rows: Relation, node: exp.Lateral) -> Relation:
        allow_only(node, "this", "view", "outer", "alias")
        if not is_generator(node.this):
            raise RefusalError("its LATERAL VIEW is not of explode, posexplode, inline or json_tuple")
        translate, outer = self._over(rows), bool(node.args.get("outer"))
        added = generate(translate, node.this, node.alias_column_names, node.alias, outer=outer)
        return project(translate.steps.relation(), [*rows.fields, *added])

    def _select(self, node: exp.Select) -> Relation:
        allow_only(
            node,
            "expressions",
            "from_",
            "joins",
            "laterals",
            "where",
            "group",
            "having",
            "qualify",
            "distinct",
            "order",
            "limit",
            "with_",
            "hint",
        )
        rows = self._tables_of(node)
        if where := node.args.get("where"):
            rows = _filtered(self._over(rows), where.this, rows.fields)
        outputs = [*node.expressions, *filter(None, map(node.args.get, ("having", "qualify", "order")))]
        aggregates = [
            each for output in outputs for each in output.walk(prune=_is_subquery) if windows.is_aggregate(each)
        ]
        translate = self._grouped(rows, node, aggregates) if aggregates or node.args.get("group") else self._over(rows)
        fields = [field for output in node.expressions for field in _outputs(translate, output)]
        # HAVING, QUALIFY and ORDER BY can also use the aliases of the outputs.
        visible = {field.name.lower() for field in translate.fields}
        translate.fields = [*translate.fields, *(field for field in fields if field.name.lower() not in visible)]
        if node.args.get("having") and (node.args.get("qualify") or any(output.find(exp.Window) for output in outputs)):
            raise RefusalError("it has both HAVING and a window")
        post_filter = node.args.get("having") or node.args.get("qualify")
        tail = f"WHERE {expect(translate.steps, translate(post_filter.this), BOOLEAN)} " if post_filter else ""
        if limit := node.args.get("limit"):
            tail += _top_rows(translate, node, fields, limit.expression)
        result = project(translate.steps.relation(), fields, tail)
        return _distinct(result) if node.args.get("distinct") else result

    def _over(self, rows: Relation, known: Mapping[exp.Expr, Value] | None = None) -> Expressions:
        def special(translate: Expressions, node: exp.Expr) -> Value | None:
            if known and node in known:
                return known[node]
            if isinstance(node, exp.Window):
                return windows.window(translate, node)
            return Subqueries(self.query, self._tables_of).translate(translate, node)

        return Expressions(Steps(rows.sql), rows.fields, special)

    def _grouped(self, rows: Relation, node: exp.Select, aggregates: list[exp.Expr]) -> Expressions:
        before, group = self._over(rows), node.args.get("group") or exp.Group()
        allow_only(group, "expressions")
        keys = [_grouping_key(key, node, rows.fields) for key in group.expressions]
        inputs = [before.steps.let(comparable(before.steps, value).sql, value.type) for value in map(before, keys)]
        columns = {value.sql: Value(fresh_name(), value.type) for value in inputs}
        known = {key: columns[value.sql] for key, value in zip(keys, inputs, strict=True)}
        visible = {found[0]: value for key, value in known.items() if (found := _plain_column(key, rows.fields))}
        after = self._over(Relation("", [replace(field, value=value) for field, value in visible.items()]))

        def gather(call: str, kind: pa.DataType) -> Value:
            return after.steps.let(columns.setdefault(call, Value(fresh_name(), kind)).sql, kind)

        results = {each: windows.gathered(before, each, gather, after.steps) for each in aggregates}
        selected = listed(f"{sql} AS {value}" for sql, value in columns.items())
        grouping = f"GROUP BY {listed(dict.fromkeys(inputs))}" if inputs else ""
        after.steps.source = f"(SELECT {selected} FROM {before.steps.relation()} {grouping})"
        return self._over(Relation(after.steps.relation(), after.fields), known | results)

    def _join(self, left: Relation, node: exp.Join) -> Relation:
        allow_only(node, "this", "on", "side", "kind")
        if node.kind not in ("", "INNER", "OUTER", "CROSS"):
            raise RefusalError(f"it has a {node.kind} join")
        right = self.query(node.this)
        sides = self._over(left), self._over(right)

        def on_one_side(_: Expressions, part: exp.Expr) -> Value | None:
            """Computes an expression that needs only one table before the join, which lets Sail hash the keys."""
            columns = [[each.name for each in column.parts] for column in part.find_all(exp.Column)]
            owners = {at for parts in columns for at, side in enumerate(sides) if names.find(side.fields, parts)}
            return sides[owners.pop()](part) if len(owners) == 1 else None

        both = Expressions(Steps(""), [*left.fields, *right.fields], on_one_side)
        with both.steps.scope(inline=True):
            condition = expect(both.steps, both(node.args.get("on") or exp.true()), BOOLEAN)
        tables = f"{sides[1].steps.relation()} {_MIRRORED[node.side]} JOIN {sides[0].steps.relation()}"
        return project(f"{tables} ON {condition}", both.fields)


def _is_subquery(node: exp.Expr) -> bool:
    return isinstance(node, exp.Query)


def _plain_column(node: exp.Expr, fields: Sequence[NamedValue]) -> tuple[NamedValue, Sequence[str]] | None:
    found = names.find(fields, [part.name for part in node.parts]) if isinstance(node, exp.Column) else None
    return found if found and not found[1] else None


def _grouping_key(key: exp.Expr, select: exp.Select, fields: Sequence[NamedValue]) -> exp.Expr:
    """Resolves a GROUP BY key. A position or an alias stands for that output."""
    outputs: list[exp.Expr] = select.expressions
    if key.is_int and 0 < int(key.name) <= len(outputs):
        return outputs[int(key.name) - 1].unalias()
    if isinstance(key, exp.Column) and not key.table and not _plain_column(key, fields):
        return next((each.unalias() for each in outputs if each.alias.lower() == key.name.lower()), key)
    return key


def _outputs(translate: Expressions, node: exp.Expr) -> list[NamedValue]:
    if isinstance(node, exp.Star | exp.Column) and node.is_star:
        allow_only(node.this if isinstance(node, exp.Column) else node)
        table = node.text("table").lower()
        if fields := [field for field in translate.fields if table in ("", field.table.lower())]:
            return fields
        raise SqlError(f"{to_sql(node)} names no columns")
    if is_generator(call := node.this if isinstance(node, exp.Alias | exp.Aliases) else node):
        if node.parent and any(output.find(exp.Window) for output in node.parent.expressions):
            raise RefusalError("it has both a window and a function that gives rows")
        labels = [each.name for each in node.aliases] if isinstance(node, exp.Aliases) else [node.alias]
        return generate(translate, call, list(filter(None, labels)))
    return [NamedValue(node.output_name or to_sql(node), translate(node.unalias()))]


def _filtered(translate: Expressions, condition: exp.Expr, fields: Sequence[NamedValue]) -> Relation:
    kept = expect(translate.steps, translate(condition), BOOLEAN)
    if is_too_long_to_inline(kept.sql):  # Sail moves no filter below a column that is random.
        kept = translate.steps.test(f"CASE WHEN rand() < 2 THEN {kept} END")
    return project(translate.steps.relation(), fields, f"WHERE {kept}")


def _top_rows(translate: Expressions, node: exp.Select, outputs: Sequence[NamedValue], count: exp.Expr) -> str:
    order = node.args.get("order")
    if node.args.get("distinct") or not order or not count.is_int:
        raise RefusalError("its LIMIT needs a plain number, ORDER BY, and no DISTINCT")

    def key(term: exp.Expr) -> Value:
        """Resolves an ORDER BY key. An output's position or name takes precedence over the table's columns."""
        if term.is_int and 0 < int(term.name) <= len(outputs):
            return outputs[int(term.name) - 1].value
        found = _plain_column(term, outputs)
        return found[0].value if found else translate(term)

    return f"{windows.ordering(translate.steps, key, order)} LIMIT {count.name}"


def _distinct(rows: Relation) -> Relation:
    steps = Steps(rows.sql)
    fields = [
        field if is_nested(field.value.type) else replace(field, value=comparable(steps, field.value))
        for field in rows.fields
    ]
    return project(steps.relation(), fields, head="DISTINCT ")


def _union(parts: Sequence[Relation]) -> Relation:
    if len({len(part.fields) for part in parts}) > 1:
        raise SqlError("the parts of a union have different numbers of columns")
    kinds = [
        common_type(*(field.value.type for field in column))
        for column in zip(*(part.fields for part in parts), strict=True)
    ]
    unified = []
    for part in parts:
        steps = Steps(part.sql)
        fields = [
            NamedValue(field.name, cast(steps, field.value, kind))
            for field, kind in zip(part.fields, kinds, strict=True)
        ]
        unified.append(project(steps.relation(), fields))
    return Relation(f"({' UNION ALL '.join(part.sql for part in unified)})", unified[0].fields)
