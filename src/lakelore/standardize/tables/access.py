"""The interfaces of the tables that a run reads and writes."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Protocol

import pyarrow as pa

from lakelore.model.schema import Column


class Input(Protocol):
    """A table to read, pinned to one version."""

    uri: str
    identity: str
    version: int | None
    columns: list[str]
    rows: int | None
    """The row count, if the table's metadata states it."""

    def describe_columns(self) -> list[Column]:
        """Returns the columns with their tags."""

    def reformatted_columns(self, names: set[str]) -> list[str]:
        """Returns which of these columns (in lower case) were parsed from CSV and now print differently."""

    def schema_view(self) -> str:
        """Returns a view that has the table's columns, without reading any row."""

    def view(self, mentioned: set[str]) -> str:
        """Returns a view of the rows, with at least the columns that `mentioned` names."""


@dataclass(frozen=True)
class Replacement:
    view: str
    descriptions: Mapping[str, str]
    metadata: Mapping[str, object]
    """What the commit records of the run."""
    personal: Collection[str] = ()
    """The columns to tag as personal."""


class Target(Protocol):
    uri: str
    identity: str
    not_null: list[str]

    def refuse_incompatible(self, schema: pa.Schema, descriptions: Mapping[str, str]) -> None:
        """Raises `CopyToStandardizedDataProductError` if rows of this schema cannot replace the table's."""

    def replace(self, commit: Replacement) -> int:
        """Replaces the table's contents in one commit, and returns its version."""
