"""A catalog's sure joins as a graph. Its walks take whole sets of tables at a step, which keeps them fast."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice, repeat

from lakelore.model.keys import ForeignKey, Relations
from lakelore.relations.join_trees import Tree, TreeSearch

_BRIDGE_ROOTS = 2
_ROOTS_COMPARED = 50
# In a larger web of joins, the search sees this many tables near those wanted, and some paths between them.
_NEAR_TABLES = 150

_Neighbours = Mapping[str, Collection[str]]


class JoinGraph:
    """Build it once, and ask it many times."""

    def __init__(self, relations: Relations, parts: Mapping[str, Sequence[str]] | None = None) -> None:
        """`parts` has the folders and the own name of each table in whose name a dot is not always a separator."""
        self.relations, self._parts = relations, parts or {}
        self.outgoing: dict[str, list[ForeignKey]] = defaultdict(list)
        self._children: dict[str, set[str]] = defaultdict(set)
        self._neighbours: dict[str, set[str]] = defaultdict(set)
        for key in sorted(relations.foreign_keys, key=lambda key: (key.ordinal_position or 0, -len(key.columns))):
            self.outgoing[key.table].append(key)
            self._children[key.parent_table].add(key.table)
            self._neighbours[key.parent_table].add(key.table)
            self._neighbours[key.table].add(key.parent_table)

    def parts_of(self, table: str) -> Sequence[str]:
        return self._parts.get(table) or table.split(".")

    def trees(self, tables: Sequence[str]) -> list[Tree]:
        """Returns ways to connect the tables, each through other bridges. The best is first, and there may be none."""
        below = {table: list(_levels({table}, self._children)) for table in tables}
        roots = self._roots(below)
        seen = self._near(tables).union(*(self._upwards(root, levels) for root in roots for levels in below.values()))
        connected = {tables[0]}
        for table in tables:
            if not (path := self._shortest_path(table, connected)):
                return []
            connected.update(path)
        seen |= connected
        keys = (key for table in sorted(seen) for key in self.outgoing.get(table, ()) if key.parent_table in seen)
        return TreeSearch(keys, tables).trees(roots)

    def connected_to(self, table: str) -> set[str]:
        return set[str]().union(*_levels({table}, self._neighbours))

    def _roots(self, below: Mapping[str, list[set[str]]]) -> list[str]:
        """Returns the tables whose parents lead to the most of those wanted. The last is itself a wanted one."""
        reached: Counter[str] = Counter()
        for levels in below.values():
            for level in levels:
                reached.update(level)

        def rank(name: str) -> tuple[int, int]:
            joins = (distance for levels in below.values() for distance, level in enumerate(levels) if name in level)
            return -reached[name], sum(joins)

        def rows_per_parent(name: str) -> float:
            return max(key.rows_per_parent or 0 for key in self.outgoing[name])

        most = max(reached[table] for table in below)
        wanted = min((table for table in below if reached[table] == most), key=rank)
        if (best := max(reached.values())) == most:
            return [wanted]
        tied = {name for name, times in reached.items() if times == best}
        nearest = (name for levels in below.values() for level in levels for name in sorted(level & tied))
        # Of equal bridges, the one with the most rows tends to be the main one: sales, and not returns.
        bridges = sorted(
            set(islice(nearest, _ROOTS_COMPARED)), key=lambda name: (rank(name), -rows_per_parent(name), name)
        )
        return [*bridges[:_BRIDGE_ROOTS], wanted]

    def _near(self, tables: Sequence[str]) -> set[str]:
        """Returns the tables and their parents, and then whatever else is nearest while there is room."""
        near = {*tables, *(key.parent_table for table in tables for key in self.outgoing.get(table, ()))}
        waiting = sorted(near)
        for table in waiting:
            if len(near) + len(others := self._neighbours.get(table, ())) <= _NEAR_TABLES + len(tables):
                waiting += sorted(set(others) - near)
                near.update(others)
        return near

    def _upwards(self, root: str, levels: list[set[str]]) -> Iterator[str]:
        """Yields the tables on the shortest ways from a root through its parents to the first level."""
        tables: set[str] = set()
        for level in reversed(levels):
            parents = (key.parent_table for table in tables for key in self.outgoing.get(table, ()))
            tables = level.intersection(parents if tables else [root])
            yield from tables

    def _shortest_path(self, start: str, ends: set[str]) -> list[str]:
        """Searches from both sides until they meet. Returns no table if they never do."""
        searches = [_levels(side, self._neighbours) for side in ({start}, set(ends))]
        sides = [[next(search)] for search in searches]
        while not (met := sides[0][-1] & sides[1][-1]):
            smaller = int(len(sides[1][-1]) < len(sides[0][-1]))
            if not (level := next(searches[smaller], None)):
                return []
            sides[smaller].append(level)
        path = [min(met)]
        for levels in sides:
            table = path[0]
            for level in reversed(levels[:-1]):
                table = min(self._neighbours[table] & level)
                path.append(table)
        return path


def _levels(start: set[str], neighbours: _Neighbours) -> Iterator[set[str]]:
    """Yields the tables at each distance from the start."""
    seen, level = set(start), start
    while level:
        yield level
        level = set[str]().union(*map(neighbours.get, level, repeat(()))) - seen
        seen |= level
