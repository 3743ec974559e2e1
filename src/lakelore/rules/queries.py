"""Reads a SQL rule: checks that it is one query on the tables that it may see, and finds the columns that it needs."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import sqlglot
from sqlglot import exp
from sqlglot.errors import ErrorLevel, ParseError, SqlglotError
from sqlglot.optimizer.scope import traverse_scope

from lakelore.errors import InputError

OWN_DIALECT = "duckdb"
ALL_ROWS = " (all rows)"

# These make rows of their arguments. Every other table function reads something, or changes it.
_ROW_MAKERS = ("range", "generate_series", "unnest", "json_each", "json_tree", "explode")
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.IntDiv, exp.Neg, exp.Abs, exp.Round, exp.Paren, exp.Alias)
_PASSING_ON = (*_ARITHMETIC, exp.Coalesce, exp.Nullif, exp.Sum, exp.Avg, exp.Min, exp.Max, exp.Greatest, exp.Least)
_WITHOUT_VALUES = (exp.Count, exp.CountIf, exp.Literal, exp.Boolean, exp.Null, exp.Predicate, exp.Connector, exp.Not)


@dataclass(frozen=True)
class Query:
    sql: str
    """In DuckDB's dialect."""
    columns: Mapping[str, Sequence[str]]
    """For each table that it reads, the columns that it may need."""
    only_counts: bool
    """Whether its result is made of counts and truth values, so that it holds no value of a column."""
    is_ordered: bool = False


def read_query(
    sql: str, dialect: str, tables: Mapping[str, Sequence[str] | None], judged: Collection[str] = ()
) -> Query:
    """`tables` has the columns of each table that it may see, by its name in lower case. Raises `InputError`.

    Of the table that is named in `judged`, only some rows are judged. Where the query looks those up in the same table,
    it reads all rows, under the table's name followed by `ALL_ROWS`.
    """
    tree = _parsed(sql, dialect)
    try:
        own = {
            id(table) for scope in traverse_scope(tree) for table in scope.tables if _is_cte(table, scope.cte_sources)
        }
    except SqlglotError as error:
        raise InputError(f"The query cannot be read: {error}") from None
    read: list[tuple[exp.Table, str]] = []
    is_changed = dialect != OWN_DIALECT
    for table in tree.find_all(exp.Table, exp.Lateral):
        if isinstance(table.this, exp.Func):
            _check_function(table.this)
        elif isinstance(table, exp.Table) and id(table) not in own and not isinstance(table.this, exp.Table):
            name = _known_name(table, tables)
            read.append((table, name))
            if table.db:  # The schema or catalog that it has on its server.
                table.set("db", None)
                table.set("catalog", None)
                table.set("this", exp.to_identifier(name, quoted=True))
                is_changed = True
    needs_all, folded = _needs_every_column(tree), {node.name.lower() for node in tree.find_all(exp.Identifier)}
    columns = {name: [each for each in tables[name] or () if needs_all or each.lower() in folded] for _, name in read}
    uses = [(table, name) for table, name in read if name in judged]
    if len(lookups := [(table, name) for table, name in uses if table.find_ancestor(exp.Join, exp.Where)]) < len(uses):
        for table, name in lookups:
            table.set("alias", table.args.get("alias") or exp.TableAlias(this=table.this))
            table.set("this", exp.to_identifier(name + ALL_ROWS, quoted=True))
            columns[name + ALL_ROWS], is_changed = columns[name], True
    return Query(_generated(tree) if is_changed else sql, columns, _only_counts(tree), bool(tree.args.get("order")))


def _parsed(sql: str, dialect: str) -> exp.Query:
    try:
        statements = [each for each in sqlglot.parse(sql, dialect) if each and not isinstance(each, exp.Semicolon)]
    except ParseError as error:
        first = error.errors[0] if error.errors else {}
        place = f" at line {first['line']}, near {first['highlight']}" if first.get("line") else ""
        cause = str(first.get("description", error)).partition(" but got <")[0].partition(" for <")[0]
        raise InputError(f"The query is not SQL{place}: {cause}.") from None
    except (SqlglotError, RecursionError):
        raise InputError("The query is not SQL. Look for a quote or a bracket that is not closed.") from None
    tree = statements[0] if len(statements) == 1 else None
    if not isinstance(tree, exp.Query) or tree.find(exp.DML, exp.DDL, exp.Into, exp.Command):
        raise InputError("A rule must be one SELECT statement.")
    return tree


def _is_cte(table: exp.Table, ctes: Mapping[str, object]) -> bool:
    return not table.db and table.name.lower() in map(str.lower, ctes)


def _check_function(function: exp.Func) -> None:
    name = (function.name if isinstance(function, exp.Anonymous) else function.sql_name()).lower()
    if name not in _ROW_MAKERS:
        raise InputError(f"A query can read only the contract's tables, and not {name}().")


def _known_name(table: exp.Table, tables: Mapping[str, object]) -> str:
    parts = [part.name.lower() for part in table.parts]
    for start in range(len(parts)):
        if (name := ".".join(parts[start:])) in tables:
            return name
    raise InputError(f"A query can read only the contract's tables ({', '.join(tables)}), and not {table.name}.")


def _needs_every_column(tree: exp.Query) -> bool:
    """A query may also take columns by position, or a whole row by its table's name."""
    names = {name.lower() for table in tree.find_all(exp.Table) for name in (table.name, table.alias)}
    return (
        any(not isinstance(star.parent, exp.Count) for star in tree.find_all(exp.Star))
        or any(join.method == "NATURAL" for join in tree.find_all(exp.Join))
        or any(column.name.lower() in names for column in tree.find_all(exp.Column))
        or any(alias.columns and isinstance(alias.parent, exp.Table) for alias in tree.find_all(exp.TableAlias))
        or bool(tree.find(exp.Columns, exp.PositionalColumn, exp.Pivot, exp.Summarize, exp.Describe))
    )


def _only_counts(node: exp.Expr | None) -> bool:
    if node is None or isinstance(node, _WITHOUT_VALUES):
        return True
    if isinstance(node, exp.Select):
        return bool(node.selects) and _only_counts(node.selects[0])
    if isinstance(node, exp.Subquery | exp.Cast | exp.Filter):
        return _only_counts(node.this)
    if isinstance(node, exp.If):
        return _only_counts(node.args.get("true")) and _only_counts(node.args.get("false"))
    if isinstance(node, exp.Case):
        return all(map(_only_counts, [*node.args["ifs"], node.args.get("default")]))
    inner = (each for each in node.iter_expressions() if not isinstance(each, exp.Identifier))
    return isinstance(node, _PASSING_ON) and all(map(_only_counts, inner))


def _generated(tree: exp.Query) -> str:
    try:
        return tree.sql(OWN_DIALECT, unsupported_level=ErrorLevel.RAISE)
    except SqlglotError as error:
        raise InputError(f"The query cannot be translated to DuckDB's SQL: {error}") from None


def columns_in(sql: str) -> list[str]:
    """Returns the names of the columns that a query spells out, or none if it cannot be read."""
    try:
        tree = _parsed(sql, OWN_DIALECT)
    except InputError:
        return []
    aliases = {alias.alias for alias in tree.find_all(exp.Alias)}
    return [column.name for column in tree.find_all(exp.Column) if column.name not in aliases]
