"""Gives each dataset of the events the name that the catalog has for it."""

from collections.abc import Iterable, Mapping

from lakelore.errors import LakeloreError
from lakelore.lineage.lake_index import LakeIndex
from lakelore.lineage.open_lineage.runs import Latest
from lakelore.privacy.gate import Gate
from lakelore.run_store.open_lineage_names import Identity, dataset_of, identity_of, table_parts
from lakelore.storage.dataset_names import without_partition
from lakelore.storage.secrets import scrub


class DatasetNames:
    def __init__(
        self,
        lake: LakeIndex,
        described: Mapping[Identity, Latest],
        aliases: Mapping[str, str],
        tracked: Iterable[str],
        gate: Gate,
    ) -> None:
        """`aliases` come from dbt, and `tracked` are the datasets of tracked runs, which may be spelled otherwise."""
        self._lake, self._described, self._aliases, self._gate = lake, described, aliases, gate
        self._tracked = {identity_of(name): name for name in tracked if name not in lake.names}
        self._names: dict[Identity, str] = {}
        # Spark names a table by its files, and gives the name that other tools use as a symlink.
        self._linked = {
            Identity(link.namespace, link.name): identity
            for identity, latest in described.items()
            for link in latest.symlinks or ()
        }

    def of(self, identity: Identity) -> str:
        if identity not in self._names:
            main = (
                identity
                if identity in self._described and self._described[identity].symlinks
                else self._linked.get(identity, identity)
            )
            self._names[identity] = self._known(identity) or self._known(main) or self._outside(main)
        return self._names[identity]

    def _known(self, identity: Identity) -> str | None:
        links = (self._described.get(identity) or Latest()).symlinks or ()
        forms = [(identity, False), *((Identity(link.namespace, link.name), link.type == "TABLE") for link in links)]
        places = [_dataset(each) for each, is_a_table in forms if not is_a_table]
        names = [parts for form in forms if (parts := table_parts(*form))]
        found = (
            *map(self._lake.at, places),
            *(self._aliases.get(name.lower()) for name in (*places, *(each.name for each, _ in forms))),
            *(tables[0] for tables in map(self._lake.named, names) if len(tables) == 1),
            *(parts[0] for parts in names if len(parts) == 1 and parts[0] in self._lake.names),
        )
        return next(filter(None, found), None)

    def _outside(self, identity: Identity) -> str:
        """A job writes a new partition each day, and they are all one dataset."""
        name = self._gate.path(_dataset(identity))
        return self._tracked.get(identity_of(name)) or without_partition(name)


def _dataset(identity: Identity) -> str:
    try:
        return dataset_of(identity)
    except (LakeloreError, ValueError):
        return scrub(f"{identity.namespace}/{identity.name}").replace("\0", "")
