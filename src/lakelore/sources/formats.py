"""What differs between formats beyond how they are read. Other packages look it up here, and never test a name."""

from dataclasses import dataclass

NOT_FOR_VIEWS = "Not available for views"

_HUDI_FIELDS = ("commit_time", "commit_seqno", "record_key", "partition_path", "file_name")
_DELTA_NOTES = (
    "The log keeps commits for delta.logRetentionDuration. The counts cover only the window above.",
    "Rows that WRITE (overwrite) replaces do not count as deleted.",
)


@dataclass(frozen=True)
class Format:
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
    "delta": Format(has_delta_settings=True, has_plain_files=True),
    "iceberg": Format(
        history_notes=(
            "Expired snapshots are not included. The counts cover only the window above.",
            "Rows that OVERWRITE copies into a new file count as both deleted and inserted.",
        ),
    ),
    "hudi": Format(
        history_notes=(
            "Archived commits are not included. The counts cover only the window above.",
            "Rows that an overwrite replaces do not count as deleted.",
        ),
        hidden_columns=tuple(f"_hoodie_{name}" for name in _HUDI_FIELDS),
    ),
    "parquet": Format(has_plain_files=True),
    "orc": Format(),
    "csv": Format(guesses_types=True),
    "jsonl": Format(),
    "view": Format(no_history=NOT_FOR_VIEWS, is_stored=False, has_delta_settings=True),
    "unknown": Format(is_stored=False, has_delta_settings=True),
}


def format_named(name: str) -> Format:
    """Returns the defaults for an unknown name, since a catalog may name a format that lakelore does not know."""
    return _FORMATS.get(name, Format())
