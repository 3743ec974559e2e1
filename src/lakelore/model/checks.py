"""The thresholds that `check` applies, and its findings."""

from typing import Literal, get_args

from lakelore.model.record import Record

TableFindingKind = Literal["late", "schema", "volume", "nulls", "key", "table"]
FindingKind = Literal[TableFindingKind, "run", "catalog"]
TABLE_FINDINGS: tuple[str, ...] = get_args(TableFindingKind)
# What was judged: a table's rows, the rows that one write inserted or deleted, the rows gained since the previous run,
# or the share of nulls in all rows or in the new ones.
Figure = Literal["rows", "inserted", "deleted", "gained", "nulls", "new_nulls"]


class Unusual(Record, frozen=True):
    figure: Figure
    value: float
    low: float
    high: float | None


class Thresholds(Record, frozen=True):
    """The thresholds of one table. A threshold that is None is learnt from the table's history."""

    ignore: frozenset[str] = frozenset()
    late_after: float | None = None
    """Seconds since the last write."""
    min_rows: int | None = None
    max_rows: int | None = None
    max_row_change: float | None = None
    max_nulls: float | None = None
    max_orphans: float = 0
    columns: dict[str, float] = {}  # noqa: RUF012 - msgspec copies empty defaults
    """The greatest share of nulls allowed, by column."""


class Finding(Record, frozen=True):
    kind: FindingKind
    message: str
    table: str | None = None
    columns: tuple[str, ...] = ()
    job: str | None = None


class CheckReport(Record, frozen=True, kw_only=True):
    format_version: int = 1
    generated_at: str
    tables: int
    jobs: int
    findings: list[Finding]
    notes: list[str]
