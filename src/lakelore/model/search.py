"""What a search of a catalog finds."""

from typing import Literal

from lakelore.model.record import Record

MatchKind = Literal["table", "column", "term", "job", "dataset", "dashboard"]


class Match(Record, frozen=True):
    kind: MatchKind
    name: str
    """For a column, its table's."""
    column: str | None = None
    type: str | None = None
    description: str | None = None
    values: tuple[str, ...] = ()
    """Those of the column's shown values that match."""
    deprecated: bool = False
    labels: tuple[str, ...] = ()
    """Those of its owner, tags and glossary terms that match, such as "owner: finance"."""
    error: str | None = None
    """For a table, why the last run could not read it."""


class Matches(Record, frozen=True):
    query: str
    corrected: str | None
    """The words that were searched for instead, if some seemed mistyped."""
    total: int
    has_every_word: bool
    """False if nothing had every word, so that these have only some."""
    matches: list[Match]
    """The best ones, best first."""
