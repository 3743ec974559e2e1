"""Pickles that name places but hold no credential, and the credentials that go with them by another way."""

import io
import pickle
import sys
from functools import lru_cache
from typing import Any

from lakelore.storage.locator import Locator

# A bucket's URI, or None for a way to reach any; and the storage options.
_Loan = tuple[str | None, tuple[tuple[str, str], ...]]


class VendedCredentials:
    """Holds the credentials of the moment for all that it has pickled. Keep it out of anything that is shown."""

    def __init__(self) -> None:
        self._loans: list[_Loan] = []
        self._numbers: dict[int, int] = {}

    def dumps(self, value: object) -> bytes:
        objects = sys.modules.get("lakelore.storage.objects")
        lenders = (Locator, objects.Bucket) if objects else (Locator,)

        class Pickler(pickle.Pickler):
            def persistent_id(_, item: object) -> int | None:  # noqa: N805
                return self._number_of(item) if isinstance(item, lenders) else None

        pickler = Pickler(buffer := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
        pickler.dump(value)
        return buffer.getvalue()

    def loads(self, data: bytes) -> Any:
        class Unpickler(pickle.Unpickler):
            def persistent_load(_, number: int) -> object:  # noqa: N805
                return _borrowed(*self._loans[number])

        return Unpickler(io.BytesIO(data)).load()

    def _number_of(self, lender: Any) -> int:
        if id(lender) not in self._numbers:
            is_places = isinstance(lender, Locator)
            options = lender.options if is_places else lender.connection.as_options()
            self._numbers[id(lender)] = len(self._loans)
            self._loans.append((None if is_places else lender.uri, tuple(options.items())))
        return self._numbers[id(lender)]


@lru_cache(maxsize=32)
def _borrowed(uri: str | None, options: tuple[tuple[str, str], ...]) -> object:
    locator = Locator(dict(options))
    return locator if uri is None else locator.locate(uri).bucket  # type: ignore[attr-defined]
