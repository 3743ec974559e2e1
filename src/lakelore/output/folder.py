"""A folder or a bucket's prefix that lakelore writes into, and shares with files that are not its own."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from lakelore.errors import OutputError
from lakelore.model.documents import FORMAT_VERSION
from lakelore.model.record import Record, from_json, to_json
from lakelore.output.backend import Backend, Uri
from lakelore.output.disk import DiskBackend
from lakelore.output.first_release import files_of_first_release
from lakelore.storage.location import PathOrUri
from lakelore.storage.locator import Locator

T = TypeVar("T")

MANIFEST = ".lakelore-files.json"
MANIFEST_COPY = "lakelore-files.json"
"""A catalog has the list twice, since `cp out/*` and many uploaders leave out hidden files."""
_LOCK = ".lakelore.lock"
_OWN_FORMAT = b'{\n  "formatVersion": %d,' % FORMAT_VERSION
_NO_NAMES = frozenset({"", ".", ".."})


class _Stamp(Record, frozen=True):
    format_version: int = 0


class _Manifest(Record, frozen=True):
    format_version: int
    files: list[str]


class OutputFolder:
    """Records each path before writing it, replaces files whole, and deletes only what it recorded.

    `path` is a `Path` or a `Uri`. Every method raises `OutputError`.
    """

    def __init__(self, location: PathOrUri, locator: Locator | None = None) -> None:
        self._location = (locator or Locator()).locate(location)
        self.path: Path | Uri
        self._files: Backend
        if self._location.remote:
            from lakelore.output.bucket import BucketBackend

            self.path, self._files = Uri(self._location.uri), BucketBackend(self._location)
        else:
            self.path = Path(self._location.uri)
            self._files = DiskBackend(self.path)
        self._owned: set[str] = set()
        self._written: set[str] = set()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other runs out."""
        with self._files.locked(_LOCK):
            self._owned, self._written = self.read_owned(), set()
            yield
            if "catalog.json" in self._owned and self._files.read(MANIFEST_COPY) != (listed := _listed(self._owned)):
                self._files.replace(MANIFEST_COPY, listed)

    def has(self, path: str) -> bool:
        return bool(self._files.present([path]))

    def check(self, paths: Iterable[str]) -> None:
        """Raises if writing these paths would replace someone else's file, or a newer lakelore's. Changes nothing."""
        owned = self.read_owned()
        if present := self._files.present(set(paths) - owned):
            owned = self.read_owned()  # A run in progress records a file before it writes it.
        if foreign := sorted(path for path in present if path not in owned):
            names = ", ".join(foreign[:5]) + (f" and {len(foreign) - 5} more" if len(foreign) > 5 else "")
            raise OutputError(
                f"{self.path} holds {names}, which lakelore did not write and will not overwrite. "
                "Move them away, or choose another output."
            )

    def claim(self, paths: Collection[str]) -> None:
        """Records paths that are about to be written."""
        if new := set(paths) - self._owned:
            self.check(new)
            self._record(self._owned | new)

    def read_bytes(self, path: str) -> bytes | None:
        """Returns None if the file is absent."""
        return self._files.read(path)

    def read(self, path: str) -> bytes | None:
        """Returns None if the file is absent. Raises for a document of a newer format."""
        if (data := self.read_bytes(path)) is None or data.startswith(_OWN_FORMAT):
            return data
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            if (version := from_json(data, _Stamp).format_version) > FORMAT_VERSION:
                raise OutputError(
                    f"{self.path / path} has format version {version}, and this lakelore knows only {FORMAT_VERSION}. "
                    "Upgrade lakelore, or choose another output."
                )
        return data

    def read_each(self, read: Callable[[str], T], paths: Iterable[str]) -> Iterator[T]:
        """Yields `read(path)` for each path, in order. In an object store, several are read at once."""
        return self._location.map(read, paths)

    def write(self, path: str, data: bytes, *, durable: bool = False) -> None:
        """Writes a file once every earlier write has finished. A durable one outlasts a power cut."""
        self._files.replace(self._to_write(path), data, durable=durable)

    def write_soon(self, path: str, data: bytes) -> None:
        """Queues a write. It finishes before the next `write`, and before the lock is released."""
        self._files.replace_soon(self._to_write(path), data)

    def keep_only(self, paths: Collection[str]) -> None:
        """Deletes the recorded files that are not among `paths` and were not written under this lock."""
        self.remove(self._owned.difference(paths, self._written))

    def remove(self, paths: Iterable[str]) -> None:
        """Deletes those of the paths that are recorded, and the folders that this leaves empty."""
        if to_delete := self._owned.intersection(paths):
            self._files.delete(to_delete)
            self._record(self._owned - to_delete)

    def _to_write(self, path: str) -> str:
        assert path in self._owned, f"{path} was not claimed"
        self._written.add(path)
        return path

    def _record(self, paths: set[str]) -> None:
        self._files.replace(MANIFEST, _listed(paths), durable=True)
        self._owned = paths

    def read_owned(self) -> set[str]:
        for name in (MANIFEST, MANIFEST_COPY):
            if (data := self.read(name)) is not None:
                break
        else:
            return set(filter(is_inside, files_of_first_release(self._location, self.read)))
        try:
            files = from_json(data, _Manifest).files
        except msgspec.DecodeError as error:
            raise OutputError(
                f"{self.path / name}, the list of lakelore's own files, is damaged ({error}). "
                "Restore it, or choose an empty output."
            ) from None
        return {path for path in files if is_inside(path)}


def _listed(paths: Iterable[str]) -> bytes:
    return to_json(_Manifest(FORMAT_VERSION, sorted(paths)))


def is_inside(path: str) -> bool:
    """Returns whether a stored path stays within the output folder."""
    has_drive = bool(os.path.splitdrive(path)[0])
    return not has_drive and _NO_NAMES.isdisjoint(path.replace("\\", "/").split("/"))
