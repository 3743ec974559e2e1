"""A full-text index in memory, which forgives plurals and typos and knows the glossary's synonyms."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from itertools import islice

from msgspec.structs import replace
from tantivy import Document, Filter, Index, Occur, Query, SchemaBuilder, TextAnalyzerBuilder, Tokenizer

from lakelore.errors import InputError
from lakelore.model.search import Match, Matches
from lakelore.search.entries import Entry
from lakelore.search.ranking import RANKING

_VALUES_SHOWN = 5
_CORRECTIONS_FROM = 30
_OWN_FIELDS = ("name", "values", "notes")
_FIELDS = (*_OWN_FIELDS, "parent")

_CAMEL_HUMP = re.compile(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_ACCENT = re.compile("[\u0300-\u036f]")

Words = tuple[str, ...]


def _analyzer() -> TextAnalyzerBuilder:
    return TextAnalyzerBuilder(Tokenizer.simple()).filter(Filter.lowercase()).filter(Filter.ascii_fold())


_SPELLINGS = _analyzer().build()
_STEMS = _analyzer().filter(Filter.stemmer("english")).build()


def _schema_builder() -> SchemaBuilder:
    builder = SchemaBuilder()
    for field in _FIELDS:
        builder.add_text_field(f"{field}_stems", tokenizer_name="stems", index_option="basic")
    for field in (*_FIELDS, "whole", "kind"):
        builder.add_text_field(field, tokenizer_name="spellings", index_option="basic")
    builder.add_unsigned_field("position", fast=True)
    return builder


_SCHEMA = _schema_builder().build()


class SearchIndex:
    def __init__(self, entries: Sequence[Entry], synonyms: Iterable[Sequence[str]] = ()) -> None:
        """Of equal matches, the earlier entry comes first."""
        self._entries = entries
        self._synonyms = [[words for text in group if (words := _words(text))] for group in synonyms]
        index = Index(_SCHEMA)
        index.register_tokenizer("stems", _STEMS)
        index.register_tokenizer("spellings", _SPELLINGS)
        # One thread keeps the entries' order, which breaks ties.
        with index.writer(num_threads=1) as writer:
            for position, entry in enumerate(self._entries):
                writer.add_document(_document(position, entry))
        index.reload()
        self._searcher = index.searcher()

    def search(self, text: str, limit: int) -> Matches:
        words = typed = _words(text)
        if not 0 < len(typed) <= RANKING.max_words:
            raise InputError(f"Search for 1 to {RANKING.max_words} words of letters or digits.")
        total, entries = self._run(self._query(words, Occur.Must), limit)
        if not total and (words := tuple(map(self._corrected, typed))) != typed:
            total, entries = self._run(self._query(words, Occur.Must), limit)
        corrected = None if words == typed else " ".join(words)
        has_every_word = total > 0
        if not has_every_word and len(words) > 1:
            words = tuple(word for word in words if word not in RANKING.stop_words) or words
            total, entries = self._run(self._query(words, Occur.Should), limit)
        wanted = {word for phrasing in self._phrasings(words) for word in phrasing}
        matches = [_with_what_matched(entry.match, wanted) for entry in entries]
        return Matches(text, corrected, total, has_every_word, matches)

    def _run(self, query: Query, limit: int) -> tuple[int, list[Entry]]:
        """Returns how many entries match, and the best of them."""
        found = self._searcher.search(query, limit)
        positions = self._searcher.fast_field_values("position", [address for _, address in found.hits])
        return found.count, [self._entries[int(at or 0)] for at in positions]  # type: ignore[attr-defined]

    def _corrected(self, word: str) -> str:
        """Returns the nearest word of the catalog, if it lacks this one."""
        # Another digit makes another number, and is no typo.
        if len(word) < RANKING.shortest_typo or word.isdigit() or self._run(_in_fields(word, _FIELDS), 1)[0]:
            return word
        edits, (stem,) = 1 + (len(word) >= RANKING.shortest_two_typos), _stems([word])
        near = [Query.fuzzy_term_query(_SCHEMA, f"{field}_stems", stem, edits) for field in _FIELDS]
        near += [Query.fuzzy_term_query(_SCHEMA, field, word, edits, prefix=field == "name") for field in _FIELDS]
        _, entries = self._run(_best(near), _CORRECTIONS_FROM)
        texts = (text for entry in entries for text in _texts(entry))
        return next(iter(get_close_matches(word, set(_words(" ".join(texts))), n=1)), word)

    def _query(self, words: Words, occur: Occur) -> Query:
        def rephrased(other: Words) -> Query:
            # A phrasing gains nothing by having more words.
            return Query.boost_query(_phrasing_query(other, occur), RANKING.rephrased * min(1, len(words) / len(other)))

        return _best([_phrasing_query(words, occur), *map(rephrased, self._phrasings(words)[1:])])

    def _phrasings(self, words: Words) -> list[Words]:
        """Returns the words, then the same with synonyms in their place, and last joined into one."""
        phrasings = [words]
        for group in self._synonyms:
            others = (other for phrasing in phrasings for other in _substituted(phrasing, group))
            phrasings += list(islice(others, RANKING.max_phrasings - len(phrasings)))
        return [*phrasings, ("".join(words),)] if len(words) > 1 else phrasings


def _spaced(text: str) -> str:
    """Parts camelCase. Also removes the accents that tantivy keeps: those of other scripts, and combining ones."""
    spaced = text if text.islower() else _CAMEL_HUMP.sub(" ", text)
    if spaced.isascii():
        return spaced
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", spaced))).casefold()


def _words(text: str) -> Words:
    return tuple(_SPELLINGS.analyze(_spaced(text)))


def _stems(words: Iterable[str]) -> Words:
    return tuple(_STEMS.analyze(" ".join(words)))


def _texts(entry: Entry) -> Words:
    """Returns the text of each of the fields."""
    match = entry.match
    return entry.name, " ".join(match.values), " ".join((match.description or "", *match.labels)), entry.parent


def _document(position: int, entry: Entry) -> Document:
    fields: dict[str, str] = {"kind": entry.match.kind}
    for field, text in zip(_FIELDS, _texts(entry), strict=True):
        fields[f"{field}_stems"] = spaced = _spaced(text)
        # With the unparted text, `paypal` finds PayPal.
        fields[field] = spaced if spaced == text else f"{spaced} {text}"
    name = fields["name_stems"]
    # With the name in one piece, `orderid` finds order_id.
    fields["name"] = f"{name} {''.join(_SPELLINGS.analyze(name))}"
    document = Document(**fields, whole="".join(_STEMS.analyze(name)))
    document.add_unsigned("position", position)
    return document


def _substituted(words: Words, group: Sequence[Words]) -> Iterator[Words]:
    stems = _stems(words)
    for member in group:
        for start in range(len(words) - len(member) + 1):
            if stems[start : (end := start + len(member))] == _stems(member):
                yield from ((*words[:start], *other, *words[end:]) for other in group if other != member)


def _phrasing_query(words: Words, occur: Occur) -> Query:
    own, in_parent = [_in_fields(word, _OWN_FIELDS) for word in words], [_in_fields(word, ["parent"]) for word in words]
    is_table = _term("kind", "table")
    # The last words may be the whole name, as in `silver.orders` and `orders order id`.
    endings = (_term("whole", "".join(_stems(words[start:]))) for start in range(len(words)))
    whole_name = _best(_scored(ending, RANKING.whole_name / (1 + at)) for at, ending in enumerate(endings))
    return Query.boolean_query(
        [
            *((occur, _best(pair)) for pair in zip(own, in_parent, strict=True)),
            # A group's name finds its tables, but a table's name does not find each of its columns.
            (Occur.Must, _scored(_best([*own, is_table.and_must_match(_best(in_parent))]), 0)),
            (Occur.Should, whole_name),
            (Occur.Should, _scored(is_table, RANKING.table)),
        ]
    )


def _in_fields(word: str, fields: Iterable[str]) -> Query:
    """A word has only letters and digits, so it needs no escaping in a pattern."""
    (stem,), queries = _stems([word]), []
    for field in fields:
        scores = getattr(RANKING, field)
        queries += [_scored(_term(field, word), scores.exact), _scored(_term(f"{field}_stems", stem), scores.stem)]
        if not word.isascii():
            # Chinese, Japanese and Thai have no spaces, so a word may start anywhere.
            queries.append(_scored(Query.regex_query(_SCHEMA, field, f".*{word}.*"), scores.start))
        elif len(word) >= RANKING.shortest_part:
            patterns = ((f"{word}.*", scores.start), (f".*{word}.*", scores.inside))
            queries += [_scored(Query.regex_query(_SCHEMA, field, each), score) for each, score in patterns if score]
    return _best(queries)


def _term(field: str, text: str) -> Query:
    return Query.term_query(_SCHEMA, field, text, "basic")


def _scored(query: Query, score: float) -> Query:
    return Query.const_score_query(query, score)


def _best(queries: Iterable[Query]) -> Query:
    return Query.disjunction_max_query(list(queries))


def _with_what_matched(match: Match, words: set[str]) -> Match:
    stems = set(_stems(words))
    parts = [word for word in words if len(word) >= RANKING.shortest_part or not word.isascii()]

    def is_wanted(text: str) -> bool:
        own = _words(text)
        return any(part in "".join(own) for part in parts) or not stems.isdisjoint(_stems(own))

    values = tuple(islice(filter(is_wanted, match.values), _VALUES_SHOWN))
    return replace(match, values=values, labels=tuple(filter(is_wanted, match.labels)))
