"""What the plan asks of an engine."""

from pathlib import Path
from typing import Literal, Protocol

import pyarrow as pa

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

    def write_parquet(self, view: str, folder: Path) -> None:
        """Writes the view's rows into a folder that does not exist yet."""
