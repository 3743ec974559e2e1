"""Finds the tables and columns that a name or a glob stands for, and reports those that stand for none."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

from lakelore.lazy import lazy
from lakelore.lineage.name_ends import by_end
from lakelore.model.paths import as_in_schema, spellings
from lakelore.model.schema import Column, column_paths, path_of
from lakelore.model.statistics import ColumnProfile
from lakelore.privacy.verdicts import is_named_by
from lakelore.sources.folders.globs import is_glob
from lakelore.sources.naming import Named, matching

Warn = Callable[[str], None]

# Finding the nearest name takes a pass over all names, and nobody reads more warnings than this.
_MAX_WARNINGS = 20


class TableNames:
    """Gives what `naming.matching` does, without a pass over the tables for each plain name."""

    def __init__(self, tables: Sequence[Named]) -> None:
        self.tables = tables

    def matching(self, glob: str) -> list[str]:
        if is_glob(glob):
            return [table.qualified_name for table in matching(glob, self.tables)]
        found = self._by_end.get(glob.lower(), [])
        return [name for name in found if glob.lower() in self._spellings[name]] or found

    @lazy
    def _spellings(self) -> dict[str, set[str]]:
        return {table.qualified_name: table.spellings for table in self.tables}

    @lazy
    def _by_end(self) -> dict[str, list[str]]:
        return by_end((name, spelling) for name, spellings in self._spellings.items() for spelling in spellings)


class ColumnNames:
    """A field within a list or a map may be named with or without the `element` or `value` on the way to it."""

    def __init__(self, columns: Iterable[Column], profiles: Iterable[ColumnProfile] = ()) -> None:
        self.names: list[str] = []
        self._by_spelling: dict[str, str] = {}
        for path in column_paths(columns, into_collections=True):
            self.names.append(name := ".".join(path_of(path)))
            self._by_spelling[name.lower()] = name
            if len(path) > 2 and path[-2].data_type == "STRUCT":
                short = [path[0].name, *(inner.name for outer, inner in pairwise(path) if outer.data_type == "STRUCT")]
                self._by_spelling.setdefault(".".join(short).lower(), name)
        self._exact = set(self.names)
        for inner in (inner for profile in profiles for inner in profile.inner_paths()):
            if (name := as_in_schema(inner.name)) not in self._exact:
                self.names.append(name := inner.name)  # A path in JSON, of which the schema does not tell.
            for spelling in spellings(inner.name.lower()):
                self._by_spelling.setdefault(spelling, name)

    def matching(self, glob: str) -> list[str]:
        if glob in self._exact:
            return [glob]
        typed = glob.strip().lower()
        if name := self._by_spelling.get(typed) or self._by_spelling.get(typed.replace("[]", "")):
            return [name]
        return [name for name in self.names if is_named_by(glob, name)] if is_glob(glob) else []

    def spelled(self, names: Iterable[str]) -> tuple[str, ...]:
        """Returns a key's columns as the table spells them, or nothing if one is missing."""
        found = [self.matching(name) for name in names]
        return tuple(each[0] for each in found) if all(len(each) == 1 for each in found) else ()


def warn_of_first(messages: Sequence[Callable[[], str]], warn: Warn, noun: str) -> None:
    for message in messages[:_MAX_WARNINGS]:
        warn(message())
    if len(messages) > _MAX_WARNINGS:
        warn(f"{len(messages) - _MAX_WARNINGS:,} more {noun} were not found either.")
