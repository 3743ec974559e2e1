"""How a table's rows lie in its files."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from lakelore.errors import LakeloreError
from lakelore.model.documents import ValuesPolicy
from lakelore.model.fact import Fact
from lakelore.model.reports import FileSizes, Partition
from lakelore.model.schema import Column
from lakelore.privacy.masking import publishable_error
from lakelore.sources.table import NOT_FOR_VIEWS, DataFile, Snapshot, Table, count_rows
from lakelore.stats.quantiles import quantile_of

T = TypeVar("T")


def attempt(measure: Callable[[], Fact[T]], policy: ValuesPolicy) -> Fact[T]:
    try:
        return measure()
    except LakeloreError as error:
        return Fact.unavailable("exact", publishable_error(str(error), policy))


def layout_facts(
    table: Table, snapshot: Snapshot, columns: Sequence[Column], name: str, policy: ValuesPolicy
) -> dict[str, Any]:
    if not snapshot.lists_files:
        reason = (
            NOT_FOR_VIEWS if snapshot.object_type == "VIEW" else snapshot.unreadable or "The source does not list files"
        )
        return dict.fromkeys(("file_sizes", "partitions", "deleted_rows"), Fact.unavailable("metadata", reason))
    sizes = sorted(file.size for file in snapshot.files)
    return {
        "file_sizes": Fact(_spread(sizes), "derived") if sizes else Fact.unavailable("derived", "There are no files"),
        "partitions": attempt(lambda: _partitions(table, snapshot.files, columns, name, policy), policy),
        "deleted_rows": attempt(lambda: _deleted_rows(snapshot.files), policy),
    }


def _spread(ascending: list[int]) -> FileSizes:
    p25, median, p75 = (quantile_of(ascending, percent) for percent in (25, 50, 75))
    return FileSizes(ascending[0], p25, median, p75, ascending[-1])


def _deleted_rows(files: Sequence[DataFile]) -> Fact[int]:
    unstated = [file.read_deleted for file in files if file.deleted_rows is None and file.read_deleted]
    total = sum(file.deleted_rows or 0 for file in files) + sum(len(read()) for read in unstated)
    return Fact(total, "exact" if unstated else "metadata")


def _partitions(
    table: Table, files: Sequence[DataFile], columns: Sequence[Column], name: str, policy: ValuesPolicy
) -> Fact[tuple[Partition, ...]]:
    """The largest first."""
    groups: dict[tuple[tuple[str, Any], ...], list[DataFile]] = defaultdict(list)
    for file in files:
        if file.partition or file.placed_by:
            values = {key: _plain(value.as_py()) for key, value in file.partition.items()}
            groups[(*values.items(), *((key, _plain(value)) for key, value in file.placed_by.items()))].append(file)
    if not groups:
        return Fact((), "metadata")
    from lakelore.privacy.rarity import publishable_labels

    counts = {key: [file.live_rows for file in members] for key, members in groups.items()}
    rows = {
        key: count_rows(table, groups[key]) if None in stated else sum(filter(None, stated))
        for key, stated in counts.items()
    }
    by_column: dict[str, Counter[Any]] = defaultdict(Counter)
    for key, total in rows.items():
        for column, value in key:
            by_column[column][value] += total
    known = {column.name: column for column in columns}

    def column_for(key: str) -> Column:
        kind = "STRING" if any(isinstance(value, str) for value in by_column[key]) else "INT"
        return known.get(key) or Column(key, kind, kind.lower(), True, 0)

    labels = {key: publishable_labels(column_for(key), name, totals, policy) for key, totals in by_column.items()}
    partitions = (
        Partition(
            {column: labels[column][value] for column, value in key},
            len(members),
            rows[key],
            sum(f.size for f in members),
        )
        for key, members in groups.items()
    )
    source = "exact" if any(None in stated for stated in counts.values()) else "metadata"
    return Fact(tuple(sorted(partitions, key=lambda partition: -partition.rows)), source)  # type: ignore[arg-type]


def _plain(value: Any) -> Any:
    """As JSON can hold it."""
    if isinstance(value, bytes):
        return f"0x{value.hex()}"
    return value if value is None or isinstance(value, int | str) else getattr(value, "isoformat", value.__str__)()
