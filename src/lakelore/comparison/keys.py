"""Chooses the key: the one that was given, else the declared one, else one that the data shows."""

from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import islice

from msgspec.structs import replace

from lakelore.comparison.schemas import ColumnChoice
from lakelore.comparison.sides import Compared, Opened
from lakelore.engines.engine import Engine
from lakelore.engines.row_digests import value_digests
from lakelore.errors import InputError
from lakelore.model.documents import ScanOptions
from lakelore.sources.selections import of_files

_HEAD_ROWS = 1 << 15
_TRIES = 3


def declared_key(sides: Sequence[Opened], choice: ColumnChoice, usable: Sequence[str]) -> list[str] | None:
    """Returns the first declared key whose columns can all be compared."""
    for side in sides:
        if side.declared_key is None:
            continue
        try:
            key = choice.key(side.declared_key)
        except InputError:
            continue
        if set(key) <= set(usable):
            return key
    return None


def found_key(sides: Sequence[Compared], usable: Sequence[str], engine: Engine) -> list[str]:
    """Returns the key that `relations` would find in the rows that are read of the old table, or else of the new."""
    for side, other in (sides, sides[::-1]):
        if key := _key_of(side, usable, engine):
            return _completed(key, side, other, usable, engine) if side.shared and other.head is not None else key
    return []


def _completed(key: list[str], side: Compared, other: Compared, usable: Sequence[str], engine: Engine) -> list[str]:
    """What is unique within one day's files may come again on every other day, and would pair rows of two days.

    The sign of that is a column with one value in the rows that are read, and another on the other side. Only then are
    the shared files asked whether the key needs that column.
    """
    from lakelore.relations.profiled_table import kind_of
    from lakelore.relations.uniqueness import read_violations

    def is_unique(names: Sequence[str]) -> bool:
        return not read_violations(side.side.table, [side.side.columns[name] for name in names], engine)[0]

    parts = {name: side.first_values(name) for name in usable if name not in key and kind_of(side.columns[name])}
    ours = {name: value_digests(values) for name, values in parts.items() if not values.null_count}
    constant = {name: each[:, :1] for name, each in ours.items() if (each == each[:, :1]).all()}
    moved = [name for name, value in constant.items() if (value_digests(other.first_values(name)) != value).any()]
    settled = [*key, *(name for name in constant if name not in moved)]
    if not moved or is_unique(settled):
        return key
    enough = (name for name in moved[:_TRIES] if len(moved) > 1 and is_unique([*settled, name]))
    return [*key, *(list(islice(enough, 1)) or moved)]


def _key_of(compared: Compared, usable: Sequence[str], engine: Engine) -> list[str]:
    from lakelore.facts.profiling import measure_table
    from lakelore.relations.primary import find_primary_key
    from lakelore.relations.profiled_table import ProfiledTable, kind_of

    side, name = compared.side, compared.opened.name.table
    names = {side.columns[each]: each for each in usable}
    columns = [column for column in compared.opened.columns if column.name in names]
    if not (candidates := list(filter(kind_of, columns))) or compared.head is None:
        return []
    profile = measure_table(compared.first_rows(_HEAD_ROWS), name, candidates, ScanOptions(), engine, datetime.now(UTC))
    if (profile.row_count or 0) < sum(side.sizes):
        profile = replace(profile, sampled_rows=profile.row_count, row_count=sum(side.sizes))
    table = side.table if side.files is None else of_files(side.table, side.files)
    found = find_primary_key(ProfiledTable(name, name, "", table, columns, profile), engine)
    return [names[each] for each in found.columns] if found else []
