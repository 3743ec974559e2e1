"""What all tables of Parquet data files have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from lakelore.errors import InputError, NotFoundError, TableError
from lakelore.lazy import lazy, state_without_lazy
from lakelore.model.commits import Commit
from lakelore.sources.table import DataFile, Snapshot
from lakelore.storage.location import Location

if TYPE_CHECKING:
    import pyarrow as pa

    from lakelore.sources.parquet_scanner import ParquetScanner

_REMEMBERED_VERSIONS = 2


class Step(NamedTuple):
    """A commit that added or removed files."""

    marker: str
    rearranges: bool
    """Whether it only moved rows between files."""


class FileTable(ABC):
    """A `Table` that loads no engine until its snapshot is needed, so an unchanged one costs little."""

    format: str
    version: int | None = None
    commit_count: int | None = None
    marker: str | None = None
    """Names this version for `at_marker`. None if the format keeps no versions, or the table has none yet."""
    timezone = "UTC"
    is_earlier = False
    """Whether a user named this version, whose files may long be gone."""

    def __init__(self, root: Location) -> None:
        self.root, self.uri, self.remote = root, root.uri, root.remote

    @abstractmethod
    def read_fingerprint(self) -> str: ...

    @abstractmethod
    def _read_snapshot(self) -> Snapshot: ...

    def assume_timezone(self, timezone: str) -> None:
        self.timezone = timezone

    def read_history(self, limit: int | None = None) -> list[Commit]:
        return []

    def read_table_id(self) -> str | None:
        """Returns what stays the same for as long as the table exists, if its format has such a thing."""
        return None

    def at_marker(self, marker: str) -> "FileTable":
        """Opens another version in the same way as this one. The last few are remembered, with their snapshots."""
        opened = self._other_versions.pop(marker, None) or self._open_marker(marker)
        for oldest in list(self._other_versions)[: 1 - _REMEMBERED_VERSIONS]:
            self._other_versions.pop(oldest, None)
        self._other_versions[marker] = opened
        return opened

    def marker_of(self, commit: Commit) -> str:
        """Returns the marker of one of the history's commits."""
        return str(commit.version)

    def _open_marker(self, marker: str) -> "FileTable":
        """A format that has markers overrides it."""
        raise NotImplementedError

    def read_steps(self, since: str) -> list[Step]:
        """Returns the steps from a marker to this version, oldest first, or none unless all are known."""
        return []

    def read_snapshot(self) -> Snapshot:
        return self._snapshot

    def read_weights(self) -> Mapping[str, int]:
        files = self._snapshot.files
        with self._unless_vacuumed():
            return self._scanner.weights(max(files, key=lambda file: file.size)) if files else {}

    def scan(self, columns: Sequence[str], files: Sequence[DataFile] | None = None) -> Iterator["pa.RecordBatch"]:
        with self._unless_vacuumed():
            yield from self._scanner.scan(columns, self._snapshot.files if files is None else files)

    def portable_scan(self) -> Callable[..., Iterator["pa.RecordBatch"]]:
        return type(self._scanner)(self._snapshot.schema, self.timezone).scan

    def __getstate__(self) -> dict[str, object]:
        """A copy is pinned to the same version, but reads its snapshot again."""
        return state_without_lazy(self)

    @lazy
    def file_identities(self) -> list[bytes]:
        """In the order of the snapshot's files."""
        from lakelore.sources.identities import file_identity

        return list(map(file_identity, self._snapshot.files))

    @lazy
    def column_identities(self) -> dict[str, str]:
        from lakelore.sources.identities import column_identities

        return column_identities(self._snapshot.schema, self._assumptions())

    @contextmanager
    def _unless_vacuumed(self) -> Iterator[None]:
        try:
            yield
        except (TableError, NotFoundError) as error:
            if self.is_earlier and isinstance(error.__cause__ or error, NotFoundError):
                raise InputError(
                    f"That version of {self.uri} can no longer be read: some of its files are gone, as after a vacuum, "
                    "an expiry or a cleaning. Choose a later one."
                ) from error
            raise

    def _assumptions(self) -> object:
        """Returns whatever decides the values that a file gives, apart from the schema."""
        return self.timezone

    @lazy
    def _other_versions(self) -> dict[str, "FileTable"]:
        return {}

    @lazy
    def _snapshot(self) -> Snapshot:
        with self._unless_vacuumed():
            return self._read_snapshot()

    @lazy
    def _scanner(self) -> "ParquetScanner":
        from lakelore.sources.parquet_scanner import ParquetScanner

        return ParquetScanner(self._snapshot.schema, self.timezone)


def fingerprint(*parts: object) -> str:
    import hashlib

    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]
