"""Chooses the primary key that a designer would, among those that the data bears out."""

import math
from collections.abc import Iterator
from itertools import combinations

from lakelore.engines.engine import Engine
from lakelore.model.keys import PrimaryKey
from lakelore.relations.profiled_table import KeyColumn, ProfiledTable
from lakelore.relations.uniqueness import Uniqueness
from lakelore.relations.words import SEQUENCES, resemblance

_MOST_COLUMNS = 4
_MOST_PARTS = 10
_MOST_GLANCES = 60
_MOST_SCANS = 3
_LONGEST_NATURAL_KEY = 64
_OWN = "It is unique, and named as the table's own key."


def find_primary_key(subject: ProfiledTable, engine: Engine) -> PrimaryKey | None:
    """No null and no repeat in the whole table, also when its statistics come from a sample."""
    if not subject.rows or subject.profile.unavailable:
        return None
    fields = [field for field in subject.fields.values() if field.rows == subject.rows and _may_be_part(field)]
    parts = sorted(fields, key=_part_cost)[:_MOST_PARTS]
    uniqueness = Uniqueness(subject.table, [field.name for field in parts], _MOST_GLANCES, _MOST_SCANS, engine)
    for key, reason in _candidates(subject, fields, sorted(parts, key=lambda field: field.position)):
        names = tuple(field.name for field in key)
        is_known = any(field.is_unique for field in key) and not subject.is_sampled
        if is_known or uniqueness.holds(names):
            return PrimaryKey(names, reason)
    return None


def _may_be_part(field: KeyColumn) -> bool:
    if field.kind == "whole":
        return field.reading.marker is not None
    return field.kind != "text" or bool(field.reading.marker) or (field.stats.max_length or 0) <= _LONGEST_NATURAL_KEY


def _candidates(
    subject: ProfiledTable, fields: list[KeyColumn], parts: list[KeyColumn]
) -> Iterator[tuple[tuple[KeyColumn, ...], str]]:
    """The most likely first."""
    unique = sorted((field for field in fields if field.is_unique), key=lambda field: -_score(subject, field))
    own = [field for field in unique if _is_own(subject, field)]
    plainly_own = [field for field in own if _is_plainly_own(subject, field)]
    yield from (((field,), _OWN) for field in plainly_own)
    # Even where one side happens to be unique, the rows of a link table are pairs.
    linked = [field for field in fields if field.reading.marker and field.reading.stem]
    for pair in combinations(linked[:6], 2):
        first, second = (field.reading.text for field in pair)
        if "".join(subject.entity) in (first + second, second + first):
            yield pair, "The pair is unique, and the table is named for both."
    yield from (((field,), _OWN) for field in own if field not in plainly_own)
    marked = [field for field in unique if field.reading.marker and field not in own and not field.is_measure]
    leading = [field for field in unique if field.position == 0 and field not in own + marked and _is_natural(field)]
    yield from (((field,), "It is unique, and named like a key.") for field in marked if field.position == 0)
    yield from (((field,), "It is unique, and the first column.") for field in leading)
    # A unique column further in is more often so by chance than the columns before it are together.
    start = tuple(field for field in parts if field.position < 2 and field.reading.marker)
    if len(start) == 2 and marked and marked[0].position > 1 and start[0].distinct * start[1].distinct >= subject.rows:
        yield start, "Together they are unique, and they come first."
    yield from (((field,), "It is unique, and named like a key.") for field in marked if field.position)
    for key in _composites(subject, [field for field in parts if not field.is_unique and field.distinct > 1]):
        yield key, "Together they are unique, and the most like a key of all columns that are."
    named = (field for field in unique if field.kind == "text" and field.position and subject.rows > 1)
    yield from (((field,), "It is unique.") for field in named if field.position < 3 and _is_natural(field))


def _is_own(subject: ProfiledTable, field: KeyColumn) -> bool:
    """`id`, `code`, or `customer_id` in `customers`."""
    return any(
        reading.marker and (not reading.stem or _names(reading.stem, subject.entity)) for reading in field.readings
    )


def _is_plainly_own(subject: ProfiledTable, field: KeyColumn) -> bool:
    return any(reading.text in ("", "".join(subject.entity)) for reading in field.readings)


def _names(stem: tuple[str, ...], entity: tuple[str, ...]) -> bool:
    """The table itself, in full or in short, and not a role such as `manager_staff`."""
    likeness = resemblance(stem, entity)
    return (
        likeness == 1
        or (len(stem) <= len(entity) and 0.6 <= likeness < 0.8)
        or "".join(stem) == "".join(w[0] for w in entity)
    )


def _score(subject: ProfiledTable, field: KeyColumn) -> float:
    return (
        _is_plainly_own(subject, field)
        + (field.reading.marker == "id")
        + 0.5 * (field.kind == "integer")
        + 1.2 / (1 + field.position)
    )


def _is_natural(field: KeyColumn) -> bool:
    is_period = not {"year", "month", "day", "date", "index"}.isdisjoint(field.reading.stem)
    return field.kind != "whole" and (field.kind in ("date", "time") or is_period or not field.is_measure)


def _is_sequence(field: KeyColumn) -> bool:
    return field.kind == "integer" and (
        field.reading.marker == "number" or not SEQUENCES.isdisjoint(field.reading.stem)
    )


def _part_cost(field: KeyColumn) -> float:
    if field.reading.marker or _is_sequence(field):
        # A key to a calendar is a time, and times are often unique by chance.
        return 0.1 * min(field.position, 10) + 1.5 * field.reading.text.endswith(("date", "time"))
    return (1.5 if field.kind in ("date", "time") else 2.5 if _is_natural(field) else 9) + 0.3 * min(field.position, 10)


def _composites(subject: ProfiledTable, parts: list[KeyColumn]) -> list[tuple[KeyColumn, ...]]:
    """Each has a column named like a key, or starts the table. A designed key has little room to spare."""

    def room(key: tuple[KeyColumn, ...]) -> float:
        return math.log10(math.prod(field.distinct for field in key) / subject.rows)

    def is_plausible(key: tuple[KeyColumn, ...]) -> bool:
        is_start = key[-1].position == len(key) - 1
        return room(key) >= 0 and max(map(_part_cost, key)) < 9 and (is_start or any(f.reading.marker for f in key))

    keys = (key for size in range(2, _MOST_COLUMNS + 1) for key in combinations(parts, size) if is_plausible(key))
    return sorted(keys, key=lambda key: 4 * len(key) + 0.3 * room(key) + sum(map(_part_cost, key)))
