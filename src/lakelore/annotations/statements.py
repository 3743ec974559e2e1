"""How a source hands in what it knows, and how the sources are weighed against each other."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar, get_args

from msgspec.structs import asdict

from lakelore.model.annotations import Annotation, Annotations, Origin, TableAnnotation
from lakelore.model.record import Json
from lakelore.model.schema import Column
from lakelore.privacy.personal_tags import is_tagged

T = TypeVar("T")


class Statement(NamedTuple):
    """What one source says about some tables. Its columns may be in any letter case, or globs."""

    origin: Origin
    source: str
    """What a message calls it, such as `The contract orders.odcs.yaml`."""
    tables: Sequence[str]
    """Their qualified names."""
    annotation: TableAnnotation
    is_inferred: bool = False
    """Whether it only has personal marks that follow from other statements. Their columns may not exist."""


def is_personal_mark(description: str | None, tags: Json) -> bool:
    """Reads them as a column's own comment and tags would be read."""
    return is_tagged(Column("", "STRING", "string", True, 0, description=description, tags=tags))


def kept_marks(earlier: Annotations, origin: Origin) -> Iterator[Statement]:
    """Yields the personal marks of a source that an earlier run was given."""
    for table, columns in earlier.personal.get(origin, {}).items():
        marks = TableAnnotation(columns=dict.fromkeys(columns, Annotation(personal=True)))
        yield Statement(origin, "", [table], marks, is_inferred=True)


def weakest_first(statements: Iterable[Statement]) -> list[Statement]:
    """Statements of one origin keep their order."""
    return sorted(statements, key=lambda statement: get_args(Origin).index(statement.origin))


def merged(said: Sequence[Annotation]) -> Annotation:
    """The last one to say something wins. Tags, links and terms add up."""
    if len(said) == 1 and type(said[0]) is Annotation and said[0].deprecated is not False:
        return said[0]
    deprecation = next((each for each in reversed(said) if each.deprecated is not None), Annotation())
    return Annotation(
        description=_last(each.description for each in said),
        owners=_last(each.owners for each in said) or (),
        tags=_each_once(each.tags for each in said),
        links=tuple({link.url: link for each in said for link in each.links}.values()),
        terms=_each_once(each.terms for each in said),
        deprecated=deprecation.deprecated or None,
        deprecation_note=deprecation.deprecation_note,
        personal=next((each.personal for each in reversed(said) if each.personal is not None), None),
    )


def merged_tables(said: Sequence[TableAnnotation]) -> TableAnnotation:
    """Leaves out the columns, which only the table's schema can pair up."""
    foreign_keys = {frozenset(map(str.lower, key.columns)): each for each in said for key in each.foreign_keys}
    return TableAnnotation(
        **asdict(merged(said)),
        primary_key=_last(each.primary_key for each in said) or (),
        unique_keys=_each_once(each.unique_keys for each in said),
        foreign_keys=_each_once(
            [key for key in each.foreign_keys if foreign_keys[frozenset(map(str.lower, key.columns))] is each]
            for each in said
        ),
        contracts=_each_once(each.contracts for each in said),
    )


def _last(values: Iterable[T | None]) -> T | None:
    return next(filter(None, reversed(list(values))), None)


def _each_once(groups: Iterable[Iterable[T]]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(item for group in groups for item in group))
