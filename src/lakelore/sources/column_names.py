"""Finds the column that a user means."""

from collections.abc import Sequence
from difflib import get_close_matches

from lakelore.errors import InputError

_MAX_LISTED = 30


def pick_name(columns: Sequence[str], name: str) -> str:
    """Returns the column that a user means, in any letter case. Raises `InputError` with the nearest names."""
    if not isinstance(name, str):
        raise InputError(f"A column is named by text, not by {name!r}.")
    wanted = name.strip().strip("`").lower()
    found = [name] if name in columns else [column for column in columns if column.strip().lower() == wanted]
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(f"{name} could be {' or '.join(found)}. Use the exact letter case.")
    spellings = {column.lower(): column for column in columns}
    if near := get_close_matches(wanted, spellings):
        raise InputError(f"There is no column {name}. Did you mean {' or '.join(spellings[each] for each in near)}?")
    listed = ", ".join([*columns[:_MAX_LISTED], "..."] if len(columns) > _MAX_LISTED else columns)
    raise InputError(f"There is no column {name}. The columns are {listed}.")
