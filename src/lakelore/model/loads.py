"""The record of one table's loads: the rows that each added and removed, and what was unusual about them."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from lakelore.model.checks import Alert
from lakelore.model.documents import FORMAT_VERSION
from lakelore.model.record import Record

ColumnKind = Literal["number", "text", "boolean", "time", "other"]
# A load brings new rows, replaces old ones, only removes some, or leaves little of the table as it was.
Mode = Literal["append", "update", "delete", "whole"]
Rule = Literal[
    "deleted",
    "restated",
    "repeats",
    "future",
    "old",
    "ahead",
    "missing",
    "volume",
    "nulls",
    "blanks",
    "constant",
    "negatives",
    "zeros",
    "size",
    "relative_size",
    "form",
    "length",
    "appeared",
    "share",
    "commonest",
    "vanished",
    "median",
    "spread",
    "low",
    "high",
    "deviation",
]
"""From the likeliest cause of an incident to the likeliest symptom."""


class Days(Record, frozen=True, array_like=True):
    """Where a column's dates lie, in days since 1970."""

    early: int
    """The day of the row that 5% of the rows precede."""
    median: int
    late: int
    """The day of the row that 5% of the rows follow."""
    latest: dict[int, int]
    """The rows of each of the latest days."""

    @property
    def last(self) -> int:
        return max(self.latest)


class LoadColumn(Record, frozen=True, omit_defaults=True):
    """One column's figures in the rows of one load. None marks a figure that is withheld or was not measured."""

    kind: ColumnKind
    values: int
    nulls: int = 0
    blanks: int = 0
    """The values that are empty text, NaN or infinite."""
    distinct: int = 0
    commonest: int | None = None
    """The rows of the most common value."""
    length: float | None = None
    forms: dict[str, float] | None = None
    """The shares of the text that have each trait, such as a digit. These and the mean length come from 512 rows."""
    zeros: int | None = None
    negatives: int | None = None
    size: tuple[float, float] | None = None
    """The mean and the deviation of the logarithms of the numbers other than zero, without their signs."""
    relative_size: tuple[float, float] | None = None
    """Stands in for a `size` that is withheld: the same, less the mean of an earlier load that is not on record."""
    deciles: tuple[float, float, float] | None = None
    """The first decile, the median and the last decile."""
    is_rough: bool = False
    """Whether the first and the last decile are guessed from a document's quartiles."""
    deviation: float | None = None
    common: dict[str, int] | None = None
    """The rows of each common value."""
    days: Days | None = None


class Signal(Record, frozen=True, omit_defaults=True):
    """One unusual figure of a load. `value`, `low`, `high` and `subject` are None where they are withheld."""

    rule: Rule
    column: str | None = None
    value: float | None = None
    low: float | None = None
    high: float | None = None
    """With `low`, the range of the earlier loads."""
    subject: str | None = None
    """The value or the trait whose share moved."""
    gross: bool = False
    """Whether it is so far out that it is no precedent for later loads."""
    in_growth: bool = False
    """Whether it is a figure of the rows that a rewritten table gained."""


class Load(Record, frozen=True, omit_defaults=True, kw_only=True):
    """A commit, a delete and the append that follows it, a run of many commits, or the plain files of one delivery."""

    written_millis: int
    seen_millis: int | None = None
    """When `generate` came upon it. None for one that was taken from the table's history, to compare with."""
    version: int | None = None
    commits: int = 1
    mode: Mode
    added: int
    removed: int = 0
    """A row that was only copied to another file is neither added nor removed. An updated one is both."""
    copied: int = 0
    repeated: int | None = None
    """The added rows that equal another of them, or a row that the table had."""
    columns: dict[str, LoadColumn] = {}  # noqa: RUF012 - msgspec copies empty defaults
    """The figures of the added rows. In the mode `whole`, those are all rows."""
    removed_columns: dict[str, LoadColumn] = {}  # noqa: RUF012
    partition_count: int = 0
    """How many partitions lost rows."""
    partitions: tuple[dict[str, str], ...] = ()
    """The values of the first few of them."""
    signals: tuple[Signal, ...] = ()
    from_document: bool = False
    """Whether it has the figures of the table's document, and was not counted on its own."""

    @property
    def is_baseline(self) -> bool:
        """Whether it is no write, but the state of the table with which its first rewrite is compared."""
        return self.from_document and self.seen_millis is None


class Position(Record, frozen=True, omit_defaults=True):
    """The state of a table up to which its loads are on record."""

    rows: int
    marker: str | None = None
    version: int | None = None
    written: str | None = None
    """The time of that commit, or else of the document. It tells a table that was made anew."""
    files: bytes | None = None
    """Short digests of the files of a table that keeps no versions."""


class LoadHistory(Record, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    position: Position
    loads: tuple[Load, ...] = ()
    """Oldest first."""
    is_backfilled: bool = False
    """Whether the table's history has given all that is wanted of it."""
    error: str | None = None
    """Why the latest loads are not on record."""


class LoadVerdict(NamedTuple):
    alerts: Sequence[Alert] = ()
    covers_volume: bool = False
    """Whether the loads say all that the table's row counts and commits could."""
