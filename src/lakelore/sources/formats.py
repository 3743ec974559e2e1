"""What differs between formats beyond how they are read. Other packages look it up here, and never test a name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from lakelore.sources.text.files import is_text_file

NOT_FOR_VIEWS = "Not available for views"


class Address(NamedTuple):
    """Where a table is. Each part is a Python literal."""

    uri: str
    name: str
    metadata_file: str | None
    is_pattern: bool


Snippets = list[tuple[str, str]]
"""Each library's name, and the Python that reads a table with it."""


def _in_session(table: Address) -> Snippets:
    return [("Spark", f"table = spark.table({table.name})")]


def _spark(name: str, uri: str) -> tuple[str, str]:
    return "Spark", f'table = spark.read.format("{name}").load({uri})'


def _polars(call: str) -> tuple[str, str]:
    return "Polars", f"import polars as pl\n\ntable = pl.{call}"


def _delta(table: Address) -> Snippets:
    pandas = f"from deltalake import DeltaTable\n\ntable = DeltaTable({table.uri}).to_pandas()"
    return [_polars(f"scan_delta({table.uri})"), ("pandas", pandas), _spark("delta", table.uri)]


def _iceberg(table: Address) -> Snippets:
    if not table.metadata_file:
        return _in_session(table)
    scan = f"StaticTable.from_metadata({table.metadata_file}).scan().to_arrow()"
    pyiceberg = f"from pyiceberg.table import StaticTable\n\ntable = {scan}"
    return [("PyIceberg", pyiceberg), _spark("iceberg", table.metadata_file)]


def _parquet(table: Address) -> Snippets:
    if table.is_pattern:
        snippets = [_polars(f"scan_parquet({table.uri})"), _spark("parquet", table.uri)]
        return [(library, f"{code}  # The pattern may match other tables' files too.") for library, code in snippets]
    arrow = f'import pyarrow.dataset as ds\n\ntable = ds.dataset({table.uri}, partitioning="hive").to_table()'
    return [("PyArrow", arrow), _spark("parquet", table.uri)]


def _orc(table: Address) -> Snippets:
    dataset = f'ds.dataset({table.uri}, format="orc", partitioning="hive")'
    arrow = f"import pyarrow.dataset as ds\n\ntable = {dataset}.to_table()"
    return [_spark("orc", table.uri)] if table.is_pattern else [("PyArrow", arrow), _spark("orc", table.uri)]


def _csv(table: Address) -> Snippets:
    spark = "Spark", f"table = spark.read.csv({table.uri}, header=True, inferSchema=True)"
    return [spark] if _is_folder(table) else [_polars(f"scan_csv({table.uri}, glob={table.is_pattern})")]


def _json_lines(table: Address) -> Snippets:
    return [_spark("json", table.uri) if _is_folder(table) else _polars(f"scan_ndjson({table.uri})")]


def _is_folder(table: Address) -> bool:
    """Polars does not read partition values from the folders of text files."""
    return not (table.is_pattern or is_text_file(table.uri[1:-1]))


_DELTA_NOTES = (
    "The log keeps commits for delta.logRetentionDuration. The counts cover only the window above.",
    "Rows that WRITE (overwrite) replaces do not count as deleted.",
)


@dataclass(frozen=True)
class Format:
    snippets: Callable[[Address], Snippets] = _in_session
    history_notes: tuple[str, ...] = _DELTA_NOTES
    """Caveats to show with the table's history. A Spark session describes any history in Delta's terms."""
    no_history: str | None = None
    """The reason why the format has no history, if the usual one does not fit."""
    is_stored: bool = True
    has_delta_settings: bool = False
    has_plain_files: bool = False
    """Whether another engine can read its data files as ordinary Parquet."""
    guesses_types: bool = False
    """Whether the format stores text, from which the columns' types are inferred."""
    hidden_columns: tuple[str, ...] = ()
    """The format's own columns, which Spark reads and lakelore leaves out."""


_FORMATS = {
    "delta": Format(_delta, has_delta_settings=True, has_plain_files=True),
    "iceberg": Format(
        _iceberg,
        history_notes=(
            "Expired snapshots are not included. The counts cover only the window above.",
            "Rows that OVERWRITE copies into a new file count as both deleted and inserted.",
        ),
    ),
    "hudi": Format(
        lambda table: [_spark("hudi", table.uri)],
        history_notes=(
            "Archived commits are not included. The counts cover only the window above.",
            "Rows that an overwrite replaces do not count as deleted.",
        ),
    ),
    "parquet": Format(_parquet, has_plain_files=True),
    "orc": Format(_orc),
    "csv": Format(_csv, guesses_types=True),
    "jsonl": Format(_json_lines),
    "view": Format(no_history=NOT_FOR_VIEWS, is_stored=False, has_delta_settings=True),
    "unknown": Format(is_stored=False, has_delta_settings=True),
}


def format_named(name: str) -> Format:
    """Returns the defaults for an unknown name, since a catalog may name a format that lakelore does not know."""
    return _FORMATS.get(name, Format())
