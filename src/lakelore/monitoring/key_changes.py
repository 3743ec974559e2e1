"""Finds the keys that held when they were last measured, and hold no longer."""

from collections.abc import Mapping, Sequence

from lakelore.model.documents import TableDoc
from lakelore.model.keys import Links, Relations, links_by_table
from lakelore.model.trends import Change, KeyState
from lakelore.monitoring.trending import basis_of

# With fewer rows than this, any column may be unique by chance.
_FEWEST_ROWS = 3
_ORPHAN_MOVE = 0.01

_StatesAndChanges = tuple[list[KeyState], list[Change]]


class KeyChanges:
    """Only a change of data can break a key, never a change of options. A key that was not measured keeps its state."""

    def __init__(self, docs: Mapping[str, TableDoc], relations: Relations) -> None:
        self._docs = {name: doc for name, doc in docs.items() if name not in relations.unchecked}
        self._links = links_by_table(relations)
        self._overridden = {(key.table, key.columns) for key in relations.overridden}

    def of(self, doc: TableDoc, earlier: Sequence[KeyState]) -> tuple[tuple[KeyState, ...], list[Change]]:
        """Returns the current state of the table's keys, and a change for each key that broke."""
        if doc.fully_qualified_name not in self._docs or basis_of(doc) == "metadata":
            return tuple(earlier), []
        links = self._links[doc.fully_qualified_name]
        primary = _primary_key(doc, links, [key for key in earlier if not key.parent])
        foreign = self._foreign_keys(doc, links, [key for key in earlier if key.parent])
        return (*primary[0], *foreign[0]), primary[1] + foreign[1]

    def _foreign_keys(self, doc: TableDoc, links: Links, earlier: list[KeyState]) -> _StatesAndChanges:
        if basis_of(doc) != "exact":
            return earlier, []
        states = {
            (key.columns, key.parent_table): KeyState(
                key.columns,
                doc.scan.snapshot,
                key.declared,
                1 - key.overlap,
                key.parent_table,
                key.parent_columns,
                seen,
            )
            for key in links.outgoing
            if key.overlap is not None and (seen := self._snapshot_of(key.parent_table))
        }
        changes = []
        for old in earlier:
            assert old.parent
            new, parent_snapshot = states.get((old.columns, old.parent)), self._snapshot_of(old.parent)
            if not parent_snapshot:
                if _has_values(doc, old.columns):
                    states[old.columns, old.parent] = old
            elif (old.snapshot, old.parent_snapshot) == (doc.scan.snapshot, parent_snapshot):
                continue
            elif _has_more_orphans(old, new) if new else self._is_lost(doc, links, old):
                changes.append(Change("foreign_key", old.columns, old.faults, new.faults if new else None, old.parent))
        return list(states.values()), changes

    def _snapshot_of(self, table: str) -> str | None:
        doc = self._docs.get(table)
        return doc.scan.snapshot if doc and basis_of(doc) != "metadata" else None

    def _is_lost(self, doc: TableDoc, links: Links, old: KeyState) -> bool:
        """Returns whether orphans are the only explanation for an inferred key no longer being found."""
        assert old.parent
        return (
            not old.declared
            and _has_values(doc, old.columns)
            and (doc.fully_qualified_name, old.columns) not in self._overridden
            and all(set(key.columns) != set(old.columns) for key in links.outgoing)
            and set(self._links[old.parent].primary_key) == set(old.parent_columns)
        )


def _has_more_orphans(old: KeyState, new: KeyState) -> bool:
    return new.faults > 2 * old.faults and (not old.faults or new.faults - old.faults >= _ORPHAN_MOVE)


def _has_values(doc: TableDoc, columns: Sequence[str]) -> bool:
    return {profile.name for profile in doc.table_profile.column_profile if profile.values_count}.issuperset(columns)


def _primary_key(doc: TableDoc, links: Links, earlier: list[KeyState]) -> _StatesAndChanges:
    check, new = links.check, None
    if check and check.duplicate_rows is None:
        return earlier, []
    if check and (check.declared or (doc.table_profile.row_count or 0) >= _FEWEST_ROWS):
        faults = (check.duplicate_rows or 0) + (check.null_rows or 0)
        new = KeyState(links.primary_key, doc.scan.snapshot, check.declared, faults)
    changes = [
        change
        for old in earlier
        if old.snapshot != doc.scan.snapshot and not old.faults and (change := _break_of(old, new, doc))
    ]
    return [new] if new else [], changes


def _break_of(old: KeyState, new: KeyState | None, doc: TableDoc) -> Change | None:
    if new and set(new.columns) == set(old.columns):
        return Change("primary_key", old.columns, after=int(new.faults)) if new.faults else None
    parts = [profile for profile in doc.table_profile.column_profile if profile.name in old.columns]
    if old.declared or len(parts) < len(old.columns) or not doc.table_profile.row_count:
        return None
    if len(parts) == 1:
        (part,) = parts
        duplicates = (part.values_count or 0) - part.distinct_count if part.distinct_count else 0
        faults = (part.null_count or 0) + duplicates
        counted = faults if basis_of(doc) == "exact" else None
        if faults or counted == 0:
            return Change("primary_key", old.columns, after=counted) if faults else None
    # Another key may just be preferred now. The old one has failed if there is no key, or only a wider one.
    found = doc.found_primary_key
    is_broken = not found or set(found.columns) > set(old.columns) or any(part.null_count for part in parts)
    return Change("primary_key", old.columns) if is_broken else None
