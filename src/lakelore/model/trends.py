"""How each table's figures moved from run to run: the contents of `trends.json`."""

from collections.abc import Callable
from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace

from lakelore.model.checks import Incident
from lakelore.model.documents import FORMAT_VERSION
from lakelore.model.record import Record, from_millis, iso_time

# How a point was measured: from every row, from a sample, or from the row count that the metadata states.
Basis = Literal["exact", "sampled", "metadata"]
ChangeKind = Literal[
    "restored",
    "column_renamed",
    "column_added",
    "column_dropped",
    "column_retyped",
    "primary_key",
    "foreign_key",
    "rows",
    "nulls",
    "median",
    "share",
]
SCHEMA_CHANGES = ("column_renamed", "column_added", "column_dropped", "column_retyped")
KEY_CHANGES = ("primary_key", "foreign_key")
HOUR_MILLIS = 3_600_000


class Point(Record, frozen=True, array_like=True, gc=False):
    """One state of a table. A run that finds the table unchanged adds no point."""

    seen_millis: int
    rows: int | None
    size_bytes: int | None
    basis: Basis
    version: int | None = None
    written_millis: int | None = None
    """The time of the last write of data, if the table has a history."""
    writes: int | None = None
    """The number of writes since the previous point. None when the history does not reach back that far."""

    @property
    def at(self) -> str:
        return iso_time(from_millis(self.seen_millis))

    @property
    def changed_millis(self) -> int:
        """The best known time at which the table reached this state."""
        return self.written_millis or self.seen_millis


class ColumnTrend(Record, frozen=True, omit_defaults=True, gc=False):
    """One column's figures over time.

    Each series ends at the table's last point, and may be shorter than the points. None marks a figure that was not
    measured exactly.
    """

    type: str
    nulls: tuple[int | None, ...] = ()
    medians: tuple[float | None, ...] = ()
    quartiles: tuple[float, float, float] | None = None
    shares: dict[str, float] | None = None
    """The shares of the common values. These and the quartiles come from the last exact measurement."""


class Change(Record, frozen=True, omit_defaults=True):
    """One change in a table between two runs.

    `before` and `after` hold types for columns, counts for rows, and shares from 0 to 1 for nulls and values.
    For a primary key they count the rows that break it, and for a foreign key they are the share of orphans.
    None means that the figure is not known. A rename has the old name and the new one as its `columns`, and a type
    `before` only if the old column is gone. For a table that was restored, `before` is the time when it was dropped.
    """

    kind: ChangeKind
    columns: tuple[str, ...] = ()
    before: str | int | float | None = None
    after: str | int | float | None = None
    subject: str | None = None
    """The value whose share moved, or a foreign key's parent table."""
    exact: bool = True


class ChangeSet(Record, frozen=True, omit_defaults=True):
    """The changes that one run found, most severe first. `at` is that run's `generatedAt`."""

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
    """The number of rows that break a primary key, or a foreign key's share of orphans."""
    parent: str | None = None
    parent_columns: tuple[str, ...] = ()
    parent_snapshot: str | None = None
    faults_when_sound: float | None = None
    """Set while an inferred key is broken. Its `faults` are then 0 if they cannot be counted."""


class TableTrend(Record, frozen=True, omit_defaults=True):
    snapshot: str
    points: Annotated[tuple[Point, ...], msgspec.Meta(min_length=1)]
    """The table's states, oldest first."""
    columns: dict[str, ColumnTrend]
    """The columns' trends, by the name of each column's profile."""
    changes: tuple[ChangeSet, ...] = ()
    """The change sets, newest first. Only the newest has changes in row count, since the points record those."""
    keys: tuple[KeyState, ...] = ()
    has_values: bool = False
    """Whether medians, quartiles and shares were allowed when it was last measured."""
    gone_at: str | None = None
    """The time of the first run that did not find the table."""
    hours: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]+$")] = "0"
    """The hours in which the table was written, kept only if it has more commits than are read.

    It is a hexadecimal bit set, in which bit n marks a write n hours before the last one.
    """
    incidents: tuple[Incident, ...] | None = None
    """Oldest first, or None if the table has not been judged. They are stored apart, in `incidents.json`."""

    def hours_written(self) -> list[float]:
        """Returns the middle of each hour with a write, in seconds since 1970, oldest first."""
        last, bits = (self.points[-1].written_millis or 0) // HOUR_MILLIS, f"{int(self.hours, 16):b}"
        return [(last - len(bits) + at + 1.5) * 3600 for at, bit in enumerate(bits) if bit == "1"]

    def changes_where(self, keep: Callable[[Change], bool]) -> tuple[ChangeSet, ...]:
        """Returns the change sets with only the changes that `keep` accepts. Sets that become empty are left out."""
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


class Recovery(Record, frozen=True):
    """A run found `trends.json` damaged or missing. `at` is that run's `generatedAt`."""

    at: str
    message: str


class Trends(Record, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    tables: dict[str, TableTrend]
    """Trends by qualified name, including failed and recently removed tables. An excluded table is under a digest."""
    last_recovery: Recovery | None = None


class Deadline(Record, frozen=True):
    late_after: str | None
    """The table is late from this moment, unless it is written again."""
    reason: str | None
    """Why there is no deadline, if `late_after` is None."""
    typical_seconds: float | None = None
    longest_seconds: float | None = None
    """The longest gap allowed at any time of the week, for tools that take one fixed age."""
    days_off: tuple[int, ...] = ()
    """The weekdays on which the table is not written. Monday is 0."""
    rests_daily: bool = False
    """Whether the table is written only at certain hours."""
    month_days: tuple[str, ...] = ()
    """For a table that is written monthly, the days in words, such as "last day"."""
    month_days_off: tuple[str, ...] = ()
    skipped_after: str | None = None
    """For a table with a schedule: a write after this moment is not the awaited load come late, but the next one."""
