"""Objects and prefixes in an object store."""

import io
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote

from obstore import exceptions

from lakelore.errors import NotFoundError, StorageError
from lakelore.storage.location import FileInfo, Listing, Location
from lakelore.storage.secrets import scrub

if TYPE_CHECKING:
    import pyarrow as pa
    from obstore.store import ObjectStore, RetryConfig

# Below this size one request for the whole object beats several for its parts.
WHOLE_OBJECT_BYTES = 2 << 20
SILENT_SECONDS = 25
RETRIES: "RetryConfig" = {"max_retries": 6, "retry_timeout": timedelta(seconds=60)}


class Connection(NamedTuple):
    store: "ObjectStore"
    as_options: Callable[[], dict[str, str]]


@dataclass
class Health:
    """A circuit breaker: a store that stops answering is skipped for a while, so not every table waits for it."""

    answered_at: float = 0
    silent_until: float = 0


@dataclass(frozen=True)
class Bucket:
    uri: str
    connection: Connection
    locate: Callable[[str], Location]
    health: Health = field(default_factory=Health, compare=False)


class ObjectLocation(Location):
    remote = True

    def __init__(self, bucket: Bucket, key: str, info: FileInfo | None = None) -> None:
        self.bucket = bucket
        self._key = key.strip("/")
        self._info = info
        self._listed: dict[str, FileInfo] = {}

    @property
    def uri(self) -> str:
        return f"{self.bucket.uri}/{self._key}".rstrip("/")

    def __truediv__(self, relative: str) -> Location:
        return ObjectLocation(self.bucket, f"{self._key}/{relative}", self._listed.get(relative))

    def _locate_absolute(self, uri: str) -> Location:
        return self.bucket.locate(uri)

    def identity(self) -> str:
        return self.uri

    @property
    def parent(self) -> Location | None:
        return ObjectLocation(self.bucket, self._key.rpartition("/")[0]) if self._key else None

    def native(self) -> tuple[str, dict[str, str]]:
        return f"{self.bucket.uri}/{quote(self._key)}", self.bucket.connection.as_options()

    def list(self) -> Listing:
        with self._explained():
            found = self.bucket.connection.store.list_with_delimiter(self._key or None)
        self._listed = {
            item["path"].rpartition("/")[2]: FileInfo(item["size"], item["last_modified"].timestamp())
            for item in found["objects"]
            if item["path"] != self._key  # The marker that consoles write for an empty folder.
        }
        folders = [prefix.rpartition("/")[2] for prefix in found["common_prefixes"]]
        if self._key and not folders and not found["objects"]:
            raise NotFoundError(f"{self.uri} does not exist: no object has that prefix.")
        return Listing(folders, list(self._listed), [])

    def stat(self) -> FileInfo:
        if self._info is None:
            with self._explained():
                head = self.bucket.connection.store.head(self._key)
            self._info = FileInfo(head["size"], head["last_modified"].timestamp())
        return self._info

    def read(self, start: int = 0, length: int | None = None) -> bytes:
        return bytes(self.fetch(start, length))

    def fetch(self, start: int = 0, length: int | None = None) -> memoryview:
        """Like `read`, without the copy."""
        store = self.bucket.connection.store
        with self._explained():
            if length is None:
                return memoryview(store.get(self._key).bytes())[start:]
            return memoryview(store.get_range(self._key, start=start, length=length) if length else b"")

    def open(self, expected_size: int) -> "pa.NativeFile":
        import pyarrow as pa

        if expected_size <= WHOLE_OBJECT_BYTES:
            return pa.BufferReader(self.fetch())
        return pa.PythonFile(_RangeReader(self), mode="r")

    def create(self, data: bytes) -> bool:
        with self._explained("write"):
            try:
                self.bucket.connection.store.put(self._key, data, mode="create", use_multipart=False)
            except exceptions.AlreadyExistsError:
                return False
        return True

    def delete(self) -> None:
        with self._explained("delete"), suppress(FileNotFoundError):
            self.bucket.connection.store.delete(self._key)

    @contextmanager
    def _explained(self, verb: str = "read") -> Iterator[None]:
        health, started = self.bucket.health, time.monotonic()
        if started < health.silent_until:
            raise StorageError(f"Cannot {verb} {self.uri}: {self.bucket.uri} has stopped answering.")
        try:
            yield
        except FileNotFoundError as error:
            raise NotFoundError(f"{self.uri} does not exist.") from error
        except (exceptions.BaseError, OSError, ValueError) as error:
            if (now := time.monotonic()) - max(started, health.answered_at) > SILENT_SECONDS:
                health.silent_until = now + SILENT_SECONDS
            raise StorageError(scrub(f"Cannot {verb} {self.uri}: {cause_of(error)}")) from None
        health.answered_at = time.monotonic()


def cause_of(error: Exception) -> str:
    """Returns only the service's error code and message, since its full reply may quote the request's credentials."""
    text = str(error)
    if reply := re.search(r"<Code>(.*?)</Code>.*?<Message>(.*?)(?:</Message>|\n|\\n)", text, re.DOTALL):
        detail = re.search(r"<AuthenticationErrorDetail>([^<']*)", text)
        return f"{reply[1]}: {detail[1] if detail else reply[2]}"
    if own := re.search(r"credential provider: StorageError: (.*)", text):  # obstore wraps what a provider raises.
        return own[1]
    if isinstance(error, exceptions.PermissionDeniedError | exceptions.UnauthenticatedError):
        return "access was denied. Check the credentials and their permissions."
    return text.partition("\n")[0]


class _RangeReader(io.RawIOBase):
    """A seekable file whose every read is one request.

    obstore's own reader is unsuitable: PyArrow rejects it for lack of `closed`, and its errors quote whole replies.
    """

    def __init__(self, location: ObjectLocation) -> None:
        self._location = location
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._location.stat().size)[whence]
        return self._position

    def read(self, size: int | None = -1) -> Any:
        left = max(0, self._location.stat().size - self._position)
        data = self._location.fetch(self._position, left if size is None or size < 0 else min(size, left))
        self._position += len(data)
        return data
