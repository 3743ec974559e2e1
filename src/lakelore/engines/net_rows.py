"""The rows that a change truly added and removed. A row that was only copied to a new file is neither."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

from lakelore.engines.engine import Engine
from lakelore.engines.hash_join.plan import HashJoin, Side
from lakelore.sources.changes import Change
from lakelore.sources.selections import of_files, part_of_file
from lakelore.sources.table import DataFile, Table

if TYPE_CHECKING:
    from lakelore.engines.hash_join.row_set import RowSet

# A row takes a quarter of this. Other tables of the run share the memory.
_WORK_BYTES = 128


class NetRows(NamedTuple):
    """An updated row is one removed and one added. Each table has only the files that hold such rows."""

    added: Table
    removed: Table
    copied: int


def net_rows(engine: Engine, table: Table, change: Change) -> NetRows:
    """Compares whole rows as multisets, and reads none unless a partition both lost a file and gained one.

    A column that only one version has is null in the other.
    """
    earlier = change.earlier or table
    went, came = _in_same_partitions(change.went, change.came)
    if not went or not came:
        return NetRows(of_files(table, change.came), of_files(earlier, change.went), 0)
    from lakelore.engines.hash_join.keys import Key
    from lakelore.engines.hash_join.matching import open_rows
    from lakelore.engines.hash_join.row_set import RowSet
    from lakelore.sources.column_pairs import pair_columns

    pairs = pair_columns(earlier.read_snapshot().schema, table.read_snapshot().schema, by_id=True)
    old = Side(earlier, went, {name: field.name for name, (field, _) in pairs.items() if field})
    new = Side(table, came, {name: field.name for name, (_, field) in pairs.items() if field})
    retyped = {name for name, (before, after) in pairs.items() if before and after and before.type != after.type}
    key, unmatched = Key((), list(pairs), retyped=retyped), [RowSet(sum(side.sizes)) for side in (old, new)]
    for found in engine.join(HashJoin(old, new, key, partial(open_rows, key), _WORK_BYTES)):
        for its, positions in zip(unmatched, found, strict=True):
            its.add(positions)
    removed, added = _parts_of_files(old, unmatched[0]), _parts_of_files(new, unmatched[1])
    return NetRows(
        of_files(table, [*_others(change.came, came), *added]),
        of_files(earlier, [*_others(change.went, went), *removed]),
        sum(new.sizes) - len(unmatched[1]),
    )


def _in_same_partitions(went: Sequence[DataFile], came: Sequence[DataFile]) -> tuple[list[DataFile], list[DataFile]]:
    """Leaves out the files whose partition values show that the other side has none of their rows."""
    if not went or not came:
        return [], []
    from lakelore.sources.identities import partition_key

    if len({tuple((name, value.type) for name, value in file.partition.items()) for file in (*went, *came)}) > 1:
        return list(went), list(came)
    both = set(map(partition_key, went)) & set(map(partition_key, came))
    return [file for file in went if partition_key(file) in both], [
        file for file in came if partition_key(file) in both
    ]


def _others(files: Sequence[DataFile], chosen: Sequence[DataFile]) -> list[DataFile]:
    known = set(map(id, chosen))
    return [file for file in files if id(file) not in known]


def _parts_of_files(side: Side, rows: "RowSet") -> Iterator[DataFile]:
    import numpy as np

    for file, start, size in zip(side.files or (), accumulate(side.sizes, initial=0), side.sizes, strict=False):
        if count := np.count_nonzero(marks := rows.marks(start, size)):
            yield part_of_file(file, np.packbits(marks, bitorder="little").tobytes(), int(count))
