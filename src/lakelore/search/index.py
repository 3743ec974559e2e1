"""A full-text index in memory, which forgives plurals and typos and knows the glossary's synonyms."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice, pairwise
from typing import NamedTuple

from msgspec.structs import replace
from tantivy import Document, Index, Occur, Query, SchemaBuilder

from lakelore.errors import InputError
from lakelore.model.search import Match, Matches
from lakelore.search.data import KINDS, SearchData
from lakelore.search.ranking import RANKING
from lakelore.search.words import (
    SPELLINGS,
    Vocabulary,
    Words,
    is_searched_within_words,
    searcher_of,
    spaced,
    stems_of,
    words_of,
)

_VALUES_SHOWN = 5
_MOST_SINGLE_TERMS = 50
_OWN_FIELDS = ("name", "values", "notes")
_FIELDS = (*_OWN_FIELDS, "parent")


def _schema_builder() -> SchemaBuilder:
    builder = SchemaBuilder()
    for field in _FIELDS:
        builder.add_text_field(field, tokenizer_name="spellings")
    builder.add_text_field("whole_name", tokenizer_name="raw", index_option="basic")
    return builder.add_integer_field("kind", indexed=True).add_integer_field("position", fast=True)


_SCHEMA = _schema_builder().build()
_IS_TABLE = Query.term_query(_SCHEMA, "kind", KINDS.index("table"), "basic")


class _WordQueries(NamedTuple):
    own: Query
    """Matches the entries that have the word themselves, and not only in their parent's name."""
    in_parent: Query


class SearchIndex:
    def __init__(self, data: SearchData) -> None:
        self._data = data
        self._synonyms = [[words for text in group if (words := words_of(text))] for group in data.synonyms]
        index = Index(_SCHEMA)
        index.register_tokenizer("spellings", SPELLINGS)
        self._searcher = searcher_of(index, _documents(data))
        uses: Counter[str] = Counter()
        for field in _FIELDS:
            uses.update(dict(self._searcher.terms_with_prefix(field, "")))
        self._vocabulary = Vocabulary(uses)
        self._queries_for = lru_cache(maxsize=256)(self._word_queries)

    def search(self, text: str, limit: int) -> Matches:
        words = typed = words_of(text)
        if not 0 < len(typed) <= RANKING.max_words:
            raise InputError(f"Search for 1 to {RANKING.max_words} words of letters or digits.")
        total, entries = self._run(self._query(words, Occur.Must), limit)
        corrected = None
        if not total:
            telling = tuple(word for word in typed if word not in RANKING.stop_words) or typed
            words = tuple(map(self._corrected, telling))
            corrected = None if words == telling else " ".join(words)
            total, entries = self._run(self._query(words, Occur.Must), limit)
        has_every_word = total > 0
        if not has_every_word and len(words) > 1:
            total, entries = self._run(self._query(words, Occur.Should), limit)
        wanted = {word for phrasing in self._phrasings(words) for word in phrasing}
        matches = [_with_what_matched(self._data.match_at(entry), wanted) for entry in entries]
        return Matches(text, corrected, total, has_every_word, matches)

    def _run(self, query: Query, limit: int) -> tuple[int, list[int]]:
        """Returns how many entries match, and the best of them."""
        found = self._searcher.search(query, limit)
        positions = self._searcher.fast_field_values("position", [address for _, address in found.hits])
        return found.count, [int(at or 0) for at in positions]  # type: ignore[attr-defined]

    def _corrected(self, word: str) -> str:
        return word if self._run(_best(self._queries_for(word)), 1)[0] else self._vocabulary.nearest(word)

    def _query(self, words: Words, occur: Occur) -> Query:
        def rephrased(other: Words) -> Query:
            # A phrasing gains nothing by having more words.
            factor = RANKING.rephrased * min(1, len(words) / len(other))
            return Query.boost_query(self._phrasing_query(other, occur), factor)

        return _best([self._phrasing_query(words, occur), *map(rephrased, self._phrasings(words)[1:])])

    def _phrasings(self, words: Words) -> list[Words]:
        """Returns the words, then the same with synonyms, and last joined into one word if the catalog has that."""
        phrasings = [words]
        for group in self._synonyms:
            others = (other for phrasing in phrasings for other in _substituted(phrasing, group))
            phrasings += list(islice(others, RANKING.max_phrasings - len(phrasings)))
        joined = "".join(words)
        return [*phrasings, (joined,)] if len(words) > 1 and self._vocabulary.has_part(joined) else phrasings

    def _phrasing_query(self, words: Words, occur: Occur) -> Query:
        queries, stems = list(map(self._queries_for, words)), stems_of(*words)
        # The last words may be the whole name, as in `silver.orders` and `orders order id`.
        endings = (Query.term_query(_SCHEMA, "whole_name", " ".join(stems[at:]), "basic") for at in range(len(stems)))
        whole_name = _best(_scored(ending, RANKING.whole_name / (1 + at)) for at, ending in enumerate(endings))
        # A group's name finds its tables, but a table's name does not find each of its columns.
        is_wanted = _best([_IS_TABLE, *(each.own for each in queries)])
        return Query.boolean_query(
            [
                (Occur.Must, Query.boolean_query([(occur, _best(each)) for each in queries])),
                (Occur.Must, _scored(is_wanted, 0)),
                (Occur.Should, whole_name),
                (Occur.Should, _scored(_IS_TABLE, RANKING.table)),
            ]
        )

    def _word_queries(self, word: str) -> _WordQueries:
        matches, splits = self._vocabulary.matches(word), self._vocabulary.splits(word)

        def in_field(field: str) -> Query:
            scores = getattr(RANKING, field)
            levels = [(others, score) for others, score in zip(matches, scores, strict=True) if others and score]
            as_one = [_scored(_any_of(field, others), score) for others, score in levels]
            as_several = [Query.phrase_prefix_query(_SCHEMA, field, [*split]) for split in splits]
            return _best([*as_one, _scored(_best(as_several), scores.start)])

        return _WordQueries(_best(map(in_field, _OWN_FIELDS)), in_field("parent"))


def _documents(data: SearchData) -> Iterator[Document]:
    entries, texts, members = data.entries, list(map(spaced, data.texts)), data.lists.members
    lists = [" ".join([texts[text] for text in members[start:end]]) for start, end in pairwise(data.lists.starts)]
    whole_names = {name: " ".join(stems_of(texts[name])) for name in set(entries.name)}
    rows = zip(
        entries.kind, entries.name, entries.parent, entries.description, entries.labels, entries.values, strict=True
    )
    for position, (kind, name, parent, description, labels, values) in enumerate(rows):
        yield Document(
            name=texts[name],
            values=lists[values],
            notes=f"{texts[description]} {lists[labels]}",
            parent=texts[parent],
            whole_name=whole_names[name],
            kind=kind,
            position=position,
        )


def _substituted(words: Words, group: Sequence[Words]) -> Iterator[Words]:
    stems = stems_of(*words)
    for member in group:
        for start in range(len(words) - len(member) + 1):
            if stems[start : (end := start + len(member))] == stems_of(*member):
                yield from ((*words[:start], *other, *words[end:]) for other in group if other != member)


def _any_of(field: str, words: Sequence[str]) -> Query:
    # A set of terms takes a millisecond to set up, however small it is.
    if len(words) > _MOST_SINGLE_TERMS:
        return Query.term_set_query(_SCHEMA, field, words)
    return Query.boolean_query([(Occur.Should, Query.term_query(_SCHEMA, field, word, "basic")) for word in words])


def _scored(query: Query, score: float) -> Query:
    return Query.const_score_query(query, score)


def _best(queries: Iterable[Query]) -> Query:
    return Query.disjunction_max_query(list(queries))


def _with_what_matched(match: Match, words: set[str]) -> Match:
    stems, parts = set(stems_of(*words)), list(filter(is_searched_within_words, words))

    def is_wanted(text: str) -> bool:
        own = words_of(text)
        return any(part in "".join(own) for part in parts) or not stems.isdisjoint(stems_of(*own))

    values = tuple(islice(filter(is_wanted, match.values), _VALUES_SHOWN))
    return replace(match, values=values, labels=tuple(filter(is_wanted, match.labels)))
