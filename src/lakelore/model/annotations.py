"""What a team says about its tables: in `lakelore.yaml`, in data contracts and in dbt."""

from collections.abc import Iterable, Mapping
from typing import Literal

from msgspec.structs import replace

from lakelore.model.keys import DeclaredForeignKey
from lakelore.model.record import Json, Record
from lakelore.model.schema import Column

Origin = Literal["dbt", "contract", "settings"]
"""Where sources disagree, the later one here wins."""


class Link(Record, frozen=True):
    url: str
    title: str | None = None


class Annotation(Record, frozen=True, kw_only=True, omit_defaults=True):
    """What can be said of a table or a column. None means that nothing was said."""

    description: str | None = None
    """In Markdown."""
    owners: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    links: tuple[Link, ...] = ()
    terms: tuple[str, ...] = ()
    """The entries of the glossary that it is about."""
    deprecated: bool | None = None
    deprecation_note: str | None = None
    personal: bool | None = None
    """Only the settings can say False. For a table it holds for every column."""

    @property
    def owner(self) -> str | None:
        return ", ".join(self.owners) or None


class ContractUse(Record, frozen=True):
    """A data contract that makes promises about a table."""

    name: str
    columns: tuple[str, ...] = ()
    """Every column that it names, in its schema or in a rule."""
    owner: str | None = None


class TableAnnotation(Annotation, frozen=True, kw_only=True, omit_defaults=True):
    columns: dict[str, Annotation] = {}  # noqa: RUF012 - msgspec copies empty defaults
    """By name, with dots for a nested field."""
    primary_key: tuple[str, ...] = ()
    unique_keys: tuple[tuple[str, ...], ...] = ()
    """Other columns, or sets of them, that are declared unique."""
    foreign_keys: tuple[DeclaredForeignKey, ...] = ()
    """Each parent has its qualified name in the catalog."""
    contracts: tuple[ContractUse, ...] = ()
    origins: tuple[Origin, ...] = ()


class OwnColumn(Record, frozen=True):
    description: str | None
    tags: Json


def with_notes(columns: Iterable[Column], notes: Mapping[str, OwnColumn], prefix: str = "") -> list[Column]:
    """Returns the columns with these descriptions and tags, which are by dotted name."""

    def noted(column: Column) -> Column:
        name = prefix + column.name
        if column.children:
            column = replace(column, children=tuple(with_notes(column.children, notes, f"{name}.")))
        return replace(column, description=note.description, tags=note.tags) if (note := notes.get(name)) else column

    return list(map(noted, columns) if notes else columns)


class OwnMetadata(Record, frozen=True, kw_only=True):
    """What the table itself says where annotations lie over it, so that they can be taken off without a scan."""

    description: str | None
    owner: str | None
    primary_key: list[str]
    foreign_keys: list[DeclaredForeignKey]
    columns: dict[str, OwnColumn]
    inputs: str = ""
    """The digest of what was said. While it stays the same, the annotations need not be laid again."""


class Term(Record, frozen=True):
    name: str
    description: str | None = None
    synonyms: tuple[str, ...] = ()


class Unmatched(Record, frozen=True):
    """Something that a source describes, and that the lake does not have."""

    origin: Origin
    name: str
    reason: str


class Annotations(Record, frozen=True, kw_only=True):
    """`annotations.json`: what is said about the whole catalog. A table's annotations are in its own document."""

    format_version: int = 1
    glossary: tuple[Term, ...] = ()
    contracts: dict[str, tuple[ContractUse, ...]] = {}  # noqa: RUF012 - msgspec copies empty defaults
    """By table."""
    unmatched: tuple[Unmatched, ...] = ()
    personal: dict[Origin, dict[str, list[str]]] = {}  # noqa: RUF012
    """The columns that each source marks, by table. A run that is not given that source keeps them."""
