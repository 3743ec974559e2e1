"""How each table's figures moved from run to run: the contents of `trends.json`."""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace

from lakelore.model.documents import FORMAT_VERSION
from lakelore.model.record import Record, from_millis, iso_time

# Every row was read; a sample was; or none, and the row count is the one that the metadata states.
Basis = Literal["exact", "sampled", "metadata"]
ChangeKind = Literal[
    "column_added", "column_dropped", "column_retyped", "primary_key", "foreign_key", "rows", "nulls", "median", "share"
]
SCHEMA_CHANGES = ("column_added", "column_dropped", "column_retyped")
KEY_CHANGES = ("primary_key", "foreign_key")
HOUR_MILLIS = 3_600_000


class Point(Record, frozen=True, array_like=True, gc=False):
    """A state of a table. A run that finds the table unchanged adds none."""

    seen_millis: int
    rows: int | None
    size_bytes: int | None
    basis: Basis
    version: int | None = None
    written_millis: int | None = None
    """The last write of data, where the table has a history."""
    writes: int | None = None
    """Since the point before. None when the history does not reach back to it."""

    @property
    def at(self) -> str:
        return iso_time(from_millis(self.seen_millis))

    @property
    def changed_millis(self) -> int:
        """When the table came to be so, as nearly as is known."""
        return self.written_millis or self.seen_millis


class ColumnTrend(Record, frozen=True, omit_defaults=True, gc=False):
    """Each series ends at the table's last point, and may be shorter than the points. None is not measured exactly."""

    type: str
    nulls: tuple[int | None, ...] = ()
    medians: tuple[float | None, ...] = ()
    quartiles: tuple[float, float, float] | None = None
    shares: dict[str, float] | None = None
    """Of the common values. This and the quartiles are the last exact ones."""


class Change(Record, frozen=True, omit_defaults=True):
    """`before` and `after` hold types for columns, counts for rows, and shares from 0 to 1 for nulls and values.

    For a primary key `after` counts the rows that break it, and for a foreign key both are the share of orphans.
    None is not known.
    """

    kind: ChangeKind
    columns: tuple[str, ...] = ()
    before: str | int | float | None = None
    after: str | int | float | None = None
    subject: str | None = None
    """The value whose share moved, or a foreign key's parent table."""
    exact: bool = True


class ChangeSet(Record, frozen=True, omit_defaults=True):
    """What one run found, gravest first. `at` is that run's `generatedAt`."""

    at: str
    since: str
    changes: tuple[Change, ...]
    omitted: int = 0


class KeyState(Record, frozen=True, omit_defaults=True):
    """A key as it was last measured. Without a parent it is the primary key."""

    columns: tuple[str, ...]
    snapshot: str
    declared: bool = False
    faults: float = 0
    """Rows that break a primary key, or the share of orphans."""
    parent: str | None = None
    parent_columns: tuple[str, ...] = ()
    parent_snapshot: str | None = None


class TableTrend(Record, frozen=True, omit_defaults=True):
    snapshot: str
    points: Annotated[tuple[Point, ...], msgspec.Meta(min_length=1)]
    """Oldest first."""
    columns: dict[str, ColumnTrend]
    """By the name of the column's profile."""
    changes: tuple[ChangeSet, ...] = ()
    """Newest first. Only the newest tells of rows, which the points keep."""
    keys: tuple[KeyState, ...] = ()
    has_values: bool = False
    """Whether medians, quartiles and shares were allowed when it was last measured."""
    gone_at: str | None = None
    """The first run that did not find the table."""
    hours: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]+$")] = "0"
    """Of a table with more commits than are read. In hexadecimal; bit n is a write n hours before the last one."""

    def hours_written(self) -> list[float]:
        """The middle of each, in seconds since 1970, oldest first."""
        last, bits = (self.points[-1].written_millis or 0) // HOUR_MILLIS, f"{int(self.hours, 16):b}"
        return [(last - len(bits) + at + 1.5) * 3600 for at, bit in enumerate(bits) if bit == "1"]

    def changes_where(self, keep: Callable[[Change], bool]) -> tuple[ChangeSet, ...]:
        """Leaves out the sets in which no change is kept."""
        return tuple(
            replace(each, changes=kept) for each in self.changes if (kept := tuple(filter(keep, each.changes)))
        )

    def null_counts(self, column: str) -> list[tuple[Point, int]]:
        pairs = zip(reversed(self.points), reversed(self.columns[column].nulls), strict=False)
        return [(point, nulls) for point, nulls in pairs if nulls is not None and point.rows][::-1]

    def null_shares(self, column: str) -> list[tuple[Point, float]]:
        return [(point, nulls / (point.rows or 1)) for point, nulls in self.null_counts(column)]

    def medians(self, column: str) -> list[tuple[Point, float]]:
        pairs = zip(reversed(self.points), reversed(self.columns[column].medians), strict=False)
        return [(point, median) for point, median in pairs if median is not None][::-1]


class Trends(Record, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    tables: dict[str, TableTrend]
    """By qualified name. Tables that failed or have lately gone are here too, and under a digest those left out."""


class Deadline(Record, frozen=True):
    late_after: str | None
    """The table is late from this moment, unless it is written again."""
    reason: str | None
    """Why there is no such moment."""
    typical_seconds: float | None = None
    longest_seconds: float | None = None
    """The most that it is allowed at any time of the week, for tools that take one fixed age."""
    days_off: tuple[int, ...] = ()
    """Monday is 0."""
    rests_daily: bool = False
    """Whether it is written only at certain hours."""

    def has_passed(self, now: datetime) -> bool:
        return self.late_after is not None and now > datetime.fromisoformat(self.late_after)
