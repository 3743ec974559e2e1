"""What a run asks of storage."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import pyarrow as pa

from lakelore.model.schema import Column


class Input(Protocol):
    """A table to read, pinned to one version."""

    uri: str
    identity: str
    version: int | None
    columns: list[str]
    rows: int | None
    """Where its metadata states them."""

    def described(self) -> list[Column]:
        """Its columns with their tags."""

    def respelt(self, names: set[str]) -> list[str]:
        """Of these columns, in lower case, those whose values are no longer spelt as a CSV file has them."""

    def outline(self) -> str:
        """A view with its columns, for which no row is read."""

    def view(self, words: set[str]) -> str:
        """A view of its rows, with at least the columns that `words` name."""


@dataclass(frozen=True)
class Replacement:
    view: str
    descriptions: Mapping[str, str]
    note: Mapping[str, Any]
    """What the commit records of the run."""
    personal: Collection[str] = ()
    """The columns to tag as such."""


class Target(Protocol):
    uri: str
    identity: str
    not_null: list[str]

    def refuse_unfit(self, schema: pa.Schema, descriptions: Mapping[str, str]) -> None:
        """Raises `CopyToStandardizedDataProductError` if rows of this schema cannot replace the table's."""

    def replace(self, commit: Replacement) -> int:
        """In one commit. Returns its version."""
