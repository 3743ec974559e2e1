"""What depends on a table or a column, or what it depends on."""

from typing import Literal

from lakelore.model.record import Record

Direction = Literal["downstream", "upstream"]
Certainty = Literal["depends", "may depend"]
ImpactKind = Literal["table", "dataset", "column", "job", "dashboard", "join", "contract"]
"""A `dataset` is outside the lake, such as a dbt view. A `dashboard` is any of dbt's exposures."""


class Affected(Record, frozen=True, gc=False):
    kind: ImpactKind
    name: str
    certainty: Certainty
    """It `may depend` if some step on the way is known only between tables."""
    how: str
    owner: str | None
    path: tuple[str, ...]
    """From what was asked about to this."""
    columns: tuple[str, ...] = ()
    """Those of a table or a dataset that the column lineage leads to."""
    distance: int = 1
    """The number of steps to it. A long `path` is shortened, but this is not."""


class Impact(Record, frozen=True):
    table: str
    """What was asked about, which may also be another dataset, a job or a dashboard."""
    column: str | None
    direction: Direction
    affected: list[Affected]
    """By kind, and then the nearest first."""
    notes: list[str]
