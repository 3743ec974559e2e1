"""How two tables differ."""

from typing import Literal

from lakelore.model.record import Json, Record
from lakelore.model.reports import Label
from lakelore.model.statistics import Value

KeySource = Literal["given", "declared", "found"]
RowChange = Literal["added", "removed", "changed"]


class ComparedTable(Record, frozen=True):
    name: str
    uri: str
    format: str
    version: int | None
    rows: int
    repeated_keys: int | None
    """Rows that repeat an earlier row's key. If files were not read, this is a lower bound, and None stands for 0."""
    null_keys: int | None
    """Rows with a null in the key, likewise."""


class SchemaChange(Record, frozen=True):
    """`before` and `after` are types, or for a column that was renamed, names."""

    kind: Literal["added", "removed", "retyped", "renamed"]
    column: str
    before: str | None = None
    after: str | None = None


class Figures(Record, frozen=True):
    """Statistics of the values that one side has and the other lacks. NaNs and infinities count only in `values`."""

    values: int
    nulls: int
    min: Value | None = None
    max: Value | None = None
    mean: float | None = None
    sum: Value | None = None


class ColumnDiff(Record, frozen=True):
    name: str
    changed: int
    before: Figures
    """Of its changed cells as they were, and the removed rows."""
    after: Figures
    """Of its changed cells as they are, and the added rows."""


class PartitionDiff(Record, frozen=True):
    """A changed row that moved counts in both its partitions."""

    values: dict[str, Label]
    added: int
    removed: int
    changed: int


class Example(Record, frozen=True):
    """Of a changed row, `old` and `new` have only the cells that changed."""

    change: RowChange
    key: Json
    old: Json | None
    new: Json | None


class Diff(Record, frozen=True, kw_only=True):
    old: ComparedTable
    new: ComparedTable
    key: list[str]
    """Empty if rows were compared whole."""
    key_source: KeySource | None
    added: int
    removed: int
    changed: int
    unchanged: int
    schema: list[SchemaChange]
    columns: list[ColumnDiff]
    partitions: list[PartitionDiff]
    examples: list[Example]
    withheld_columns: list[str]
    ignored_columns: list[str]
    shared_files: int
    """The files that both sides have, which were not read."""
    shared_rows: int
    rows_file: str | None
    notes: list[str]

    @property
    def differs(self) -> bool:
        return bool(self.added or self.removed or self.changed or self.schema)

    def __getitem__(self, name: str) -> ColumnDiff:
        return {column.name: column for column in self.columns}[name]
