"""The FROM clause that connects some tables by sure joins, with what it does to their rows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from lakelore.errors import InputError
from lakelore.model.keys import ForeignKey
from lakelore.model.record import Record
from lakelore.relations.join_graph import JoinGraph
from lakelore.relations.join_trees import Step, Tree
from lakelore.render.terminal.text_report import Block, Displayable, TextReport
from lakelore.render.wording.figures import counted
from lakelore.render.wording.snippets import as_of_condition, current_condition, identifier, join_condition, on_clause

Cardinality = Literal["1:1", "N:1", "1:N", "N:M"]

_MAX_ALTERNATIVES = 10


class Join(Record, frozen=True):
    table: str
    alias: str
    on: str
    cardinality: Cardinality
    """From the rows before it to this table's. `1:N` and `N:M` multiply them."""


class JoinPath(Record, Displayable, frozen=True):
    sql: str
    """A FROM clause of inner joins."""
    tables: list[str]
    """In the order of the clause."""
    bridges: list[str]
    """The tables that had to be added."""
    joins: list[Join]
    warnings: list[str]
    """Where rows are multiplied or dropped."""
    alternatives: list[str]
    """Other ways to join the same tables, which answer other questions."""

    def text_report(self) -> TextReport:
        parts = (("", self.sql.splitlines()), ("WARNINGS", self.warnings), ("OTHER PATHS", self.alternatives))
        blocks = [Block(title, [(line,) for line in lines]) for title, lines in parts if lines]
        return TextReport(f"A path through {counted(len(self.tables), 'table')}", blocks)


class _Placed(NamedTuple):
    """A step, with the names that its two tables have in the clause."""

    step: Step
    child: str
    parent: str

    @property
    def source(self) -> str:
        return self.child if self.step.adds_parent else self.parent

    @property
    def target(self) -> str:
        return self.parent if self.step.adds_parent else self.child

    @property
    def on(self) -> str:
        return on_clause(self.step.key, identifier([self.child]), identifier([self.parent]))

    @property
    def multiplies(self) -> bool:
        key = self.step.key
        return not self.step.adds_parent and key.cardinality != "1:1"


def join_path(graph: JoinGraph, tables: Sequence[str]) -> JoinPath:
    """Takes qualified names. A table that is named twice is joined in two roles, or to itself.

    Raises `InputError` if sure joins do not connect the tables.
    """
    wanted = list(dict.fromkeys(tables))
    if not wanted:
        raise InputError("Name at least one table to join.")
    trees = graph.trees(wanted)
    if not trees:
        raise InputError(_why_apart(graph, wanted))
    tree, *others = trees
    aliases = _aliases(graph, tree.tables)
    placed = _placed(tree, aliases)
    for table in (Counter(tables) - Counter(wanted)).elements():
        placed.append(_another_role(graph, table, aliases, placed))
    alternatives = [*_other_keys(graph, aliases, placed), *(_other_route(graph, other, wanted) for other in others)]
    if len(alternatives) > _MAX_ALTERNATIVES:
        alternatives[_MAX_ALTERNATIVES:] = [f"And {len(alternatives) - _MAX_ALTERNATIVES:,} more."]
    return JoinPath(
        sql=_from_clause(graph, tree.root, aliases[tree.root], placed, "\n"),
        tables=[tree.root, *(each.step.target for each in placed)],
        bridges=[name for name in tree.tables if name not in wanted],
        joins=[Join(each.step.target, each.target, each.on, _cardinality(each)) for each in placed],
        warnings=[*_multiplied(placed), *_dropped(placed), *_versions(graph, aliases, placed)],
        alternatives=alternatives,
    )


def _aliases(graph: JoinGraph, tables: Sequence[str]) -> dict[str, str]:
    """A table is called by its own name, or by its whole name where two share one."""
    times = Counter(graph.parts_of(name)[-1].lower() for name in tables)
    aliases: dict[str, str] = {}
    taken: set[str] = set()
    for name in tables:
        own = graph.parts_of(name)[-1]
        aliases[name] = _unused(own if times[own.lower()] == 1 else name.replace(".", "_"), taken)
        taken.add(aliases[name].lower())
    return aliases


def _unused(alias: str, taken: set[str]) -> str:
    numbered = (f"{alias}_{number}" for number in range(2, len(taken) + 2))
    return next(name for name in (alias, *numbered) if name.lower() not in taken)


def _placed(tree: Tree, aliases: dict[str, str]) -> list[_Placed]:
    return [_Placed(step, aliases[step.key.table], aliases[step.key.parent_table]) for step in tree.steps]


def _another_role(graph: JoinGraph, table: str, aliases: dict[str, str], placed: list[_Placed]) -> _Placed:
    used = {each.step.key for each in placed}
    keys = [key for name in aliases for key in graph.outgoing.get(name, ()) if key.parent_table == table]
    if not (key := next((key for key in keys if key not in used), None)):
        raise InputError(f"{table} is named more often than there are joins to it. Name it once for each role.")
    taken = {alias.lower() for alias in (*aliases.values(), *(each.target for each in placed))}
    return _Placed(Step(key, True), aliases[key.table], _unused(aliases[table], taken))


def _from_clause(graph: JoinGraph, root: str, alias: str, placed: Sequence[_Placed], separator: str) -> str:
    def named(table: str, alias: str) -> str:
        return identifier(graph.parts_of(table)) + ("" if alias == table else f" AS {identifier([alias])}")

    joins = (f"JOIN {named(each.step.target, each.target)} ON {each.on}" for each in placed)
    return separator.join([f"FROM {named(root, alias)}", *joins])


def _has_repeats(key: ForeignKey) -> bool:
    """Only a declared key can lead to a parent that repeats it."""
    return key.cardinality is None and key.overlap is not None


def _cardinality(each: _Placed) -> Cardinality:
    if _has_repeats(each.step.key):
        return "N:M"
    return "1:N" if each.multiplies else each.step.key.cardinality or "N:1"


def _multiplied(placed: Sequence[_Placed]) -> Iterator[str]:
    """Says where a parent's rows repeat, and where two of its children pair each row with each."""
    children: dict[str, list[str]] = {}
    for each in placed:
        key = each.step.key
        if _has_repeats(key):
            columns = ", ".join(key.parent_columns)
            yield f"{each.parent} repeats {columns}, so the join multiplies the rows of {each.child}."
        if key.cardinality == "1:1":
            continue
        siblings = children.setdefault(each.parent, [])
        mean = f", {key.rows_per_parent:,.1f} times on average" if key.rows_per_parent else ""
        if each.multiplies and siblings:
            yield (
                f"Joining {each.child} multiplies rows{mean}: each row of {siblings[0]} meets every row of "
                f"{each.child} with the same {each.parent}. Aggregate each first, or sums are too high."
            )
        elif each.multiplies:
            yield (
                f"Joining {each.child} multiplies rows: each row of {each.parent} repeats for each of its rows in "
                f"{each.child}{mean}. Sums over the tables before it are too high."
            )
        siblings.append(each.child)
    if children and not any(each.multiplies or _has_repeats(each.step.key) for each in placed):
        yield (
            f"One row of the result is one row of {placed[0].source}. The join multiplies the rows of "
            f"{', '.join(children)}, so do not sum or count their columns."
        )


def _dropped(placed: Sequence[_Placed]) -> Iterator[str]:
    for each in placed:
        key, columns = each.step.key, ", ".join(each.step.key.columns)
        sample = " in a sample" if key.sampled_rows else ""
        causes = [
            f"{counted(rows, 'row')} of {each.child}{sample} {cause}"
            for rows, cause in (
                (key.null_count, f"with a null in {columns}"),
                (key.orphan_count, f"whose {columns} is not in {each.parent}"),
            )
            if rows
        ]
        if key.history and key.history.keys_without_current_row:
            causes.append(f"any row of {each.child} whose {columns} has no current version")
        if key.childless_count and not key.sampled_rows:
            causes.append(f"{counted(key.childless_count, 'row')} of {each.parent} with no row in {each.child}")
        if causes:
            yield f"Joining {each.target} drops {', and '.join(causes)}. An outer join keeps them."
        elif key.orphan_count is None:
            yield f"The join of {each.child} to {each.parent} is declared but was not measured, so it may drop rows."


def _versions(graph: JoinGraph, aliases: dict[str, str], placed: Sequence[_Placed]) -> Iterator[str]:
    """Says which version each table that keeps history gives. A join by its surrogate key has chosen one."""
    for each in placed:
        if history := each.step.key.history:
            note = f"{each.parent} keeps history, and the join takes the current version."
            if history.valid_from:
                condition = as_of_condition(history, "t", identifier([each.parent]))
                note += f" For the version at a time t, use {condition} in place of that condition."
            yield note
    parents = {each.parent for each in placed}
    for table, alias in aliases.items():
        if alias not in parents and (history := graph.relations.histories.get(table)):
            condition = current_condition(history, identifier([alias]))
            yield f"{alias} keeps history, so its versions multiply rows. For current ones, add WHERE {condition}."


def _other_keys(graph: JoinGraph, aliases: dict[str, str], placed: Sequence[_Placed]) -> Iterator[str]:
    """Yields the unused joins between the tables of the clause, such as a dimension's other roles."""
    used = {each.step.key for each in placed}
    for table, alias in aliases.items():
        for key in graph.outgoing.get(table, ()):
            if key not in used and key.parent_table in aliases and key.parent_table != table:
                parent = aliases[key.parent_table]
                yield f"{parent} also joins {alias} ON {on_clause(key, identifier([alias]), identifier([parent]))}"


def _other_route(graph: JoinGraph, tree: Tree, wanted: Sequence[str]) -> str:
    aliases = _aliases(graph, tree.tables)
    bridges = ", ".join(name for name in tree.tables if name not in wanted)
    clause = _from_clause(graph, tree.root, aliases[tree.root], _placed(tree, aliases), " ")
    return f"Through {bridges}: {clause}" if bridges else f"Without a bridge: {clause}"


def _why_apart(graph: JoinGraph, tables: Sequence[str]) -> str:
    near = graph.connected_to(tables[0])
    apart = [name for name in tables if name not in near]
    far = graph.connected_to(apart[0])

    def would_connect(key: ForeignKey) -> bool:
        ends = {key.table, key.parent_table}
        return bool(ends & near and ends & far)

    possible = next(filter(would_connect, graph.relations.possible_joins), None)
    hint = f" A possible join is {join_condition(possible)}. {possible.reason}" if possible else ""
    return (
        f"No sure joins connect {tables[0]} to {', '.join(apart)}.{hint} "
        "If you know of a join, declare it under foreign_keys in lakelore.yaml and generate again."
    )
