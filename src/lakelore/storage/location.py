"""A file or folder, on disk or in an object store."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote

from lakelore.storage.prefetch import prefetch

T = TypeVar("T")
R = TypeVar("R")

PathOrUri = str | os.PathLike[str]
"""What a user gives for a location."""

REQUESTS_IN_FLIGHT = 16


class Listing(NamedTuple):
    """The names directly inside a folder. `links` are symbolic links to folders."""

    folders: list[str]
    files: list[str]
    links: list[str]


class FileInfo(NamedTuple):
    size: int
    modified: float


class Location(ABC):
    """Every method that touches storage raises `StorageError`."""

    remote: bool

    @property
    @abstractmethod
    def uri(self) -> str:
        """An absolute path or URI, unescaped, without credentials or a trailing slash."""

    @property
    def name(self) -> str:
        return self.uri.replace("\\", "/").rpartition("/")[2]

    @abstractmethod
    def __truediv__(self, relative: str) -> "Location": ...

    @property
    @abstractmethod
    def parent(self) -> "Location | None": ...

    def resolve(self, path: str) -> "Location":
        """An unescaped path from a table's metadata: relative to here, or absolute with the same options."""
        if path.startswith("file:"):
            return self._elsewhere(quote(path, safe="/:"))
        return self._elsewhere(path) if re.match(r"[a-z][a-z0-9]*://", path) else self / path

    @abstractmethod
    def _elsewhere(self, uri: str) -> "Location": ...

    @abstractmethod
    def native(self) -> tuple[str, dict[str, str]]:
        """The path or escaped URL, and options with today's credentials, for a library that does its own I/O."""

    @abstractmethod
    def identity(self) -> str:
        """The same text for every way of reaching this place."""

    @abstractmethod
    def list(self) -> Listing: ...

    @abstractmethod
    def stat(self) -> FileInfo: ...

    @abstractmethod
    def read(self, start: int = 0, length: int | None = None) -> bytes: ...

    @abstractmethod
    def open(self, expected_size: int) -> Any:
        """A `pyarrow.NativeFile` for random access."""

    @abstractmethod
    def create(self, data: bytes) -> bool:
        """Makes this file, whole or not at all. False when it is there already, and then nothing changes."""

    @abstractmethod
    def delete(self) -> None:
        """A file that is not there is no fault."""

    def map(self, read: Callable[[T], R], items: Iterable[T], ahead: int = REQUESTS_IN_FLIGHT) -> Iterator[R]:
        """`read` applied to each item in order; in an object store, `ahead` of them at once."""
        return prefetch(read, items, ahead, ahead) if self.remote else map(read, items)


def is_within(inner: str, outer: str) -> bool:
    """Tells whether one `identity` is another, or lies below it."""
    inner, outer = (each.replace(os.sep, "/").rstrip("/") + "/" for each in (inner, outer))
    return inner.startswith(outer)
