"""The keys that a user declares, and the findings that they reject, in a YAML or JSON file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from lakelore.config.parsing import entries, expect, read_file
from lakelore.errors import InputError, LakeloreError
from lakelore.model.keys import DeclaredForeignKey
from lakelore.sources.naming import NamedTable, look_up
from lakelore.storage.location import PathOrUri

_SECTIONS = {"primarykeys": "primary_keys", "foreignkeys": "foreign_keys", "reject": "reject", "rejected": "reject"}
_FIELDS = {
    "table": "table",
    "childtable": "table",
    "columns": "columns",
    "column": "columns",
    "parenttable": "parent_table",
    "parent": "parent_table",
    "parentcolumns": "parent_columns",
    "parentcolumn": "parent_columns",
}
# So that relations.json, edited, serves as a key file.
_REPORTED = """formatversion overridden primarykeychecks unchecked overlap declared orphancount cardinality sampledrows
    reason comment name"""


@dataclass(frozen=True)
class Rejection:
    table: str
    columns: tuple[str, ...]
    parent_table: str | None


@dataclass
class Declarations:
    """By qualified name, with each column as its table spells it. An empty primary key says that there is none."""

    primary_keys: dict[str, tuple[str, ...]] = field(default_factory=dict)
    foreign_keys: list[tuple[str, DeclaredForeignKey]] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)


def read_declarations(path: PathOrUri | None, tables: Sequence[NamedTable]) -> Declarations:
    """Raises `InputError` with the place of a misspelt table or column."""
    found = Declarations()
    if path is None:
        return found
    names = _Names(tables)
    place = ""
    try:
        sections = entries(read_file(path), _SECTIONS, _REPORTED.split())
        place = "primary_keys"
        for table, columns in expect(sections.get("primary_keys") or {}, dict, "tables with their columns").items():
            place = f"primary_keys, {table}"
            found.primary_keys[names.table(table)] = names.columns(table, columns or [])
        for section in ("foreign_keys", "reject"):
            place = section
            for number, item in enumerate(expect(sections.get(section) or [], list, "a list"), 1):
                place = f"{section}, entry {number}"
                _add(found, entries(item, _FIELDS, _REPORTED.split()), names, rejects=section == "reject")
    except LakeloreError as error:
        raise InputError(f"In {path}{place and ', at '}{place}: {error}") from None
    return found


def _add(found: Declarations, entry: dict[str, Any], names: "_Names", rejects: bool) -> None:
    if missing := [key for key in ("table", "columns", "parent_table")[: 3 - rejects] if not entry.get(key)]:
        raise InputError(f"{missing[0]} is missing.")
    table, columns = names.table(entry["table"]), names.columns(entry["table"], entry["columns"])
    parent = names.table(entry["parent_table"]) if entry.get("parent_table") else None
    if rejects or not parent:
        found.rejections.append(Rejection(table, columns, parent))
        return
    keys = names.columns(parent, entry.get("parent_columns") or [])
    if keys and len(keys) != len(columns):
        raise InputError(f"it has {len(columns)} columns and {len(keys)} parent columns.")
    found.foreign_keys.append((table, DeclaredForeignKey(columns, parent, keys)))


class _Names:
    def __init__(self, tables: Sequence[NamedTable]) -> None:
        self._tables = tables
        self._found: dict[str, NamedTable] = {table.qualified_name: table for table in tables}
        self._pickers: dict[str, Callable[[str], str]] = {}

    def table(self, name: Any) -> str:
        name = expect(name, str, "a table's name").strip()
        return (self._found.get(name) or self._found.setdefault(name, look_up(name, self._tables))).qualified_name

    def columns(self, table: str, names: Any) -> tuple[str, ...]:
        table = self.table(table)
        listed = names.split(",") if isinstance(names, str) else expect(names, list, "a column, or a list of columns")
        if table not in self._pickers:
            self._pickers[table] = self._picker(self._found[table])
        return tuple(self._pickers[table](expect(name, str, "a column's name")) for name in listed)

    @staticmethod
    def _picker(table: NamedTable) -> Callable[[str], str]:
        from lakelore.sources.columns import columns_of, pick_column

        try:
            columns = columns_of(table.found.open().read_snapshot())
        except LakeloreError:
            return str.strip  # The table is reported as failed, and its keys are left out.
        return lambda name: pick_column(columns, name).name
