"""What the plan asks of an engine."""

from pathlib import Path
from typing import Literal, Protocol

import pyarrow as pa

from lakelore.sources.catalogs.spark import quoted

FileFormat = Literal["arrow", "parquet"]


class SqlEngine(Protocol):
    """Keeps queries as named views. Every method raises `SqlError`."""

    name: str
    file_format: FileFormat
    """The format that the engine reads fastest."""

    def define(self, query: str) -> str:
        """Returns a view of a Spark SQL query over other views. Reads no rows."""

    def read_files(self, folder: Path, kind: FileFormat, schema: pa.Schema) -> str:
        """Returns a view of a folder's files."""

    def schema(self, view: str) -> pa.Schema: ...

    def fetch(self, view: str, limit: int) -> pa.Table: ...

    def evaluate(self, view: str) -> None:
        """Computes every value, only to see whether that fails."""

    def checksum(self, view: str) -> object:
        """Returns the result of `checksum_query`. Only those from one engine can be compared."""

    def write_parquet(self, view: str, folder: Path) -> None:
        """Writes the view's rows into a folder that does not exist yet."""


def checksum_query(view: str, schema: pa.Schema) -> str:
    """Sums a hash of each row. A hash skips nulls, so where they are is hashed too, and nested values as JSON."""
    names = [(quoted(field.name), pa.types.is_nested(field.type)) for field in schema]
    values = (f"to_json(named_struct('value', {name}))" if is_nested else name for name, is_nested in names)
    hashed = ", ".join([*values, *(f"{name} IS NULL" for name, _ in names)])
    return f"SELECT sum(CAST(xxhash64({hashed}) AS decimal(28, 0))) AS total FROM {view}"
