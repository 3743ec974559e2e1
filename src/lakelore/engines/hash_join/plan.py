"""What a join of two tables is asked to do, and what an engine gives its work."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, NamedTuple, Protocol, TypeVar

from lakelore.lazy import lazy
from lakelore.sources.parsing import Map, ParsedTable
from lakelore.sources.table import DataFile, SparkRows, Table, count_rows, expected_rows_in

if TYPE_CHECKING:
    import pyarrow as pa

    from lakelore.engines.canonical import Words
    from lakelore.engines.hash_join.keys import Key, Mask, Positions

T = TypeVar("T")

_VALUES_AT_ONCE, _BYTES_AT_ONCE = 1 << 20, 8 << 20
_COLUMNS_AT_ONCE = 32


@dataclass(frozen=True)
class Side:
    """Some or all files of a table. A row's position is its number in a scan of them."""

    table: Table
    files: Sequence[DataFile] | None
    columns: Mapping[str, str]
    """The table's columns, by the names that both sides use for them."""

    @lazy
    def sizes(self) -> list[int]:
        """The live rows of each file. Rows that lie in no file count as one."""
        if self.files is None:
            return [count_rows(self.table)]
        return live_rows(self.table, self.files)


def column_groups(table: Table, names: Sequence[str]) -> list[Sequence[str]]:
    """A reader holds a page and a dictionary for each column, which in a wide table would take more than the rows."""
    if isinstance(table, ParsedTable | SparkRows) or len(names) <= _COLUMNS_AT_ONCE:
        return [names]
    size = _COLUMNS_AT_ONCE
    # Each group opens every file again. Small files need no such care.
    if files := table.read_snapshot().files:
        largest = max(files, key=lambda file: file.size)
        by_rows = _VALUES_AT_ONCE // (expected_rows_in([largest]) or 1)
        size = max(size, min(by_rows, len(names) * _BYTES_AT_ONCE // (largest.size or 1)))
    return [names[start : start + size] for start in range(0, len(names), size)]


def live_rows(table: Table, files: Sequence[DataFile]) -> list[int]:
    """Reads the footers and deletes of only those files whose row count the table does not state."""
    unknown = [file for file in files if file.live_rows is None]

    def count(file: DataFile) -> int:
        if file.rows is not None and file.read_deleted:
            return file.rows - len(file.read_deleted())
        return count_rows(table, [file])

    counted = unknown[0].location.map(count, unknown) if unknown else iter(())
    return [next(counted) if file.live_rows is None else file.live_rows for file in files]


@dataclass(frozen=True)
class Workspace:
    """What an engine lends to the work on one part."""

    bytes: int
    threads: int = 1
    map: Map = map
    check: Callable[[], None] = lambda: None
    """To be called between steps."""

    def run(self, tasks: Iterable[Callable[[], T]]) -> list[T]:
        return list(self.map(lambda task: task(), tasks))


class Stretch(NamedTuple):
    start: int
    stop: int
    scan: Callable[[Sequence[str]], Iterator["pa.RecordBatch"]]
    """Yields those of the columns that the side has."""


class Rows(Protocol):
    """The rows of one side in one part, in the order of their positions."""

    count: int

    def stretches(self, threads: int, marks: "Mask | None" = None) -> list[Stretch]:
        """Returns runs of rows that threads can scan side by side. Those without a marked row may be left out."""

    def column_groups(self, names: Sequence[str]) -> list[Sequence[str]]:
        """Splits the columns into those that are best scanned together."""

    def read_digests(self, stretch: Stretch, words: Sequence["Words"]) -> None:
        """Fills the arrays with what `Key.digests` gives."""

    def positions(self, rows: "Positions") -> "Positions":
        """Converts numbers within the part to positions within the side."""


@dataclass(frozen=True)
class HashJoin(Generic[T]):
    """Rows with equal keys come in the same part. Only rows that are equal throughout may be spread over several.

    Two equal rows, one of each side, may be left out, unless their key has a null or is that of other rows too.
    """

    old: Side
    new: Side
    key: "Key"
    work: Callable[[Rows, Rows, Workspace], Iterable[T]]
    """Gives the results for one part. It may run on another machine."""
    work_bytes: int
    """What the work holds for each row of either side."""
    carried: Sequence[str] = ()
    """The columns that the work scans."""
    carried_bytes: int = 0
    """Roughly what they take in a row."""
