"""Joins what pipelines tracked to the catalog's tables."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, TypeVar

from lakelore.model.documents import ValuesPolicy
from lakelore.model.tracking import Lineage
from lakelore.storage.location import PathOrUri
from lakelore.storage.locator import Locator
from lakelore.tracking.store import DamagedStoreError, Store, find_store

if TYPE_CHECKING:
    from lakelore.lineage.graph import LakeTable

T = TypeVar("T")


def lineage_reader(
    place: PathOrUri | None, locator: Locator, warn: Callable[[str], None]
) -> Callable[..., Lineage | None]:
    """`read_lineage` for this store. One that is newer or out of reach is refused now; a damaged one only warns."""

    def unless_damaged(read: Callable[[], T]) -> T | None:
        try:
            return read()
        except DamagedStoreError as error:
            warn(f"The catalog has no runs or lineage. {error}")
            return None

    store = unless_damaged(lambda: find_store(place, locator))
    if place and not store:
        warn(f"No runs were found in {locator.locate(place).uri}.")
    return lambda *arguments: unless_damaged(lambda: read_lineage(store, *arguments))


def read_lineage(
    store: Store | None,
    tables: Iterable[tuple[str, str, ValuesPolicy]],
    values: ValuesPolicy,
    discovered: Iterable[tuple[str, str]] = (),
) -> Lineage | None:
    """`tables` are each table's fully qualified name, URI and values policy.

    `discovered` has the name and URI of every table, also of those that were left out of the catalog.
    """
    if store is None:
        return None
    from lakelore.lineage.graph import LakeTable, lineage_of
    from lakelore.storage.dataset_names import dataset_name
    from lakelore.tracking.reading import Events

    known = {name: LakeTable(uri, uri, "none", is_catalogued=False) for name, uri in discovered}
    known |= {table[0]: LakeTable(*table) for table in tables}
    by_identity = known | {dataset_name(table.uri): table for table in known.values()}
    return lineage_of(Events(store), lambda dataset: _enclosing(dataset, by_identity), values)


def _enclosing(dataset: str, tables: Mapping[str, "LakeTable"]) -> "LakeTable | None":
    """A partition or a file counts as its table."""
    while dataset and dataset not in tables:
        dataset = dataset.rpartition("/")[0]
    return tables.get(dataset)
