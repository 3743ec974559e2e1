"""Which parents a column might refer to, judged by names and statistics alone."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lakelore.relations.measuring import Pair
from lakelore.relations.profiled_table import KeyColumn, Kind, ProfiledTable, distance
from lakelore.relations.words import HIERARCHY, MEASURES, PREPOSITIONS, ROLES, SEQUENCES, Reading, mentions, resemblance

# A name at least this sure needs only the overlap. A lesser one needs values that look like references too.
SURE = 0.69

_ALL_ARE_NEIGHBOURS = 200
_NEIGHBOURS = 48
_MOST_NAMED = 6
_MOST_UNNAMED = 12
_MOST_SHARING_A_KEY = 8


@dataclass(frozen=True, eq=False)
class Key:
    """A column that others may refer to."""

    table: ProfiledTable
    field: KeyColumn
    is_primary: bool
    is_own: bool
    """Whether it is named for its table, unlike `customer_id` in `customer_scores`."""


@dataclass(frozen=True)
class Candidate:
    pair: Pair
    likeness: float
    clue: str


class Parents:
    """Indexed by name and by place, so that each column meets a bounded number of them however large the lake."""

    def __init__(self, subjects: Sequence[ProfiledTable], threshold: float) -> None:
        self._threshold = threshold
        self._subjects = sorted(subjects, key=lambda subject: subject.name)
        self._names = [subject.name for subject in self._subjects]
        self._keys = {subject: list(_keys_of(subject)) for subject in self._subjects}
        self._spelt_out = {subject: _spelt_out(subject) for subject in self._subjects}
        self._by_word: dict[str, list[ProfiledTable]] = defaultdict(list)
        self._sharing = Counter(key.field.reading for keys in self._keys.values() for key in keys if key.is_primary)
        self._shapes = Counter(_shape(key.field) for keys in self._keys.values() for key in keys if key.is_primary)
        for subject in self._subjects:
            stems = {subject.fields[name].reading.text for name in subject.key if name in subject.fields}
            stems |= {key.field.reading.text for key in self._keys[subject]}
            for word in {"".join(subject.entity), *stems} - {""}:
                self._by_word[word].append(subject)

    def named(self, child: ProfiledTable, field: KeyColumn) -> list[Candidate]:
        """The best first."""
        if not field.rows or (field.is_measure and not field.reading.marker and field.kind != "date"):
            return []
        keys = (key for parent in self._around(child, field) for key in self._keys[parent])
        found = [
            Candidate(_pair(child, field, key), *match)
            for key in keys
            if self._may_fit(child, field, key) and (match := self._match(child, field, key))
        ]
        return sorted(found, key=_rank)[:_MOST_NAMED]

    def unnamed(self, child: ProfiledTable, field: KeyColumn) -> list[Candidate]:
        """Primary keys that the values alone could single out. Integers fit by chance, so those must be close by."""
        is_own_key = child.key == (field.name,)
        if (
            field.kind not in ("integer", "text")
            or field.is_measure
            or field.distinct < 2
            or (field.kind == "integer" and field.reading.stem in self._spelt_out[child])
        ):
            return []
        reading = field.reading
        if field.kind == "integer" and reading.marker != "id" and mentions(reading.stem, MEASURES | SEQUENCES, 3):
            return []
        if not is_own_key and reading.text == "".join(child.entity):
            return []  # Another name for the row itself.
        if is_own_key and self._shapes[_shape(field)] > _MOST_SHARING_A_KEY and field.kind == "text":
            return []
        is_referring = field.reading.marker or (field.reading.stem[-1:] and field.reading.stem[-1] in PREPOSITIONS)
        keys = [
            key
            for parent in self._near(child, self._subjects, self._names)
            for key in self._keys[parent]
            if key.is_primary
            and key.field.kind == field.kind
            and (field.kind == "text" or parent.group == child.group)
            and (is_referring if parent is child else parent.entity != child.entity or not is_own_key)
            and (not is_own_key or _is_within(child, parent))
            and (field.kind == "text" or parent.is_people or not mentions(reading.stem, ROLES, 5))
            and self._may_fit(child, field, key)
        ]
        keys.sort(key=lambda key: (distance(child, key.table), key.field.distinct))
        return [Candidate(_pair(child, field, key), 0, "") for key in keys[:_MOST_UNNAMED]]

    def composite(self, child: ProfiledTable) -> list[Candidate]:
        """For each parent with a key of several columns, the child's columns that are named like those."""
        marked = [
            field for field in child.fields.values() if field.rows and not (field.is_measure and field.kind == "whole")
        ]
        parents = dict.fromkeys(
            parent for field in marked if field.reading.marker for parent in self._around(child, field)
        )
        found = []
        for parent in parents or self._near(child, self._subjects, self._names):
            if len(parent.key) < 2 or parent is child or parent.entity == child.entity:
                continue
            matches = [_counterpart(marked, parent, name) for name in parent.key]
            columns = tuple(match[1] for match in matches if match)
            if len(set(columns)) == len(parent.key) and (set(columns) != set(child.key) or _is_within(child, parent)):
                likeness = min(match[0] for match in matches if match)
                found.append(
                    Candidate(
                        Pair(child, columns, parent, parent.key), max(likeness, SURE), "Their names match its key"
                    )
                )
        return sorted(found, key=_rank)[: 2 * _MOST_NAMED]

    def _near(
        self, child: ProfiledTable, among: list[ProfiledTable], names: list[str] | None = None
    ) -> list[ProfiledTable]:
        """Those next to it in the order of names, which keeps a group together."""
        if len(among) <= (_ALL_ARE_NEIGHBOURS if names else _NEIGHBOURS):
            return among
        at = bisect_left(among, child.name, key=lambda subject: subject.name)
        start = max(0, min(at - _NEIGHBOURS // 2, len(among) - _NEIGHBOURS))
        return among[start : start + _NEIGHBOURS]

    def _around(self, child: ProfiledTable, field: KeyColumn) -> list[ProfiledTable]:
        """Its neighbours, and tables anywhere whose name or key the column's name ends with."""
        near = self._near(child, self._subjects, self._names)
        if near is self._subjects:
            return near
        words = {reading.text[start:] for reading in field.readings for start in range(len(reading.text))}
        named = (parent for word in sorted(words) for parent in self._near(child, self._by_word.get(word, [])))
        return list(dict.fromkeys([*named, *near]))

    def _may_fit(self, child: ProfiledTable, field: KeyColumn, key: Key) -> bool:
        """False only where the statistics prove that the overlap is too low, or the types cannot meet."""
        ours, theirs = field.stats, key.field.stats
        if field.kind != key.field.kind:
            digits = (field.kind == "text" and ours.pattern == "integer") or (
                key.field.kind == "text" and theirs.pattern == "integer"
            )
            kinds = {field.kind, key.field.kind}
            return bool(field.reading.marker) and (kinds == {"integer", "whole"} or (digits and "integer" in kinds))
        if key.field is field or key.table.is_sampled:
            return key.field is not field
        if field.distinct - key.field.distinct > (1 - self._threshold) * field.rows + 1e-6:
            return False
        if field.kind == "text":
            return (ours.min_length or 0) <= (theirs.max_length or 0) and (theirs.min_length or 0) <= (
                ours.max_length or 0
            )
        if self._threshold > 0.5 and field.rows > 8 and ours.median is not None and theirs.min is not None:
            return bool(theirs.min <= ours.median <= theirs.max)
        return True

    def _match(self, child: ProfiledTable, field: KeyColumn, key: Key) -> tuple[float, str] | None:
        parent = key.table
        likeness, clue = max(_likeness(reading, field.kind, child, key) for reading in field.readings)
        if parent is child and (likeness > 0.9 or not _has_role(field.reading, child)):
            return None  # It is the row's own number or code, not another row's.
        if field.is_unique and not key.is_primary and not key.is_own:
            return None  # Of two unique columns that are nobody's key, neither is the parent.
        if child.key == (field.name,) and parent is not child:
            # The table's own key refers onward only to a table that has the better right to its name.
            own = max(resemblance(reading.stem, child.entity) for reading in field.readings)
            has_owner = key.is_own and max(resemblance(reading.stem, parent.entity) for reading in field.readings) > own
            is_few = own < 0.6 and self._sharing[field.reading] <= _MOST_SHARING_A_KEY
            if not has_owner and not (is_few and field.reading == key.field.reading and _is_within(child, parent)):
                return None
        elif parent is not child and field.is_unique and parent.entity == child.entity:
            return None  # A copy of the table.
        elif likeness < 0.9 and field.reading.text == "".join(child.entity):
            return None  # Another name for the row itself.
        if field.kind in ("date", "time") and not (key.is_own and key.field.kind == "date"):
            return None
        return (likeness, clue) if likeness >= 0.45 else None


def _keys_of(subject: ProfiledTable) -> Iterator[Key]:
    first = next(iter(subject.fields.values()), None)
    has_surrogate = first and subject.key == (first.name,) and (not first.reading.stem or first.kind == "integer")
    for field in subject.fields.values():
        is_primary = subject.key == (field.name,)
        is_own = any(not r.stem or resemblance(r.stem, subject.entity) >= 0.6 for r in field.readings)
        is_own = is_own or (field.kind == "date" and not {"calendar", "date", "day"}.isdisjoint(subject.entity))
        # Beside a surrogate `id` there often stands the natural key, and others refer to that.
        is_natural = has_surrogate and (field.kind == "text" or field.position == 1) and field.rows == subject.rows
        if is_primary or (field.is_unique and field.reading.marker and (is_own or is_natural)):
            yield Key(subject, field, is_primary, is_own)


def _likeness(reading: Reading, kind: Kind, child: ProfiledTable, key: Key) -> tuple[float, str]:
    parent, theirs = key.table, key.field.reading
    by_table = resemblance(reading.stem, parent.entity)
    by_key = max(resemblance(reading.stem, other.stem) for other in key.field.readings)
    # `status_id` in `orders` means `order_status` more surely than any other table that ends so.
    if reading.stem and "".join((*child.entity, *reading.stem)) == "".join(parent.entity):
        by_table = 0.95
    if not key.is_primary and not key.is_own:
        is_same = reading.marker == theirs.marker and by_key >= 0.8 and key.field.kind == kind
        return (0.75 if by_key == 1 else 0.7) * is_same, "Its name matches a unique column's"
    by_key *= 0.97 if key.is_own else 0.88
    likeness, clue = max((by_table, "Its name points to the table"), (by_key, "Its name matches the key's"))
    if likeness and min(by_table, by_key) > 0:
        likeness += 0.005
    if not reading.marker and key.field.kind == "integer" and by_key < 0.85:
        likeness -= 0.2 if by_table == 1 else 0.3  # `store` may hold a store's id, but so may it a number of stores.
    elif reading.marker != theirs.marker and theirs.marker:
        likeness -= 0.08 if key.is_primary else 0.15
    elif not key.is_primary:
        likeness -= 0.02
    if likeness < SURE and key.is_primary and (reading.marker or key.field.kind == "integer" or parent is child):
        if mentions(reading.stem, ROLES, 5) and parent.is_people:
            return 0.66 + 0.01 * (parent is child), "Its name is a person's role, and the table lists people"
        if parent is child and mentions(reading.stem, HIERARCHY, 6):
            return 0.7 if "parent" in reading.text else 0.64, "Its name points to another row of the table"
    return likeness, clue


def _has_role(reading: Reading, table: ProfiledTable) -> bool:
    return len(reading.text) > len("".join(table.entity)) or mentions(reading.stem, HIERARCHY | ROLES, 5)


def _is_within(child: ProfiledTable, parent: ProfiledTable) -> bool:
    """Of two tables with one key, which could be the child: the smaller, or else the one with the longer name."""
    ours, theirs = ((table.profile.row_count or 0, -len(table.own_name), table.name) for table in (child, parent))
    return ours < theirs


def _spelt_out(table: ProfiledTable) -> set[tuple[str, ...]]:
    """Beside `brand` or `brand_name`, what `brand_id` stands for is in this table already."""
    texts = (field.reading for field in table.fields.values() if field.kind == "text" and not field.reading.marker)
    return {reading.stem[: size + 1] for reading in texts for size in range(len(reading.stem))}


def _shape(field: KeyColumn) -> tuple[object, ...]:
    return field.kind, field.stats.min_length, field.stats.max_length


def _counterpart(fields: list[KeyColumn], parent: ProfiledTable, name: str) -> tuple[float, str] | None:
    """The child's column for one column of a parent's key."""
    if not (key := parent.fields.get(name)):
        return None
    matches = [
        (resemblance(ours.stem, theirs.stem or parent.entity) - 0.05 * (ours.marker != theirs.marker), field.name)
        for field in fields
        if field.kind == key.kind or {field.kind, key.kind} == {"integer", "whole"}
        for ours in field.readings
        for theirs in key.readings
        if ours.marker == theirs.marker or ours.text == theirs.text
    ]
    best = max(matches, key=lambda match: match[0], default=None)
    return best if best and best[0] >= (0.75 if key.reading.stem else 0.5) else None


def _pair(child: ProfiledTable, field: KeyColumn, key: Key) -> Pair:
    return Pair(child, (field.name,), key.table, (key.field.name,))


def _rank(candidate: Candidate) -> tuple[object, ...]:
    """Among sure names, the nearest parent comes before the likest name."""
    pair, likeness = candidate.pair, candidate.likeness
    return -(likeness >= 0.9) - (likeness >= SURE), distance(pair.child, pair.parent), -likeness, pair.parent.name
