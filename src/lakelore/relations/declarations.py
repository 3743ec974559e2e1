"""The keys that a user declares, and the inferred keys that the user rejects."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from lakelore.config.settings import KEY_SECTIONS
from lakelore.config.settings_file import mistakes_at, read_part
from lakelore.errors import InputError, LakeloreError
from lakelore.model.keys import DeclaredForeignKey
from lakelore.sources.column_names import pick_name
from lakelore.sources.naming import NamedTable, look_up
from lakelore.storage.location import PathOrUri
from lakelore.storage.locator import Locator


@dataclass(frozen=True)
class Rejection:
    table: str
    columns: tuple[str, ...]
    parent_table: str | None


@dataclass
class Declarations:
    """Tables have their qualified names, and columns their table's spelling. An empty primary key declares none."""

    primary_keys: dict[str, tuple[str, ...]] = field(default_factory=dict)
    foreign_keys: list[tuple[str, DeclaredForeignKey]] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)


def read_declarations(path: PathOrUri | None, locator: Locator, tables: Sequence[NamedTable]) -> Declarations:
    """Raises `InputError` that says where in the file a table or column is misspelt."""
    found = Declarations()
    if path is None:
        return found
    settings, names = read_part(path, KEY_SECTIONS, locator), _NameResolver(tables)
    for table, columns in settings.primary_keys.items():
        with mistakes_at(path, "primary_keys", table):
            found.primary_keys[names.table(table)] = names.columns(table, columns)
    for at, key in enumerate(settings.foreign_keys):
        with mistakes_at(path, "foreign_keys", at):
            ours, theirs = names.columns(key.table, key.columns), names.columns(key.parent_table, key.parent_columns)
            if theirs and len(theirs) != len(ours):
                raise InputError(f"it has {len(ours)} columns and {len(theirs)} parent columns.")
            declared = DeclaredForeignKey(ours, names.table(key.parent_table), theirs)
            found.foreign_keys.append((names.table(key.table), declared))
    for at, entry in enumerate(settings.reject):
        with mistakes_at(path, "reject", at):
            table, parent = names.table(entry.table), names.table(entry.parent_table) if entry.parent_table else None
            found.rejections.append(Rejection(table, names.columns(table, entry.columns), parent))
    return found


class _NameResolver:
    """Looks up tables and columns as a user spells them. Each table's schema is read once."""

    def __init__(self, tables: Sequence[NamedTable]) -> None:
        self._tables = tables
        self._found = {table.qualified_name: table for table in tables}
        self._columns: dict[str, list[str] | None] = {}

    def table(self, name: str) -> str:
        name = name.strip()
        if name not in self._found:
            self._found[name] = look_up(name, self._tables)
        return self._found[name].qualified_name

    def columns(self, table: str, names: Sequence[str]) -> tuple[str, ...]:
        table = self.table(table)
        if table not in self._columns:
            try:
                self._columns[table] = self._found[table].found.open().read_snapshot().schema.names
            except LakeloreError:
                self._columns[table] = None  # The table is reported as failed, and its keys are left out.
        known = self._columns[table]
        return tuple(name.strip() if known is None else pick_name(known, name) for name in names)
