"""How many rows some commits wrote or deleted, without those that they only copied to new files."""

from collections.abc import Iterable

import msgspec

from lakelore.model.commits import Commit
from lakelore.sources.changes import stored_table
from lakelore.sources.table import Table


def committed_rows(table: Table, commits: Iterable[Commit], is_delete: bool) -> list[int | None]:
    """Returns a count for each write among the commits, or None where its commit does not tell."""
    writes = [each for each in commits if each.data_change or each.rows]
    if table.format == "iceberg" and not is_delete:  # PyIceberg overwrites by deleting and then appending.
        writes = [each for each in writes if each.operation != "DELETE"]
    return [_rows_of(each, is_delete, table) for each in writes]


def _rows_of(commit: Commit, is_delete: bool, table: Table) -> int | None:
    # These count rows that were only copied to a new file among those that they wrote or deleted.
    rewrote = table.format == "iceberg" and {"added-records", "deleted-records"} <= commit.metrics.keys()
    if rewrote or (commit.operation == "WRITE" and commit.metrics.get("numCopiedRows")):
        return None
    counts = [count for kind, count in (commit.rows or {}).items() if (kind == "deleted") == is_delete]
    is_plain_write = commit.operation == "WRITE" and commit.parameters.get("predicate") in (None, "", "[]")
    if (counts == [None] and is_plain_write) or (commit.operation == "CREATE TABLE" and not is_delete):
        counts = _rows_in_added_files(table, commit.version)
    return total(counts) if counts else None


def _rows_in_added_files(table: Table, version: int) -> list[int | None]:
    """Polars leaves the metrics out of its Delta commits."""
    if not (stored := stored_table(table)):
        return [None]
    actions = msgspec.json.Decoder().decode_lines((stored.root / f"_delta_log/{version:020}.json").read())
    added = (action["add"] for action in actions if action.get("add"))
    return [0, *(msgspec.json.decode(file.get("stats") or "{}").get("numRecords") for file in added)]


def total(counts: list[int | None]) -> int | None:
    return None if None in counts else sum(filter(None, counts))
