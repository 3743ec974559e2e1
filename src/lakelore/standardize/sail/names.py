"""The columns that an expression can see."""

from collections.abc import Sequence
from dataclasses import dataclass

from lakelore.standardize.errors import SqlError
from lakelore.standardize.sail.steps import Value
from lakelore.standardize.sql.text import suggestion


@dataclass(frozen=True)
class NamedValue:
    """A column, or a lambda's parameter."""

    name: str
    value: Value
    table: str = ""


def by_name(fields: Sequence[NamedValue]) -> dict[str, list[NamedValue]]:
    """Returns the columns by their names in lower case, so that a wide table need not be searched for each."""
    found: dict[str, list[NamedValue]] = {}
    for field in fields:
        found.setdefault(field.name.lower(), []).append(field)
    return found


def find(fields: Sequence[NamedValue], parts: Sequence[str]) -> tuple[NamedValue, Sequence[str]] | None:
    """Returns the column that a dotted name starts with, and the rest of the name. Case is ignored."""
    names = [part.lower() for part in parts]
    qualified = [field for field in fields if [field.table.lower(), field.name.lower()] == names[:2]]
    found = qualified or [field for field in fields if field.name.lower() == names[0]]
    if len(found) > 1:
        raise SqlError(f"the name {'.'.join(parts)} is ambiguous; put its table's alias before it")
    if not found:
        return None
    rest = parts[2:] if qualified else parts[1:]
    return found[0], rest


def missing(fields: Sequence[NamedValue], parts: Sequence[str]) -> SqlError:
    known = (f"{field.table}.{field.name}" if len(parts) > 1 and field.table else field.name for field in fields)
    return SqlError(f"there is no column {'.'.join(parts)}. {suggestion('.'.join(parts), known)}")
