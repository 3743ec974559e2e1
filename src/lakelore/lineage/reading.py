"""Joins what pipelines tracked to the catalog's tables."""

from collections.abc import Callable, Iterable, Iterator

from lakelore.lineage.lake_index import enclosing
from lakelore.model.documents import ValuesPolicy
from lakelore.model.tracking import Lineage
from lakelore.privacy.gate import Gate
from lakelore.privacy.personal_values import MASK
from lakelore.run_store.store import DamagedStoreError, Store, find_store
from lakelore.storage.dataset_names import dataset_name
from lakelore.storage.location import PathOrUri
from lakelore.storage.locator import Locator

Catalogued = Iterable[tuple[str, str, ValuesPolicy]]
"""Each table's fully qualified name, URI and values policy."""
Discovered = Iterable[tuple[str, str]]
"""The name and URI of every table, including those that were left out of the catalog."""


class LineageReader:
    """Reads a store's lineage. The constructor raises if the store is too new or unreachable. Damage only warns."""

    def __init__(self, path: PathOrUri | None, locator: Locator, warn: Callable[[str], None]) -> None:
        self._warn, self._store = warn, None
        try:
            self._store = find_store(path, locator)
        except DamagedStoreError as error:
            self._report(error)
        if path and not self._store:
            warn(f"No runs were found in {locator.locate(path).uri}.")

    def read(self, tables: Catalogued, values: ValuesPolicy, discovered: Discovered) -> Lineage | None:
        try:
            return read_lineage(self._store, tables, values, discovered)
        except DamagedStoreError as error:
            self._report(error)
            return None

    def _report(self, error: DamagedStoreError) -> None:
        self._warn(f"The catalog has no runs or lineage. {error}")


def read_lineage(
    store: Store | None, tables: Catalogued, values: ValuesPolicy, discovered: Discovered = ()
) -> Lineage | None:
    if store is None:
        return None
    from lakelore.lineage.graph import LakeTable, lineage_of
    from lakelore.run_store.reading import Events

    known = {name: LakeTable(uri, uri, "none", is_catalogued=False) for name, uri in discovered}
    known |= {table[0]: LakeTable(*table) for table in tables}
    by_identity = known | {name: table for table in known.values() for name in _logged_names(table.uri)}
    return lineage_of(Events(store), lambda dataset: enclosing(dataset, by_identity), values)


def _logged_names(uri: str) -> Iterator[str]:
    """Yields each name that a table may have in the store. One with a mask and no digest could be another's."""
    from lakelore.run_store.stored_names import stored_name

    yield (name := dataset_name(uri))
    if "=" in name:
        stored = (stored_name(name, Gate(policy)) for policy in ("safe", "none"))
        yield from (each for each in stored if each.count(MASK) == each.count(f"{MASK}#"))
