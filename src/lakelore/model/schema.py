"""The columns of a table."""

from collections.abc import Iterable, Iterator

from lakelore.model.record import Json, Record

FieldPath = tuple[str, ...]


class Column(Record, frozen=True):
    name: str
    data_type: str
    data_type_display: str
    nullable: bool
    ordinal_position: int
    precision: int | None = None
    scale: int | None = None
    partitioned: bool = False
    description: str | None = None
    tags: Json = {}  # noqa: RUF012 - msgspec copies empty defaults
    children: "tuple[Column, ...] | None" = None


def column_paths(columns: Iterable[Column], into_collections: bool = False) -> Iterator[tuple[Column, ...]]:
    """Yields each column and each field of its structs, parents first, as the columns that lead to it."""
    for column in columns:
        yield (column,)
        if column.children and (into_collections or column.data_type == "STRUCT"):
            yield from ((column, *path) for path in column_paths(column.children, into_collections))


def path_of(columns: Iterable[Column]) -> FieldPath:
    return tuple(column.name for column in columns)
