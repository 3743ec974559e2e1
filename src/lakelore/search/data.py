"""The entries in the form that both searches read. Lakes repeat their texts, so each is stored once, and numbered."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import accumulate, count
from typing import TypeVar, get_args

from lakelore.model.annotations import Term
from lakelore.model.record import Record
from lakelore.model.search import Match, MatchKind
from lakelore.search.entries import Entry, Subject

T = TypeVar("T", bound=Hashable)

KINDS: tuple[MatchKind, ...] = get_args(MatchKind)


class EntryNumbers(Record, frozen=True):
    """The fields of `Entry`, each with one number for every entry."""

    kind: list[int]
    subject: list[int]
    name: list[int]
    parent: list[int]
    description: list[int]
    labels: list[int]
    values: list[int]
    type: list[int]
    deprecated: list[int]


class TextLists(Record, frozen=True):
    """Lists of the numbers of texts, end to end: list N is `members[starts[N] : starts[N + 1]]`."""

    members: list[int]
    starts: list[int]

    def at(self, number: int) -> list[int]:
        return self.members[self.starts[number] : self.starts[number + 1]]


class SearchData(Record, frozen=True):
    entries: EntryNumbers
    """In the order that breaks ties: deprecated ones come last, and then the shorter name first."""
    lists: TextLists
    texts: list[str]
    types: list[str | None]
    subjects: list[Subject]
    synonyms: list[tuple[str, ...]]
    """The groups of phrases that stand for each other."""

    def match_at(self, entry: int) -> Match:
        """Returns the entry, with all of its values and labels."""
        entries, texts = self.entries, self.texts
        kind, subject = KINDS[entries.kind[entry]], self.subjects[entries.subject[entry]]
        return Match(
            kind,
            subject.name,
            column=texts[entries.name[entry]] if kind == "column" else None,
            type=self.types[entries.type[entry]],
            description=texts[entries.description[entry]] or None,
            values=tuple(texts[text] for text in self.lists.at(entries.values[entry])),
            deprecated=bool(entries.deprecated[entry]),
            labels=tuple(texts[text] for text in self.lists.at(entries.labels[entry])),
            error=None if kind == "column" else subject.error,
        )


def search_data(entries: Iterable[Entry], glossary: Sequence[Term]) -> SearchData:
    kinds = {kind: number for number, kind in enumerate(KINDS)}
    subjects, texts, lists, types = _numbering(Subject), _numbering(str), _numbering(tuple[str, ...]), _numbering(str)
    # Numbering an entry as soon as it is made is twice as fast as doing so in the final order.
    rows: defaultdict[tuple[bool, int], list[int]] = defaultdict(list)
    for entry in entries:
        rows[entry.deprecated, len(entry.name)] += (
            kinds[entry.kind],
            subjects[entry.subject],
            texts[entry.name],
            texts[entry.parent],
            texts[entry.description],
            lists[entry.labels],
            lists[entry.values],
            types[entry.type or ""],
            int(entry.deprecated),
        )
    numbers, width = [number for key in sorted(rows) for number in rows[key]], len(EntryNumbers.__struct_fields__)
    members = [texts[text] for listed in lists for text in listed]
    return SearchData(
        EntryNumbers(*(numbers[field::width] for field in range(width))),
        TextLists(members, list(accumulate(map(len, lists), initial=0))),
        list(texts),
        [each or None for each in types],
        list(subjects),
        [(term.name, *term.synonyms) for term in glossary if term.synonyms],
    )


def _numbering(_: type[T]) -> defaultdict[T, int]:
    """Returns a dictionary that gives each new key the next number."""
    return defaultdict(count().__next__)
