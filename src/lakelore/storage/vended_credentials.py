"""Pickles locations without their credentials, which travel separately."""

import io
import pickle
import sys
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from lakelore.storage.locator import Locator

if TYPE_CHECKING:
    from lakelore.storage.objects import Bucket

# A bucket's URI (None for a `Locator`, which reaches any bucket), and the storage options.
_Access = tuple[str | None, tuple[tuple[str, str], ...]]


class VendedCredentials:
    """Holds the current credentials for everything that it has pickled. Keep it out of anything that is shown."""

    def __init__(self) -> None:
        self._accesses: list[_Access] = []
        self._numbers: dict[int, int] = {}

    def dumps(self, value: object) -> bytes:
        objects = sys.modules.get("lakelore.storage.objects")
        holder_types = (Locator, objects.Bucket) if objects else (Locator,)

        class Pickler(pickle.Pickler):
            def persistent_id(_, item: object) -> int | None:  # noqa: N805
                return self._number_of(item) if isinstance(item, holder_types) else None

        pickler = Pickler(buffer := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
        pickler.dump(value)
        return buffer.getvalue()

    def loads(self, data: bytes) -> Any:
        class Unpickler(pickle.Unpickler):
            def persistent_load(_, number: int) -> object:  # noqa: N805
                return _reconnect(*self._accesses[number])

        return Unpickler(io.BytesIO(data)).load()

    def _number_of(self, holder: "Locator | Bucket") -> int:
        if id(holder) not in self._numbers:
            if isinstance(holder, Locator):
                uri, options = None, holder.options
            else:
                uri, options = holder.uri, holder.connection.as_options()
            self._numbers[id(holder)] = len(self._accesses)
            self._accesses.append((uri, tuple(options.items())))
        return self._numbers[id(holder)]


@lru_cache(maxsize=32)
def _reconnect(uri: str | None, options: tuple[tuple[str, str], ...]) -> object:
    locator = Locator(dict(options))
    return locator if uri is None else locator.locate(uri).bucket  # type: ignore[attr-defined]
