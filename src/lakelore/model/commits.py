"""A table's history, and what it says about freshness."""

from typing import Literal

import msgspec

from lakelore.model.record import Json, Record

RowKind = Literal["inserted", "updated", "deleted"]


class Commit(Record, frozen=True, kw_only=True):
    version: int
    timestamp: str
    operation: str | None
    parameters: Json
    description: str | None
    engine_info: str | None = msgspec.field(name="engine_info")
    data_change: bool
    metrics: dict[str, int]
    rows: dict[RowKind, int | None] | None
    """Row counts of each kind that this operation reports. None when its metrics could not be read."""


class Freshness(Record, frozen=True):
    last_write: str
    seconds_since_last_write: float
    typical_interval_seconds: float | None
    interval_gaps: int
    burst_gap_seconds: int | None
    data_commits: int
    ratio: float | None
