"""Which columns of which tables went into each column of the result, read from the plan's queries."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Literal

from sqlglot import exp
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import Scope, build_scope
from sqlglot.schema import MappingSchema

from lakelore.model.tracking import ColumnSource
from lakelore.standardize.plan import Step
from lakelore.standardize.sql.parsing import parse
from lakelore.standardize.sql.references import STAGING, Reference, with_views

Kind = Literal["copied", "computed", "indirect"]
# The keys are pairs of a dataset and a column.
Origins = dict[tuple[str, str], Kind]

_STRENGTH = ("indirect", "copied", "computed")
_TRACED = (exp.Column, exp.Case, exp.Window, exp.Query)


def column_lineage(
    steps: Sequence[Step],
    tables: Mapping[Reference, tuple[str, Sequence[str]]],
    result: Sequence[str],
    tracer_class: "type[Tracer] | None" = None,
) -> list[ColumnSource]:
    """`tables` has the dataset and the columns of each table that the queries name."""
    views = {reference: f"lakelore_input_{at}" for at, reference in enumerate(tables)} | {Reference(STAGING): STAGING}
    known: dict[str, dict[str, Origins]] = {
        views[reference]: {column.lower(): {(dataset, column): "copied"} for column in columns}
        for reference, (dataset, columns) in tables.items()
    }
    for step in steps:
        query = parse(with_views(step.query, views.__getitem__))
        unchanged = known[STAGING] if _take_out_star(query) else {}
        schema: dict[str, object] = {view: dict.fromkeys(columns, "unknown") for view, columns in known.items()}
        tree = qualify(
            query,
            dialect="spark",
            schema=MappingSchema(schema, dialect="spark", normalize=False),
            expand_alias_refs=False,
            allow_partial_qualification=True,
            validate_qualify_columns=False,
        )
        scope = build_scope(tree)
        assert scope
        tracer = (tracer_class or Tracer)(dict(known))
        traced = {name: tracer.output(scope, at) for at, name in enumerate(output_names(scope))}
        known[STAGING] = unchanged | traced
    return [
        ColumnSource(column, dataset, source, kind)
        for column in result
        for (dataset, source), kind in known[STAGING][column.lower()].items()
    ]


def _take_out_star(query: exp.Expr) -> bool:
    """Removes a first output that passes all of staging's columns on, which spares tracing each of them again."""
    first, *others = query.expressions or [None]
    if is_star := isinstance(first, exp.Column) and first.is_star and first.table == STAGING:
        query.set("expressions", others)
    return is_star


def output_names(scope: Scope) -> list[str]:
    return [name.lower() for name in scope.outer_columns or getattr(scope.expression, "named_selects", [])]


def merged(parts: Iterable[Origins], kind: Kind = "copied") -> Origins:
    """Merges origins that pass through a step of this kind. Indirect stays indirect, and computed outranks copied."""
    found: Origins = {}
    for part in parts:
        for origin, own in part.items():
            passed = "indirect" if "indirect" in (own, kind) else max(own, kind, key=_STRENGTH.index)
            found[origin] = max(passed, found.get(origin, passed), key=_STRENGTH.index)
    return found


class Tracer:
    """Follows the columns of one query back to those of the tables."""

    def __init__(self, tables: Mapping[str, Mapping[str, Origins]]) -> None:
        self._tables = tables
        self._done: dict[tuple[int, int], Origins] = {}
        self._names = cache(output_names)

    def output(self, scope: Scope, at: int) -> Origins:
        if (id(scope), at) not in self._done:
            self._done[id(scope), at] = {}  # Ends the recursion in a recursive query.
            self._done[id(scope), at] = self._output(scope, at)
        return self._done[id(scope), at]

    def _output(self, scope: Scope, at: int) -> Origins:
        query = scope.expression
        if isinstance(query, exp.SetOperation):
            return merged(self.output(side, at) for side in scope.set_operation_scopes)
        if not isinstance(query, exp.Select):  # A table-valued function, or VALUES.
            return merged((self._column(each, scope) for each in query.find_all(exp.Column)), "computed")
        clauses = ["where", "group", "having", "qualify"]
        if query.args.get("limit"):  # Only with a limit does the order decide which rows stay.
            clauses.append("order")
        choosing = map(query.args.get, clauses)
        chosen = merged((self._value(clause, scope) for clause in choosing if clause), "indirect")
        return merged([self._value(query.selects[at], scope), chosen])

    def _value(self, node: exp.Expr, scope: Scope) -> Origins:
        while isinstance(node, exp.Alias | exp.Cast | exp.Paren | exp.Subquery):
            node = node.this
        if isinstance(node, exp.Column):
            return merged([self._column(node, scope), self._join_keys(node.table, scope)])
        if inner := next((each for each in scope.subquery_scopes if each.expression is node), None):
            return merged(self.output(inner, at) for at in range(len(output_names(inner))))
        if isinstance(node, exp.Case):
            results = [arm.args["true"] for arm in node.args["ifs"]] + [node.args.get("default")]
            conditions = [node.this] + [arm.this for arm in node.args["ifs"]]
            values = merged(self._value(each, scope) for each in results if each)
            direct = sum(kind != "indirect" for kind in values.values())
            chosen = merged(
                (self._value(each, scope) for each in conditions if each), "indirect" if direct else "computed"
            )
            return merged([merged([values], "computed" if direct > 1 else "copied"), chosen])
        if isinstance(node, exp.Window):
            framing = list(node.args.get("partition_by", ()))
            if order := node.args.get("order"):
                framing.append(order)
            chosen = merged((self._value(each, scope) for each in framing), "indirect")
            return merged([self._value(node.this, scope), chosen])
        parts = node.walk(prune=lambda each: each is not node and isinstance(each, _TRACED))
        return merged(
            (self._value(each, scope) for each in parts if each is not node and isinstance(each, _TRACED)), "computed"
        )

    def _join_keys(self, alias: str, scope: Scope) -> Origins:
        joins = (
            join
            for join in scope.expression.args.get("joins", ())
            if join.side != "LEFT" or join.alias_or_name == alias
        )
        keys = (key for join in joins if (on := join.args.get("on")) for key in on.find_all(exp.Column))
        return merged((self._column(key, scope) for key in keys), "indirect")

    def _column(self, column: exp.Column, scope: Scope | None) -> Origins:
        name = column.name.lower()
        while scope and column.table not in scope.sources:  # The table may belong to an enclosing query.
            scope = scope.parent
        source = scope.sources[column.table] if scope else None
        if isinstance(source, exp.Table):
            return self._tables.get(source.name, {}).get(name, {})
        if isinstance(source, Scope):
            names = self._names(source)
            return self.output(source, names.index(name)) if name in names else {}
        return {}
