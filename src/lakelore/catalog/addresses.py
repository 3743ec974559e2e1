"""Works out each table's address. It is done on every run, since a new neighbour can change it."""

import re
from collections.abc import Mapping, Sequence

from lakelore.model.addresses import Address, FolderRule, SearchRoot
from lakelore.privacy.gate import Gate
from lakelore.sources.discovery import Found
from lakelore.sources.naming import NamedTable, named
from lakelore.sources.resolve import catalog_prefix
from lakelore.storage.location import is_within


class Addresses:
    def __init__(self, sources: Sequence[str], tables: Sequence[NamedTable], folders: Mapping[str, str]) -> None:
        self._folder_of = {source: _fixed_part(source) for source in sources if catalog_prefix(source) is None}
        self._tables = [table.found for table in tables]
        self._rules = tuple(FolderRule(glob, layout) for glob, layout in folders.items())
        self._names: dict[tuple[str, ...], dict[Found, str]] = {}

    def of(self, found: Found, gate: Gate) -> Address | None:
        """Returns None if the table's location is enough."""
        if catalog_prefix(found.uri) is not None:
            return gate.admit(Address(found.uri.partition("://")[0], found.segments))
        # A location that holds a personal value is masked. The table's name has only a hash of that value.
        if found.extent != "unclear" and gate.uri(found.uri) == found.uri:
            return Address(has_strays=True) if found.extent == "with_strays" else None
        roots = self._roots_around(found.uri)
        name = self._names_under(roots)[found]
        return gate.admit(Address(name=(name,), roots=tuple(map(SearchRoot, roots)), folders=self._rules))

    def _roots_around(self, uri: str) -> tuple[str, ...]:
        """Of roots that overlap, the first takes the files that they share. So all of them are needed."""
        above = [folder for folder in self._folder_of.values() if is_within(uri, folder)]
        return tuple(root for root, own in self._folder_of.items() if any(is_within(own, each) for each in above))

    def _names_under(self, roots: tuple[str, ...]) -> dict[Found, str]:
        """Returns the tables' names. Without the other roots, a name may lose its number."""
        if roots not in self._names:
            found = [each for each in self._tables if any(is_within(each.uri, self._folder_of[r]) for r in roots)]
            self._names[roots] = {table.found: table.qualified_name for table in named(found)}
        return self._names[roots]


def _fixed_part(root: str) -> str:
    """Returns the folder above a glob's first wildcard, and any other root as it is."""
    return re.sub(r"[/\\][^/\\]*[*?\[].*", "", root, flags=re.DOTALL)
