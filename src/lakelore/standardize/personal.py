"""Finds the columns that derive from personal ones, so that they stay personal under a new name."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import PurePath

from msgspec.structs import replace
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.scope import Scope

from lakelore.model.documents import ColumnRule
from lakelore.model.paths import paths_within
from lakelore.model.schema import Column, FieldPath, column_paths, path_of
from lakelore.model.statistics import ColumnProfile
from lakelore.model.tracking import ColumnSource
from lakelore.privacy.personal_names import personal_reason, text_column
from lakelore.privacy.verdicts import rules_for
from lakelore.standardize.column_lineage import Origins, Tracer, column_lineage, merged
from lakelore.standardize.config.model import Config
from lakelore.standardize.errors import SqlError
from lakelore.standardize.plan import Step
from lakelore.standardize.sql.references import STAGING, Reference
from lakelore.standardize.tables.access import Input

ColumnPath = tuple[Column, ...]

# Joins a column's name to those of its fields. No name holds it.
_INTO = "\0"
# Stands for the dataset of a key that is looked up in a map or in JSON.
_KEYS = ""
_LOOKUPS = ("element_at", "try_element_at", "get_json_object", "json_tuple", "variant_get", "try_variant_get")


def derived_personal_columns(
    config: Config,
    steps: Sequence[Step],
    inputs: Mapping[Reference, Input],
    table_names: Mapping[Input, str],
    mentioned: set[str],
    by_values: Callable[[Input, Sequence[Column]], list[ColumnProfile]],
    rules: Mapping[Input, Sequence[ColumnRule]],
) -> set[str]:
    """Returns the columns, dropped ones too, made from a column, field or key that is personal.

    `by_values` gives what is personal among some columns of a table, judged by its values.
    `rules` name what the settings call personal.
    """
    personal: dict[tuple[str, str], list[ColumnPath]] = {}
    keys: set[str] = set()
    for table in dict.fromkeys(inputs.values()):
        read = [column for column in table.describe_columns() if "*" in mentioned or column.name.lower() in mentioned]
        read = [_tagged_as_said(column, rules[table]) for column in read]
        # A rule may name a path in JSON text, of which the schema does not tell.
        keys |= {rule.columns.rpartition(".")[2].lower() for rule in rules[table] if "." in rule.columns}
        paths, names = list(column_paths(read, into_collections=True)), (table_names[table], PurePath(table.uri).name)
        named = [path for path in paths if any(personal_reason(path, name) for name in names)]
        found = {each.path for each in by_values(table, [each for each in read if (each,) not in named])}
        for path in (*named, *(path for path in paths if _is_or_holds(path, found))):
            personal.setdefault((table.identity, path[0].name), []).append(path)
        keys |= {path[-1].lower() for path in found if len(path) > 1}

    def is_personal_key(key: str) -> bool:
        is_found = not keys.isdisjoint([key.lower(), *re.split(r"[.\[\]']", key.lower())])  # It may be a JSON path.
        return is_found or personal_reason([text_column(key)], config.raw_data_product_name) is not None

    def is_personal(source: ColumnSource) -> bool:
        if source.source_dataset == _KEYS:
            return not is_flag(source.column) and is_personal_key(source.source_column)
        column, *fields = source.source_column.split(_INTO)
        paths = [path for path in personal.get((source.source_dataset, column), ()) if _overlaps(path, fields)]
        if is_flag(source.column) and source.kind != "copied":
            return any(map(_tells_as_a_flag, paths))
        return bool(paths)

    def is_flag(name: str) -> bool:
        return config.types[name].lower() == "boolean"

    if not personal and not keys and not any(map(is_personal_key, mentioned)):
        return set()
    tables = {reference: (table.identity, table.columns) for reference, table in inputs.items()}
    try:
        sources = column_lineage(steps, tables, list(config.types), _CautiousTracer)
    except (SqlError, SqlglotError):  # SQL that only Spark understands could carry a value anywhere.
        return set(config.types) if personal else set()
    return {source.column for source in sources if source.kind != "indirect" and is_personal(source)}


def _tagged_as_said(column: Column, rules: Sequence[ColumnRule], parents: ColumnPath = ()) -> Column:
    """Tags what the settings call personal. A list or a map stands for what is within it."""
    if not rules:
        return column
    is_struct = column.data_type == "STRUCT"
    paths = [(*parents, column)] if is_struct else [(*parents, *inner) for inner in paths_within([column])]
    if any(rules_for(path, rules) for path in paths):
        return replace(column, tags={"pii": "true"})
    if is_struct and column.children:
        return replace(column, children=tuple(_tagged_as_said(each, rules, paths[0]) for each in column.children))
    return column


def _is_or_holds(path: ColumnPath, found: Collection[FieldPath]) -> bool:
    """A list or a map stands for what is found within it. JSON text does not: its keys are followed one by one."""
    own = path_of(path)
    return own in found or (path[-1].data_type in ("ARRAY", "MAP") and any(each[: len(own)] == own for each in found))


def _overlaps(path: ColumnPath, fields: Sequence[str]) -> bool:
    """Returns whether these fields lead to the end of the path, into it, or to something around it."""
    for parent, column, field in zip(path, path[1:], fields, strict=False):
        if parent.data_type != "STRUCT":  # A list's or a map's members are reached without their names.
            break
        if column.name.lower() != field:
            return False
    return True


def _tells_as_a_flag(path: ColumnPath) -> bool:
    """Whether someone has a phone tells little. Whether a tagged diagnosis is cancer tells it all."""
    is_tagged = personal_reason([replace(column, name="x") for column in path], "") is not None
    return is_tagged or path[-1].data_type == "BOOLEAN"


class _CautiousTracer(Tracer):
    """Follows values where lineage need not: into fields and keys, through stars, and where it cannot tell."""

    def _output(self, scope: Scope, at: int) -> Origins:
        found = super()._output(scope, at)
        if not isinstance(scope.expression, exp.Select):
            return found
        selected = scope.expression.selects[at]
        stars = [star for star in selected.find_all(exp.Star) if _reads_values(star)]
        keys: Origins = {(_KEYS, key): "computed" for key in _keys(selected)}
        return merged([found, keys, self._everything() if stars else {}])

    def _value(self, node: exp.Expr, scope: Scope) -> Origins:
        found = super()._value(node, scope)
        while isinstance(node, exp.Alias | exp.Cast | exp.Paren):
            node = node.this
        if isinstance(node, exp.Case) and any(map(_is_constant, _results(node))):
            # Which constant a row gets tells what the conditions tested.
            conditions = [node.this, *(arm.this for arm in node.args["ifs"])]
            return merged([found, *(self._value(each, scope) for each in conditions if each)], "computed")
        return found

    def _column(self, column: exp.Column, scope: Scope | None) -> Origins:
        found = super()._column(column, scope)
        while scope and column.table not in scope.sources:
            scope = scope.parent
        source, name = scope.sources[column.table] if scope else None, column.name.lower()
        if isinstance(source, Scope) and name in self._names(source):
            return found
        if not isinstance(source, exp.Table) or name not in self._tables.get(source.name, ()):
            return self._everything()
        if source.name == STAGING:  # A cast may have renamed the fields.
            return found
        node, fields = column, ""
        while isinstance(node.parent, exp.Dot) and node.parent.this is node:
            node, fields = node.parent, f"{fields}{_INTO}{node.parent.name.lower()}"  # type: ignore[assignment]
        return {(dataset, whole + fields): kind for (dataset, whole), kind in found.items()}

    def _everything(self) -> Origins:
        return merged((origins for columns in self._tables.values() for origins in columns.values()), "computed")


def _reads_values(star: exp.Star) -> bool:
    is_counted = star.parent is not None and star.parent.name.lower() == "count"
    return not is_counted and star.find_ancestor(exp.Exists) is None


def _results(case: exp.Case) -> list[exp.Expr]:
    return [each for each in (*(arm.args["true"] for arm in case.args["ifs"]), case.args.get("default")) if each]


def _is_constant(node: exp.Expr) -> bool:
    return node.find(exp.Column, exp.Null) is None


def _keys(selected: exp.Expr) -> Iterator[str]:
    """Yields what an expression looks up by name in a map or in JSON."""
    for node in selected.walk():
        if isinstance(node, exp.Dot) and not isinstance(node.this, exp.Column | exp.Dot):
            yield node.name
        elif isinstance(node, exp.JSONPathKey):
            yield str(node.this)
        elif isinstance(node, exp.Bracket) or (isinstance(node, exp.Anonymous) and node.name.lower() in _LOOKUPS):
            yield from (each.name for each in node.expressions if each.is_string)
