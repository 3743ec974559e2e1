"""What code needs, besides a table's location, in order to read the rows that its page describes."""

from typing import Literal

from lakelore.model.record import Record

Library = Literal["deltalake", "polars", "pyarrow", "pyiceberg", "spark"]


class SearchRoot(Record, frozen=True):
    uri: str


class FolderRule(Record, frozen=True):
    """An entry of the setting `folders`."""

    glob: str
    layout: str


class Address(Record, frozen=True, omit_defaults=True):
    """How to find a table for which its location is not enough."""

    catalog: str | None = None
    """The scheme of the catalog that lists it, such as `uc`."""
    name: tuple[str, ...] = ()
    """The parts of its name in that catalog, or the one name that a search of `roots` gives it."""
    roots: tuple[SearchRoot, ...] = ()
    folders: tuple[FolderRule, ...] = ()
    has_strays: bool = False
    """Whether its folder holds files that lakelore leaves out, and that another library would read."""
