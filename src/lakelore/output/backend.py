"""The interface of the storage that holds an output folder."""

from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager
from posixpath import splitext
from typing import Protocol

from lakelore.errors import OutputError

_TEXT_TYPES = {".html": "html", ".css": "css", ".js": "javascript", ".md": "markdown"}
_OTHER_TYPES = {".json": "application/json", ".svg": "image/svg+xml"}


class Uri(str):
    """A URI in an object store. The `/` operator joins it as it does a `Path`."""

    def __truediv__(self, relative: str) -> "Uri":
        return Uri(f"{self}/{relative}")


class Backend(Protocol):
    """Paths are relative to the output. Every method raises `OutputError`."""

    def locked(self, name: str) -> AbstractContextManager[None]:
        """Locks other runs out with the file `name`. The lock of a killed run does not last forever."""

    def present(self, paths: Iterable[str]) -> list[str]: ...

    def read(self, path: str) -> bytes | None: ...

    def replace(self, path: str, data: bytes, *, durable: bool = False) -> None:
        """Replaces a file atomically, after every earlier change has finished."""

    def replace_soon(self, path: str, data: bytes) -> None: ...

    def delete(self, paths: Collection[str]) -> None: ...


def busy(output: object) -> OutputError:
    return OutputError(f"Another lakelore run is writing to {output}. Wait for it to end, or choose another output.")


def content_type(path: str) -> str:
    """Everything in a catalog is UTF-8 text."""
    suffix = splitext(path)[1]
    return _OTHER_TYPES.get(suffix) or f"text/{_TEXT_TYPES.get(suffix, 'plain')}; charset=utf-8"
