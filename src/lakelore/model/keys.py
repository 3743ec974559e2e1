"""Keys, and the relations between tables."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import Literal, NamedTuple

from msgspec.structs import replace

from lakelore.model.record import Record

# A version that is valid until this day or later has no end yet. Warehouses write anything from 2079 to 9999.
FAR_FUTURE = date(2075, 1, 1)


class DeclaredForeignKey(Record, frozen=True):
    columns: tuple[str, ...]
    parent_table: str
    parent_columns: tuple[str, ...]


class DeclaredKeys(NamedTuple):
    primary: Sequence[str]
    foreign: Sequence[DeclaredForeignKey]


class PrimaryKey(Record, frozen=True):
    columns: tuple[str, ...]
    reason: str


class PrimaryKeyCheck(Record, frozen=True):
    """The result of checking a primary key. The counts are None when the rows could not be read."""

    declared: bool
    reason: str
    duplicate_rows: int | None
    null_rows: int | None


class History(Record, frozen=True, omit_defaults=True):
    """How a table keeps several versions of each thing. It has been verified on every row.

    It has a flag, a validity range, or both.
    """

    key: tuple[str, ...]
    """The natural key, which the versions of one thing share."""
    current_flag: str | None = None
    current_value: bool | int | str | None = None
    """What the flag holds in a current row: always a word for yes or for current, and never other data."""
    valid_from: str | None = None
    valid_to: str | None = None
    includes_end: bool = False
    """Whether a version is still valid at `valid_to`. Otherwise the next one starts there."""
    open_end: Literal["null", "far"] | None = None
    """What `valid_to` holds until a version is replaced: a null, or a date in the far future."""
    keys_without_current_row: int = 0


class ForeignKey(Record, frozen=True):
    table: str
    columns: tuple[str, ...]
    parent_table: str
    parent_columns: tuple[str, ...]
    overlap: float | None
    """The share of rows with a non-null key that find a parent. None when there is no such row, or none was read."""
    declared: bool
    orphan_count: int | None
    cardinality: Literal["1:1", "N:1"] | None
    """None when there is no overlap to tell by, and when the parent repeats the key."""
    sampled_rows: int | None
    reason: str
    history: History | None = None
    """The parent's, if the join is to its natural key. Without a condition, a row then meets every version."""
    condition: str | None = None
    """That condition as SQL on the parent's columns. It keeps the current version."""
    null_count: int | None = None
    """The rows with a null in the key."""
    childless_count: int | None = None
    """The parent's keys that no row refers to."""
    rows_per_parent: float | None = None
    """The mean, among the parents that have any."""
    ordinal_position: int | None = None
    """Of the first column in its table. Of several roles, the first tends to be the main one."""


class Overridden(Record, frozen=True):
    """An inferred key that a declaration overrode. It was a primary key if it has no parent."""

    table: str
    columns: tuple[str, ...]
    parent_table: str | None
    parent_columns: tuple[str, ...] | None
    overlap: float | None
    reason: str


class Relations(Record, frozen=True, kw_only=True):
    format_version: int = 1
    primary_keys: dict[str, tuple[str, ...]]
    foreign_keys: list[ForeignKey]
    overridden: list[Overridden]
    primary_key_checks: dict[str, PrimaryKeyCheck]
    unchecked: dict[str, str]
    """Tables whose rows could not be read, with the cause."""
    possible_joins: list[ForeignKey] = []  # noqa: RUF012 - msgspec copies empty defaults
    """Joins that a name points to, but with too many orphans or too little evidence. Nothing relies on them."""
    histories: dict[str, History] = {}  # noqa: RUF012
    grains: dict[str, str] = {}  # noqa: RUF012
    """What one row is, as a sentence, for each table that has a key."""


class Overlap(Record, frozen=True):
    """How a child's keys match its parent's. It holds only counts, so storing it reveals no value."""

    rows: int
    matched_rows: int
    distinct: int
    matched_distinct: int
    parent_distinct: int
    surprise: float = 0
    """For integers, log10 of how much likelier the matches are as references than by chance."""
    by_gaps: float = 0
    """The part of that which comes from missing the gaps between the parent's keys, and not from their range."""

    @property
    def share(self) -> float:
        return self.matched_rows / self.rows if self.rows else 0


class KeyMeasurements(Record, frozen=True):
    """Lets a rerun skip the keys of unchanged tables. Each is stored under a digest of versions and column names."""

    format_version: int = 1
    overlaps: dict[str, Overlap] = {}  # noqa: RUF012 - msgspec copies empty defaults
    violations: dict[str, tuple[int, int]] = {}  # noqa: RUF012
    """The rows that repeat a key, and the rows with a null in it."""
    histories: dict[str, tuple[History, ...]] = {}  # noqa: RUF012
    """The history that was verified. It is empty where the rows refuted every candidate."""


class Links(Record, frozen=True):
    """One table's primary key, and the foreign keys from and to it."""

    primary_key: tuple[str, ...] = ()
    check: PrimaryKeyCheck | None = None
    outgoing: list[ForeignKey] = []  # noqa: RUF012 - msgspec copies empty defaults
    incoming: list[ForeignKey] = []  # noqa: RUF012
    possible: list[ForeignKey] = []  # noqa: RUF012
    """The possible joins from and to it."""
    history: History | None = None


def links_by_table(relations: Relations | None) -> defaultdict[str, Links]:
    links: defaultdict[str, Links] = defaultdict(Links)
    if relations:
        for table, columns in relations.primary_keys.items():
            links[table] = Links(columns, relations.primary_key_checks[table])
        for table, history in relations.histories.items():
            links[table] = replace(links[table], history=history)
        for key in relations.possible_joins:
            for table in {key.table, key.parent_table}:
                links[table].possible.append(key)
        for key in relations.foreign_keys:
            links[key.table].outgoing.append(key)
            links[key.parent_table].incoming.append(key)
    return links
