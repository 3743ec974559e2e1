"""The tables and columns that a piece of SQL reads."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from sqlglot import exp

from lakelore.sources.catalogs.spark import quoted
from lakelore.standardize.errors import SqlError, SqlSyntaxError
from lakelore.standardize.sql.mentions import Mention, mentions_in_tokens
from lakelore.standardize.sql.parsing import parse, to_sql, tokenize

STAGING = "lakelore_staging"
_STAGING_OR_TEXT = re.compile(
    r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|--[^\n]*|/\*.*?\*/)
      | (?:\bdelta\s*\.\s*)?(?:`\{temp_std_dp_path\}`|\{temp_std_dp_path\})
      | (`[^`]*`)""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_PATH_FORMATS = ("delta", "parquet", "iceberg")
# A run asks several things about each query, and one over hundreds of columns is slow to parse.
_remembered = lru_cache(maxsize=1024)


@dataclass(frozen=True)
class Reference:
    text: str
    """A path, or a name with its parts quoted where they need it."""
    is_path: bool = False


def with_staging_named(sql: str) -> str:
    """Replaces each spelling of the staging table with one plain name."""
    return _STAGING_OR_TEXT.sub(lambda found: found[1] or found[2] or STAGING, sql)


def parse_expression(sql: str) -> exp.Expr:
    tree = parse(with_staging_named(sql))
    if isinstance(tree, exp.Alias):
        raise SqlSyntaxError(
            f"it goes on after the expression ends, at {tree.alias}. Is an operator or a quote missing?"
        )
    if isinstance(tree, exp.Query) and not isinstance(tree, exp.Subquery):
        raise SqlError("it is a query, not an expression. Leave out SELECT, or put the query in parentheses")
    if not isinstance(tree, exp.Condition | exp.Subquery | exp.Interval | exp.Window):
        raise SqlSyntaxError("it is not an expression")
    list(_tables(tree))  # Raises for AS OF.
    return tree


def _tables(tree: exp.Expr) -> Iterator[exp.Table]:
    cte_names = {cte.alias.lower() for cte in tree.find_all(exp.CTE)}
    for table in tree.find_all(exp.Table):
        if not isinstance(table.this, exp.Identifier):
            continue  # A table-valued function.
        if table.args.get("version"):
            raise SqlError(f"{to_sql(table)} is read at its latest version; remove AS OF")
        if len(table.parts) > 1 or table.name.lower() not in cte_names:
            yield table


def reference_to(parts: Sequence[str]) -> Reference:
    if len(parts) == 2 and parts[0].lower() in _PATH_FORMATS:
        return Reference(parts[1], is_path=True)
    if len(parts) > 1:
        return Reference(".".join(part if re.fullmatch(r"\w+", part) else quoted(part) for part in parts))
    return Reference(parts[0])


@_remembered
def _mentions(sql: str) -> Sequence[Mention]:
    try:
        tree = parse(sql)
    except SqlSyntaxError:
        return mentions_in_tokens(tokenize(sql))
    return [
        Mention(
            [part.name for part in each.parts], each.parts[0].meta["start"], each.this.meta["end"] + 1, bool(each.alias)
        )
        for each in _tables(tree)
    ]


def with_views(sql: str, view_of: Callable[[Reference], str]) -> str:
    """Returns the expression or query as it was written, but with each table replaced by its view."""
    sql = with_staging_named(sql)
    for table in sorted(_mentions(sql), key=lambda table: -table.start):
        alias = "" if table.has_alias else f" AS {quoted(table.parts[-1])}"
        sql = sql[: table.start] + view_of(reference_to(table.parts)) + alias + sql[table.end :]
    return sql


@_remembered
def mentioned_names(sql: str) -> frozenset[str]:
    """Returns every word that may name a column, in lower case. The set has `*` if any column may be read."""
    texts = [token.text.lower() for token in tokenize(sql)]
    named = {*texts, *(word for text in texts for word in text.split())} - {"*"}
    if reads_all := "*" in texts or "natural" in texts:
        with suppress(SqlSyntaxError):
            reads_all = _reads_all_columns(parse(with_staging_named(sql)))
    return frozenset(named | {"*"} if reads_all else named)


def _reads_all_columns(tree: exp.Expr) -> bool:
    """Returns whether the SQL may read every column of a table other than the staging table."""
    for star in tree.find_all(exp.Star):
        select = star.find_ancestor(exp.Select)
        counted = star.parent is not None and star.parent.name.lower() == "count"
        if not counted and (select is None or any(_is_read_whole(table, select) for table in _tables(select))):
            return True
    return any(join.method for join in tree.find_all(exp.Join))


def _is_read_whole(table: exp.Table, select: exp.Select) -> bool:
    return table.name != STAGING and table.find_ancestor(exp.Select) is select


def references(sql: str) -> list[Reference]:
    return [reference_to(table.parts) for table in _mentions(with_staging_named(sql))]
