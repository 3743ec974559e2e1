"""What the tables of a lake are called, and how users pick among them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from fnmatch import fnmatchcase
from itertools import count
from typing import Protocol, TypeVar

from lakelore.errors import TableNotFoundError
from lakelore.sources.discovery import Found


class Named(Protocol):
    @property
    def qualified_name(self) -> str: ...

    @property
    def spellings(self) -> set[str]:
        """Each way in which a user may refer to the table, in lower case."""


N = TypeVar("N", bound=Named)


@dataclass(frozen=True)
class NamedTable:
    found: Found
    qualified_name: str

    @property
    def name(self) -> str:
        return self.found.segments[-1]

    @property
    def spellings(self) -> set[str]:
        return {name.lower() for name in (self.qualified_name, *(mark.join(self.found.segments) for mark in "./"))}


def named(tables: Sequence[Found]) -> list[NamedTable]:
    return list(map(NamedTable, tables, numbered([".".join(table.segments) for table in tables])))


def numbered(names: list[str], key: Callable[[str], str] = str) -> list[str]:
    """Makes names unique: the first of equal names stays, and the others get `~2`, `~3` and so on."""
    natural, given, result = set(map(key, names)), set(), []
    for name in names:
        if key(name) in given:
            others = (f"{name}~{number}" for number in count(2))
            name = next(other for other in others if key(other) not in given and key(other) not in natural)
        given.add(key(name))
        result.append(name)
    return result


def selected(
    tables: Iterable[NamedTable], include: str | Iterable[str], exclude: str | Iterable[str]
) -> list[NamedTable]:
    wanted, unwanted = listed_names(include), listed_names(exclude)

    return [table for table in tables if (not wanted or matches(table, wanted)) and not matches(table, unwanted)]


def matches(table: Named, globs: Sequence[str]) -> bool:
    spellings = table.spellings
    return any(glob.lower() == name or fnmatchcase(name, glob.lower()) for glob in globs for name in spellings)


def look_up(name: str, tables: Sequence[N]) -> N:
    """Finds a table by its full name, in any letter case, or by the end of its name if that is unambiguous."""
    wanted = name.lower()
    exact = [table for table in tables if table.qualified_name == name]
    alike = exact or [table for table in tables if wanted in table.spellings]
    found = alike or [table for table in tables if table.qualified_name.lower().endswith(f".{wanted}")]
    if len(found) == 1:
        return found[0]
    if found:
        raise TableNotFoundError(f"{name} could be {' or '.join(table.qualified_name for table in found[:5])}.")
    names = {table.qualified_name.lower(): table.qualified_name for table in tables}
    near = [names[match] for match in get_close_matches(wanted, names, cutoff=0.5)] or list(names.values())[:10]
    raise TableNotFoundError(f"No table is named {name}." + (f" Did you mean {' or '.join(near)}?" if near else ""))


def listed_names(names: str | Iterable[str]) -> list[str]:
    """Returns the names, which may be given one by one or joined by commas.

    Text with a comma also counts as one name.
    """
    given = [names] if isinstance(names, str) else list(names)
    return [name for text in given for part in dict.fromkeys([*text.split(","), text]) if (name := part.strip())]
